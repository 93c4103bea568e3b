//! The figures that a release got wrong. Nothing else may differ from what it did.

use serde_json::{Value, json};

pub struct Correction {
    pub release: &'static str,
    /// What was wrong, and how the right value is known.
    pub reason: &'static str,
    /// The commands that it concerns, word for word as `records.json` has them.
    /// `DATASET/TABLE` stands for the rows that converting the inputs again must give.
    pub subjects: &'static [&'static str],
    /// Writes the right values into a command's record, or into a table's list of rows.
    pub correct: fn(subject: &str, frozen: &mut Value),
}

pub const CORRECTIONS: &[Correction] = &[
    Correction {
        release: "0.1.0",
        reason: "RDNA 3's figures were also taken for gfx117x, and RDNA 4's for gfx1250, which are other \
        hardware. By LLVM 22, gfx1250 has figures of its own, and gfx950 has the 4x4x4 f64 MFMA too",
        subjects: &[
            "query loose matrix-cycles",
            "query loose matrix-cycles --matrix-cycles v_mfma_f32_16x16x16_f16=8",
        ],
        correct: correct_matrix_cycles,
    },
    Correction {
        release: "0.1.0",
        reason: "`exposed` took a matrix instruction to end once it had issued. The released figures \
        are those of matrix instructions that take no longer, and are held as such. \
        `a_matrix_instruction_hides_waits_for_its_nominal_cycles` holds the right ones",
        subjects: &[
            "query loose exposed",
            "query loose exposed --top 3",
            "query loose exposed --capture baseline-1 --capture gfx1100 --sort hits",
            "query labelled exposed --by commit",
        ],
        correct: end_matrix_instructions_at_issue,
    },
    Correction {
        release: "0.1.0",
        reason: "A run's CSV file of API calls was neither read nor counted among its bytes. The one \
        in the inputs has 140",
        subjects: &[
            "list inputs",
            "list --inputs-from inputs.txt --shard 1/2",
            "convert inputs/ui/tuned-1 inputs/runs/csv -o new --json --jobs 1 --tables waves",
            "convert inputs/ui/tuned-1 inputs/runs/csv --output new --json -j 2 --label night=1",
        ],
        correct: count_the_file_of_calls,
    },
    Correction {
        release: "0.1.0",
        reason: "The limiter's reason did not tell latency from bandwidth, took time at barriers \
        for harmless, and pointed to summaries that could not explain it. The rates are the bytes \
        of the generated loads and stores, over a quarter of `simd_span_cycles`",
        subjects: &[
            "query loose overview",
            "query loose overview --capture baseline-1 --matrix-cycles v_mfma_f32_16x16x16_f16=8",
            "query labelled overview --by commit",
            "query compacted --capture tuned-1",
        ],
        correct: correct_limiter_reasons,
    },
];

fn correct_limiter_reasons(_subject: &str, frozen: &mut Value) {
    const BYTES_PER_CYCLE: [(&str, f64); 9] = [
        ("baseline-1", 14.3),
        ("baseline-2", 14.1),
        ("indented", 14.4),
        ("lost-wave", 12.8),
        ("packed", 14.2),
        ("tuned-1", 20.5),
        ("tuned-2", 19.9),
        ("main", 14.2),
        ("patch", 20.2),
    ];
    for row in frozen["rows"].as_array_mut().unwrap() {
        if row["limiter"].is_null() || row["limiter"] == "unknown" {
            continue;
        }
        let name = row.get("name").unwrap_or(&row["label"]).as_str().unwrap();
        let reason = row["limiter_reason"].as_str().unwrap();
        let (figures, _) = reason.split_once(" See `").unwrap();
        let harmless =
            " Waves spend 80% of their lifetime at barriers, but others can work meanwhile.";
        let mut figures = figures.replace(harmless, "");
        let is_named = |part| name.split('/').any(|folder| folder == part);
        if let Some((_, rate)) = BYTES_PER_CYCLE.iter().find(|(part, _)| is_named(*part)) {
            let remark = format!(
                " A compute unit requests {rate} bytes a cycle, so bandwidth may be the limit."
            );
            figures.insert_str(figures.find(" The matrix units").unwrap(), &remark);
        }
        row["limiter_reason"] = json!(format!("{figures} See `findings`."));
    }
}

fn end_matrix_instructions_at_issue(_subject: &str, frozen: &mut Value) {
    let arguments = frozen["arguments"].as_array_mut().unwrap();
    for mnemonic in ["v_mfma_f32_16x16x16_f16", "v_mfma_f32_32x32x8_f16"] {
        arguments.push(json!(format!("--matrix-cycles={mnemonic}=1")));
    }
}

fn count_the_file_of_calls(_subject: &str, frozen: &mut Value) {
    for row in frozen["rows"].as_array_mut().unwrap() {
        let path = row["path"].as_str().unwrap();
        if path.ends_with("/4400_kernel_trace.csv") {
            row["input_bytes"] = json!(row["input_bytes"].as_u64().unwrap() + 140);
        }
    }
}

fn correct_matrix_cycles(_subject: &str, frozen: &mut Value) {
    let rows = frozen["rows"].as_array_mut().unwrap();
    for row in rows.iter_mut() {
        let mnemonic = row["mnemonic"].as_str().unwrap();
        row["gpu"] = match row["gpu"].as_str() {
            _ if mnemonic == "v_mfma_f64_4x4x4_4b_f64" => Value::Null,
            Some("gfx11") => json!("gfx110 gfx115"),
            _ if mnemonic.contains("wmma") => json!("gfx120"),
            unchanged => json!(unchanged),
        };
    }
    for line in include_str!("../../src/isa/matrix.csv").lines() {
        if let [mnemonic, "gfx1250", ..] = line.split(',').collect::<Vec<_>>()[..] {
            rows.push(json!({ "mnemonic": mnemonic, "gpu": "gfx1250" }));
        }
    }
}
