//! How much data a vector memory instruction asks for.

/// The bytes that each lane loads or stores. `None` where the mnemonic does not say, as for images.
pub fn bytes_per_lane(mnemonic: &str) -> Option<i64> {
    let is_atomic = mnemonic.contains("_atomic");
    // The components x, y, z and w of a formatted access.
    let component = if mnemonic.contains("_d16") { 2 } else { 4 };
    let mut words = mnemonic.split('_');
    let width = words.find_map(|word| match word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" | "pk" => Some(4),
        "dwordx2" | "x2" => Some(8),
        "dwordx3" => Some(12),
        "dwordx4" => Some(16),
        "x" | "xy" | "xyz" | "xyzw" => Some(component * word.len() as i64),
        // A type with its bits, such as `b128` or `u8`.
        _ => {
            let bits: u8 = word.strip_prefix(['b', 'u', 'i', 'f'])?.parse().ok()?;
            Some(i64::from(bits) / 8)
        }
    });
    width.or(is_atomic.then_some(4))
}

/// [`bytes_per_lane`] summed over all executions, from each mnemonic with its hits. `None` if the
/// width of one is not known.
pub fn lane_bytes<'a>(accesses: impl IntoIterator<Item = (Option<&'a str>, i64)>) -> Option<i64> {
    accesses
        .into_iter()
        .try_fold(0_i64, |sum, (mnemonic, hits)| {
            Some(sum.saturating_add(bytes_per_lane(mnemonic?)?.saturating_mul(hits)))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_generation_spells_its_widths() {
        for (mnemonic, bytes) in [
            ("buffer_load_dwordx4", Some(16)),
            ("global_load_lds_dword", Some(4)),
            ("global_store_short_d16_hi", Some(2)),
            ("global_load_b96", Some(12)),
            ("global_load_d16_u8", Some(1)),
            ("tbuffer_load_format_xy", Some(8)),
            ("buffer_load_format_d16_xyzw", Some(8)),
            ("buffer_load_d16_hi_format_x", Some(2)),
            ("global_atomic_add", Some(4)),
            ("global_atomic_cmpswap_x2", Some(8)),
            ("global_atomic_pk_add_bf16", Some(4)),
            ("image_sample", None),
        ] {
            assert_eq!(bytes_per_lane(mnemonic), bytes, "{mnemonic}");
        }
    }
}
