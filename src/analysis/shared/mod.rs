//! What the summaries have in common.

mod batches;
pub mod costs;
pub mod facts;
pub mod frames;
pub mod group_rows;
pub mod groups;
pub mod matrix;
pub mod purge;
pub mod residency;
pub mod scope;
pub mod simds;
pub mod spans;
pub mod spool;
pub mod wave_totals;
pub mod words;
