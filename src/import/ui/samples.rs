//! The totals of PC samples that the rows of `code.json` can end in.

use serde_json::Value;

use crate::model::{Diagnostic, PcSampleTotal, STALL_REASONS};

/// The positions of the three totals among a row's further fields.
#[derive(Clone, Copy)]
pub struct SampleColumns {
    issued: usize,
    stalled: usize,
    reasons: usize,
}

impl SampleColumns {
    pub const COUNT: usize = 3;

    /// `None` unless the header names all three after its first `usual_fields`.
    pub fn named_in(header: &Value, usual_fields: usize) -> Option<Self> {
        let further = header.as_array()?.get(usual_fields..)?;
        let position = |name: &str| further.iter().position(|field| field == name);
        Some(Self {
            issued: position("PC_Issued")?,
            stalled: position("PC_Stalled")?,
            reasons: position("Stall_Reasons")?,
        })
    }

    /// An instruction's totals that are not 0. `None` if the fields are not counts.
    pub fn totals(self, code_id: i32, fields: &[Value]) -> Option<Vec<PcSampleTotal>> {
        let count = |value: &Value| value.as_i64().filter(|&count| count >= 0);
        let total = |issued, stall_reason, samples| PcSampleTotal {
            code_id,
            issued: Some(issued),
            stall_reason,
            samples,
        };
        let mut totals = vec![total(true, None, count(fields.get(self.issued)?)?)];
        let mut without_reason = count(fields.get(self.stalled)?)?;
        let by_reason = fields.get(self.reasons)?.as_array()?;
        for (reason, samples) in STALL_REASONS.into_iter().zip(by_reason) {
            let samples = count(samples)?;
            without_reason = without_reason.saturating_sub(samples);
            totals.push(total(false, Some(reason), samples));
        }
        // These have a reason that is newer than this list.
        totals.push(total(false, None, without_reason));
        totals.retain(|total| total.samples > 0);
        Some(totals)
    }
}

pub fn lost(row_count: usize) -> Diagnostic {
    let message =
        "totals of PC samples that are not counts, or belong to no instruction, are left out";
    Diagnostic::data_loss("bad_sample_totals", message).times(row_count)
}

/// Clears `issued` unless the samples are stochastic, which alone tell. The folder's own flag can
/// be false for those, so a stalled sample counts as evidence too.
pub fn settle_method(totals: &mut [PcSampleTotal], is_flagged_stochastic: bool) {
    if !is_flagged_stochastic && totals.iter().all(|total| total.issued == Some(true)) {
        totals.iter_mut().for_each(|total| total.issued = None);
    }
}
