//! The tables of a comparison. A figure of one side leads to that side's code.

use super::super::sections::Card;
use super::super::table::Style::*;
use super::super::table::{Column, Target, column};

const A: Column = column("a", "A", Decimal);
const B: Column = column("b", "B", Decimal);
const CHANGE: Column = column("change", "B − A", Change);

pub const KERNEL: Card = Card::of("compare", "Whole kernel")
    .named("kernel")
    .columns(&[
        column("item", "figure", Code),
        A,
        B,
        column("change", "B − A", Signed),
        column("change_percent", "%", Signed),
    ]);

pub const CLASSES: Card = Card::of("compare", "Classes")
    .named("classes")
    .about("cycles in one wave")
    .columns(&[
        column("item", "class", Class),
        A.to(Target::Class("a_item")),
        B.to_b(Target::Class("b_item")),
        CHANGE,
    ]);

pub const OPCODES: Card = Card::of("compare", "Opcodes")
    .named("opcodes")
    .about("cycles in one wave")
    .columns(&[
        column("item", "opcode", Code),
        A.to(Target::Opcode("a_item")),
        B.to_b(Target::Opcode("b_item")),
        column("change_hits", "change in hits", Signed),
        column("change_stall_cycles", "change in stall", Signed),
        CHANGE,
    ]);

pub const INSTRUCTIONS: Card = Card::of("compare --level instruction", "Largest changes")
    .named("instructions")
    .about("cycles in one wave")
    .columns(&[
        column("a_address", "in A", Address).to(Target::Instruction("a_code_id")),
        column("b_address", "in B", Address).to_b(Target::Instruction("b_code_id")),
        column("status", "status", Word),
        column("text", "instruction", Code),
        column("source", "source", Code),
        column("a_cycles_per_wave", "A", Decimal),
        column("b_cycles_per_wave", "B", Decimal),
        column("change_cycles_per_wave", "B − A", Change),
    ]);

pub const KERNELS_OF_RUNS: Card = Card::of("compare", "Kernels").named("kernels").columns(&[
    column("kernel_name", "kernel", Kernel),
    column("verdict", "B is", Word),
    column("measure", "measure", Code),
    column("a", "A", Nanoseconds),
    column("b", "B", Nanoseconds),
    column("judged_percent", "change, %", Change),
]);
