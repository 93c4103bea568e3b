//! Users' text, made safe to show on a terminal.

use std::borrow::Cow;

/// The text with control characters and changes of writing direction spelled out, so that a
/// terminal obeys none.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_command) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_command(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}
