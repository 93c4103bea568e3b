//! The decoders of thread traces.

use bytes::Bytes;

use crate::import::raw::{
    CodeLocation, CodeSource, EngineStream, RawOptions, RawTrace, import_trace,
};
use crate::isa::{CodeObject, LineTable};
use crate::model::{Rows, Sink};
use crate::sqtt::{DecodeOptions, Decoder, Header, Producer, Timing, invariants};
use crate::{Error, Result};

/// Decodes gfx9 tokens. The first byte chooses the options.
pub fn gfx9(input: &[u8]) {
    if let [choices, tokens @ ..] = input {
        decode(Header::bare_gfx9(0), *choices, tokens);
    }
}

/// Decodes RDNA tokens. The first byte chooses the options and the generation.
pub fn rdna(input: &[u8]) {
    if let [choices, tokens @ ..] = input {
        let version = u64::from(1 + (choices >> 2) % 5);
        let stream = [&(0x11 | version << 7).to_le_bytes(), tokens].concat();
        decode(
            Header::read(&stream).expect("the header is well-formed"),
            *choices,
            &stream,
        );
    }
}

fn timing(choices: u8) -> Timing {
    if choices & 1 == 0 {
        Timing::V016
    } else {
        Timing::V017
    }
}

fn decode(header: Header, choices: u8, stream: &[u8]) {
    let producer = if choices & 2 == 0 {
        Producer::Rocm
    } else {
        Producer::GraphicsDriver
    };
    let mut decoder = Decoder::new(
        header,
        DecodeOptions {
            se: 0,
            timing: timing(choices),
            producer,
        },
    );
    decoder.feed(stream);
    invariants::check(&decoder.finish());
}

/// Stitches a stream to a code object. The input is a byte for the timing and twice the object's
/// id, the stream's length in two bytes, the stream, and the ELF file.
pub fn stitch(input: &[u8]) {
    let [choices, low, high, rest @ ..] = input else {
        return;
    };
    let Some((stream, elf)) = rest.split_at_checked(u16::from_le_bytes([*low, *high]).into())
    else {
        return;
    };
    let elf = Bytes::copy_from_slice(elf);
    if let Ok(object) = CodeObject::parse(elf.clone())
        && let Ok(Some(lines)) = LineTable::of(&object)
    {
        object
            .entries()
            .take(8)
            .for_each(|address| _ = lines.at(address));
    }
    let (id, content) = (u64::from(choices >> 1), CodeLocation::Memory(elf));
    let trace = RawTrace {
        streams: vec![EngineStream {
            se: 0,
            name: String::new(),
            header: None,
            open: Box::new(move || Ok(Box::new(stream))),
        }],
        code_objects: vec![CodeSource {
            id,
            name: String::new(),
            content,
            load_addresses: Vec::new(),
            label: None,
        }],
        ..RawTrace::default()
    };
    let stopped = import_trace(
        trace,
        &RawOptions {
            timing: timing(*choices),
            ..RawOptions::default()
        },
        &mut Checker,
    );
    assert!(matches!(stopped, Err(Error::Usage(_))));
}

struct Checker;

impl Sink for Checker {
    fn push(&mut self, rows: Rows) -> Result<()> {
        match rows {
            Rows::Waves(waves) => {
                waves.iter().for_each(invariants::check_wave);
                assert!(
                    waves
                        .iter()
                        .all(|wave| wave.instructions.code_id.len() == wave.instructions.len())
                );
            }
            // What follows would start a disassembler for every input.
            Rows::Kernels(_) => return Err(Error::Usage(String::new())),
            _ => {}
        }
        Ok(())
    }
}
