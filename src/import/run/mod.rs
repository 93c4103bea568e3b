//! The files of a profiled process. They fill `agents`, `dispatches`, `device_counters` and the
//! stack tables, and tell a thread trace which launch it was.

mod agents;
mod counters;
mod files;
mod format;
pub mod formats;
mod launches;
mod link;
mod process;
mod recorder;
mod shared;
mod siblings;
mod stacks;
mod text;
mod unread;
mod witness;

pub use self::files::{FileKind, IdRole, NamedProcess, RunFiles};
pub use self::format::RunFormat;
pub use self::link::RunLink;
pub use self::process::{FormatFiles, Run};
pub use self::shared::SharedRun;
