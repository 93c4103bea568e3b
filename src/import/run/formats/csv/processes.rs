//! Tells apart the processes in the CSV that `rocpd convert` writes for several databases.

use rustc_hash::FxHashMap;

use super::row::{CsvColumn, CsvRow};
use super::table::CsvTable;
use crate::import::run::files::RunFiles;
use crate::import::run::parsing::Parsing;
use crate::model::InputFile;

/// The column that names a row's process. rocprofv3's own CSV lacks it.
pub const GUID: &str = "Guid";

pub fn has_guid(file: &InputFile) -> bool {
    CsvTable::open(file, &[GUID]).is_ok()
}

/// The position of each process, by its guid.
#[derive(Default)]
pub struct Processes(FxHashMap<String, usize>);

impl Processes {
    /// Numbers the processes in the order in which the files first name them. Damage is left for
    /// the import to report.
    pub fn find(files: &RunFiles) -> Self {
        let mut positions = FxHashMap::default();
        for table in files
            .iter()
            .filter_map(|file| CsvTable::open(file, &[GUID]).ok())
        {
            let guid = table.column(&[GUID]);
            let filled = table.column(&["Agent_Id", "Node_Id", "GPU_ID", "Domain", "Direction"]);
            let free_text = table.free_text();
            let _ = table.each(free_text, Parsing::OnThisThread, |row| {
                let guid = row.text(guid);
                // A row without a device or a kind is a spreadsheet's own, such as one of totals.
                let is_record = !guid.is_empty() && !row.text(filled).is_empty();
                if is_record && !positions.contains_key(guid) {
                    positions.insert(guid.to_owned(), positions.len());
                }
                Ok(())
            });
        }
        Self(positions)
    }

    pub fn count(&self) -> usize {
        self.0.len().max(1)
    }

    /// The position of a row's process, or `None` if the row names none.
    pub fn of_row(&self, row: &CsvRow, guid: CsvColumn) -> Option<usize> {
        guid.0.and_then(|_| self.0.get(row.text(guid)).copied())
    }
}
