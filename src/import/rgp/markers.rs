//! The markers that graphics drivers write into the token stream, word by word, through two user-data registers.

use serde_json::{Value, json};

use super::code::PipelineNames;
use crate::model::Event;
use crate::sqtt::UserData;

/// Drivers stop at 1 KiB.
const MAX_LABEL_BYTES: u32 = 4096;

#[derive(Default)]
pub struct DriverMarkers {
    pub events: Vec<Event>,
    /// Words that began no known marker, or whose marker never ended.
    pub unread_words: usize,
}

/// Reads the words of one engine's stream.
pub fn parse(se: i32, words: &[UserData], labels: &PipelineNames) -> DriverMarkers {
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
                let (kind, name, mut detail) = describe(marker, labels);
                detail["queue"] = word.queue.into();
                let (kind, se, cycle, detail) = (
                    kind.into(),
                    Some(se),
                    Some(*cycle),
                    Some(detail.to_string()),
                );
                markers.events.push(Event {
                    kind,
                    name,
                    se,
                    cycle,
                    detail,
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

fn bits(word: u32, low: u32, high: u32) -> u32 {
    word >> low & u32::MAX >> (31 - (high - low))
}

/// How many words the marker has, as far as those so far tell.
fn length(marker: &[u32]) -> Option<usize> {
    let first = marker[0];
    let own = match bits(first, 0, 3) {
        5 if bits(first, 12, 19) == 1 => return Some(1),
        5 => {
            let bytes = marker.get(1).copied().unwrap_or(0);
            return (bytes <= MAX_LABEL_BYTES).then_some(2 + bytes.div_ceil(4) as usize);
        }
        0 => 3 + 3 * bits(first, 31, 31),
        1 => 4,
        2 | 12 => 3,
        3 | 4 | 9 => 2,
        6 => 1,
        _ => return None,
    };
    Some((own + bits(first, 4, 6)) as usize)
}

fn describe(marker: &[u32], labels: &PipelineNames) -> (&'static str, Option<String>, Value) {
    let first = marker[0];
    let buffer = bits(first, 7, 26);
    match bits(first, 0, 3) {
        0 => {
            let command = bits(first, 7, 30);
            let mut detail = json!({"command": command, "command_buffer": bits(marker[1], 0, 19), "number": marker[2]});
            if bits(first, 31, 31) == 1 {
                detail["size"] = marker[3..6].into();
            }
            ("command", command_name(command).map(String::from), detail)
        }
        1 => (
            "command_buffer_begin",
            None,
            json!({"command_buffer": buffer, "queue_family": bits(first, 27, 31)}),
        ),
        2 => (
            "command_buffer_end",
            None,
            json!({"command_buffer": buffer}),
        ),
        3 => {
            let (reason, is_internal) = (bits(marker[1], 0, 30), bits(marker[1], 31, 31) == 1);
            (
                "barrier_begin",
                None,
                json!({"command_buffer": buffer, "reason": reason, "internal": is_internal}),
            )
        }
        4 => {
            let detail = json!({
                "command_buffer": buffer,
                "wait_flags": bits(first, 27, 31),
                "cache_flags": bits(marker[1], 0, 9),
                "transitions": bits(marker[1], 10, 25),
            });
            ("barrier_end", None, detail)
        }
        5 => {
            let bytes = marker.iter().skip(2).flat_map(|word| word.to_le_bytes());
            let text: Vec<_> = bytes
                .take(marker.get(1).map_or(0, |&size| size as usize))
                .take_while(|&b| b != 0)
                .collect();
            let kind = match bits(first, 12, 19) {
                1 => "label_pop",
                2 => "label_push",
                3 => "object_name",
                _ => "label",
            };
            (
                kind,
                (!text.is_empty()).then(|| String::from_utf8_lossy(&text).into()),
                json!({}),
            )
        }
        6 => (
            ["api_call_begin", "api_call_end"][bits(first, 27, 27) as usize],
            None,
            json!({"call": buffer}),
        ),
        9 => (
            "layout_transition",
            None,
            json!({"flags": bits(first, 7, 14)}),
        ),
        _ => {
            let api_hash = u64::from(marker[2]) << 32 | u64::from(marker[1]);
            let bind_point = ["graphics", "compute"][bits(first, 7, 7) as usize];
            let detail = json!({
                "command_buffer": bits(first, 8, 27),
                "bind_point": bind_point,
                "api_hash": format!("{api_hash:016x}"),
            });
            ("bind_pipeline", labels.of_bound(api_hash), detail)
        }
    }
}

fn command_name(command: u32) -> Option<&'static str> {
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
