//! The choices that a decoder is given.

/// How barriers and wave ends are reported, named after the release of AMD's decoder that does so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timing {
    /// One record per executed instruction: a barrier is a single IMMED.
    #[default]
    V016,
    /// A gfx9 barrier is a MESSAGE and an IMMED; one on gfx10 and gfx11 is a MESSAGE that includes
    /// the wait.
    V017,
}

/// Who wrote to the user-data registers, whose words mean different things to each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    /// A `.att` file: the words announce code objects and clocks.
    #[default]
    Rocm,
    /// An `.rgp` file: the words are passed on unread, and every address is absolute.
    GraphicsDriver,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecodeOptions {
    /// The shader engine, copied into every record.
    pub se: i32,
    pub timing: Timing,
    pub producer: Producer,
}
