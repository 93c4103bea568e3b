//! Schema versions, and the checks of `verify` and of a query, on datasets of a few rows.

use std::fs;
use std::path::Path;

use arrow_array::{Array, StringArray};
use tempfile::TempDir;

use super::check::counts_in;
use super::*;
use crate::column::ColumnValues;
use crate::{Converter, ErrorKind, discover};

const BASELINE: &str = "examples/sample/baseline";
const TUNED: &str = "examples/sample/tuned";

fn location(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

fn open(folder: &TempDir) -> Dataset {
    Dataset::open(location(folder)).unwrap()
}

fn empty_dataset(schema_version: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let manifest = Manifest {
        schema_version,
        ..Manifest::new()
    };
    let dataset = Dataset::new(storage::open(location(&folder)).unwrap(), manifest);
    dataset.publish_placeholders().unwrap();
    fs::write(folder.path().join(MANIFEST), json_line(&*dataset.manifest)).unwrap();
    folder
}

/// Adds a sample's `waves`. Returns the capture's id, and the warnings about the whole.
fn add(sample: &str, folder: &TempDir) -> (String, Vec<String>) {
    let found = discover([Path::new(env!("CARGO_MANIFEST_DIR")).join(sample)]);
    let converter = Converter::new()
        .tables(["waves", "test_table"])
        .unwrap()
        .label("a", "1");
    let done = converter
        .convert_each(found.captures, location(folder), |_| {})
        .unwrap();
    assert!(done.is_success(), "{done:?}");
    (done.outcomes[0].capture_id.clone().unwrap(), done.warnings)
}

fn compacted(source: &TempDir) -> Result<TempDir> {
    let target = tempfile::tempdir().unwrap();
    Compactor::new().compact(location(source), location(&target))?;
    Ok(target)
}

fn is_sound(folder: &TempDir) -> bool {
    let report = Verifier::new().verify(location(folder));
    report.is_ok_and(|report| report.count(FindingKind::Damage) == 0)
}

/// The files that a query of one capture's rows would read.
fn files_of(folder: &TempDir, table: Table, id: &str) -> Result<Vec<TableFile>> {
    let dataset = open(folder);
    let rows = dataset.committed(id)?.unwrap().rows(table);
    dataset.checked_files(table, &[(id, rows)])
}

#[test]
fn an_older_dataset_gets_no_newer_table_until_it_is_compacted() {
    let old = empty_dataset(1);
    let (id, warnings) = add(BASELINE, &old);
    let [warning] = &warnings[..] else {
        panic!("{warnings:?}")
    };
    assert!(warning.contains("`captures.captured_at`") && warning.contains("`test_table`"));
    assert!(!old.path().join("test_table").exists() && is_sound(&old));
    let row = open(&old).committed(&id).unwrap().unwrap();
    assert!(!row.row_counts.contains_key("test_table") && row.row["captured_at"].is_null(0));
    assert!(files_of(&old, Table::Test, &id).unwrap().is_empty());
    let ddl = Dialect::Spark
        .ddl(["captures", "test_table"], Some(location(&old)))
        .unwrap();
    assert_eq!((ddl.statements.len(), ddl.warnings.len()), (1, 1));

    let new = compacted(&old).unwrap();
    assert_eq!(open(&new).version(), crate::schema::VERSION);
    assert!(
        new.path()
            .join("test_table/0000000000000000.parquet")
            .exists()
            && is_sound(&new)
    );
    assert!(files_of(&new, Table::Test, &id).unwrap().is_empty());
    assert!(add(TUNED, &new).1.is_empty());
}

#[test]
fn rows_of_a_newer_table_are_committed_verified_and_compacted() {
    let folder = empty_dataset(crate::schema::VERSION);
    let (id, _) = add(BASELINE, &folder);
    let dataset = open(&folder);
    let recipe = dataset.claimed_recipe(&id).unwrap().unwrap();
    let mut transaction = dataset.transaction(&id, false);
    let ids = |_| ColumnValues::Array(Arc::new(StringArray::from(vec![id.as_str(); 3])));
    transaction.write(Table::Test, 3, &ids).unwrap();
    let row = dataset.committed(&id).unwrap().unwrap().row;
    let counts = [("test_table".to_owned(), 3)].into();
    transaction
        .commit(&recipe, row, counts, &Default::default())
        .unwrap();

    for folder in [&folder, &compacted(&folder).unwrap()] {
        let [file] = &files_of(folder, Table::Test, &id).unwrap()[..] else {
            panic!()
        };
        let mut batches = open(folder).batches(Table::Test, file).unwrap();
        assert_eq!(batches.next().unwrap().unwrap().num_rows(), 3);
        assert!(is_sound(folder));
    }
}

/// Calls `check` with each of these bits of the file flipped.
fn flip_each(path: &Path, bits: impl IntoIterator<Item = usize>, check: impl Fn(usize)) {
    let content = fs::read(path).unwrap();
    for bit in bits {
        let mut flipped = content.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        fs::write(path, flipped).unwrap();
        check(bit);
    }
    fs::write(path, content).unwrap();
}

fn bits_in(path: &Path) -> usize {
    fs::metadata(path).unwrap().len() as usize * 8
}

#[test]
fn a_flipped_bit_fails_verify_compact_and_a_query() {
    let loose = empty_dataset(crate::schema::VERSION);
    let (id, _) = add(BASELINE, &loose);
    let mut rng = fastrand::Rng::with_seed(1);
    for folder in [&loose, &compacted(&loose).unwrap()] {
        for table in [Table::Captures, Table::Labels, Table::Waves] {
            let uri = files_of(folder, table, &id).unwrap().remove(0).uri;
            let bits = [(); 4].map(|()| rng.usize(..bits_in(uri.as_ref())));
            flip_each(uri.as_ref(), bits, |bit| {
                assert!(!is_sound(folder), "bit {bit} of {uri}");
                let errors = [compacted(folder).err(), files_of(folder, table, &id).err()];
                for error in errors.map(Option::unwrap) {
                    assert_eq!(error.kind(), ErrorKind::Damaged);
                    assert!(error.to_string().contains(&uri), "{error}");
                }
            });
        }
    }
}

#[test]
fn every_flipped_bit_of_a_manifest_is_found() {
    let loose = empty_dataset(crate::schema::VERSION);
    add(BASELINE, &loose);
    for folder in [&loose, &compacted(&loose).unwrap()] {
        let path = folder.path().join(MANIFEST);
        flip_each(&path, 0..bits_in(&path), |bit| {
            assert!(!is_sound(folder), "bit {bit}")
        });
    }
}

#[test]
fn a_query_names_a_file_that_is_missing_or_holds_other_rows() {
    let loose = empty_dataset(crate::schema::VERSION);
    let (first, _) = add(BASELINE, &loose);
    let of_one = compacted(&loose).unwrap();
    let (second, _) = add(TUNED, &loose);
    let of_both = compacted(&loose).unwrap();
    let path = |folder, id| files_of(folder, Table::Waves, id).unwrap().remove(0).uri;
    let cases = [
        (
            &of_both,
            path(&of_one, &first),
            "16 rows, where row_counts says 32",
        ),
        (&loose, path(&loose, &second), "it holds capture"),
    ];
    for (folder, other_file, cause) in cases {
        let file = path(folder, &first);
        let refusal = || {
            files_of(folder, Table::Waves, &first)
                .unwrap_err()
                .to_string()
        };
        fs::copy(other_file, &file).unwrap();
        assert!(
            refusal().starts_with(&file) && refusal().contains(cause),
            "{}",
            refusal()
        );
        fs::remove_file(&file).unwrap();
        assert!(refusal().starts_with(&format!("{file} is missing")));
    }

    fs::remove_file(loose.path().join(key(Table::Captures, &second))).unwrap();
    let dataset = open(&loose);
    assert_eq!(
        dataset
            .uncommitted(&dataset.capture_files().unwrap())
            .unwrap(),
        [second]
    );
}

#[test]
fn a_large_file_with_a_long_footer_is_checked_by_that_footer() {
    let (folder, id) = (empty_dataset(crate::schema::VERSION), "00000000000000ab");
    let dataset = open(&folder);
    let mut writer = dataset
        .writer(Table::Labels, key(Table::Labels, id))
        .unwrap();
    for group in 0..1000 {
        let labels = [(group.to_string(), "x".repeat(60))].into();
        writer.write(&label_batch(id, &labels)).unwrap();
    }
    dataset
        .storage
        .publish(vec![writer.finish().unwrap()])
        .unwrap();
    assert!(bits_in(&folder.path().join(key(Table::Labels, id))) / 8 > 256 << 10);
    let refusal = dataset
        .checked_files(Table::Labels, &[(id, 1001)])
        .unwrap_err();
    assert!(
        refusal.to_string().contains("it has 1000 rows"),
        "{refusal}"
    );
    assert_eq!(
        dataset
            .checked_files(Table::Labels, &[(id, 1000)])
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn row_counts_are_read_with_the_whole_names_of_their_tables() {
    let counts = Vec::from_iter(counts_in(r#"{"code_1":1,"code": 30, "waves":0}"#));
    assert_eq!(counts, [("code_1", 1), ("code", 30), ("waves", 0)]);
    assert_eq!(counts_in("{}").count(), 0);
}
