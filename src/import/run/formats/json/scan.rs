//! Answers questions about a results JSON from its keys alone, much faster than parsing it.

use std::io::Read;

use memchr::memmem;

use super::records::{ROOT_KEY, not_results};
use crate::Result;
use crate::import::run::text::open_text;
use crate::model::InputFile;

const WINDOW_BYTES: u64 = 1 << 16;

/// How much of what follows a key is shown to the visitor: room for a colon and a small number.
const VALUE_BYTES: usize = 8;

/// Each process has the key `kernel_symbols` once.
pub fn count_processes(file: &InputFile) -> Result<usize> {
    let mut count = 0;
    each_key(file, "\"kernel_symbols\"", |_| count += 1)?;
    Ok(count)
}

/// Whether counters were collected in a pass after the first, which is pass 0.
pub fn has_replayed_kernels(file: &InputFile) -> bool {
    let mut is_replayed = false;
    let scanned = each_key(file, "\"replay_pass\"", |after| {
        let value = after
            .iter()
            .find(|byte| !byte.is_ascii_whitespace() && **byte != b':');
        is_replayed |= matches!(value, Some(b'1'..=b'9'));
    });
    scanned.is_ok() && is_replayed
}

pub fn has_pc_samples(file: &InputFile) -> bool {
    let mut has_samples = false;
    each_key(file, "\"exec_mask\"", |_| has_samples = true).is_ok() && has_samples
}

/// Visits the bytes after each occurrence of `key`, as far as the file can be read.
fn each_key(file: &InputFile, key: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
    let mut text = open_text(file)?;
    let mut window = Vec::new();
    let mut fill = |window: &mut Vec<u8>| {
        let read = text.by_ref().take(WINDOW_BYTES).read_to_end(window);
        read.is_ok_and(|length| length > 0)
    };
    let mut has_more = fill(&mut window);
    if memmem::find(&window, ROOT_KEY.as_bytes()).is_none() {
        return Err(not_results(
            file,
            format!("it does not start with the key \"{ROOT_KEY}\""),
        ));
    }
    loop {
        // A key near the window's end waits for the next window.
        let waiting = if has_more { key.len() + VALUE_BYTES } else { 0 };
        let done = window.len().saturating_sub(waiting);
        for at in memmem::find_iter(&window, key).take_while(|&at| at < done) {
            visit(&window[at + key.len()..]);
        }
        if !has_more {
            return Ok(());
        }
        window.drain(..done);
        has_more = fill(&mut window);
    }
}
