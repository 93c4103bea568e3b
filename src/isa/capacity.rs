//! How many waves a compute unit has room for. On RDNA that is a work-group processor.
//!
//! The figures are those of LLVM's AMDGPU back end, in `AMDGPUBaseInfo.cpp` and `AMDGPU.td`.

pub const SIMDS_PER_CU: i64 = 4;
/// A wave's accumulation registers start at a multiple of this.
const ACCUMULATION_ALIGNMENT: i64 = 4;

/// Something that is handed out in multiples of a granule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    size: i64,
    granule: i64,
}

impl Pool {
    /// How many can each have `amount`. `None` if they take nothing.
    pub fn shares(self, amount: i64) -> Option<i64> {
        let granules = amount.saturating_add(self.granule - 1) / self.granule;
        (granules > 0).then(|| self.size / self.granule / granules)
    }
}

const fn pool(size: i64, granule: i64) -> Option<Pool> {
    Some(Pool { size, granule })
}

/// `None` stands for a figure that is not known, or that never sets the limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub slots_per_simd: Option<i64>,
    /// The usual number of work-items in a wave.
    pub wave_size: Option<i64>,
    /// A SIMD's vector registers, for waves of that size.
    vgprs: Option<Pool>,
    /// A SIMD's scalar registers.
    pub sgprs: Option<Pool>,
    /// The bytes of a compute unit's LDS.
    pub lds: Option<Pool>,
    /// Whether accumulation registers have a file of their own, as large as the other.
    has_accumulation_file: bool,
}

const KIB: i64 = 1024;

const VEGA: Capacity = Capacity {
    slots_per_simd: Some(10),
    wave_size: Some(64),
    vgprs: pool(256, 4),
    sgprs: pool(800, 16),
    lds: pool(64 * KIB, 512),
    has_accumulation_file: false,
};
const MI100: Capacity = Capacity {
    has_accumulation_file: true,
    ..VEGA
};
const MI200: Capacity = Capacity {
    slots_per_simd: Some(8),
    vgprs: pool(512, 8),
    ..VEGA
};
const MI350: Capacity = Capacity {
    lds: pool(160 * KIB, 1280),
    ..MI200
};
const RDNA1: Capacity = Capacity {
    slots_per_simd: Some(20),
    wave_size: Some(32),
    vgprs: pool(1024, 8),
    sgprs: None,
    lds: pool(128 * KIB, 512),
    has_accumulation_file: false,
};
const RDNA2: Capacity = Capacity {
    slots_per_simd: Some(16),
    vgprs: pool(1024, 16),
    ..RDNA1
};
const RDNA_WITH_MORE_VGPRS: Capacity = Capacity {
    vgprs: pool(1536, 24),
    ..RDNA2
};
const RDNA_WITH_UNKNOWN_VGPRS: Capacity = Capacity {
    vgprs: None,
    ..RDNA2
};
const ONLY_16_SLOTS: Capacity = Capacity {
    lds: None,
    ..RDNA_WITH_UNKNOWN_VGPRS
};

impl Capacity {
    /// `gpu` is a target such as `gfx942`, or a generation such as `gfx11`, which has what all its
    /// chips have in common. `gfx9` is taken for MI200 or later, for which ROCm has thread traces.
    pub fn of(gpu: &str) -> Self {
        let starts = |prefix| gpu.starts_with(prefix);
        match gpu {
            "gfx908" => MI100,
            "gfx90a" | "gfx940" | "gfx941" | "gfx942" => MI200,
            "gfx950" => MI350,
            "gfx9" | "gfx9-4-generic" => Self { lds: None, ..MI200 },
            "gfx1100" | "gfx1101" | "gfx1151" => RDNA_WITH_MORE_VGPRS,
            "gfx1200" | "gfx1201" | "gfx12-generic" => RDNA_WITH_MORE_VGPRS,
            "gfx1102" | "gfx1103" | "gfx1150" | "gfx1152" | "gfx1153" => RDNA2,
            _ if starts("gfx90") || gpu == "gfx9-generic" => VEGA,
            _ if starts("gfx101") || starts("gfx10-1") => RDNA1,
            _ if starts("gfx103") || starts("gfx10-3") => RDNA2,
            _ if starts("gfx11") => RDNA_WITH_UNKNOWN_VGPRS,
            _ if starts("gfx12") => ONLY_16_SLOTS,
            _ => Self::default(),
        }
    }

    /// The vector registers that a wave takes for so many ordinary and accumulation registers.
    pub fn vgprs_taken(&self, vector: i64, accumulation: i64) -> i64 {
        if self.has_accumulation_file || accumulation == 0 {
            return vector.max(accumulation);
        }
        let padding = vector.wrapping_neg().rem_euclid(ACCUMULATION_ALIGNMENT);
        vector.saturating_add(padding).saturating_add(accumulation)
    }

    /// A SIMD's vector registers. Waves of twice the usual size have half as many.
    pub fn vgprs(&self, wave_size: i64) -> Option<Pool> {
        let (usual, scale) = (self.vgprs?, wave_size / self.wave_size?);
        match scale {
            1 | 2 => pool(usual.size / scale, usual.granule / scale),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_are_rounded_up_to_each_chip_s_granule() {
        let waves = |gpu, wave_size, vgprs| Capacity::of(gpu).vgprs(wave_size)?.shares(vgprs);
        assert_eq!(waves("gfx906", 64, 85), Some(2));
        assert_eq!(waves("gfx942", 64, 168), Some(3));
        assert_eq!(waves("gfx942", 64, 169), Some(2));
        assert_eq!(waves("gfx1030", 32, 65), Some(12));
        assert_eq!(waves("gfx1100", 32, 97), Some(12));
        assert_eq!(waves("gfx1100", 64, 97), Some(7));
        assert_eq!(waves("gfx11", 32, 97), None);
        assert_eq!(waves("gfx1250", 32, 97), None);
    }

    #[test]
    fn accumulation_registers_share_a_file_from_mi200_on() {
        assert_eq!(Capacity::of("gfx908").vgprs_taken(101, 20), 101);
        assert_eq!(Capacity::of("gfx950").vgprs_taken(101, 20), 124);
    }
}
