//! Tells a PyTorch trace from other JSON, and from other Chrome traces, by its start.

use std::fs::File;
use std::io::{self, Cursor, Read};

use super::records::Record;
use super::scan::{self, Item, Member, Position, Scanner};
use super::without_gzip;
use crate::import::run::text::as_text;
use crate::model::InputFile;

/// Most files are ruled out by this many bytes.
const GLANCE_BYTES: u64 = 4 << 10;

/// Tools put their own notes first, such as a list of installed packages.
const START_BYTES: u64 = 1 << 20;

pub fn is_trace(file: &InputFile) -> bool {
    let Ok(glance) = start_of_text(file, GLANCE_BYTES) else {
        return false;
    };
    let has_late_signs = || start_of_text(file, START_BYTES).is_ok_and(|it| starts_trace(&it));
    glance.trim_ascii_start().starts_with('{') && (starts_trace(&glance) || has_late_signs())
}

/// At most `length` bytes of the file's text.
fn start_of_text(file: &InputFile, length: u64) -> io::Result<String> {
    let content = match file.fetch.as_ref().and_then(|it| it.start(length)) {
        Some(start) => without_gzip(Cursor::new(start?))?,
        None => without_gzip(File::open(file.local_path()?)?)?,
    };
    let mut start = Vec::new();
    // A trace that is damaged early on is judged by what comes before the damage.
    _ = as_text(content.take(length)).read_to_end(&mut start);
    Ok(String::from_utf8_lossy(&start).into_owned())
}

/// Tools that rewrite a trace reorder or drop its keys, so any two of its signs will do.
fn starts_trace(start: &str) -> bool {
    // Searching is much faster than parsing.
    if !start.contains(scan::EVENTS_KEY) && !start.contains(scan::DEVICES_KEY) {
        return false;
    }
    let items = Vec::from_iter(Scanner::new(start, Position::Start, false));
    let signs: [fn(&Item) -> bool; 4] = [
        |item| matches!(item, Item::Member(Member::SchemaVersion)),
        |item| matches!(item, Item::Member(Member::Devices(_))),
        |item| matches!(item, Item::Member(Member::Events)),
        |item| matches!(item, Item::Record(record) if is_only_in_pytorch(record)),
    ];
    let found = signs.into_iter().filter(|&sign| items.iter().any(sign));
    found.count() >= 2
}

/// Other tools have categories such as `kernel` too.
fn is_only_in_pytorch(record: &Record) -> bool {
    match record {
        Record::Call { call, .. } => call.correlation_id.is_some(),
        Record::Range { range, .. } => range.correlation_id.is_some(),
        Record::Kernel(kernel) => kernel.correlation_id.is_some(),
        _ => false,
    }
}
