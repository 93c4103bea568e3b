//! The few messages of Perfetto's trace format that carry call stacks, and a reader of one packet at a time.

use std::io::{self, BufRead, BufReader, Read};

use flate2::read::ZlibDecoder;
use prost::Message;

/// The profiler's packets have a few kilobytes, and a batch of compressed ones half a MiB.
const MAX_PACKET_BYTES: u64 = 8 << 20;
/// Field 1, length-delimited: a file is a list of these.
const PACKET_TAG: u8 = 0x0a;

/// The part of a packet that says what a track is.
#[derive(Message)]
pub struct Declaration {
    #[prost(message, optional, tag = "60")]
    pub track: Option<Track>,
}

#[derive(Message)]
pub struct Track {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
    #[prost(bytes = "vec", tag = "10")]
    pub static_name: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<Thread>,
    #[prost(uint64, optional, tag = "5")]
    pub parent: Option<u64>,
}

#[derive(Message)]
pub struct Process {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
}

#[derive(Message)]
pub struct Thread {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
    #[prost(int64, optional, tag = "2")]
    pub tid: Option<i64>,
}

#[derive(Message)]
pub struct Packet {
    #[prost(message, optional, tag = "6")]
    pub snapshot: Option<Snapshot>,
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned: Option<Interned>,
    #[prost(uint32, tag = "13")]
    pub flags: u32,
    #[prost(bool, tag = "41")]
    pub state_cleared: bool,
    #[prost(uint32, optional, tag = "58")]
    pub clock: Option<u32>,
    #[prost(message, optional, tag = "59")]
    pub defaults: Option<Defaults>,
}

#[derive(Message)]
pub struct Snapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
}

#[derive(Message)]
pub struct Clock {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint64, tag = "2")]
    pub value: u64,
    #[prost(bool, tag = "3")]
    pub is_incremental: bool,
    #[prost(uint64, optional, tag = "4")]
    pub unit_ns: Option<u64>,
}

#[derive(Message)]
pub struct Defaults {
    #[prost(uint32, optional, tag = "58")]
    pub clock: Option<u32>,
    /// Only its track is set.
    #[prost(message, optional, tag = "11")]
    pub event: Option<TrackEvent>,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, repeated, packed = "false", tag = "3")]
    pub category_ids: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<Annotation>,
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, optional, tag = "10")]
    pub name_id: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub track: Option<u64>,
    #[prost(bytes = "vec", repeated, tag = "22")]
    pub categories: Vec<Vec<u8>>,
    #[prost(bytes = "vec", tag = "23")]
    pub name: Vec<u8>,
}

#[derive(Message)]
pub struct Annotation {
    #[prost(uint64, optional, tag = "1")]
    pub name_id: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub unsigned: Option<u64>,
    #[prost(bytes = "vec", tag = "6")]
    pub text: Vec<u8>,
    #[prost(uint64, optional, tag = "7")]
    pub pointer: Option<u64>,
    #[prost(bytes = "vec", tag = "10")]
    pub name: Vec<u8>,
}

#[derive(Message)]
pub struct Interned {
    #[prost(message, repeated, tag = "1")]
    pub categories: Vec<Entry>,
    #[prost(message, repeated, tag = "2")]
    pub names: Vec<Entry>,
    #[prost(message, repeated, tag = "3")]
    pub annotation_names: Vec<Entry>,
}

#[derive(Message)]
pub struct Entry {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub text: Vec<u8>,
}

#[derive(Message)]
struct Wrapper {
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
    pub fn new(file: impl Read + 'static) -> Self {
        Self {
            file: Box::new(BufReader::with_capacity(1 << 16, file)),
            inflating: None,
            bytes: Vec::new(),
        }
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
            let Some(compressed) = Wrapper::decode(&*self.bytes)?.compressed else {
                break;
            };
            self.inflating = Some(Box::new(BufReader::new(ZlibDecoder::new(io::Cursor::new(
                compressed,
            )))));
        }
        Ok(Some(M::decode(&*self.bytes)?))
    }
}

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
