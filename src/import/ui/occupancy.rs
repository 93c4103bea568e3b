//! `occupancy.json`: wave starts and ends on every compute unit, kernel names, and trace events.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::fault::{Parsed, narrow};
use super::records::FieldPicker;
use super::scanner::JsonScanner;
use super::unread::UnreadValues;
use crate::isa::bits;
use crate::model::{Event, OccupancyEvent};

const FIELDS: [&str; 6] = ["time", "cu", "simd", "wave_id", "start", "kernel_id"];

#[derive(Debug, Default)]
pub struct OccupancyFile {
    pub waves: Vec<OccupancyEvent>,
    /// Every kernel that the process had traced so far, not only this folder's.
    pub kernel_names: BTreeMap<i32, String>,
    pub events: Vec<Event>,
    pub unread: UnreadValues,
}

type EventsByEngine = BTreeMap<i32, Option<Vec<Map<String, Value>>>>;

/// The code object and address in a stand-in for a name, such as `3 / 0x1700`.
pub fn placeholder(name: &str) -> Option<(i64, i64)> {
    let (object, address) = name.split_once(" / 0x")?;
    Some((
        object.parse::<u64>().ok()? as i64,
        u64::from_str_radix(address, 16).ok()? as i64,
    ))
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && placeholder(name).is_none()
}

pub fn parse(text: &str) -> Parsed<OccupancyFile> {
    // The names of the fields can come after the rows.
    let (mut names, mut unread) = (None, UnreadValues::default());
    if text.contains("\"occupancy_fields\"") {
        JsonScanner::document(
            &mut text.as_bytes(),
            &mut unread,
            |scanner, key| match key {
                "occupancy_fields" => scanner.value().map(|found| names = found),
                _ => scanner.skip(),
            },
        )?;
    }
    let mut picker = FieldPicker::new(names, FIELDS)?;
    let (mut file, mut row) = (OccupancyFile::default(), Vec::new());
    JsonScanner::document(&mut text.as_bytes(), &mut unread, |scanner, key| {
        match (key, key.parse()) {
            ("dispatches", _) => scanner
                .value()
                .map(|names: Option<_>| file.kernel_names = names.unwrap_or_default()),
            ("events", _) => scanner.value().map(|found: Option<EventsByEngine>| {
                file.events = events(found.unwrap_or_default())
            }),
            (_, Ok(se)) => scanner.list(|scanner| {
                let fields = if scanner.peek() == Some(b'[') {
                    row.clear();
                    scanner.integers(&mut row)?;
                    picker.pick(&row)?
                } else {
                    unpack(scanner.integer()?)
                };
                file.waves.push(wave_event(se, fields)?);
                Ok(())
            }),
            ("occupancy_fields" | "version", _) => scanner.skip(),
            _ => scanner.skip_unknown(key),
        }
    })?;
    picker.count_unread(&mut unread);
    Ok(OccupancyFile { unread, ..file })
}

/// Until mid-2025 an event was one integer, with its time in steps of 8 cycles.
fn unpack(packed: i64) -> [i64; 6] {
    let field = |high, low| bits(packed as u64, high, low) as i64;
    let (kernel, simd, slot) = (field(11, 0), field(13, 12), field(17, 14));
    let (start, cu, steps) = (field(18, 18), field(22, 19), field(63, 23));
    [8 * steps, cu, simd, slot, start, kernel]
}

fn wave_event(se: i32, [cycle, cu, simd, slot, start, kernel]: [i64; 6]) -> Parsed<OccupancyEvent> {
    Ok(OccupancyEvent {
        se,
        cu: narrow(cu, "a compute unit")?,
        simd: narrow(simd, "a SIMD")?,
        slot: narrow(slot, "a slot")?,
        cycle,
        is_start: start != 0,
        kernel_id: Some(narrow(kernel, "a kernel id")?).filter(|&id| id > 0),
    })
}

fn events(by_engine: EventsByEngine) -> Vec<Event> {
    let event = |se: i32, mut fields: Map<String, Value>| {
        let text = |fields: &mut Map<String, Value>, key| match fields.remove(key)? {
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        let cycle = fields
            .get("time")
            .and_then(Value::as_i64)
            .inspect(|_| _ = fields.remove("time"));
        Event {
            kind: text(&mut fields, "kind").map_or("event".into(), Into::into),
            name: text(&mut fields, "kernel_name").filter(|name| is_name(name)),
            se: Some(se),
            cycle,
            detail: (!fields.is_empty()).then(|| Value::Object(fields).to_string()),
            ..Event::default()
        }
    };
    let engines = by_engine
        .into_iter()
        .flat_map(|(se, events)| events.into_iter().flatten().map(move |e| (se, e)));
    engines.map(|(se, fields)| event(se, fields)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_plain_and_named_rows_give_the_same_event() {
        let packed = (800 / 8) << 23 | 3 << 19 | 1 << 18 | 5 << 14 | 2 << 12 | 7;
        let named = r#"{"1":[[7,1,5,2,3,800,0]],
            "occupancy_fields":["kernel_id","start","wave_id","simd","cu","time","me_id"]}"#;
        let expected = OccupancyEvent {
            se: 1,
            cu: 3,
            simd: 2,
            slot: 5,
            cycle: 800,
            is_start: true,
            kernel_id: Some(7),
        };
        for text in [
            &format!(r#"{{"1":[{packed}]}}"#),
            r#"{"0":null,"1":[[800,3,2,5,1,7]]}"#,
            named,
        ] {
            assert_eq!(parse(text).unwrap().waves, [expected], "{text}");
        }
    }
}
