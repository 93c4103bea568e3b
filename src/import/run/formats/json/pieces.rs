//! Parses the elements of a long list in pieces, so that several threads can share the work.
//!
//! The elements of a list start alike, so the text is cut wherever that start comes again. This is
//! a guess: a piece counts only if all pieces before it held nothing but whole elements.

use std::cell::Cell;

use memchr::{memchr, memmem};
use serde::de::DeserializeOwned;

use crate::Result;
use crate::import::run::parsing::Parsing;

/// Room for a comma, white space, a brace and an element's first key.
const MAX_START_BYTES: usize = 256;

/// The sound elements at the start of a piece.
struct ParsedPiece<T> {
    elements: Vec<T>,
    length: usize,
    is_whole: bool,
}

/// Visits the first elements in `text`, which starts after an element. Returns how many bytes they
/// take. Whatever is not a sound element is left to the caller, and so is the end of the text.
pub fn read<T: DeserializeOwned + Send>(
    text: &[u8],
    piece_bytes: usize,
    parsing: Parsing,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<usize> {
    let (mut length, is_in_step) = (0, Cell::new(true));
    let pieces = cut(text, piece_bytes).take_while(|_| is_in_step.get());
    parsing.each(pieces, parse, |piece| {
        if !is_in_step.get() {
            return Ok(());
        }
        is_in_step.set(piece.is_whole);
        length += piece.length;
        piece.elements.into_iter().try_for_each(&mut visit)
    })?;
    Ok(length)
}

/// Pieces of more than `piece_bytes`, each of which ends before a comma.
fn cut(mut text: &[u8], piece_bytes: usize) -> impl Iterator<Item = &[u8]> {
    let first = text.trim_ascii_start();
    let element_start = memchr(b':', first)
        .filter(|&colon| first.starts_with(b",") && colon < MAX_START_BYTES)
        .map(|colon| memmem::Finder::new(&first[..colon]));
    std::iter::from_fn(move || {
        let more = element_start.as_ref()?.find(text.get(piece_bytes + 1..)?)?;
        text.split_off(..piece_bytes + 1 + more)
    })
}

fn parse<T: DeserializeOwned>(piece: &[u8]) -> ParsedPiece<T> {
    // Given text and not bytes, `serde_json` need not check each key.
    let text = str::from_utf8(piece).unwrap_or_default();
    let (mut elements, mut rest) = (Vec::new(), text);
    while let Some(after_comma) = rest.trim_ascii_start().strip_prefix(',') {
        let mut values = serde_json::Deserializer::from_str(after_comma).into_iter();
        let Some(Ok(element)) = values.next() else {
            break;
        };
        elements.push(element);
        rest = after_comma[values.byte_offset()..].trim_ascii_start();
    }
    let length = text.len() - rest.len();
    ParsedPiece {
        elements,
        length,
        is_whole: length == piece.len(),
    }
}
