//! The timeline of one run in sentences, above its longest gaps.

use serde::Deserialize;

use super::Timeline;
use super::columns::shown_gaps;
use crate::Result;
use crate::analysis::layout::{Section, duration};
use crate::analysis::shared::words::counted;
use crate::catalog::records::records;

/// A row of `timeline`.
#[derive(Deserialize)]
struct GpuFigures<'a> {
    agent_id: i32,
    gpu: Option<&'a str>,
    kernels: i64,
    span_ns: f64,
    busy_ns: f64,
    busy_percent: Option<f64>,
    idle_ns: f64,
    kernel_ns: f64,
    gaps: i64,
    host_wait_ns: Option<f64>,
    copy_ns: Option<f64>,
    exposed_copy_ns: Option<f64>,
    launch_delay_p50_ns: Option<f64>,
    launch_delay_max_ns: Option<f64>,
}

impl Timeline {
    /// A section for each GPU.
    pub fn gpu_sections(&self) -> Result<Vec<Section>> {
        let gpus: Vec<GpuFigures> = records(&self.gpus)?;
        Ok(gpus.iter().map(GpuFigures::section).collect())
    }

    /// The longest gaps of all GPUs, if there is any.
    pub fn gap_section(&self, count: usize) -> Option<Section> {
        let gaps = self.gaps.head(Some(count));
        (gaps.height() > 0)
            .then(|| Section::titled("Longest gaps").table(gaps, shown_gaps(), count))
    }
}

impl GpuFigures<'_> {
    fn section(&self) -> Section {
        let lines = [
            ("GPU", Some(self.device())),
            ("Busy", Some(self.busy())),
            ("Idle", Some(self.idle())),
            ("Copies", self.copies()),
            ("Launches", self.launches()),
        ];
        let known = lines
            .into_iter()
            .filter_map(|(label, text)| Some((label, text?)));
        known.fold(Section::default(), |section, (label, text)| {
            section.text(label, text)
        })
    }

    fn device(&self) -> String {
        let name = self.gpu.filter(|&name| !matches!(name, "" | "unknown"));
        let name = name.map_or(String::new(), |name| format!("{name}, "));
        let (kernels, span) = (counted(self.kernels, "kernel"), duration(self.span_ns));
        format!("{name}agent {}, {kernels} in {span}", self.agent_id)
    }

    fn busy(&self) -> String {
        let mut text = duration(self.busy_ns);
        if let Some(share) = self.busy_percent {
            text += &format!(" ({share:.1}%)");
        }
        if duration(self.kernel_ns) != duration(self.busy_ns) {
            let sum = duration(self.kernel_ns);
            text += &format!("; kernels overlap, and their times add up to {sum}");
        }
        text
    }

    fn idle(&self) -> String {
        if self.gaps == 0 {
            return "never".to_owned();
        }
        let gaps = counted(self.gaps, "gap");
        let mut text = format!("{} in {gaps}", duration(self.idle_ns));
        if let Some(wait) = self.host_wait_ns {
            let share = 100.0 * wait / self.idle_ns;
            text +=
                &format!("; for {share:.0}% of it the host had not yet launched the next kernel");
        }
        text
    }

    fn copies(&self) -> Option<String> {
        let [all, exposed] = [self.copy_ns?, self.exposed_copy_ns?].map(duration);
        Some(format!(
            "{all}, of which {exposed} is not hidden by a kernel"
        ))
    }

    fn launches(&self) -> Option<String> {
        let [median, longest] =
            [self.launch_delay_p50_ns?, self.launch_delay_max_ns?].map(duration);
        Some(format!(
            "a kernel starts a median of {median} after its launch call, and at most {longest}"
        ))
    }
}
