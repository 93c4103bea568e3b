//! Walks a wave's code in step with its records.
//!
//! With the right code and a whole trace every record fits. One that does not is a *miss*. The walk
//! goes on past a miss only where looking ahead proves a repair right, since a null address is
//! better than a wrong one.

use std::ops::Range;

use super::program::{CodeCursor, Program};
use super::stats::StitchStats;
use crate::isa::OpKind;
use crate::model::Category;
use crate::spill::SpillList;
use crate::sqtt::header::Header;
use crate::sqtt::output::{Anchor, Pc};

/// Changes of category that must fit before records are believed to come from this code.
const PROOF_CHANGES: usize = 16;
/// Changes of category that settle which instruction an IMMED record belongs to.
const SHORT_LOOK_CHANGES: usize = 3;
/// A look ahead gives up after this many records for each change that it wants to see.
const RECORDS_PER_CHANGE: usize = 64;
/// The most instructions in a row whose records may be missing.
const MAX_SKIPPED: usize = 4;

/// What an instruction does with a record.
enum RecordMatch {
    /// Takes it; the next record is for this cursor.
    Takes(CodeCursor),
    /// Takes an IMMED, as a vector instruction does from gfx10 when no lane is active.
    TakesInactive,
    /// Leaves it to the instruction at this cursor.
    Passes(CodeCursor),
    /// An `s_barrier_wait` and an IMMED, which may be its own or a later instruction's.
    MayTake,
    Misses,
}

/// The outcome of a look ahead in which no record missed.
#[derive(Clone, Copy)]
struct Fit {
    /// Whether enough was seen to rule out chance.
    proven: bool,
    /// How many IMMED records had to be put down to inactive vector instructions.
    inactive: usize,
}

/// Its lists are spilled if the categories that it is given are.
pub(super) struct CodeWalk<'a> {
    program: &'a Program,
    header: Header,
    pub categories: SpillList<Category>,
    /// Receives the cursor of each record. It starts as all [`CodeCursor::NOWHERE`].
    pub cursors: SpillList<CodeCursor>,
    /// The records up to the last that has a category. A trace can stop between an instruction's
    /// issue and the token that says what it was.
    known: usize,
    /// Whether the last of those is known to be the wave's last.
    complete: bool,
    /// Records that changed places with the next one. So far only `categories` has the change.
    pub exchanged: SpillList<usize>,
    /// Barrier waits that left no record, each with the record that follows it.
    pub barrier_waits: SpillList<(usize, CodeCursor)>,
    pub stats: StitchStats,
}

impl<'a> CodeWalk<'a> {
    pub fn new(
        program: &'a Program,
        header: Header,
        mut categories: SpillList<Category>,
        complete: bool,
    ) -> Self {
        let records = categories.len();
        let last_known = (0..records).rfind(|&index| categories.get(index) != Category::NONE);
        let known = last_known.map_or(0, |last| last + 1);
        Self {
            program,
            header,
            known,
            complete: complete && known == records,
            cursors: categories.sibling(std::iter::repeat_n(CodeCursor::NOWHERE, records)),
            exchanged: categories.sibling([]),
            barrier_waits: categories.sibling([]),
            categories,
            stats: StitchStats::default(),
        }
    }

    /// Walks the code from each anchor to the next.
    pub fn follow_anchors(
        &mut self,
        anchors: impl Iterator<Item = Anchor>,
        lost_from: Option<usize>,
        locate: impl Fn(Pc) -> CodeCursor,
    ) {
        let lost_from = lost_from.unwrap_or(usize::MAX);
        let (mut anchors, mut cursor) = (anchors.peekable(), CodeCursor::NOWHERE);
        while let Some(anchor) = anchors.next() {
            let end = anchors
                .peek()
                .map_or(self.known, |next| next.index.min(self.known));
            let start = anchor.index.min(end);
            let loss = lost_from.clamp(start, end);
            cursor = match anchor.pc {
                Some(pc) => locate(pc),
                None if self.confirms(start..loss, cursor) || start == loss => cursor,
                None => CodeCursor::NOWHERE,
            };
            if start < loss {
                cursor = self.follow(start..loss, cursor);
            }
            if loss < end {
                let is_sure = self.confirms(loss..end, cursor);
                cursor = if is_sure {
                    self.follow(loss..end, cursor)
                } else {
                    CodeCursor::NOWHERE
                };
            }
        }
    }

