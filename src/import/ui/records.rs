//! The files that are plain lists of numbers: wave counts, counters, clocks, shader data and the
//! other SIMD.

use std::io::Read;
use std::sync::Arc;

use serde::Deserialize;

use super::fault::{JsonFault, Parsed, narrow};
use super::scanner::JsonScanner;
use super::unread::UnreadValues;
use crate::model::{
    BATCH_ROWS, Category, Clock, CounterSample, OtherSimd, Rows, ShaderData, WaveCounts, WaveState,
};
use crate::spill::SpillList;

/// Longer lists of wave counts are spilled, and pushed in pieces of this many rows.
const HELD_COUNTS: usize = 1 << 20;
/// The same for counter samples, each of which makes four rows.
const HELD_SAMPLES: usize = BATCH_ROWS;

/// A count and its time seldom take less text.
const BYTES_PER_COUNT: u64 = 8;

/// A file's rows. Those that were spilled are read back as they are asked for.
pub type FileRows<'a> = Box<dyn Iterator<Item = crate::Result<Rows>> + Send + 'a>;

fn require(is_there: bool, key: &str) -> Parsed<()> {
    if is_there {
        Ok(())
    } else {
        Err(JsonFault::content(format!("malformed (it has no `{key}`)")))
    }
}

/// `wstates<K>.json`, of about `text_bytes`.
pub fn wave_counts(
    text: &mut dyn Read,
    text_bytes: u64,
    state: WaveState,
    unread: &mut UnreadValues,
) -> Parsed<FileRows<'static>> {
    let (mut cycles, mut waves, mut has_time) = (SpillList::default(), SpillList::default(), false);
    let read = |scanner: &mut JsonScanner, list: &mut SpillList<i64>| {
        scanner.list(|scanner| list.append_with(HELD_COUNTS, |out| scanner.some_integers(out)))
    };
    JsonScanner::document(text, unread, |scanner, key| match key {
        "time" => {
            has_time = true;
            cycles.append_with(HELD_COUNTS, |out| out.reserve(waves.len().min(HELD_COUNTS)));
            read(scanner, &mut cycles)
        }
        "state" => {
            let expected = (text_bytes / BYTES_PER_COUNT).min(HELD_COUNTS as u64);
            waves.append_with(HELD_COUNTS, |out| out.reserve(expected as usize));
            read(scanner, &mut waves)
        }
        "name" => scanner.skip(),
        _ => scanner.skip_unknown(key),
    })?;
    require(has_time, "time")?;
    if cycles.len() != waves.len() {
        return Err(JsonFault::content(
            "malformed (`time` and `state` differ in length)",
        ));
    }
    let pieces = (cycles.into_pieces(HELD_COUNTS)).zip(waves.into_pieces(HELD_COUNTS));
    Ok(Box::new(pieces.map(move |(cycle, waves)| {
        let (cycle, waves) = (cycle?, waves?);
        Ok(WaveCounts {
            state,
            cycle,
            waves,
        }
        .into())
    })))
}

/// `se<E>_perfcounter.json`.
pub fn counters<'a>(
    text: &mut dyn Read,
    se: i32,
    names: &'a [Arc<str>],
    unread: &mut UnreadValues,
) -> Parsed<FileRows<'a>> {
    let mut samples: Option<SpillList<[i64; 7]>> = None;
    JsonScanner::document(text, unread, |scanner, key| match key {
        "data" => {
            let samples = samples.insert(SpillList::default());
            scanner.list(|scanner| {
                samples.append_with(HELD_SAMPLES, |out| scanner.some_rows(|row| out.push(row)))
            })
        }
        _ => scanner.skip_unknown(key),
    })?;
    require(samples.is_some(), "data")?;
    let samples = samples.unwrap_or_default();
    for [.., cu, bank] in samples.iter() {
        narrow::<i32>(cu, "a compute unit")?;
        narrow::<u8>(bank, "a bank")?;
    }
    let rows_of = move |[cycle, values @ .., cu, bank]: [i64; 7]| {
        let (cu, bank) = (cu as i32, bank as u8);
        CounterSample {
            se,
            cu,
            cycle,
            bank,
            values,
        }
        .rows(names)
    };
    Ok(Box::new(samples.into_pieces(HELD_SAMPLES).map(
        move |piece| Ok(Vec::from_iter(piece?.into_iter().flat_map(rows_of)).into()),
    )))
}

