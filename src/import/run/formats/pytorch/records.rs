//! What an event means, as far as it tells by itself.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::event::{Args, Event, Field, text};
use super::numbers;
use crate::import::run::text::Names;
use crate::model::{ApiCall, CopyDirection, MemoryCopy, NamedRange, RangeKind};

pub enum Record {
    Call {
        call: ApiCall,
        pid: Option<i32>,
    },
    Range {
        range: NamedRange,
        pid: Option<i32>,
    },
    Kernel(Box<Kernel>),
    Copy(MemoryCopy),
    /// An event that has no table, by its category or name.
    Unread(Arc<str>),
    /// An event that lacks what its row needs.
    Unusable,
    /// The record before this one lacks a number that could not be read.
    OddField,
}

pub struct Kernel {
    pub name: Arc<str>,
    pub device: i32,
    pub stream_id: Option<i64>,
    pub correlation_id: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    /// In the unit of the call that launched it.
    pub grid: Option<[i64; 3]>,
    pub block: Option<[i64; 3]>,
}

#[derive(Clone, Copy)]
enum Category {
    Call,
    Range(RangeKind),
    Kernel,
    Copy,
}

impl Category {
    /// The names with a capital are those of PyTorch 1.
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "cuda_runtime" | "cuda_driver" | "Runtime" => Self::Call,
            "cpu_op" | "Operator" => Self::Range(RangeKind::Operator),
            "user_annotation" => Self::Range(RangeKind::Annotation),
            "gpu_user_annotation" => Self::Range(RangeKind::GpuAnnotation),
            "python_function" => Self::Range(RangeKind::Python),
            "kernel" | "Kernel" => Self::Kernel,
            "gpu_memcpy" | "Memcpy" => Self::Copy,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub struct RecordMaker {
    names: Names,
    /// Whether the event at hand has a number that cannot be read.
    has_odd_field: bool,
}

impl RecordMaker {
    pub fn make(&mut self, event: &Event, mut add: impl FnMut(Record)) {
        let Some(phase) = text(event.phase) else {
            return add(Record::Unusable);
        };
        let category = text(event.category).unwrap_or_default();
        match (&*phase, Category::named(&category)) {
            // The names of tracks, and the arrows between events that share a number.
            ("M" | "s" | "t" | "f", _) => {}
            // The profiler's marks of its own start and end.
            ("X", _) if category == "Trace" => {}
            ("i", _) if category.is_empty() => {}
            ("X", Some(category)) => {
                self.has_odd_field = false;
                add(self.row(event, category).unwrap_or(Record::Unusable));
                if self.has_odd_field {
                    add(Record::OddField);
                }
            }
            _ => add(Record::Unread(
                self.names.get(&unread_name(event, category)),
            )),
        }
    }

    fn row(&mut self, event: &Event, category: Category) -> Option<Record> {
        let name = self.names.get(&text(event.name)?);
        let begin_ns = numbers::nanoseconds(event.begin_us?)?;
        let end_ns = begin_ns.checked_add(numbers::nanoseconds(event.duration_us?)?)?;
        let no_args = Args::default();
        let args = event.args.as_ref().unwrap_or(&no_args);
        // Tracks can have names in place of numbers. On the GPU, a track's `pid` is the device.
        let (pid, tid) = (
            small_integer(event.pid),
            event.tid.and_then(numbers::integer),
        );
        let device = || small_integer(args.device).or(pid);
        let correlation_id = self.optional(args.correlation, numbers::integer);
        let external_id = self.optional(args.external_id, numbers::integer);
        // PyTorch numbers its ranges apart from the calls.
        let range_id = external_id.filter(|&id| id > 0).map(|id| -id);

        Some(match category {
            Category::Call => {
                let call = ApiCall {
                    domain: domain_of(&name).into(),
                    name,
                    tid,
                    begin_ns,
                    end_ns,
                    correlation_id,
                    parent_correlation_id: range_id,
                };
                Record::Call { call, pid }
            }
            Category::Range(kind) => {
                let is_on_host = kind != RangeKind::GpuAnnotation;
                let range = NamedRange {
                    kind,
                    name,
                    tid: tid.filter(|_| is_on_host),
                    begin_ns,
                    end_ns,
                    correlation_id: range_id.filter(|_| is_on_host),
                    detail: args.shapes(),
                };
                let pid = pid.filter(|_| is_on_host);
                Record::Range { range, pid }
            }
            Category::Kernel => Record::Kernel(Box::new(Kernel {
                name,
                device: device()?,
                stream_id: self.optional(args.stream, numbers::integer),
                correlation_id,
                begin_ns,
                end_ns,
                grid: self.optional(args.grid, dimensions),
                block: self.optional(args.block, dimensions),
            })),
            Category::Copy => {
                let direction = direction_of(&name);
                // The event names one device: the one whose stream made the copy.
                let (source_agent_id, target_agent_id) = match direction {
                    CopyDirection::HostToDevice => (None, device()),
                    CopyDirection::DeviceToHost | CopyDirection::DeviceToDevice => (device(), None),
                    CopyDirection::HostToHost | CopyDirection::Unknown => (None, None),
                };
                Record::Copy(MemoryCopy {
                    direction,
                    bytes: self.optional(args.bytes, numbers::integer),
                    source_agent_id,
                    target_agent_id,
                    stream_id: self.optional(args.stream, numbers::integer),
                    begin_ns,
                    end_ns,
                    correlation_id,
                    tid: None,
                })
            }
        })
    }

    /// Reads a field that a row can do without.
    fn optional<T>(&mut self, field: Field, read: fn(&RawValue) -> Option<T>) -> Option<T> {
        let value = read(field?);
        self.has_odd_field |= value.is_none();
        value
    }
}

fn small_integer(field: Field) -> Option<i32> {
    numbers::integer(field?)?.try_into().ok()
}

fn dimensions(json: &RawValue) -> Option<[i64; 3]> {
    serde_json::from_str(json.get()).ok()
}

/// On ROCm the category `cuda_runtime` holds HIP calls.
fn domain_of(function: &str) -> &'static str {
    if function.starts_with("cu") {
        "cuda"
    } else {
        "hip"
    }
}

/// From a name such as `Memcpy HtoD (Host -> Device)`, or the older `CopyHostToDevice`.
fn direction_of(name: &str) -> CopyDirection {
    let kind = name.strip_prefix("Memcpy ").unwrap_or(name);
    match kind.split(' ').next() {
        Some("HtoD" | "CopyHostToDevice") => CopyDirection::HostToDevice,
        Some("DtoH" | "CopyDeviceToHost") => CopyDirection::DeviceToHost,
        Some("DtoD" | "PtoP" | "CopyDeviceToDevice") => CopyDirection::DeviceToDevice,
        Some("HtoH" | "CopyHostToHost") => CopyDirection::HostToHost,
        _ => CopyDirection::Unknown,
    }
}

/// The instants of the host all have one category, so their names say more: `[memory]`.
fn unread_name<'a>(event: &Event<'a>, category: Cow<'a, str>) -> Cow<'a, str> {
    match &*category {
        "cpu_instant_event" => text(event.name).unwrap_or(category),
        "" => "no category".into(),
        _ => category,
    }
}
