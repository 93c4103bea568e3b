//! A seeded, busy trace of any size: many waves that run the same instructions, interleaved as on a
//! GPU.

use std::io::{self, Write};

use super::{Gpu, Op, Place, Stream, TRACED_CU};

/// So much is generated. Longer traces repeat it, later in time, which keeps a gigabyte quick to
/// write.
const PERIOD_BYTES: u64 = 1 << 20;

const SLOTS_PER_SIMD: u8 = 8;

/// ```text
/// let mut prologue = Stream::new(Gpu::Gfx9);
/// prologue.enable_markers().load_code_object(1, base, size).dispatch(base + entry);
/// let waves = Workload { seed: 1, ops: &ops, bytes: 1 << 30 }.write(prologue, &mut file)?;
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Workload<'a> {
    pub seed: u64,
    /// All that one wave executes before `s_endpgm`, with loops unrolled. A wave has one record
    /// more than this.
    pub ops: &'a [Op],
    /// The trace ends with the first whole round of waves that reaches this size.
    pub bytes: u64,
}

impl Workload<'_> {
    /// Writes `stream`, then the waves. Returns how many of them are traced in detail.
    pub fn write(&self, mut stream: Stream, output: &mut impl Write) -> io::Result<u64> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let (mut written, mut waves) = (0, 0);
        output.write_all(&stream.finish())?;
        let mut rounds: Vec<(Vec<u8>, u64)> = Vec::new();
        while written < self.bytes.min(PERIOD_BYTES) {
            let count = self.round(&mut stream, &mut random);
            rounds.push((stream.finish(), count));
            written += rounds[rounds.len() - 1].0.len() as u64;
        }
        written = 0;
        for (bytes, count) in rounds.iter().cycle() {
            output.write_all(bytes)?;
            (written, waves) = (written + bytes.len() as u64, waves + count);
            if written >= self.bytes {
                break;
            }
        }
        Ok(waves)
    }

    /// Runs one wave in each traced slot, and as many on another compute unit.
    fn round(&self, stream: &mut Stream, random: &mut fastrand::Rng) -> u64 {
        let simds = if stream.gpu == Gpu::Gfx9 { 4 } else { 1 };
        let places = (0..simds).flat_map(|simd| {
            (0..SLOTS_PER_SIMD).map(move |slot| Place {
                cu: TRACED_CU,
                simd,
                slot,
            })
        });
        let mut waves: Vec<_> = places
            .map(|place| (place, self.ops.iter().chain(&[Op::EndProgram]), 0))
            .collect();
        let count = waves.len() as u64;
        // A round must not depend on the one before it.
        stream.recent.clear();
        for &(place, ..) in &waves {
            stream.after(4).start(place).start(Place {
                cu: TRACED_CU + 1,
                ..place
            });
        }
        let mut turn = 0;
        while !waves.is_empty() {
            // A wave tends to issue a few instructions in a row.
            turn = if random.u8(..3) == 0 {
                random.usize(..waves.len())
            } else {
                turn % waves.len()
            };
            let (place, ops, busy_until) = &mut waves[turn];
            stream.at((stream.now() + 4 * random.u64(..2)).max(*busy_until));
            match ops.next() {
                Some(&op) => {
                    if matches!(op, Op::Valu | Op::Lds | Op::Buffer | Op::Global)
                        && random.u8(..5) == 0
                    {
                        stream.after(4).stall(*place).after(4 * random.u64(1..6));
                    }
                    *busy_until = stream.run(*place, op).now() + 4;
                }
                None => {
                    stream.end(*place).end(Place {
                        cu: TRACED_CU + 1,
                        ..*place
                    });
                    _ = waves.swap_remove(turn);
                }
            }
        }
        count
    }
}
