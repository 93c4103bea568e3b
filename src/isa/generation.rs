//! The GPU generations that are decoded, and the chips of each.

use Generation::{Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};

/// GPUs that share a trace format and an instruction encoding.
///
/// Match it exhaustively, and never compare it with one of its variants: adding a generation then
/// makes the compiler list every decision that depends on it. That is also why it has no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generation {
    /// Includes MI200, MI300 and MI350.
    Gfx9,
    Gfx10,
    /// Includes gfx11.5 and gfx11.7.
    Gfx11,
    Gfx12,
    Gfx1250,
}

impl Generation {
    /// The major version, as in `captures.gfx_ip`.
    pub fn gfx_ip(self) -> i32 {
        match self {
            Gfx9 => 9,
            Gfx10 => 10,
            Gfx11 => 11,
            Gfx12 | Gfx1250 => 12,
        }
    }

    /// Whether any generation has this major version.
    pub fn has_gfx_ip(gfx_ip: i32) -> bool {
        CHIPS.iter().any(|chip| chip.generation.gfx_ip() == gfx_ip)
    }

    /// Whether stores have a wait counter apart from loads.
    pub(super) fn has_store_counter(self) -> bool {
        match self {
            Gfx9 => false,
            Gfx10 | Gfx11 | Gfx12 | Gfx1250 => true,
        }
    }

    /// Whether each kind of memory access has its own wait counter and `s_wait_*` instruction.
    pub(super) fn has_split_counters(self) -> bool {
        match self {
            Gfx9 | Gfx10 | Gfx11 => false,
            Gfx12 | Gfx1250 => true,
        }
    }

    /// Whether a vector instruction without an active lane is traced as an IMMED.
    pub fn traces_inactive_as_immediate(self) -> bool {
        match self {
            Gfx9 => false,
            Gfx10 | Gfx11 | Gfx12 | Gfx1250 => true,
        }
    }

    /// Whether a trace can report two neighbouring instructions in the wrong order.
    pub fn may_swap_neighbours(self) -> bool {
        match self {
            Gfx9 => true,
            Gfx10 | Gfx11 | Gfx12 | Gfx1250 => false,
        }
    }

    /// Whether `ds_bvh_stack*` is traced as ray tracing, and not as LDS.
    pub(super) fn traces_bvh_stack_as_bvh(self) -> bool {
        match self {
            Gfx9 | Gfx10 | Gfx11 => false,
            Gfx12 | Gfx1250 => true,
        }
    }

    /// Whether `s_barrier` is traced as a message and then a wait.
    pub(super) fn traces_barrier_as_message(self) -> bool {
        match self {
            Gfx9 => true,
            Gfx10 | Gfx11 | Gfx12 | Gfx1250 => false,
        }
    }

    /// Whether `s_wait_alu` leaves a token.
    pub(super) fn traces_alu_waits(self) -> bool {
        match self {
            Gfx9 | Gfx10 | Gfx11 => true,
            Gfx12 | Gfx1250 => false,
        }
    }

    /// Whether a trace's header can say that `s_barrier_wait` leaves no token.
    pub fn may_omit_barrier_waits(self) -> bool {
        match self {
            Gfx12 => true,
            Gfx9 | Gfx10 | Gfx11 | Gfx1250 => false,
        }
    }

    /// Whether ROCm sends clock readings as markers. Later hardware has a token for them.
    pub fn has_clock_markers(self) -> bool {
        match self {
            Gfx9 => true,
            Gfx10 | Gfx11 | Gfx12 | Gfx1250 => false,
        }
    }

    /// The size of a launch's granules of registers and LDS, as a multiple of gfx10's. `None` if
    /// it differs between chips that a trace does not tell apart.
    pub fn granule_scale(self) -> Option<u64> {
        match self {
            Gfx9 => None,
            Gfx10 | Gfx11 | Gfx12 => Some(1),
            Gfx1250 => Some(2),
        }
    }

