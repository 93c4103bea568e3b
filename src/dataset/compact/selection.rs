//! Finds the captures for which `--drop-where` holds.

use std::collections::BTreeSet;

use crate::dataset::commit::Labels;
use crate::dataset::condition::{FACTS, KERNEL};
use crate::dataset::row::CaptureCounts;
use crate::dataset::{Condition, Dataset, read_each};
use crate::schema::{Table, suggest};
use crate::{Cancellation, Error, Result, isa};

/// A capture's values by key: its labels, and its facts where it has no such label.
struct Values {
    by_key: Labels,
    /// Unless a label stands for the kernel.
    demangled_kernel: Option<String>,
}

/// The ids of the captures for which all conditions hold. None without conditions.
pub fn matching(
    source: &Dataset,
    captures: &[CaptureCounts],
    conditions: &[Condition],
    cancellation: &Cancellation,
) -> Result<BTreeSet<String>> {
    if conditions.is_empty() || captures.is_empty() {
        return Ok(BTreeSet::new());
    }
    let values = read_each(&*source.storage, captures, |capture| {
        cancellation.check()?;
        Values::read(source, &capture.id)
    })?;
    // With a misspelt key, `!=` would drop every capture.
    let keys = BTreeSet::from_iter(values.iter().flat_map(|it| it.by_key.keys()));
    let keys = Vec::from_iter(keys.into_iter().map(String::as_str));
    if let Some(unknown) = conditions.iter().find(|it| !keys.contains(&it.key())) {
        let (key, hint) = (unknown.key(), suggest(unknown.key(), keys.iter().copied()));
        let message = format!("--drop-where {unknown}: no capture has a `{key}`. {hint}");
        return Err(Error::dataset(message));
    }
    let matching = (captures.iter().zip(&values))
        .filter(|(_, values)| conditions.iter().all(|condition| values.satisfy(condition)));
    Ok(matching.map(|(capture, _)| capture.id.clone()).collect())
}

impl Values {
    fn read(source: &Dataset, id: &str) -> Result<Self> {
        let row = source.committed(id)?.ok_or_else(|| {
            Error::busy(format!("capture {id} is being replaced. Run compact again"))
        })?;
        let mut by_key = source.labels(&row)?;
        if (by_key.len() as u64) < row.rows(Table::Labels) {
            return Err(Error::damaged(format!(
                "capture {id} has lost labels, so --drop-where cannot judge it. \
                 See `wavelake verify`, or add --drop {id}"
            )));
        }
        let has_kernel_label = by_key.contains_key(KERNEL);
        for (key, column) in FACTS {
            if !row.text(column).is_empty() {
                let fact = || row.text(column).to_owned();
                by_key.entry(key.to_owned()).or_insert_with(fact);
            }
        }
        let symbol = by_key.get(KERNEL).filter(|_| !has_kernel_label);
        Ok(Self {
            demangled_kernel: symbol.map(|symbol| isa::demangle(symbol)),
            by_key,
        })
    }

    fn satisfy(&self, condition: &Condition) -> bool {
        let value = self.by_key.get(condition.key());
        let demangled = self.demangled_kernel.as_ref();
        let demangled = demangled.filter(|_| condition.key() == KERNEL);
        let names = Vec::from_iter(value.into_iter().chain(demangled).map(String::as_str));
        condition.holds_for_names(&names)
    }
}
