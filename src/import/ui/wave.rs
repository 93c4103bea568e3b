//! A wave file, `se<E>_sm<S>_sl<L>_wv<N>.json`.

use std::io::Read;

use rustc_hash::FxHashSet;

use super::fault::{JsonFault, Parsed, narrow};
use super::folder::WaveName;
use super::scanner::JsonScanner;
use super::unread::UnreadValues;
use super::waits::WaitCounts;
use crate::model::{
    Category, Code, Instructions, MAX_CYCLE, NO_CODE, PIECE_ROWS, Wait, Wave, WaveState,
};
use crate::vector::with_avx2;

/// Which line numbers are instructions.
pub struct InstructionLines {
    /// By line number. Line numbers count rows, so in real files this covers all of them.
    low: Vec<bool>,
    /// The line numbers past the end of `low`.
    high: FxHashSet<i32>,
    /// Set if `code.json` is lost. Any line but 0, which stands for no address, is then taken.
    takes_any: bool,
}

impl InstructionLines {
    pub fn of(code: Option<&[Code]>) -> Self {
        let rows = code.unwrap_or_default();
        let (mut low, mut high) = (vec![false; 2 * rows.len() + 2], FxHashSet::default());
        for row in rows {
            match low.get_mut(row.code_id as usize) {
                Some(is_known) => *is_known = true,
                None => _ = high.insert(row.code_id),
            }
        }
        Self {
            low,
            high,
            takes_any: code.is_none(),
        }
    }

    #[inline]
    fn code_id(&self, line: i64) -> i32 {
        if self.low.get(line as usize) == Some(&true) {
            line as i32
        } else {
            self.unusual_code_id(line)
        }
    }

    #[cold]
    fn unusual_code_id(&self, line: i64) -> i32 {
        let is_known = |id: &i32| self.high.contains(id) || self.takes_any && *id > 0;
        i32::try_from(line).ok().filter(is_known).unwrap_or(NO_CODE)
    }
}

pub struct WaveFile {
    pub wave: Wave,
    /// Instructions that the profiler counted but did not list.
    pub unlisted: usize,
    /// Entries of `waitcnt` that name a line which is no instruction.
    pub stray_waits: usize,
}

pub fn parse(
    text: &mut dyn Read,
    [se, simd, slot, _]: WaveName,
    lines: &InstructionLines,
    unread: &mut UnreadValues,
) -> Parsed<WaveFile> {
    let mut reader = WaveReader {
        lines,
        wave: Wave {
            se,
            simd,
            slot,
            ..Wave::default()
        },
        seen: WaveFields::default(),
    };
    JsonScanner::document(text, unread, |scanner, key| match key {
        "wave" => scanner.object(|scanner, key| reader.member(scanner, key)),
        "num_insts" => scanner
            .integer()
            .map(|count| reader.seen.counted = usize::try_from(count).unwrap_or(0)),
        "name" | "duration" | "num_stitched" => scanner.skip(),
        _ => scanner.skip_unknown(key),
    })?;
    reader.finish()
}

struct WaveReader<'a> {
    lines: &'a InstructionLines,
    wave: Wave,
    seen: WaveFields,
}

#[derive(Default)]
struct WaveFields {
    counted: usize,
    begin: Option<i64>,
    end: Option<i64>,
    has_instructions: bool,
    /// All times, and all codes, ORed together, so that their ranges are checked once and not
    /// in the loops.
    time_bits: i64,
    code_bits: i64,
    waits: WaitCounts,
}

/// The absolute value, or one less for a negative one. It cannot overflow.
#[inline]
fn magnitude(value: i64) -> i64 {
    value ^ value >> 63
}

