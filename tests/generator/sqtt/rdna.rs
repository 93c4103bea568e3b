//! RDNA tokens: whole nibbles (on gfx1250, bytes), typed by a prefix, most with a few bits of time
//! delta.

use super::Gpu::{Gfx10, Gfx11, Gfx12, Gfx1250};
use super::{Op, Place, Stream, TRACED_CU, pack};

/// A token's prefix and length, and the position and width of its delta.
type Format = (u64, u32, (u32, u32));

pub fn header(stream: &mut Stream) {
    let version = stream.gpu as u64 + 1;
    let omits_barrier_waits = u64::from(stream.gpu == Gfx12);
    stream.raw(
        pack([
            (0x11, 0),
            (version, 7),
            (TRACED_CU.into(), 15),
            (6, 28),
            (omits_barrier_waits, 59),
        ]),
        64,
    );
}

fn timestamp(stream: &mut Stream, value: u64, realtime: bool, lost: bool) {
    let (realtime, lost) = (u64::from(realtime), u64::from(lost));
    match stream.gpu {
        Gfx10 => stream.raw(pack([(1, 0), (1 + realtime, 14), (value, 16)]), 64),
        Gfx11 => stream.raw(pack([(1, 0), (lost, 8), (realtime, 9), (value, 12)]), 48),
        _ => stream.raw(pack([(1, 0), (realtime, 7), (lost, 8), (value, 12)]), 64),
    };
}

/// Writes time until at most `cycles` are left.
pub fn catch_up(stream: &mut Stream, cycles: u64) {
    let gap = stream.now - stream.written;
    if gap <= cycles {
        return;
    }
    match (stream.gpu, gap) {
        (Gfx1250, ..=16) => _ = stream.raw(pack([(0b1110, 0), (gap - 1, 4)]), 8),
        (Gfx1250, ..=255) => _ = stream.raw(pack([(0b1010_0110, 0), (gap, 8)]), 16),
        (_, 4..=19) => _ = stream.raw(pack([(0b1000, 0), (gap - 4, 4)]), 8),
        (Gfx10 | Gfx11 | Gfx12, ..=511) => _ = stream.raw(pack([(0b101_0001, 0), (gap, 7)]), 24),
        _ => timestamp(stream, gap, false, false),
    }
    stream.written = stream.now;
}

fn token(stream: &mut Stream, (prefix, bits, (position, width)): Format, fields: u128) {
    catch_up(stream, (1 << width) - 1);
    stream.raw(
        fields | pack([(prefix, 0), (stream.now - stream.written, position)]),
        bits,
    );
    stream.written = stream.now;
}

/// The shader array, SIMD and work-group processor from bit `first` on, and the slot.
fn anywhere(Place { cu, simd, slot }: Place, first: u32, slot_position: u32) -> u128 {
    let (array, wgp) = (u64::from(cu / 128), u64::from(cu % 128));
    pack([
        (array, first),
        (simd.into(), first + 1),
        (wgp, first + 3),
        (slot.into(), slot_position),
    ])
}

pub fn register(stream: &mut Stream, address: u16, value: u32) {
    token(
        stream,
        (0b1001, 64, (4, 3)),
        pack([(address.into(), 16), (value.into(), 32)]),
    );
}

pub fn clock(stream: &mut Stream, ticks: u64) {
    catch_up(stream, 0);
    timestamp(stream, ticks, true, false);
}

pub fn dispatch(stream: &mut Stream, registers: &[(u16, u32)]) {
    for &(register, value) in registers {
        token(
            stream,
            (0b1001, 64, (4, 3)),
            pack([(1, 15), (register.into(), 16), (value.into(), 32)]),
        );
    }
    token(
        stream,
        (0b111_0001, 64, (7, 3)),
        pack([(2, 18), (0x8001, 20)]),
    );
}

pub fn start(stream: &mut Stream, place: Place, count: u64) {
    let slot_position = if stream.gpu < Gfx12 { 13 } else { 15 };
    token(
        stream,
        (0b01100, 32, (5, 2)),
        anywhere(place, 7, slot_position) | pack([(count, 25)]),
    );
}

pub fn end(stream: &mut Stream, place: Place) {
    match stream.gpu {
        Gfx1250 => token(stream, (0b100_0001, 24, (7, 3)), anywhere(place, 10, 17)),
        _ => token(stream, (0b10101, 20, (5, 3)), anywhere(place, 8, 15)),
    }
}

