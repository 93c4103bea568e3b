//! Turns the records of one process in a results JSON into rows.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::activity::{ActivityReader, PcSampleRecord};
use super::records::{
    CounterCollection, CounterInfo, Id, KernelSymbol, KeyedText, LaunchRecord, LoadedCode,
    ProcessMetadata,
};
use crate::Result;
use crate::import::run::agents;
use crate::import::run::format::{KernelSymbols, ProcessInfo};
use crate::import::run::launches;
use crate::import::run::recorder::Recorder;
use crate::import::run::spill::SpillMap;
use crate::import::run::text::non_empty;
use crate::model::{DeviceCounter, Dispatch};

/// The values of an agent's `type`.
const AGENT_CPU: i64 = 1;
const AGENT_GPU: i64 = 2;

/// Where on the chip a streamed value was counted.
#[derive(Clone, Copy, Default)]
struct CounterPosition {
    xcc: Option<i32>,
    se: Option<i32>,
    instance: Option<i32>,
}

pub struct JsonReader<'a, 'sink> {
    pub out: &'a mut Recorder<'sink>,
    pub activity: ActivityReader,
    pub info: ProcessInfo,
    kernels: FxHashMap<i64, Dispatch>,
    counters: FxHashMap<i64, DeviceCounter>,
    /// By instance id.
    positions: FxHashMap<u64, CounterPosition>,
    /// The names that `--kernel-rename` gives, by external correlation id.
    range_names: SpillMap,
    /// Kernel id, code object id and the entry's address on the GPU.
    entries: Vec<(i64, i64, i64)>,
    code_objects: FxHashMap<i64, LoadedCode>,
}

impl<'a, 'sink> JsonReader<'a, 'sink> {
    pub fn new(out: &'a mut Recorder<'sink>) -> Self {
        Self {
            out,
            activity: ActivityReader::default(),
            info: ProcessInfo::default(),
            kernels: FxHashMap::default(),
            counters: FxHashMap::default(),
            positions: FxHashMap::default(),
            range_names: SpillMap::default(),
            entries: Vec::new(),
            code_objects: FxHashMap::default(),
        }
    }

    pub fn kernel_symbols(&self) -> KernelSymbols {
        let symbol = |&(kernel, object, entry): &(i64, i64, i64)| {
            let address = entry.wrapping_sub(self.code_objects.get(&object)?.load_delta?);
            let name = self.kernels.get(&kernel)?.kernel_symbol.as_deref()?;
            Some(((object, address), name.to_owned()))
        };
        self.entries.iter().filter_map(symbol).collect()
    }

    pub fn add_metadata(&mut self, metadata: ProcessMetadata) -> Result<()> {
        self.info.host = metadata.node.hostname.filter(|host| !host.is_empty());
        self.info.pid = metadata.pid;
        Ok(())
    }

    pub fn add_range_name(&mut self, name: KeyedText) -> Result<()> {
        self.range_names.insert(name.key.get(), name.value)
    }

    pub fn add_agent(&mut self, record: Value) -> Result<()> {
        let recorded_id = record["logical_node_id"]
            .as_i64()
            .or(record["node_id"].as_i64());
        let agent_id = recorded_id
            .and_then(|id| id.try_into().ok())
            .unwrap_or(self.out.agents().len() as i32);
        let kind = match (record["type"].as_i64(), record["type"].as_str()) {
            (Some(AGENT_CPU), _) => "CPU",
            (Some(AGENT_GPU), _) => "GPU",
            (_, Some(name)) => name,
            _ if record["gpu_id"].as_u64() > Some(0) => "GPU",
            _ => "OTHER",
        };
        let [name, product] =
            ["name", "product_name"].map(|key| record[key].as_str().unwrap_or_default());
        self.out
            .agent(agents::from_json(agent_id, kind, name, product, &record));
        Ok(())
    }

    pub fn add_code_object(&mut self, object: LoadedCode) -> Result<()> {
        self.code_objects
            .insert(object.code_object_id.get(), object);
        Ok(())
    }

    pub fn add_kernel(&mut self, symbol: KernelSymbol) -> Result<()> {
        let kernel_id = symbol.kernel_id.get();
        if let Some(object) = symbol.code_object_id
            && let Some(descriptor) = symbol.kernel_object
            && let Some(offset) = symbol.kernel_code_entry_byte_offset
        {
            let entry = descriptor.get().wrapping_add(offset);
            self.entries.push((kernel_id, object.get(), entry));
        }
        let shown = symbol
            .formatted_kernel_name
            .or(symbol.demangled_kernel_name);
        let kernel = Dispatch {
            vgpr_count: symbol.arch_vgpr_count,
            accum_vgpr_count: symbol.accum_vgpr_count,
            sgpr_count: symbol.sgpr_count,
            ..launches::of_kernel(&symbol.kernel_name, &shown.unwrap_or_default())
        };
        self.kernels.insert(kernel_id, kernel);
        Ok(())
    }

