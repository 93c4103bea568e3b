//! What waves spend their time on, finely and in the broad causes that a limiter names.

use crate::model::Class;

/// A class of instruction, or a time without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Of(Class),
    /// An instruction whose class is not known.
    Unknown,
    /// The gaps between instructions.
    Idle,
    /// The time before a wave's first instruction.
    Launch,
}

impl Activity {
    pub const ALL: [Self; Class::ALL.len() + 3] = {
        let (mut all, mut index) = ([Self::Unknown; _], 0);
        while index < Class::ALL.len() {
            all[index] = Self::Of(Class::ALL[index]);
            index += 1;
        }
        (all[index + 1], all[index + 2]) = (Self::Idle, Self::Launch);
        all
    };

    /// Its position in [`Self::ALL`].
    pub fn index(self) -> usize {
        match self {
            Self::Of(class) => class as usize,
            Self::Unknown => Class::ALL.len(),
            Self::Idle => Class::ALL.len() + 1,
            Self::Launch => Class::ALL.len() + 2,
        }
    }

    /// `class` is a value of `code.class`.
    pub fn of_class(class: Option<&str>) -> Self {
        let mut all = Self::ALL.into_iter();
        all.find(|activity| Some(activity.name()) == class)
            .unwrap_or(Self::Unknown)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Of(class) => class.name(),
            Self::Unknown => "unknown",
            Self::Idle => "idle",
            Self::Launch => "launch",
        }
    }

    /// Completes "the wave came from".
    pub fn words(self) -> &'static str {
        self.description().0
    }

    pub fn cause(self) -> Option<Cause> {
        self.description().1
    }

    pub fn is_wait(self) -> bool {
        matches!(
            self,
            Self::Of(Class::WaitVmem | Class::WaitLgkm | Class::WaitMixed)
        )
    }

    pub fn is_vector_access(self) -> bool {
        matches!(self, Self::Of(Class::VmemLoad | Class::VmemStore))
    }

    /// Whether a vector load would be hidden behind it, had it been issued before.
    pub fn can_overlap_a_load(self) -> bool {
        matches!(self, Self::Of(Class::Lds | Class::WaitLgkm) | Self::Idle)
            || self.cause().is_some_and(Cause::is_work)
    }

    fn description(self) -> (&'static str, Option<Cause>) {
        let (words, cause) = match self {
            Self::Of(Class::Matrix) => ("matrix instructions", Cause::Matrix),
            Self::Of(Class::Valu) => ("vector arithmetic", Cause::Valu),
            Self::Of(Class::Salu) => ("scalar arithmetic", Cause::Scalar),
            Self::Of(Class::Smem) => ("issuing scalar loads", Cause::Scalar),
            Self::Of(Class::VmemLoad) => ("issuing loads", Cause::Memory),
            Self::Of(Class::VmemStore) => ("issuing stores", Cause::Memory),
            Self::Of(Class::Lds) => ("issuing LDS accesses", Cause::LdsOrSmem),
            Self::Of(Class::Branch) => ("branches", Cause::Scalar),
            Self::Of(Class::Barrier) => ("another barrier", Cause::Barrier),
            Self::Of(Class::WaitVmem) => ("waits on vector memory", Cause::Memory),
            Self::Of(Class::WaitLgkm) => ("waits on LDS or scalar loads", Cause::LdsOrSmem),
            Self::Of(Class::WaitMixed) => ("waits on several counters", Cause::Memory),
            Self::Of(Class::Nop) => ("no-ops", Cause::Other),
            Self::Of(Class::End) => ("ending", Cause::End),
            Self::Of(Class::Other) => ("program control", Cause::Other),
            Self::Idle => ("gaps between instructions", Cause::Gaps),
            Self::Launch => ("its launch", Cause::Launch),
            Self::Unknown => return ("unidentified instructions", None),
        };
        (words, Some(cause))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_is_the_position_among_all() {
        let indices = Activity::ALL.map(Activity::index);
        assert!(indices.into_iter().eq(0..Activity::ALL.len()));
    }
}