    /// Whether `records` are sure to start at `cursor`, although nothing in the trace says so.
    fn confirms(&mut self, records: Range<usize>, cursor: CodeCursor) -> bool {
        self.look_ahead(records, cursor, usize::MAX)
            .is_some_and(|fit| fit.proven)
    }

    /// Places `records`, the first of which is at `cursor`. Returns where the record after them
    /// would be.
    fn follow(&mut self, records: Range<usize>, mut cursor: CodeCursor) -> CodeCursor {
        let Range { start, end } = records;
        let mut index = start;
        loop {
            (index, cursor) = self.follow_plainly(index..end, cursor);
            if cursor == CodeCursor::NOWHERE {
                return cursor;
            }
            if index == end {
                return if self.may_end_at(end, cursor) {
                    cursor
                } else {
                    self.give_up(start..end)
                };
            }
            if self.categories.get(index) == Category::CONTEXT {
                index += 1;
                continue;
            }
            let (taken, next) = match self.match_record(index, cursor) {
                RecordMatch::Takes(next) => (true, next),
                RecordMatch::Passes(next) => (false, next),
                RecordMatch::MayTake => (
                    self.barrier_wait_has_record(index..end, cursor),
                    cursor.next(),
                ),
                RecordMatch::TakesInactive
                    if self
                        .look_ahead(index..end, cursor, SHORT_LOOK_CHANGES)
                        .is_some() =>
                {
                    (true, cursor.next())
                }
                outcome => match self.repair(start, index..end, cursor) {
                    Some(repair) => {
                        self.stats.misses += 1;
                        (index, cursor) = repair;
                        continue;
                    }
                    None if matches!(outcome, RecordMatch::TakesInactive) => (true, cursor.next()),
                    None => return self.give_up(start..index),
                },
            };
            if taken {
                self.cursors.set(index, cursor);
                index += 1;
            } else if self.program.step(cursor).kind == OpKind::BarrierWait
                && self.barrier_waits.last().is_none_or(|last| last.0 != index)
            {
                self.barrier_waits.push((index, cursor));
            }
            cursor = next;
        }
    }

    /// The loop that places nearly every record. Returns at the first one that does not fit
    /// plainly, or is not in memory.
    fn follow_plainly(
        &mut self,
        records: Range<usize>,
        mut cursor: CodeCursor,
    ) -> (usize, CodeCursor) {
        let steps = self.program.steps.as_slice();
        let categories = self.categories.front_of(records.clone());
        let slots = categories
            .iter()
            .zip(self.cursors.front_of_mut(records.clone()));
        let end = records.start + slots.len();
        for (done, (&category, slot)) in slots.enumerate() {
            let mut step = &steps[cursor.0 as usize];
            if !step.takes_plainly(category) {
                if step.kind == OpKind::Silent {
                    cursor = step.target;
                    step = &steps[cursor.0 as usize];
                }
                if !step.takes_plainly(category) {
                    return (records.start + done, cursor);
                }
            }
            *slot = cursor;
            cursor = cursor.next();
            if category == Category::JUMP {
                // As a branch, and not a conditional move, the next step's load need not wait for
                // this one's.
                std::hint::cold_path();
                cursor = step.target;
            }
        }
        (end, cursor)
    }