    pub fn add_counter(&mut self, counter: CounterInfo) -> Result<()> {
        for instance in counter.instances.as_array().into_iter().flatten() {
            if let Some(id) = instance["instance_id"].as_u64() {
                self.positions.insert(id, position_of(instance));
            }
        }
        let row = DeviceCounter {
            counter: non_empty(&counter.name),
            block: counter.block.as_deref().and_then(non_empty),
            expression: counter.expression.as_deref().and_then(non_empty),
            ..DeviceCounter::default()
        };
        self.counters.insert(counter.id.get(), row);
        Ok(())
    }

    pub fn add_pc_sample(&mut self, method: &'static str, record: PcSampleRecord) -> Result<()> {
        // Id 0 stands for unknown code, and the list has a placeholder for it.
        let id = Some(record.code_object_id()).filter(|&id| id != 0);
        let object = id.and_then(|id| self.code_objects.get(&id));
        self.activity
            .add_pc_sample(method, record, object, self.out)
    }

    pub fn add_launch(&mut self, launch: LaunchRecord) -> Result<()> {
        match self.dispatch(&launch)? {
            Some(dispatch) => self.out.traced_launch(dispatch),
            None => Ok(()),
        }
    }

    /// Takes the counters of one execution. A replayed kernel has one collection for each pass.
    pub fn add_totals(&mut self, collection: CounterCollection) -> Result<()> {
        let Some(dispatch) = self.counted_dispatch(&collection)? else {
            return Ok(());
        };
        // A counter has one record for each hardware instance. Their sum is what CSV holds.
        let mut totals = BTreeMap::<i64, f64>::new();
        for record in &collection.records {
            *totals.entry(record.counter_id.get()).or_default() += record.value.unwrap_or(f64::NAN);
        }
        for (id, value) in totals {
            let total = self.counter_value(id, value, &dispatch);
            self.out.counter_total(total)?;
        }
        self.out.counted_launch(dispatch)
    }

    /// Takes the values that were streamed (SPM) during one dispatch.
    pub fn add_streamed(&mut self, collection: CounterCollection) -> Result<()> {
        let Some(dispatch) = self.counted_dispatch(&collection)? else {
            return Ok(());
        };
        for record in &collection.records {
            // Without its time, a sample would pass for a total.
            let Some(ticks) = record.timestamp else {
                self.out
                    .unread()
                    .add("spm_counter_collection without a timestamp", 1);
                continue;
            };
            let position = record.instance_id.and_then(|id| self.positions.get(&id));
            let CounterPosition { xcc, se, instance } = position.copied().unwrap_or_default();
            let value = record.value.unwrap_or(f64::NAN);
            let sample = DeviceCounter {
                spm_ticks: Some(ticks as i64),
                xcc,
                se,
                instance,
                ..self.counter_value(record.counter_id.get(), value, &dispatch)
            };
            self.out.counter_sample(sample)?;
        }
        self.out.counted_launch(dispatch)
    }

    fn counter_value(&self, counter_id: i64, value: f64, dispatch: &Dispatch) -> DeviceCounter {
        DeviceCounter {
            dispatch_id: dispatch.dispatch_id,
            agent_id: Some(dispatch.agent_id),
            value,
            ..self.counters.get(&counter_id).cloned().unwrap_or_default()
        }
    }

    fn counted_dispatch(&mut self, collection: &CounterCollection) -> Result<Option<Dispatch>> {
        let dispatch = self.dispatch(&collection.dispatch_data)?;
        Ok(dispatch.map(|dispatch| Dispatch {
            tid: collection.thread_id,
            stream_id: collection.stream_id.map(Id::get),
            ..dispatch
        }))
    }

    fn dispatch(&mut self, launch: &LaunchRecord) -> Result<Option<Dispatch>> {
        let info = &launch.dispatch_info;
        let Some(agent_id) = self.out.agent_with_handle(info.agent_id.get()) else {
            self.out.launch_without_agent();
            return Ok(None);
        };
        let kernel = self.kernels.get(&info.kernel_id.get()).cloned();
        let mut dispatch = Dispatch {
            dispatch_id: info.dispatch_id,
            agent_id,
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
            ..kernel.unwrap_or_else(|| launches::of_kernel("", ""))
        };
        if let Some(key) = launch.correlation_id.and_then(|id| id.external)
            && let Some(range) = self.range_names.get(key)?
        {
            launches::rename(&mut dispatch, range);
        }
        Ok(Some(dispatch))
    }
}

fn position_of(instance: &Value) -> CounterPosition {
    let index = |name: &str| {
        let mut dimensions = instance["dimensions"].as_array()?.iter();
        let dimension = dimensions.find(|dimension| dimension["dimension_name"] == name)?;
        dimension["index"].as_i64()?.try_into().ok()
    };
    CounterPosition {
        xcc: index("DIMENSION_XCC"),
        se: index("DIMENSION_SHADER_ENGINE"),
        instance: index("DIMENSION_INSTANCE"),
    }
}
