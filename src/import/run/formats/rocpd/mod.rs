//! rocpd, the SQLite database of rocprofv3 and rocprofiler-systems.
//!
//! Ids are row ids, and local to a `guid`, which stands for one process. The process table also
//! holds the environment, which may have secrets: no query here names that column.

mod agents;
mod copies;
mod counters;
mod database;
mod dispatches;
mod host;
mod spans;
mod stacks;
mod unread;

use self::agents::AgentIds;
use self::database::{Database, ReadError, ReadResult, text_at};
use crate::Result;
use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{KernelSymbols, ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::import::run::text::first_bytes;
use crate::import::run::unread::UnreadCounts;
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
        read(&db, file, &mut info, out)?;
        Ok(info)
    }

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        Ok(Database::open(files.main(), 0)?.process_count)
    }

    fn is_worth_mentioning(&self, file: &InputFile) -> bool {
        database::is_profiler_database(file)
    }

    fn lacks_pc_samples(&self) -> bool {
        true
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

/// Reads one kind of record after another. Damage to one spares the others.
fn read(db: &Database, file: &InputFile, info: &mut ProcessInfo, out: &mut Recorder) -> Result<()> {
    let wants_activity = out.wants_activity();
    let mut part = |table: &str, read: &mut dyn FnMut(&mut Recorder) -> ReadResult| {
        if !db.has_table(table) {
            return Ok(());
        }
        match read(out) {
            Ok(()) => {}
            Err(ReadError::Output(error)) => return Err(error),
            Err(ReadError::Sql(cause)) => {
                let message = format!(
                    "the database is damaged or of an unknown schema, and {table} was read in \
                     part: {cause}"
                );
                let damage = Diagnostic::data_loss("damaged_database", message);
                out.report(damage.in_file(&file.name()));
            }
        }
        Ok(())
    };
    let mut agent_ids = AgentIds::default();
    // The regions and samples that are neither calls nor ranges.
    let mut others = UnreadCounts::default();

    part("rocpd_info_process", &mut |_| read_process(db, info))?;
    part("rocpd_info_agent", &mut |out| {
        agents::read(db, &mut agent_ids, out)
    })?;
    part("rocpd_kernel_dispatch", &mut |out| {
        dispatches::read(db, &agent_ids, out)
    })?;
    part("rocpd_pmc_event", &mut |out| {
        counters::read(db, &agent_ids, out)
    })?;
    part("rocpd_region", &mut |out| stacks::read(db, out))?;
    if !wants_activity {
        return Ok(());
    }
    part("rocpd_region", &mut |out| {
        host::read_regions(db, &mut others, out)
    })?;
    part("rocpd_sample", &mut |out| {
        host::read_samples(db, &mut others, out)
    })?;
    let are_regions_too = others.iter().any(|(name, _)| name == "rocm_memory_copy");
    part(copies::TABLE, &mut |out| {
        copies::read(db, &agent_ids, are_regions_too, out)
    })?;
    part("rocpd_arg", &mut |out| host::note_arguments(db, out))?;
    part("rocpd_metadata", &mut |out| {
        unread::count(db, &others, out.unread())
    })
}

fn read_process(db: &Database, info: &mut ProcessInfo) -> ReadResult {
    db.each(
        "SELECT pid FROM rocpd_info_process WHERE guid = ?1 ORDER BY id LIMIT 1",
        |row| {
            info.pid = row.get(0)?;
            Ok(())
        },
    )?;
    db.each(
        "SELECT hostname FROM rocpd_info_node WHERE guid = ?1",
        |row| {
            info.host = Some(text_at(row, 0)?.into_owned()).filter(|host| !host.is_empty());
            Ok(())
        },
    )
}
