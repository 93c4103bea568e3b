//! The call-stack samples in a rocpd database, where each frame is a region.

use serde::Deserialize;

use super::database::{Database, Failure, text_at};
use crate::import::output::Output;
use crate::import::run::stacks::{self, Frame, Stacks};
use crate::model::{Diagnostic, StackSample};

/// The JSON of `call_stack` and `line_info`, whose values are all strings.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    pc: String,
    file: String,
    location: String,
    line: serde_json::Value,
    /// An object in `line_info`, and a flag in the `call_stack` of the first writers.
    inlined: serde_json::Value,
}

impl Details {
    fn source_line(&self) -> Option<(String, i32)> {
        let line = self
            .line
            .as_str()
            .map_or(self.line.as_i64(), |line| line.parse().ok())?;
        (line > 0 && !self.location.is_empty())
            .then_some((self.location.clone(), line.try_into().ok()?))
    }
}

fn parse_frame(name: &str, call_stack: &str, line_info: &str) -> Frame {
    let parse = |json| serde_json::from_str::<Details>(json).unwrap_or_default();
    let details = parse(call_stack);
    let source = details.source_line().or_else(|| {
        Details::deserialize(parse(line_info).inlined)
            .ok()?
            .source_line()
    });
    let (file, line) = source.unzip();
    Frame {
        name: if name.is_empty() {
            details.name
        } else {
            name.to_owned()
        },
        address: stacks::parse_address(&details.pc),
        file: file.unwrap_or(if details.file.is_empty() {
            details.location
        } else {
            details.file
        }),
        line,
    }
}

pub fn read(db: &Database, out: &mut Output) -> Result<(), Failure> {
    let has_stack_table = db.has("rocpd_call_stack", "pc_id");
    let (details, joins, order) = if has_stack_table {
        let address = if db.has("rocpd_info_address_range", "address_low") {
            "(SELECT address_low FROM rocpd_info_address_range a WHERE a.id = pc.address_id AND a.guid = ?1)"
        } else {
            "NULL"
        };
        let joins = "LEFT JOIN rocpd_call_stack s ON s.event_id = e.id AND s.guid = ?1
                     LEFT JOIN rocpd_info_pc pc ON pc.id = s.pc_id AND pc.guid = ?1";
        // Depth 0 is the innermost frame.
        (
            format!("pc.function, pc.file, pc.line, {address}"),
            joins,
            "x.id, s.depth DESC",
        )
    } else {
        (
            db.pick("rocpd_event", "e", "call_stack line_info"),
            "",
            "x.id",
        )
    };
    let (categories, category) = if db.has("rocpd_info_category", "name") {
        ("rocpd_info_category", "c.name")
    } else {
        ("rocpd_string", "c.string")
    };
    let sql = format!(
        "SELECT {category}, name.string, process.pid, thread.tid, {times}, {details} FROM {regions}
         JOIN rocpd_event e ON e.id = x.event_id AND e.guid = ?1
         JOIN {categories} c ON c.id = e.category_id AND c.guid = ?1
         LEFT JOIN rocpd_string name ON name.id = x.name_id AND name.guid = ?1
         LEFT JOIN rocpd_info_process process ON process.id = {place}.pid AND process.guid = ?1 {joins}
         WHERE x.guid = ?1 AND {category} LIKE '%sampling' ORDER BY {order}",
        times = db.times,
        regions = db.spans("rocpd_region"),
        place = db.place,
    );
    let mut stacks = Stacks::default();
    db.each(&sql, |row| {
        let name = text_at(row, 1)?;
        let Some(trigger) =
            stacks::trigger(&text_at(row, 0)?).filter(|_| !stacks::is_enclosing(&name))
        else {
            return Ok(());
        };
        let (Some(pid), Some(tid), Some(begin_ns), Some(end_ns)) =
            (row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?)
        else {
            out.report(Diagnostic::data_loss(
                "frame_without_thread",
                "a frame with no thread or time is left out",
            ));
            return Ok(());
        };
        let frame = if has_stack_table {
            let name = Some(text_at(row, 6)?)
                .filter(|function| !function.is_empty())
                .unwrap_or(name);
            Frame {
                name: name.into(),
                file: text_at(row, 7)?.into(),
                line: row.get(8)?,
                address: row.get(9)?,
            }
        } else {
            parse_frame(&name, &text_at(row, 6)?, &text_at(row, 7)?)
        };
        Ok(stacks.add(
            StackSample {
                sample_id: 0,
                pid,
                tid,
                trigger,
                begin_ns,
                end_ns,
            },
            frame,
            out,
        )?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_line_beats_the_path_of_the_binary() {
        let call_stack = r#"{"name":"f","pc":"4010AB","file":"/bin/app"}"#;
        let frame = parse_frame(
            "f",
            call_stack,
            r#"{"inlined":{"name":"g","location":"g.h","line":"7"}}"#,
        );
        assert_eq!(
            (frame.address, frame.file.as_str(), frame.line),
            (Some(0x40_10AB), "g.h", Some(7))
        );
        let frame = parse_frame("f", call_stack, "null");
        assert_eq!((frame.file.as_str(), frame.line), ("/bin/app", None));
    }

    #[test]
    fn an_inlined_function_of_the_first_writers_has_a_line_and_no_address() {
        let frame = parse_frame(
            "g",
            r#"{"name":"g","location":"g.h","line":"7","inlined":"true"}"#,
            "{}",
        );
        assert_eq!(
            (frame.address, frame.file.as_str(), frame.line),
            (None, "g.h", Some(7))
        );
    }
}
