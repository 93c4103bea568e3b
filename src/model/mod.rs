//! Plain records, and the [`Sink`] that importers push them into. Nothing here knows a file format
//! or Arrow.
//!
//! A field has the name and meaning of its column in `schemas/`.

mod activity;
mod codes;
mod diagnostic;
mod input;
mod long_wave;
mod percentile;
mod run;
mod sink;
mod totals;
mod trace;
mod wave;

pub use activity::*;
pub use codes::*;
pub use diagnostic::*;
pub use input::*;
pub use long_wave::*;
pub use percentile::*;
pub use run::*;
pub use sink::*;
pub use totals::*;
pub use trace::*;
pub use wave::*;
