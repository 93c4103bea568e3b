//! Files that were saved again, cut off or made up.

use std::fs;

use serde_json::{Value, json};

use super::{GEMM, assert_whole, converted, edit};
use crate::generator::run::{Run, Schema};
use crate::harness::{Sandbox, files_under};

#[test]
fn csv_saved_again_gives_the_same_rows() {
    type Save = fn(Vec<Vec<String>>) -> Vec<u8>;
    fn write(rows: Vec<Vec<String>>, separator: u8, quoting: csv::QuoteStyle) -> String {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .quote_style(quoting)
            .from_writer(Vec::new());
        rows.iter()
            .for_each(|row| writer.write_record(row).unwrap());
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    }
    let ways: [Save; 5] = [
        |mut rows| {
            for cell in rows.iter_mut().flatten() {
                let Ok(number) = cell.parse::<f64>() else {
                    continue;
                };
                *cell = number.to_string().replace('.', ",");
                let whole = cell.find(',').unwrap_or(cell.len());
                (1..whole)
                    .rev()
                    .skip(2)
                    .step_by(3)
                    .for_each(|at| cell.insert(at, '.'));
            }
            write(rows, b';', csv::QuoteStyle::Necessary).into()
        },
        |rows| write(rows, b',', csv::QuoteStyle::Always).into(),
        |rows| {
            format!(
                "\u{feff}My run;;\r\n\r\n{};;;\r\n",
                write(rows, b';', csv::QuoteStyle::Necessary)
                    .replace('\n', "\r\n")
                    .replace(".5", ",5")
            )
            .into()
        },
        |rows| {
            format!("\u{feff}{}", write(rows, b'\t', csv::QuoteStyle::Necessary))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |mut rows| {
            rows[0]
                .iter_mut()
                .for_each(|name| name.make_ascii_uppercase());
            rows.iter_mut().for_each(|row| row.reverse());
            write(rows, b',', csv::QuoteStyle::Necessary).into()
        },
    ];
    for save in ways {
        let sandbox = converted(|run, folder| {
            run.write_csv(folder);
            for name in files_under(folder).keys() {
                edit(&folder.join(name), |text| {
                    let valid = text.replace("<\"x\"", "<\"\"x\"\"");
                    let mut reader = csv::ReaderBuilder::new()
                        .has_headers(false)
                        .from_reader(valid.as_bytes());
                    save(reader.deserialize().map(Result::unwrap).collect())
                });
            }
        });
        assert_whole(&sandbox, "csv");
    }
}

#[test]
fn a_rounded_timestamp_or_a_cut_row_is_reported_not_guessed() {
    let sandbox = Sandbox::new();
    Run {
        launches: Run::example()
            .launches
            .into_iter()
            .map(|mut launch| {
                launch.counters.clear();
                launch
            })
            .collect(),
        ..Run::example()
    }
    .write_csv(&sandbox.path("in"));
    edit(&sandbox.path("in/4100_kernel_trace.csv"), |text| {
        text[..text.len() - 30]
            .replace("1004000", "1.00E+06")
            .into()
    });
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("line 2: end_timestamp is left out, since \"1.00E+06\" was rounded")
        .says("line 4 lacks");
    assert_eq!(
        sandbox.select("lake", "dispatches", "begin_ns end_ns"),
        json!([[1_000_000, null], [1_010_000, 1_011_000]])
    );
    assert_eq!(
        sandbox.select("lake", "captures", "status"),
        json!([["partial"]])
    );
}

#[test]
fn json_may_be_reordered_cut_off_or_invalid_utf8() {
    let changed = |change: fn(String) -> Vec<u8>| {
        converted(|run, folder| {
            run.write_json(folder);
            edit(&folder.join("4100_results.json"), change);
        })
    };
    // Sorted keys put the records before the symbols.
    assert_whole(
        &changed(|text| format!("{:#}", serde_json::from_str::<Value>(&text).unwrap()).into()),
        "json",
    );

    let sandbox = changed(|text| {
        text.replace("gemm", "ge~m")
            .bytes()
            .map(|byte| if byte == b'~' { 0xff } else { byte })
            .collect()
    });
    assert_eq!(
        sandbox.rows("lake", "dispatches")[0]["kernel_name"],
        GEMM.replace("gemm", "ge\u{fffd}m")
    );

    let sandbox = changed(|text| text[..text.len() - 50].into());
    assert_eq!(
        sandbox.select("lake", "dispatches", "dispatch_id"),
        json!([[1], [2], [3]])
    );
    assert_eq!(
        sandbox.select("lake", "diagnostics", "severity kind"),
        json!([["data_loss", "damaged_json"]])
    );
}

#[test]
fn a_cut_database_fails_unless_the_process_wrote_another_format() {
    let sandbox = Sandbox::new();
    Run::example().write_rocpd(&sandbox.path("in"), Schema::V3);
    let path = sandbox.path("in/4100_results.db");
    fs::write(&path, &fs::read(&path).unwrap()[..5000]).unwrap();
    sandbox
        .run(&["convert", "in", "-o", "lake"])
        .exits(1)
        .says("4100_results.db: cannot read the database");
    Run::example().write_csv(&sandbox.path("in"));
    sandbox
        .ok(&["convert", "in", "-o", "lake"])
        .says("4100_results.db: cannot read the database");
    assert_whole(&sandbox, "csv");
}

#[test]
fn a_database_with_an_endless_view_is_refused() {
    let sandbox = Sandbox::new();
    let schema = "CREATE TABLE rocpd_metadata (tag, value);
        CREATE VIEW rocpd_info_process AS
        WITH RECURSIVE t(guid, pid) AS (SELECT 'a', 1 UNION ALL SELECT * FROM t)
        SELECT * FROM t WHERE pid = 0";
    rusqlite::Connection::open(sandbox.path("1_results.db"))
        .unwrap()
        .execute_batch(schema)
        .unwrap();
    sandbox
        .run(&["convert", "1_results.db", "-o", "lake"])
        .exits(1)
        .says("querying its views takes too long");
}
