//! Works out where a code object was loaded, for traces without markers that say so.
//!
//! Code objects are loaded at page boundaries, which leaves few kernels that a wave can have started in. The wave's
//! records then choose among those.

use std::collections::BTreeMap;

use super::library::{CodeLibrary, MAX_INSTRUCTIONS, sites};
use super::objects::CodeObjects;
use crate::model::Diagnostic;
use crate::sqtt::Pc;
use crate::sqtt::stitch::{CodeCursor, Program, WaveSignature};

const PAGE_BYTES: u64 = 4096;
/// Each kernel is tried on this many records of a wave.
const TRIAL_RECORDS: usize = 1 << 14;
/// Start addresses tried in one capture. Noise can state any number of them.
const MAX_ADDRESSES: usize = 256;
/// Waves tried for one address, in case the first are damaged.
const MAX_WAVES: usize = 8;

#[derive(Default)]
pub(super) struct LoadInference {
    /// Set once the trace has shown markers of its own, or if its objects do not lie at page boundaries.
    pub is_off: bool,
    /// By start address.
    attempts: BTreeMap<u64, usize>,
    pub diagnostics: Vec<Diagnostic>,
}

impl LoadInference {
    /// Places the one code object that has a kernel fit to start at `address`, and to be what `wave` ran.
    pub fn attempt(
        &mut self,
        library: &mut CodeLibrary,
        address: u64,
        wave: Option<WaveSignature>,
    ) {
        if self.is_off || self.attempts.len() == MAX_ADDRESSES {
            return;
        }
        let attempts = self.attempts.entry(address).or_default();
        // Without a wave, only the place in the page speaks for a kernel. That must not overrule what waves have shown.
        if *attempts >= if wave.is_some() { MAX_WAVES } else { 1 } {
            return;
        }
        *attempts += 1;
        let objects = &mut library.objects;
        let mut candidates = Vec::new();
        for (id, object) in objects
            .unplaced()
            .filter_map(|id| Some((id, objects.open(id)?.ok()?)))
        {
            let is_aligned = |entry: &u64| {
                address
                    .checked_sub(*entry)
                    .is_some_and(|load| load % PAGE_BYTES == 0)
            };
            candidates.extend(object.entries().filter(is_aligned).map(|address| Pc {
                object: Some(id),
                address,
            }));
        }
        if let Some(wave) = wave {
            let sample = sample_of(wave);
            let grades: Vec<_> = candidates
                .iter()
                .map(|&entry| grade(objects, entry, sample))
                .collect();
            let best = grades.iter().copied().max().flatten();
            let graded = candidates.into_iter().zip(grades);
            candidates = graded
                .filter(|&(_, grade)| grade.is_some() && grade == best)
                .map(|it| it.0)
                .collect();
        }
        if let [
            Pc {
                object: Some(id),
                address: entry,
            },
        ] = candidates[..]
        {
            let load = address - entry;
            library.add_load(id, load);
            let message = format!(
                "code object {id} is taken to be loaded at {load:#x}, where one of its kernels fits"
            );
            self.diagnostics
                .push(Diagnostic::info("load_address_inferred", message));
        }
    }
}

/// The wave up to its first jump to an address in a register.
fn sample_of(wave: WaveSignature) -> WaveSignature {
    let ends = [
        wave.anchors.get(1).map(|anchor| anchor.index),
        wave.lost_from,
        Some(TRIAL_RECORDS),
    ];
    let length = ends
        .into_iter()
        .flatten()
        .fold(wave.categories.len(), usize::min);
    WaveSignature {
        categories: &wave.categories[..length],
        anchors: wave.anchors.get(..1).unwrap_or_default(),
        complete: wave.complete && length == wave.categories.len(),
        lost_from: None,
        ..wave
    }
}

/// `None` if the wave cannot have started at `entry`; otherwise whether every record fits.
fn grade(objects: &CodeObjects, entry: Pc, sample: WaveSignature) -> Option<bool> {
    let (object, function) = objects.function_at(entry)?;
    let mut program = Program::default();
    program.add(
        entry.object,
        &sites(
            0,
            &object.instructions(objects.isa, function, MAX_INSTRUCTIONS)?,
        ),
    );
    let stats = sample
        .route(&program, |_| {
            program.find(entry).unwrap_or(CodeCursor::NOWHERE)
        })
        .stats;
    (stats.placed > 0).then_some(stats.misses == 0)
}
