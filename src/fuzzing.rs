//! Entry points for the targets in `tests/fuzz`. Each panics if its input breaks a promise of the parsers.

use crate::sqtt::{Decoder, Header, Options, Output, Producer, Timing, invariants};

/// Decodes gfx9 tokens. The first byte chooses the options.
pub fn gfx9(input: &[u8]) {
    if let [choices, tokens @ ..] = input {
        decode(Header::bare_gfx9(0), *choices, tokens);
    }
}

/// Decodes RDNA tokens. The first byte chooses the options and the generation.
pub fn rdna(input: &[u8]) {
    if let [choices, tokens @ ..] = input {
        let stream = with_rdna_header(1 + (choices >> 2) % 5, tokens);
        decode(Header::read(&stream).expect("the header is well-formed"), *choices, &stream);
    }
}

fn with_rdna_header(version: u8, tokens: &[u8]) -> Vec<u8> {
    [&(0x11 | u64::from(version) << 7 | 1 << 59).to_le_bytes(), tokens].concat()
}

fn decode(header: Header, choices: u8, stream: &[u8]) -> Output {
    let timing = if choices & 1 == 0 { Timing::V016 } else { Timing::V017 };
    let producer = if choices & 2 == 0 { Producer::Rocm } else { Producer::GraphicsDriver };
    let mut decoder = Decoder::new(header, Options { se: 0, timing, producer });
    decoder.feed(stream);
    let output = decoder.finish();
    invariants::check(&output);
    output
}
