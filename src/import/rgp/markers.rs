//! The markers that graphics drivers write into the token stream, word by word, through two
//! user-data registers.

use serde_json::{Value, json};

use super::code::PipelineNames;
use super::profile::Api;
use crate::isa::{BitField, bits};
use crate::model::Event;
use crate::sqtt::UserData;

// Fields of a marker's first word.
const KIND: BitField = BitField::new(3, 0);
const EXTRA_WORDS: BitField = BitField::new(6, 4);
const COMMAND_BUFFER: BitField = BitField::new(26, 7);
const LABEL_TYPE: BitField = BitField::new(19, 12);
/// Set if a command's marker ends with the three dimensions of a dispatch.
const HAS_SIZE: BitField = BitField::bit(31);

// Kinds of marker.
const COMMAND: u64 = 0;
const BUFFER_BEGIN: u64 = 1;
const BUFFER_END: u64 = 2;
const BARRIER_BEGIN: u64 = 3;
const BARRIER_END: u64 = 4;
const LABEL: u64 = 5;
const API_CALL: u64 = 6;
const LAYOUT_TRANSITION: u64 = 9;
const BIND_PIPELINE: u64 = 12;

// Types of label.
const LABEL_POP: u64 = 1;
const LABEL_PUSH: u64 = 2;
const OBJECT_NAME: u64 = 3;

/// A longer label is taken for damage. Drivers write at most 1 KiB.
const MAX_LABEL_BYTES: u32 = 4096;

#[derive(Default)]
pub struct DriverMarkers {
    pub events: Vec<Event>,
    /// Words that began no known marker, or whose marker never ended.
    pub unread_words: usize,
}

/// Reads the words of one engine's stream.
pub fn parse(se: i32, words: &[UserData], api: Api, labels: &PipelineNames) -> DriverMarkers {
    let mut markers = DriverMarkers::default();
    let mut pending: [(i64, Vec<u32>); 8] = Default::default();
    for word in words {
        let (cycle, marker) = &mut pending[usize::from(word.queue & 7)];
        if marker.is_empty() {
            *cycle = word.cycle;
        }
        marker.push(word.value);
        match length(marker) {
            Some(length) if marker.len() < length => continue,
            Some(_) => {
                let (kind, name, mut detail) = describe(marker, api, labels);
                detail["queue"] = word.queue.into();
                markers.events.push(Event {
                    kind: kind.into(),
                    name,
                    se: Some(se),
                    cycle: Some(*cycle),
                    detail: Some(detail.to_string()),
                    ..Event::default()
                });
            }
            None => markers.unread_words += marker.len(),
        }
        marker.clear();
    }
    markers.unread_words += pending
        .iter()
        .map(|(_, marker)| marker.len())
        .sum::<usize>();
    markers
}

/// How many words the marker has, as far as those so far tell. `None` for an unknown marker.
fn length(marker: &[u32]) -> Option<usize> {
    let first = marker[0].into();
    let own = match KIND.of(first) {
        LABEL if LABEL_TYPE.of(first) == LABEL_POP => return Some(1),
        LABEL => {
            let bytes = marker.get(1).copied().unwrap_or(0);
            return (bytes <= MAX_LABEL_BYTES).then_some(2 + bytes.div_ceil(4) as usize);
        }
        COMMAND if HAS_SIZE.is_set(first) => 6,
        BUFFER_BEGIN => 4,
        COMMAND | BUFFER_END | BIND_PIPELINE => 3,
        BARRIER_BEGIN | BARRIER_END | LAYOUT_TRANSITION => 2,
        API_CALL => 1,
        _ => return None,
    };
    Some(own + EXTRA_WORDS.of(first) as usize)
}

