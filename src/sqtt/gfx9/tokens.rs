//! The types and fields of gfx9 tokens.

use crate::isa::BitField;

#[derive(Clone, Copy)]
pub struct Gfx9Token {
    /// The token in the low bits, followed by whatever came after it.
    pub word: u64,
    pub time: i64,
}

pub const TYPE: BitField = BitField::new(3, 0);

pub const MISC: u64 = 0;
pub const TIMESTAMP: u64 = 1;
pub const REGISTER: u64 = 2;
pub const WAVE_START: u64 = 3;
pub const PRIVILEGED_COMPUTE_REGISTER: u64 = 5;
pub const WAVE_END: u64 = 6;
pub const FIRST_PIPELINE_EVENT: u64 = 7;
pub const LAST_PIPELINE_EVENT: u64 = 9;
pub const KIND: u64 = 10;
pub const NEW_PC: u64 = 11;
pub const SHADER_DATA: u64 = 12;
pub const ISSUE: u64 = 13;
pub const COUNTERS: u64 = 14;
pub const COMPUTE_REGISTER: u64 = 15;

/// The length in bytes of each of the sixteen types, in four bits each.
const LENGTHS: u64 = 0x6846_8222_2262_4882;

/// The length of a token in bytes.
#[inline(always)]
pub fn length(word: u64) -> usize {
    (LENGTHS >> (4 * TYPE.of(word)) & 15) as usize
}

/// The time since the token before, in steps of four cycles. `MISC` has a wider field.
pub const STEP: BitField = BitField::bit(4);

pub mod misc {
    use super::BitField;

    pub const STEPS: BitField = BitField::new(11, 4);
    pub const SUBTYPE: BitField = BitField::new(15, 13);

    pub const PACKETS_LOST: u64 = 2;
    pub const STALL_BEGIN: u64 = 4;
    pub const STALL_END: u64 = 5;
    pub const CONTEXT_SAVE: u64 = 6;

    /// The bits of the type and the subtype. They are all 0 in a token that only carries time.
    pub const TYPE_AND_SUBTYPE: u16 = 0xe00f;
    /// Their value in a time reset.
    pub const TIME_RESET: u16 = 0x2000;
}
