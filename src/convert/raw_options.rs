//! The converter's options for raw traces.

use std::path::PathBuf;

use super::Converter;
use crate::sqtt::Timing;

impl Converter {
    /// Chooses how barriers and wave ends in raw traces are reported.
    #[must_use]
    pub fn timing(mut self, timing: Timing) -> Self {
        self.raw.timing = timing;
        self
    }

    /// Says where a code object was loaded, for raw traces that do not. The id is the one in its
    /// file's name.
    #[must_use]
    pub fn load_address(mut self, code_object_id: u64, address: u64) -> Self {
        self.raw.load_addresses.push((code_object_id, address));
        self
    }

    /// Chooses the `llvm-objdump` that gives instructions their text, in place of those on `PATH`
    /// and under ROCm.
    #[must_use]
    pub fn objdump(mut self, program: impl Into<PathBuf>) -> Self {
        self.raw.objdump = Some(program.into());
        self
    }

    /// Names the counters sampled in raw traces, in the order requested, in place of the names in
    /// `filenames.json`.
    #[must_use]
    pub fn counter_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.raw.counter_names = names.into_iter().map(Into::into).collect();
        self
    }
}
