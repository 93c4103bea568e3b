//! What a decoder promises of its output, whatever the input. Property tests and fuzzing both check
//! it.

use super::output::{DecodedRecords, TracedWave};
use crate::model::{MAX_CYCLE, Wave};

pub fn check(output: &DecodedRecords) {
    for TracedWave {
        wave,
        anchors,
        lost_from,
        ..
    } in &output.waves
    {
        check_wave(wave);
        assert!(wave.instructions.code_id.is_empty());
        assert!(
            anchors
                .iter()
                .is_sorted_by(|earlier, later| earlier.index < later.index)
        );
        let mut indices = anchors.iter().map(|anchor| anchor.index).chain(*lost_from);
        assert!(indices.all(|index| index <= wave.instruction_count()));
    }
    let cycles = (output.wave_events.iter().map(|wave| wave.event.cycle))
        .chain(output.counters.iter().map(|sample| sample.cycle))
        .chain(output.clocks.iter().filter_map(|clock| clock.shader_cycle))
        .chain(output.shader_data.iter().map(|data| data.cycle))
        .chain(output.other_simd.iter().map(|other| other.cycle))
        .chain(output.events.iter().filter_map(|event| event.cycle));
    cycles.for_each(check_cycle);
    for detail in output
        .events
        .iter()
        .filter_map(|event| event.detail.as_ref())
    {
        assert!(
            serde_json::from_str::<serde_json::Value>(detail).is_ok_and(|json| json.is_object()),
            "{detail}"
        );
    }
}

fn check_cycle(cycle: i64) {
    assert!((-MAX_CYCLE..=MAX_CYCLE).contains(&cycle), "cycle {cycle}");
}

fn check_length(cycles: i64) {
    assert!((0..=MAX_CYCLE).contains(&cycles), "length {cycles}");
}

pub fn check_wave(wave: &Wave) {
    let (all, count) = (&wave.instructions, wave.instructions.len());
    assert_eq!(
        [
            all.category.len(),
            all.stall_cycles.len(),
            all.duration_cycles.len()
        ],
        [count; 3]
    );
    all.cycle
        .iter()
        .chain([&wave.begin_cycle, &wave.end_cycle])
        .copied()
        .for_each(check_cycle);
    all.stall_cycles
        .iter()
        .chain(&all.duration_cycles)
        .chain(&wave.timeline.duration_cycles)
        .copied()
        .for_each(check_length);
    check_length(wave.end_cycle - wave.begin_cycle);
}
