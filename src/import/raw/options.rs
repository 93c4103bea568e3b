//! What a user can say about raw traces.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::isa::objdump;
use crate::sqtt::Timing;

/// How raw traces (`.att` and `.rgp` files) are read. The default suits everything that rocprofv3
/// writes.
#[derive(Clone, Debug, Default)]
pub struct RawOptions {
    pub timing: Timing,
    /// Code object ids with the address at which each was loaded, for traces that do not say.
    pub load_addresses: Vec<(u64, u64)>,
    /// The disassembler. `None` looks for one on `PATH` and under ROCm.
    pub objdump: Option<PathBuf>,
    /// The names of the sampled counters, in place of those in `filenames.json`.
    pub counter_names: Vec<String>,
    /// Set to [`Self::disassembler`] when an import asks one for text, so each capture has its own
    /// copy of the options. A capture whose `code.json` has all the text starts no program.
    pub used_disassembler: OnceLock<String>,
}

impl RawOptions {
    /// The release of AMD's decoder that the timing is named after.
    pub fn release(&self) -> &'static str {
        match self.timing {
            Timing::V016 => "0.1.6",
            Timing::V017 => "0.1.7",
        }
    }

    /// The programs to ask for instruction text, in order.
    pub(super) fn disassemblers(&self) -> &[PathBuf] {
        self.used_disassembler.get_or_init(|| self.disassembler());
        self.programs()
    }

    fn programs(&self) -> &[PathBuf] {
        match &self.objdump {
            Some(chosen) => std::slice::from_ref(chosen),
            None => objdump::installed(),
        }
    }

    /// The versions of the disassemblers, for a capture's recipe. The first call runs each of them.
    pub fn disassembler(&self) -> String {
        let programs = self.programs().iter();
        let mut versions: Vec<_> = programs.map(|program| objdump::version(program)).collect();
        versions.dedup();
        if versions.is_empty() {
            "none".to_owned()
        } else {
            versions.join(", ")
        }
    }

    /// The flags that change the rows, for a capture's recipe, apart from the disassembler.
    pub fn flags(&self) -> String {
        let timing =
            (self.timing != Timing::default()).then(|| format!("--timing {}", self.release()));
        let loads = self
            .load_addresses
            .iter()
            .map(|(id, address)| format!("--load-address {id}={address:#x}"));
        let names = (!self.counter_names.is_empty())
            .then(|| format!("--counter-names {}", self.counter_names.join(",")));
        timing
            .into_iter()
            .chain(loads)
            .chain(names)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
