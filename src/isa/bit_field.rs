//! Named fields of instructions, tokens and markers.

/// Adjacent bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    low: u32,
    mask: u64,
}

impl BitField {
    /// A field that a format lacks. It reads as 0.
    pub const ABSENT: Self = Self { low: 0, mask: 0 };

    /// Bits `high` down to `low`, both included.
    pub const fn new(high: u32, low: u32) -> Self {
        let mask = u64::MAX >> (63 - (high - low));
        Self { low, mask }
    }

    pub const fn bit(position: u32) -> Self {
        Self::new(position, position)
    }

    #[inline(always)]
    pub const fn of(self, word: u64) -> u64 {
        word >> self.low & self.mask
    }

    /// Whether any of the field's bits is 1.
    #[inline(always)]
    pub const fn is_set(self, word: u64) -> bool {
        self.of(word) != 0
    }
}

/// Bits `high` down to `low` of `word`, both included.
#[inline(always)]
pub const fn bits(word: u64, high: u32, low: u32) -> u64 {
    BitField::new(high, low).of(word)
}

/// The positions of the bits that are set, from the lowest up.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(position)
    })
}
