//! Whole files, which are found and imported as `convert` does it.

use std::fs;

use crate::Result;
use crate::discover::{CaptureFiles, discover};
use crate::import::raw::RawOptions;
use crate::import::run::formats::read_pytorch_in_chunks;
use crate::model::{Rows, Severity, Sink};
use crate::scratch::Scratch;

/// Separates the files in the input of [`csv`].
const FORM_FEED: u8 = 0x0c;

/// Reads rocprofv3's results JSON.
pub fn results_json(input: &[u8]) {
    import([("1_results.json", input)]);
}

/// Reads a Perfetto trace of rocprofiler-systems.
pub fn perfetto(input: &[u8]) {
    import([("perfetto-trace-1.proto", input)]);
}

/// Reads an `.rgp` file of either container.
pub fn rgp(input: &[u8]) {
    import([("frame.rgp", input)]);
}

/// Reads the CSV files of one folder. Form feeds separate them, and each starts with a line that is
/// its name.
pub fn csv(input: &[u8]) {
    const MAX_FILES: usize = 8;
    let files = input.split(|&byte| byte == FORM_FEED).filter_map(with_name);
    import(files.take(MAX_FILES));
}

fn with_name(part: &[u8]) -> Option<(&str, &[u8])> {
    const MAX_NAME_BYTES: usize = 100;
    let end = memchr::memchr(b'\n', part).filter(|&end| end <= MAX_NAME_BYTES)?;
    let name = str::from_utf8(&part[..end]).ok()?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let stem = name.strip_suffix(".csv")?;
    stem.bytes().all(is_plain).then(|| (name, &part[end + 1..]))
}

/// Reads a PyTorch trace. Unless it is damaged, chunks of any size must give the same rows.
pub fn pytorch(input: &[u8]) {
    import([("trace.json", input)]);
    let sound_rows = |chunk_bytes| {
        let mut rows = Vec::new();
        read_pytorch_in_chunks(input, chunk_bytes, &mut rows).ok()?;
        (!rows.iter().any(reports_loss)).then_some(rows)
    };
    let (whole, in_chunks) = (input.len() + 1, 1 + input.len() % 509);
    assert_eq!(sound_rows(whole), sound_rows(in_chunks));
}

fn reports_loss(rows: &Rows) -> bool {
    let Rows::Diagnostics(diagnostics) = rows else {
        return false;
    };
    diagnostics
        .iter()
        .any(|it| it.severity == Severity::DataLoss)
}

fn import<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) {
    let folder = Scratch::new().expect("TMPDIR can be written");
    for (name, content) in files {
        fs::write(folder.path().join(name), content).expect("TMPDIR has room");
    }
    // A real disassembler would be started for every input.
    let options = RawOptions {
        objdump: Some(folder.path().join("no-objdump")),
        ..RawOptions::default()
    };
    for capture in discover([folder.path()]).captures {
        // An error is a right answer to most inputs.
        _ = match &capture.files {
            CaptureFiles::Run(shared) => shared.run.import(&mut Discard),
            CaptureFiles::Standalone(it) => (it.format.import)(&it.file, &options, &mut Discard),
            CaptureFiles::Trace(_) => continue,
        };
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _rows: Rows) -> Result<()> {
        Ok(())
    }
}
