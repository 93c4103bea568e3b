//! The commit as a model: each storage operation fails in turn, and a second writer runs between
//! any two of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::TempDir;

use super::*;
use crate::storage::faulty::Faulty;
use crate::storage::{self, Storage};
use crate::{Compaction, Compactor, Error, FindingKind, Verification, Verifier};

type Files = BTreeMap<String, Bytes>;

/// What a test does with a dataset.
type DatasetWork = Arc<dyn Fn(Arc<dyn Storage>) -> Result<()> + Send + Sync>;

/// One small generated capture, with or without the file that fills `clocks`. Both have one id.
fn capture(folder: &Path, sample: &str, has_clocks: bool) -> Capture {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/sample")
        .join(sample);
    let target = folder.join(format!("{sample}-{has_clocks}"));
    std::fs::create_dir_all(&target).unwrap();
    let names = [
        "filenames.json",
        "occupancy.json",
        "code.json",
        "realtime.json",
    ];
    for name in &names[..3 + usize::from(has_clocks)] {
        std::fs::copy(
            source.join("ui_output_agent_4711_dispatch_1").join(name),
            target.join(name),
        )
        .unwrap();
    }
    crate::discover([target]).captures.remove(0)
}

fn convert(converter: Converter, capture: &Capture) -> DatasetWork {
    let (capture, workers) = (
        capture.clone(),
        Workers::new(1, &Monitor::default()).unwrap(),
    );
    Arc::new(move |storage| {
        let write = |dataset: &Dataset| {
            let meter = converter.monitor.meter();
            BatchRun::new(&converter, dataset, &workers, &meter)
                .convert([&capture].into_iter(), &|_| {})
        };
        let outcomes = Dataset::write_to(storage, write)?;
        outcomes[0]
            .error
            .clone()
            .map_or(Ok(()), |error| Err(Error::dataset(error)))
    })
}

/// With a file for each capture.
fn compact(source: Arc<dyn Storage>, target: Arc<dyn Storage>) -> Result<Compaction> {
    Compactor::new().compact_dataset(&Dataset::existing(source)?.unwrap(), target, 1)
}

fn verify(storage: &Arc<dyn Storage>, clean: bool) -> Result<Verification> {
    let dataset = Dataset::existing(storage.clone())?.unwrap();
    Verifier::new().clean(clean).verify_dataset(&dataset)
}

fn few_tables() -> Converter {
    Converter::new().tables(["code", "clocks"]).unwrap()
}

/// A folder, and a bucket in memory where there can be one.
fn storages(folder: &Path) -> Vec<Arc<dyn Storage>> {
    let local = TempDir::new_in(folder).unwrap().keep();
    vec![
        storage::open(local.to_str().unwrap()).unwrap(),
        #[cfg(feature = "cloud")]
        Arc::new(storage::cloud::Cloud::new(
            storage::cloud::Bucket::in_memory(),
            "lake",
        )),
    ]
}

fn files(storage: &dyn Storage) -> Files {
    let folders = Table::ALL.iter().map(|table| table.name()).chain([
        "_wavelake",
        "_wavelake/claims",
        "_wavelake/tmp",
        "_wavelake/updated_captures",
        "_wavelake/updated_diagnostics",
    ]);
    let keys = folders.flat_map(|folder| {
        storage
            .list(folder)
            .unwrap()
            .into_iter()
            .map(move |name| format!("{folder}/{name}"))
    });
    keys.map(|key| (storage.read(&key).unwrap().unwrap(), key))
        .map(|(content, key)| (key, content))
        .collect()
}

/// Each capture that a query would see has all files of one of the `versions`, and no others.
fn assert_whole(storage: &Arc<dyn Storage>, versions: &[Files]) {
    let Ok(Some(_)) = Dataset::existing(storage.clone()) else {
        return;
    };
    let now = files(&**storage);
    for (key, row) in now.iter().filter(|(key, _)| key.starts_with("captures/")) {
        let of_capture = |files: &Files| {
            let is_table = |other: &str| {
                other.ends_with(&key["captures".len()..]) && !other.starts_with("labels/")
            };
            Vec::from_iter(
                files
                    .clone()
                    .into_iter()
                    .filter(|(other, _)| is_table(other)),
            )
        };
        let has_all = versions.iter().any(|version| {
            version.get(key) == Some(row)
                && of_capture(version)
                    .iter()
                    .all(|(key, content)| now.get(key) == Some(content))
        });
        let is_known = |(key, content): &(String, Bytes)| {
            versions
                .iter()
                .any(|version| version.get(key) == Some(content))
        };
        assert!(
            has_all && of_capture(&now).iter().all(is_known),
            "{key} is not whole"
        );
    }
}

