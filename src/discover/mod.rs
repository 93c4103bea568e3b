//! Walks inputs and groups their files into captures.

mod archive;
mod capture;
mod folders;
mod label_path;
mod listing;
#[cfg(feature = "cloud")]
mod remote;
mod run_folder;
mod runs;
mod search;
mod shard;
mod standalone;
mod traces;
mod unnamed;
mod walk;

pub use self::capture::{Capture, CaptureFiles, Discovery};
pub use self::folders::fetch_all;
pub use self::label_path::LabelPath;
pub use self::search::{Input, Search, discover};
pub use self::shard::Shard;
pub use self::traces::TraceFiles;