    fn match_record(&mut self, index: usize, cursor: CodeCursor) -> RecordMatch {
        let (step, category) = (self.program.step(cursor), self.categories.get(index));
        if step.takes_plainly(category) {
            return RecordMatch::Takes(if category == Category::JUMP {
                step.target
            } else {
                cursor.next()
            });
        }
        match (step.kind, category) {
            (OpKind::Silent, _) => RecordMatch::Passes(step.target),
            (OpKind::End, Category::MESSAGE | Category::IMMED) => {
                RecordMatch::Takes(CodeCursor::ENDED)
            }
            (OpKind::Call, Category::SALU) => RecordMatch::Takes(step.target),
            (OpKind::Jump, Category::SALU) => RecordMatch::Takes(CodeCursor::NOWHERE),
            // Entry to the barrier. The release, if it is a record of its own, is here too.
            (OpKind::Barrier, Category::MESSAGE)
                if index + 1 < self.known && self.categories.get(index + 1) == Category::IMMED =>
            {
                RecordMatch::Takes(cursor)
            }
            (OpKind::Barrier, Category::MESSAGE) => RecordMatch::Takes(cursor.next()),
            (OpKind::BarrierWait, Category::IMMED) if self.header.omits_barrier_waits() => {
                RecordMatch::MayTake
            }
            (OpKind::BarrierWait, _) if self.header.omits_barrier_waits() => {
                RecordMatch::Passes(cursor.next())
            }
            (OpKind::BarrierWait, Category::IMMED | Category::MESSAGE) => {
                RecordMatch::Takes(cursor.next())
            }
            (
                OpKind::Valu | OpKind::Vmem | OpKind::Flat | OpKind::Lds | OpKind::Bvh,
                Category::IMMED,
            ) if self.header.generation.traces_inactive_as_immediate() => {
                RecordMatch::TakesInactive
            }
            _ => RecordMatch::Misses,
        }
    }

    /// Whether the code may be at `cursor` once the records before `end` are used up.
    fn may_end_at(&mut self, end: usize, cursor: CodeCursor) -> bool {
        let is_final = self.complete && end == self.known;
        !is_final
            || cursor == CodeCursor::ENDED
            || self.categories.last() != Some(Category::MESSAGE)
    }

    /// Tries `records` against the code at `cursor`, until `changes` changes of category have
    /// fitted.
    fn look_ahead(
        &mut self,
        records: Range<usize>,
        mut cursor: CodeCursor,
        changes: usize,
    ) -> Option<Fit> {
        let most_records = changes.saturating_mul(RECORDS_PER_CHANGE);
        let limit = records.end.min(records.start.saturating_add(most_records));
        let (mut index, mut seen, mut inactive) = (records.start, 0, 0);
        let mut last_kind = OpKind::Unknown;
        while index < limit && seen < changes && cursor != CodeCursor::NOWHERE {
            if self.categories.get(index) == Category::CONTEXT {
                index += 1;
                continue;
            }
            last_kind = self.program.step(cursor).kind;
            cursor = match self.match_record(index, cursor) {
                RecordMatch::Misses => return None,
                RecordMatch::Passes(next) => {
                    cursor = next;
                    continue;
                }
                // Only a short look may be nested, or a run of barriers would take exponential
                // time.
                RecordMatch::MayTake if changes <= SHORT_LOOK_CHANGES => break,
                RecordMatch::MayTake
                    if !self.barrier_wait_has_record(index..records.end, cursor) =>
                {
                    cursor = cursor.next();
                    continue;
                }
                RecordMatch::MayTake => cursor.next(),
                RecordMatch::TakesInactive => {
                    inactive += 1;
                    cursor.next()
                }
                RecordMatch::Takes(next) => next,
            };
            seen += usize::from(
                index > records.start
                    && self.categories.get(index) != self.categories.get(index - 1),
            );
            index += 1;
        }
        let used_up = index == records.end;
        if used_up && cursor != CodeCursor::NOWHERE && !self.may_end_at(index, cursor) {
            return None;
        }
        let proven = seen >= PROOF_CHANGES
            || (used_up && matches!(last_kind, OpKind::End | OpKind::Jump | OpKind::Call));
        Some(Fit { proven, inactive })
    }

