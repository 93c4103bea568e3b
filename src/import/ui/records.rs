//! The files that are plain lists of numbers: wave counts, counters, clocks, shader data and the
//! other SIMD.

use std::sync::Arc;

use serde::Deserialize;

use super::fault::{JsonFault, Parsed, narrow};
use super::scanner::JsonScanner;
use crate::model::{
    Category, Clock, CounterSample, OtherSimd, PerfCounter, ShaderData, WaveCounts, WaveState,
};

fn require(is_there: bool, key: &str) -> Parsed<()> {
    if is_there {
        Ok(())
    } else {
        Err(JsonFault::content(format!("malformed (it has no `{key}`)")))
    }
}

/// `wstates<K>.json`.
pub fn wave_counts(text: &str, state: WaveState) -> Parsed<WaveCounts> {
    let (mut counts, mut has_time) = (
        WaveCounts {
            state,
            ..WaveCounts::default()
        },
        false,
    );
    JsonScanner::document(text, |scanner, key| match key {
        "time" => {
            has_time = true;
            counts.cycle.reserve(counts.waves.len());
            scanner.integers(&mut counts.cycle)
        }
        "state" => scanner.integers(&mut counts.waves),
        _ => scanner.skip(),
    })?;
    require(has_time, "time")?;
    if counts.cycle.len() != counts.waves.len() {
        return Err(JsonFault::content(
            "malformed (`time` and `state` differ in length)",
        ));
    }
    Ok(counts)
}

/// `se<E>_perfcounter.json`.
pub fn counters(text: &str, se: i32, names: &[Arc<str>]) -> Parsed<Vec<PerfCounter>> {
    let mut samples: Option<Vec<[i64; 7]>> = None;
    JsonScanner::document(text, |scanner, key| match key {
        "data" => {
            let samples = samples.insert(Vec::new());
            scanner.rows(|row| samples.push(row))
        }
        _ => scanner.skip(),
    })?;
    require(samples.is_some(), "data")?;
    let mut rows = Vec::new();
    for [cycle, values @ .., cu, bank] in samples.unwrap_or_default() {
        let (cu, bank) = (narrow(cu, "a compute unit")?, narrow(bank, "a bank")?);
        rows.extend(
            CounterSample {
                se,
                cu,
                cycle,
                bank,
                values,
            }
            .rows(names),
        );
    }
    Ok(rows)
}

/// `realtime.json`.
pub fn clocks(text: &str) -> Parsed<Vec<Clock>> {
    #[derive(Deserialize)]
    struct ClockMetadata {
        frequency: Option<i64>,
    }
    let (mut clocks, mut gpu_hz) = (Vec::new(), None);
    JsonScanner::document(text, |scanner, key| {
        match key.strip_prefix("SE").and_then(|se| se.parse().ok()) {
            None if key == "metadata" => scanner
                .value()
                .map(|found: ClockMetadata| gpu_hz = found.frequency),
            None => scanner.skip(),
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
pub fn shader_data(text: &str, se: i32) -> Parsed<Vec<ShaderData>> {
    let (rows, _) = named_rows(
        text,
        "records",
        ["time", "value", "cu", "simd", "wave_id", "flags"],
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
pub fn other_simd(text: &str, se: i32) -> Parsed<Vec<OtherSimd>> {
    let (rows, wgp) = named_rows(text, "instructions", ["time", "duration", "category"])?;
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
    text: &str,
    key: &str,
    wanted: [&str; N],
) -> Parsed<(Vec<[i64; N]>, Option<i32>)> {
    let (mut names, mut wgp, mut has_rows) = (None, None, false);
    let (mut fields, mut ends) = (Vec::new(), vec![0]);
    JsonScanner::document(text, |scanner, found| match found.strip_prefix(key) {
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
        _ => scanner.skip(),
    })?;
    require(has_rows, key)?;
    let positions = positions(names, wanted)?;
    let rows = ends
        .windows(2)
        .map(|row| pick(&fields[row[0]..row[1]], positions));
    Ok((rows.collect::<Parsed<_>>()?, wgp))
}

/// Where the `wanted` fields are among a file's own `names`. Without names, they come first.
pub fn positions<const N: usize>(
    names: Option<Vec<String>>,
    wanted: [&str; N],
) -> Parsed<[usize; N]> {
    let mut positions = std::array::from_fn(|n| n);
    if let Some(names) = names {
        for (position, field) in positions.iter_mut().zip(wanted) {
            let found = names.iter().position(|name| name == field);
            *position = found.ok_or_else(|| {
                JsonFault::content(format!("malformed (its rows have no field `{field}`)"))
            })?;
        }
    }
    Ok(positions)
}

pub fn pick<const N: usize>(row: &[i64], positions: [usize; N]) -> Parsed<[i64; N]> {
    if positions.iter().any(|&position| position >= row.len()) {
        return Err(JsonFault::content("malformed (a row is too short)"));
    }
    Ok(positions.map(|position| row[position]))
}
