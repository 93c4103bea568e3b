//! One generated `.rgp` capture, in either container.

/// The rate of the GPU's constant clock.
pub const GPU_HZ: u64 = 100_000_000;
const PCI: u64 = 0x300;
const HASH: [u64; 2] = [0x1122_3344_5566_7788, 0x0bad_cafe_0bad_cafe];
/// The hash by which a bind marker names the one pipeline, which is called `blur`.
pub const API_HASH: u64 = 0xA11;

// Types of classic chunk.
const ASIC: u64 = 0;
const SQTT_DESCRIPTION: u64 = 1;
const SQTT_DATA: u64 = 2;
const API: u64 = 3;
const QUEUE_EVENTS: u64 = 5;
const CALIBRATION: u64 = 6;
const CPU: u64 = 7;
const RAW_SPM: u64 = 8;
const CODE_OBJECTS: u64 = 9;
const LOADS: u64 = 10;
const PIPELINES: u64 = 11;
const NOT_YET_INVENTED: u64 = 77;
const DERIVED_SPM: u64 = 128;

#[derive(Clone)]
pub struct Rgp {
    /// 9 to 12.
    pub gfx_ip: u64,
    /// Adds a chunk that says the program used HIP.
    pub is_hip: bool,
    /// The active compute units of each shader array.
    pub cu_mask: Vec<u16>,
    /// RDF may leave it out.
    pub cpu_hz: Option<u64>,
    /// CPU ticks and GPU ticks.
    pub calibrations: Vec<(u64, u64)>,
    /// CPU ticks at the submit, and GPU ticks at the start and the end.
    pub submits: Vec<[u64; 3]>,
    /// Shader engine, the unit traced in detail, and the tokens.
    pub streams: Vec<(u64, u64, Vec<u8>)>,
    /// Load address and ELF file.
    pub code_object: Option<(u64, Vec<u8>)>,
    pub spm_ticks: Vec<u64>,
    /// Block, instance and event, with a value for each of `spm_ticks`.
    pub raw_counters: Vec<([u64; 3], Vec<u16>)>,
    /// The values of the derived counter `L2 hit` and of its component `Hits`.
    pub derived_counters: Option<[Vec<f64>; 2]>,
}

