//! Writes generated thread-trace streams, for every generation. It shares no code with the decoder.
//!
//! ```text
//! let mut stream = Stream::new(Gpu::Gfx9);
//! stream.enable_markers().load_code_object(1, 0x7f00_0000_0000, 0x2000);
//! stream.dispatch(0x7f00_0000_1000);
//! stream.at(100).wave(slot(0), &[Op::Smem, Op::Immediate, Op::Valu]); // a whole wave at once
//! stream.at(200).start(slot(1)).at(220).stall(slot(1));
//! stream.at(240).run(slot(1), Op::Lds).at(260).end(slot(1));
//! std::fs::write(path, stream.finish())
//! ```
//!
//! Time moves only through `at`, `after` and `wave`. Use multiples of 4, which is all that gfx9 can
//! express.

mod gfx9;
mod rdna;
mod workload;

pub use workload::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gpu {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

impl Gpu {
    pub const ALL: [Self; 5] = [
        Self::Gfx9,
        Self::Gfx10,
        Self::Gfx11,
        Self::Gfx12,
        Self::Gfx1250,
    ];
}

/// The compute unit (on RDNA, the work-group processor) traced in detail. RDNA traces only its SIMD
/// 0.
pub const TRACED_CU: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
}

/// A slot, 0 to 9, of a SIMD that is traced in detail.
pub const fn slot(slot: u8) -> Place {
    Place {
        cu: TRACED_CU,
        simd: 0,
        slot,
    }
}

/// An executed instruction, as far as a trace tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Smem,
    Salu,
    Valu,
    /// `buffer_*`
    Buffer,
    /// `global_*`, which gfx9 reports as FLAT and RDNA as VMEM.
    Global,
    Lds,
    Taken,
    NotTaken,
    /// `s_setpc` or `s_swappc`, followed at once by the address that it goes to.
    JumpTo(u64),
    /// The same without the address, which `Stream::jump_target` can send later.
    Jump,
    /// `s_waitcnt`, `s_nop` and the like, at the moment they complete.
    Immediate,
    /// `s_sendmsg`, or on gfx12 `s_barrier_signal`.
    Message,
    /// `s_barrier`, left in the cycle in which it is reached. For a longer one on gfx9, run
    /// `Message` and then `Immediate`.
    Barrier,
    /// `s_endpgm`, which leaves no token on RDNA.
    EndProgram,
    /// Entry to the trap handler.
    Trap,
    /// The return from a trap or context-save handler, with the address at which the wave goes on.
    ReturnTo(u64),
    /// The hardware's own number: a kind on gfx9, an op on RDNA.
    Raw(u16),
}

pub struct Stream {
    gpu: Gpu,
    bytes: Vec<u8>,
    /// The last byte's high nibble is still free.
    half_full: bool,
    /// The time of the next token, and of the last one written.
    now: u64,
    written: u64,
    /// gfx9: the timestamp of cycle 0, once one has been written.
    origin: Option<u64>,
    /// gfx1250: the slots that ran vector instructions, the latest first.
    recent: Vec<u8>,
}

/// Calls the method of that name in the GPU's family.
macro_rules! encode {
    ($stream:ident.$method:ident($($argument:expr),*)) => {{
        let stream = &mut *$stream;
        match stream.gpu {
            Gpu::Gfx9 => gfx9::$method(stream, $($argument),*),
            _ => rdna::$method(stream, $($argument),*),
        }
        stream
    }};
}

const NOTICE_REGISTER: u16 = 0xc342;

impl Stream {
    /// A stream with its header. On gfx12 that says that barrier waits may leave no token, as real
    /// ones do.
    pub fn new(gpu: Gpu) -> Self {
        let mut new = Self::without_header(gpu);
        let stream = &mut new;
        encode!(stream.header());
        new
    }

