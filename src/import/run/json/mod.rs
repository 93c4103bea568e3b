//! rocprofv3's `results.json`, read as a stream: only the agents, kernels and counter names are kept in memory.

mod records;
mod walk;

use std::io::{BufReader, Read};

use memchr::memmem;
use rustc_hash::FxHashMap;
use serde::de::DeserializeSeed;
use serde_json::Value;

use self::records::{Collection, Counter, Id, Launch, Metadata, Symbol};
use self::walk::{Place, Walk};
use super::launches::{self, Launches, text};
use super::links::Symbols;
use super::{agents, open_text};
use crate::import::output::Output;
use crate::model::{Agent, DeviceCounter, Diagnostic, Dispatch, Facts, InputFile};
use crate::{Error, Result};

pub const ROOT_KEY: &str = "rocprofiler-sdk-tool";

/// How many processes the file holds, without parsing it: each has this key once.
pub fn count_processes(file: &InputFile) -> Result<usize> {
    const KEY: &[u8] = b"\"kernel_symbols\"";
    let (mut text, mut window, mut count) = (open_text(file)?, Vec::new(), 0);
    let mut fill = |window: &mut Vec<u8>| {
        text.by_ref()
            .take(1 << 16)
            .read_to_end(window)
            .is_ok_and(|read| read > 0)
    };
    fill(&mut window);
    if memmem::find(&window, ROOT_KEY.as_bytes()).is_none() {
        return Err(not_results(
            file,
            format!("it does not start with the key \"{ROOT_KEY}\""),
        ));
    }
    loop {
        count += memmem::find_iter(&window, KEY).count();
        window.drain(..window.len().saturating_sub(KEY.len() - 1));
        if !fill(&mut window) {
            return Ok(count);
        }
    }
}

fn not_results(file: &InputFile, cause: String) -> Error {
    Error::input(
        file.path.display(),
        format!("this is not rocprofv3's results JSON: {cause}"),
    )
}

/// As many as can be read.
pub fn symbols(file: &InputFile, process: usize) -> Symbols {
    let mut reader = Reader::default();
    reader.pass(file, process, None).ok();
    let kernels = reader.kernels.unwrap_or_default();
    let symbol = |(kernel, object, entry): (i64, i64, i64)| {
        let address = entry.wrapping_sub(*reader.load_deltas.get(&object)?);
        Some((
            (object, address),
            kernels.get(&kernel)?.kernel_symbol.as_deref()?.to_owned(),
        ))
    };
    reader.entries.into_iter().filter_map(symbol).collect()
}

pub fn import(file: &InputFile, process: usize, out: &mut Output) -> Result<(Facts, usize)> {
    let mut reader = Reader::default();
    let mut damage = reader.pass(file, process, Some(out))?;
    if reader.records_were_early {
        // The keys were reordered, so the records came before the tables that explain them.
        (reader.tables_are_final, reader.process_count) = (true, 0);
        damage = reader.pass(file, process, Some(out))?;
    }
    if let Some(cause) = damage {
        let message = format!("the JSON is damaged or cut off, and was read up to there: {cause}");
        out.report(Diagnostic::data_loss("damaged_json", message).in_file(&file.name()));
    }
    let agents = reader.agents.unwrap_or_default();
    let facts = Facts {
        host: reader
            .metadata
            .node
            .hostname
            .filter(|host| !host.is_empty()),
        pid: reader.metadata.pid,
        gfx_target: agents::common_target(&agents),
        ..Facts::default()
    };
    out.sink.send(agents)?;
    reader.launches.finish(out)?;
    Ok((facts, reader.process_count))
}

#[derive(Default)]
struct Reader {
    metadata: Metadata,
    agents: Option<Vec<Agent>>,
    kernels: Option<FxHashMap<i64, Dispatch>>,
    counters: Option<FxHashMap<i64, DeviceCounter>>,
    /// Kernel id, code object id and the entry's address on the GPU.
    entries: Vec<(i64, i64, i64)>,
    load_deltas: FxHashMap<i64, i64>,
    launches: Launches,
    process_count: usize,
    has_root: bool,
    /// Decided at the first list of records, so that a pass takes all of them or none.
    records_were_early: bool,
    tables_are_final: bool,
    output_error: Option<Error>,
}