/// Before gfx12 the token comes a cycle late, so the stall is decoded as beginning one cycle before
/// the present.
pub fn stall(stream: &mut Stream, place: Place) {
    token(
        stream,
        (0b10100, 24, (5, 3)),
        pack([(1, 8 + u32::from(place.slot))]),
    );
}

pub fn run(stream: &mut Stream, place: Place, op: Op) {
    let slot = u64::from(place.slot);
    let number = match op {
        Op::EndProgram => return,
        Op::Immediate if stream.gpu == Gfx1250 => {
            return token(stream, (0b1101, 16, (7, 3)), pack([(slot, 10)]));
        }
        Op::Immediate => return token(stream, (0b1101, 12, (4, 3)), pack([(slot, 7)])),
        Op::Valu if stream.gpu < Gfx1250 => {
            return token(stream, (0b011, 12, (3, 3)), pack([(slot, 7)]));
        }
        Op::Valu if recent_valu(stream, place.slot) => return,
        Op::Valu => 10,
        Op::Salu => 0,
        Op::Smem => 1,
        Op::Taken => 3,
        Op::NotTaken => 4,
        Op::Jump | Op::JumpTo(_) => 5,
        Op::Trap => 6,
        Op::Message => 9,
        Op::Barrier => 19,
        Op::Global => 35,
        Op::Lds => 41,
        Op::Buffer => 47,
        Op::ReturnTo(_) => 117,
        Op::Raw(number) => number.into(),
    };
    match stream.gpu {
        Gfx1250 => token(
            stream,
            (0b0010, 24, (4, 2)),
            pack([(slot, 7), (number, 12)]),
        ),
        Gfx12 => token(stream, (0b010, 20, (3, 3)), pack([(slot, 7), (number, 12)])),
        _ => token(stream, (0b010, 20, (4, 3)), pack([(slot, 8), (number, 13)])),
    }
    if (10..=14).contains(&number) {
        make_most_recent(stream, place.slot);
    }
}

fn make_most_recent(stream: &mut Stream, slot: u8) {
    stream.recent.retain(|&other| other != slot);
    stream.recent.insert(0, slot);
}

/// Writes gfx1250's one-byte VALU token, if the slot is recent enough for it and a cycle has
/// passed.
fn recent_valu(stream: &mut Stream, slot: u8) -> bool {
    let position = stream.recent.iter().position(|&other| other == slot);
    let Some(&(first, longest)) =
        position.and_then(|index| [(0, 4), (4, 4), (8, 4), (12, 2), (14, 2)].get(index))
    else {
        return false;
    };
    let delta = (stream.now - stream.written).min(longest);
    if delta == 0 {
        return false;
    }
    stream.now -= delta;
    catch_up(stream, 0);
    stream
        .after(delta)
        .raw(pack([(0b011, 0), (first + delta - 1, 4)]), 8);
    stream.written = stream.now;
    make_most_recent(stream, slot);
    true
}

pub fn jump_target(stream: &mut Stream, place: Place, address: u64) {
    let bits = if stream.gpu < Gfx12 { 64 } else { 72 };
    token(
        stream,
        (0b010_0001, bits, (8, 3)),
        pack([(place.slot.into(), 11), (address / 4, 16)]),
    );
}

pub fn ask_for_save(stream: &mut Stream) {
    token(
        stream,
        (0b101_0001, 24, (7, 3)),
        pack([(1, if stream.gpu == Gfx1250 { 12 } else { 19 })]),
    );
}

pub fn lose_packets(stream: &mut Stream) {
    catch_up(stream, 0);
    match stream.gpu {
        Gfx10 => token(stream, (0b101_0001, 24, (7, 9)), pack([(1, 16)])),
        _ => timestamp(stream, 0, false, true),
    }
}

pub fn shader_data(stream: &mut Stream, place: Place, value: u32) {
    match stream.gpu {
        Gfx10 | Gfx11 => token(
            stream,
            (0b00110, 52, (5, 3)),
            anywhere(place, 8, 15) | pack([(value.into(), 20)]),
        ),
        _ => token(
            stream,
            (0b000_0110, 56, (7, 3)),
            anywhere(place, 10, 17) | pack([(value.into(), 22)]),
        ),
    }
}
