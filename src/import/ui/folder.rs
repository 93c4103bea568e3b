//! The files of a `ui_output` folder, and their names.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::file::MAX_SPILLED_FILE_BYTES;
use super::index::{FolderIndex, ROCPROFV2};
use crate::model::InputFile;

pub const INDEX: &str = "filenames.json";
pub const CODE: &str = "code.json";
pub const OCCUPANCY: &str = "occupancy.json";
pub const SNAPSHOTS: &str = "snapshots.json";

/// A `ui_output` folder. Files are looked up only among those listed here, so a name inside one
/// cannot lead out of the folder.
#[derive(Clone, Debug)]
pub struct UiFolder {
    pub path: PathBuf,
    /// By [`InputFile::plain_name`].
    files: BTreeMap<String, InputFile>,
}

/// Engine, SIMD, slot and serial number, from `se<E>_sm<S>_sl<L>_wv<N>.json`.
pub type WaveName = [i32; 4];

/// The numbers in `name`, if they and `texts` alternate to make up all of it, ending in `.json`.
pub fn numbers_in<const N: usize>(name: &str, texts: [&str; N]) -> Option<[i32; N]> {
    let (mut rest, mut numbers) = (name, [0; N]);
    for (text, number) in texts.iter().zip(&mut numbers) {
        let digits;
        (digits, rest) = split_digits(rest.strip_prefix(text)?);
        *number = digits.parse().ok()?;
    }
    (rest == ".json").then_some(numbers)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

pub fn wave_name(name: &str) -> Option<WaveName> {
    numbers_in(name, ["se", "_sm", "_sl", "_wv"])
}

/// Agent handle and dispatch id, from a folder name that holds `agent_<A>_dispatch_<D>`.
pub fn dispatch_numbers(folder_name: &str) -> Option<(i64, i64)> {
    let name = folder_name.to_ascii_lowercase();
    let (agent, rest) = split_digits(name.rsplit_once("agent_")?.1);
    let (dispatch, _) = split_digits(rest.strip_prefix("_dispatch_")?);
    agent.parse().ok().zip(dispatch.parse().ok())
}

impl UiFolder {
    /// Recognises a folder by its files, since users rename it. One wave file is enough; a common
    /// name such as `code.json` needs a second sign.
    pub fn recognise(path: PathBuf, files: &[InputFile]) -> Option<Self> {
        let names: Vec<_> = files.iter().map(InputFile::plain_name).collect();
        let is_main = |name: &&String| [INDEX, CODE, OCCUPANCY].contains(&name.as_str());
        let has_usual_name = path
            .file_name()?
            .to_string_lossy()
            .to_ascii_lowercase()
            .contains("ui_output");
        let signs = names.iter().filter(is_main).count() + usize::from(has_usual_name);
        (signs >= 2 || names.iter().any(|name| wave_name(name).is_some())).then(|| Self {
            path,
            files: names.into_iter().zip(files.iter().cloned()).collect(),
        })
    }

    pub fn file(&self, name: &str) -> Option<&InputFile> {
        self.files.get(&name.to_ascii_lowercase())
    }

    /// The files that an import reads.
    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        let is_read = |name: &str| name.ends_with(".json") || name.starts_with("source_");
        self.files
            .iter()
            .filter(move |(name, _)| is_read(name))
            .map(|(_, file)| file)
    }

    /// The files that also serve an import of the raw trace: its code, counter names and sources.
    pub fn code_files(&self) -> impl Iterator<Item = &InputFile> {
        let is_shared =
            |name: &str| [INDEX, CODE, SNAPSHOTS].contains(&name) || name.starts_with("source_");
        self.files
            .iter()
            .filter(move |(name, _)| is_shared(name))
            .map(|(_, file)| file)
    }

    /// The files whose names `parse` accepts, in the order of what it returns.
    pub fn matching<K: Ord + Copy>(
        &self,
        parse: impl Fn(&str) -> Option<K>,
    ) -> Vec<(K, &InputFile)> {
        let mut found: Vec<_> = self
            .files
            .iter()
            .filter_map(|(name, file)| Some((parse(name)?, file)))
            .collect();
        found.sort_by_key(|&(key, _)| key);
        found
    }

    /// What the folder holds instead of a rocprofv3 thread trace, if so, and what to do.
    pub fn foreign_content(&self) -> Option<&'static str> {
        match self.file(INDEX).map(FolderIndex::read) {
            Some(Ok(index)) => index.foreign_content(),
            _ => self.file("se0_info.json").map(|_| ROCPROFV2),
        }
    }

    /// Whether every file is there and none is cut off.
    pub fn is_whole(&self) -> bool {
        let Some(Ok(index)) = self.file(INDEX).map(FolderIndex::read) else {
            return false;
        };
        let mut names = [CODE, OCCUPANCY].into_iter().chain(index.listed_files());
        names.all(|name| self.file(name).is_some())
            && self.files.iter().all(|(name, file)| {
                !name.ends_with(".json") || ends_like_json(file).unwrap_or(false)
            })
    }
}

fn ends_like_json(file: &InputFile) -> io::Result<bool> {
    const TAIL_BYTES: usize = 16;
    const READ_BYTES: u64 = 1 << 16;
    let mut tail = Vec::new();
    if file.is_gzipped() {
        let mut content = file.open()?.take(MAX_SPILLED_FILE_BYTES);
        while (&mut content).take(READ_BYTES).read_to_end(&mut tail)? > 0 {
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
    } else {
        let mut stored = std::fs::File::open(file.local_path()?)?;
        stored.seek(SeekFrom::Start(file.size.saturating_sub(TAIL_BYTES as u64)))?;
        stored.take(TAIL_BYTES as u64).read_to_end(&mut tail)?;
    }
    Ok(tail.trim_ascii_end().ends_with(b"}") || tail.trim_ascii() == b"null")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_whole() {
        assert_eq!(wave_name("se12_sm3_sl0_wv140.json"), Some([12, 3, 0, 140]));
        for name in [
            "se1_sm3_sl0_wv1 (copy).json",
            "se_sm3_sl0_wv1.json",
            "se99999999999_sm0_sl0_wv0.json",
        ] {
            assert_eq!(wave_name(name), None, "{name}");
        }
        assert_eq!(
            dispatch_numbers("old UI_OUTPUT_AGENT_45_DISPATCH_6 copy"),
            Some((45, 6))
        );
        assert_eq!(dispatch_numbers("ui_output_att0"), None);
    }
}
