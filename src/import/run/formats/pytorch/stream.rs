//! Scans a trace's chunks in parallel, and passes their items on in order.
//!
//! Each chunk is scanned on the guess that it starts between two events. Where the chunk before it
//! ends otherwise, the result is dropped and both are scanned as one.

use super::chunks::Chunk;
use super::scan::{Item, MAX_VALUE_BYTES, Position, ScanEnd, Scanner};
use crate::Result;
use crate::ahead::make_ahead;

/// How many chunks all threads together scan ahead.
const CHUNKS_AHEAD: usize = 32;

/// Gives `take` each item, with the offset in the whole text from which its own offset counts.
/// Returns the position at the end of the text.
pub fn each_item(
    chunks: impl Iterator<Item = Chunk>,
    take: impl FnMut(Item, u64) -> Result<()>,
) -> Result<Position> {
    let mut stream = Stream {
        take,
        position: Position::Start,
        pending: String::new(),
        pending_offset: 0,
        tried_bytes: 0,
    };
    make_ahead(
        chunks.map(|chunk| (1, chunk)),
        (CHUNKS_AHEAD / rayon::current_num_threads()) as u64,
        |chunk| (guess(&chunk), chunk.text),
        |ready| {
            let mut ready = ready.into_iter();
            ready.try_for_each(|(guess, text)| stream.add(&text, guess))
        },
    )?;
    stream.scan_pending(true)?;
    Ok(stream.position)
}

/// The result of a scan that started between two events.
struct Guess {
    items: Vec<Item>,
    end: ScanEnd,
}

fn guess(chunk: &Chunk) -> Option<Guess> {
    chunk.starts_with_event.then(|| {
        let mut scanner = Scanner::new(&chunk.text, Position::Events, false);
        let items = scanner.by_ref().collect();
        let end = scanner.end();
        Guess { items, end }
    })
}

struct Stream<F> {
    take: F,
    /// At the start of `pending`.
    position: Position,
    /// Text that no scan has consumed.
    pending: String,
    pending_offset: u64,
    /// How much of `pending` the last scan found too short.
    tried_bytes: usize,
}

impl<F: FnMut(Item, u64) -> Result<()>> Stream<F> {
    fn add(&mut self, text: &str, guess: Option<Guess>) -> Result<()> {
        let is_between_events = self.position == Position::Events && self.pending.is_empty();
        if let Some(Guess { items, end }) = guess.filter(|_| is_between_events) {
            for item in items {
                (self.take)(item, self.pending_offset)?;
            }
            self.pending.push_str(&text[end.consumed..]);
            self.advance(end);
            return Ok(());
        }
        self.pending.push_str(text);
        // Waiting for twice the text keeps the work on a long value linear.
        if self.pending.len() > (2 * self.tried_bytes).min(MAX_VALUE_BYTES) {
            self.scan_pending(false)?;
        }
        Ok(())
    }

    fn scan_pending(&mut self, is_last: bool) -> Result<()> {
        let mut scanner = Scanner::new(&self.pending, self.position, is_last);
        for item in scanner.by_ref() {
            (self.take)(item, self.pending_offset)?;
        }
        let end = scanner.end();
        self.pending.drain(..end.consumed);
        self.advance(end);
        Ok(())
    }

    fn advance(&mut self, end: ScanEnd) {
        self.position = end.position;
        self.pending_offset += end.consumed as u64;
        self.tried_bytes = self.pending.len();
    }
}
