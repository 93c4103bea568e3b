//! Reads a Perfetto trace one packet at a time.

use std::io::{self, BufRead, BufReader, Read};

use flate2::read::ZlibDecoder;
use prost::Message;

use crate::model::InputFile;
use crate::{Error, Result};

/// The profiler's packets have a few kilobytes, and a batch of compressed ones half a MiB.
const MAX_PACKET_BYTES: u64 = 8 << 20;
const BUFFER_BYTES: usize = 1 << 16;
/// The tag of field 1, length-delimited. A file is a list of such fields.
const PACKET_TAG: u8 = 0x0a;

#[derive(Message)]
struct CompressedPacket {
    /// More packets, deflated.
    #[prost(bytes = "vec", optional, tag = "50")]
    compressed: Option<Vec<u8>>,
}

pub struct Packets {
    file: Box<dyn BufRead>,
    inflating: Option<Box<dyn BufRead>>,
    bytes: Vec<u8>,
}

impl Packets {
    pub fn open(file: &InputFile) -> Result<Self> {
        let bytes = file
            .open()
            .map_err(Error::io("read", file.path.display()))?;
        Ok(Self {
            file: Box::new(BufReader::with_capacity(BUFFER_BYTES, bytes)),
            inflating: None,
            bytes: Vec::new(),
        })
    }

    /// The remaining packets, up to the end or to the first that cannot be read.
    pub fn until_damage<M: Message + Default>(mut self) -> impl Iterator<Item = M> {
        std::iter::from_fn(move || self.next().unwrap_or_default()).fuse()
    }

    /// The fields of the next packet that `M` declares.
    pub fn next<M: Message + Default>(&mut self) -> io::Result<Option<M>> {
        loop {
            if let Some(inner) = &mut self.inflating {
                if read_packet(inner, &mut self.bytes)? {
                    break;
                }
                self.inflating = None;
            }
            if !read_packet(&mut self.file, &mut self.bytes)? {
                return Ok(None);
            }
            let Some(compressed) = CompressedPacket::decode(&*self.bytes)?.compressed else {
                break;
            };
            self.inflating = Some(Box::new(BufReader::new(ZlibDecoder::new(io::Cursor::new(
                compressed,
            )))));
        }
        Ok(Some(M::decode(&*self.bytes)?))
    }
}

/// Puts the next packet into `bytes`. Returns false at the end of the source.
fn read_packet(source: &mut dyn BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let cut_off = || io::Error::other("it ends within a packet");
    let mut input = (&mut *source).bytes();
    // omnitrace leaves a NUL where it joins the parts of a trace.
    match input.find(|byte| !matches!(byte, Ok(0))).transpose()? {
        None => return Ok(false),
        Some(PACKET_TAG) => {}
        Some(_) => return Err(io::Error::other("something other than a packet follows")),
    }
    let mut length = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.next().ok_or_else(cut_off)??;
        length |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    if length > MAX_PACKET_BYTES {
        return Err(io::Error::other(format!(
            "a packet claims more than {} MiB",
            MAX_PACKET_BYTES >> 20
        )));
    }
    bytes.clear();
    if (source.take(length).read_to_end(bytes)? as u64) < length {
        Err(cut_off())
    } else {
        Ok(true)
    }
}
