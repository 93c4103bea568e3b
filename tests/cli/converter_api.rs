//! The library's side for converting, verifying and compacting, as a program uses it.

use std::fs;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;
use wavelake::{Cancellation, Capture, Compactor, Converter, ErrorKind, Progress, Verifier};

use crate::batches::with_captures;
use crate::harness::Sandbox;

fn captures_in(sandbox: &Sandbox) -> Vec<Capture> {
    wavelake::discover([sandbox.path("in")]).captures
}

fn location(sandbox: &Sandbox, name: &str) -> String {
    sandbox.path(name).display().to_string()
}

/// A listener, and all that it has heard.
fn listener() -> (impl Fn(Progress) + Send + Sync, Arc<Mutex<Vec<Progress>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let shared = heard.clone();
    (move |progress| shared.lock().unwrap().push(progress), heard)
}

#[test]
fn the_iterator_and_the_reader_give_the_batches_of_read() {
    let sandbox = with_captures(1);
    let (capture, converter) = (&captures_in(&sandbox)[0], Converter::new().label("a", "1"));
    let mut expected = Vec::new();
    converter
        .read(capture, |table, batch| expected.push((table, batch)))
        .unwrap();
    assert_eq!(
        Vec::from_iter(converter.batches(capture).map(Result::unwrap)),
        expected
    );

    for table in ["instructions", "captures", "labels", "dispatches"] {
        let reader = converter.reader(capture, table).unwrap();
        assert_eq!(reader.schema(), wavelake::schema(table).unwrap());
        let own = expected.iter().filter(|(name, _)| *name == table);
        assert!(
            reader
                .map(Result::unwrap)
                .eq(own.map(|(_, batch)| batch.clone())),
            "{table}"
        );
    }
    // Dropping an unfinished iterator ends its thread.
    assert!(converter.batches(capture).next().is_some());
}

#[test]
fn progress_never_falls_and_reaches_its_total() {
    let sandbox = with_captures(3);
    let [lake, new] = ["lake", "new"].map(|name| location(&sandbox, name));
    let (listen, converting) = listener();
    Converter::new()
        .progress(listen)
        .convert(&captures_in(&sandbox), &lake, |_| {})
        .unwrap();
    let (listen, verifying) = listener();
    let rows = Verifier::new().progress(listen).verify(&lake).unwrap().rows;
    let (listen, compacting) = listener();
    Compactor::new()
        .progress(listen)
        .compact(&lake, &new)
        .unwrap();

    for (heard, total) in [(converting, 3), (verifying, rows), (compacting, rows)] {
        let heard = heard.lock().unwrap();
        assert!(heard.is_sorted_by(|a, b| a.done <= b.done && a.rows <= b.rows));
        let last = heard.last().unwrap();
        assert_eq!((last.done, last.total), (total, total));
    }
}

#[test]
fn cancelling_in_mid_work_stops_it_and_leaves_a_sound_dataset() {
    let sandbox = with_captures(2);
    let (captures, lake) = (captures_in(&sandbox), location(&sandbox, "lake"));
    Converter::new()
        .convert(&captures[..1], &lake, |_| {})
        .unwrap();
    let cancel_at_first_row = || {
        let cancellation = Cancellation::new();
        let shared = cancellation.clone();
        let listen = move |progress: Progress| {
            if progress.rows > 0 {
                shared.cancel();
            }
        };
        (cancellation, listen)
    };
    let converter = || {
        let (cancellation, listen) = cancel_at_first_row();
        Converter::new().cancellation(cancellation).progress(listen)
    };
    let (cancellation, listen) = cancel_at_first_row();
    let verifier = Verifier::new().cancellation(cancellation).progress(listen);
    let (cancellation, listen) = cancel_at_first_row();
    let compactor = Compactor::new().cancellation(cancellation).progress(listen);
    let errors = [
        converter().convert(&captures, &lake, |_| {}).err(),
        converter().batches(&captures[1]).find_map(Result::err),
        verifier.verify(&lake).err(),
        compactor.compact(&lake, &location(&sandbox, "new")).err(),
    ];
    assert_eq!(
        errors.map(|error| error.map(|it| it.kind())),
        [Some(ErrorKind::Cancelled); 4]
    );
    let report = Verifier::new().verify(&lake).unwrap();
    assert_eq!((report.captures, report.findings.len()), (1, 0));
}

#[test]
fn an_errors_kind_tells_busy_from_damaged_from_wrong_usage() {
    let sandbox = with_captures(1);
    let [lake, new] = ["lake", "new"].map(|name| location(&sandbox, name));
    let verify = |dataset: &str| Verifier::new().verify(dataset).unwrap_err().kind();
    assert_eq!(
        Converter::new().tables(["wavs"]).unwrap_err().kind(),
        ErrorKind::Usage
    );
    assert_eq!(verify(&lake), ErrorKind::Dataset);

    let outcomes = Converter::new()
        .convert(&captures_in(&sandbox), &lake, |_| {})
        .unwrap();
    let id = outcomes[0].capture_id.as_ref().unwrap();
    fs::remove_file(sandbox.path(&format!("lake/waves/{id}.parquet"))).unwrap();
    assert_eq!(
        Compactor::new().compact(&lake, &new).unwrap_err().kind(),
        ErrorKind::Damaged
    );
    // That compaction never finished.
    assert_eq!(verify(&new), ErrorKind::Busy);
}
