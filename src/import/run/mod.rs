//! The files of a profiled process. They fill the tables of its devices, launches, counters, calls,
//! ranges, copies and samples, and tell a thread trace which launch it was.

mod activity;
mod agents;
mod counted;
mod counters;
mod files;
mod format;
pub mod formats;
mod launches;
mod link;
mod parsing;
mod pc_samples;
mod process;
mod recorder;
mod shared;
mod siblings;
mod spill;
mod stacks;
mod text;
mod unread;
mod witness;

pub use self::files::{FileKind, IdRole, NamedProcess, RunFiles};
pub use self::format::RunFormat;
pub use self::link::RunLink;
pub use self::process::{FormatFiles, Run};
pub use self::shared::SharedRun;
