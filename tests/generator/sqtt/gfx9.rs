//! gfx9 tokens: whole 16-bit words, typed by their low four bits.

use super::{Op, Place, Stream, TRACED_CU, pack};

const STALLED: u64 = 1;
pub const ISSUED: u64 = 2;
const COMPLETED: u64 = 3;

/// Longer quiet spells are bridged by a reset and a timestamp.
const LONGEST_STEPPED: u64 = 4096;

/// In register tokens, this bit stands for micro-engine 0.
const FIRST_ENGINE: (u64, u32) = (1, 7);

pub fn header(stream: &mut Stream) {
    stream.raw(
        pack([(0x11, 0), (5, 13), (15, 16), (TRACED_CU.into(), 20)]),
        64,
    );
}

fn misc(stream: &mut Stream, subtype: u64, steps: u64) {
    stream.raw(pack([(steps, 4), (subtype, 13)]), 16);
    stream.written += 4 * steps;
}

/// Writes time until at most `steps` of four cycles are left.
pub fn catch_up(stream: &mut Stream, steps: u64) {
    assert_eq!(stream.now % 4, 0, "gfx9 counts in fours");
    if stream.now - stream.written > LONGEST_STEPPED {
        if stream.origin.is_none() {
            // The first reset fixes the origin, and takes the clock back by one step.
            let origin = *stream.origin.insert(0x2000_1234_0000);
            misc(stream, 1, 2);
            stream.raw(pack([(1, 0), (origin + stream.written - 4, 16)]), 64);
        }
        misc(stream, 1, 255);
        stream.raw(
            pack([(1, 0), (stream.origin.unwrap() + stream.now, 16)]),
            64,
        );
        stream.written = stream.now;
    }
    while stream.now - stream.written > 4 * steps {
        misc(stream, 0, ((stream.now - stream.written) / 4).min(255));
    }
}

fn token(stream: &mut Stream, r#type: u64, bits: u32, fields: u128) {
    catch_up(stream, 1);
    stream.raw(
        fields | pack([(r#type, 0), ((stream.now - stream.written) / 4, 4)]),
        bits,
    );
    stream.written = stream.now;
}

fn notice(stream: &mut Stream, subtype: u64) {
    catch_up(stream, 0);
    misc(stream, subtype, 0);
}

fn anywhere(Place { cu, simd, slot }: Place) -> u128 {
    pack([(cu.into(), 6), (slot.into(), 10), (simd.into(), 14)])
}

fn on_traced_cu(place: Place) -> u128 {
    pack([(place.slot.into(), 5), (place.simd.into(), 9)])
}

pub fn register(stream: &mut Stream, address: u16, value: u32) {
    token(
        stream,
        2,
        64,
        pack([
            FIRST_ENGINE,
            (3, 10),
            (1, 15),
            (address.into(), 16),
            (value.into(), 32),
        ]),
    );
}

pub fn clock(stream: &mut Stream, ticks: u64) {
    let earlier = ticks.saturating_sub(100);
    for word in [5, earlier as u32, (earlier >> 32) as u32, ticks as u32] {
        register(stream, 0xc343, word);
    }
}

pub fn dispatch(stream: &mut Stream, registers: &[(u16, u32)]) {
    for &(register, value) in registers.iter().chain(&[(0, 1)]) {
        token(
            stream,
            15,
            48,
            pack([FIRST_ENGINE, (register.into(), 9), (value.into(), 16)]),
        );
    }
}

pub fn start(stream: &mut Stream, place: Place, count: u64) {
    token(stream, 3, 32, anywhere(place) | pack([(count, 22)]));
}

pub fn end(stream: &mut Stream, place: Place) {
    token(stream, 6, 16, anywhere(place));
}

pub fn status(stream: &mut Stream, place: Place, status: u64) {
    token(
        stream,
        13,
        32,
        pack([
            (place.simd.into(), 5),
            (status, 8 + 2 * u32::from(place.slot)),
        ]),
    );
}

pub fn kind(stream: &mut Stream, place: Place, kind: u16) {
    token(
        stream,
        10,
        16,
        on_traced_cu(place) | pack([(kind.into(), 11)]),
    );
}

pub fn stall(stream: &mut Stream, place: Place) {
    status(stream, place, STALLED);
}

pub fn run(stream: &mut Stream, place: Place, op: Op) {
    let number = match op {
        Op::Immediate => return status(stream, place, COMPLETED),
        Op::Smem => 0,
        Op::Salu => 1,
        Op::Buffer => 2,
        Op::Valu => 5,
        Op::Lds => 6,
        Op::Jump | Op::JumpTo(_) | Op::ReturnTo(_) => 7,
        Op::Taken => 12,
        Op::NotTaken => 13,
        Op::Global => 14,
        Op::Message | Op::Barrier | Op::EndProgram => 15,
        Op::Trap => 29,
        Op::Raw(number) => number,
    };
    status(stream, place, ISSUED);
    kind(stream, place, number);
    if op == Op::Barrier {
        status(stream, place, COMPLETED);
    }
}

pub fn jump_target(stream: &mut Stream, place: Place, address: u64) {
    token(
        stream,
        11,
        64,
        on_traced_cu(place) | pack([(address / 4, 16)]),
    );
}

pub fn ask_for_save(stream: &mut Stream) {
    notice(stream, 6);
}

pub fn lose_packets(stream: &mut Stream) {
    notice(stream, 2);
}

pub fn shader_data(stream: &mut Stream, place: Place, value: u32) {
    token(stream, 12, 48, anywhere(place) | pack([(value.into(), 16)]));
}

pub fn counters(stream: &mut Stream, cu: u8, bank: u8, values: [u16; 4]) {
    let [a, b, c, d] = values.map(u64::from);
    token(
        stream,
        14,
        64,
        pack([
            (cu.into(), 6),
            (bank.into(), 10),
            (a, 12),
            (b, 25),
            (c, 38),
            (d, 51),
        ]),
    );
}
