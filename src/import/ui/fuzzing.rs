//! What the scanner must do for any text.

use std::collections::BTreeMap;

use super::scanner::JsonScanner;
use super::unread::UnreadValues;
use super::wave::{self, InstructionLines};

/// The fast reading agrees with the plain one, and with `serde_json`.
pub fn check_scanner(text: &str) {
    // A space after each comma keeps the text from the fast reading.
    let spaced = text.replace(',', ", ");
    assert!(wave_in(text) == wave_in(&spaced));

    let expected = serde_json::from_str::<BTreeMap<String, Vec<i64>>>(text);
    let found = lists_in(text);
    if let Ok(expected) = expected {
        assert_eq!(found, Some(expected));
    }
}

fn wave_in(text: &str) -> Option<crate::model::Wave> {
    let (lines, unread) = (InstructionLines::of(None), &mut UnreadValues::default());
    Some(
        wave::parse(&mut text.as_bytes(), [0; 4], &lines, unread)
            .ok()?
            .wave,
    )
}

fn lists_in(text: &str) -> Option<BTreeMap<String, Vec<i64>>> {
    let mut lists = BTreeMap::new();
    let scanned = JsonScanner::document(
        &mut text.as_bytes(),
        &mut UnreadValues::default(),
        |scanner, key| {
            let mut list = Vec::new();
            scanner.integers(&mut list)?;
            lists.insert(key.to_owned(), list);
            Ok(())
        },
    );
    scanned.ok().map(|()| lists)
}
