//! What the driver recorded beside the token streams: work on the queues, and loads of code
//! objects.

use serde_json::{Value, json};

use super::clocks::Calibration;
use super::code;
use super::profile::{Profile, QueueEvent};
use crate::Result;
use crate::import::output::Output;
use crate::model::Event;

pub fn import(profile: &Profile, clocks: &Calibration, out: &mut Output) -> Result<()> {
    if clocks.cpu_hz.is_none() {
        for &(cpu, gpu) in &profile.calibrations {
            out.event(Event {
                gpu_ticks: Some(gpu as i64),
                ..on_cpu("calibration", None, cpu, json!({}), clocks)
            })?;
        }
    }
    let labels = code::PipelineNames::new(&profile.pipelines);
    for load in &profile.loads {
        let kind = if load.is_unload {
            "code_object_unload"
        } else {
            "code_object_load"
        };
        let detail = json!({"address": load.address as i64});
        out.event(on_cpu(
            kind,
            Some(labels.of(load.hash)),
            load.cpu_ticks,
            detail,
            clocks,
        ))?;
    }
    profile
        .queue_events
        .iter()
        .try_for_each(|event| import_queue_event(profile, event, clocks, out))
}

/// An event at a time of the CPU's clock.
fn on_cpu(
    kind: &str,
    name: Option<String>,
    ticks: u64,
    mut detail: Value,
    clocks: &Calibration,
) -> Event {
    let host_ns = clocks.of_cpu(ticks).filter(|_| ticks != 0);
    if clocks.cpu_hz.is_none() {
        detail["cpu_ticks"] = ticks.into();
    }
    Event {
        kind: kind.to_owned().into(),
        name,
        host_ns,
        detail: Some(detail.to_string()),
        ..Event::default()
    }
}

/// A row is one moment, so a submit makes three: the call on the CPU, and the begin and end on the
/// GPU.
fn import_queue_event(
    profile: &Profile,
    event: &QueueEvent,
    clocks: &Calibration,
    out: &mut Output,
) -> Result<()> {
    // The driver numbers the kinds of queue from 1, and the actions from 0.
    const QUEUE_KINDS: [&str; 4] = ["queue", "universal", "compute", "dma"];
    const ACTIONS: [&str; 4] = ["submit", "signal", "wait", "present"];
    let name = event.queue.and_then(|index| {
        let kind = QUEUE_KINDS.get(usize::from(*profile.queue_kinds.get(index)?));
        Some(format!("{} {index}", kind.unwrap_or(&"queue")))
    });
    let kind = match ACTIONS.get(event.kind as usize) {
        Some(action) => format!("queue_{action}"),
        None => format!("queue_{}", event.kind),
    };
    let detail = json!({
        "command_buffer": event.command_buffer,
        "frame": event.frame,
        "position": event.position,
        "api_id": event.api_id,
    });
    out.event(on_cpu(
        &kind,
        name.clone(),
        event.cpu_ticks,
        detail.clone(),
        clocks,
    ))?;
    for (ticks, moment) in event
        .gpu_ticks
        .into_iter()
        .zip(["begin", "end"])
        .filter(|&(ticks, _)| ticks != 0)
    {
        out.event(Event {
            kind: format!("{kind}_gpu_{moment}").into(),
            name: name.clone(),
            host_ns: clocks.of_gpu(ticks as i64),
            gpu_ticks: Some(ticks as i64),
            detail: Some(detail.to_string()),
            ..Event::default()
        })?;
    }
    Ok(())
}