/// The kind, name and detail of the event for a whole marker.
fn describe(
    marker: &[u32],
    api: Api,
    labels: &PipelineNames,
) -> (&'static str, Option<String>, Value) {
    let first = marker[0].into();
    let second = marker.get(1).map_or(0, |&word| word.into());
    let buffer = COMMAND_BUFFER.of(first);
    match KIND.of(first) {
        COMMAND => {
            let (command, buffer) = (bits(first, 30, 7), bits(second, 19, 0));
            let mut detail =
                json!({"command": command, "command_buffer": buffer, "number": marker[2]});
            if HAS_SIZE.is_set(first) {
                detail["size"] = marker[3..6].into();
            }
            let name = match api {
                Api::Graphics => graphics_command(command),
                Api::Compute => compute_command(command),
            };
            ("command", name.map(String::from), detail)
        }
        BUFFER_BEGIN => {
            let detail = json!({"command_buffer": buffer, "queue_family": bits(first, 31, 27)});
            ("command_buffer_begin", None, detail)
        }
        BUFFER_END => (
            "command_buffer_end",
            None,
            json!({"command_buffer": buffer}),
        ),
        BARRIER_BEGIN => {
            let (reason, internal) = (bits(second, 30, 0), bits(second, 31, 31) == 1);
            let detail = json!({"command_buffer": buffer, "reason": reason, "internal": internal});
            ("barrier_begin", None, detail)
        }
        BARRIER_END => {
            let detail = json!({
                "command_buffer": buffer,
                "wait_flags": bits(first, 31, 27),
                "cache_flags": bits(second, 9, 0),
                "transitions": bits(second, 25, 10),
            });
            ("barrier_end", None, detail)
        }
        LABEL => {
            let kind = match LABEL_TYPE.of(first) {
                LABEL_POP => "label_pop",
                LABEL_PUSH => "label_push",
                OBJECT_NAME => "object_name",
                _ => "label",
            };
            (kind, label_text(marker), json!({}))
        }
        API_CALL => {
            let (call, is_end) = (bits(first, 26, 7), bits(first, 27, 27) == 1);
            let kind = if is_end {
                "api_call_end"
            } else {
                "api_call_begin"
            };
            (kind, None, json!({"call": call}))
        }
        LAYOUT_TRANSITION => (
            "layout_transition",
            None,
            json!({"flags": bits(first, 14, 7)}),
        ),
        // `length` admits no other kind than `BIND_PIPELINE`.
        _ => {
            let api_hash = u64::from(marker[2]) << 32 | second;
            let is_compute = bits(first, 7, 7) == 1;
            let detail = json!({
                "command_buffer": bits(first, 27, 8),
                "bind_point": if is_compute { "compute" } else { "graphics" },
                "api_hash": format!("{api_hash:016x}"),
            });
            ("bind_pipeline", labels.of_bound(api_hash), detail)
        }
    }
}

/// A label's second word is its length in bytes, and the text follows.
fn label_text(marker: &[u32]) -> Option<String> {
    let [_, length, words @ ..] = marker else {
        return None;
    };
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let text: Vec<_> = bytes
        .take(*length as usize)
        .take_while(|&byte| byte != 0)
        .collect();
    (!text.is_empty()).then(|| String::from_utf8_lossy(&text).into())
}

/// The commands of HIP and OpenCL.
fn compute_command(command: u64) -> Option<&'static str> {
    Some(match command {
        0 => "kernel",
        1 => "scheduler",
        2..=4 | 6 => "copy",
        5 | 7 => "fill",
        8 => "barrier",
        26 => "internal",
        _ => return None,
    })
}

/// The commands of Vulkan and DirectX.
fn graphics_command(command: u64) -> Option<&'static str> {
    Some(match command {
        0..=5 | 27 | 28 => "draw",
        6 => "dispatch",
        7 => "dispatch_indirect",
        8..=18 => "transfer",
        19 => "wait",
        20 => "barrier",
        21 | 22 => "query",
        23..=25 => "render_pass",
        26 => "internal",
        30 | 31 => "trace_rays",
        32..=36 => "acceleration_structure",
        41..=43 => "draw_mesh",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::profile::Pipeline;
    use super::*;

    fn read(words: &[(u8, u32)]) -> (Vec<String>, usize) {
        let words: Vec<_> = (0..)
            .zip(words)
            .map(|(cycle, &(queue, value))| UserData {
                cycle,
                queue,
                value,
            })
            .collect();
        let markers = parse(
            0,
            &words,
            Api::Graphics,
            &PipelineNames::new(&[Pipeline {
                api_hash: 7,
                hash: 9,
                name: "blur".into(),
            }]),
        );
        let line = |event: Event| {
            format!(
                "{} {} {}",
                event.cycle.unwrap(),
                event.kind,
                event.name.unwrap_or_default()
            )
        };
        (
            markers.events.into_iter().map(line).collect(),
            markers.unread_words,
        )
    }

    #[test]
    fn the_words_of_two_queues_may_interleave() {
        let text = |text: &[u8; 4]| u32::from_le_bytes(*text);
        let words = [
            (0, 5 | 2 << 12),
            (4, 12),
            (0, 5),
            (4, 7),
            (0, text(b"fram")),
            (4, 0),
            (0, text(b"e\0\0\0")),
        ];
        assert_eq!(
            read(&words),
            (
                vec!["1 bind_pipeline blur".into(), "0 label_push frame".into()],
                0
            )
        );
    }

    #[test]
    fn extra_words_belong_to_their_marker() {
        let words = [6 | 2 << 4, 12, 12, 5 | 1 << 12].map(|word| (0, word));
        assert_eq!(
            read(&words),
            (vec!["0 api_call_begin ".into(), "3 label_pop ".into()], 0)
        );
    }

    #[test]
    fn unknown_absurd_and_unfinished_markers_are_counted() {
        assert_eq!(
            read(&[15, 5, u32::MAX, 1 << 31, 0].map(|word| (0, word))),
            (vec![], 5)
        );
    }
}
