//! What kept a compute unit from holding more waves.

use polars::prelude::*;
use serde::Deserialize;

use super::needs::{Needs, Origin};
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns};
use crate::catalog::engine::failed;
use crate::isa::capacity::SIMDS_PER_CU;

pub const LIMIT: SummaryColumns = columns! {
    /// What kept a unit from holding more waves than the peak: `vgprs`, `sgprs`, `lds`, `slots`, or
    /// `grid` if the launch had no more. Null if none of them is known to.
    limited_by: String,
    /// The evidence for that, in words.
    limit_reason: String,
    /// The vector registers of one wave, with its accumulation registers.
    vgprs: Int64,
    /// Where that figure is from: `code object`, `launch`, or `code` for the highest register in
    /// the disassembly, which is a lower bound.
    vgprs_from: String,
    /// The LDS of one workgroup.
    lds_bytes: Int64,
    /// Where that figure is from: `launch`, or `code object`, to which a launch can add.
    lds_from: String,
    /// The most waves on a unit that its vector registers allow.
    vgpr_waves_per_cu: Int64,
    /// The most that its LDS allows.
    lds_waves_per_cu: Int64,
    /// The most that its wave slots allow.
    slot_waves_per_cu: Int64,
};

/// What a trace shows of a capture's waves.
#[derive(Deserialize)]
pub struct Residency<'a> {
    pub capture_id: &'a str,
    waves_started: i64,
    cus: i64,
    peak_waves_per_cu: Option<i64>,
}

/// The most waves on a compute unit that one resource allows.
struct Bound {
    resource: &'static str,
    waves: i64,
    /// The subject of a sentence, such as `its 32 wave slots`.
    cause: String,
}

impl Needs {
    fn workgroup_waves(&self) -> Option<i64> {
        let wave_size = self.wave_size.filter(|&size| size > 0)?;
        Some((self.workgroup_size? - 1) / wave_size + 1)
    }

    /// A unit holds only whole workgroups.
    fn on_all_simds(&self, waves_per_simd: i64) -> i64 {
        let slots = self.capacity.slots_per_simd.unwrap_or(waves_per_simd);
        let waves = waves_per_simd.min(slots) * SIMDS_PER_CU;
        waves - waves % self.workgroup_waves().unwrap_or(1)
    }

    fn slot_bound(&self) -> Option<Bound> {
        let slots = self.capacity.slots_per_simd?;
        Some(Bound {
            resource: "slots",
            waves: self.on_all_simds(slots),
            cause: format!("{slots} wave slots on each SIMD"),
        })
    }

    fn vgpr_bound(&self) -> Option<Bound> {
        let (vgprs, origin) = self.vgprs?;
        let waves = self.capacity.vgprs(self.wave_size?)?.shares(vgprs)?;
        let origin = match origin {
            Origin::Code => "highest register in the code",
            other => other.name(),
        };
        Some(Bound {
            resource: "vgprs",
            waves: self.on_all_simds(waves),
            cause: format!("{vgprs} VGPRs (from the {origin})"),
        })
    }

    fn sgpr_bound(&self) -> Option<Bound> {
        let sgprs = self.sgprs?;
        Some(Bound {
            resource: "sgprs",
            waves: self.on_all_simds(self.capacity.sgprs?.shares(sgprs)?),
            cause: format!("{sgprs} SGPRs (from the launch)"),
        })
    }

    fn lds_bound(&self) -> Option<Bound> {
        let (bytes, origin) = self.lds_bytes?;
        let workgroups = self.capacity.lds?.shares(bytes)?;
        let waves = workgroups.saturating_mul(self.workgroup_waves()?);
        Some(Bound {
            resource: "lds",
            waves: self.slot_bound()?.waves.min(waves),
            cause: format!("{bytes} bytes of LDS (from the {})", origin.name()),
        })
    }

