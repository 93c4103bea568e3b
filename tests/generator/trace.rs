//! A made-up thread trace, and a seeded model of a tiled GEMM that produces one. No GPU ran any of
//! it.

use std::collections::VecDeque;

pub const KERNEL_SYMBOL: &str = "_Z14generated_gemmPKDF16_S0_Pfi";
pub const SOURCE_PATH: &str = "/generated/gemm.hip";
pub const SOURCE: &str = "\
// Generated for wavelake's tests. It was never compiled.
__global__ void generated_gemm(const half* a, const half* b, float* c, int k) {
    Tile sum = {};
    for (int step = 0; step < k; step += TILE) {
        Tile next_a = load(a, step), next_b = load(b, step);
        store_shared(next_a, next_b);
        __syncthreads();
        Tile tile_a = read_shared(0), tile_b = read_shared(1);
        sum = multiply_add(tile_a, tile_b, sum);
    }
    store(c, sum);
}
";
pub const COUNTER_NAMES: [&str; 5] = [
    "SQ_BUSY_CU_CYCLES",
    "SQ_VALU_MFMA_BUSY_CYCLES",
    "SQ_ACTIVE_INST_VALU",
    "SQ_ACTIVE_INST_LDS",
    "SQ_ACTIVE_INST_VMEM",
];
pub const SHADER_HZ: i64 = 2_000_000_000;
pub const GPU_HZ: i64 = 100_000_000;
pub const CODE_OBJECT_ID: i64 = 2;
pub const KERNEL_ADDRESS: i64 = 0x1600;
/// Line numbers of the loop's first and last instruction.
pub const LOOP_LINES: (usize, usize) = (5, 22);
pub const MFMAS_PER_ITERATION: usize = 6;

pub const SMEM: i64 = 1;
pub const SALU: i64 = 2;
pub const VMEM: i64 = 3;
pub const LDS: i64 = 5;
pub const VALU: i64 = 6;
pub const JUMP: i64 = 7;
pub const NEXT: i64 = 8;
pub const IMMED: i64 = 9;
pub const MESSAGE: i64 = 11;

pub const IDLE: i64 = 1;
pub const EXEC: i64 = 2;
pub const WAIT: i64 = 3;
pub const STALL: i64 = 4;

const MFMA: &str = "v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[12:13], a[0:3]";

/// (text, bytes, category, source line). Line number N is row N - 1.
const PROGRAM: [(&str, i64, i64, u32); 24] = [
    ("s_load_dwordx8 s[4:11], s[0:1], 0x0", 8, SMEM, 2),
    ("v_lshlrev_b32_e32 v1, 4, v0", 4, VALU, 2),
    ("s_mov_b32 s2, 0", 4, SALU, 3),
    ("s_waitcnt lgkmcnt(0)", 4, IMMED, 3),
    (
        "buffer_load_dwordx4 v[16:19], v1, s[4:7], s2 offen",
        8,
        VMEM,
        5,
    ),
    (
        "buffer_load_dwordx4 v[20:23], v1, s[8:11], s2 offen",
        8,
        VMEM,
        5,
    ),
    ("s_waitcnt vmcnt(0)", 4, IMMED, 6),
    ("ds_write_b128 v1, v[16:19]", 8, LDS, 6),
    ("ds_write_b128 v1, v[20:23] offset:4096", 8, LDS, 6),
    ("s_barrier", 4, IMMED, 7),
    ("ds_read_b128 v[8:11], v1", 8, LDS, 8),
    ("s_waitcnt lgkmcnt(0)", 4, IMMED, 8),
    (MFMA, 8, VALU, 9),
    (MFMA, 8, VALU, 9),
    (MFMA, 8, VALU, 9),
    (MFMA, 8, VALU, 9),
    (MFMA, 8, VALU, 9),
    (MFMA, 8, VALU, 9),
    ("v_add_u32_e32 v1, 64, v1", 4, VALU, 4),
    ("s_add_i32 s2, s2, 32", 4, SALU, 4),
    ("s_cmp_lt_i32 s2, s3", 4, SALU, 4),
    ("s_cbranch_scc1 65507", 4, JUMP, 4),
    (
        "buffer_store_dwordx4 a[0:3], v1, s[12:15], 0 offen",
        8,
        VMEM,
        11,
    ),
    ("s_endpgm", 4, MESSAGE, 12),
];

