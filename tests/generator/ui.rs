//! Writes a [`Trace`] as a rocprofv3 `ui_output` folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::trace::{CODE_OBJECT_ID, GPU_HZ, Gemm, KERNEL_ADDRESS, Trace, Wave};

pub const AGENT_HANDLE: u32 = 4711;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Until mid-2025: 8 fields of code, occupancy events packed in one integer.
    Packed,
    Current,
    /// 3.1.0: indented, named fields, trace events, shader data and the other SIMD; no waits or
    /// `wstates`.
    Indented,
}

impl Trace {
    /// Writes `parent/ui_output_agent_4711_dispatch_<dispatch>` and returns its path.
    pub fn write_ui(&self, parent: &Path, dispatch: u32) -> PathBuf {
        self.write_ui_as(parent, dispatch, Layout::Current)
    }

    pub fn write_ui_as(&self, parent: &Path, dispatch: u32, layout: Layout) -> PathBuf {
        let folder = parent.join(format!(
            "ui_output_agent_{AGENT_HANDLE}_dispatch_{dispatch}"
        ));
        fs::create_dir_all(&folder).unwrap();
        let write = |name: &str, content: Value| {
            let text = if layout == Layout::Indented {
                format!("{content:#}")
            } else {
                content.to_string()
            };
            fs::write(folder.join(name), text).unwrap();
        };

        let version = if layout == Layout::Indented {
            "3.1.0"
        } else {
            "3.0.0"
        };
        let mut index = json!({
            "counter_names": self.counter_names, "gfxip": 9, "gfxv": "vega", "global_begin_time": 0,
            "version": version, "wave_filenames": null,
        });
        for wave in &self.waves {
            let slot = &mut index["wave_filenames"][wave.se.to_string()][wave.simd.to_string()]
                [wave.slot.to_string()];
            let serial = slot.as_object().map_or(0, |earlier| earlier.len());
            let name = format!(
                "se{}_sm{}_sl{}_wv{serial}.json",
                wave.se, wave.simd, wave.slot
            );
            write(&name, wave_file(wave, serial, layout));
            slot[serial.to_string()] = json!([name, wave.begin, wave.end]);
        }
        if layout == Layout::Indented {
            let names = ["flags", "time", "value", "cu", "simd", "wave_id"];
            write(
                "shaderdata_0_0.json",
                json!({"records_schema": names, "records": [[1, 20_100, u64::MAX, 1, 2, 3]]}),
            );
            let names = ["time", "duration", "category"];
            write(
                "other_simd_se0_0.json",
                json!({"wgp": 1, "instructions_schema": names, "instructions": [[20_200, 8, 5]]}),
            );
            index["shaderdata_filenames"] = json!({"0": [["shaderdata_0_0.json", 20_100, 20_100]]});
            index["other_simd_filenames"] =
                json!({"0": [["other_simd_se0_0.json", 20_200, 20_208]]});
        } else if !self.waves.is_empty() {
            for state in 1..=4 {
                let (time, waves): (Vec<_>, Vec<_>) = self.wave_counts(state).into_iter().unzip();
                write(
                    &format!("wstates{state}.json"),
                    json!({"state": waves, "time": time}),
                );
            }
        }
        write("filenames.json", index);
        write("code.json", self.code_file(layout));
        write("occupancy.json", self.occupancy_file(layout));
        for (se, rows) in by_engine(&self.counters) {
            write(&format!("se{se}_perfcounter.json"), json!({ "data": rows }));
        }
        if !self.clocks.is_empty() {
            let descriptor = "[gfx_clock, realtime_clock]";
            let mut file = json!({"metadata": {"descriptor": descriptor, "frequency": GPU_HZ}});
            by_engine(&self.clocks)
                .into_iter()
                .for_each(|(se, rows)| file[format!("SE{se}")] = json!(rows));
            write("realtime.json", file);
        }
        let mut snapshots = Value::Null;
        for (n, (path, content)) in self.sources.iter().enumerate() {
            let copy = format!("source_{n}_{}", path.rsplit('/').next().unwrap());
            fs::write(folder.join(&copy), content).unwrap();
            let components = Path::new(path)
                .iter()
                .map(|component| component.to_str().unwrap());
            *components.fold(&mut snapshots, |node, component| &mut node[component]) = copy.into();
        }
        if !snapshots.is_null() {
            write("snapshots.json", snapshots);
        }
        folder
    }

    /// (cycle, waves in `state` from then on).
    pub fn wave_counts(&self, state: i64) -> Vec<(i64, i64)> {
        let mut steps = BTreeMap::new();
        for wave in &self.waves {
            let mut time = wave.begin;
            for &[entered, cycles] in &wave.timeline {
                if entered == state {
                    *steps.entry(time).or_insert(0) += 1;
                    *steps.entry(time + cycles).or_insert(0) -= 1;
                }
                time += cycles;
            }
        }
        let running = steps.into_iter().scan(0, |waves, (time, step)| {
            *waves += step;
            Some((time, *waves))
        });
        running.collect()
    }