    /// Of equal bounds, the slots' is named: less of the other resource would win nothing.
    fn tightest_bound(&self) -> Option<Bound> {
        let bounds = [
            self.slot_bound(),
            self.vgpr_bound(),
            self.lds_bound(),
            self.sgpr_bound(),
        ];
        bounds.into_iter().flatten().min_by_key(|bound| bound.waves)
    }

    /// Whether all that the bounds depend on is known, and not just a part of it.
    fn are_all_known(&self) -> bool {
        let is_lds_known = match self.lds_bytes {
            Some((bytes, Origin::Launch)) => bytes == 0 || self.lds_bound().is_some(),
            _ => false,
        };
        is_lds_known && self.vgpr_bound().is_some()
    }

    /// `limited_by` and `limit_reason`.
    fn verdict(&self, seen: &Residency) -> (Option<&'static str>, String) {
        let peak = seen.peak_waves_per_cu.unwrap_or(0);
        let fitted_at_once = seen.waves_started <= peak.saturating_mul(seen.cus);
        let Some(bound) = self.tightest_bound() else {
            return match fitted_at_once {
                true => (Some("grid"), "The launch had no more waves.".to_owned()),
                false => (None, "The capacity of this GPU is not known.".to_owned()),
            };
        };
        let (limited_by, outcome) = if peak > bound.waves {
            (
                None,
                format!("but {peak} were resident, so other kernels may have run too"),
            )
        } else if peak == bound.waves {
            let outcome = match fitted_at_once {
                true => "which is also all that the launch had",
                false => "and that many were resident",
            };
            (Some(bound.resource), outcome.to_owned())
        } else if fitted_at_once {
            (
                Some("grid"),
                format!("but the launch had only {peak} for each"),
            )
        } else {
            (
                None,
                format!("but at most {peak} were resident. {}", self.what_is_left()),
            )
        };
        let Bound { cause, waves, .. } = bound;
        (
            limited_by,
            format!("{cause} allow {waves} waves on a compute unit, {outcome}."),
        )
    }

    fn what_is_left(&self) -> &'static str {
        if self.are_all_known() {
            "Waves may end as fast as they are launched, or a unit may hold no more workgroups"
        } else if self.capacity.lds.is_none() || self.vgprs.is_some() && self.vgpr_bound().is_none()
        {
            "LDS or registers may be the limit: the capture does not name the chip, or its capacity \
            is not known"
        } else {
            "LDS or the size of a workgroup may be the limit: `rocprofv3 --kernel-trace` records both"
        }
    }
}

/// The columns [`LIMIT`], with a row for each of `captures`.
pub fn to_frame(captures: &[(Residency, Needs)]) -> Result<DataFrame> {
    let needs = || captures.iter().map(|(_, needs)| needs);
    let verdicts = captures.iter().map(|(seen, needs)| needs.verdict(seen));
    let (limited_by, reasons): (Vec<_>, Vec<_>) = verdicts.unzip();
    let split = |figure: fn(&Needs) -> Option<(i64, Origin)>| -> (Vec<_>, Vec<_>) {
        let parts = |it| {
            figure(it)
                .map(|(amount, from)| (amount, from.name()))
                .unzip()
        };
        needs().map(parts).unzip()
    };
    let (vgprs, vgprs_from) = split(|needs| needs.vgprs);
    let (lds_bytes, lds_from) = split(|needs| needs.lds_bytes);
    let waves = |bound: fn(&Needs) -> Option<Bound>| {
        Vec::from_iter(needs().map(|needs| Some(bound(needs)?.waves)))
    };
    df!(
        "limited_by" => limited_by,
        "limit_reason" => reasons,
        "vgprs" => vgprs,
        "vgprs_from" => vgprs_from,
        "lds_bytes" => lds_bytes,
        "lds_from" => lds_from,
        "vgpr_waves_per_cu" => waves(Needs::vgpr_bound),
        "lds_waves_per_cu" => waves(Needs::lds_bound),
        "slot_waves_per_cu" => waves(Needs::slot_bound),
    )
    .map_err(failed)
}