impl Reader {
    /// Returns what stopped the pass, if the file is damaged.
    fn pass(
        &mut self,
        file: &InputFile,
        process: usize,
        out: Option<&mut Output>,
    ) -> Result<Option<String>> {
        let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(
            1 << 16,
            open_text(file)?,
        ));
        let outcome = Walk {
            reader: self,
            out,
            process,
            at: Place::File,
        }
        .deserialize(&mut json);
        if let Some(error) = self.output_error.take() {
            return Err(error);
        }
        let damage = outcome
            .and_then(|()| json.end())
            .err()
            .map(|cause| cause.to_string());
        if !self.has_root {
            let cause = damage.unwrap_or_else(|| format!("it has no key \"{ROOT_KEY}\""));
            return Err(not_results(file, cause));
        }
        Ok(damage)
    }

    fn takes_records(&mut self) -> bool {
        let has_tables = self.agents.is_some() && self.kernels.is_some() && self.counters.is_some();
        self.tables_are_final |= has_tables && !self.records_were_early;
        self.records_were_early |= !self.tables_are_final;
        self.tables_are_final
    }

    fn add_agent(&mut self, record: Value, out: &mut Output) -> Result<()> {
        let agents = self.agents.get_or_insert_default();
        let recorded = record["logical_node_id"]
            .as_i64()
            .or(record["node_id"].as_i64());
        let agent_id = recorded
            .and_then(|id| id.try_into().ok())
            .unwrap_or(agents.len() as i32);
        let kind = match record["type"].as_i64() {
            Some(1) => "CPU",
            Some(2) => "GPU",
            _ => record["type"]
                .as_str()
                .unwrap_or(if record["gpu_id"].as_u64() > Some(0) {
                    "GPU"
                } else {
                    "OTHER"
                }),
        };
        let name = |key: &str| record[key].as_str().unwrap_or_default();
        agents::add(
            agents,
            agents::from_json(agent_id, kind, name("name"), name("product_name"), &record),
            out,
        );
        Ok(())
    }

    fn add_symbol(&mut self, symbol: Symbol) {
        if let (Some(object), Some(descriptor), Some(offset)) = (
            symbol.code_object_id,
            symbol.kernel_object,
            symbol.kernel_code_entry_byte_offset,
        ) {
            self.entries.push((
                symbol.kernel_id.get(),
                object.get(),
                descriptor.get().wrapping_add(offset),
            ));
        }
        let shown = symbol
            .formatted_kernel_name
            .or(symbol.demangled_kernel_name)
            .unwrap_or_default();
        let kernel = Dispatch {
            vgpr_count: symbol.arch_vgpr_count,
            accum_vgpr_count: symbol.accum_vgpr_count,
            sgpr_count: symbol.sgpr_count,
            ..launches::of_kernel(&symbol.kernel_name, &shown)
        };
        self.kernels
            .get_or_insert_default()
            .insert(symbol.kernel_id.get(), kernel);
    }

    fn add_counter(&mut self, counter: Counter) {
        let row = DeviceCounter {
            counter: text(&counter.name),
            block: counter.block.as_deref().and_then(text),
            expression: counter.expression.as_deref().and_then(text),
            ..DeviceCounter::default()
        };
        self.counters
            .get_or_insert_default()
            .insert(counter.id.get(), row);
    }

    fn dispatch(&self, launch: Launch, out: &mut Output) -> Option<Dispatch> {
        let info = launch.dispatch_info;
        let Some(agent) = self
            .agents
            .iter()
            .flatten()
            .find(|agent| agent.agent_handle == Some(info.agent_id.get()))
        else {
            out.report(Diagnostic::data_loss(
                "unknown_agent",
                "a dispatch on a device that is not listed is left out",
            ));
            return None;
        };
        let kernel = self
            .kernels
            .as_ref()
            .and_then(|kernels| kernels.get(&info.kernel_id.get()));
        Some(Dispatch {
            dispatch_id: info.dispatch_id,
            agent_id: agent.agent_id,
            begin_ns: launch.start_timestamp.map(|time| time as i64),
            end_ns: launch.end_timestamp.map(|time| time as i64),
            tid: launch.thread_id,
            queue_id: info.queue_id.map(Id::get),
            stream_id: launch.stream_id.map(Id::get),
            correlation_id: launch.correlation_id.map(Id::get),
            grid_size_x: info.grid_size.x,
            grid_size_y: info.grid_size.y,
            grid_size_z: info.grid_size.z,
            workgroup_size_x: info.workgroup_size.x,
            workgroup_size_y: info.workgroup_size.y,
            workgroup_size_z: info.workgroup_size.z,
            lds_bytes: info.group_segment_size,
            scratch_bytes: info.private_segment_size,
            ..kernel
                .cloned()
                .unwrap_or_else(|| launches::of_kernel("", ""))
        })
    }

    fn add_launch(&mut self, launch: Launch, out: &mut Output) -> Result<()> {
        self.dispatch(launch, out)
            .map_or(Ok(()), |dispatch| self.launches.traced(dispatch, out))
    }

    fn add_collection(&mut self, collection: Collection, out: &mut Output) -> Result<()> {
        let Collection {
            thread_id,
            stream_id,
            dispatch_data,
            records,
        } = collection;
        let Some(dispatch) = self.dispatch(
            Launch {
                thread_id,
                stream_id,
                ..dispatch_data
            },
            out,
        ) else {
            return Ok(());
        };
        // A counter has one unlabelled record per hardware instance. Their sum is what CSV holds.
        let mut totals = std::collections::BTreeMap::<i64, f64>::new();
        for record in records {
            *totals.entry(record.counter_id.get()).or_default() += record.value.unwrap_or(f64::NAN);
        }
        let (dispatch_id, agent_id) = (dispatch.dispatch_id, Some(dispatch.agent_id));
        for (id, value) in totals {
            let counter = self
                .counters
                .as_ref()
                .and_then(|counters| counters.get(&id))
                .cloned()
                .unwrap_or_default();
            out.counter(DeviceCounter {
                dispatch_id,
                agent_id,
                value,
                ..counter
            })?;
        }
        if let Some(id) = dispatch_id {
            self.launches.counted(id, dispatch);
        }
        Ok(())
    }
}
