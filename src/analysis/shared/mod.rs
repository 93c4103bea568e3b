//! What the summaries of thread traces have in common.

pub mod costs;
pub mod facts;
pub mod matrix;
pub mod scope;
pub mod screen;
pub mod simds;
