//! A dataset's life after `convert`: `verify`, `compact`, Delta folders, DDL, and the format
//! itself.

use std::fs;
use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;

use crate::batches::{json_lines, with_captures};
use crate::harness::{SAMPLE, Sandbox, files_under};

fn ids(sandbox: &Sandbox, dataset: &str) -> Vec<String> {
    sandbox
        .rows(dataset, "captures")
        .iter()
        .map(|row| row["capture_id"].as_str().unwrap().to_owned())
        .collect()
}

fn assert_same_rows(sandbox: &Sandbox, one: &str, other: &str) {
    for table in wavelake::table_names() {
        assert!(
            sandbox.rows(one, table) == sandbox.rows(other, table),
            "{table}"
        );
    }
}

#[test]
fn compact_keeps_every_row_in_order_and_never_changes_the_old_dataset() {
    let sandbox = with_captures(3);
    sandbox.ok(&["convert", "in", "-o", "old", "--label", "a=1"]);
    let before = files_under(&sandbox.path("old"));
    sandbox
        .ok(&["compact", "old", "-o", "new"])
        .prints("Compacted 3 captures");
    assert_same_rows(&sandbox, "old", "new");
    assert_eq!(files_under(&sandbox.path("new/instructions")).len(), 2);
    sandbox
        .ok(&["verify", "new"])
        .prints("0 damaged files, 0 leftovers");
    for taken in ["old", "new"] {
        sandbox
            .run(&["compact", "old", "-o", taken])
            .exits(1)
            .says("is a dataset already");
    }
    assert!(before == files_under(&sandbox.path("old")));
}

#[test]
fn a_compacted_dataset_takes_new_captures_and_its_files_never_change() {
    let sandbox = with_captures(3);
    sandbox.ok(&[
        "convert", "in", "-o", "old", "--label", "a=1", "--tables", "waves",
    ]);
    let middle = &ids(&sandbox, "old")[1];
    sandbox
        .ok(&["compact", "old", "-o", "new", "--drop", &middle[..8]])
        .prints("2 captures, 1 dropped");
    let compacted = files_under(&sandbox.path("new"));
    let convert =
        |options: &[&str]| sandbox.run(&[&["convert", "in", "-o", "new"], options].concat());
    convert(&["--label", "a=1", "--tables", "waves"])
        .exits(0)
        .prints("Converted 1 capture, 2 already there");
    sandbox.ok(&["compact", "new", "-o", "newer"]);
    assert_same_rows(&sandbox, "old", "newer");
    #[cfg(feature = "query")]
    for id in ids(&sandbox, "old") {
        let count = [
            "query",
            "new",
            "--capture",
            &id,
            "--sql",
            "SELECT count(*) AS n FROM waves",
            "--format",
            "csv",
        ];
        assert_eq!(sandbox.ok(&count).stdout, "n\n4\n");
    }

    convert(&["--tables", "code"])
        .exits(1)
        .says("--tables cannot add")
        .says("--drop")
        .prints("2 failed");
    convert(&["--label", "a=2"]).exits(1).says("--label cannot");
    convert(&["--force"]).exits(1).says("--force cannot");
    convert(&[]).exits(0).says("keeps only the tables");
    let now = files_under(&sandbox.path("new"));
    assert!(
        compacted
            .iter()
            .all(|(path, content)| now.get(path) == Some(content))
    );
    sandbox
        .ok(&["verify", "new"])
        .prints("0 damaged files, 0 leftovers");
}

#[test]
fn verify_names_damage_and_force_or_drop_gets_past_it() {
    let sandbox = with_captures(4);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let ids = ids(&sandbox, "lake");
    let file = |table: &str, n: usize| sandbox.path(&format!("lake/{table}/{}.parquet", ids[n]));
    fs::remove_file(file("waves", 0)).unwrap();
    fs::copy(file("instructions", 2), file("instructions", 1)).unwrap();
    fs::copy(file("waves", 2), file("code", 2)).unwrap();
    fs::write(file("captures", 3), "PAR1").unwrap();
    let run = sandbox
        .run(&["verify", "lake"])
        .exits(1)
        .prints("4 damaged files, 0 leftovers");
    run.prints("is missing")
        .prints("where row_counts says")
        .prints("column `code_id` is not as");

    sandbox
        .run(&["compact", "lake", "-o", "new", "--drop", "x"])
        .exits(1)
        .says("no capture has an id");
    sandbox
        .run(&["compact", "lake", "-o", "new", "--drop", &ids[3]])
        .exits(1);
    sandbox
        .run(&["convert", "in", "-o", "new"])
        .exits(1)
        .says("being written by `wavelake compact`");
    sandbox
        .ok(&["compact", "lake", "-o", "new", "--drop", &ids.join(",")])
        .prints("0 captures, 4 dropped");
    sandbox.ok(&["verify", "new"]).prints("0 leftovers");
    sandbox.ok(&["convert", "in", "-o", "lake", "--force"]);
    sandbox
        .ok(&["verify", "lake"])
        .prints("Checked 4 captures")
        .prints("0 leftovers");
}

