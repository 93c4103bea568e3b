//! Instruction text from `llvm-objdump`, the one thing that needs LLVM.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::encoding::Instruction;

const NAME: &str = "llvm-objdump";

/// Every `llvm-objdump` on this machine, in the order in which they are tried: the plain name on
/// `PATH`, ROCm's own, then numbered ones, newest first.
pub fn installed() -> &'static [PathBuf] {
    static FOUND: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let path = env::var_os("PATH").unwrap_or_default();
        // A relative entry would run whatever lies in the folder of a downloaded capture.
        let on_path: Vec<_> = env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .collect();
        let folders = on_path.iter().cloned().chain(rocm_folders());
        let plain =
            folders.map(|folder| folder.join(NAME).with_extension(env::consts::EXE_EXTENSION));
        let mut seen = BTreeSet::new();
        let is_new = |path: &PathBuf| path.canonicalize().is_ok_and(|real| seen.insert(real));
        plain.chain(numbered(&on_path)).filter(is_new).collect()
    });
    &FOUND
}

/// Where ROCm keeps its LLVM: under `ROCM_PATH`, then under `/opt/rocm*`.
fn rocm_folders() -> impl Iterator<Item = PathBuf> {
    let mut under_opt = named_from(Path::new("/opt"), "rocm");
    under_opt.sort();
    let roots = env::var_os("ROCM_PATH")
        .map(PathBuf::from)
        .into_iter()
        .chain(under_opt);
    roots.flat_map(|root| [root.join("llvm/bin"), root.join("lib/llvm/bin")])
}

/// The programs named like `llvm-objdump-21`, newest first.
fn numbered(folders: &[PathBuf]) -> Vec<PathBuf> {
    let number = |path: &Path| {
        let suffix = path.file_stem()?.to_str()?.strip_prefix(NAME)?;
        suffix.strip_prefix('-')?.parse::<u32>().ok()
    };
    let mut found: Vec<_> = folders
        .iter()
        .flat_map(|folder| named_from(folder, NAME))
        .collect();
    found.retain(|path| number(path).is_some());
    found.sort_by_key(|path| Reverse(number(path)));
    found
}

/// The entries of `folder` whose names start with `prefix`.
fn named_from(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect()
}

/// Says which disassembler `program` is, wherever it lies: `LLVM version 22.1.2`. One that states
/// no version is known by its name and a hash of its answer. Each program is asked only once.
pub fn version(program: &Path) -> String {
    static VERSIONS: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
    let ask = || {
        let output = Command::new(program)
            .arg("--version")
            .stdin(Stdio::null())
            .output();
        let answer = output.map(|output| output.stdout).unwrap_or_default();
        let text = String::from_utf8_lossy(&answer);
        // The other lines name the machine's processor, which does not change the text.
        match text.lines().find(|line| line.contains("LLVM version")) {
            Some(line) => line.trim().to_owned(),
            None => {
                let name = program.file_name().unwrap_or_default().display();
                format!("{name} {:08x}", crc32fast::hash(&answer))
            }
        }
    };
    let mut versions = VERSIONS.lock().unwrap_or_else(PoisonError::into_inner);
    versions
        .entry(program.to_owned())
        .or_insert_with(ask)
        .clone()
}

/// The text of each of `instructions`, which lie end to end in `file`: `None` for one that
/// `program` does not know, or reads with another length. The error says why `program` is of no
/// use.
pub fn disassemble(
    program: &Path,
    file: &Path,
    target: Option<&str>,
    instructions: &[Instruction],
) -> Result<Vec<Option<String>>, String> {
    let (Some(first), Some(last)) = (instructions.first(), instructions.last()) else {
        return Ok(Vec::new());
    };
    let mut listing = list(
        program,
        file,
        target,
        first.address..last.address + u64::from(last.length),
    )?;
    let text = |it: &Instruction| {
        let (length, text) = listing.remove(&it.address)?;
        (length == usize::from(it.length)).then_some(text)
    };
    Ok(instructions.iter().map(text).collect())
}

/// Runs `program` on some addresses of `file`. Returns length and text by address.
pub(super) fn list(
    program: &Path,
    file: &Path,
    target: Option<&str>,
    addresses: Range<u64>,
) -> Result<FxHashMap<u64, (usize, String)>, String> {
    let failed = |cause: &str| {
        format!(
            "{} {cause}",
            program.file_name().unwrap_or_default().display()
        )
    };
    let too_old = || failed(&format!("is too old for {}", target.unwrap_or("this GPU")));
    // Remembered, so that a thousand captures do not start the same useless program a thousand
    // times.
    static TOO_OLD: Mutex<BTreeSet<(PathBuf, Option<String>)>> = Mutex::new(BTreeSet::new());
    let known_too_old = || TOO_OLD.lock().unwrap_or_else(PoisonError::into_inner);
    let pair = (program.to_owned(), target.map(str::to_owned));
    if known_too_old().contains(&pair) {
        return Err(too_old());
    }
    let output = Command::new(program)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .args(["-d", "-z"])
        .args(target.map(|target| format!("--mcpu={target}")))
        .arg(format!("--start-address={:#x}", addresses.start))
        .arg(format!("--stop-address={:#x}", addresses.end))
        .arg(std::path::absolute(file).map_err(|error| error.to_string())?)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| failed(&format!("cannot be run ({error})")))?;
    // An LLVM that is older than the chip only warns, and then crashes or prints another chip's
    // instructions.
    if memchr::memmem::find(&output.stderr, b"not a recognized processor").is_some() {
        known_too_old().insert(pair);
        return Err(too_old());
    }
    if !output.status.success() {
        return Err(failed(&format!("failed ({})", output.status)));
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    Ok(listing
        .lines()
        .filter_map(parse_line)
        .map(|(address, length, text)| (address, (length, text.into())))
        .collect())
}

/// Reads `\ts_nop 0   // 000000001600: BF800000` as address, length and text.
fn parse_line(line: &str) -> Option<(u64, usize, &str)> {
    let (text, comment) = line.split_once("// ")?;
    let (address, words) = comment.split_once(':')?;
    let is_word =
        |word: &&str| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let length = 4 * words.split_whitespace().take_while(is_word).count();
    let text = Some(text.trim())
        .filter(|text| text.starts_with(|first: char| first.is_ascii_lowercase()))?;
    Some((u64::from_str_radix(address, 16).ok()?, length, text))
}

#[cfg(test)]
mod tests {
    use super::parse_line;

    #[test]
    fn a_branch_label_after_the_words_is_not_a_word() {
        let line = "\ts_cbranch_scc1 65533    // 00000000160C: BF85FFFD <kernel+0x4>";
        assert_eq!(parse_line(line), Some((0x160c, 4, "s_cbranch_scc1 65533")));
    }

    #[test]
    fn long_text_runs_into_the_comment() {
        let line = "\tv_mov_b32_e32 v0, 0x12345// 000000001600: 7E0002FF 00012345";
        assert_eq!(
            parse_line(line),
            Some((0x1600, 8, "v_mov_b32_e32 v0, 0x12345"))
        );
    }

    #[test]
    fn an_undecoded_word_has_no_text() {
        assert_eq!(
            parse_line("\t.long 0xffffffff   // 000000001600: FFFFFFFF"),
            None
        );
    }
}