/// Calls `check` for each kind of storage and each step of `command`, with `setup` done.
fn at_each_step(
    setup: &[&DatasetWork],
    command: &DatasetWork,
    check: impl Fn(Arc<dyn Storage>, usize, &[Files]),
) {
    let folder = tempfile::tempdir().unwrap();
    for storage in storages(folder.path()) {
        setup
            .iter()
            .for_each(|command| command(storage.clone()).unwrap());
        let (before, counted) = (files(&*storage), Faulty::new(storage.clone(), |_| true));
        command(counted.clone()).unwrap();
        let versions = [before, files(&*storage)];
        for step in 0..counted.steps() {
            restore(&*storage, &versions[0]);
            check(storage.clone(), step, &versions);
        }
    }
}

fn restore(storage: &dyn Storage, wanted: &Files) {
    let now = files(storage);
    now.keys()
        .filter(|key| !wanted.contains_key(*key))
        .for_each(|key| storage.delete(key).unwrap());
    let staged = wanted
        .iter()
        .filter(|(key, content)| now.get(*key) != Some(content))
        .map(|(key, content)| {
            let file = storage.stage().unwrap();
            std::fs::write(file.path(), content).unwrap();
            (key.clone(), file)
        });
    storage.publish(staged.collect()).unwrap();
}

/// From the step on every operation fails, as after a crash. Then `repair` must give the files of
/// a clean run.
fn crash_at_each_step(setup: &[&DatasetWork], command: &DatasetWork, repair: &DatasetWork) {
    at_each_step(setup, command, |storage, step, versions| {
        assert!(
            command(Faulty::new(storage.clone(), move |now| now < step)).is_err(),
            "step {step} failed unnoticed"
        );
        assert_whole(&storage, versions);
        repair(storage.clone()).unwrap();
        assert!(
            files(&*storage) == versions[1],
            "after a crash at step {step}"
        );
    });
}

/// `other` runs from start to end within `command`. The result must be that of one after the other.
fn race_at_each_step(setup: &[&DatasetWork], command: &DatasetWork, other: &DatasetWork) {
    let folder = tempfile::tempdir().unwrap();
    let in_turn = storages(folder.path()).remove(0);
    setup
        .iter()
        .chain([&command, &other])
        .for_each(|command| command(in_turn.clone()).unwrap());
    at_each_step(setup, command, |storage, step, _| {
        let (other, inner) = (other.clone(), storage.clone());
        command(Faulty::new(storage.clone(), move |now| {
            now != step || other(inner.clone()).is_ok()
        }))
        .unwrap();
        assert!(
            files(&*storage) == files(&*in_turn),
            "after a race at step {step}"
        );
    });
}

#[test]
fn a_first_conversion_survives_a_crash_at_each_step() {
    let folder = tempfile::tempdir().unwrap();
    let first = convert(
        few_tables().label("a", "1"),
        &capture(folder.path(), "tuned", true),
    );
    crash_at_each_step(&[], &first, &first);
}

#[test]
fn a_dataset_that_cannot_be_created_is_one_error_and_gets_no_capture() {
    let folder = tempfile::tempdir().unwrap();
    let (capture, dataset) = (
        capture(folder.path(), "tuned", true),
        folder.path().join("dataset"),
    );
    std::fs::create_dir(&dataset).unwrap();
    std::fs::write(
        dataset.join("stack_frames"),
        "a file in the place of a table's folder",
    )
    .unwrap();
    let reported = |outcome: &Outcome| panic!("{outcome:?} was reported");
    let error = few_tables()
        .convert(&vec![capture; 100], dataset.to_str().unwrap(), reported)
        .unwrap_err();
    assert!(error.to_string().contains("stack_frames"), "{error}");
    let left = files(&*storage::open(dataset.to_str().unwrap()).unwrap());
    assert!(
        left.keys()
            .all(|key| key.ends_with("/0000000000000000.parquet")),
        "{:?}",
        left.keys()
    );
}