#[test]
fn a_capture_that_does_not_count_its_own_row_is_damage_and_is_not_compacted_away() {
    let sandbox = with_captures(1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    let path = sandbox.path(&format!(
        "lake/captures/{}.parquet",
        ids(&sandbox, "lake")[0]
    ));
    let reader = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&path).unwrap()).unwrap();
    let row = reader.build().unwrap().next().unwrap().unwrap();
    let mut columns = row.columns().to_vec();
    columns[row.schema().index_of("row_counts").unwrap()] = Arc::new(StringArray::from(vec!["{}"]));
    let mut writer =
        ArrowWriter::try_new(fs::File::create(&path).unwrap(), row.schema(), None).unwrap();
    writer
        .write(&RecordBatch::try_new(row.schema(), columns).unwrap())
        .unwrap();
    writer.close().unwrap();
    sandbox
        .run(&["verify", "lake"])
        .exits(1)
        .prints("does not count one row of `captures`");
    sandbox
        .run(&["compact", "lake", "-o", "new"])
        .exits(1)
        .says("does not count one row of `captures`");
}

#[test]
fn leftovers_are_listed_and_not_compacted() {
    let sandbox = with_captures(2);
    sandbox.ok(&["convert", "in", "-o", "lake", "--tables", "waves"]);
    let id = &ids(&sandbox, "lake")[0];
    fs::remove_file(sandbox.path(&format!("lake/captures/{id}.parquet"))).unwrap();
    for stray in ["lake/code/notes.txt", "lake/_wavelake/tmp/half"] {
        fs::write(sandbox.path(stray), "").unwrap();
    }
    let findings = json_lines(&sandbox.ok(&["verify", "lake", "--json"]).stdout);
    let paths: Vec<_> = findings
        .iter()
        .map(|finding| finding["path"].as_str().unwrap().replace(id, "ID"))
        .collect();
    assert_eq!(
        paths,
        [
            "waves/ID.parquet",
            "code/notes.txt",
            "trace_totals/ID.parquet",
            "class_totals/ID.parquet",
            "loop_totals/ID.parquet",
            "_wavelake/claims/ID",
            "_wavelake/tmp/half"
        ]
        .map(|p| format!("lake/{p}"))
    );
    sandbox
        .ok(&["compact", "lake", "-o", "new"])
        .prints("Compacted 1 capture,")
        .says("the copy lacks 1 capture that a writer began");
    assert_eq!(sandbox.rows("new", "waves").len(), 4);

    fs::remove_dir_all(sandbox.path("lake/captures")).unwrap();
    let refusal = sandbox.run(&["compact", "lake", "-o", "empty"]);
    refusal.exits(1).says("only part of a dataset");
}

#[test]
fn a_folder_with_a_delta_log_is_not_written_to() {
    let sandbox = with_captures(1);
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    for (log, dataset) in [
        ("lake/waves/_delta_log", "lake"),
        ("table/_delta_log", "table"),
    ] {
        fs::create_dir_all(sandbox.path(log)).unwrap();
        sandbox
            .run(&["convert", "in", "-o", dataset])
            .exits(1)
            .says(log);
    }
    sandbox
        .run(&["compact", "lake", "-o", "table"])
        .exits(1)
        .says("Delta");
    sandbox.ok(&["compact", "lake", "-o", "new"]);
}

