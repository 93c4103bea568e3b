//! Nominal cycles of matrix instructions, from `matrix.csv`. Traces do not record them.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct MatrixCycles {
    pub mnemonic: String,
    /// The start of the names of the targets it holds for. `None`: every GPU that has the
    /// instruction.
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

/// `None` for an instruction that is not in the table, or whose cycles depend on the GPU.
pub fn cycles(text: &str) -> Option<i64> {
    cycles_on(text, "")
}

/// `gpu` is as much of the target's name as is known: `gfx942`, `gfx11` or nothing.
pub fn cycles_on(text: &str, gpu: &str) -> Option<i64> {
    if super::text::class(text) != crate::model::Class::Matrix {
        return None;
    }
    let mnemonic = super::text::mnemonic(text)?;
    let mnemonic = mnemonic.strip_suffix("_e64").unwrap_or(mnemonic);
    let suits = |entry: &&MatrixCycles| {
        entry.mnemonic == mnemonic && gpu.starts_with(entry.gpu.as_deref().unwrap_or(""))
    };
    let entry = TABLE.iter().find(suits)?;
    match entry.fp8_cycles {
        Some(slower) => {
            has_fp8_input(text).map(|is_fp8| if is_fp8 { slower } else { entry.cycles })
        }
        None => Some(entry.cycles),
    }
}

/// `cbsz` and `blgp` give the formats of the two inputs. 0 and 1 are the 8-bit ones, and 0 is not
/// printed. `None` for a mnemonic without its operands.
fn has_fp8_input(text: &str) -> Option<bool> {
    let operands = || text.split_ascii_whitespace().skip(1);
    let format = |field| {
        operands()
            .find_map(|word| word.strip_prefix(field)?.parse::<u8>().ok())
            .unwrap_or(0)
    };
    operands()
        .next()
        .map(|_| format("cbsz:") <= 1 || format("blgp:") <= 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_and_none_hides_another() {
        for entry in TABLE.iter() {
            let text = format!("{} v0 cbsz:4 blgp:4", entry.mnemonic);
            assert_eq!(
                cycles_on(&text, entry.gpu.as_deref().unwrap_or("")),
                Some(entry.cycles),
                "{text}"
            );
        }
    }

    #[test]
    fn either_8_bit_input_doubles_a_scaled_instruction() {
        let scaled = |operands| cycles(&format!("v_mfma_scale_f32_16x16x128_f8f6f4{operands}"));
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
        assert_eq!(cycles("v_mfma_f32_64x64x64_f16 v0"), None);
    }
}