/// `realtime.json`.
pub fn clocks(text: &mut dyn Read, unread: &mut UnreadValues) -> Parsed<Vec<Clock>> {
    #[derive(Deserialize)]
    struct ClockMetadata {
        frequency: Option<i64>,
    }
    let (mut clocks, mut gpu_hz) = (Vec::new(), None);
    JsonScanner::document(text, unread, |scanner, key| {
        match key.strip_prefix("SE").and_then(|se| se.parse().ok()) {
            None if key == "metadata" => scanner
                .value()
                .map(|found: ClockMetadata| gpu_hz = found.frequency),
            None => scanner.skip_unknown(key),
            se => scanner.rows(|[cycle, gpu_ticks]| {
                clocks.push(Clock {
                    se,
                    shader_cycle: Some(cycle),
                    gpu_ticks,
                    ..Clock::default()
                });
            }),
        }
    })?;
    clocks.sort_by_key(|clock| clock.se);
    clocks
        .iter_mut()
        .for_each(|clock| clock.gpu_hz = gpu_hz.filter(|&hz| hz > 0));
    Ok(clocks)
}

/// `shaderdata_<E>_<n>.json`.
pub fn shader_data(
    text: &mut dyn Read,
    se: i32,
    unread: &mut UnreadValues,
) -> Parsed<Vec<ShaderData>> {
    let (rows, _) = named_rows(
        text,
        "records",
        ["time", "value", "cu", "simd", "wave_id", "flags"],
        unread,
    )?;
    let record = |[cycle, value, cu, simd, slot, flags]: [i64; 6]| {
        let (cu, simd, slot) = (
            narrow(cu, "cu")?,
            narrow(simd, "simd")?,
            narrow(slot, "wave_id")?,
        );
        Ok(ShaderData {
            se,
            cu,
            simd,
            slot,
            cycle,
            value,
            flags: narrow::<u32>(flags, "flags")? as i32,
        })
    };
    rows.into_iter().map(record).collect()
}

/// `other_simd_se<E>_<n>.json`.
pub fn other_simd(
    text: &mut dyn Read,
    se: i32,
    unread: &mut UnreadValues,
) -> Parsed<Vec<OtherSimd>> {
    let (rows, wgp) = named_rows(
        text,
        "instructions",
        ["time", "duration", "category"],
        unread,
    )?;
    require(wgp.is_some(), "wgp")?;
    let record = |[cycle, duration_cycles, category]: [i64; 3]| {
        let category = Category(narrow(category, "a category")?);
        Ok(OtherSimd {
            se,
            cu: wgp.unwrap_or_default(),
            cycle,
            category,
            duration_cycles,
        })
    };
    rows.into_iter().map(record).collect()
}

