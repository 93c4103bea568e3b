//! The kernel descriptor, which LLVM's guide to the AMDGPU back end lays out under that name.

use super::bit_field::BitField;
use super::generation::{Chip, Generation};

pub const DESCRIPTOR_BYTES: usize = 64;

// The offsets of its words, and their fields.
const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
const COMPUTE_PGM_RSRC1: usize = 48;
/// The granules of vector registers, minus one.
const VGPR_GRANULES: BitField = BitField::new(5, 0);
const PROPERTIES_AND_PRELOAD: usize = 56;
const IS_WAVE32: BitField = BitField::bit(10);
const PRELOADED_ARGUMENTS: BitField = BitField::new(22, 16);

/// What a kernel needs to be launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// The LDS of a workgroup, to which a launch can add.
    pub lds_bytes: u32,
    vgpr_granules: u8,
    is_wave32: bool,
    pub(super) preloads_arguments: bool,
}

impl Descriptor {
    pub(super) fn parse(bytes: &[u8; DESCRIPTOR_BYTES]) -> Self {
        let words = bytes.as_chunks::<4>().0;
        let word = |offset: usize| u32::from_le_bytes(words[offset / 4]);
        let properties = u64::from(word(PROPERTIES_AND_PRELOAD));
        Self {
            lds_bytes: word(GROUP_SEGMENT_FIXED_SIZE),
            vgpr_granules: VGPR_GRANULES.of(word(COMPUTE_PGM_RSRC1).into()) as u8 + 1,
            is_wave32: IS_WAVE32.is_set(properties),
            preloads_arguments: PRELOADED_ARGUMENTS.of(properties) != 0,
        }
    }

    pub fn wave_size(self) -> i32 {
        if self.is_wave32 { 32 } else { 64 }
    }

    /// A wave's vector registers, with its accumulation registers.
    pub fn vgprs(self, chip: Chip) -> i32 {
        const MI200_AND_LATER: [&str; 4] = ["gfx90a", "gfx94", "gfx95", "gfx9-4"];
        let is_mi200_or_later = MI200_AND_LATER.iter().any(|it| chip.name.starts_with(it));
        let granule = match chip.generation {
            Generation::Gfx9 if is_mi200_or_later => 8,
            Generation::Gfx9 => 4,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 if self.is_wave32 => 8,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => 4,
            Generation::Gfx1250 => 16,
        };
        i32::from(self.vgpr_granules) * granule
    }
}
