//! The traces of PyTorch's profiler: Chrome trace JSON, as its library Kineto writes it.
//! `docs/pytorch.md` describes them.
//!
//! The text is cut into [`chunks`], [`scan`] turns each into [`records`] on any thread, and
//! [`stream`] hands those to the [`reader`] in order.

mod chunks;
mod devices;
mod event;
mod grids;
mod numbers;
mod reader;
mod recognise;
mod records;
mod scan;
mod stream;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::model::InputFile;
use crate::{Error, Result};

/// `tensorboard_trace_handler` gives this name. `export_chrome_trace` takes any.
const TRACE: FileKind = FileKind {
    names: &[NamePattern::Extension(".pt.trace.json")],
    id_role: IdRole::Primary,
};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

#[derive(Debug)]
pub struct PyTorch;

impl RunFormat for PyTorch {
    fn source(&self) -> &'static str {
        "pytorch"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        &[&TRACE]
    }

    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        recognise::is_trace(file).then_some(&TRACE)
    }

    fn recognise_in_walk(&self, file: &InputFile) -> Option<&'static FileKind> {
        self.recognise(file)
    }

    fn open(&self, file: &InputFile) -> io::Result<Box<dyn Read + Send>> {
        without_gzip(File::open(file.local_path()?)?)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let file = files.main();
        let content = self.open(file);
        let content = content.map_err(Error::io("read", file.path.display()))?;
        reader::read(file, content, chunks::CHUNK_BYTES, out)
    }
}

/// Reads a trace in memory, cut into chunks of another size than usual.
#[cfg(fuzzing)]
pub fn read_in_chunks(
    text: &[u8],
    chunk_bytes: usize,
    sink: &mut dyn crate::model::Sink,
) -> Result<()> {
    let file = InputFile {
        path: "trace.json".into(),
        size: text.len() as u64,
        fetch: None,
    };
    let mut out = Recorder::new(sink);
    reader::read(&file, text, chunk_bytes, &mut out)?;
    out.finish()
}

/// Undoes gzip by the content, since the name of a trace is free and so says nothing.
fn without_gzip(stored: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut stored = BufReader::new(stored);
    Ok(if stored.fill_buf()?.starts_with(GZIP_MAGIC) {
        Box::new(MultiGzDecoder::new(stored))
    } else {
        Box::new(stored)
    })
}
