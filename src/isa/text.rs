//! What an instruction's disassembly says about it.

use crate::model::Class;

pub fn mnemonic(text: &str) -> Option<&str> {
    text.split_ascii_whitespace().next()
}

pub fn class(text: &str) -> Class {
    let name = mnemonic(text).unwrap_or_default();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if starts(&["v_mfma", "v_smfma", "v_wmma", "v_swmma"]) {
        Class::Matrix
    } else if starts(&["v_nop", "s_nop"]) {
        Class::Nop
    } else if starts(&["v_"]) {
        Class::Valu
    } else if starts(&["s_wait"]) {
        wait_class(text)
    } else if starts(&["s_barrier"]) {
        Class::Barrier
    } else if starts(&["s_endpgm"]) {
        Class::End
    } else if starts(BRANCHES) {
        Class::Branch
    } else if starts(SCALAR_MEMORY) {
        Class::Smem
    } else if starts(PROGRAM_CONTROL) {
        Class::Other
    } else if starts(&["s_"]) {
        Class::Salu
    } else if starts(&["ds_", "lds_"]) {
        Class::Lds
    } else if starts(VECTOR_MEMORY) {
        vector_memory_class(name)
    } else {
        Class::Other
    }
}

const BRANCHES: &[&str] = &[
    "s_branch",
    "s_cbranch",
    "s_setpc",
    "s_swappc",
    "s_set_pc",
    "s_swap_pc",
    "s_call",
    "s_rfe",
    "s_add_pc",
];

const VECTOR_MEMORY: &[&str] = &[
    "buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_", "cluster_", "tensor_",
];

const SCALAR_MEMORY: &[&str] = &[
    "s_load",
    "s_store",
    "s_buffer",
    "s_scratch",
    "s_atomic",
    "s_atc",
    "s_dcache",
    "s_prefetch",
    "s_mem",
    "s_gl1",
];

/// Scalar by name, but no arithmetic.
const PROGRAM_CONTROL: &[&str] = &[
    "s_sleep",
    "s_wakeup",
    "s_sendmsg",
    "s_trap",
    "s_ttrace",
    "s_setprio",
    "s_sethalt",
    "s_setkill",
    "s_setvskip",
    "s_clause",
    "s_version",
    "s_icache",
    "s_inst_prefetch",
    "s_set_inst",
    "s_set_vgpr",
    "s_incperf",
    "s_decperf",
    "s_delay",
    "s_code_end",
    "s_monitor",
];

/// The class of a wait, from the counters named in its mnemonic or its operands.
fn wait_class(text: &str) -> Class {
    const VECTOR_COUNTERS: &str =
        "vmcnt vscnt loadcnt storecnt samplecnt bvhcnt asynccnt tensorcnt _xcnt";
    const LDS_AND_SCALAR_COUNTERS: &str = "lgkmcnt dscnt kmcnt";
    let waits_for_all = text.starts_with("s_wait_idle");
    let waits_for =
        |counters: &str| waits_for_all || counters.split(' ').any(|counter| text.contains(counter));
    Class::of_wait(
        waits_for(VECTOR_COUNTERS),
        waits_for(LDS_AND_SCALAR_COUNTERS),
    )
}

fn vector_memory_class(name: &str) -> Class {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["_store", "_atomic"]) {
        Class::VmemStore
    } else if has(&["_load", "image_"]) {
        Class::VmemLoad
    } else {
        Class::Other
    }
}

/// Bytes from a branch to its target. `None` for other instructions, and where the operand is a
/// label.
pub fn branch_distance(text: &str) -> Option<i64> {
    let mut words = text.split_ascii_whitespace();
    words
        .next()
        .filter(|name| name.starts_with("s_branch") || name.starts_with("s_cbranch"))?;
    let operand: i32 = words.next()?.parse().ok()?;
    // Disassemblers print the 16 bits signed or unsigned.
    Some(4 + 4 * i64::from(operand as i16))
}

/// The name as written in source. A symbol that is not validly mangled is returned as it is.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.strip_suffix(".kd").unwrap_or(symbol);
    // Without the prefix, short names such as `f` would be read as types.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok())
        .flatten();
    let mut name = BoundedName(String::new());
    match parsed.map(|parsed| parsed.structured_demangle(&mut name, &Default::default())) {
        Some(Ok(())) => name.0,
        _ => symbol.to_owned(),
    }
}

/// A name with a limit on its length, since back-references let a short symbol stand for an
/// exponentially long one.
struct BoundedName(String);

impl std::fmt::Write for BoundedName {
    fn write_str(&mut self, part: &str) -> std::fmt::Result {
        const MAX_NAME_BYTES: usize = 1 << 20;
        self.0.push_str(part);
        if self.0.len() > MAX_NAME_BYTES {
            Err(std::fmt::Error)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_that_tools_disagree_on() {
        for (text, expected) in [
            ("s_waitcnt vmcnt(0) lgkmcnt(0)", Class::WaitMixed),
            ("s_waitcnt lgkmcnt(2)", Class::WaitLgkm),
            ("s_wait_loadcnt 0x0", Class::WaitVmem),
            ("s_wait_loadcnt_dscnt 0x0", Class::WaitMixed),
            ("s_wait_tensorcnt 0x0", Class::WaitVmem),
            ("s_wait_asynccnt 0x2", Class::WaitVmem),
            ("s_wait_xcnt 0x0", Class::WaitVmem),
            ("s_wait_alu 0xfffe", Class::Other),
            ("v_fma_f32 v0, v1, v2, v3", Class::Valu),
            (
                "v_mfma_f32_16x16x32_bf16 a[0:3], v[0:3], v[4:7], 0",
                Class::Matrix,
            ),
            (
                "buffer_load_dwordx4 v1, s[0:3], 0 offen lds",
                Class::VmemLoad,
            ),
            ("global_atomic_add_f32 v0, v1, s[0:1]", Class::VmemStore),
            ("s_buffer_load_dword s0, s[0:3], 0x0", Class::Smem),
            ("", Class::Other),
        ] {
            assert_eq!(class(text), expected, "{text}");
        }
    }

    #[test]
    fn a_backward_branch_is_printed_signed_or_unsigned() {
        let distances = [
            "s_cbranch_scc1 65534",
            "s_branch -2",
            "s_branch 58",
            "s_branch label",
        ]
        .map(branch_distance);
        assert_eq!(distances, [Some(-4), Some(-4), Some(236), None]);
    }

    #[test]
    fn only_mangled_names_change() {
        assert_eq!(
            ["_Z3addPfi.kd", "f", "_Zbroken"].map(demangle),
            ["add(float*, int)", "f", "_Zbroken"]
        );
    }
}
