//! The rows that one call of the fast reading takes.

/// The most rows that one call takes: few enough to stay in the processor's cache.
pub const BLOCK_ROWS: usize = 256;

pub type Column = [i64; BLOCK_ROWS];

/// How much of a text was read.
#[derive(Default)]
pub struct Taken {
    pub bytes: usize,
    pub rows: usize,
}