    /// Hits, duration, stall and idle, by line number.
    pub fn code_totals(&self) -> Vec<[i64; 4]> {
        let mut totals = vec![[0; 4]; self.code.len() + 1];
        for wave in &self.waves {
            let mut busy_until = wave.begin;
            for &[time, _, stall, duration, line] in &wave.instructions {
                let amounts = [1, duration, stall, (time - busy_until).max(0)];
                totals[line as usize]
                    .iter_mut()
                    .zip(amounts)
                    .for_each(|(total, amount)| *total += amount);
                busy_until = busy_until.max(time + duration);
            }
        }
        totals
    }

    fn code_file(&self, layout: Layout) -> Value {
        let fields = if layout == Layout::Packed { 2 } else { 4 };
        let row = |text: &str, line: usize, source: &str, address: i64, totals: &[i64]| {
            let described = [
                json!(text),
                json!(0),
                json!(line),
                json!(source),
                json!(CODE_OBJECT_ID),
                json!(address),
            ];
            described
                .into_iter()
                .chain(totals[..fields].iter().map(|&total| total.into()))
                .collect::<Value>()
        };
        let totals = self.code_totals();
        let header = self
            .code
            .first()
            .map(|first| row(&format!("; {}", self.kernel), 0, "", first.address, &[0; 4]));
        let rows = self
            .code
            .iter()
            .zip(1..)
            .map(|(line, n)| row(&line.text, n, &line.source, line.address, &totals[n]));
        let code = header.map(|header| [header].into_iter().chain(rows).collect::<Value>());
        json!({"code": code, "version": "3.0.0"})
    }

    fn occupancy_file(&self, layout: Layout) -> Value {
        let entry = format!(
            "{CODE_OBJECT_ID} / {:#x}",
            self.code
                .first()
                .map_or(KERNEL_ADDRESS, |first| first.address)
        );
        let name = if layout == Layout::Packed {
            &entry
        } else {
            &self.kernel
        };
        let mut file = json!({"dispatches": {"0": "0 / 0x0", "1": "an_earlier_kernel", "2": name}});
        let events = self.waves.iter().chain(&self.other_waves).flat_map(|wave| {
            [(wave.begin, 1), (wave.end, 0)]
                .map(|(time, start)| (wave.se, [time, wave.cu, wave.simd, wave.slot, start, 2]))
        });
        for (se, mut rows) in by_engine(&events.collect::<Vec<_>>()) {
            rows.sort_by_key(|row| (row[0], row[4]));
            let event = |row @ [time, cu, simd, slot, start, kernel]: [i64; 6]| match layout {
                Layout::Packed => json!(
                    (time / 8) << 23 | cu << 19 | start << 18 | slot << 14 | simd << 12 | kernel
                ),
                Layout::Current => json!(row),
                Layout::Indented => json!([&row[..], &[0; 5]].concat()),
            };
            file[se.to_string()] = rows.into_iter().map(event).collect();
        }
        if layout == Layout::Indented {
            let names =
                "time cu simd wave_id start kernel_id me_id pipe_id is_ext workgroup_id cluster_id";
            file["occupancy_fields"] = names.split(' ').collect();
            let event =
                json!({"kind": "dispatch", "time": 19_000, "kernel_name": name, "vgprs": 24});
            file["events"] = json!({"0": [event]});
        }
        file
    }
}

fn wave_file(wave: &Wave, serial: usize, layout: Layout) -> Value {
    let listed = wave.waits.iter().filter(|_| layout != Layout::Indented);
    let waits: Vec<_> = listed
        .map(|(line, from)| json!([line, Vec::from_iter(from.iter().map(|&line| [line, 0]))]))
        .collect();
    let or_null = |list: Value| {
        if list == json!([]) && layout != Layout::Indented {
            Value::Null
        } else {
            list
        }
    };
    json!({
        "duration": wave.end - wave.begin,
        "name": format!("SE{}", wave.se),
        "num_insts": wave.instructions.len(),
        "num_stitched": wave.instructions.iter().filter(|row| row[4] != 0).count(),
        "wave": {
            "begin": wave.begin, "cu": wave.cu, "end": wave.end, "id": serial,
            "simd": wave.simd, "slot": wave.slot,
            "instructions": or_null(json!(wave.instructions)),
            "timeline": or_null(json!(wave.timeline)),
            "waitcnt": or_null(json!(waits)),
        },
    })
}

fn by_engine<T: Copy>(rows: &[(i64, T)]) -> BTreeMap<i64, Vec<T>> {
    let mut engines = BTreeMap::<_, Vec<_>>::new();
    rows.iter()
        .for_each(|&(se, row)| engines.entry(se).or_default().push(row));
    engines
}

/// The sample in `examples/sample`: one kernel, before and after its loads got faster.
pub fn write_sample(folder: &Path) {
    let gemm = Gemm {
        engines: 2,
        waves: 8,
        iterations: 12,
        ..Gemm::default()
    };
    gemm.trace().write_ui(&folder.join("baseline"), 1);
    Gemm {
        seed: 2,
        memory_latency: 160,
        ..gemm
    }
    .trace()
    .write_ui(&folder.join("tuned"), 1);
}
