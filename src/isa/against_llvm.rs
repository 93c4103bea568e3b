//! Checks the reading of encodings against LLVM's disassembler, on random words and on every
//! opcode.

use std::collections::BTreeMap;

use object::write::{Object, StandardSection};
use object::{Architecture, BinaryFormat, Endianness};

use super::encoding::instructions;
use super::{Generation, Instruction, Op, OpKind, objdump, text};

const S_NOP: u32 = 0xBF80_0000;

/// Random instructions, each followed by enough `s_nop`s to bring any reader back into step.
fn random_code(count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut words = Vec::new();
    for _ in 0..count {
        // LLVM refuses most words with many bits set, so thin them out below the opcode.
        let mut sparse =
            |rounds| (0..random.u8(1..rounds)).fold(u32::MAX, |word, _| word & random.u32(..));
        let (low, second, third) = (sparse(5), sparse(6), sparse(6));
        let family = [
            0,
            0x8000_0000,
            0xBE00_0000,
            0xC000_0000,
            0xC000_0000,
            0xC000_0000,
        ][random.usize(..6)];
        let opcode_bits = if random.bool() {
            0xFFFF_0000
        } else {
            0xFFFF_C000
        };
        let operand = |random: &mut fastrand::Rng| {
            [0, 0, 0, 0, 0, 233, 249, 250, 254, 255][random.usize(..10)]
        };
        let first =
            family | random.u32(..) & opcode_bits | low & !opcode_bits | operand(&mut random);
        // LLVM crashes on some of the controls that follow operand 249.
        let [second, third] =
            [second | operand(&mut random), third].map(|word| word ^ u32::from(word as u8 == 249));
        words.extend([
            first,
            if first as u8 == 249 {
                second & !0x0404_1400
            } else {
                second
            },
            third,
        ]);
        words.extend([S_NOP; 5]);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Every opcode of the scalar control, vector and memory families, with plain operands.
fn every_opcode() -> Vec<u8> {
    const NO_SCALAR_ADDRESS: u32 = 0x7C;
    let scalar = (0..256).map(|opcode| 0xBE80_0000 | opcode << 8);
    let control = (0xBF00..=0xBFFF).map(|high| high << 16);
    let long = (0xC000_0000..=u32::MAX).step_by(1 << 14);
    let flat = (0xEC00_0000..0xF000_0000u32)
        .step_by(1 << 14)
        .map(|word| word | NO_SCALAR_ADDRESS);
    let firsts = scalar.chain(control).chain(long).chain(flat);
    let words = firsts.flat_map(|first| [first, 0, 0, S_NOP, S_NOP, S_NOP, S_NOP, S_NOP]);
    words.flat_map(u32::to_le_bytes).collect()
}

/// Whether LLVM prints an instruction that its assembler would refuse, or that no compiler emits.
fn is_illegal(generation: Generation, line: &str, bytes: &[u8], is_longer: bool) -> bool {
    // It reads a literal wherever a field asks for one, also in forms that cannot have one.
    let takes_no_literal = matches!(generation, Generation::Gfx9 | Generation::Gfx1250)
        || !line.starts_with(['s', 'v']);
    Op::from_text(generation, line).kind == OpKind::Unknown
        || line.contains("nvalid")
        || (is_longer && bytes[3] >= 0xC0 && takes_no_literal && !line.contains("ma_scale"))
        || (generation != Generation::Gfx9 && line.starts_with("v_fma_mix") && bytes[3] == 0xD3)
        || line.contains("TH_ATOMIC_0x")
        || line.contains("CASCADE")
}

#[test]
#[ignore = "needs llvm-objdump 22 or later"]
fn length_kind_effect_and_class_are_llvms() {
    let code = [random_code(60_000), every_opcode()].concat();
    let mut elf = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let section = elf.section_id(StandardSection::Text);
    elf.append_section_data(section, &code, 4);
    let mut bytes = elf.write().unwrap();
    // The machine is AMDGPU, and the flags name any chip of it.
    (bytes[18], bytes[48]) = (224, 0x2c);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();

    let mut differences = BTreeMap::new();
    for (target, generation) in [
        ("gfx90a", Generation::Gfx9),
        ("gfx950", Generation::Gfx9),
        ("gfx1030", Generation::Gfx10),
        ("gfx1100", Generation::Gfx11),
        ("gfx1151", Generation::Gfx11),
        ("gfx1201", Generation::Gfx12),
        ("gfx1250", Generation::Gfx1250),
    ] {
        let listed = |program: &std::path::PathBuf| {
            objdump::list(program, file.path(), Some(target), 0..code.len() as u64).ok()
        };
        let listing = objdump::installed()
            .iter()
            .find_map(listed)
            .expect("no llvm-objdump knows the target");
        let firsts: Vec<_> = listing
            .into_iter()
            .filter(|(address, _)| address % 32 == 0)
            .collect();
        assert!(firsts.len() > 10_000, "{target}");
        for (address, (length, line)) in firsts {
            let bytes = &code[address as usize..];
            let Instruction {
                length: ours,
                op,
                class,
                ..
            } = instructions(generation, address, bytes).next().unwrap();
            let expected = Op::from_text(generation, &line);
            let agrees = (usize::from(ours), op, class) == (length, expected, text::class(&line));
            if !agrees && !is_illegal(generation, &line, bytes, length > usize::from(ours)) {
                let example = format!(
                    "{line} {:02x?}: {ours} {op:?} {class:?} for {length} {expected:?}",
                    &bytes[..4]
                );
                differences.insert((target, text::mnemonic(&line).unwrap().to_owned()), example);
            }
        }
    }
    assert!(
        differences.is_empty(),
        "{}",
        differences
            .iter()
            .map(|it| format!("{} {}\n", it.0.0, it.1))
            .collect::<String>()
    );
}
