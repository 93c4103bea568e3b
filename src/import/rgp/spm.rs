//! Streamed performance counters (SPM): raw ones, selected by block, instance and event, and named,
//! derived ones.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::clocks::Calibration;
use super::file::{ByteRange, Fields, RgpFile};
use super::profile::{TOO_SHORT, damaged_chunk};
use crate::Result;
use crate::import::output::Output;
use crate::model::{DeviceCounter, Diagnostic};

/// A chunk with counters.
pub enum SpmChunk {
    /// Classic: timestamps, descriptors and values.
    Raw(ByteRange),
    /// Classic: timestamps, names and values.
    Derived(ByteRange),
    /// RDF: the timestamps of the chunks that follow.
    Session { samples: ByteRange, interval: u32 },
    Counter {
        block: u32,
        instance: i32,
        event: i32,
        width: usize,
        values: ByteRange,
    },
    DerivedCounter {
        index: u32,
        components: usize,
        unit: u32,
        name_bytes: usize,
        data: ByteRange,
    },
}

impl SpmChunk {
    fn span(&self) -> ByteRange {
        match *self {
            Self::Raw(span)
            | Self::Derived(span)
            | Self::Session { samples: span, .. }
            | Self::Counter { values: span, .. }
            | Self::DerivedCounter { data: span, .. } => span,
        }
    }
}

/// The units of derived counters, by their codes.
const UNITS: [(u32, &str); 4] = [(1, "percent"), (2, "cycles"), (4, "bytes"), (5, "count")];

/// Over five seconds at the usual interval of 4096 cycles. A capture is one frame.
const MAX_SAMPLES: usize = 1 << 22;

/// The names of the hardware blocks, in the order of their numbers.
const BLOCKS: &str = "CPF IA VGT PA SC SPI SQ SX TA TD TCP TCC TCA DB CB GDS SRBM GRBM GRBMSE RLC \
                      DMA MC CPG CPC WD TCS ATC ATCL2 MCVML2 EA RPB RMI UMCCH GE GL1A GL1C GL1CG \
                      GL2A GL2C CHA CHC CHCG GUS GCR PH UTCL1 GEDIST GESE DFMALL SQWGP PC GL1XA \
                      GL1XC WGS EACPWD EASE RLCUSER";

#[derive(Clone, Copy)]
enum CounterValues<'a> {
    /// With the bytes per value.
    Counts(Fields<'a>, usize),
    Floats(Fields<'a>),
}

impl CounterValues<'_> {
    fn get(self, sample: usize) -> Option<f64> {
        match self {
            Self::Counts(bytes, 2) => bytes.u16(2 * sample).map(f64::from),
            Self::Counts(bytes, 4) => bytes.u32(4 * sample).map(f64::from),
            Self::Counts(bytes, 8) => bytes.u64(8 * sample).map(|count| count as f64),
            Self::Counts(..) => None,
            Self::Floats(bytes) => bytes.u64(8 * sample).map(f64::from_bits),
        }
    }
}

type CounterSeries<'a> = (DeviceCounter, CounterValues<'a>);

/// Each sample's `spm_ticks` and `time_ns`.
type SampleTimes = Vec<(i64, Option<i64>)>;

