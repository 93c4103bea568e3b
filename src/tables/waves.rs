//! The tables made from waves, which hold nearly all rows. Their columns are handed on in bulk.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::records::records;
use super::{Tables, coded, constant};
use crate::Result;
use crate::column::ColumnValues::{self, Array};
use crate::model::{BATCH_ROWS, Category, NO_CODE, Wave, WaveCounts, WaveState};
use crate::schema::Table;

#[derive(Default)]
struct WaveRow {
    wave_id: i32,
    se: i32,
    cu: Option<i32>,
    simd: i32,
    slot: i32,
    begin_cycle: i64,
    end_cycle: i64,
    kernel_id: Option<i32>,
    instruction_count: i64,
    stitched_count: i64,
    state_idle_cycles: i64,
    state_exec_cycles: i64,
    state_wait_cycles: i64,
    state_stall_cycles: i64,
}

#[derive(Default)]
struct WaitRow {
    wave_id: i32,
    code_id: i32,
    producer_code_id: i32,
    count: i64,
}

records! {
    WaveRow => Waves [
        wave_id, se, cu, simd, slot, begin_cycle, end_cycle, kernel_id, instruction_count,
        stitched_count, state_idle_cycles, state_exec_cycles, state_wait_cycles, state_stall_cycles,
    ];
    WaitRow => Waits [wave_id, code_id, producer_code_id, count];
}

impl WaveRow {
    fn of(wave: &Wave) -> Self {
        let in_state = |state: WaveState| wave.state_cycles[usize::from(state.0)];
        Self {
            wave_id: wave.wave_id,
            se: wave.se,
            cu: wave.cu,
            simd: wave.simd,
            slot: wave.slot,
            begin_cycle: wave.begin_cycle,
            end_cycle: wave.end_cycle,
            kernel_id: wave.kernel_id,
            instruction_count: wave.instruction_count() as i64,
            stitched_count: wave.stitched_count() as i64,
            state_idle_cycles: in_state(WaveState::IDLE),
            state_exec_cycles: in_state(WaveState::EXEC),
            state_wait_cycles: in_state(WaveState::WAIT),
            state_stall_cycles: in_state(WaveState::STALL),
        }
    }
}

impl Tables<'_> {
    pub(super) fn add_wave(&mut self, wave: Wave) -> Result<()> {
        if !wave.piece.continues {
            self.add([WaveRow::of(&wave)])?;
        }
        self.add(wave.waits.iter().map(|wait| WaitRow {
            wave_id: wave.wave_id,
            code_id: wait.code_id,
            producer_code_id: wait.producer_code_id,
            count: wait.count,
        }))?;
        self.wave_rows += 1 + wave.instructions.len().max(wave.timeline.len());
        self.waves.push(wave);
        if self.wave_rows >= BATCH_ROWS {
            self.flush_waves()
        } else {
            Ok(())
        }
    }

    pub(super) fn flush_waves(&mut self) -> Result<()> {
        let waves = std::mem::take(&mut self.waves);
        self.wave_rows = 0;
        let instructions = WaveColumns::new(&waves, |wave| wave.instructions.len());
        self.output
            .send_lazily(Table::Instructions, instructions.rows, &|place| {
                INSTRUCTIONS[place](instructions)
            })?;
        let stretches = WaveColumns::new(&waves, |wave| wave.timeline.len());
        self.output
            .send_lazily(Table::WaveStates, stretches.rows, &|place| {
                WAVE_STATES[place](stretches)
            })
    }

    pub(super) fn add_wave_counts(&mut self, counts: WaveCounts) -> Result<()> {
        let state = constant(&counts.state.name(), counts.cycle.len());
        self.output.send(
            Table::Wstates,
            vec![state, int64(counts.cycle), int64(counts.waves)],
        )
    }
}

const INSTRUCTIONS: [fn(WaveColumns) -> ColumnValues; 8] =
    [
        |all| all.wave_ids(),
        |all| {
            int32(all.column(|wave| {
                wave.piece.earlier_instructions as i32..wave.instruction_count() as i32
            }))
        },
        |all| all.lists(|wave| &wave.instructions.cycle),
        |all| {
            named(
                all.column(|wave| wave.instructions.category.iter().map(|it| it.0)),
                |code| Category(code).name(),
            )
        },
        |all| all.lists(|wave| &wave.instructions.stall_cycles),
        |all| all.lists(|wave| &wave.instructions.duration_cycles),
        |all| all.lists(|wave| &wave.instructions.idle_cycles),
        |all| code_ids(all.column(|wave| wave.instructions.code_id.iter().copied())),
    ];

const WAVE_STATES: [fn(WaveColumns) -> ColumnValues; 4] = [
    |all| all.wave_ids(),
    |all| Array(int64(all.column(Wave::stretch_starts))),
    |all| {
        named(
            all.column(|wave| wave.timeline.state.iter().map(|it| it.0)),
            |code| WaveState(code).name(),
        )
    },
    |all| all.lists(|wave| &wave.timeline.duration_cycles),
];

/// Joins one list of each wave into a column.
#[derive(Clone, Copy)]
struct WaveColumns<'a> {
    waves: &'a [Wave],
    length: fn(&Wave) -> usize,
    rows: usize,
}

impl<'a> WaveColumns<'a> {
    fn new(waves: &'a [Wave], length: fn(&Wave) -> usize) -> Self {
        Self {
            waves,
            length,
            rows: waves.iter().map(length).sum(),
        }
    }

    fn column<I: Iterator>(self, values: impl Fn(&'a Wave) -> I) -> Vec<I::Item> {
        let mut column = Vec::with_capacity(self.rows);
        self.waves
            .iter()
            .for_each(|wave| column.extend(values(wave)));
        column
    }

    fn wave_ids(self) -> ColumnValues<'a> {
        ColumnValues::Runs(
            self.waves
                .iter()
                .map(|wave| (wave.wave_id, (self.length)(wave)))
                .collect(),
        )
    }

    fn lists(self, list: fn(&Wave) -> &[i64]) -> ColumnValues<'a> {
        ColumnValues::Lists(self.waves.iter().map(list).collect())
    }
}

fn code_ids(ids: Vec<i32>) -> ColumnValues<'static> {
    let known = ids
        .contains(&NO_CODE)
        .then(|| BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != NO_CODE));
    Array(Arc::new(Int32Array::new(
        ids.into(),
        known.map(NullBuffer::new),
    )))
}

fn int32(values: Vec<i32>) -> ColumnValues<'static> {
    Array(Arc::new(Int32Array::from(values)))
}

fn int64(values: Vec<i64>) -> ArrayRef {
    Arc::new(Int64Array::from(values))
}

/// A dictionary column whose keys are the codes, so it may hold names that no row has.
fn named(codes: Vec<u8>, name: impl Fn(u8) -> Cow<'static, str>) -> ColumnValues<'static> {
    let highest = codes.iter().fold(0, |highest, &code| code.max(highest));
    Array(coded(
        codes,
        StringArray::from_iter_values((0..=highest).map(name)),
    ))
}
