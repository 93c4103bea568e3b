//! The decoders against generated streams.

mod damage;
mod every_generation;
#[path = "../../../tests/generator/sqtt/mod.rs"]
pub mod generator;
mod gfx9;
mod long_waves;
mod markers;
mod properties;
mod rdna;

use self::generator::{Gpu, Op, Place, Stream, TRACED_CU, Workload, slot};
use super::block::{BLOCK_BYTES, LOOK_AHEAD_BYTES};
use super::*;
use crate::isa::Generation;
use crate::model::{Category as C, WaveState as S};

const BASE: u64 = 0x7f12_3400_0000;
const ENTRY: u64 = BASE + 0x1000;
const W: Place = slot(2);
const ELSEWHERE: Place = Place {
    cu: 5,
    simd: 3,
    slot: 9,
};

/// A stream in which a kernel of code object 1 has been launched.
fn launched(gpu: Gpu) -> Stream {
    let mut stream = Stream::new(gpu);
    stream
        .enable_markers()
        .load_code_object(1, BASE, 0x8000)
        .dispatch(ENTRY);
    stream
}

fn in_object(id: u64, address: u64) -> Option<Pc> {
    Some(Pc {
        object: Some(id),
        address,
    })
}

fn decoder(bytes: &[u8], timing: Timing) -> Decoder {
    Decoder::new(
        Header::read(bytes).unwrap(),
        DecodeOptions {
            se: 3,
            timing,
            ..DecodeOptions::default()
        },
    )
}

fn run(mut decoder: Decoder, bytes: &[u8]) -> DecodedRecords {
    decoder.feed(bytes);
    decoder.finish()
}

fn decode_as(timing: Timing, bytes: &[u8]) -> DecodedRecords {
    run(decoder(bytes, timing), bytes)
}

fn decode(stream: &mut Stream) -> DecodedRecords {
    decode_as(Timing::V016, &stream.finish())
}

/// Time, category, stall and duration.
fn records(traced: &TracedWave) -> Vec<(i64, C, i64, i64)> {
    let all = &traced.wave.instructions;
    (0..all.len())
        .map(|at| {
            (
                all.cycle[at],
                all.category[at],
                all.stall_cycles[at],
                all.duration_cycles[at],
            )
        })
        .collect()
}

fn categories(traced: &TracedWave) -> &[C] {
    &traced.wave.instructions.category
}

fn timeline(traced: &TracedWave) -> Vec<(S, i64)> {
    traced.wave.timeline.iter().collect()
}

fn anchors(traced: &TracedWave) -> Vec<(usize, Option<Pc>)> {
    traced
        .anchors
        .iter()
        .map(|anchor| (anchor.index, anchor.pc))
        .collect()
}

/// The cycle of each wave event, and whether it is a start.
fn occupancy(output: &DecodedRecords) -> Vec<(i64, bool)> {
    output
        .wave_events
        .iter()
        .map(|wave| (wave.event.cycle, wave.event.is_start))
        .collect()
}

fn clocks(output: &DecodedRecords) -> Vec<(i64, i64)> {
    output
        .clocks
        .iter()
        .map(|clock| (clock.shader_cycle.unwrap(), clock.gpu_ticks))
        .collect()
}

fn troubles(output: &DecodedRecords) -> Vec<(&str, i64)> {
    output
        .diagnostics
        .iter()
        .map(|diagnostic| (diagnostic.kind, diagnostic.count))
        .collect()
}

/// The kinds of the events after cycle 0.
fn later_events(output: &DecodedRecords) -> Vec<&str> {
    output
        .events
        .iter()
        .filter(|event| event.cycle > Some(0))
        .map(|event| &*event.kind)
        .collect()
}
