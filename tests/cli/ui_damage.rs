//! Empty, damaged and foreign `ui_output` folders.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::generator::trace::{Gemm, Trace};
use crate::generator::ui::Layout;
use crate::harness::{Sandbox, files_under};

const SMALL: Gemm = Gemm {
    seed: 1,
    engines: 1,
    waves: 3,
    iterations: 2,
    memory_latency: 400,
};
const INSTRUCTIONS_PER_WAVE: usize = 6 + 2 * 18;

fn small_capture() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let folder = SMALL.trace().write_ui(&sandbox.path("in"), 1);
    (sandbox, folder)
}

fn edit(file: PathBuf, change: impl FnOnce(&mut Value)) {
    let mut content = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    change(&mut content);
    fs::write(file, content.to_string()).unwrap();
}

#[test]
fn an_empty_capture_converts_and_gives_the_likely_cause() {
    let sandbox = Sandbox::new();
    Trace::default().write_ui(&sandbox.path("in"), 1);
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("none ran on the traced CU")
        .prints("1 of them empty");
    assert_eq!(
        sandbox.select("lake", "captures", "status wave_count span_cycles"),
        json!([["empty", 0, null]])
    );
}

#[test]
fn a_cut_off_wave_costs_only_its_own_rows() {
    let (sandbox, folder) = small_capture();
    SMALL.trace().write_ui(&sandbox.path("in"), 2);
    let wave = folder.join("se0_sm1_sl0_wv0.json");
    fs::write(&wave, &fs::read(&wave).unwrap()[..900]).unwrap();
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("se0_sm1_sl0_wv0.json: cut off at byte 900");
    let mut statuses = sandbox.select("lake", "captures", "dispatch_id status wave_count");
    statuses
        .as_array_mut()
        .unwrap()
        .sort_by_key(|row| row[0].as_i64());
    assert_eq!(statuses, json!([[1, "partial", 2], [2, "complete", 3]]));
    assert_eq!(
        sandbox.select("lake", "diagnostics", "severity file"),
        json!([["data_loss", "se0_sm1_sl0_wv0.json"]])
    );
    assert_eq!(
        sandbox.rows("lake", "instructions").len(),
        5 * INSTRUCTIONS_PER_WAVE
    );
    let hits: i64 = sandbox
        .rows("lake", "code")
        .iter()
        .map(|row| row["hits"].as_i64().unwrap())
        .sum();
    assert_eq!(hits as usize, 5 * INSTRUCTIONS_PER_WAVE);
}

#[test]
fn each_needed_file_is_named_when_missing() {
    for name in [
        "filenames.json",
        "code.json",
        "occupancy.json",
        "se0_sm0_sl0_wv0.json",
    ] {
        let (sandbox, folder) = small_capture();
        fs::remove_file(folder.join(name)).unwrap();
        sandbox.ok(&["convert", "in", "-o", "lake"]).says(name);
        assert_eq!(
            sandbox.select("lake", "diagnostics", "severity file"),
            json!([["data_loss", name]])
        );
        let waves = if name.starts_with("se0") { 2 } else { 3 };
        assert_eq!(
            sandbox.rows("lake", "instructions").len(),
            waves * INSTRUCTIONS_PER_WAVE,
            "{name}"
        );
    }
}

