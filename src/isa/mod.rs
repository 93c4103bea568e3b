//! Code objects, and what instructions are.

#[cfg(test)]
mod against_llvm;
mod code_object;
mod encoding;
mod lines;
pub mod matrix;
pub mod objdump;
mod op;
pub mod text;

pub use code_object::{CodeObject, Function};
pub use encoding::Instruction;
pub use lines::{LineTable, SourceLine};
pub use op::{CounterEffect, Isa, Op, OpKind, WaitCounter};
pub use text::demangle;
