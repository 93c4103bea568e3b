//! The compute registers that describe a launch.

use crate::isa::{BitField, Generation};

/// Two micro-engines with four pipes each. Each has its own registers.
pub const QUEUES: usize = 8;

// Register numbers within the compute block.
const WORKGROUP_SIZE_X: usize = 0x07;
const PROGRAM_LOW: usize = 0x0c;
const PROGRAM_HIGH: usize = 0x0d;
const RESOURCES_1: usize = 0x12;
const RESOURCES_2: usize = 0x13;

const THREADS: BitField = BitField::new(15, 0);
/// In `RESOURCES_1`: the granules of vector registers, minus one.
const VGPR_GRANULES: BitField = BitField::new(5, 0);
/// In `RESOURCES_2`.
const LDS_GRANULES: BitField = BitField::new(23, 15);
const LDS_GRANULE_BYTES: u64 = 512;

// Bits of the dispatch initiator.
pub const INITIATOR_LAUNCHES: BitField = BitField::bit(0);
const INITIATOR_WAVE32: BitField = BitField::bit(15);

/// The latest values written on one queue.
#[derive(Clone, Copy, Default)]
pub struct ComputeRegisters([u32; RESOURCES_2 + 1]);

/// What each wave and work-group of a launch is given.
pub struct LaunchResources {
    pub vgprs: u64,
    pub lds_bytes: u64,
}

impl ComputeRegisters {
    #[inline]
    pub fn write(&mut self, register: u64, value: u32) {
        if let Some(stored) = self.0.get_mut(register as usize) {
            *stored = value;
        }
    }

    fn read(&self, register: usize) -> u64 {
        self.0[register].into()
    }

    /// The address at which waves start. The registers hold it in units of 256 bytes.
    pub fn program_address(&self) -> u64 {
        (self.read(PROGRAM_HIGH) << 32 | self.read(PROGRAM_LOW)) << 8
    }

    pub fn workgroup_size(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| THREADS.of(self.read(WORKGROUP_SIZE_X + axis)))
    }

    pub fn resources(&self, generation: Generation, initiator: u64) -> Option<LaunchResources> {
        let scale = generation.granule_scale()?;
        let vgpr_granule = if INITIATOR_WAVE32.is_set(initiator) {
            8
        } else {
            4
        };
        Some(LaunchResources {
            vgprs: (VGPR_GRANULES.of(self.read(RESOURCES_1)) + 1) * vgpr_granule * scale,
            lds_bytes: LDS_GRANULES.of(self.read(RESOURCES_2)) * LDS_GRANULE_BYTES * scale,
        })
    }
}
