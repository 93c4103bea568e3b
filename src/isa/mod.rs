//! Code objects, and what instructions are.

pub mod matrix;
pub mod text;

pub use text::demangle;
