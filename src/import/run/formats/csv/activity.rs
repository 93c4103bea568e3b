//! Turns the rows of the CSV files of calls, markers, copies and PC samples into records.

use super::agent_names::agent_id;
use super::reader::CsvReader;
use super::row::{CsvColumn, CsvRow};
use super::table::CsvTable;
use crate::Result;
use crate::import::run::activity::{HostCategory, HostSpan, copy_direction, non_zero};
use crate::import::run::pc_samples::{self, HOST_TRAP, STOCHASTIC, SampledCode};
use crate::import::run::recorder::Recorder;
use crate::model::{Diagnostic, MemoryCopy, PcSample};

/// What precedes the address in the comment of a sample outside any code object.
const UNKNOWN_CODE: &str = "address of PC:";

/// The columns that calls, markers and copies share.
struct SpanColumns {
    begin: CsvColumn,
    end: CsvColumn,
    correlation: CsvColumn,
    tid: CsvColumn,
}

impl SpanColumns {
    fn of(table: &CsvTable) -> Self {
        let [begin, end, correlation, tid] = table.columns([
            "Start_Timestamp",
            "End_Timestamp",
            "Correlation_Id",
            "Thread_Id",
        ]);
        Self {
            begin,
            end,
            correlation,
            tid,
        }
    }

    fn times(&self, row: &CsvRow) -> Option<(i64, i64)> {
        Some((
            row.needed_integer(self.begin)?,
            row.needed_integer(self.end)?,
        ))
    }
}

impl CsvReader {
    /// Reads the file of one runtime's calls, or of markers.
    pub fn read_calls(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        self.read_spans(table, &[], out)
    }

    /// Reads the calls and ranges of all runtimes, except those that had a file of their own.
    pub fn read_regions(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let read_before = std::mem::take(&mut self.categories);
        self.read_spans(table, &read_before, out)
    }

    fn read_spans(
        &mut self,
        table: CsvTable,
        read_before: &[HostCategory],
        out: &mut Recorder,
    ) -> Result<()> {
        let columns = SpanColumns::of(&table);
        let [domain, function, pid] = table.columns(["Domain", "Function", "Process_Id"]);
        let mut last_category = None;
        self.each_own_row(table, out, |reader, row, out| {
            let Some((begin_ns, end_ns)) = columns.times(row) else {
                return Ok(());
            };
            let Some(category) = HostCategory::of(row.text(domain)) else {
                out.unread().add(row.text(domain), 1);
                return Ok(());
            };
            if read_before.contains(&category) {
                let message = "rows of the regions file are not read, since their runtime has a \
                               file of its own too";
                out.report(Diagnostic::warning("other_format", message));
                return Ok(());
            }
            reader.note_pid(row.small_integer(pid), out);
            let span = HostSpan {
                name: match category {
                    HostCategory::Markers => row.untrimmed(function),
                    _ => row.text(function),
                },
                tid: row.integer(columns.tid),
                begin_ns,
                end_ns,
                correlation_id: row.integer(columns.correlation),
                parent_correlation_id: None,
            };
            out.host_span(last_category.insert(category), span)
        })?;
        // All rows of one runtime's file have the same.
        self.categories.extend(last_category);
        Ok(())
    }

    pub fn read_copies(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let columns = SpanColumns::of(&table);
        let [direction, stream, source, target] = table.columns([
            "Direction",
            "Stream_Id",
            "Source_Agent_Id",
            "Destination_Agent_Id",
        ]);
        self.each_own_row(table, out, |_, row, out| {
            let Some((begin_ns, end_ns)) = columns.times(row) else {
                return Ok(());
            };
            let [source_agent_id, target_agent_id] = [source, target].map(|column| {
                let is_named = !row.text(column).is_empty();
                is_named.then(|| agent_id(row, column, out.agents()))?
            });
            out.copy(MemoryCopy {
                direction: copy_direction(row.text(direction)),
                bytes: None,
                source_agent_id,
                target_agent_id,
                stream_id: row.integer(stream),
                begin_ns,
                end_ns,
                correlation_id: non_zero(row.integer(columns.correlation)),
                tid: non_zero(row.integer(columns.tid)),
            })
        })
    }

    /// Reads samples of either method. Only stochastic ones say whether the wave issued.
    pub fn read_pc_samples(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let [time, mask, dispatch, correlation] = table.columns([
            "Sample_Timestamp",
            "Exec_Mask",
            "Dispatch_Id",
            "Correlation_Id",
        ]);
        let [instruction, comment] = table.columns(["Instruction", "Instruction_Comment"]);
        let [issued, instruction_type, reason, waves] = table.columns([
            "Wave_Issued_Instruction",
            "Instruction_Type",
            "Stall_Reason",
            "Wave_Count",
        ]);
        let method = if issued.exists() {
            STOCHASTIC
        } else {
            HOST_TRAP
        };
        self.each_own_row(table, out, |reader, row, out| {
            let (Some(time_ns), Some(mask)) = (row.needed_integer(time), row.needed_integer(mask))
            else {
                return Ok(());
            };
            let (text, comment) = (row.text(instruction), row.text(comment));
            let address = address_of_unknown_code(text, comment);
            let code = match address {
                Some(_) => SampledCode::default(),
                None => SampledCode::new(text, comment, &mut reader.names),
            };
            let mut sample = PcSample {
                dispatch_id: non_zero(row.integer(dispatch)),
                address,
                resident_waves: row.integer(waves),
                correlation_id: non_zero(row.integer(correlation)),
                ..code.sample(method, time_ns, mask as u64)
            };
            if let Some(flag) = row.integer(issued) {
                let (instruction_type, reason) = (row.text(instruction_type), row.text(reason));
                pc_samples::set_outcome(&mut sample, flag != 0, instruction_type, reason);
            }
            out.pc_sample(sample)
        })
    }
}

fn address_of_unknown_code(instruction: &str, comment: &str) -> Option<i64> {
    let (_, address) = instruction
        .is_empty()
        .then(|| comment.rsplit_once(UNKNOWN_CODE))??;
    address
        .trim()
        .parse()
        .ok()
        .map(|address: u64| address as i64)
}
