//! Nominal cycles of matrix instructions. Traces do not record them.

/// `None` for an instruction that is not in the table.
pub fn cycles(text: &str) -> Option<i64> {
    let known = ["v_mfma_f32_16x16x16_bf16", "v_mfma_f32_16x16x32_bf16"];
    known.contains(&super::text::mnemonic(text)?).then_some(16)
}
