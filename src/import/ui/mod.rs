//! rocprofv3's `ui_output` folders. `docs/formats.md` describes their files.
//!
//! Each file is read whole or not at all, so a damaged one costs only what it held.

mod compact;
mod fault;
mod folder;
mod index;
mod kernels;
mod listing;
mod occupancy;
mod records;
mod scanner;
mod snapshots;
mod wave;

use rustc_hash::FxHashMap;

use self::fault::JsonFault;
pub use self::folder::{CODE, INDEX, OCCUPANCY, UiFolder, dispatch_numbers};
use self::folder::{MAX_FILE_BYTES, WaveName, numbers_in, parse_file, wave_name};
pub use self::index::FolderIndex;
pub use self::listing::CodeListing;
pub use self::snapshots::import as import_sources;
use self::wave::{InstructionLines, WaveFile};
use crate::Result;
use crate::ahead::make_ahead;
use crate::model::{Diagnostic, Facts, InputFile, NO_CODE, Rows, Sink, Wave, WaveState};

/// JSON read ahead for each thread. This, not the size of a capture, sets the memory used.
const BYTES_PER_THREAD: u64 = 2 << 20;

/// Small files are read in groups of this size, since handing each to a thread would cost as much as reading it.
const GROUP_BYTES: u64 = 256 << 10;

pub fn import(folder: &UiFolder, sink: &mut dyn Sink) -> Result<Facts> {
    let index = main_file(folder, INDEX, FolderIndex::read, sink)?.unwrap_or_default();
    let mut listing = main_file(folder, CODE, CodeListing::read, sink)?;
    let occupancy = main_file(
        folder,
        OCCUPANCY,
        |file| parse_file(file, occupancy::parse),
        sink,
    )?
    .unwrap_or_default();
    sink.send(
        index
            .listed_files()
            .filter(|name| folder.file(name).is_none())
            .map(missing)
            .collect::<Vec<_>>(),
    )?;

    let lines = InstructionLines::of(listing.as_ref().map(|listing| &listing.code[..]));
    let listing = listing.get_or_insert_default();
    sink.send(kernels::resolve(&occupancy, listing))?;
    let kernel_of_code = listing
        .code
        .iter()
        .filter_map(|row| Some((row.code_id, row.kernel_id?)))
        .collect();
    let starts = occupancy.waves.iter().filter(|event| event.is_start);
    let kernel_of_start =
        starts.filter_map(|e| Some(((e.se, Some(e.cu), e.simd, e.slot, e.cycle), e.kernel_id?)));
    let reader = FolderReader {
        counter_names: index.counter_names(),
        lines,
        kernel_of_code,
        kernel_of_start: kernel_of_start.collect(),
    };
    sink.send(std::mem::take(&mut listing.code))?;
    sink.send(occupancy.waves)?;
    sink.send(occupancy.events)?;

    let files = folder.matching(StreamedFile::of);
    let mut rest = &files[..];
    make_ahead(
        std::iter::from_fn(|| next_group(&mut rest)),
        BYTES_PER_THREAD,
        |group| {
            Vec::from_iter(
                group
                    .iter()
                    .flat_map(|&(kind, file)| reader.read(kind, file)),
            )
        },
        |read| {
            join_waves(read.into_iter().flatten().collect())
                .into_iter()
                .try_for_each(|rows| sink.push(rows))
        },
    )?;
    import_sources(folder, sink)?;

    let producer = index.version.map(|version| format!("ui_output {version}"));
    Ok(Facts {
        gfx_ip: index.gfxip.filter(|&ip| ip > 0),
        producer,
        ..Facts::default()
    })
}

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

fn missing(name: &str) -> Diagnostic {
    let message = "missing from the folder, so what it held is left out. Copy it there, or convert the .att files";
    Diagnostic::data_loss("missing_file", message).in_file(name)
}

/// The files that are streamed, in the order of reading. Wave counts come first, as the [`Sink`] asks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum StreamedFile {
    WaveCounts(u8),
    Wave(WaveName),
    Counters([i32; 1]),
    Clocks,
    ShaderData([i32; 2]),
    OtherSimd([i32; 2]),
}

