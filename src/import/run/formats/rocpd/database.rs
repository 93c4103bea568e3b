//! Opens a rocpd file without ever writing to it, and hides how its schemas differ.

use std::borrow::Cow;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, Row};

use crate::import::seekable::seekable;
use crate::model::InputFile;
use crate::scratch::ScratchFile;
use crate::{Error, Result};

/// How many steps SQLite's virtual machine may take for each byte of the file.
const MAX_STEPS_PER_BYTE: u64 = 50;
/// A smaller file gets the steps of one of this size.
const MIN_BUDGET_BYTES: u64 = 1 << 18;

const TABLES: &str = "SELECT name FROM sqlite_master";
const VERSION: &str =
    "SELECT CAST(value AS TEXT) FROM rocpd_metadata WHERE tag = 'schema_version' LIMIT 1";
/// The guid in the metadata cannot be used, since it may be an unfilled template.
const GUIDS: &str = "SELECT guid FROM rocpd_info_process GROUP BY guid ORDER BY min(pid), guid";

pub type ReadResult<T = ()> = Result<T, ReadError>;

/// A failed query costs only the rest of its rows. A failed output ends the conversion.
pub enum ReadError {
    Sql(rusqlite::Error),
    Output(Error),
}

impl From<rusqlite::Error> for ReadError {
    fn from(cause: rusqlite::Error) -> Self {
        match cause {
            // This error's message would quote the whole statement.
            rusqlite::Error::SqlInputError { error, msg, .. } => {
                Self::Sql(rusqlite::Error::SqliteFailure(error, Some(msg)))
            }
            cause => Self::Sql(cause),
        }
    }
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        Self::Output(error)
    }
}

pub struct Database {
    connection: Connection,
    _unpacked: Option<ScratchFile>,
    guid: String,
    /// The names of its tables and views.
    tables: Vec<String>,
    pub version: String,
    pub process_count: usize,
}

impl Database {
    /// Opens the part that belongs to the process at that position.
    pub fn open(file: &InputFile, process: usize) -> Result<Self> {
        let (connection, _unpacked) = connect(file)?;
        let refuse = |reason: &str| Error::input(file.path.display(), reason);
        let damaged = |cause: rusqlite::Error| match cause.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => refuse("this is not an SQLite database, so not rocpd"),
            Some(ErrorCode::OperationInterrupted) => {
                refuse("querying its views takes too long, so no profiler wrote this database")
            }
            _ => refuse(&format!(
                "cannot read the database ({cause}); it may be cut off, so copy it again"
            )),
        };
        let tables = texts(&connection, TABLES).map_err(damaged)?;
        let has = |name: &str| tables.iter().any(|table| table == name);
        if !has("rocpd_metadata") || !has("rocpd_info_process") {
            let unknown = if tables.is_empty() {
                "an empty database"
            } else {
                "some other SQLite database"
            };
            let kind = other_profiler(&tables).unwrap_or(unknown);
            return Err(refuse(&format!(
                "this is {kind}, not rocpd. Profile with rocprofv3 or rocprof-sys"
            )));
        }
        let version = texts(&connection, VERSION).map_err(damaged)?.pop();
        let guids = texts(&connection, GUIDS).map_err(damaged)?;
        Ok(Self {
            connection,
            _unpacked,
            guid: guids.get(process).cloned().unwrap_or_default(),
            version: version.unwrap_or_else(|| "without a version".into()),
            process_count: guids.len(),
            tables,
        })
    }

    /// The first column of a query without parameters.
    pub fn texts(&self, sql: &str) -> ReadResult<Vec<String>> {
        Ok(texts(&self.connection, sql)?)
    }

    /// Visits the rows of a query, in which `?1` is the process's guid.
    pub fn each(&self, sql: &str, mut visit: impl FnMut(&Row) -> ReadResult) -> ReadResult {
        let mut statement = self.connection.prepare(sql)?;
        let mut rows = statement.query([&self.guid])?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    /// Whether what follows FROM has a row.
    pub fn any(&self, from: &str) -> ReadResult<bool> {
        let mut statement = self.connection.prepare(&format!("SELECT 1 FROM {from}"))?;
        Ok(statement.exists([&self.guid])?)
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table == name)
    }

    /// Whether the table has the column. The schema's version number does not tell.
    pub fn has(&self, table: &str, column: &str) -> bool {
        self.connection
            .prepare(&format!("SELECT t.{column} FROM {table} t"))
            .is_ok()
    }

    /// A select list of the space-separated columns, with NULL for each that the table lacks.
    pub fn pick(&self, table: &str, alias: &str, columns: &str) -> String {
        let select = |column| {
            if self.has(table, column) {
                format!("{alias}.{column}")
            } else {
                "NULL".into()
            }
        };
        columns
            .split_whitespace()
            .map(select)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The table that names the categories of events, and its column under the alias `c`.
    pub fn categories(&self) -> Option<(&'static str, &'static str)> {
        if !self.has("rocpd_event", "category_id") {
            None
        } else if self.has("rocpd_info_category", "name") {
            Some(("rocpd_info_category", "c.name"))
        } else {
            self.has("rocpd_string", "string")
                .then_some(("rocpd_string", "c.string"))
        }
    }

    /// Selects the text whose id is in the column of `alias`, or NULL without that column.
    pub fn string_of(&self, table: &str, alias: &str, column: &str) -> String {
        if self.has(table, column) && self.has("rocpd_string", "id") {
            format!("(SELECT string FROM rocpd_string WHERE id = {alias}.{column} AND guid = ?1)")
        } else {
            "NULL".into()
        }
    }

    /// A subquery with the `id`, `event_id` and `time` of each sample.
    pub fn samples(&self) -> &'static str {
        if self.has("rocpd_sample", "timestamp_id") {
            "(SELECT s.id, s.event_id, t.value AS time FROM rocpd_sample s
              JOIN rocpd_timestamp t ON t.id = s.timestamp_id AND t.guid = ?1 WHERE s.guid = ?1)"
        } else if self.has("rocpd_sample", "timestamp") {
            "(SELECT id, event_id, timestamp AS time FROM rocpd_sample WHERE guid = ?1)"
        } else {
            "(SELECT NULL AS id, NULL AS event_id, NULL AS time)"
        }
    }
}

