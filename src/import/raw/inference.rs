//! Works out where a code object was loaded, for traces without markers that say so.
//!
//! Code objects are loaded at page boundaries, which leaves few kernels that a wave can have
//! started in. The wave's records then choose among those.

use std::collections::BTreeMap;

use super::library::{CodeLibrary, MAX_INSTRUCTIONS, program_instructions};
use super::objects::CodeObjects;
use crate::model::{Category, Diagnostic};
use crate::sqtt::stitch::{CodeCursor, Program, WaveSignature};
use crate::sqtt::{Header, Pc, TracedWave};

const PAGE_BYTES: u64 = 4096;
/// Each kernel is tried on this many records of a wave.
const TRIAL_RECORDS: usize = 1 << 14;
/// Start addresses tried in one capture. Noise can state any number of them.
const MAX_ADDRESSES: usize = 256;
/// Waves tried for one address, in case the first are damaged.
const MAX_WAVES: usize = 8;

#[derive(Default)]
pub(super) struct LoadInference {
    /// Set once the trace has shown markers of its own, or if its objects do not lie at page
    /// boundaries.
    pub is_off: bool,
    /// By start address.
    attempts: BTreeMap<u64, usize>,
    pub diagnostics: Vec<Diagnostic>,
}

impl LoadInference {
    /// Sets the load address of the one code object that has a kernel which can start at
    /// `address`, and which fits what `wave` ran.
    pub fn attempt(
        &mut self,
        library: &mut CodeLibrary,
        address: u64,
        wave: Option<(Header, &TracedWave)>,
    ) {
        if self.is_off || self.attempts.len() == MAX_ADDRESSES {
            return;
        }
        let attempts = self.attempts.entry(address).or_default();
        // Without a wave, the only evidence is the offset in the page. That must not overrule an
        // earlier attempt with a wave.
        let most_attempts = if wave.is_some() { MAX_WAVES } else { 1 };
        if *attempts >= most_attempts {
            return;
        }
        *attempts += 1;
        let objects = &mut library.objects;
        let mut candidates = Vec::new();
        for (id, object) in objects
            .unplaced()
            .filter_map(|id| Some((id, objects.usable(id)?)))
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
        if let Some((header, traced)) = wave {
            let categories = trial_categories(traced);
            let start = traced.anchors.iter().next();
            let sample = WaveSignature {
                header,
                categories: &categories,
                anchors: start.as_slice(),
                complete: traced.complete && categories.len() == traced.wave.instruction_count(),
                lost_from: None,
            };
            candidates = best_fits(objects, candidates, sample);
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
                "the trace does not say where code object {id} was loaded; {load:#x} is inferred, \
                 since one of its kernels then matches the trace"
            );
            self.diagnostics
                .push(Diagnostic::info("load_address_inferred", message));
        }
    }
}

/// Those of the wave's first records, up to its first jump to an address in a register.
fn trial_categories(traced: &TracedWave) -> Vec<Category> {
    let jump = traced.anchors.iter().nth(1).map(|anchor| anchor.index);
    let length = jump
        .into_iter()
        .chain(traced.lost_from)
        .fold(TRIAL_RECORDS, usize::min);
    traced.wave.categories().take(length).collect()
}

/// How well a wave's records fit a kernel, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum KernelFit {
    None,
    Partial,
    Whole,
}

/// The candidates that the wave fits best, if it fits any.
fn best_fits(objects: &CodeObjects, candidates: Vec<Pc>, sample: WaveSignature) -> Vec<Pc> {
    let fits: Vec<_> = candidates
        .iter()
        .map(|&entry| fit(objects, entry, sample))
        .collect();
    let best = fits
        .iter()
        .copied()
        .fold(KernelFit::Partial, KernelFit::max);
    let graded = candidates.into_iter().zip(fits);
    graded
        .filter_map(|(entry, fit)| (fit == best).then_some(entry))
        .collect()
}

fn fit(objects: &CodeObjects, entry: Pc, sample: WaveSignature) -> KernelFit {
    let code = objects.function_at(entry).and_then(|(object, function)| {
        object.instructions(objects.generation, function, MAX_INSTRUCTIONS)
    });
    let Some(code) = code else {
        return KernelFit::None;
    };
    let mut program = Program::default();
    program.add(entry.object, &program_instructions(0, &code));
    let start = program.find(entry).unwrap_or(CodeCursor::NOWHERE);
    let stats = sample.route(&program, |_| start).stats;
    match (stats.placed, stats.misses) {
        (0, _) => KernelFit::None,
        (_, 0) => KernelFit::Whole,
        _ => KernelFit::Partial,
    }
}
