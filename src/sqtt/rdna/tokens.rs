//! Tables of RDNA token formats. A token's first eight bits tell its type, its length and where its
//! time delta lies.

/// The scanner handles the types from `LateReady` on itself, so the interpreter never sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenType {
    /// Only its delta matters.
    #[default]
    Filler,
    Valu,
    /// gfx1250's VALU, which names its wave by how recently that issued.
    RecentValu,
    Instruction,
    ImmediateOne,
    ImmediateMask,
    Ready,
    NewPc,
    WaveStart,
    WaveEnd,
    Header,
    Misc,
    Register,
    RegisterInit,
    Event,
    Data,
    ShortData,
    /// It holds a measurement that no table has a place for.
    Unread,
    /// This and the next are made by the scanner, from timestamps.
    Realtime,
    Loss,
    /// Before gfx12, a ready token describes the cycle before its own.
    LateReady,
    /// From gfx12 on, it may be followed by extension bytes.
    ExtendedWaveStart,
    Timestamp,
    Unknown,
}

#[derive(Clone, Copy)]
pub struct TokenFormat {
    pub kind: TokenType,
    pub bits: u8,
    delta_shift: u8,
    delta_base: u8,
    delta_mask: u16,
}

impl TokenFormat {
    /// The most bits that a simple token may have. A 64-bit load must hold it, a nibble of
    /// misalignment, a nibble of padding, and the next sixteen bits.
    const LONGEST_SIMPLE: u8 = 40;

    const fn new(kind: TokenType, bits: u8, (delta_shift, width): (u8, u8)) -> Self {
        let delta_mask = (1 << width) - 1;
        Self {
            kind,
            bits,
            delta_shift,
            delta_base: 0,
            delta_mask,
        }
    }

    /// Whether the token is short, and the scanner need only add its delta.
    const fn is_simple(self) -> bool {
        self.bits <= Self::LONGEST_SIMPLE && (self.kind as u8) < TokenType::LateReady as u8
    }

    const fn equals(self, other: Self) -> bool {
        self.kind as u8 == other.kind as u8
            && self.bits == other.bits
            && self.delta_shift == other.delta_shift
            && self.delta_base == other.delta_base
            && self.delta_mask == other.delta_mask
    }

    #[inline(always)]
    pub const fn delta(self, token: u64) -> i64 {
        (token >> self.delta_shift & self.delta_mask as u64) as i64 + self.delta_base as i64
    }
}

/// What the next twelve bits start with: a simple token, perhaps after a short filler. Taking both
/// at once nearly halves the chain of look-ups that each wait for the one before.
#[derive(Clone, Copy)]
pub struct ScanStep {
    /// Of both together. It has 0 bits if the token is not simple, or may be padding.
    pub format: TokenFormat,
    pub filler_bits: u8,
}

pub const STEPS: usize = 1 << 12;

pub struct TokenFormats {
    pub by_first_byte: [TokenFormat; 256],
    pub steps: [ScanStep; STEPS],
}

/// The format for each first byte of a token.
pub struct PrefixTable([TokenFormat; 256]);

impl TokenFormats {
    pub const fn new(PrefixTable(by_first_byte): PrefixTable) -> Self {
        // For each first nibble, the format of its tokens if they all have the same.
        let mut by_nibble = [None::<TokenFormat>; 16];
        let mut first = 0;
        while first < 256 {
            let format = by_first_byte[first];

            let agrees = first < 16
                || matches!(by_nibble[first % 16], Some(earlier) if earlier.equals(format));
            by_nibble[first % 16] = if agrees { Some(format) } else { None };
            first += 1;
        }
        let none = ScanStep {
            format: TokenFormat::new(TokenType::Unknown, 0, (0, 0)),
            filler_bits: 0,
        };
        let (mut steps, mut start) = ([none; STEPS], 1);
        while start < STEPS {
            let format = by_first_byte[start % 256];
            let is_short_filler = matches!(format.kind, TokenType::Filler) && format.bits <= 8;
            let after_filler = if is_short_filler {
                by_nibble[(start >> format.bits) % 16]
            } else {
                None
            };
            steps[start] = match after_filler {
                Some(mut both)
                    if both.is_simple()
                        && both.bits + format.bits <= TokenFormat::LONGEST_SIMPLE =>
                {
                    both.bits += format.bits;
                    both.delta_shift += format.bits;
                    both.delta_base += format.delta(start as u64) as u8;
                    ScanStep {
                        format: both,
                        filler_bits: format.bits,
                    }
                }
                _ if format.is_simple() => ScanStep {
                    format,
                    filler_bits: 0,
                },
                _ => none,
            };
            start += 1;
        }
        Self {
            by_first_byte,
            steps,
        }
    }
}

pub const NO_DELTA: (u8, u8) = (0, 0);

impl PrefixTable {
    /// A table in which every token is unknown.
    pub const fn new() -> Self {
        Self([TokenFormat::new(TokenType::Unknown, 4, NO_DELTA); 256])
    }

    pub const fn round_to_bytes(&mut self) {
        let mut first = 0;
        while first < 256 {
            self.0[first].bits = self.0[first].bits.next_multiple_of(8);
            first += 1;
        }
    }

    pub const fn set(
        &mut self,
        prefix: &str,
        kind: TokenType,
        bits: u8,
        delta: (u8, u8),
    ) -> &mut Self {
        let mut first = 0;
        while first < 256 {
            if starts_with(first, prefix) {
                self.0[first] = TokenFormat::new(kind, bits, delta);
            }
            first += 1;
        }
        self
    }

    pub const fn add_to_delta(&mut self, prefix: &str, cycles: u8) {
        let mut first = 0;
        while first < 256 {
            if starts_with(first, prefix) {
                self.0[first].delta_base = cycles;
            }
            first += 1;
        }
    }
}

/// Whether the low bits of `first` are `prefix`, in which `x` stands for either digit.
const fn starts_with(mut first: usize, prefix: &str) -> bool {
    let mut digits = prefix.as_bytes();
    while let [higher @ .., digit] = digits {
        if *digit != b'x' && (*digit - b'0') as usize != first & 1 {
            return false;
        }
        (digits, first) = (higher, first >> 1);
    }
    true
}
