//! Generated code objects: an assembler for a few instructions of each generation, in LLVM's
//! syntax.
//!
//! Besides instructions and `label:` lines, a source has these directives:
//!
//! | directive | meaning |
//! |---|---|
//! | `.kernel NAME`, `.function NAME` | starts one, at a multiple of 256 |
//! | `.descriptor LDS RSRC1 PROPERTIES` | those three words of the kernel's descriptor |
//! | `.loc FILE LINE` | the source line of what follows |
//! | `.inline FILE LINE`, `.endinline` | what lies between was inlined at that line |
//! | `.long WORD` | a raw word, in hex |

mod dwarf;
mod elf;
mod run;

use std::collections::HashMap;
use std::ops::Range;

/// The ELF address of the first function.
pub const TEXT_ADDRESS: u64 = 0x1600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Gfx950,
    Gfx1030,
    Gfx1100,
    Gfx1200,
}

impl Target {
    pub const ALL: [Self; 4] = [Self::Gfx950, Self::Gfx1030, Self::Gfx1100, Self::Gfx1200];

    pub fn name(self) -> &'static str {
        ["gfx950", "gfx1030", "gfx1100", "gfx1200"][self as usize]
    }
}

/// Text, then the words on each target, as `llvm-mc -show-encoding` gives them. A branch's offset
/// is added to its word.
#[rustfmt::skip]
const ENCODINGS: &[(&str, [&[u32]; 4])] = &[
    ("s_mov_b32 s0, s1", [&[0xBE800001], &[0xBE800301], &[0xBE800001], &[0xBE800001]]),
    ("v_mov_b32_e32 v0, v1", [&[0x7E000301]; 4]),
    ("v_mov_b32_e32 v0, 0x12345678", [&[0x7E0002FF, 0x12345678]; 4]),
    ("v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[0:3], v20, v21",
        [&[0xD3AC0000, 0x00022B14, 0xD3AD0800, 0x04021904], &[], &[], &[]]),
    ("s_load_dword s0, s[0:1], 0x0",
        [&[0xC0020000, 0], &[0xF4000000, 0xFA000000],
         &[0xF4000000, 0xF8000000], &[0xF4000000, 0xF8000000]]),
    ("global_load_dword v0, v1, s[0:1]",
        [&[0xDC508000, 1], &[0xDC308000, 1], &[0xDC520000, 1], &[0xEE050000, 0, 1]]),
    ("global_store_dword v1, v0, s[0:1]",
        [&[0xDC708000, 1], &[0xDC708000, 1], &[0xDC6A0000, 1], &[0xEE068000, 0, 1]]),
    ("ds_read_b32 v0, v1",
        [&[0xD86C0000, 1], &[0xD8D80000, 1], &[0xD8D80000, 1], &[0xD8D80000, 1]]),
    ("s_nop 0", [&[0xBF800000]; 4]),
    ("s_delay_alu 0", [&[], &[], &[0xBF870000], &[0xBF870000]]),
    ("s_barrier", [&[0xBF8A0000], &[0xBF8A0000], &[0xBFBD0000], &[]]),
    ("s_barrier_signal -1", [&[], &[], &[], &[0xBE804EC1]]),
    ("s_barrier_wait 0xffff", [&[], &[], &[], &[0xBF94FFFF]]),
    ("s_waitcnt vmcnt(0)", [&[0xBF8C0F70], &[0xBF8C3F70], &[0xBF8903F7], &[]]),
    ("s_waitcnt vmcnt(1)", [&[0xBF8C0F71], &[0xBF8C3F71], &[0xBF8907F7], &[]]),
    ("s_waitcnt lgkmcnt(0)", [&[0xBF8CC07F], &[0xBF8CC07F], &[0xBF89FC07], &[]]),
    ("s_wait_loadcnt 0x0", [&[], &[], &[], &[0xBFC00000]]),
    ("s_wait_loadcnt 0x1", [&[], &[], &[], &[0xBFC00001]]),
    ("s_wait_dscnt 0x0", [&[], &[], &[], &[0xBFC60000]]),
    ("s_wait_kmcnt 0x0", [&[], &[], &[], &[0xBFC70000]]),
    ("s_branch", [&[0xBF820000], &[0xBF820000], &[0xBFA00000], &[0xBFA00000]]),
    ("s_cbranch_scc1", [&[0xBF850000], &[0xBF850000], &[0xBFA20000], &[0xBFA20000]]),
    ("s_swappc_b64 s[30:31], s[0:1]", [&[0xBE9E1E00], &[0xBE9E2100], &[0xBE9E4900], &[0xBE9E4900]]),
    ("s_setpc_b64 s[30:31]", [&[0xBE801D1E], &[0xBE80201E], &[0xBE80481E], &[0xBE80481E]]),
    ("s_endpgm", [&[0xBF810000], &[0xBF810000], &[0xBFB00000], &[0xBFB00000]]),
];

/// A file and a line in it.
type SourceLine = (String, u32);