#[test]
fn writers_that_race_to_create_a_dataset_both_get_their_captures_in() {
    let folder = tempfile::tempdir().unwrap();
    let [one, other] = ["baseline", "tuned"]
        .map(|sample| convert(few_tables(), &capture(folder.path(), sample, true)));
    race_at_each_step(&[], &one, &other);
}

#[test]
fn added_tables_and_labels_survive_a_crash_at_each_step() {
    let folder = tempfile::tempdir().unwrap();
    let capture = capture(folder.path(), "tuned", true);
    let first = convert(few_tables().label("a", "1"), &capture);
    for update in [
        convert(Converter::new().label("b", "2"), &capture),
        convert(few_tables().label("b", "2"), &capture),
    ] {
        crash_at_each_step(&[&first], &update, &update);
    }
}

#[test]
fn a_replacement_survives_a_crash_at_each_step() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (
        capture(folder.path(), "tuned", true),
        capture(folder.path(), "tuned", false),
    );
    let (first, force) = (
        convert(few_tables(), &old),
        convert(few_tables().force(true), &new),
    );
    crash_at_each_step(&[&first], &force, &force);

    // Whatever a run without --force then does, it must not leave files of the two recipes
    // together.
    let plain = convert(few_tables(), &new);
    at_each_step(&[&first], &force, |storage, step, versions| {
        let _ = force(Faulty::new(storage.clone(), move |now| now < step));
        assert!(
            plain(storage.clone()).is_err() || versions.contains(&files(&*storage)),
            "step {step}"
        );
    });
}

#[test]
fn racing_writers_lose_no_label_and_no_table() {
    let folder = tempfile::tempdir().unwrap();
    let (other, capture) = (
        capture(folder.path(), "baseline", true),
        capture(folder.path(), "tuned", true),
    );
    let labelled = |key| convert(few_tables().label(key, "1"), &capture);
    race_at_each_step(
        &[&convert(few_tables(), &other)],
        &labelled("a"),
        &convert(Converter::new().label("b", "2"), &capture),
    );
    race_at_each_step(&[&labelled("a")], &labelled("b"), &labelled("c"));
    // Each needs a pool of its own, since one runs within the other.
    let force = || convert(few_tables().force(true), &capture);
    race_at_each_step(&[&labelled("a")], &force(), &force());
}

#[test]
fn compact_survives_a_crash_at_each_step() {
    let folder = tempfile::tempdir().unwrap();
    let source = storages(folder.path()).remove(0);
    for sample in ["baseline", "tuned"] {
        convert(few_tables(), &capture(folder.path(), sample, true))(source.clone()).unwrap();
    }
    // The last step loses only the answer, and the dataset is then there.
    let compact: DatasetWork = Arc::new(move |target| compact(source.clone(), target).map(drop));
    let again = compact.clone();
    let repair: DatasetWork = Arc::new(move |target| match Dataset::existing(target.clone()) {
        Ok(Some(_)) => Ok(()),
        _ => again(target),
    });
    crash_at_each_step(&[], &compact, &repair);
}

#[test]
fn compact_takes_a_capture_that_arrives_meanwhile_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let [first, late] = ["baseline", "tuned"]
        .map(|sample| convert(few_tables(), &capture(folder.path(), sample, true)));
    let compact: DatasetWork = Arc::new(move |source| {
        let target = storages(folder.path()).remove(0);
        let done = compact(source, target.clone())?;
        let report = verify(&target, false)?;
        assert!(
            report.findings.is_empty() && report.captures == done.captures,
            "{report:?}"
        );
        Ok(())
    });
    race_at_each_step(&[&first], &compact, &late);
}

#[test]
fn a_capture_is_found_among_many_compacted_files_also_after_a_second_compaction() {
    let folder = tempfile::tempdir().unwrap();
    let [source, once, twice] = [(); 3].map(|()| storages(folder.path()).remove(0));
    let captures = ["baseline", "tuned"].map(|sample| capture(folder.path(), sample, true));
    let add = |capture, storage: &Arc<dyn Storage>| {
        convert(few_tables().label("a", "1"), capture)(storage.clone()).unwrap()
    };
    add(&captures[0], &source);
    compact(source, once.clone()).unwrap();
    captures.iter().for_each(|capture| add(capture, &once));
    compact(once, twice.clone()).unwrap();

    let before = files(&*twice);
    let dataset = Dataset::existing(twice.clone()).unwrap().unwrap();
    assert!(verify(&twice, false).unwrap().findings.is_empty());
    for capture in &captures {
        add(capture, &twice);
        let id = identity::capture_id(&capture.files).unwrap();
        let rows = dataset.committed(&id).unwrap().unwrap().rows(Table::Code);
        let [file] = &dataset.checked_files(Table::Code, &[(&id, rows)]).unwrap()[..] else {
            panic!("not one file")
        };
        assert!(
            file.uri.ends_with(&format!("code/{id}-{id}.parquet")) && file.capture_id.is_none()
        );
    }
    assert!(files(&*twice) == before);
}

