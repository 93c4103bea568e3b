//! A program written against the Rust API of release 0.1.0. It uses every public function,
//! variant, field and trait implementation. Never edit it to make it compile: mend the API.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use clap::ValueEnum;
use serde::Serialize;
use wavelake::arrow_array::RecordBatch;
use wavelake::arrow_schema::SchemaRef;
use wavelake::{Action, Capture, Converter, Discovery, Error, Outcome, Result, Source, Timing};

/// Compiles only if the type has all of the traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+ + Send + Sync + Unpin + 'static>() {}
        check::<$type>();
    }};
}

/// `folder` holds the unpacked archive of the release.
pub fn run(folder: &Path) {
    traits();
    tables();
    errors(folder);
    conversion(folder);
    record_batches(folder);
    #[cfg(feature = "query")]
    query::run(folder);
}

fn traits() {
    implements!(Action: Copy + Debug + Eq + Serialize + UnwindSafe + RefUnwindSafe);
    implements!(Capture: Clone + Debug);
    implements!(Converter: Clone + Debug + Default + UnwindSafe + RefUnwindSafe);
    implements!(Discovery: Debug + Default);
    implements!(Error: std::error::Error + Debug + Display);
    implements!(Outcome: Clone + Debug + Serialize + UnwindSafe + RefUnwindSafe);
    implements!(Source: Copy + Debug + Default + Eq + ValueEnum + UnwindSafe + RefUnwindSafe);
    implements!(Timing: Copy + Debug + Default + Eq + Hash + UnwindSafe + RefUnwindSafe);
    let _: fn() -> ExitCode = wavelake::cli::main;
    let _: Result<(), std::fmt::Error> = Ok(());

    assert_eq!(Source::default(), Source::Auto);
    assert_named(&[
        ("auto", Source::Auto),
        ("ui", Source::Ui),
        ("raw", Source::Raw),
    ]);
    assert_eq!(Timing::default(), Timing::V016);
    assert_eq!(HashSet::from([Timing::V016, Timing::V017]).len(), 2);
    let actions = [
        Action::Converted,
        Action::Updated,
        Action::Skipped,
        Action::PassedOver,
        Action::Failed,
    ];
    assert_eq!(
        serde_json::to_string(&actions).unwrap(),
        r#"["converted","updated","skipped","passed_over","failed"]"#
    );
}

fn assert_named<T: ValueEnum + Debug + Eq>(values: &[(&str, T)]) {
    for (name, value) in values {
        assert_eq!(&T::from_str(name, false).unwrap(), value);
    }
}

fn tables() {
    let names: Vec<&'static str> = wavelake::table_names().collect();
    assert!(names.len() >= 23 && names.contains(&"instructions"));
    let schema: SchemaRef = wavelake::schema("waves").unwrap();
    assert_eq!(schema.field(0).name(), "capture_id");
}

/// The variant's name, and the text that it holds.
fn parts(error: &Error) -> (&'static str, &String) {
    match error {
        Error::Io {
            action,
            path,
            cause,
            ..
        } => {
            let _: (&&'static str, &std::io::Error) = (action, cause);
            ("io", path)
        }
        Error::Input { path, reason, .. } => {
            let _: &String = reason;
            ("input", path)
        }
        Error::Dataset { 0: message, .. } => ("dataset", message),
        Error::Query { 0: message, .. } => ("query", message),
        Error::Usage { 0: message, .. } => ("usage", message),
        _ => panic!("a released failure has a new variant: {error:?}"),
    }
}

fn errors(folder: &Path) {
    assert_eq!(parts(&wavelake::schema("none").unwrap_err()).0, "usage");
    let unknown_table = Converter::new().tables(["none"]).unwrap_err();
    assert_eq!(parts(&unknown_table).0, "usage");

    let missing = wavelake::discover([folder.join("missing")]).failures;
    assert_eq!(parts(&missing[0]).0, "io");
    assert!(parts(&missing[0]).1.ends_with("missing"));
    let no_capture = wavelake::discover([folder.join("no-objdump")]).failures;
    assert_eq!(parts(&no_capture[0]).0, "input");
}

fn conversion(folder: &Path) {
    let Discovery {
        captures,
        failures,
        passed_over,
        ..
    } = wavelake::discover([folder.join("inputs/raw/gfx950")]);
    let (captures, problems): (Vec<Capture>, [Vec<Error>; 2]) = (captures, [failures, passed_over]);
    assert!(problems.iter().all(Vec::is_empty));
    let (name, path): (&str, &Path) = (captures[0].name(), captures[0].path());
    assert!(name.starts_with("gfx950") && path.exists());

    let converter = Converter::new()
        .source(Source::Raw)
        .label("commit", String::from("4f2a"))
        .tables(vec![String::from("waves")])
        .unwrap()
        .jobs(1_usize)
        .force(false)
        .timing(Timing::V016)
        .load_address(1_u64, 0x7f00_0000_0000_u64)
        .objdump(PathBuf::from(folder).join("no-objdump"))
        .counter_names(["A", "B"]);
    let dataset = folder.join("by-the-library").display().to_string();
    let reported = Mutex::new(Vec::new());
    let convert = |converter: &Converter| -> Vec<Outcome> {
        let report = |outcome: &Outcome| reported.lock().unwrap().push(outcome.action);
        converter.convert(&captures, &dataset, report).unwrap()
    };

    let outcome = convert(&converter).remove(0);
    let _: (&String, &String, &Vec<String>) = (&outcome.name, &outcome.path, &outcome.warnings);
    let (id, status, error): (Option<String>, Option<String>, Option<String>) =
        (outcome.capture_id, outcome.status, outcome.error);
    assert_eq!((status.as_deref(), error), (Some("complete"), None));
    let released_file = format!("loose/captures/{}.parquet", id.unwrap());
    assert!(folder.join(released_file).exists());
    let row_counts: BTreeMap<String, u64> = outcome.row_counts;
    assert_eq!(row_counts["waves"], 32);
    let sizes: [u64; 2] = [outcome.input_bytes, outcome.output_bytes];
    assert!(!sizes.contains(&0));

    convert(&converter);
    convert(&converter.clone().label("night", "1"));
    convert(&converter.clone().force(true));
    convert(&Converter::default().source(Source::Ui));
    assert_eq!(
        reported.into_inner().unwrap()[..4],
        [
            Action::Converted,
            Action::Skipped,
            Action::Updated,
            Action::Converted
        ]
    );
}

fn record_batches(folder: &Path) {
    let found = wavelake::discover([folder.join("inputs/ui/tuned-1")]);
    let mut rows = BTreeMap::new();
    let count = |table: &'static str, batch: RecordBatch| {
        assert_eq!(batch.schema(), wavelake::schema(table).unwrap());
        *rows.entry(table).or_insert(0) += batch.num_rows();
    };
    let read: Result<()> = Converter::new().read(&found.captures[0], count);
    read.unwrap();
    assert_eq!((rows["captures"], rows["waves"]), (1, 10));
}