/// A column's text, which is empty for null.
pub fn text_at<'a>(row: &'a Row, index: usize) -> rusqlite::Result<Cow<'a, str>> {
    Ok(String::from_utf8_lossy(
        row.get_ref(index)?.as_bytes().unwrap_or_default(),
    ))
}

/// A column's whole number, which is `None` for null and for a value of another type.
pub fn integer_at(row: &Row, index: usize) -> rusqlite::Result<Option<i64>> {
    Ok(row.get_ref(index)?.as_i64().ok())
}

fn texts(connection: &Connection, sql: &str) -> rusqlite::Result<Vec<String>> {
    connection
        .prepare(sql)?
        .query_map([], |row| row.get(0))?
        .collect()
}

/// Whether a file that is not rocpd is a damaged database, or that of another AMD profiler.
pub fn is_profiler_database(file: &InputFile) -> bool {
    connect(file).is_ok_and(|(connection, _unpacked)| match texts(&connection, TABLES) {
        Ok(tables) => other_profiler(&tables).is_some(),
        Err(cause) => cause.sqlite_error_code() != Some(ErrorCode::NotADatabase),
    })
}

fn other_profiler(tables: &[String]) -> Option<&'static str> {
    let kind = |table: &String| match table.as_str() {
        "KERN" | "HIP" | "HSA" | "COPY" => Some("a rocprof v1 database"),
        "rocpd_op" | "rocpd_api" => Some("a RocmProfileData (rpd) database"),
        table => table
            .starts_with("compute_")
            .then_some("a rocprof-compute database"),
    };
    tables.iter().find_map(kind)
}

fn connect(file: &InputFile) -> Result<(Connection, Option<ScratchFile>)> {
    let open = || {
        let (path, unpacked) = seekable(file)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let bytes = path.metadata()?.len();
        let uri = immutable_uri(&std::path::absolute(path)?);
        let connection = Connection::open_with_flags(uri, flags)
            .and_then(|connection| limit_work(connection, bytes))
            .map_err(std::io::Error::other)?;
        Ok((connection, unpacked))
    };
    open().map_err(Error::io("read", file.path.display()))
}

/// Bounds the work of all queries. The views are the file's own SQL, so they may never end.
fn limit_work(mut connection: Connection, file_bytes: u64) -> rusqlite::Result<Connection> {
    const STEPS_PER_CHECK: u16 = 10_000;
    let mut checks_left = file_bytes
        .max(MIN_BUDGET_BYTES)
        .saturating_mul(MAX_STEPS_PER_BYTE)
        / u64::from(STEPS_PER_CHECK);
    let is_spent = move || {
        checks_left = checks_left.saturating_sub(1);
        checks_left == 0
    };
    connection.progress_handler(STEPS_PER_CHECK.into(), Some(is_spent))?;
    Ok(connection)
}

/// `immutable` keeps SQLite from locking, and from making files beside the database.
fn immutable_uri(path: &Path) -> String {
    let escaped: String = path
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .map(|byte| format!("%{byte:02X}"))
        .collect();
    format!("file:{escaped}?immutable=1")
}
