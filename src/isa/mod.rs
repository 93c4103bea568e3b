//! GPU generations, code objects, and what instructions are.

pub mod access;
#[cfg(test)]
mod against_llvm;
mod bit_field;
#[cfg(feature = "query")]
pub mod capacity;
mod code_object;
mod descriptor;
mod encoding;
pub mod flow;
mod generation;
mod lines;
pub mod matrix;
pub mod objdump;
mod op;
#[cfg(feature = "query")]
pub mod operands;
mod parse;
pub mod sums;
pub mod text;

pub use bit_field::{BitField, bits, set_bits};
pub use code_object::{CodeObject, Function};
pub use encoding::Instruction;
pub use generation::Generation;
pub use lines::{LineTable, SourceLine};
pub use op::{CounterEffect, Op, OpKind, WaitCounter};
pub use text::demangle;