impl StreamedFile {
    fn of(name: &str) -> Option<Self> {
        let counters = || {
            numbers_in(
                &format!("{}.json", name.strip_suffix("_perfcounter.json")?),
                ["se"],
            )
        };
        (wave_name(name).map(Self::Wave))
            .or_else(|| {
                numbers_in(name, ["wstates"])
                    .and_then(|[state]| state.try_into().ok())
                    .map(Self::WaveCounts)
            })
            .or_else(|| counters().map(Self::Counters))
            .or_else(|| (name == "realtime.json").then_some(Self::Clocks))
            .or_else(|| numbers_in(name, ["shaderdata_", "_"]).map(Self::ShaderData))
            .or_else(|| numbers_in(name, ["other_simd_se", "_"]).map(Self::OtherSimd))
    }
}

type FileGroup<'a> = &'a [(StreamedFile, &'a InputFile)];

/// Takes the files that one thread reads together, and gives the size of their JSON.
fn next_group<'a>(files: &mut FileGroup<'a>) -> Option<(u64, FileGroup<'a>)> {
    /// A usual ratio for this JSON.
    const GZIP_FACTOR: u64 = 10;
    let (mut length, mut bytes) = (0, 0);
    while let Some((_, file)) = files.get(length).filter(|_| bytes < GROUP_BYTES) {
        bytes += file.size.min(MAX_FILE_BYTES) * if file.is_gzipped() { GZIP_FACTOR } else { 1 };
        length += 1;
    }
    files
        .split_off(..length)
        .filter(|group| !group.is_empty())
        .map(|group| (bytes, group))
}

/// Joins neighbouring waves into one push, which the sink can work on in parallel.
fn join_waves(mut batch: Vec<Rows>) -> Vec<Rows> {
    batch.dedup_by(|next, kept| match (kept, next) {
        (Rows::Waves(kept), Rows::Waves(next)) => {
            kept.append(next);
            true
        }
        _ => false,
    });
    batch
}

struct FolderReader {
    counter_names: Vec<std::sync::Arc<str>>,
    lines: InstructionLines,
    kernel_of_code: FxHashMap<i32, i32>,
    /// By (engine, compute unit, SIMD, slot, cycle).
    kernel_of_start: FxHashMap<(i32, Option<i32>, i32, i32, i64), i32>,
}

impl FolderReader {
    fn read(&self, kind: StreamedFile, file: &InputFile) -> Vec<Rows> {
        let parse = |text: &str| -> Result<Vec<Rows>, JsonFault> {
            Ok(vec![match kind {
                StreamedFile::Wave(name) => {
                    return Ok(self.wave_rows(wave::parse(text, name, &self.lines)?, file));
                }
                StreamedFile::WaveCounts(state) => {
                    records::wave_counts(text, WaveState(state))?.into()
                }
                StreamedFile::Counters([se]) => {
                    records::counters(text, se, &self.counter_names)?.into()
                }
                StreamedFile::Clocks => records::clocks(text)?.into(),
                StreamedFile::ShaderData([se, _]) => records::shader_data(text, se)?.into(),
                StreamedFile::OtherSimd([se, _]) => records::other_simd(text, se)?.into(),
            }])
        };
        parse_file(file, parse).unwrap_or_else(|lost| vec![lost.into()])
    }

    fn wave_rows(
        &self,
        WaveFile {
            mut wave,
            unlisted,
            stray_waits,
        }: WaveFile,
        file: &InputFile,
    ) -> Vec<Rows> {
        wave.kernel_id = self.kernel_of(&wave);
        let unstitched = wave
            .instructions
            .code_id
            .iter()
            .filter(|&&id| id == NO_CODE)
            .count();
        let mut rows = vec![vec![wave].into()];
        let mut report = |count: usize, diagnostic: &dyn Fn() -> Diagnostic| {
            rows.extend((count > 0).then(|| diagnostic().times(count).into()));
        };
        report(unlisted, &|| {
            let message = "`num_insts` counts instructions that the file does not list. Convert the .att files";
            Diagnostic::warning("unlisted_instructions", message).in_file(&file.name())
        });
        report(unstitched, &|| {
            let message = "instructions have no address in code.json. They keep their rows, with a null `code_id`";
            Diagnostic::warning("unstitched_instructions", message)
        });
        report(stray_waits, &|| {
            Diagnostic::warning(
                "stray_waits",
                "entries of `waitcnt` name lines that code.json lacks, and are left out",
            )
        });
        rows
    }

    fn kernel_of(&self, wave: &Wave) -> Option<i32> {
        let by_start =
            self.kernel_of_start
                .get(&(wave.se, wave.cu, wave.simd, wave.slot, wave.begin_cycle));
        let first_address = || wave.instructions.code_id.iter().find(|&&id| id != NO_CODE);
        by_start
            .or_else(|| self.kernel_of_code.get(first_address()?))
            .copied()
    }
}