pub fn import(
    source: &RgpFile,
    chunks: &[SpmChunk],
    clocks: &Calibration,
    agent_id: Option<i32>,
    out: &mut Output,
) -> Result<()> {
    let mut reader = SpmReader {
        clocks,
        times: None,
        owners: FxHashMap::default(),
    };
    for chunk in chunks {
        let span = chunk.span();
        let damaged = |cause: &dyn std::fmt::Display| {
            damaged_chunk(format!("the SPM data at byte {}", span.offset), cause)
        };
        let bytes = match source.read(span) {
            Ok(bytes) => bytes,
            Err(cause) => {
                out.report(damaged(&cause));
                continue;
            }
        };
        let series = reader.series(chunk, Fields(&bytes));
        let Some((series, times)) = series.zip(reader.times.as_ref()) else {
            out.report(damaged(&if reader.times.is_some() {
                TOO_SHORT
            } else {
                "its timestamps are missing, damaged or more than 2^22"
            }));
            continue;
        };
        for (counter, values) in series {
            if matches!(chunk, SpmChunk::Counter { .. }) && values.get(times.len()).is_some() {
                let message =
                    "a counter has more values than there are timestamps, and the rest is left out";
                out.report(Diagnostic::warning("spm_values_without_time", message));
            }
            for (sample, &(ticks, time_ns)) in times.iter().enumerate() {
                let Some(value) = values.get(sample) else {
                    out.report(damaged(
                        &"a counter has fewer values than there are samples",
                    ));
                    break;
                };
                out.counter(DeviceCounter {
                    agent_id,
                    spm_ticks: Some(ticks),
                    time_ns,
                    value,
                    ..counter.clone()
                })?;
            }
        }
    }
    Ok(())
}

struct SpmReader<'a> {
    clocks: &'a Calibration,
    times: Option<SampleTimes>,
    /// By index: the first derived counter that a component serves. Components' own names repeat.
    owners: FxHashMap<u32, Arc<str>>,
}

