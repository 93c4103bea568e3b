//! Numbers and users' text as the page shows them, and its small pieces of markup.

use maud::{Markup, html};

use crate::printable::printable;

/// What stands for a null.
pub const MISSING: &str = "–";

/// `1,234,567`.
pub fn grouped(number: i64) -> String {
    format!(
        "{}{}",
        if number < 0 { "−" } else { "" },
        indicatif::HumanCount(number.unsigned_abs())
    )
}

/// With one decimal below 1,000, and with none from there on.
pub fn decimal(number: f64) -> String {
    if number.abs() >= 999.95 {
        grouped(number.round() as i64)
    } else {
        format!("{number:.1}").replace('-', "−")
    }
}

pub fn signed(number: f64) -> String {
    match number {
        _ if number.abs() < 0.05 => decimal(0.0),
        ..0.0 => decimal(number),
        _ => format!("+{}", decimal(number)),
    }
}

/// `1 wave`, `1,200 waves`.
pub fn counted(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        indicatif::HumanCount(number as u64),
        if number == 1 { "" } else { "s" }
    )
}

/// At most `limit` characters of `text`. Those that could hide or reorder others are escaped.
pub fn shown(text: &str, limit: usize) -> String {
    let (kept, mark) = text
        .char_indices()
        .nth(limit)
        .map_or((text, ""), |(end, _)| (&text[..end], "…"));
    kept.split('\t')
        .map(printable)
        .collect::<Vec<_>>()
        .join("\t")
        + mark
}

/// A sentence of a summary, with what it has in backticks as code.
pub fn sentence(text: &str) -> Markup {
    html! {
        @for (position, part) in shown(text, 600).split('`').enumerate() {
            @if position % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// A paragraph for each of the first notes.
pub fn notes<'a>(notes: impl Iterator<Item = &'a String>) -> Markup {
    const MOST_NOTES: usize = 30;
    html! {
        @for note in notes.take(MOST_NOTES) {
            p.note { "Note: " (sentence(note.trim_end_matches('.'))) "." }
        }
    }
}

/// `panes` of which one is seen at a time, with their names to the right of `heading`.
pub fn tabs(heading: Markup, panes: Vec<(String, Markup)>) -> Markup {
    html! {
        .tabs {
            header {
                (heading)
                @if panes.len() > 1 {
                    nav {
                        @for (at, (name, _)) in panes.iter().enumerate() {
                            button.on[at == 0] { (name) }
                        }
                    }
                }
            }
            @for (at, (_, pane)) in panes.iter().enumerate() { .pane.on[at == 0] { (pane) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_cannot_turn_the_line_round() {
        assert_eq!(
            [shown("größer", 3), shown("a\u{202e}\0", 3)],
            ["grö…", "a\\u{202e}\\u{0}"]
        );
    }

    #[test]
    fn numbers_keep_their_sign_and_lose_idle_decimals() {
        assert_eq!(
            [-1234.6, -0.01, 2.26].map(signed),
            ["−1,235", "0.0", "+2.3"]
        );
    }
}
