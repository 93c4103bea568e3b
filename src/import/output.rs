//! Gathers records that are read one at a time into batches, and repeated diagnostics into one of
//! each kind.

use crate::Result;
use crate::model::*;

/// These records are wide, so a batch holds fewer than one of instructions.
const ROWS: usize = BATCH_ROWS / 32;

/// Declares [`Output`] with a batch, and a method that adds to it, for each kind of record.
macro_rules! output {
    ($($method:ident($record:ty),)*) => {
        pub struct Output<'a> {
            pub sink: &'a mut dyn Sink,
            $($method: Vec<$record>,)*
            diagnostics: Vec<Diagnostic>,
        }

        impl<'a> Output<'a> {
            pub fn new(sink: &'a mut dyn Sink) -> Self {
                Self {
                    sink,
                    $($method: Vec::new(),)*
                    diagnostics: Vec::new(),
                }
            }

            $(pub fn $method(&mut self, row: $record) -> Result<()> {
                add(&mut self.$method, row, self.sink)
            })*

            /// Sends the records that wait for their batch to fill.
            pub fn flush(&mut self) -> Result<()> {
                $(flush(&mut self.$method, self.sink)?;)*
                Ok(())
            }

            pub fn finish(mut self) -> Result<()> {
                self.flush()?;
                flush(&mut self.diagnostics, self.sink)
            }
        }
    };
}

output! {
    dispatch(Dispatch),
    counter(DeviceCounter),
    sample(StackSample),
    frame(StackFrame),
    event(Event),
    call(ApiCall),
    range(NamedRange),
    copy(MemoryCopy),
    pc_sample(PcSample),
}

impl Output<'_> {
    /// Keeps the first message of each kind and file, and counts the others.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        diagnostic.merge_into(&mut self.diagnostics);
    }

    /// Keeps the message even if there is another of its kind.
    pub fn report_apart(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }
}

fn add<T>(batch: &mut Vec<T>, row: T, sink: &mut dyn Sink) -> Result<()>
where
    Rows: From<Vec<T>>,
{
    batch.push(row);
    if batch.len() < ROWS {
        Ok(())
    } else {
        // More are likely to follow, and growing would move them again and again.
        sink.send(std::mem::replace(batch, Vec::with_capacity(ROWS)))
    }
}

fn flush<T>(batch: &mut Vec<T>, sink: &mut dyn Sink) -> Result<()>
where
    Rows: From<Vec<T>>,
{
    if batch.is_empty() {
        Ok(())
    } else {
        sink.send(std::mem::take(batch))
    }
}