#[test]
fn cleaning_at_any_step_of_a_conversion_takes_nothing_from_it() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["baseline", "tuned"].map(|sample| {
        convert(
            few_tables().label("a", "1"),
            &capture(folder.path(), sample, true),
        )
    });
    let clean: DatasetWork = Arc::new(|storage| verify(&storage, true).map(drop));
    race_at_each_step(&[&first], &second, &clean);
}

#[test]
fn cleaning_a_folder_after_a_crash_at_any_step_leaves_only_whole_captures() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["baseline", "tuned"].map(|sample| {
        convert(
            few_tables().label("a", "1"),
            &capture(folder.path(), sample, true),
        )
    });
    at_each_step(&[&first], &second, |storage, step, versions| {
        second(Faulty::new(storage.clone(), move |now| now < step)).unwrap_err();
        let left = files(&*storage);
        let report = verify(&storage, true).unwrap();
        if storage.local_folder().is_some() {
            assert!(versions.contains(&files(&*storage)), "step {step}");
            assert_eq!(report.count(FindingKind::Removed), report.findings.len());
        } else {
            assert!(files(&*storage) == left, "step {step}");
        }
    });
}

/// A run with kernels, calls and a diagnostic, and a compaction of only its kernels.
fn compacted_run(folder: &Path) -> (Capture, DatasetWork) {
    let event = |category| {
        format!(r#"{{"ph": "X", "cat": "{category}", "name": "a", "pid": 1, "ts": 1, "dur": 1}}"#)
    };
    let events = ["kernel", "cuda_runtime", "cpu_op", "unknown"].map(event);
    let path = folder.join("generated.pt.trace.json");
    std::fs::write(
        &path,
        format!(r#"{{"traceEvents": [{}]}}"#, events.join(",")),
    )
    .unwrap();
    let run = crate::discover([path]).captures.remove(0);
    let source = storages(folder).remove(0);
    convert(Converter::new().tables(["dispatches"]).unwrap(), &run)(source.clone()).unwrap();
    let compaction = move |target| compact(source.clone(), target).map(drop);
    (run, Arc::new(compaction))
}

#[test]
fn an_update_of_a_compacted_run_survives_a_crash_at_each_step() {
    let folder = tempfile::tempdir().unwrap();
    let (run, compacted) = compacted_run(folder.path());
    let (id, update) = (
        identity::capture_id(&run.files).unwrap(),
        convert(Converter::new(), &run),
    );
    at_each_step(&[&compacted], &update, |storage, step, versions| {
        update(Faulty::new(storage.clone(), move |now| now < step)).unwrap_err();
        let report = verify(&storage, step % 2 == 0).unwrap();
        assert_eq!((report.captures, report.count(FindingKind::Damage)), (1, 0));
        let dataset = Dataset::existing(storage.clone()).unwrap().unwrap();
        let row = dataset.committed(&id).unwrap().unwrap();
        assert_eq!(row.rows(Table::ApiCalls), row.rows(Table::Ranges));
        for &table in Table::ALL {
            let expected = [(id.as_str(), row.rows(table))];
            dataset.checked_files(table, &expected).unwrap();
        }
        assert_eq!(dataset.uncommitted(&[]).unwrap(), [""; 0]);

        update(storage.clone()).unwrap();
        assert!(files(&*storage) == versions[1], "step {step}");
        assert!(versions[1].contains_key(&format!("api_calls/{id}.parquet")));
    });
}

#[test]
fn racing_updates_of_a_compacted_run_lose_no_table() {
    let folder = tempfile::tempdir().unwrap();
    let (run, compacted) = compacted_run(folder.path());
    let adding = |table| convert(Converter::new().tables([table]).unwrap(), &run);
    race_at_each_step(&[&compacted], &adding("api_calls"), &adding("ranges"));
}
