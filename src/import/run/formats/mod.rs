//! The formats of run files. A new one implements [`RunFormat`] and is added to [`ALL`].

mod csv;
mod json;
mod perfetto;
mod pytorch;
mod rocpd;

#[cfg(fuzzing)]
pub use self::pytorch::read_in_chunks as read_pytorch_in_chunks;
use super::format::RunFormat;

/// In order of preference, since a process can write the same records in several formats. The
/// order is part of the `capture_id`, so a new format goes last.
pub const ALL: &[&dyn RunFormat] = &[
    &rocpd::Rocpd,
    &json::ResultsJson,
    &csv::Csv,
    &perfetto::Perfetto,
    &pytorch::PyTorch,
    &csv::PmcPerf,
];
