//! The files that hold nearly all of a folder's bytes. They are read in parallel, and pushed in
//! order.

use std::io::Read;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fault::Parsed;
use super::file::{MAX_FILE_BYTES, MAX_SPILLED_FILE_BYTES, scan_file};
use super::folder::{UiFolder, WaveName, numbers_in, wave_name};
use super::records::{self, FileRows};
use super::unread::UnreadValues;
use super::wave::{self, InstructionLines, WaveFile};
use crate::Result;
use crate::ahead::make_ahead;
use crate::model::{Code, Diagnostic, InputFile, OccupancyEvent, Rows, Sink, Wave, WaveState};

/// JSON read ahead for each thread. This, not the size of a capture, sets the memory used.
const BYTES_PER_THREAD: u64 = 2 << 20;

/// Small files are read in groups of this size, since handing each to a thread would cost as much
/// as reading it.
const GROUP_BYTES: u64 = 256 << 10;

/// The files that are streamed, in the order of reading. Wave counts come first, as the [`Sink`]
/// asks.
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

    fn max_bytes(self) -> u64 {
        match self {
            Self::WaveCounts(_) | Self::Wave(_) | Self::Counters(_) => MAX_SPILLED_FILE_BYTES,
            Self::Clocks | Self::ShaderData(_) | Self::OtherSimd(_) => MAX_FILE_BYTES,
        }
    }
}

/// Whether [`FolderReader`] reads the file with this plain name.
pub fn is_streamed(name: &str) -> bool {
    StreamedFile::of(name).is_some()
}

type FileGroup<'a> = &'a [(StreamedFile, &'a InputFile)];

/// Takes the files that one thread reads together, and returns them with the size of their JSON.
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

fn held(rows: Vec<Rows>) -> FileRows<'static> {
    Box::new(rows.into_iter().map(Ok))
}

/// Joins neighbouring waves into one push, which the sink can work on in parallel.
fn push_joined(batches: impl Iterator<Item = Result<Rows>>, sink: &mut dyn Sink) -> Result<()> {
    let mut waves = Vec::new();
    for rows in batches {
        match rows? {
            Rows::Waves(mut more) => waves.append(&mut more),
            other => {
                sink.send(std::mem::take(&mut waves))?;
                sink.push(other)?;
            }
        }
    }
    sink.send(waves)
}

pub struct FolderReader {
    counter_names: Vec<Arc<str>>,
    lines: InstructionLines,
    kernel_of_code: FxHashMap<i32, i32>,
    /// By (engine, compute unit, SIMD, slot, cycle).
    kernel_of_start: FxHashMap<(i32, Option<i32>, i32, i32, i64), i32>,
}

impl FolderReader {
    pub fn new(
        counter_names: Vec<Arc<str>>,
        lines: InstructionLines,
        code: &[Code],
        events: &[OccupancyEvent],
    ) -> Self {
        let kernel_of_code = code
            .iter()
            .filter_map(|row| Some((row.code_id, row.kernel_id?)));
        let starts = events.iter().filter(|event| event.is_start);
        let kernel_of_start = starts.filter_map(|start| {
            let key = (
                start.se,
                Some(start.cu),
                start.simd,
                start.slot,
                start.cycle,
            );
            Some((key, start.kernel_id?))
        });
        Self {
            counter_names,
            lines,
            kernel_of_code: kernel_of_code.collect(),
            kernel_of_start: kernel_of_start.collect(),
        }
    }

    pub fn import(&self, folder: &UiFolder, sink: &mut dyn Sink) -> Result<()> {
        let files = folder.matching(StreamedFile::of);
        let mut rest = &files[..];
        let groups = std::iter::from_fn(|| next_group(&mut rest));
        let read_group = |group: FileGroup| -> Vec<FileRows> {
            group
                .iter()
                .map(|&(kind, file)| self.read(kind, file))
                .collect()
        };
        make_ahead(groups, BYTES_PER_THREAD, read_group, |groups| {
            push_joined(groups.into_iter().flatten().flatten(), sink)
        })
    }

    fn read(&self, kind: StreamedFile, file: &InputFile) -> FileRows<'_> {
        let unread = &mut UnreadValues::default();
        let rows = match scan_file(file, kind.max_bytes(), |text| {
            self.scan(kind, file, text, unread)
        }) {
            Ok(rows) => rows,
            Err(lost) => return held(vec![lost.into()]),
        };
        let left_out = unread.diagnostic().map(|diagnostic| match kind {
            // Without a name, those of a thousand wave files make one row.
            StreamedFile::Wave(_) => diagnostic,
            _ => diagnostic.in_file(&file.name()),
        });
        Box::new(rows.chain(left_out.map(|diagnostic| Ok(diagnostic.into()))))
    }

    fn scan(
        &self,
        kind: StreamedFile,
        file: &InputFile,
        text: &mut dyn Read,
        unread: &mut UnreadValues,
    ) -> Parsed<FileRows<'_>> {
        let one = |rows: Rows| held(vec![rows]);
        Ok(match kind {
            StreamedFile::Wave(name) => {
                held(self.wave_rows(wave::parse(text, name, &self.lines, unread)?, file))
            }
            StreamedFile::WaveCounts(state) => {
                records::wave_counts(text, file.size, WaveState(state), unread)?
            }
            StreamedFile::Counters([se]) => {
                records::counters(text, se, &self.counter_names, unread)?
            }
            StreamedFile::Clocks => one(records::clocks(text, unread)?.into()),
            StreamedFile::ShaderData([se, _]) => {
                one(records::shader_data(text, se, unread)?.into())
            }
            StreamedFile::OtherSimd([se, _]) => one(records::other_simd(text, se, unread)?.into()),
        })
    }

    fn wave_rows(&self, parsed: WaveFile, file: &InputFile) -> Vec<Rows> {
        let WaveFile {
            mut wave,
            unlisted,
            stray_waits,
        } = parsed;
        wave.kernel_id = self.kernel_of(&wave);
        let unstitched = wave.instruction_count() - wave.stitched_count();
        let mut rows = vec![vec![wave].into()];
        let mut report = |count: usize, diagnostic: &dyn Fn() -> Diagnostic| {
            rows.extend((count > 0).then(|| diagnostic().times(count).into()));
        };
        report(unlisted, &|| {
            let message = "it lists fewer instructions than its `num_insts` says. Convert the .att \
                           files to get all of them";
            Diagnostic::warning("unlisted_instructions", message).in_file(&file.name())
        });
        report(unstitched, &|| {
            let message = "some traced instructions have no address in code.json, and so have a \
                           null `code_id`";
            Diagnostic::warning("unstitched_instructions", message)
        });
        report(stray_waits, &|| {
            Diagnostic::warning(
                "stray_waits",
                "some `waitcnt` entries are left out, since code.json lacks their instructions",
            )
        });
        rows
    }

    fn kernel_of(&self, wave: &Wave) -> Option<i32> {
        let by_start =
            self.kernel_of_start
                .get(&(wave.se, wave.cu, wave.simd, wave.slot, wave.begin_cycle));
        by_start
            .or_else(|| self.kernel_of_code.get(&wave.first_code_id()?))
            .copied()
    }
}
