//! What waves spend their time on, finely and in the broad causes that a limiter names.

/// A class of instruction, or a time without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Matrix,
    Valu,
    Salu,
    Smem,
    VmemLoad,
    VmemStore,
    Lds,
    Branch,
    Barrier,
    WaitVmem,
    WaitLgkm,
    WaitMixed,
    Nop,
    End,
    Other,
    /// An instruction whose class is not known.
    Unknown,
    /// The gaps between instructions.
    Idle,
    /// The time before a wave's first instruction.
    Launch,
}

impl Activity {
    pub const ALL: [Self; 18] = [
        Self::Matrix,
        Self::Valu,
        Self::Salu,
        Self::Smem,
        Self::VmemLoad,
        Self::VmemStore,
        Self::Lds,
        Self::Branch,
        Self::Barrier,
        Self::WaitVmem,
        Self::WaitLgkm,
        Self::WaitMixed,
        Self::Nop,
        Self::End,
        Self::Other,
        Self::Unknown,
        Self::Idle,
        Self::Launch,
    ];

    /// `class` is a value of `code.class`.
    pub fn of_class(class: Option<&str>) -> Self {
        let mut all = Self::ALL.into_iter();
        all.find(|activity| Some(activity.name()) == class)
            .unwrap_or(Self::Unknown)
    }

    pub fn name(self) -> &'static str {
        self.description().0
    }

    /// Completes "the wave came from".
    pub fn words(self) -> &'static str {
        self.description().1
    }

    pub fn cause(self) -> Option<Cause> {
        self.description().2
    }

    pub fn is_wait(self) -> bool {
        matches!(self, Self::WaitVmem | Self::WaitLgkm | Self::WaitMixed)
    }

    pub fn is_vector_access(self) -> bool {
        matches!(self, Self::VmemLoad | Self::VmemStore)
    }

    /// Whether a vector load would be hidden behind it, had it been issued before.
    pub fn can_overlap_a_load(self) -> bool {
        matches!(self, Self::Lds | Self::WaitLgkm | Self::Idle)
            || self.cause().is_some_and(Cause::is_work)
    }

    fn description(self) -> (&'static str, &'static str, Option<Cause>) {
        let (name, words, cause) = match self {
            Self::Matrix => ("matrix", "matrix instructions", Cause::Matrix),
            Self::Valu => ("valu", "vector arithmetic", Cause::Valu),
            Self::Salu => ("salu", "scalar arithmetic", Cause::Scalar),
            Self::Smem => ("smem", "issuing scalar loads", Cause::Scalar),
            Self::VmemLoad => ("vmem_load", "issuing loads", Cause::Memory),
            Self::VmemStore => ("vmem_store", "issuing stores", Cause::Memory),
            Self::Lds => ("lds", "issuing LDS accesses", Cause::LdsOrSmem),
            Self::Branch => ("branch", "branches", Cause::Scalar),
            Self::Barrier => ("barrier", "another barrier", Cause::Barrier),
            Self::WaitVmem => ("wait_vmem", "waits on vector memory", Cause::Memory),
            Self::WaitLgkm => (
                "wait_lgkm",
                "waits on LDS or scalar loads",
                Cause::LdsOrSmem,
            ),
            Self::WaitMixed => ("wait_mixed", "waits on several counters", Cause::Memory),
            Self::Nop => ("nop", "no-ops", Cause::Other),
            Self::End => ("end", "ending", Cause::End),
            Self::Other => ("other", "program control", Cause::Other),
            Self::Idle => ("idle", "gaps between instructions", Cause::Gaps),
            Self::Launch => ("launch", "its launch", Cause::Launch),
            Self::Unknown => return ("unknown", "unidentified instructions", None),
        };
        (name, words, Some(cause))
    }
}

/// Activities that share a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Memory,
    /// LDS and scalar memory share a wait counter.
    LdsOrSmem,
    Barrier,
    Valu,
    Matrix,
    Scalar,
    End,
    Other,
    Launch,
    Gaps,
}

impl Cause {
    pub const ALL: [Self; 10] = [
        Self::Memory,
        Self::LdsOrSmem,
        Self::Barrier,
        Self::Valu,
        Self::Matrix,
        Self::Scalar,
        Self::End,
        Self::Other,
        Self::Launch,
        Self::Gaps,
    ];

    /// Its value in the column `limiter`.
    pub fn name(self) -> &'static str {
        self.description().0
    }

    /// Completes "waves spend 10% of their lifetime".
    pub fn words(self) -> &'static str {
        self.description().1
    }

    /// Whether a wave computes in this time, and does not wait for something.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Valu | Self::Matrix | Self::Scalar | Self::Other)
    }

    fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::Memory => ("memory", "on vector memory access"),
            Self::LdsOrSmem => ("lds_or_smem", "on LDS or scalar memory access"),
            Self::Barrier => ("barrier", "at barriers"),
            Self::Valu => ("valu", "on vector arithmetic"),
            Self::Matrix => ("matrix", "issuing matrix instructions"),
            Self::Scalar => ("scalar", "on scalar instructions and branches"),
            Self::End => ("end", "in s_endpgm, which waits for outstanding stores"),
            Self::Other => ("other", "on no-ops and program control"),
            Self::Launch => ("launch", "before their first instruction"),
            Self::Gaps => ("gaps", "between instructions"),
        }
    }
}