#[test]
fn an_instruction_without_an_address_and_an_unknown_category_keep_their_rows() {
    let (sandbox, folder) = small_capture();
    edit(folder.join("se0_sm0_sl0_wv0.json"), |file| {
        let rows = &mut file["wave"]["instructions"];
        (rows[0][4], rows[1][4], rows[2][1]) = (json!(0), json!(9999), json!(77));
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("null `code_id` (2 times)");
    let rows = sandbox.select("lake", "instructions", "category code_id");
    assert_eq!(
        rows.as_array().unwrap()[..3],
        [
            json!(["smem", null]),
            json!(["valu", null]),
            json!(["77", 3])
        ]
    );
    assert_eq!(
        sandbox.select("lake", "waves", "stitched_count")[0],
        json!([INSTRUCTIONS_PER_WAVE - 2])
    );
}

#[test]
fn invalid_utf8_in_a_name_does_not_fail_the_capture() {
    let (sandbox, folder) = small_capture();
    for file in ["code.json", "occupancy.json"].map(|name| folder.join(name)) {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(
            file,
            text.split("generated_gemm")
                .map(str::as_bytes)
                .collect::<Vec<_>>()
                .join(&b"k\xff"[..]),
        )
        .unwrap();
    }
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert_eq!(
        sandbox.select("lake", "captures", "status kernel_name"),
        json!([["complete", "_Z14k\u{fffd}PKDF16_S0_Pfi"]])
    );
}

#[cfg(unix)]
#[test]
fn no_name_or_link_leads_out_of_the_folder_and_link_loops_end() {
    let (sandbox, folder) = small_capture();
    let secret = sandbox.path("secret");
    fs::write(&secret, "secret").unwrap();
    std::os::unix::fs::symlink(&secret, folder.join("source_9_link")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("in"), folder.join("loop")).unwrap();
    fs::write(
        folder.join("snapshots.json"),
        json!({"a": "../../secret", "b": secret, "c": "source_9_link"}).to_string(),
    )
    .unwrap();
    edit(folder.join("filenames.json"), |index| {
        index["wave_filenames"]["9"] = json!([["../../secret", 0, 0]])
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .prints("Converted 1 capture,");
    assert_eq!(sandbox.rows("lake", "source_files"), [] as [Value; 0]);
    assert_eq!(sandbox.rows("lake", "diagnostics").len(), 5);
}

#[test]
fn a_folder_of_rocprofv2_is_explained() {
    let without_version = |index: &mut Value| _ = index.as_object_mut().unwrap().remove("version");
    let (sandbox, folder) = small_capture();
    edit(folder.join("filenames.json"), without_version);
    sandbox
        .run(&["convert", "in", "-o", "lake"])
        .exits(1)
        .says("rocprofv2");
    assert!(!sandbox.path("lake").exists());
    SMALL.trace().write_ui(&sandbox.path("in"), 2);
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("rocprofv2")
        .prints("Converted 1 capture,");
}

#[test]
fn random_damage_never_fails_a_capture() {
    let mut rng = fastrand::Rng::with_seed(7);
    let sandbox = Sandbox::new();
    let pieces = [
        "",
        "-",
        "9223372036854775807",
        "-9223372036854775808",
        "null",
        "[",
        "]",
        "\"",
        "1e9",
        "4294967296",
    ];
    for dispatch in 0..60 {
        let layout = [Layout::Packed, Layout::Current, Layout::Indented][dispatch as usize % 3];
        let folder = SMALL
            .trace()
            .write_ui_as(&sandbox.path("in"), dispatch, layout);
        for (name, content) in files_under(&folder) {
            let mut text = String::from_utf8(content).unwrap();
            let digits: Vec<_> = text
                .match_indices(char::is_numeric)
                .map(|(at, _)| at)
                .collect();
            let at = digits[rng.usize(..digits.len())];
            let start = text[..at].trim_end_matches(char::is_numeric).len();
            let end = text.len() - text[at..].trim_start_matches(char::is_numeric).len();
            text.replace_range(start..end, pieces[rng.usize(..pieces.len())]);
            fs::write(folder.join(name), text).unwrap();
        }
    }
    let run = sandbox.ok(&["convert", "in", "-o", "lake"]);
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    assert!(sandbox.rows("lake", "captures").len() >= 55);
}

#[test]
fn files_keys_and_fields_that_are_not_read_are_counted() {
    let (sandbox, folder) = small_capture();
    for name in [
        "se0_memory.json",
        "se0_sm0_sl0_wv0 (copy).json",
        "source_7_stray.hip",
    ] {
        fs::write(folder.join(name), "{}").unwrap();
    }
    for name in ["se0_sm0_sl0_wv0.json", "se0_sm1_sl0_wv0.json"] {
        edit(folder.join(name), |file| {
            file["wave"]["cluster"] = json!(3);
            file["wave"]["instructions"][1]
                .as_array_mut()
                .unwrap()
                .push(json!(64));
        });
    }
    let others = [
        "code.json",
        "filenames.json",
        "occupancy.json",
        "realtime.json",
        "se0_perfcounter.json",
        "wstates2.json",
    ];
    for name in others {
        edit(folder.join(name), |file| file["novelty"] = json!([1, 2]));
    }
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("the first is se0_memory.json (3 times)");
    let mut found = sandbox.select("lake", "diagnostics", "kind file count");
    found.as_array_mut().unwrap().sort_by_key(Value::to_string);
    let mut expected = vec![json!(["unread_files", null, 3])];
    expected.extend(others.map(|name| json!(["unread_values", name, 1])));
    expected.push(json!(["unread_values", null, 4]));
    assert_eq!(found, json!(expected));
    assert_eq!(
        sandbox.rows("lake", "instructions").len(),
        3 * INSTRUCTIONS_PER_WAVE
    );
}

#[test]
fn a_generation_that_is_not_known_keeps_its_rows_with_a_warning() {
    let (sandbox, folder) = small_capture();
    edit(folder.join("filenames.json"), |index| {
        index["gfxip"] = json!(13)
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("gfx13 is a generation that this release does not know");
    assert_eq!(
        sandbox.select("lake", "captures", "gfx_ip wave_count"),
        json!([[13, 3]])
    );
}
