//! Thread-trace streams: bytes to tokens to waves. One stream is one shader engine. The only file
//! here is the temporary one that takes the older rows of long waves.
//!
//! ```text
//! let mut decoder = Decoder::new(Header::read(first_bytes)?, options);
//! for chunk in stream {        // from byte 0, header included
//!     decoder.feed(chunk);
//!     consume(decoder.drain());
//! }
//! consume(decoder.finish());
//! ```
//!
//! Joined end to end, each list of the [`DecodedRecords`] is the same however the stream was cut
//! into chunks. The timing style is applied here, so waves are final but for what only the code can
//! tell: addresses, the width of scaled MFMAs, and gfx12's barrier waits.

mod block;
mod code_map;
mod decoder;
mod draft;
mod engine;
mod gfx9;
mod header;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod markers;
mod options;
mod output;
mod rdna;
mod registers;
pub mod stitch;
#[cfg(test)]
pub(crate) mod tests;
mod trouble;

pub use decoder::Decoder;
pub use header::Header;
pub use options::{DecodeOptions, Producer, Timing};
pub use output::{DecodedRecords, Pc, TracedWave, UserData};
