//! Nominal cycles of matrix instructions, from `matrix.csv`. Traces do not record them.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Class, Code};

#[derive(Deserialize)]
pub struct MatrixCycles {
    pub mnemonic: String,
    /// How the names of the targets start that it holds for, separated by spaces. `None`: every
    /// GPU that has the instruction.
    pub gpu: Option<String>,
    pub cycles: i64,
    /// Takes the place of `cycles` when either input is 8 bits wide.
    pub fp8_cycles: Option<i64>,
}

pub static TABLE: LazyLock<Vec<MatrixCycles>> = LazyLock::new(|| {
    let file = csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(&include_bytes!("matrix.csv")[..]);
    file.into_deserialize()
        .collect::<Result<_, _>>()
        .expect("matrix.csv is compiled in, and tested")
});

impl MatrixCycles {
    /// Whether `gpu` is, or may be, one of the targets.
    fn may_hold_for(&self, gpu: &str) -> bool {
        let matches = |prefix: &str| gpu.starts_with(prefix) || prefix.starts_with(gpu);
        match &self.gpu {
            Some(prefixes) => !gpu.is_empty() && prefixes.split(' ').any(matches),
            None => true,
        }
    }
}

/// The cycles of an instruction. `gpu` is as much of the target's name as is known: `gfx942`,
/// `gfx11` or nothing.
///
/// `None` if the table has no figure for that GPU, or if `gpu` leaves a choice between several.
pub fn cycles_on(text: &str, gpu: &str) -> Option<i64> {
    if super::text::class(text) != Class::Matrix {
        return None;
    }
    let mnemonic = super::text::mnemonic(text)?;
    let mnemonic = mnemonic.strip_suffix("_e64").unwrap_or(mnemonic);
    // A generic target, such as `gfx11-generic`, tells only the generation.
    let gpu = gpu.split('-').next()?;
    if gpu == "gfx11" && is_narrower_than_on_rdna3(mnemonic, text) {
        return None;
    }
    let mut entries = TABLE
        .iter()
        .filter(|entry| entry.mnemonic == mnemonic && entry.may_hold_for(gpu));
    let (Some(entry), None) = (entries.next(), entries.next()) else {
        return None;
    };
    match entry.fp8_cycles {
        Some(slower) if has_fp8_input(text)? => Some(slower),
        _ => Some(entry.cycles),
    }
}

/// gfx117x has RDNA 3's mnemonics on other hardware, and shows itself by inputs in fewer registers.
fn is_narrower_than_on_rdna3(mnemonic: &str, text: &str) -> bool {
    let rdna3_registers = match mnemonic.rsplit('_').next() {
        Some("iu4") => 2,
        Some("iu8") => 4,
        _ => 8,
    };
    let first_input = text.split(',').nth(1);
    first_input
        .and_then(register_count)
        .is_some_and(|count| count < rdna3_registers)
}

/// 4 for `v[8:11]`, and 1 for `v8`.
fn register_count(operand: &str) -> Option<u32> {
    let numbers = operand.trim().strip_prefix('v')?.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last) = (first.parse::<u16>().ok()?, last.parse::<u16>().ok()?);
    Some(u32::from(last.checked_sub(first)?) + 1)
}

/// Whether either input of an `f8f6f4` instruction is 8 bits wide. `None` for a mnemonic without
/// its operands.
fn has_fp8_input(text: &str) -> Option<bool> {
    // MFMA numbers the formats, and WMMA names them. FP8 is the default, and is not printed.
    const FORMAT_MODIFIERS: [[&str; 2]; 2] = [["cbsz", "matrix_a_fmt"], ["blgp", "matrix_b_fmt"]];
    const EIGHT_BIT_FORMATS: [&str; 4] = ["0", "1", "MATRIX_FMT_FP8", "MATRIX_FMT_BF8"];
    let operands = || text.split_ascii_whitespace().skip(1);
    let is_fp8 = |modifiers: &[&str; 2]| {
        let mut stated = operands().filter_map(|word| word.split_once(':'));
        let format = stated.find(|(name, _)| modifiers.contains(name));
        format.is_none_or(|(_, format)| EIGHT_BIT_FORMATS.contains(&format))
    };
    operands().next()?;
    Some(FORMAT_MODIFIERS.iter().any(is_fp8))
}

