//! rocprofv3's `ui_output` folders. `docs/formats.md` describes their files.
//!
//! Each file is read whole or not at all, so a damaged one costs only what it held.

mod compact;
mod fault;
mod file;
mod folder;
#[cfg(fuzzing)]
pub mod fuzzing;
mod index;
mod kernels;
mod listing;
mod occupancy;
mod records;
mod samples;
mod scanner;
mod snapshots;
mod streamed;
mod unread;
mod waits;
mod wave;
mod window;

use std::collections::BTreeSet;

use self::file::parse_file;
use self::folder::SNAPSHOTS;
pub use self::folder::{CODE, INDEX, OCCUPANCY, UiFolder, dispatch_numbers, wave_name};
pub use self::index::FolderIndex;
pub use self::listing::CodeListing;
pub use self::snapshots::import as import_sources;
use self::streamed::{FolderReader, is_streamed};
use self::wave::InstructionLines;
use crate::Result;
use crate::isa::{Generation, matrix};
use crate::model::{Diagnostic, Facts, InputFile, Sink};

const NO_SAMPLES: &str =
    "this folder is for PC samples, and has none. Sample at a shorter interval";

pub fn import(folder: &UiFolder, sink: &mut dyn Sink) -> Result<Facts> {
    let index = main_file(folder, INDEX, FolderIndex::read, sink)?.unwrap_or_default();
    let mut listing = main_file(folder, CODE, CodeListing::read, sink)?;
    let occupancy = if index.has_only_samples() && folder.file(OCCUPANCY).is_none() {
        None
    } else {
        main_file(
            folder,
            OCCUPANCY,
            |file| parse_file(file, occupancy::parse),
            sink,
        )?
    };
    let occupancy = occupancy.unwrap_or_default();
    let absent = index
        .listed_files()
        .filter(|name| folder.file(name).is_none());
    sink.send(absent.map(missing).collect::<Vec<_>>())?;

    let lines = InstructionLines::of(listing.as_ref().map(|listing| &listing.code[..]));
    let listing = listing.get_or_insert_default();
    for (name, unread) in [
        (INDEX, &index.unread()),
        (CODE, &listing.unread),
        (OCCUPANCY, &occupancy.unread),
    ] {
        if let Some(diagnostic) = unread.diagnostic() {
            sink.send(diagnostic.in_file(name))?;
        }
    }
    sink.send(kernels::resolve(&occupancy, listing))?;
    let reader = FolderReader::new(
        index.counter_names(),
        lines,
        &listing.code,
        &occupancy.waves,
    );
    let gfx_ip = index.gfxip.filter(|&ip| ip > 0);
    let gpu = gfx_ip.map(|ip| format!("gfx{ip}")).unwrap_or_default();
    if gfx_ip.is_some_and(|ip| !Generation::has_gfx_ip(ip)) {
        let message = format!(
            "{gpu} is a generation that this release does not know, so instructions that are new \
             to it may have the wrong class"
        );
        sink.send(Diagnostic::warning("unknown_generation", message).in_file(INDEX))?;
    }
    matrix::set_cycles(&mut listing.code, &gpu);
    sink.send(std::mem::take(&mut listing.code))?;
    if let row_count @ 1.. = listing.rows_with_lost_samples {
        sink.send(samples::lost(row_count).in_file(CODE))?;
    }
    let is_stochastic = index.is_pcs_stochastic == Some(true);
    samples::settle_method(&mut listing.sample_totals, is_stochastic);
    sink.send(std::mem::take(&mut listing.sample_totals))?;
    sink.send(occupancy.waves)?;
    sink.send(occupancy.events)?;

    reader.import(folder, sink)?;
    let sources = import_sources(folder, sink)?;
    if let Some(diagnostic) = unread_files(folder, &sources) {
        sink.send(diagnostic)?;
    }

    let why_empty = index.has_only_samples().then(|| NO_SAMPLES.to_owned());
    let producer = index.version.map(|version| format!("ui_output {version}"));
    Ok(Facts {
        gfx_ip,
        producer,
        why_empty,
        ..Facts::default()
    })
}

/// Reads a file that every folder should have. If it is missing or damaged, that is reported.
fn main_file<T>(
    folder: &UiFolder,
    name: &str,
    read: impl FnOnce(&InputFile) -> Result<T, Diagnostic>,
    sink: &mut dyn Sink,
) -> Result<Option<T>> {
    match folder
        .file(name)
        .ok_or_else(|| missing(name))
        .and_then(read)
    {
        Ok(content) => Ok(Some(content)),
        Err(lost) => sink.send(lost).map(|()| None),
    }
}

/// Counts the JSON files of no known name, and the copies of sources that are not among `sources`.
fn unread_files(folder: &UiFolder, sources: &BTreeSet<String>) -> Option<Diagnostic> {
    let is_read = |name: &str| {
        [INDEX, CODE, OCCUPANCY, SNAPSHOTS].contains(&name)
            || is_streamed(name)
            || sources.contains(name)
    };
    let mut unread = folder.files().filter(|file| !is_read(&file.plain_name()));
    let first = unread.next()?.name();
    let message = format!("files with unknown names are not read; the first is {first}");
    Some(Diagnostic::warning("unread_files", message).times(1 + unread.count()))
}

fn missing(name: &str) -> Diagnostic {
    let message = "missing from the folder, so what it held is left out. Copy it there, or convert \
                   the .att files";
    Diagnostic::data_loss("missing_file", message).in_file(name)
}
