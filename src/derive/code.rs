//! The `code` table: totals over the executed instructions, and what follows from an instruction's
//! text.

use rustc_hash::FxHashMap;

use crate::isa;
use crate::model::{ClassTotal, Code, NO_CODE, Wave};

/// Totals of lower ids lie in a list. A damaged file may have any id, so the others go to a map.
const LISTED_IDS: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
struct CodeTotal {
    hits: i64,
    duration: i64,
    stall: i64,
    idle: i64,
}

#[derive(Default)]
pub struct CodeTable {
    described: Vec<Code>,
    listed: Vec<CodeTotal>,
    unlisted: FxHashMap<i32, CodeTotal>,
    without_address: CodeTotal,
}

impl CodeTable {
    pub fn describe(&mut self, code: &mut Vec<Code>) {
        self.described.append(code);
    }

    pub fn count(&mut self, waves: &[Wave]) {
        for list in waves.iter().map(|wave| &wave.instructions) {
            let costs = list
                .duration_cycles
                .iter()
                .zip(&list.stall_cycles)
                .zip(&list.idle_cycles);
            for (&id, ((&duration, &stall), &idle)) in list.code_id.iter().zip(costs) {
                let total = match self.listed.get_mut(id as u32 as usize) {
                    Some(total) => total,
                    None if id == NO_CODE => &mut self.without_address,
                    None => self.total_beyond_list(id),
                };
                total.hits += 1;
                total.duration = total.duration.wrapping_add(duration);
                total.stall = total.stall.wrapping_add(stall);
                total.idle = total.idle.wrapping_add(idle);
            }
        }
    }

    #[cold]
    fn total_beyond_list(&mut self, id: i32) -> &mut CodeTotal {
        let place = id as u32 as usize;
        if place >= LISTED_IDS {
            return self.unlisted.entry(id).or_default();
        }
        self.listed.resize(place + 1, CodeTotal::default());
        &mut self.listed[place]
    }

    /// The totals of the instructions that have no row.
    pub fn without_address(&self) -> ClassTotal {
        ClassTotal {
            class: None,
            has_address: false,
            hits: self.without_address.hits,
            duration_cycles: self.without_address.duration,
            stall_cycles: self.without_address.stall,
            idle_cycles: self.without_address.idle,
        }
    }

    /// The rows in the order of their ids. An id that ran but was never described gets a row of
    /// totals alone.
    pub fn finish(self) -> Vec<Code> {
        let mut code = self.described;
        code.sort_by_key(|row| row.code_id);
        let mut undescribed = Vec::new();
        for (code_id, total) in (0..)
            .zip(self.listed)
            .chain(self.unlisted)
            .filter(|(_, total)| total.hits > 0)
        {
            let row = match code.binary_search_by_key(&code_id, |row| row.code_id) {
                Ok(at) => &mut code[at],
                Err(_) => undescribed.push_mut(Code {
                    code_id,
                    ..Code::default()
                }),
            };
            (row.hits, row.total_duration_cycles) = (total.hits, total.duration);
            (row.total_stall_cycles, row.total_idle_cycles) = (total.stall, total.idle);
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
    use super::*;
    use crate::model::{Category, Class};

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
