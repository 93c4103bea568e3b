//! The call-stack samples in a rocpd database, where each frame is a region.

use serde::Deserialize;

use super::database::{Database, ReadResult, text_at};
use super::spans::Spans;
use crate::import::run::recorder::Recorder;
use crate::import::run::stacks::{self, RecordedFrame};
use crate::model::{Diagnostic, StackSample};

/// The condition on the name of a category that may hold frames.
const IS_SAMPLING: &str = "LIKE '%sampling'";

/// The JSON in an event's `call_stack`, `line_info` and `extdata`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FrameJson {
    name: String,
    pc: String,
    file: String,
    location: String,
    line: serde_json::Value,
    /// An object in `line_info`, and a flag in the `call_stack` of the first writers.
    inlined: serde_json::Value,
}

impl FrameJson {
    /// JSON of another shape gives an empty frame.
    fn parse(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    fn is_empty(&self) -> bool {
        self.name.is_empty() && self.pc.is_empty()
    }

    fn source_line(&self) -> Option<(String, i32)> {
        let line = match self.line.as_str() {
            Some(text) => text.parse().ok()?,
            None => self.line.as_i64()?.try_into().ok()?,
        };
        (line > 0 && !self.location.is_empty()).then(|| (self.location.clone(), line))
    }

    fn inlined_line(&self) -> Option<(String, i32)> {
        Self::deserialize(&self.inlined).ok()?.source_line()
    }
}

/// The frame of a region. rocprofiler-systems has moved its JSON from `call_stack` to `extdata`.
fn parse_frame(name: &str, call_stack: &str, line_info: &str, extdata: &str) -> RecordedFrame {
    let mut frame = FrameJson::parse(call_stack);
    if frame.is_empty() {
        frame = FrameJson::parse(extdata);
    }
    let source = frame
        .source_line()
        .or_else(|| FrameJson::parse(line_info).inlined_line())
        .or_else(|| frame.inlined_line());
    let (source_file, line) = source.unzip();
    let binary = if frame.file.is_empty() {
        frame.location
    } else {
        frame.file
    };
    RecordedFrame {
        name: if name.is_empty() {
            frame.name
        } else {
            name.to_owned()
        },
        address: stacks::parse_address(&frame.pc),
        file: source_file.unwrap_or(binary),
        line,
    }
}

pub fn read(db: &Database, out: &mut Recorder) -> ReadResult {
    let Some((categories, category)) = db.categories() else {
        return Ok(());
    };
    // This spares most databases a pass over their regions.
    if !db.any(&format!(
        "{categories} c WHERE c.guid = ?1 AND {category} {IS_SAMPLING}"
    ))? {
        return Ok(());
    }
    db.each(&frames_sql(db, categories, category), |row| {
        let (category, name) = (text_at(row, 0)?, text_at(row, 1)?);
        let Some(trigger) = stacks::trigger(&category).filter(|_| !stacks::is_enclosing(&name))
        else {
            return Ok(());
        };
        let (Some(pid), Some(tid), Some(begin_ns), Some(end_ns)) =
            (row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?)
        else {
            let message = "a frame with no thread or time is left out";
            out.report(Diagnostic::data_loss("frame_without_thread", message));
            return Ok(());
        };
        let is_in_stack_table: bool = row.get(9)?;
        let frame = if is_in_stack_table {
            let function = text_at(row, 10)?;
            RecordedFrame {
                name: if function.is_empty() { name } else { function }.into(),
                file: text_at(row, 11)?.into(),
                line: row.get(12)?,
                address: row.get(13)?,
            }
        } else {
            parse_frame(
                &name,
                &text_at(row, 6)?,
                &text_at(row, 7)?,
                &text_at(row, 8)?,
            )
        };
        let sample = StackSample {
            sample_id: 0,
            pid,
            tid,
            trigger,
            begin_ns,
            end_ns,
        };
        Ok(out.frame(sample, frame)?)
    })
}

/// Selects the frames in order, outermost first.
fn frames_sql(db: &Database, categories: &str, category: &str) -> String {
    let regions = Spans::new(db, "rocpd_region");
    let json = db.pick("rocpd_event", "e", "call_stack line_info extdata");
    // Schema 4 has a table of frames, in which depth 0 is the innermost.
    let (listed, joins, order) = if db.has("rocpd_call_stack", "pc_id") {
        let address = if db.has("rocpd_info_address_range", "address_low") {
            "(SELECT address_low FROM rocpd_info_address_range a
              WHERE a.id = pc.address_id AND a.guid = ?1)"
        } else {
            "NULL"
        };
        let listed = format!("pc.id IS NOT NULL, pc.function, pc.file, pc.line, {address}");
        let joins = "LEFT JOIN rocpd_call_stack s ON s.event_id = e.id AND s.guid = ?1
                     LEFT JOIN rocpd_info_pc pc ON pc.id = s.pc_id AND pc.guid = ?1";
        (listed, joins, "x.id, s.depth DESC")
    } else {
        ("FALSE".to_owned(), "", "x.id")
    };
    format!(
        "SELECT {category}, name.string, process.pid, thread.tid, {times}, {json}, {listed}
         FROM {regions}
         JOIN {categories} c ON c.id = e.category_id AND c.guid = ?1
         LEFT JOIN rocpd_string name ON name.id = x.name_id AND name.guid = ?1
         LEFT JOIN rocpd_info_process process ON process.id = {pid} AND process.guid = ?1
         {joins}
         WHERE x.guid = ?1 AND {category} {IS_SAMPLING} ORDER BY {order}",
        times = regions.times(),
        pid = regions.place("pid"),
        regions = regions.tables(),
    )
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
            "",
        );
        assert_eq!(
            (frame.address, frame.file.as_str(), frame.line),
            (Some(0x40_10AB), "g.h", Some(7))
        );
        let frame = parse_frame("f", call_stack, "null", "");
        assert_eq!((frame.file.as_str(), frame.line), ("/bin/app", None));
    }

    #[test]
    fn an_inlined_function_of_the_first_writers_has_a_line_and_no_address() {
        let frame = parse_frame(
            "g",
            r#"{"name":"g","location":"g.h","line":"7","inlined":"true"}"#,
            "{}",
            "",
        );
        assert_eq!(
            (frame.address, frame.file.as_str(), frame.line),
            (None, "g.h", Some(7))
        );
    }
}