/// The `wanted` fields of the rows under `key`, whose fields `<key>_schema` names; and the file's
/// `wgp`.
fn named_rows<const N: usize>(
    text: &mut dyn Read,
    key: &str,
    wanted: [&str; N],
    unread: &mut UnreadValues,
) -> Parsed<(Vec<[i64; N]>, Option<i32>)> {
    let (mut names, mut wgp, mut has_rows) = (None, None, false);
    let (mut fields, mut ends) = (Vec::new(), vec![0]);
    JsonScanner::document(text, unread, |scanner, found| {
        match found.strip_prefix(key) {
            Some("") => {
                has_rows = true;
                scanner.list(|scanner| {
                    scanner
                        .integers(&mut fields)
                        .map(|()| ends.push(fields.len()))
                })
            }
            Some("_schema") => scanner.value().map(|found| names = found),
            _ if found == "wgp" => scanner.value().map(|found| wgp = found),
            _ => scanner.skip_unknown(found),
        }
    })?;
    require(has_rows, key)?;
    let mut picker = FieldPicker::new(names, wanted)?;
    let rows = ends
        .windows(2)
        .map(|row| picker.pick(&fields[row[0]..row[1]]));
    let rows = rows.collect::<Parsed<_>>()?;
    picker.count_unread(unread);
    Ok((rows, wgp))
}

/// Takes `N` fields from each row of a file, by the file's own names for them.
pub struct FieldPicker<const N: usize> {
    positions: [usize; N],
    names: Vec<String>,
    /// How many fields of all rows were not picked.
    left_out: usize,
}

impl<const N: usize> FieldPicker<N> {
    /// Without `names`, the `wanted` fields are the first of a row.
    pub fn new(names: Option<Vec<String>>, wanted: [&str; N]) -> Parsed<Self> {
        let mut positions = std::array::from_fn(|n| n);
        if let Some(names) = &names {
            for (position, field) in positions.iter_mut().zip(wanted) {
                let found = names.iter().position(|name| name == field);
                *position = found.ok_or_else(|| {
                    JsonFault::content(format!("malformed (its rows have no field `{field}`)"))
                })?;
            }
        }
        Ok(Self {
            positions,
            names: names.unwrap_or_default(),
            left_out: 0,
        })
    }

    pub fn pick(&mut self, row: &[i64]) -> Parsed<[i64; N]> {
        if self.positions.iter().any(|&position| position >= row.len()) {
            return Err(JsonFault::content("malformed (a row is too short)"));
        }
        self.left_out += row.len() - N;
        Ok(self.positions.map(|position| row[position]))
    }

    pub fn count_unread(self, unread: &mut UnreadValues) {
        let numbered = self.names.iter().enumerate();
        let others = numbered.filter(|(position, _)| !self.positions.contains(position));
        let names: Vec<_> = others.map(|(_, name)| name.as_str()).collect();
        match names[..] {
            [] => unread.add_fields(self.left_out),
            _ => unread.add_key(&names.join(", "), self.left_out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces_of(rows: Parsed<FileRows>) -> Vec<Rows> {
        rows.unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn long_wave_counts_come_in_pieces() {
        let (state, ones) = (WaveState::EXEC, "1,".repeat(HELD_COUNTS));
        let text = format!(r#"{{"state":[{ones}2],"time":[{ones}3]}}"#);
        let rows = wave_counts(&mut text.as_bytes(), 0, state, &mut UnreadValues::default());
        let piece = |cycle, waves| {
            Rows::from(WaveCounts {
                state,
                cycle,
                waves,
            })
        };
        let ones = vec![1; HELD_COUNTS];
        assert!(pieces_of(rows) == [piece(ones.clone(), ones), piece(vec![3], vec![2])]);
    }

    #[test]
    fn long_counter_files_come_in_pieces() {
        let earlier = "[1,1,0,0,0,1,0],".repeat(HELD_SAMPLES);
        let text = format!(r#"{{"data":[{earlier}[9,7,0,0,0,2,0]]}}"#);
        let names = ["BUSY".into()];
        let rows = counters(
            &mut text.as_bytes(),
            0,
            &names,
            &mut UnreadValues::default(),
        );
        let [Rows::PerfCounters(first), Rows::PerfCounters(last)] = &pieces_of(rows)[..] else {
            panic!("there are not two pieces");
        };
        assert_eq!((first.len(), last.len()), (HELD_SAMPLES, 1));
        assert_eq!((last[0].cycle, last[0].cu, last[0].value), (9, 2, 7));
    }
}
