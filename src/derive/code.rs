//! The `code` table: totals over the executed instructions, and what follows from an instruction's
//! text.

use rustc_hash::FxHashMap;

use crate::isa;
use crate::isa::sums::{SumsByCode, run_length};
use crate::model::{ClassTotal, Code, Instructions, NO_CODE, Wave};
use crate::vector::with_avx2;

/// Instructions without an address count under [`NO_CODE`].
#[derive(Default)]
pub struct CodeTable {
    described: Vec<Code>,
    hits: SumsByCode,
    duration: SumsByCode,
    stall: SumsByCode,
    idle: SumsByCode,
}

impl CodeTable {
    pub fn describe(&mut self, code: &mut Vec<Code>) {
        self.described.append(code);
    }

    pub fn count(&mut self, waves: &[Wave]) {
        for wave in waves {
            with_avx2(
                #[inline(always)]
                || self.count_runs(&wave.instructions),
            );
        }
    }

    #[inline(always)]
    fn count_runs(&mut self, list: &Instructions) {
        let mut start = 0;
        while let ids @ &[first, ..] = &list.code_id[start..] {
            let costs = [
                (&mut self.duration, &list.duration_cycles[start..]),
                (&mut self.stall, &list.stall_cycles[start..]),
                (&mut self.idle, &list.idle_cycles[start..]),
            ];
            if first == NO_CODE {
                let length = ids.iter().take_while(|&&id| id == NO_CODE).count();
                self.hits.range(first, first)[0] += length as i64;
                for (sums, cycles) in costs {
                    let sum = &mut sums.range(first, first)[0];
                    *sum = cycles[..length]
                        .iter()
                        .copied()
                        .fold(*sum, i64::wrapping_add);
                }
                start += length;
                continue;
            }
            let length = run_length(ids);
            let last = ids[length - 1];
            self.hits
                .range(first, last)
                .iter_mut()
                .for_each(|hits| *hits += 1);
            for (sums, cycles) in costs {
                for (sum, &cycles) in sums.range(first, last).iter_mut().zip(cycles) {
                    *sum = sum.wrapping_add(cycles);
                }
            }
            start += length;
        }
    }

    /// The totals of the instructions that have no row.
    pub fn without_address(&self) -> ClassTotal {
        ClassTotal {
            class: None,
            has_address: false,
            hits: self.hits.of(NO_CODE),
            duration_cycles: self.duration.of(NO_CODE),
            stall_cycles: self.stall.of(NO_CODE),
            idle_cycles: self.idle.of(NO_CODE),
        }
    }

    /// The rows in the order of their ids. An id that ran but was never described gets a row of
    /// totals alone.
    pub fn finish(self) -> Vec<Code> {
        let mut code = self.described;
        code.sort_by_key(|row| row.code_id);
        let mut undescribed = Vec::new();
        for (code_id, hits) in self.hits.iter().filter(|&(id, _)| id != NO_CODE) {
            let row = match code.binary_search_by_key(&code_id, |row| row.code_id) {
                Ok(at) => &mut code[at],
                Err(_) => undescribed.push_mut(Code {
                    code_id,
                    ..Code::default()
                }),
            };
            row.hits = hits;
            row.total_duration_cycles = self.duration.of(code_id);
            row.total_stall_cycles = self.stall.of(code_id);
            row.total_idle_cycles = self.idle.of(code_id);
        }
        code.append(&mut undescribed);
        code.sort_by_key(|row| row.code_id);
        add_what_the_text_says(&mut code);
        code
    }
}

fn add_what_the_text_says(code: &mut [Code]) {
    let ids: FxHashMap<_, _> = code
        .iter()
        .map(|row| ((row.code_object_id, row.address), row.code_id))
        .collect();
    for row in code {
        let Some(text) = row.text.as_deref() else {
            continue;
        };
        row.mnemonic = row
            .mnemonic
            .take()
            .or_else(|| isa::text::mnemonic(text).map(str::to_owned));
        row.class = row.class.or_else(|| Some(isa::text::class(text)));

        row.branch_target_code_id = row.branch_target_code_id.or_else(|| {
            let target = row
                .address?
                .checked_add(isa::text::branch_distance(text)?)?;
            ids.get(&(row.code_object_id, Some(target))).copied()
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::isa::sums::LISTED_IDS;
    use crate::model::{Category, Class};

    #[test]
    fn totals_by_runs_are_those_of_single_instructions() {
        let mut rng = fastrand::Rng::with_seed(4);
        let (mut wave, mut expected) = (Wave::default(), BTreeMap::<i32, [i64; 4]>::new());
        for _ in 0..300 {
            let first = [NO_CODE, rng.i32(0..50), LISTED_IDS - 10][rng.usize(..3)];
            let step = rng.i32(0..2);
            for id in (0..rng.i32(1..40)).map(|n| first + step * n) {
                let [duration, stall, idle] = [(); 3].map(|()| rng.i64(0..1000));
                wave.instructions
                    .push(0, Category::VALU, stall, duration, id);
                wave.instructions.idle_cycles.push(idle);
                let sums = expected.entry(id).or_default().iter_mut();
                sums.zip([1, duration, stall, idle])
                    .for_each(|(sum, own)| *sum += own);
            }
        }
        let mut table = CodeTable::default();
        table.count(&[wave]);
        let rest = table.without_address();
        let rest = [
            rest.hits,
            rest.duration_cycles,
            rest.stall_cycles,
            rest.idle_cycles,
        ];
        let mut found = BTreeMap::from([(NO_CODE, rest)]);
        for row in table.finish() {
            let (duration, stall) = (row.total_duration_cycles, row.total_stall_cycles);
            found.insert(
                row.code_id,
                [row.hits, duration, stall, row.total_idle_cycles],
            );
        }
        assert_eq!(found, expected);
    }

    #[test]
    fn ids_far_apart_are_totalled_and_unknown_addresses_are_not() {
        let mut wave = Wave::default();
        for code_id in [1, i32::MAX, NO_CODE, 1] {
            wave.instructions.push(0, Category::VALU, 2, 5, code_id);
            wave.instructions.idle_cycles.push(1);
        }
        let mut table = CodeTable::default();
        let branch = Code {
            code_id: 1,
            address: Some(8),
            text: Some("s_branch 65534".into()),
            ..Code::default()
        };
        table.describe(&mut vec![
            branch,
            Code {
                code_id: 0,
                address: Some(4),
                ..Code::default()
            },
        ]);
        table.count(&[wave]);
        let code = table.finish();
        let totals: Vec<_> = code
            .iter()
            .map(|row| (row.code_id, row.hits, row.total_duration_cycles))
            .collect();
        assert_eq!(totals, [(0, 0, 0), (1, 2, 10), (i32::MAX, 1, 5)]);
        assert_eq!(
            (code[1].class, code[1].branch_target_code_id),
            (Some(Class::Branch), Some(0))
        );
    }
}
