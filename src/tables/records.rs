//! Tables whose rows are structs: the [`Record`] trait, and the buffers in which rows wait to
//! fill a batch.

use std::any::Any;
use std::collections::BTreeMap;

use arrow_array::ArrayRef;

use super::BatchSender;
use crate::Result;
use crate::column::ColumnValues;
use crate::model::BATCH_ROWS;
use crate::schema::Table;

/// Keeps a batch of long names far from the 2 GiB that an Arrow string column can hold.
const BATCH_TEXT_BYTES: usize = 16 << 20;

/// Bounds the memory of wide records, since a run fills several tables at once.
const BATCH_RECORD_BYTES: usize = 8 << 20;

/// A row of a table, without its `capture_id`.
pub trait Record: Send + Sync + Sized + 'static {
    const TABLE: Table;

    /// The column at this index, counted from the one after `capture_id`.
    fn column(rows: &[Self], index: usize) -> ArrayRef;
    fn text_bytes(&self) -> usize;
}

/// Implements [`Record`] from the fields in column order, and tests them against the declaration.
macro_rules! records {
    ($($record:ty => $table:ident [$($field:ident),* $(,)?];)*) => {
        $(impl $crate::tables::records::Record for $record {
            const TABLE: $crate::schema::Table = $crate::schema::Table::$table;

            fn column(rows: &[Self], index: usize) -> arrow_array::ArrayRef {
                const COLUMNS: &[fn(&[$record]) -> arrow_array::ArrayRef] = &[
                    $(|rows| $crate::tables::cells::column(rows.iter().map(|row| &row.$field))),*
                ];
                COLUMNS[index](rows)
            }

            fn text_bytes(&self) -> usize {
                0 $(+ $crate::tables::cells::text_bytes(&self.$field))*
            }
        })*

        #[test]
        fn records_match_their_declarations() {
            $({
                let table = $crate::schema::Table::$table;
                let fields = [$(stringify!($field).trim_start_matches("r#")),*];
                let declared = table.columns()[1..].iter().map(|column| column.name.as_str());
                assert_eq!(Vec::from_iter(declared), fields);
                let batch = $crate::tables::to_batch("0", &[<$record>::default()]);
                assert_eq!(batch.num_rows(), 1);
            })*
        }
    };
}

pub(super) use records;

pub struct Buffer<R> {
    rows: Vec<R>,
    text_bytes: usize,
}

impl<R: Record> Buffer<R> {
    pub(super) fn extend(
        &mut self,
        records: impl IntoIterator<Item = R>,
        output: &mut BatchSender,
    ) -> Result<()> {
        if !output.wants(R::TABLE) {
            return Ok(());
        }
        let max_rows = BATCH_ROWS.min(BATCH_RECORD_BYTES / size_of::<R>());
        for record in records {
            self.text_bytes += record.text_bytes();
            self.rows.push(record);
            if self.rows.len() >= max_rows || self.text_bytes >= BATCH_TEXT_BYTES {
                self.flush(output)?;
            }
        }
        Ok(())
    }
}

trait Flush: Any + Send {
    fn flush(&mut self, output: &mut BatchSender) -> Result<()>;
}

impl<R: Record> Flush for Buffer<R> {
    fn flush(&mut self, output: &mut BatchSender) -> Result<()> {
        let column = |index| ColumnValues::Array(R::column(&self.rows, index));
        let sent = output.send_lazily(R::TABLE, self.rows.len(), &column);
        self.rows.clear();
        self.text_bytes = 0;
        sent
    }
}

/// One buffer for each table that has had rows.
#[derive(Default)]
pub struct Buffers(BTreeMap<Table, Box<dyn Flush>>);

impl Buffers {
    pub fn of<R: Record>(&mut self) -> &mut Buffer<R> {
        let empty = || {
            Box::new(Buffer::<R> {
                rows: Vec::new(),
                text_bytes: 0,
            }) as Box<dyn Flush>
        };
        let buffer: &mut dyn Any = &mut **self.0.entry(R::TABLE).or_insert_with(empty);
        buffer.downcast_mut().expect("a table has one record type")
    }

    pub(super) fn flush(&mut self, output: &mut BatchSender) -> Result<()> {
        self.0
            .values_mut()
            .try_for_each(|buffer| buffer.flush(output))
    }
}