#[cfg(feature = "query")]
mod query {
    use wavelake::{Answer, Catalog, Format, Inlined, Sort, SummaryOptions};

    use super::*;

    pub fn run(folder: &Path) {
        traits();
        let open = |name: &str| -> Result<Catalog> {
            Catalog::open(&folder.join(name).display().to_string())
        };
        assert_eq!(parts(&open("inputs").err().unwrap()).0, "dataset");
        statements(&open("loose").unwrap());
        summaries(&open("labelled").unwrap(), &open("loose").unwrap());
    }

    fn traits() {
        implements!(Answer: Clone + Debug);
        implements!(Catalog: Sized);
        implements!(Format: Copy + Debug + Eq + ValueEnum + UnwindSafe + RefUnwindSafe);
        implements!(Inlined: Copy + Debug + Default + Eq + ValueEnum + UnwindSafe + RefUnwindSafe);
        implements!(Sort: Copy + Debug + Eq + ValueEnum + UnwindSafe + RefUnwindSafe);
        implements!(SummaryOptions: Clone + Debug + Default + UnwindSafe + RefUnwindSafe);

        assert_named(&[
            ("table", Format::Table),
            ("csv", Format::Csv),
            ("json", Format::Json),
            ("parquet", Format::Parquet),
        ]);
        assert_eq!(Inlined::default(), Inlined::Innermost);
        assert_named(&[
            ("innermost", Inlined::Innermost),
            ("every", Inlined::Every),
            ("all", Inlined::Every),
        ]);
        assert_named(&[
            ("total", Sort::Total),
            ("duration", Sort::Duration),
            ("stall", Sort::Stall),
            ("idle", Sort::Idle),
            ("hits", Sort::Hits),
            ("per-hit", Sort::PerHit),
            ("position", Sort::Position),
            ("address", Sort::Position),
        ]);
    }

    fn statements(all: &Catalog) {
        let tuned: Catalog = all.select(&["tuned-1"]).unwrap();
        let tuned = tuned.select(&[String::from("tuned")]).unwrap();
        let statement = "SELECT wave_id, 'w' AS tag FROM waves ORDER BY 1";
        let answer: Answer = tuned.sql(statement).unwrap().top(2_usize).unwrap();
        let (notes, failure): (&[String], Option<&str>) = (answer.notes(), answer.failure());
        assert_eq!((notes.len(), failure), (0, None));

        let batch: RecordBatch = answer.to_record_batch().unwrap();
        let columns = batch.columns().iter();
        let types: Vec<_> = columns.map(|it| it.data_type().to_string()).collect();
        assert_eq!(types, ["Int32", "LargeUtf8"]);
        let mut csv = Vec::new();
        let written: std::io::Result<()> = answer.write(Format::Csv, &mut csv);
        written.unwrap();
        assert_eq!(csv, b"wave_id,tag\n0,w\n1,w\n");

        assert_eq!(parts(&all.sql("SELECT none").unwrap_err()).0, "query");
        assert_eq!(parts(&all.select(&["none"]).err().unwrap()).0, "query");
    }

    fn summaries(labelled: &Catalog, loose: &Catalog) {
        let rows = |catalog: &Catalog, name: &str, options: &SummaryOptions| {
            let answer: Answer = catalog.summary(name, options).unwrap();
            answer.to_record_batch().unwrap().num_rows()
        };
        let mut pooled = SummaryOptions::default();
        pooled.by = Some(String::from("commit"));
        pooled.top = Some(1_usize);
        pooled.matrix_cycles = vec![(String::from("v_mfma_f32_16x16x16_f16"), 8_i64)];

        let mut lines = pooled.clone();
        lines.sort = Some(Sort::Stall);
        lines.inlined = Inlined::Every;
        assert_eq!(rows(labelled, "lines", &lines), 2);

        let mut waits = pooled.clone();
        waits.producers = true;
        assert_eq!(rows(labelled, "waits", &waits), 2);

        let mut gate = pooled;
        gate.operands = vec![String::from("patch"), String::from("main")];
        gate.fail_above = Some(2.0_f64);
        let verdict = labelled.summary("compare", &gate).unwrap();
        assert!(verdict.failure().is_some());

        let mut stacks = SummaryOptions::default();
        stacks.profiler_frames = true;
        stacks.folded = true;
        assert!(rows(loose, "stacks", &stacks) > 0);
        let wrong_option = loose.summary("hotspots", &stacks).unwrap_err();
        assert_eq!(parts(&wrong_option).0, "usage");
    }
}