/// A record of `size` bytes with little-endian (offset, width, value) fields.
fn record(size: usize, fields: &[(usize, usize, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for &(at, width, value) in fields {
        bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    bytes
}

fn with_text(mut record: Vec<u8>, at: usize, text: &str) -> Vec<u8> {
    record[at..at + text.len()].copy_from_slice(text.as_bytes());
    record
}

fn words(values: &[u64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|&value| (value as u32).to_le_bytes())
        .collect()
}

fn longs(values: &[u64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn shorts(values: &[u16]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn floats(values: &[f64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

impl Rgp {
    /// An empty trace. Between its two calibrations, the host's clock gains 100 ns on the GPU's in
    /// 1 ms.
    pub fn example() -> Self {
        Self {
            gfx_ip: 11,
            is_hip: false,
            cu_mask: vec![],
            cpu_hz: Some(1_000_000_000),
            calibrations: vec![(1_000_000, 500_000), (2_000_100, 600_000)],
            submits: vec![[1_100_000, 550_000, 610_000]],
            streams: vec![(0, 0, vec![])],
            code_object: None,
            spm_ticks: vec![550_000, 560_000],
            raw_counters: vec![([6, 0, 4], vec![10, 20]), ([38, 3, 42], vec![7, 65_535])],
            derived_counters: Some([vec![50.0, 12.5], vec![4.0, 1.0]]),
        }
    }

    fn stream_version(&self) -> u64 {
        [6, 7, 11, 12][self.gfx_ip as usize - 9]
    }

    /// 6 engines of 16 units with 2 SIMDs, 2 GHz, 64 KiB of LDS and 8 GiB.
    fn asic(
        &self,
        size: usize,
        [shader_hz, gpu_hz, id, vram, name, cu_mask]: [usize; 6],
        more: &[(usize, usize, u64)],
    ) -> Vec<u8> {
        let clocks = [
            (shader_hz, 8, 2_000_000_000),
            (gpu_hz, 8, GPU_HZ),
            (vram, 8, 8 << 30),
            (vram + 20, 4, 65_536),
        ];
        let units = [
            (id, 4, 0x744c),
            (id + 16, 4, 6),
            (id + 20, 4, 16),
            (id + 24, 4, 2),
            (id + 28, 4, 16),
        ];
        let arrays = self.cu_mask.iter().enumerate();
        let masks: Vec<_> = arrays
            .map(|(array, &mask)| (cu_mask + 2 * array, 2, mask.into()))
            .collect();
        with_text(
            record(size, &[&clocks[..], &units, &masks, more].concat()),
            name,
            "GENERATED",
        )
    }

    pub fn classic(&self) -> Vec<u8> {
        let mut file = with_text(record(56, &[(4, 4, 1), (8, 4, 6), (16, 4, 56)]), 0, "B00P");
        // `body` starts with the room for the chunk's header.
        let add = |file: &mut Vec<u8>, kind, index: usize, major, body: &[Vec<u8>]| {
            let body = body.concat();
            file.extend(record(
                16,
                &[
                    (0, 1, kind),
                    (1, 1, index as u64),
                    (6, 2, major),
                    (8, 4, body.len() as u64),
                ],
            ));
            file.extend(&body[16..]);
        };
        let head = |values: &[u64]| [vec![0; 16], words(values)].concat();
        add(
            &mut file,
            CPU,
            0,
            0,
            &[record(112, &[(88, 8, self.cpu_hz.unwrap_or(0))])],
        );
        let level = [5, 9, 12, 16][self.gfx_ip as usize - 9];
        add(
            &mut file,
            ASIC,
            0,
            0,
            &[self.asic(768, [24, 424, 40, 128, 152, 460], &[(96, 4, level)])],
        );
        if self.is_hip {
            add(&mut file, API, 0, 0, &[record(560, &[(16, 4, 5)])]);
        }
        add(&mut file, NOT_YET_INVENTED, 0, 0, &[vec![0xEE; 21]]);
        if let Some((address, elf)) = &self.code_object {
            // Only the note ties an ELF file to its hash. It is found wherever it lies.
            let hash = HASH
                .map(|half| [&[0xcf][..], &half.to_be_bytes()].concat())
                .concat();
            let elf = [elf, &b"\xb7.internal_pipeline_hash\x92"[..], &hash].concat();
            add(
                &mut file,
                CODE_OBJECTS,
                0,
                0,
                &[head(&[0, 0, 0, 1, elf.len() as u64]), elf],
            );
            add(
                &mut file,
                LOADS,
                0,
                1,
                &[
                    head(&[0, 0, 40, 1]),
                    longs(&[0, *address, HASH[0], HASH[1], 900_000]),
                ],
            );
            add(
                &mut file,
                PIPELINES,
                0,
                0,
                &[
                    head(&[0, 0, 88, 1]),
                    longs(&[API_HASH, HASH[0], HASH[1]]),
                    with_text(vec![0; 64], 0, "blur"),
                ],
            );
        }
        let count = self.submits.len() as u64;
        let submits = self
            .submits
            .iter()
            .flat_map(|times| [record(32, &[(4, 4, 3), (8, 8, 12)]), longs(times)].concat());
        add(
            &mut file,
            QUEUE_EVENTS,
            0,
            1,
            &[
                head(&[1, 24, count, 56 * count]),
                record(24, &[(0, 8, 99), (16, 1, 2)]),
                submits.collect(),
            ],
        );
        for (index, &(cpu, gpu)) in self.calibrations.iter().enumerate() {
            add(
                &mut file,
                CALIBRATION,
                index,
                0,
                &[longs(&[0, 0, cpu, gpu, 0])],
            );
        }
        let (samples, ticks) = (self.spm_ticks.len() as u64, longs(&self.spm_ticks));
        let count = self.raw_counters.len() as u64;
        let descriptors = (0..).zip(&self.raw_counters).flat_map(
            |(index, ([block, instance, event], _)): (u64, _)| {
                words(&[
                    *block,
                    *instance,
                    *event,
                    8 * samples + 20 * count + 2 * samples * index,
                    2,
                ])
            },
        );
        let values = self
            .raw_counters
            .iter()
            .flat_map(|(_, values)| shorts(values));
        add(
            &mut file,
            RAW_SPM,
            0,
            2,
            &[
                head(&[0, 40, samples, count, 20, 4096]),
                ticks.clone(),
                descriptors.collect(),
                values.collect(),
            ],
        );
        if let Some([counter, component]) = &self.derived_counters {
            let named = |fixed: &[u64], name: &str, list: &[u64]| {
                let (size, length) = (16 + 4 * fixed.len() as u64, name.len() as u64);
                let sizes = words(&[size + length + 3 + 4 * list.len() as u64, size, length, 3]);
                [
                    sizes,
                    words(fixed),
                    format!("{name}doc").into(),
                    words(list),
                ]
                .concat()
            };
            let names = [
                named(&[1], "Cache", &[0]),
                named(&[1, 1], "L2 hit", &[0]),
                named(&[5], "Hits", &[]),
            ]
            .concat();
            add(
                &mut file,
                DERIVED_SPM,
                0,
                0,
                &[
                    head(&[44, 0, samples, 1, 1, 1, 4096]),
                    ticks,
                    names,
                    floats(counter),
                    floats(component),
                ],
            );
        }
        for (index, (se, unit, tokens)) in self.streams.iter().enumerate() {
            add(
                &mut file,
                SQTT_DESCRIPTION,
                index,
                0,
                &[head(&[*se, self.stream_version(), 1, *unit])],
            );
            let place = head(&[file.len() as u64 + 24, tokens.len() as u64]);
            add(&mut file, SQTT_DATA, index, 0, &[place, tokens.clone()]);
        }
        file
    }

    /// The data of every chunk is compressed. The index comes last, and its last entries are the
    /// streams.
    pub fn rdf(&self) -> Vec<u8> {
        let (mut body, mut index) = (Vec::new(), Vec::new());
        let mut add = |name: &str, header: Vec<u8>, data: Vec<u8>| {
            let packed = zstd::encode_all(&data[..], 1).unwrap();
            let at = 32 + body.len();
            let places = [
                at,
                header.len(),
                at + header.len(),
                packed.len(),
                data.len(),
            ]
            .map(|value| value as u64);
            index.extend(
                [
                    with_text(record(24, &[(16, 1, 1), (20, 4, 2)]), 0, name),
                    longs(&places),
                ]
                .concat(),
            );
            body.extend([header, packed].concat());
        };
        if let Some(hz) = self.cpu_hz {
            add(
                "SystemInfo",
                vec![],
                serde_json::json!({"system": {"cpus": [{"cpuTimeClockFreq": hz}]}})
                    .to_string()
                    .into(),
            );
        }
        add(
            "AsicInfo",
            vec![],
            self.asic(
                608,
                [8, 24, 48, 136, 160, 444],
                &[(0, 4, PCI), (104, 2, self.gfx_ip)],
            ),
        );
        if self.is_hip {
            add("ApiInfo", vec![], words(&[8, 0]));
        }
        add("NotYetInvented", vec![1], vec![2]);
        if let Some((address, elf)) = &self.code_object {
            add("CodeObject", longs(&[PCI, HASH[0], HASH[1]]), elf.clone());
            add(
                "COLoadEvent",
                words(&[1]),
                longs(&[PCI, *address, HASH[0], HASH[1], 900_000]),
            );
            let pipeline = [
                longs(&[PCI, API_HASH, HASH[0], HASH[1]]),
                with_text(vec![0; 64], 0, "blur"),
            ];
            add("PsoCorrelation", words(&[1]), pipeline.concat());
        }
        for times in &self.submits {
            let submit = record(48, &[(0, 4, PCI), (8, 8, 99), (20, 4, 3), (24, 8, 12)]);
            add("QueueEvent", vec![], [submit, longs(times)].concat());
        }
        add("QueueInfo", vec![], longs(&[PCI, 99, 0, 2]));
        for &(cpu, gpu) in &self.calibrations {
            add("ClockCalibration", vec![], longs(&[PCI, cpu, gpu]));
        }
        let counts = [self.spm_ticks.len() as u64, self.raw_counters.len() as u64];
        add(
            "SpmSession",
            words(&[PCI, 0, 4096, counts[0], counts[1]]),
            longs(&self.spm_ticks),
        );
        for ([block, instance, event], values) in &self.raw_counters {
            add(
                "SpmCounterData",
                words(&[PCI, *block, *instance, *event, 2]),
                shorts(values),
            );
        }
        if let Some([counter, component]) = &self.derived_counters {
            add(
                "DerivedSpmCtr",
                words(&[PCI, 0, 1, 1, 6, 3]),
                [floats(counter), words(&[1]), b"L2 hitdoc".into()].concat(),
            );
            add(
                "DerivedSpmCtr",
                words(&[PCI, 1, 0, 5, 4, 3]),
                [floats(component), b"Hitsdoc".into()].concat(),
            );
        }
        for (se, unit, tokens) in &self.streams {
            add(
                "SqttData",
                words(&[PCI, *se, self.stream_version(), 1, 1, *unit, 0, 0, 1, 0]),
                tokens.clone(),
            );
        }
        let header = record(
            32,
            &[
                (8, 4, 3),
                (16, 8, 32 + body.len() as u64),
                (24, 8, index.len() as u64),
            ],
        );
        [with_text(header, 0, "AMD_RDF "), body, index].concat()
    }
}
