//! The progress bar. It draws on stderr, and only if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Progress;

/// Disappears when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    /// `unit` is what [`Progress::done`] counts.
    pub fn new(unit: &str) -> Self {
        let bar = ProgressBar::new(0);
        let template = "{spinner} {human_pos}/{human_len} UNIT {wide_bar} {elapsed}";
        if !bar.is_hidden()
            && let Ok(style) = ProgressStyle::with_template(&template.replace("UNIT", unit))
        {
            bar.set_style(style);
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn listener(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |progress| {
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
    }

    /// Hides the bar while `print` runs.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