    /// The versions of the token format that a trace's header may state.
    fn trace_versions(self) -> &'static [u64] {
        match self {
            Gfx9 => &[0],
            Gfx10 => &[1, 2],
            Gfx11 => &[3],
            Gfx12 => &[4],
            Gfx1250 => &[5],
        }
    }

    /// The generation whose traces have this version of the token format.
    pub fn with_trace_version(version: u64) -> Option<Self> {
        let mut generations = CHIPS.iter().map(|chip| chip.generation);
        generations.find(|generation| generation.trace_versions().contains(&version))
    }
}

/// A target that a code object can be built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    /// The low byte of the ELF header's flags: LLVM's `EF_AMDGPU_MACH`.
    machine: u8,
    /// Such as `gfx942`.
    pub name: &'static str,
    pub generation: Generation,
}

impl Chip {
    pub(super) fn with_machine(machine: u8) -> Option<Self> {
        CHIPS.iter().copied().find(|chip| chip.machine == machine)
    }

    /// Whether it stands for several chips, as `gfx11-generic` does.
    pub fn is_generic(self) -> bool {
        self.name.ends_with("generic")
    }
}

const fn chip(machine: u8, name: &'static str, generation: Generation) -> Chip {
    Chip {
        machine,
        name,
        generation,
    }
}

const CHIPS: &[Chip] = &[
    chip(0x2c, "gfx900", Gfx9),
    chip(0x2d, "gfx902", Gfx9),
    chip(0x2e, "gfx904", Gfx9),
    chip(0x2f, "gfx906", Gfx9),
    chip(0x30, "gfx908", Gfx9),
    chip(0x31, "gfx909", Gfx9),
    chip(0x3f, "gfx90a", Gfx9),
    chip(0x32, "gfx90c", Gfx9),
    chip(0x40, "gfx940", Gfx9),
    chip(0x4b, "gfx941", Gfx9),
    chip(0x4c, "gfx942", Gfx9),
    chip(0x4f, "gfx950", Gfx9),
    chip(0x51, "gfx9-generic", Gfx9),
    chip(0x5f, "gfx9-4-generic", Gfx9),
    chip(0x33, "gfx1010", Gfx10),
    chip(0x34, "gfx1011", Gfx10),
    chip(0x35, "gfx1012", Gfx10),
    chip(0x42, "gfx1013", Gfx10),
    chip(0x36, "gfx1030", Gfx10),
    chip(0x37, "gfx1031", Gfx10),
    chip(0x38, "gfx1032", Gfx10),
    chip(0x39, "gfx1033", Gfx10),
    chip(0x3e, "gfx1034", Gfx10),
    chip(0x3d, "gfx1035", Gfx10),
    chip(0x45, "gfx1036", Gfx10),
    chip(0x52, "gfx10-1-generic", Gfx10),
    chip(0x53, "gfx10-3-generic", Gfx10),
    chip(0x41, "gfx1100", Gfx11),
    chip(0x46, "gfx1101", Gfx11),
    chip(0x47, "gfx1102", Gfx11),
    chip(0x44, "gfx1103", Gfx11),
    chip(0x43, "gfx1150", Gfx11),
    chip(0x4a, "gfx1151", Gfx11),
    chip(0x55, "gfx1152", Gfx11),
    chip(0x58, "gfx1153", Gfx11),
    chip(0x57, "gfx1154", Gfx11),
    chip(0x5d, "gfx1170", Gfx11),
    chip(0x5e, "gfx1171", Gfx11),
    chip(0x5c, "gfx1172", Gfx11),
    chip(0x54, "gfx11-generic", Gfx11),
    chip(0x62, "gfx11-7-generic", Gfx11),
    chip(0x48, "gfx1200", Gfx12),
    chip(0x4e, "gfx1201", Gfx12),
    chip(0x59, "gfx12-generic", Gfx12),
    chip(0x49, "gfx1250", Gfx1250),
    chip(0x5a, "gfx1251", Gfx1250),
    chip(0x5b, "gfx12-5-generic", Gfx1250),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chip_has_its_own_number_and_the_generation_in_its_name() {
        for &chip in CHIPS {
            assert_eq!(Chip::with_machine(chip.machine), Some(chip));
            let prefix = format!("gfx{}", chip.generation.gfx_ip());
            assert!(chip.name.starts_with(&prefix), "{chip:?}");
        }
    }
}