impl SpmReader<'_> {
    fn series<'a>(
        &mut self,
        chunk: &SpmChunk,
        bytes: Fields<'a>,
    ) -> Option<Vec<CounterSeries<'a>>> {
        match *chunk {
            SpmChunk::Raw(_) => self.raw(bytes),
            SpmChunk::Derived(_) => self.derived(bytes),
            SpmChunk::Session { interval, .. } => self
                .read_times(bytes, 0, bytes.0.len() / 8, interval)
                .map(|()| vec![]),
            SpmChunk::Counter {
                block,
                instance,
                event,
                width,
                ..
            } => Some(vec![(
                raw_counter(block, instance, event),
                CounterValues::Counts(bytes, width),
            )]),
            SpmChunk::DerivedCounter {
                index,
                components,
                unit,
                name_bytes,
                ..
            } => {
                let after_values = 8 * self.times.as_ref()?.len();
                let name = bytes.text(after_values + 4 * components, name_bytes)?;
                let components = bytes
                    .records(after_values, components, 4)?
                    .filter_map(|index| index.u32(0));
                Some(vec![(
                    self.named(Some(index), &name, unit, components),
                    CounterValues::Floats(bytes),
                )])
            }
        }
    }

    fn read_times(&mut self, bytes: Fields, at: usize, count: usize, interval: u32) -> Option<()> {
        self.times = None;
        (count <= MAX_SAMPLES).then_some(())?;
        let ticks: Vec<_> = bytes
            .records(at, count, 8)?
            .filter_map(|ticks| ticks.u64(0))
            .map(|t| t as i64)
            .collect();
        // The interval is in shader cycles, so steps of that size show that the timestamps are too.
        let are_cycles = ticks
            .windows(2)
            .any(|pair| pair[1].wrapping_sub(pair[0]) == i64::from(interval));
        let are_gpu_ticks = !are_cycles && ticks.iter().all(|&ticks| self.clocks.is_near(ticks));
        self.times = Some(
            ticks
                .into_iter()
                .map(|t| (t, self.clocks.of_gpu(t).filter(|_| are_gpu_ticks)))
                .collect(),
        );
        Some(())
    }

    fn raw<'a>(&mut self, chunk: Fields<'a>) -> Option<Vec<CounterSeries<'a>>> {
        let major_version = chunk.u16(6)?;
        let is_current = major_version >= 2;
        let (preamble, samples, count, descriptor_bytes, interval) = if is_current {
            (
                chunk.usize(20)?,
                chunk.usize(24)?,
                chunk.usize(28)?,
                chunk.usize(32)?,
                chunk.u32(36)?,
            )
        } else {
            (32, chunk.usize(20)?, chunk.usize(24)?, 16, chunk.u32(28)?)
        };
        self.read_times(chunk, preamble, samples, interval)?;
        let mut room = chunk.0.len();
        let series = chunk
            .records(preamble + 8 * samples, count, descriptor_bytes)?
            .map(|descriptor| {
                let (event, offset, width) = if is_current {
                    (8, 12, descriptor.usize(16)?)
                } else {
                    (12, 8, 2)
                };
                // Counters that shared their values could make a small chunk yield billions of
                // rows.
                room = room.checked_sub(samples.checked_mul(width)?)?;
                // The offset counts from the end of the preamble, whatever the drivers' comments
                // say.
                let values = chunk.part(preamble + descriptor.usize(offset)?, samples * width)?;
                let counter = raw_counter(
                    descriptor.u32(0)?,
                    descriptor.i32(4)?,
                    descriptor.i32(event)?,
                );
                Some((counter, CounterValues::Counts(values, width)))
            });
        series.collect()
    }

    fn derived<'a>(&mut self, chunk: Fields<'a>) -> Option<Vec<CounterSeries<'a>>> {
        let (preamble, samples, interval) = (chunk.usize(16)?, chunk.usize(24)?, chunk.u32(40)?);
        let (group_count, counter_count, component_count) =
            (chunk.u32(28)?, chunk.u32(32)?, chunk.u32(36)?);
        self.read_times(chunk, preamble, samples, interval)?;
        let mut at = preamble + 8 * samples;
        // A record, its name, and where its list of indices starts.
        let mut next_record = || {
            let record = chunk.part(at, chunk.usize(at)?)?;
            at += record.0.len();
            let (fixed, name_bytes) = (record.usize(4)?, record.usize(8)?);
            Some((
                record,
                record.text(fixed, name_bytes)?,
                fixed + name_bytes + record.usize(12)?,
            ))
        };
        for _group in 0..group_count {
            next_record()?;
        }
        let mut counters = Vec::new();
        for _ in 0..counter_count {
            let (record, name, list) = next_record()?;
            let components = record
                .records(list, record.usize(16)?, 4)?
                .filter_map(|index| index.u32(0));
            counters.push(self.named(None, &name, record.u8(20)?.into(), components));
        }
        for index in 0..component_count {
            let (record, name, _) = next_record()?;
            counters.push(self.named(Some(index), &name, record.u32(16)?, std::iter::empty()));
        }
        let size = 8 * samples;
        let with_values = |(index, counter)| {
            Some((
                counter,
                CounterValues::Floats(chunk.part(at + index * size, size)?),
            ))
        };
        counters.into_iter().enumerate().map(with_values).collect()
    }

    /// A derived counter, or the component `index` of one. `parts` are its own components.
    fn named(
        &mut self,
        index: Option<u32>,
        name: &str,
        unit: u32,
        parts: impl Iterator<Item = u32>,
    ) -> DeviceCounter {
        let own: Arc<str> = name.into();
        let counter = match index.and_then(|index| self.owners.get(&index)) {
            Some(owner) => format!("{owner:.256}: {name}").into(),
            None => own.clone(),
        };
        for part in parts {
            self.owners.entry(part).or_insert_with(|| own.clone());
        }
        let unit = UNITS.into_iter().find(|known| known.0 == unit);
        DeviceCounter {
            counter: Some(counter),
            unit: unit.map(|known| known.1.into()),
            ..DeviceCounter::default()
        }
    }
}

fn raw_counter(block: u32, instance: i32, event: i32) -> DeviceCounter {
    let name = BLOCKS.split_whitespace().nth(block as usize);
    DeviceCounter {
        block: Some(name.map_or_else(|| block.to_string().into(), Arc::from)),
        instance: Some(instance),
        event_index: Some(event),
        ..DeviceCounter::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_number_when_it_has_no_name() {
        assert_eq!(
            [6, 38, 56, 57].map(|block| raw_counter(block, 0, 0).block.unwrap().to_string()),
            ["SQ", "GL2C", "RLCUSER", "57"]
        );
    }
}
