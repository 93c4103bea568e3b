//! Entry points for the targets in `.fuzz/`. Each panics if its input breaks a promise of the
//! parsers. `docs/fuzzing.md` says how to run them.

mod files;
mod text;
mod tokens;

pub use self::files::{csv, perfetto, pytorch, results_json, rgp};
#[cfg(feature = "query")]
pub use self::text::sql;
pub use self::text::{json_scanner, label_path};
pub use self::tokens::{gfx9, rdna, stitch};