    /// Whether the first of `records` belongs to the barrier wait at `cursor`.
    fn barrier_wait_has_record(&mut self, records: Range<usize>, cursor: CodeCursor) -> bool {
        let with = self.look_ahead(
            records.start + 1..records.end,
            cursor.next(),
            SHORT_LOOK_CHANGES,
        );
        let without = self.look_ahead(records, cursor.next(), SHORT_LOOK_CHANGES);
        without.is_none_or(|without| with.is_some_and(|with| with.inactive < without.inactive))
    }

    /// Looks for the cause of a miss at the first of `records`, in a walk that began at record
    /// `start`. Returns the record and cursor to go on from.
    fn repair(
        &mut self,
        start: usize,
        records: Range<usize>,
        cursor: CodeCursor,
    ) -> Option<(usize, CodeCursor)> {
        let Range { start: index, end } = records;
        let proves = |walk: &mut Self, index, cursor| {
            walk.look_ahead(index..end, cursor, PROOF_CHANGES)
                .is_some_and(|it| it.proven)
        };
        let goes_straight_on = |walk: &Self, cursor: CodeCursor| {
            use OpKind::*;
            cursor.0 > CodeCursor::ENDED.0
                && !matches!(
                    walk.program.step(cursor).kind,
                    Branch | Goto | Call | Jump | End
                )
        };

        // Two neighbours were reported in the wrong order.
        if self.header.generation.may_swap_neighbours() && index + 1 < end {
            self.exchange_categories(index);
            if proves(self, index, cursor) {
                self.exchanged.push(index);
                return Some((index, cursor));
            }
            self.exchange_categories(index);
        }

        // The opcode, in the code or in the trace, is one that this program does not know.
        let is_unknown = self.program.step(cursor).kind == OpKind::Unknown
            || !(Category::SMEM.0..=Category::BVH.0).contains(&self.categories.get(index).0);
        if is_unknown && goes_straight_on(self, cursor) && proves(self, index + 1, cursor.next()) {
            self.cursors.set(index, cursor);
            return Some((index + 1, cursor.next()));
        }

        // Some instructions left no record.
        let mut later = cursor;
        for _ in 0..MAX_SKIPPED {
            if !goes_straight_on(self, later) {
                break;
            }
            let step = self.program.step(later);
            later = if step.kind == OpKind::Silent {
                step.target
            } else {
                later.next()
            };
            if proves(self, index, later) {
                if index > start
                    && self
                        .program
                        .step(cursor)
                        .takes_plainly(self.categories.get(index - 1))
                {
                    self.forget_last_run(start..index);
                }
                return Some((index, later));
            }
        }
        None
    }

    /// Takes the addresses from the last records of one category. A record too few or too
    /// many shows only where the category changes, so those are in doubt.
    fn forget_last_run(&mut self, placed: Range<usize>) {
        let Some(last) = placed.clone().next_back() else {
            return;
        };
        let category = self.categories.get(last);
        let run = placed
            .clone()
            .rev()
            .take_while(|&index| self.categories.get(index) == category)
            .count();
        self.forget(placed.end - run..placed.end);
    }

    fn forget(&mut self, records: Range<usize>) {
        records.for_each(|index| self.cursors.set(index, CodeCursor::NOWHERE));
    }

    /// Lets a record's category change places with the next one's.
    fn exchange_categories(&mut self, index: usize) {
        let [first, second] = [index, index + 1].map(|index| self.categories.get(index));
        self.categories.set(index, second);
        self.categories.set(index + 1, first);
    }

    /// Ends a walk that has lost its place. If little had fitted, that was chance, and the code is
    /// another kernel's.
    fn give_up(&mut self, placed: Range<usize>) -> CodeCursor {
        self.stats.misses += 1;
        self.stats.stops += 1;
        let changes = (placed.start + 1..placed.end)
            .filter(|&index| self.categories.get(index - 1) != self.categories.get(index))
            .take(PROOF_CHANGES)
            .count();
        if changes < PROOF_CHANGES {
            self.forget(placed);
        } else {
            self.forget_last_run(placed);
        }
        CodeCursor::NOWHERE
    }
}