    /// As gfx9 streams are in `.rgp` files.
    pub fn without_header(gpu: Gpu) -> Self {
        Self {
            gpu,
            bytes: Vec::new(),
            half_full: false,
            now: 0,
            written: 0,
            origin: None,
            recent: Vec::new(),
        }
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn at(&mut self, cycle: u64) -> &mut Self {
        assert!(cycle >= self.now, "cycle {cycle} is before {}", self.now);
        self.now = cycle;
        self
    }

    pub fn after(&mut self, cycles: u64) -> &mut Self {
        self.at(self.now + cycles)
    }

    /// Appends any `bits`, a multiple of 4.
    pub fn raw(&mut self, token: u128, bits: u32) -> &mut Self {
        for nibble in (0..bits / 4).map(|index| (token >> (4 * index)) as u8 & 15) {
            match self.bytes.last_mut() {
                Some(last) if self.half_full => *last |= nibble << 4,
                _ => self.bytes.push(nibble),
            }
            self.half_full = !self.half_full;
        }
        self
    }

    /// The bytes so far, up to the present cycle and padded to a whole byte. The stream can go on
    /// afterwards.
    pub fn finish(&mut self) -> Vec<u8> {
        encode!(self.catch_up(0));
        self.half_full = false;
        std::mem::take(&mut self.bytes)
    }

    /// Writes a register outside the compute block. Markers go to 0xc342 and 0xc343.
    pub fn register(&mut self, address: u16, value: u32) -> &mut Self {
        encode!(self.register(address, value))
    }

    /// The word that ROCm sends before its markers.
    pub fn enable_markers(&mut self) -> &mut Self {
        self.register(NOTICE_REGISTER, 0x434f_5200)
    }

    /// Announces an object that is loaded while the trace runs.
    pub fn load_code_object(&mut self, id: u32, address: u64, size: u64) -> &mut Self {
        self.code_object(id << 2, address, size)
    }

    /// Announces an object that was loaded before the trace began.
    pub fn preload_code_object(&mut self, id: u32, address: u64, size: u64) -> &mut Self {
        self.code_object(id << 2 | 2, address, size)
    }

    pub fn unload_code_object(&mut self, id: u32) -> &mut Self {
        self.notice_field(0, id << 2 | 1)
    }

    fn code_object(&mut self, commit: u32, address: u64, size: u64) -> &mut Self {
        self.notice_field(2, address as u32)
            .notice_field(3, (address >> 32) as u32);
        self.notice_field(1, size as u32)
            .notice_field(4, (size >> 32) as u32)
            .notice_field(0, commit)
    }

    fn notice_field(&mut self, field: u32, value: u32) -> &mut Self {
        self.register(NOTICE_REGISTER, field << 8 | 4)
            .register(NOTICE_REGISTER, value)
    }

    /// Tells the rate of the constant-rate clock.
    pub fn clock_khz(&mut self, khz: u32) -> &mut Self {
        self.register(NOTICE_REGISTER, khz << 12 | 6)
    }

    /// A reading of the constant-rate clock.
    pub fn clock(&mut self, ticks: u64) -> &mut Self {
        encode!(self.clock(ticks))
    }

    /// Launches the kernel at `entry`, a multiple of 256, with 64 threads to a group. Later waves
    /// run it.
    pub fn dispatch(&mut self, entry: u64) -> &mut Self {
        assert_eq!(entry % 256, 0, "kernels start at multiples of 256");
        encode!(self.dispatch(&[
            (7, 64),
            (8, 1),
            (9, 1),
            (0xc, (entry >> 8) as u32),
            (0xd, (entry >> 40) as u32)
        ]))
    }

    pub fn start(&mut self, place: Place) -> &mut Self {
        encode!(self.start(place, 64))
    }

    /// The end token alone. A real wave runs `Op::EndProgram` first.
    pub fn end(&mut self, place: Place) -> &mut Self {
        encode!(self.end(place))
    }

    /// The wave's next instruction is ready, and cannot issue yet.
    pub fn stall(&mut self, place: Place) -> &mut Self {
        encode!(self.stall(place))
    }

    pub fn run(&mut self, place: Place, op: Op) -> &mut Self {
        encode!(self.run(place, op));
        match op {
            Op::JumpTo(address) | Op::ReturnTo(address) => self.jump_target(place, address),
            _ => self,
        }
    }

    pub fn jump_target(&mut self, place: Place, address: u64) -> &mut Self {
        encode!(self.jump_target(place, address))
    }

    /// A whole wave from the present cycle on: its start, `ops`, `s_endpgm` and its end, 8 cycles
    /// apart.
    pub fn wave(&mut self, place: Place, ops: &[Op]) -> &mut Self {
        self.start(place);
        for &op in ops.iter().chain(&[Op::EndProgram]) {
            self.after(8).run(place, op);
        }
        self.after(8).end(place)
    }

    /// The wave is saved to memory.
    pub fn save(&mut self, place: Place) -> &mut Self {
        encode!(self.ask_for_save());
        encode!(self.start(place, 66))
    }

    /// The wave comes back. It is in the handler until it runs `Op::ReturnTo`.
    pub fn restore(&mut self, place: Place) -> &mut Self {
        encode!(self.start(place, 68))
    }

    /// `s_ttracedata`'s value.
    pub fn shader_data(&mut self, place: Place, value: u32) -> &mut Self {
        encode!(self.shader_data(place, value))
    }

    /// The hardware's notice that it dropped packets.
    pub fn lose_packets(&mut self) -> &mut Self {
        encode!(self.lose_packets())
    }

    /// gfx9 only: a sample of four 13-bit counters.
    pub fn counters(&mut self, cu: u8, bank: u8, values: [u16; 4]) -> &mut Self {
        gfx9::counters(self, cu, bank, values);
        self
    }

    /// gfx9 only: the first of an instruction's two tokens.
    pub fn issue_only(&mut self, place: Place) -> &mut Self {
        gfx9::status(self, place, gfx9::ISSUED);
        self
    }

    /// gfx9 only: the second.
    pub fn kind_only(&mut self, place: Place, kind: u16) -> &mut Self {
        gfx9::kind(self, place, kind);
        self
    }
}

/// Joins fields, each given with the position of its lowest bit.
fn pack<const N: usize>(fields: [(u64, u32); N]) -> u128 {
    fields.into_iter().fold(0, |token, (value, position)| {
        token | u128::from(value) << position
    })
}
