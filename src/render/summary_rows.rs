//! The rows of some summaries, as the terminal and the report read them.

use serde::Deserialize;

use crate::analysis::shared::words::gpu_name;

/// A row of `overview`.
#[derive(Deserialize)]
pub struct OverviewRow<'a> {
    pub source: Option<&'a str>,
    pub status: Option<&'a str>,
    pub kernel_name: Option<&'a str>,
    pub demangled_name: Option<&'a str>,
    gfx_target: Option<&'a str>,
    gfx_ip: Option<i64>,
    pub waves: Option<i64>,
    pub span_cycles: Option<i64>,
    pub span_ns: Option<f64>,
    pub shader_hz: Option<f64>,
    pub clock_assumed: Option<bool>,
    pub instructions: Option<i64>,
    pub stitched_instructions: Option<i64>,
    state_idle_percent: Option<f64>,
    state_exec_percent: Option<f64>,
    state_wait_percent: Option<f64>,
    state_stall_percent: Option<f64>,
    pub iterations_per_wave: Option<f64>,
    pub cycles_per_iteration: Option<f64>,
    pub matrix_wave_percent: Option<f64>,
    pub matrix_instructions: Option<i64>,
    pub matrix_simd_percent: Option<f64>,
    pub limiter: Option<&'a str>,
    pub limiter_reason: Option<&'a str>,
}

impl OverviewRow<'_> {
    pub fn gpu(&self) -> Option<String> {
        gpu_name(self.gfx_target, self.gfx_ip)
    }

    /// The wave states with their percentages, if any wave was traced.
    pub fn state_shares(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let shares = [
            ("idle", self.state_idle_percent),
            ("exec", self.state_exec_percent),
            ("wait", self.state_wait_percent),
            ("stall", self.state_stall_percent),
        ];
        shares
            .into_iter()
            .filter_map(|(state, share)| Some((state, share?)))
    }
}

/// A row of `loops`.
#[derive(Deserialize)]
pub struct LoopRow<'a> {
    pub head_code_id: Option<i64>,
    pub tail_code_id: Option<i64>,
    pub head_address: Option<i64>,
    pub tail_address: Option<i64>,
    pub source: Option<&'a str>,
    pub share_percent: Option<f64>,
    pub iterations_per_wave: Option<f64>,
    pub cycles_per_iteration: Option<f64>,
}

/// A row of `classes`.
#[derive(Deserialize)]
pub struct ClassRow<'a> {
    pub class: &'a str,
    pub share_percent: Option<f64>,
}

/// The judgement in a row of `compare`.
#[derive(Deserialize)]
pub struct VerdictRow<'a> {
    pub kernel_name: Option<&'a str>,
    pub verdict: &'a str,
    pub measure: &'a str,
    pub reason: &'a str,
    judged_percent: Option<f64>,
    low_percent: Option<f64>,
    high_percent: Option<f64>,
}

impl VerdictRow<'_> {
    /// Such as `B is slower: span_cycles changed by +8.10%`.
    pub fn sentence(&self) -> String {
        let mut text = match self.verdict {
            "same" => "B is as fast as A".to_owned(),
            "unclear" => "Unclear".to_owned(),
            verdict => format!("B is {verdict}"),
        };
        if let Some(change) = self.judged_percent {
            text += &format!(": {} changed by {change:+.2}%", self.measure);
        }
        if let Some((low, high)) = self.low_percent.zip(self.high_percent) {
            text += &format!(" (95% interval {low:+.2}% to {high:+.2}%)");
        }
        text
    }
}
