//! The few messages of Perfetto's trace format that carry call stacks and clocks.

use prost::Message;

/// Values of [`TrackEvent::kind`].
pub const SLICE_BEGIN: i32 = 1;
pub const SLICE_END: i32 = 2;
pub const COUNTER: i32 = 4;

/// The bit of [`Packet::flags`] that resets the sequence's interned names and defaults.
pub const STATE_CLEARED: u32 = 1;

/// The [`ClockReading::id`] of the wall clock, which counts nanoseconds since 1970 in UTC.
pub const CLOCK_REALTIME: u32 = 1;

/// The part of a packet that says what a track is.
#[derive(Message)]
pub struct TrackPacket {
    #[prost(message, optional, tag = "60")]
    pub track: Option<TrackDescriptor>,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
    #[prost(bytes = "vec", tag = "10")]
    pub static_name: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = "5")]
    pub parent: Option<u64>,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
}

#[derive(Message)]
pub struct ThreadDescriptor {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
    #[prost(int64, optional, tag = "2")]
    pub tid: Option<i64>,
}

#[derive(Message)]
pub struct Packet {
    #[prost(message, optional, tag = "6")]
    pub snapshot: Option<ClockSnapshot>,
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned: Option<InternedData>,
    #[prost(uint32, tag = "13")]
    pub flags: u32,
    #[prost(bool, tag = "41")]
    pub state_cleared: bool,
    #[prost(uint32, optional, tag = "58")]
    pub clock: Option<u32>,
    #[prost(message, optional, tag = "59")]
    pub defaults: Option<PacketDefaults>,
}

#[derive(Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<ClockReading>,
}

#[derive(Message)]
pub struct ClockReading {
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
pub struct PacketDefaults {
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
pub struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub categories: Vec<InternedText>,
    #[prost(message, repeated, tag = "2")]
    pub names: Vec<InternedText>,
    #[prost(message, repeated, tag = "3")]
    pub annotation_names: Vec<InternedText>,
}

#[derive(Message)]
pub struct InternedText {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub text: Vec<u8>,
}
