//! A dispatch's `code.json`, as a source of text and as a stand-in for code objects that are gone.

use std::ops::Range;

use crate::import::ui;
use crate::isa::{Generation, Instruction, Op};
use crate::model::{Code, Kernel};
use crate::sqtt::Pc;
use crate::sqtt::stitch::ProgramInstruction;

/// The longest instruction of any generation. Rows further apart have unlisted code between them.
const MAX_INSTRUCTION_BYTES: u64 = 20;

#[derive(Default)]
pub struct ListedCode {
    /// In rising order of address.
    rows: Vec<(Pc, Code)>,
    /// What the rows' `kernel_id`s refer to.
    kernels: Vec<Kernel>,
}

impl ListedCode {
    pub fn new(
        ui::CodeListing {
            mut code, headers, ..
        }: ui::CodeListing,
    ) -> Self {
        let mut kernels = Vec::new();
        for header in headers {
            let rows = &mut code[header.rows];
            let Some(&Code {
                code_object_id,
                address,
                ..
            }) = rows.first()
            else {
                continue;
            };
            let (kernel_id, name) = (
                kernels.len() as i32,
                Some(header.name).filter(|name| !name.is_empty()),
            );
            // Code without a symbol has no header, and comes after that of some other function.
            let own_rows = rows
                .iter_mut()
                .filter(|row| row.code_object_id == code_object_id);
            own_rows.for_each(|row| row.kernel_id = Some(kernel_id));
            kernels.push(Kernel {
                kernel_id,
                name,
                demangled_name: header.demangled_name,
                code_object_id,
                address,
                ..Kernel::default()
            });
        }
        // AMD's tools write id 0 beside an address that is in no known object.
        let object = |row: &Code| row.code_object_id.filter(|&id| id != 0).map(|id| id as u64);
        let located = |row: Code| {
            Some((
                Pc {
                    object: object(&row),
                    address: row.address? as u64,
                },
                row,
            ))
        };
        let mut rows: Vec<_> = code.into_iter().filter_map(located).collect();
        rows.sort_by_key(|&(pc, _)| pc);
        rows.dedup_by_key(|&mut (pc, _)| pc);
        Self { rows, kernels }
    }

    pub(super) fn row(&self, pc: Pc) -> Option<&Code> {
        self.rows
            .binary_search_by_key(&pc, |&(pc, _)| pc)
            .ok()
            .map(|index| &self.rows[index].1)
    }

    pub(super) fn rows(&self, object: Option<u64>, addresses: Range<u64>) -> &[(Pc, Code)] {
        let index = |address| {
            self.rows
                .partition_point(|&(pc, _)| pc < Pc { object, address })
        };
        &self.rows[index(addresses.start)..index(addresses.end)]
    }

    pub(super) fn kernel_at(&self, pc: Pc) -> Option<&Kernel> {
        self.kernels.get(self.row(pc)?.kernel_id? as usize)
    }

    pub(super) fn last_line(&self) -> i32 {
        self.rows
            .iter()
            .map(|(_, row)| row.code_id)
            .max()
            .unwrap_or(0)
    }

    /// The instructions of one object, numbered by their line plus `shift`.
    pub(super) fn program_instructions(
        &self,
        generation: Generation,
        object: Option<u64>,
        shift: i32,
    ) -> Vec<ProgramInstruction> {
        let rows = self.rows(object, 0..u64::MAX);
        let numbered = |(index, (pc, row)): (usize, &(Pc, Code))| {
            let op = op_of(generation, row);
            let gap = rows
                .get(index + 1)
                .map(|(next, _)| next.address - pc.address);
            let length = gap
                .filter(|&gap| gap <= MAX_INSTRUCTION_BYTES && op.offset.is_none())
                .unwrap_or(4);
            ProgramInstruction {
                code_id: row.code_id + shift,
                address: pc.address,
                length: length as u8,
                op,
            }
        };
        rows.iter().enumerate().map(numbered).collect()
    }

    /// Whether it lists other code than `instructions` at their addresses. A disassembler that is
    /// older than the chip gets a few rows wrong, so a few may differ.
    pub(super) fn contradicts(
        &self,
        generation: Generation,
        object: u64,
        instructions: &[Instruction],
    ) -> bool {
        let (Some(first), Some(last)) = (instructions.first(), instructions.last()) else {
            return false;
        };
        let rows = self.rows(Some(object), first.address..last.address + 1);
        let differs = |(pc, row): &&(Pc, Code)| {
            let found =
                instructions.binary_search_by_key(&pc.address, |instruction| instruction.address);
            !found.is_ok_and(|index| instructions[index].op.kind == op_of(generation, row).kind)
        };
        8 * rows.iter().filter(differs).count() > rows.len()
    }
}

fn op_of(generation: Generation, row: &Code) -> Op {
    Op::from_text(generation, row.text.as_deref().unwrap_or_default())
}
