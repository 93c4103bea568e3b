//! GPU generations, code objects, and what instructions are.

#[cfg(test)]
mod against_llvm;
mod bit_field;
mod code_object;
mod encoding;
pub mod flow;
mod generation;
mod lines;
pub mod matrix;
pub mod objdump;
mod op;
mod parse;
pub mod text;

pub use bit_field::{BitField, bits, set_bits};
pub use code_object::{CodeObject, Function};
pub use encoding::Instruction;
pub use generation::Generation;
pub use lines::{LineTable, SourceLine};
pub use op::{CounterEffect, Op, OpKind, WaitCounter};
pub use text::demangle;