#[test]
fn ddl_quotes_names_and_locations_for_each_dialect() {
    let sandbox = Sandbox::new();
    let ddl = |options: &[&str]| {
        sandbox.ok(&[&["schema", "labels", "--format", "ddl"], options].concat())
    };
    ddl(&[]).prints("CREATE TABLE IF NOT EXISTS \"labels\" (\n  \"capture_id\" VARCHAR NOT NULL,");
    ddl(&["--dataset", "s3://b/it's*/"]).prints("read_parquet('s3://b/it''s[*]/labels/*.parquet'");
    ddl(&["--dataset", "s3a://b/it's", "--dialect", "spark"])
        .prints(r"`value` STRING")
        .prints(r"'s3a://b/it\'s/labels';");
    ddl(&["--dataset", "s3://b", "--dialect", "trino"])
        .prints("external_location = 's3://b/labels');");
    sandbox.run(&["schema", "--dialect", "spark"]).exits(2);
}

/// If this fails, datasets of earlier releases would break or get their captures twice. Do not edit
/// what it expects.
#[test]
fn the_format_is_that_of_the_first_release() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["convert", SAMPLE, "-o", "lake", "--tables", "waves"]);
    let identities = sandbox.select("lake", "captures", "capture_id input_fingerprint");
    assert_eq!(
        identities,
        json!([
            ["9b6b0145bf608d95", "1da04b8c66f248b1"],
            ["de124ff6b5af76b1", "66f92beb44a3e1ec"]
        ])
    );
    let counts = r#"{"captures":1,"diagnostics":0,"labels":0,"waves":16}"#;
    // Later versions add tables, which the first release knows nothing of.
    let of_first_version = |by_table: &mut serde_json::Value| {
        let by_table = by_table.as_object_mut().unwrap();
        by_table.retain(|table, _| wavelake::declaration(table).unwrap().since == 1);
    };
    for row in sandbox.rows("lake", "captures") {
        let mut found = serde_json::from_str(row["row_counts"].as_str().unwrap()).unwrap();
        of_first_version(&mut found);
        assert_eq!(found.to_string(), counts);
    }
    let text = |path: &str| {
        fs::read_to_string(sandbox.path(path))
            .unwrap()
            .replace(env!("CARGO_PKG_VERSION"), "V")
    };
    let names = |folder| {
        Vec::from_iter(
            files_under(&sandbox.path(folder))
                .keys()
                .map(|name| name.display().to_string()),
        )
    };
    assert_eq!(
        names("lake/waves"),
        [
            "0000000000000000.parquet",
            "9b6b0145bf608d95.parquet",
            "de124ff6b5af76b1.parquet"
        ]
    );
    assert_eq!(
        text("lake/_wavelake/dataset.json"),
        "{\"schema_version\":2}\n"
    );
    let json = |path| serde_json::from_str::<serde_json::Value>(&text(path)).unwrap();
    let claim =
        json!({"fingerprint": "1da04b8c66f248b1", "options": "", "source": "ui", "version": "V"});
    assert_eq!(json("lake/_wavelake/claims/9b6b0145bf608d95"), claim);

    sandbox.ok(&["compact", "lake", "-o", "new"]);
    let part = "9b6b0145bf608d95-de124ff6b5af76b1.parquet";
    assert_eq!(names("new/waves"), ["0000000000000000.parquet", part]);
    let manifest = json!({"schema_version": 2, "compacted": {"captures": [part], "waves": [part]}});
    let mut found = json("new/_wavelake/dataset.json");
    of_first_version(&mut found["compacted"]);
    assert_eq!(found, manifest);
}

/// As above, for the other kinds of capture. Their ids come from bytes alone, so the bytes need
/// make no sense.
#[test]
fn raw_traces_and_run_files_keep_the_ids_of_the_first_release() {
    let sandbox = Sandbox::new();
    let trace = "Kind,Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n\
                 KERNEL_DISPATCH,1,1,k,5,9\n";
    let files = [
        ("t_7_shader_engine_0_3.att", "raw"),
        ("frame.rgp", "rgp"),
        ("42_kernel_trace.csv", trace),
    ];
    let id = |(name, content): (&str, &str)| {
        fs::write(sandbox.path(name), content).unwrap();
        json_lines(
            &sandbox
                .run(&["convert", name, "-o", "lake", "--json"])
                .stdout,
        )[0]["capture_id"]
            .clone()
    };
    assert_eq!(
        files.map(id),
        ["d4a64064f753cfb2", "79ab3880945feff9", "b6face5da0b273a2"]
    );
}