/// Sets `matrix_cycles` of the rows that have text. `gpu` is as for [`cycles_on`].
pub fn set_cycles(code: &mut [Code], gpu: &str) {
    for row in code {
        row.matrix_cycles = row.text.as_deref().and_then(|text| cycles_on(text, gpu));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_and_none_hides_another() {
        for entry in TABLE.iter() {
            let text = format!("{} v0 cbsz:4 blgp:4", entry.mnemonic);
            for gpu in entry.gpu.as_deref().unwrap_or("").split(' ') {
                assert_eq!(cycles_on(&text, gpu), Some(entry.cycles), "{text} on {gpu}");
            }
        }
    }

    #[test]
    fn either_8_bit_input_doubles_a_scaled_instruction() {
        let scaled =
            |operands| cycles_on(&format!("v_mfma_scale_f32_16x16x128_f8f6f4{operands}"), "");
        let operands = [
            " v0 cbsz:4 blgp:4",
            " v0 cbsz:2 blgp:3",
            " v0 cbsz:4 blgp:1",
            " v0 blgp:4",
            " v0",
            "",
        ];
        assert_eq!(
            operands.map(scaled),
            [Some(16), Some(16), Some(32), Some(32), Some(32), None]
        );
    }

    #[test]
    fn a_figure_that_depends_on_the_gpu_is_not_guessed() {
        let on = |text, gpus: [&str; 3]| gpus.map(|gpu| cycles_on(text, gpu));
        assert_eq!(
            on("v_wmma_f32_16x16x16_f16 v0", ["gfx1100", "gfx12", ""]),
            [Some(32), Some(16), None]
        );
        assert_eq!(
            on("v_mfma_f64_16x16x4_f64 v0", ["gfx942", "gfx950", "gfx9"]),
            [Some(32), Some(64), None]
        );
        assert_eq!(
            on("v_mfma_f64_4x4x4_4b_f64 v0", ["gfx942", "gfx950", "gfx9"]),
            [Some(16); 3]
        );
        assert_eq!(cycles_on("v_mfma_f32_64x64x64_f16 v0", "gfx950"), None);
    }

    #[test]
    fn no_chip_borrows_the_figure_of_another() {
        let rdna3 = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
        let narrow = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]";
        let fp8 = "v_wmma_f32_16x16x16_fp8_fp8 v[0:7], v[8:9], v[10:11], v[0:7]";
        let wide = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[0:7]";
        for (text, gpu, expected) in [
            (rdna3, "gfx1154", Some(32)),
            (rdna3, "gfx11", Some(32)),
            (rdna3, "gfx11-generic", Some(32)),
            (narrow, "gfx1201", Some(16)),
            (narrow, "gfx1170", None),
            (narrow, "gfx11", None),
            (narrow, "gfx1250", None),
            (fp8, "gfx12", Some(8)),
            (fp8, "gfx1172", None),
            (fp8, "gfx11", None),
            (fp8, "", None),
            (wide, "gfx1250", Some(8)),
            (wide, "gfx12", Some(8)),
            (wide, "gfx1251", None),
        ] {
            assert_eq!(cycles_on(text, gpu), expected, "{text} on {gpu}");
        }
    }

    #[test]
    fn wmma_names_the_formats_of_its_inputs() {
        let cycles = |[a, b]: [&str; 2]| {
            let formats = format!("matrix_a_fmt:MATRIX_FMT_{a} matrix_b_fmt:MATRIX_FMT_{b}");
            cycles_on(
                &format!("v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7] {formats}"),
                "gfx1250",
            )
        };
        assert_eq!(
            [["FP4", "BF6"], ["FP4", "BF8"]].map(cycles),
            [Some(8), Some(16)]
        );
    }
}
