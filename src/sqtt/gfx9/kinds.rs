//! What the number in a gfx9 kind token says about an instruction.

use crate::model::Category;

const SMEM_READ: usize = 0;
const SALU_32: usize = 1;
const VMEM_READ: usize = 2;
const VMEM_WRITE: usize = 3;
const FLAT_WRITE: usize = 4;
const VALU_32: usize = 5;
const LDS: usize = 6;
pub const PC_WRITE: usize = 7;
const BRANCH_TAKEN: usize = 12;
const BRANCH_NOT_TAKEN: usize = 13;
const FLAT_READ: usize = 14;
pub const MESSAGE: usize = 15;
const SMEM_WRITE: usize = 16;
const SALU_64: usize = 17;
const VALU_64: usize = 18;
const FIRST_REPLAY: usize = 19;
const VALU_MATRIX: usize = 28;
pub const TRAP: usize = 29;

/// The kind that `kind` repeats, if it is the retry of a memory instruction.
pub fn replayed(kind: usize) -> Option<usize> {
    const ORIGINALS: [usize; 6] = [
        SMEM_READ, SMEM_WRITE, VMEM_READ, VMEM_WRITE, FLAT_WRITE, FLAT_READ,
    ];
    ORIGINALS.get(kind.wrapping_sub(FIRST_REPLAY)).copied()
}

/// A kind's category, and by how many cycles its token trails the issue.
const fn describe(kind: usize) -> (Category, u8) {
    match kind {
        SMEM_READ | SMEM_WRITE => (Category::SMEM, 5),
        SALU_32 | SALU_64 => (Category::SALU, 5),
        VMEM_READ | VMEM_WRITE => (Category::VMEM, 0),
        FLAT_READ | FLAT_WRITE => (Category::FLAT, 0),
        VALU_32 | VALU_64 | VALU_MATRIX => (Category::VALU, 2),
        LDS => (Category::LDS, 1),
        BRANCH_TAKEN => (Category::JUMP, 1),
        BRANCH_NOT_TAKEN => (Category::NEXT, 1),
        PC_WRITE => (Category::SALU, 0),
        MESSAGE => (Category::MESSAGE, 1),
        TRAP => (Category::CONTEXT, 0),
        _ => (Category::NONE, 0),
    }
}

/// [`describe`] as a table.
pub const KINDS: [(Category, u8); 32] = {
    let (mut kinds, mut kind) = ([(Category::NONE, 0); 32], 0);
    while kind < kinds.len() {
        kinds[kind] = describe(kind);
        kind += 1;
    }
    kinds
};

/// By kind and by the SIMD's turn: the cycles by which the token trails, rounded down to fours.
pub static LAGS: [[u8; 4]; 32] = {
    let (mut lags, mut index) = ([[0; 4]; 32], 0);
    while index < 32 * 4 {
        let (kind, turn) = (index / 4, index % 4);
        lags[kind][turn] = (KINDS[kind].1 + turn as u8) & !3;
        index += 1;
    }
    lags
};

/// One bit for each kind that closes its record and does no more.
pub const PLAIN_KINDS: u32 = {
    let (mut plain, mut kind) = (0, 0);
    while kind < KINDS.len() {
        let has_category = !matches!(KINDS[kind].0, Category::NONE);
        if has_category && !matches!(kind, PC_WRITE | MESSAGE | TRAP) {
            plain |= 1 << kind;
        }
        kind += 1;
    }
    plain
};
