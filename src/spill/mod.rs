//! Lists that are too long for memory, kept in a temporary file.

mod file;
mod list;
pub mod packed;

pub use file::{Extent, SpillFile};
pub use list::SpillList;
pub use packed::Packed;
