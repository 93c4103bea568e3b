//! The width of the screen, and paragraphs wrapped to it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::analysis::Answer;

/// The columns that a screen is laid out for if the terminal's are not known, as in a pipe.
pub const WIDTH: usize = 100;
/// A narrower terminal breaks the lines itself.
const LEAST_WIDTH: usize = 40;

/// What an answer is drawn on.
#[derive(Clone, Copy, Default)]
pub struct Screen {
    known_width: Option<usize>,
}

impl Screen {
    pub fn of(answer: &Answer) -> Self {
        Self {
            known_width: answer.width,
        }
    }

    pub fn width(self) -> usize {
        self.known_width.unwrap_or(WIDTH).max(LEAST_WIDTH)
    }

    pub fn has_known_width(self) -> bool {
        self.known_width.is_some()
    }

    /// `label`, and then `text` from the column `indent` on, in as many lines as it takes.
    pub fn labelled(self, label: &str, indent: usize, text: &str) -> Vec<String> {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        let lines = labels.zip(wrapped(text, self.width().saturating_sub(indent)));
        let line = |(label, line)| format!("{label:<indent$}{line}");
        lines.map(line).collect()
    }
}

/// Breaks text at spaces. A word that is longer than `width` stays whole.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Cuts text to `limit` columns of the terminal, in which some characters take two.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.width() <= limit {
        return text.to_owned();
    }
    let mut width = 0;
    let fitting = text.chars().take_while(|character| {
        width += character.width().unwrap_or(0);
        width < limit
    });
    fitting.chain(['…']).collect()
}
