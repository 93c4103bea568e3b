//! Headings and wrapped paragraphs.

use crate::analysis::layout::GroupName;
use crate::analysis::shared::words::counted;

/// The columns of the terminal that summaries are laid out for.
pub const WIDTH: usize = 100;

pub fn heading(group: &GroupName) -> String {
    match group {
        GroupName::Capture { id, name } => format!("{name} ({id})"),
        GroupName::Label { labels, captures } => {
            let labels: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            format!("{} ({})", labels.join(" "), counted(captures, "capture"))
        }
    }
}

/// `label`, and then `text` from the column `indent` on, in as many lines as it takes.
pub fn labelled(label: &str, indent: usize, text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), format!("{label:<0$}", indent - 1));
    for (position, word) in text.split(' ').enumerate() {
        if position > 0 && line.chars().count() + 1 + word.chars().count() > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".repeat(indent - 1)));
        }
        line.extend([" ", word]);
    }
    lines.push(line);
    lines
}