/// A static instruction. Its line number is its position in [`Trace::code`] plus 1.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: String,
    pub address: i64,
    /// Empty, `path:line`, or an inline chain.
    pub source: String,
}

#[derive(Clone, Debug, Default)]
pub struct Wave {
    pub se: i64,
    pub cu: i64,
    pub simd: i64,
    pub slot: i64,
    pub begin: i64,
    pub end: i64,
    /// Time, category, stall, duration, line number (0 for no address).
    pub instructions: Vec<[i64; 5]>,
    /// State, cycles.
    pub timeline: Vec<[i64; 2]>,
    /// Each execution of a wait, with its producers, as line numbers.
    pub waits: Vec<(i64, Vec<i64>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub kernel: String,
    pub code: Vec<Line>,
    pub waves: Vec<Wave>,
    /// Waves on other compute units, known only by their begin and end.
    pub other_waves: Vec<Wave>,
    pub counter_names: Vec<String>,
    /// Engine, then time, four values, compute unit and bank.
    pub counters: Vec<(i64, [i64; 7])>,
    /// Engine, then shader cycle and GPU ticks.
    pub clocks: Vec<(i64, [i64; 2])>,
    /// Path and content.
    pub sources: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Gemm {
    pub seed: u64,
    pub engines: i64,
    /// Traced in detail on each engine. Eight run at a time.
    pub waves: i64,
    pub iterations: usize,
    /// Least cycles from a global load to its data.
    pub memory_latency: i64,
}

impl Default for Gemm {
    fn default() -> Self {
        Self {
            seed: 1,
            engines: 2,
            waves: 8,
            iterations: 10,
            memory_latency: 400,
        }
    }
}

impl Gemm {
    pub fn trace(self) -> Trace {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut address = KERNEL_ADDRESS;
        let line = |&(text, bytes, _, line): &(&str, i64, i64, u32)| {
            address += bytes;
            Line {
                text: text.into(),
                address: address - bytes,
                source: format!("{SOURCE_PATH}:{line}"),
            }
        };
        let mut trace = Trace {
            kernel: KERNEL_SYMBOL.into(),
            code: PROGRAM.iter().map(line).collect(),
            counter_names: COUNTER_NAMES.map(Into::into).into(),
            sources: vec![(SOURCE_PATH.into(), SOURCE.into())],
            ..Trace::default()
        };
        for se in 0..self.engines {
            // Each engine counts from its own zero.
            let origin = 20_000 + 3_000 * se;
            let (first, mut free_from) = (trace.waves.len(), [origin; 8]);
            for place in (0..self.waves).map(|n| n % 8) {
                let begin = free_from[place as usize] + 8 * rng.i64(2..12);
                let wave = self.run(
                    Wave {
                        se,
                        cu: 1,
                        simd: place % 4,
                        slot: place / 4,
                        begin,
                        ..Wave::default()
                    },
                    &mut rng,
                );
                free_from[place as usize] = (wave.end + 7) / 8 * 8;
                let Wave {
                    simd, slot, end, ..
                } = wave;
                trace.other_waves.push(Wave {
                    se,
                    cu: 2,
                    simd,
                    slot,
                    begin: begin + 8,
                    end: end + 8,
                    ..Wave::default()
                });
                trace.waves.push(wave);
            }
            let samples = counter_samples(&trace.waves[first..], origin);
            trace
                .counters
                .extend(samples.into_iter().map(|sample| (se, sample)));
            let sample = |cycle: i64| {
                (
                    se,
                    [origin + cycle, 5_000_000_000 + cycle / (SHADER_HZ / GPU_HZ)],
                )
            };
            trace.clocks.extend([
                sample(-10_000),
                sample((free_from.iter().max().unwrap() - origin + 1_000) / 20 * 20),
            ]);
        }
        trace
    }

    fn run(self, mut wave: Wave, rng: &mut fastrand::Rng) -> Wave {
        let (head, tail) = LOOP_LINES;
        let body = (0..self.iterations).flat_map(|_| head..=tail);
        let lines: Vec<_> = (1..head)
            .chain(body)
            .chain(tail + 1..=PROGRAM.len())
            .collect();
        // (line, when its data arrives), for vmcnt and lgkmcnt.
        let mut pending = [VecDeque::new(), VecDeque::new()];
        let (mut now, mut matrix_free) = (wave.begin + 32, 0);
        wave.timeline.push([IDLE, 32]);
        for (n, &line) in lines.iter().enumerate() {
            let (text, _, mut category, _) = PROGRAM[line - 1];
            let stall = if text.starts_with("s_waitcnt") {
                let retired: Vec<(i64, i64)> = pending[usize::from(text.contains("lgkm"))]
                    .drain(..)
                    .collect();
                wave.waits
                    .push((line as i64, retired.iter().map(|&(line, _)| line).collect()));
                retired
                    .iter()
                    .map(|&(_, arrives)| arrives - now)
                    .fold(4, i64::max)
            } else if text == MFMA {
                let stall = (matrix_free - now).max(0);
                matrix_free = now + stall + 16;
                stall
            } else {
                4 * rng.i64(
                    0..if text == "s_barrier" {
                        24
                    } else if category == VMEM {
                        6
                    } else {
                        1
                    },
                )
            };
            let duration = if category == IMMED {
                stall.max(4)
            } else {
                stall + 4
            };
            match category {
                VMEM => pending[0].push_back((
                    line as i64,
                    now + duration + self.memory_latency + 4 * rng.i64(0..40),
                )),
                SMEM | LDS => {
                    pending[1].push_back((line as i64, now + duration + 64 + 4 * rng.i64(0..8)))
                }
                JUMP if lines[n + 1] != head => category = NEXT,
                _ => {}
            }
            wave.instructions
                .push([now, category, stall, duration, line as i64]);
            // A taken branch leaves a gap while the next instruction is fetched.
            let gap = if category == JUMP { 12 } else { 0 };
            for (state, cycles) in [
                (if category == IMMED { WAIT } else { STALL }, stall),
                (EXEC, duration - stall + gap),
            ] {
                match wave.timeline.last_mut() {
                    Some([last, total]) if *last == state => *total += cycles,
                    _ if cycles > 0 => wave.timeline.push([state, cycles]),
                    _ => {}
                }
            }
            now += duration + gap;
        }
        wave.end = now;
        wave
    }
}

/// Counts what the waves did in each interval. The two banks are sampled at different cycles, as on
/// hardware.
fn counter_samples(waves: &[Wave], origin: i64) -> Vec<[i64; 7]> {
    const INTERVAL: i64 = 512;
    let end = waves.iter().map(|wave| wave.end).max().unwrap_or(origin);
    let mut counts = vec![[0; 5]; ((end - origin) / INTERVAL + 1) as usize];
    for &[time, category, stall, _, line] in waves.iter().flat_map(|wave| &wave.instructions) {
        let counts = &mut counts[((time + stall - origin) / INTERVAL) as usize];
        counts[1] += 16 * i64::from(PROGRAM[line as usize - 1].0 == MFMA);
        for (count, counted) in counts[2..].iter_mut().zip([VALU, LDS, VMEM]) {
            *count += i64::from(category == counted);
        }
    }
    let samples = counts
        .into_iter()
        .zip(1..)
        .flat_map(|([_, matrix, valu, lds, vmem], n)| {
            let time = origin + n * INTERVAL;
            [
                [
                    time,
                    INTERVAL.min(end + INTERVAL - time),
                    matrix,
                    valu,
                    lds,
                    1,
                    0,
                ],
                [time + 8, vmem, 0, 0, 0, 1, 1],
            ]
        });
    samples.collect()
}
