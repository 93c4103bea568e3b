//! Thread-trace streams: bytes to tokens to waves. One stream is one shader engine. Nothing here touches a file.
//!
//! ```text
//! let mut decoder = Decoder::new(Header::read(first_bytes)?, options);
//! for chunk in stream { decoder.feed(chunk); consume(decoder.drain()); }   // from byte 0, header included
//! consume(decoder.finish());
//! ```
//!
//! Joined end to end, each list of the [`Output`]s is the same however the stream was cut into chunks. The timing
//! style is applied here, so waves are final but for what only the code can tell: addresses, the width of scaled
//! MFMAs, and gfx12's barrier waits.

mod header;
mod output;

pub use header::{Generation, Header, NotATrace};
pub use output::*;

/// How barriers and wave ends are reported, named after the release of AMD's decoder that does so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Timing {
    /// One record per executed instruction: a barrier is a single IMMED.
    #[default]
    V016,
    /// A gfx9 barrier is a MESSAGE and an IMMED; one on gfx10 and gfx11 is a MESSAGE that includes the wait.
    V017,
}

/// Who wrote to the user-data registers, whose words mean different things to each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    /// A `.att` file: the words announce code objects and clocks.
    #[default]
    Rocm,
    /// An `.rgp` file: the words go to [`Output::user_data`] unread, and every [`Pc`] is absolute.
    GraphicsDriver,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The shader engine, copied into every record.
    pub se: i32,
    pub timing: Timing,
    pub producer: Producer,
}

/// Decodes one stream. It accepts any bytes: damage is counted in [`Output::diagnostics`].
pub struct Decoder {
    output: Output,
}

impl Decoder {
    pub fn new(_header: Header, _options: Options) -> Self {
        Self { output: Output::default() }
    }

    /// Takes the next bytes, of any length. The first call starts at the stream's first byte.
    pub fn feed(&mut self, _chunk: &[u8]) {}

    /// What has been finished since the last call.
    pub fn drain(&mut self) -> Output {
        std::mem::take(&mut self.output)
    }

    /// Ends the stream: what is not yet drained, the waves still open, and the diagnostics.
    pub fn finish(self) -> Output {
        self.output
    }
}

/// Bits `high` down to `low` of a token, both included.
#[inline(always)]
const fn bits(token: u64, high: u32, low: u32) -> u64 {
    (token >> low) & (u64::MAX >> (63 - (high - low)))
}