#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u64,
    /// With a branch's label turned into its offset.
    pub text: String,
    /// Where a branch leads.
    pub target: Option<u64>,
    words: Vec<u32>,
    place: Option<SourceLine>,
}

#[derive(Clone, Debug)]
struct Symbol {
    name: String,
    addresses: Range<u64>,
    is_kernel: bool,
    /// The operands of `.descriptor`.
    descriptor: [u64; 3],
}

#[derive(Clone, Debug)]
pub struct CodeObject {
    pub target: Target,
    pub instructions: Vec<Instruction>,
    symbols: Vec<Symbol>,
    /// Inlined code, with its call site.
    inlined: Vec<(Range<u64>, SourceLine)>,
}

impl CodeObject {
    pub fn assemble(target: Target, source: &str) -> Self {
        let mut object = Self {
            target,
            instructions: Vec::new(),
            symbols: Vec::new(),
            inlined: Vec::new(),
        };
        let (mut address, mut place, mut labels, mut branches) =
            (TEXT_ADDRESS, None, HashMap::new(), Vec::new());
        for line in source
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
            let stated_place = || {
                rest.split_once(' ')
                    .map(|(file, line)| (file.to_owned(), line.parse().unwrap()))
            };
            match first {
                ".kernel" | ".function" => {
                    address = address.next_multiple_of(256);
                    let is_kernel = first == ".kernel";
                    object.symbols.push(Symbol {
                        name: rest.to_owned(),
                        addresses: address..address,
                        is_kernel,
                        descriptor: [0; 3],
                    });
                }
                ".descriptor" => {
                    let words = Vec::from_iter(rest.split(' ').map(|it| it.parse().unwrap()));
                    object.symbols.last_mut().unwrap().descriptor = words.try_into().unwrap();
                }
                ".loc" => place = stated_place(),
                ".inline" => object
                    .inlined
                    .push((address..address, stated_place().unwrap())),
                ".endinline" => object.inlined.last_mut().unwrap().0.end = address,
                _ if first.ends_with(':') => {
                    labels.insert(first.trim_end_matches(':'), address);
                }
                _ => {
                    let is_branch = first.contains("branch");
                    branches.extend(is_branch.then_some((object.instructions.len(), rest)));
                    let text = if is_branch { first } else { line };
                    let words = encode(target, text);
                    let length = 4 * words.len() as u64;
                    let (text, place) = (text.to_owned(), place.clone());
                    object.instructions.push(Instruction {
                        address,
                        text,
                        target: None,
                        words,
                        place,
                    });
                    address += length;
                    object
                        .symbols
                        .last_mut()
                        .expect("code needs a .kernel or .function")
                        .addresses
                        .end = address;
                }
            }
        }
        for (index, label) in branches {
            let branch = &mut object.instructions[index];
            let offset = (labels[label].wrapping_sub(branch.address + 4) / 4) as u16;
            branch.words[0] |= u32::from(offset);
            branch.text = format!("{} {offset}", branch.text);
            branch.target = Some(labels[label]);
        }
        object
    }

    pub fn address_of(&self, symbol: &str) -> u64 {
        self.symbols
            .iter()
            .find(|it| it.name == symbol)
            .expect("no such symbol")
            .addresses
            .start
    }

    pub fn instruction_at(&self, address: u64) -> &Instruction {
        self.instructions
            .iter()
            .find(|it| it.address == address)
            .expect("no instruction there")
    }

    /// The file that rocprofv3 would save.
    pub fn elf(&self) -> Vec<u8> {
        elf::write(self)
    }

    /// The listing that rocprofv3 would write for it as code object `id`. Lines count from
    /// `first_line`.
    pub fn code_json(&self, id: u64, first_line: usize) -> String {
        let mut rows = Vec::new();
        for instruction in &self.instructions {
            let Instruction {
                address,
                text,
                place,
                ..
            } = instruction;
            let header = self
                .symbols
                .iter()
                .find(|symbol| symbol.addresses.start == *address);
            let source = place
                .as_ref()
                .map(|(file, line)| format!("{file}:{line}"))
                .unwrap_or_default();
            let header = header.map(|symbol| (format!("; {}", symbol.name), String::new()));
            for (text, source) in header.into_iter().chain([(text.clone(), source)]) {
                rows.push(serde_json::json!([
                    text,
                    0,
                    first_line + rows.len(),
                    source,
                    id,
                    address,
                    0,
                    0,
                    0,
                    0
                ]));
            }
        }
        serde_json::json!({ "code": rows, "version": "3.0.0" }).to_string()
    }
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address + 4 * self.words.len() as u64
    }
}

fn encode(target: Target, text: &str) -> Vec<u32> {
    if let Some(word) = text.strip_prefix(".long 0x") {
        return vec![u32::from_str_radix(word, 16).unwrap()];
    }
    let words = ENCODINGS
        .iter()
        .find(|row| row.0 == text)
        .map(|row| row.1[target as usize]);
    words
        .filter(|words| !words.is_empty())
        .unwrap_or_else(|| panic!("no `{text}` on {target:?}"))
        .to_vec()
}
