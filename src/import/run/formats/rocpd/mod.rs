//! rocpd, the SQLite database of rocprofv3 and rocprofiler-systems.
//!
//! Ids are row ids, and local to a `guid`, which stands for one process. The process table also
//! holds the environment, which may have secrets: no query here names that column.

mod agents;
mod counters;
mod database;
mod dispatches;
mod stacks;
mod unread;

use self::database::{Database, ReadError, ReadResult, text_at};
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{KernelSymbols, ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::import::run::text::first_bytes;
use crate::model::{Diagnostic, InputFile};

const DATABASE: FileKind = FileKind {
    names: &[
        NamePattern::EndsWith("results.db"),
        NamePattern::Surrounds("rocpd", ".db"),
        // A merged database can have any name.
        NamePattern::Extension(".db"),
    ],
    id_role: IdRole::Primary,
};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

#[derive(Debug)]
pub struct Rocpd;

impl RunFormat for Rocpd {
    fn source(&self) -> &'static str {
        "rocpd"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        &[&DATABASE]
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        first_bytes(file)
            .starts_with(SQLITE_MAGIC)
            .then_some(&DATABASE)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let file = files.main();
        let db = Database::open(file, files.process)?;
        let mut info = ProcessInfo {
            producer: Some(format!("rocpd {}", db.version)),
            process_count: db.process_count,
            ..ProcessInfo::default()
        };
        // rocprofiler-systems gives its databases this name.
        if file.plain_name().starts_with("rocpd-") {
            info.advice_if_empty = "Run rocprof-sys with kernel_dispatch in \
                                    ROCPROFSYS_ROCM_DOMAINS, or with ROCPROFSYS_USE_SAMPLING=ON";
        }
        match read(&db, &mut info, out) {
            Ok(()) => {}
            Err(ReadError::Output(error)) => return Err(error),
            Err(ReadError::Sql(cause)) => {
                let message = format!(
                    "the database is damaged or of an unknown schema, and was read in part: {cause}"
                );
                let damage = Diagnostic::data_loss("damaged_database", message);
                out.report(damage.in_file(&file.name()));
            }
        }
        Ok(info)
    }

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        Ok(Database::open(files.main(), 0)?.process_count)
    }

    fn is_worth_mentioning(&self, file: &InputFile) -> bool {
        database::is_profiler_database(file)
    }

    fn has_agent_handles(&self) -> bool {
        true
    }

    fn kernel_symbols(&self, files: &RunFiles) -> KernelSymbols {
        let mut symbols = KernelSymbols::default();
        if let Ok(db) = Database::open(files.main(), files.process) {
            // The run's own capture reports any damage.
            let _ = dispatches::read_symbols(&db, &mut symbols);
        }
        symbols
    }
}

fn read(db: &Database, info: &mut ProcessInfo, out: &mut Recorder) -> ReadResult {
    db.each(
        "SELECT hostname FROM rocpd_info_node WHERE guid = ?1",
        |row| {
            info.host = Some(text_at(row, 0)?.into_owned()).filter(|host| !host.is_empty());
            Ok(())
        },
    )?;
    db.each(
        "SELECT pid FROM rocpd_info_process WHERE guid = ?1 ORDER BY id LIMIT 1",
        |row| {
            info.pid = row.get(0)?;
            Ok(())
        },
    )?;
    let agent_ids = agents::read(db, out)?;
    if db.has("rocpd_kernel_dispatch", "id") {
        dispatches::read(db, &agent_ids, out)?;
    }
    if db.has("rocpd_pmc_event", "id") {
        counters::read(db, &agent_ids, out)?;
    }
    if db.has("rocpd_region", "id") {
        stacks::read(db, out)?;
    }
    unread::count(db, out.unread())
}
