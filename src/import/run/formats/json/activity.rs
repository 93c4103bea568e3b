//! The calls, ranges, copies and PC samples in a results JSON.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::records::{Dimensions, Id, KeyedText, LoadedCode};
use crate::Result;
use crate::import::run::activity::{HostCategory, HostSpan, copy_direction, non_zero};
use crate::import::run::pc_samples::{self, SampledCode};
use crate::import::run::recorder::Recorder;
use crate::import::run::spill::SpillMap;
use crate::import::run::text::Names;
use crate::model::{MemoryCopy, PcSample};

/// The names of the operations of one kind of record.
#[derive(Deserialize)]
pub struct RecordKind {
    #[serde(default)]
    operations: Vec<String>,
}

/// A call, range or copy. Its key `size` is that of the record, and not of any data.
#[derive(Deserialize)]
pub struct ActivityRecord {
    kind: Option<usize>,
    operation: Option<usize>,
    thread_id: Option<i64>,
    correlation_id: Option<Id>,
    start_timestamp: i64,
    end_timestamp: i64,
    args: Option<IgnoredAny>,
    // Only a copy uses the rest.
    stream_id: Option<Id>,
    src_agent_id: Option<Id>,
    dst_agent_id: Option<Id>,
    bytes: Option<i64>,
}

#[derive(Deserialize)]
pub struct PcSampleRecord {
    record: SampleFields,
    /// Its position in the lists of instructions and comments, or -1.
    inst_index: Option<i64>,
}

#[derive(Deserialize)]
struct SampleFields {
    pc: ProgramCounter,
    timestamp: i64,
    exec_mask: u64,
    dispatch_id: Option<i64>,
    corr_id: Option<Id>,
    #[serde(default)]
    hw_id: HardwarePosition,
    #[serde(default)]
    wrkgrp_id: Dimensions,
    wave_in_grp: Option<i32>,
    // Only a stochastic sample has the rest.
    wave_issued: Option<serde_json::Value>,
    #[serde(default)]
    inst_type: String,
    wave_cnt: Option<i64>,
    #[serde(default)]
    snapshot: Snapshot,
}

#[derive(Deserialize)]
struct ProgramCounter {
    /// 0 outside any code object.
    code_object_id: Id,
    /// From the object's `load_base`, or else the whole address.
    code_object_offset: u64,
}

#[derive(Default, Deserialize)]
struct HardwarePosition {
    chiplet: Option<i32>,
    shader_engine_id: Option<i32>,
    shader_array_id: Option<i32>,
    cu_or_wgp_id: Option<i32>,
    simd_id: Option<i32>,
    wave_id: Option<i32>,
}

#[derive(Default, Deserialize)]
struct Snapshot {
    #[serde(default)]
    stall_reason: String,
}

impl PcSampleRecord {
    pub fn code_object_id(&self) -> i64 {
        self.record.pc.code_object_id.get()
    }
}

/// Turns these records into rows, with the texts that they refer to.
#[derive(Default)]
pub struct ActivityReader {
    pub kinds: Vec<RecordKind>,
    /// By correlation id.
    marker_texts: SpillMap,
    /// By `inst_index`. The two lists may come in either order, so each has its own.
    instructions: Vec<SampledCode>,
    comments: Vec<SampledCode>,
    names: Names,
}

impl ActivityReader {
    pub fn add_marker_text(&mut self, text: KeyedText) -> Result<()> {
        self.marker_texts.insert(text.key.get(), text.value)
    }

    pub fn add_instruction(&mut self, text: &str) {
        self.instructions
            .push(SampledCode::new(text, "", &mut self.names));
    }

    pub fn add_comment(&mut self, comment: &str) {
        self.comments
            .push(SampledCode::new("", comment, &mut self.names));
    }

    pub fn add_host_record(
        &mut self,
        category: &HostCategory,
        record: ActivityRecord,
        out: &mut Recorder,
    ) -> Result<()> {
        if record.args.is_some() {
            out.arguments_left_out();
        }
        let correlation_id = record.correlation_id.map(Id::get);
        let text = match correlation_id {
            Some(id) if *category == HostCategory::Markers => self.marker_texts.get(id)?,
            _ => None,
        };
        let text = text.filter(|text| !text.is_empty());
        let span = HostSpan {
            name: text.unwrap_or_else(|| operation(&self.kinds, &record)),
            tid: record.thread_id,
            begin_ns: record.start_timestamp,
            end_ns: record.end_timestamp,
            correlation_id,
            parent_correlation_id: record.correlation_id.and_then(|id| id.ancestor),
        };
        out.host_span(category, span)
    }

    pub fn add_copy(&self, record: ActivityRecord, out: &mut Recorder) -> Result<()> {
        let agent = |handle: Option<Id>| out.agent_with_handle(handle?.get());
        out.copy(MemoryCopy {
            direction: copy_direction(operation(&self.kinds, &record)),
            bytes: record.bytes,
            source_agent_id: agent(record.src_agent_id),
            target_agent_id: agent(record.dst_agent_id),
            stream_id: record.stream_id.map(Id::get),
            begin_ns: record.start_timestamp,
            end_ns: record.end_timestamp,
            correlation_id: non_zero(record.correlation_id.map(Id::get)),
            tid: non_zero(record.thread_id),
        })
    }

    /// `object` is the code object that the record names, if the file lists it.
    pub fn add_pc_sample(
        &self,
        method: &'static str,
        PcSampleRecord { record, inst_index }: PcSampleRecord,
        object: Option<&LoadedCode>,
        out: &mut Recorder,
    ) -> Result<()> {
        let offset = record.pc.code_object_offset as i64;
        let position = record.hw_id;
        let mut sample = PcSample {
            dispatch_id: non_zero(record.dispatch_id),
            code_object_id: non_zero(Some(record.pc.code_object_id.get())),
            address: Some(object.map_or(offset, |object| object.elf_address(offset))),
            agent_id: object.and_then(|object| out.agent_with_handle(object.agent_id?.get())),
            xcc: position.chiplet,
            se: position.shader_engine_id,
            shader_array: position.shader_array_id,
            cu: position.cu_or_wgp_id,
            simd: position.simd_id,
            slot: position.wave_id,
            workgroup_x: record.wrkgrp_id.x,
            workgroup_y: record.wrkgrp_id.y,
            workgroup_z: record.wrkgrp_id.z,
            wave_in_workgroup: record.wave_in_grp,
            resident_waves: record.wave_cnt,
            correlation_id: non_zero(record.corr_id.map(Id::get)),
            ..self
                .code(inst_index)
                .sample(method, record.timestamp, record.exec_mask)
        };
        if let Some(flag) = record.wave_issued {
            let issued = flag == 1 || flag == true;
            let reason = &record.snapshot.stall_reason;
            pc_samples::set_outcome(&mut sample, issued, &record.inst_type, reason);
        }
        out.pc_sample(sample)
    }

    fn code(&self, inst_index: Option<i64>) -> SampledCode {
        let index = inst_index.and_then(|index| usize::try_from(index).ok());
        let entry = |list: &[SampledCode]| list.get(index?).cloned();
        SampledCode {
            text: entry(&self.instructions).and_then(|code| code.text),
            ..entry(&self.comments).unwrap_or_default()
        }
    }
}

/// The name of the record's function or operation. Empty if the file does not list it.
fn operation<'a>(kinds: &'a [RecordKind], record: &ActivityRecord) -> &'a str {
    let name = || kinds.get(record.kind?)?.operations.get(record.operation?);
    name().map_or("", String::as_str)
}