impl WaveReader<'_> {
    fn member(&mut self, scanner: &mut JsonScanner, key: &str) -> Parsed {
        match key {
            "cu" => self.wave.cu = scanner.value::<Option<i32>>()?.filter(|&cu| cu >= 0),
            "simd" => self.wave.simd = narrow(scanner.integer()?, key)?,
            "slot" => self.wave.slot = narrow(scanner.integer()?, key)?,
            "begin" => self.seen.begin = Some(scanner.integer()?),
            "end" => self.seen.end = Some(scanner.integer()?),
            "instructions" => self.instructions(scanner)?,
            "timeline" => self.timeline(scanner)?,
            "waitcnt" => scanner.list(|scanner| self.seen.waits.read(scanner))?,
            "id" => scanner.skip()?,
            _ => scanner.skip_unknown(key)?,
        }
        Ok(())
    }

    fn instructions(&mut self, scanner: &mut JsonScanner) -> Parsed {
        if std::mem::replace(&mut self.seen.has_instructions, true) {
            return Err(JsonFault::content(
                "malformed (it has `instructions` twice)",
            ));
        }
        self.wave.instructions = Instructions::with_capacity(self.seen.counted.min(PIECE_ROWS));
        scanner.list(|scanner| scanner.some_columns(|columns| self.add_instructions(columns)))
    }

    #[inline(never)]
    fn add_instructions(&mut self, [cycle, category, stall, duration, line]: [&[i64]; 5]) {
        let (list, lines) = (&mut self.wave.instructions, self.lines);
        list.cycle.extend(cycle);
        (list.category).extend(category.iter().map(|&code| Category(code as u8)));
        list.stall_cycles.extend(stall);
        list.duration_cycles.extend(duration);
        (list.code_id).extend(line.iter().map(|&line| lines.code_id(line)));
        self.note_rows(&[cycle, stall, duration], category);
    }

    fn timeline(&mut self, scanner: &mut JsonScanner) -> Parsed {
        let (timeline, expected) = (&mut self.wave.timeline, self.wave.instructions.len());
        timeline.state.reserve(expected);
        timeline.duration_cycles.reserve(expected);
        scanner.list(|scanner| scanner.some_columns(|columns| self.add_stretches(columns)))
    }

    #[inline(never)]
    fn add_stretches(&mut self, [state, duration]: [&[i64]; 2]) {
        let timeline = &mut self.wave.timeline;
        (timeline.state).extend(state.iter().map(|&code| WaveState(code as u8)));
        timeline.duration_cycles.extend(duration);
        self.note_rows(&[duration], state);
    }

    /// Takes the bits of the latest rows, and spills the lists if those have made one too long.
    fn note_rows(&mut self, times: &[&[i64]], codes: &[i64]) {
        with_avx2(
            #[inline(always)]
            || {
                for column in times {
                    self.seen.time_bits |= column.iter().fold(0, |all, &it| all | magnitude(it));
                }
                self.seen.code_bits |= codes.iter().fold(0, |all, code| all | code);
            },
        );
        if self.wave.instructions.len().max(self.wave.timeline.len()) > PIECE_ROWS {
            self.wave.spill();
        }
    }

    fn finish(self) -> Parsed<WaveFile> {
        let Self {
            mut wave,
            seen,
            lines,
            ..
        } = self;
        let (Some(begin), Some(end), true) = (seen.begin, seen.end, seen.has_instructions) else {
            return Err(JsonFault::content(
                "not a wave (it lacks `begin`, `end` or `instructions`)",
            ));
        };
        if seen.time_bits | magnitude(begin) | magnitude(end) >= MAX_CYCLE {
            return Err(JsonFault::content(
                "malformed (a time is past the limit of 2^48 cycles)",
            ));
        }
        if u8::try_from(seen.code_bits).is_err() {
            return Err(JsonFault::content(
                "malformed (a category or state is outside 0 to 255)",
            ));
        }
        (wave.begin_cycle, wave.end_cycle) = (begin, end);
        if wave.spilled.is_some() {
            wave.spill();
        }
        let mut stray_waits = 0;
        for ((wait, producer), count) in seen.waits.finish() {
            match (lines.code_id(wait), lines.code_id(producer)) {
                (NO_CODE, _) | (_, NO_CODE) => stray_waits += count as usize,
                (code_id, producer_code_id) => wave.waits.push(Wait {
                    code_id,
                    producer_code_id,
                    count,
                }),
            }
        }
        wave.waits.sort_unstable();
        Ok(WaveFile {
            unlisted: seen.counted.saturating_sub(wave.instruction_count()),
            stray_waits,
            wave,
        })
    }
}
