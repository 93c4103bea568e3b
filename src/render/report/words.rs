//! Numbers and users' text as the page shows them, and its small pieces of markup.

use maud::{Markup, html};

pub use crate::analysis::layout::duration;
use crate::isa::demangle;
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

/// As the terminal writes it.
pub fn address(address: i64) -> String {
    format!("{address:#x}")
}

pub fn bytes(count: i64) -> String {
    indicatif::DecimalBytes(count.unsigned_abs()).to_string()
}

pub fn or_missing(text: Option<String>) -> String {
    text.unwrap_or(MISSING.to_owned())
}

/// A kernel's name as its source spells it.
pub fn kernel(symbol: Option<&str>, limit: usize) -> String {
    symbol.map_or("Unnamed kernel".to_owned(), |symbol| {
        shown(&demangle(symbol), limit)
    })
}

/// What a measure of `compare` or `regressions` counts.
pub fn measure_words(measure: &str) -> &str {
    match measure {
        "cycles_per_iteration" => "cycles per iteration",
        "span_cycles" => "cycles of span",
        "mean_ns" => "ns per launch",
        "total_ns" => "ns in all launches",
        other => other,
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
            @let note = note.trim_end_matches('.');
            @match note.strip_prefix("warning: ") {
                Some(warning) => p.note.warning { "Warning: " (sentence(warning)) "." },
                None => p.note { "Note: " (sentence(note)) "." },
            }
        }
    }
}

/// A command to copy. It is selected as a whole.
pub fn command(text: &str) -> Markup {
    html! { code.command { (text) } }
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
