//! Too few resident waves to hide a latency, and what keeps them few.

use std::collections::HashMap;

use serde::Deserialize;

use super::Finding;
use super::ranking::Case;
use crate::Result;
use crate::analysis::causes::verdict::FEW_WAVES;
use crate::analysis::occupancy;
use crate::analysis::shared::groups::Group;
use crate::analysis::shared::scope::Scope;
use crate::catalog::records::records;

/// What the summary `occupancy` says of a capture.
#[derive(Clone, Deserialize, PartialEq)]
pub struct OccupancyLimit {
    limited_by: Option<String>,
    limit_reason: Option<String>,
}

impl OccupancyLimit {
    /// By the position of the group. `None` where it is not known, or the captures disagree.
    pub fn of_groups(scope: &Scope) -> Result<Vec<Option<Self>>> {
        #[derive(Deserialize)]
        struct Owner<'a> {
            capture_id: &'a str,
        }

        let rows = occupancy::limits(scope)?;
        let ids = records::<Owner>(&rows)?.into_iter();
        let ids = ids.map(|owner| owner.capture_id);
        let limits: HashMap<_, Self> = ids.zip(records(&rows)?).collect();
        let of_group = |group: &Group| {
            let mut own = group.captures.iter().map(|one| limits.get(one.id.as_str()));
            let first = own.next()??;
            own.all(|other| other == Some(first)).then(|| first.clone())
        };
        Ok(scope.groups.iter().map(of_group).collect())
    }
}

impl<'a> Case<'a> {
    fn limited_by(&self) -> Option<&'a str> {
        self.occupancy_limit?.limited_by.as_deref()
    }

    /// Whether registers or LDS keep more waves out.
    pub fn is_short_of_resources(&self) -> bool {
        matches!(self.limited_by(), Some("vgprs" | "sgprs" | "lds"))
    }

    /// The finding, if there are too few waves to hide the waits for memory. The access at
    /// `position` ends most of them.
    pub fn few_waves(&self, position: Option<usize>) -> Option<Finding<'a>> {
        let waves = self.facts.resident_waves();
        if waves == 0.0 || waves >= FEW_WAVES {
            return None;
        }
        let remedy = match self.limited_by() {
            Some("vgprs" | "sgprs") => {
                "Use fewer registers, so that more waves fit, or keep more \
                loads of each wave in flight."
            }
            Some("lds") => {
                "Use less LDS, so that more workgroups fit, or keep more loads of each \
                wave in flight."
            }
            Some("grid") => {
                "Split the work over more waves, or keep more loads of each wave in \
                flight."
            }
            _ => "Let more waves run at a time, or keep more loads of each in flight.",
        };
        let reason = self
            .occupancy_limit
            .and_then(|one| one.limit_reason.as_ref());
        Some(Finding {
            rule: "few-waves",
            place: self.instruction(position),
            evidence: format!(
                "{} A SIMD holds {waves:.1} waves on average, too few to hide that latency.{}",
                self.memory_evidence(position),
                reason
                    .map(|reason| format!(" {reason}"))
                    .unwrap_or_default()
            ),
            remedy,
            see: match self.facts.totals.span_cycles > 0.0 {
                true => "occupancy",
                false => "hotspots",
            },
        })
    }
}
