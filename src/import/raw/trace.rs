//! Streams and code objects to records, whatever files they came in.
//!
//! While the engines decode one round, the waves of the round before are stitched and pushed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::code_table;
use super::engines::{EngineDecoders, EngineRound, EngineStream};
use super::inference::LoadInference;
use super::kernels::KernelTable;
use super::library::CodeLibrary;
use super::listing::ListedCode;
use super::objects::{CodeObjects, CodeSource};
use super::options::RawOptions;
use crate::Result;
use crate::isa::Generation;
use crate::model::{Diagnostic, Facts, OccupancyEvent, Rows, Sink};
use crate::sqtt::stitch::{StitchStats, stitch};
use crate::sqtt::{DecodeOptions, Header, Producer, TracedWave, UserData};

/// One capture's thread trace, and what is known of its code.
#[derive(Default)]
pub struct RawTrace<'a> {
    /// In the order in which their rows are to start.
    pub streams: Vec<EngineStream<'a>>,
    pub code_objects: Vec<CodeSource>,
    pub listing: ListedCode,
    /// Used unless the options name the counters.
    pub counter_names: Vec<Arc<str>>,
    pub producer: Producer,
}

/// What [`import_trace`] leaves to its caller.
#[derive(Default)]
pub struct ImportedTrace {
    /// `gfx_ip`, `producer` and, if a code object was read, `gfx_target`.
    pub facts: Facts,
    /// By shader engine, for [`Producer::GraphicsDriver`]: the words of the driver's markers.
    pub user_data: BTreeMap<i32, Vec<UserData>>,
}

/// Decodes and stitches a trace, and pushes all that it holds: waves, occupancy events, counters,
/// clocks, shader data, events, kernels (numbered from 1), code and diagnostics. A stream that is
/// no trace costs only its own rows.
pub fn import_trace(
    trace: RawTrace,
    options: &RawOptions,
    sink: &mut dyn Sink,
) -> Result<ImportedTrace> {
    TraceImport::read(trace, options, sink)?.finish(options, sink)
}

/// What is known of a trace while its streams are read, and after.
pub struct TraceImport {
    generation: Option<Generation>,
    library: CodeLibrary,
    inference: LoadInference,
    kernels: KernelTable,
    counter_names: Vec<Arc<str>>,
    unnamed_counters: bool,
    stats: StitchStats,
    user_data: BTreeMap<i32, Vec<UserData>>,
}

impl TraceImport {
    /// Pushes what the streams hold. The kernels and the code are yet to come.
    pub fn read(trace: RawTrace, options: &RawOptions, sink: &mut dyn Sink) -> Result<Self> {
        let RawTrace {
            streams,
            code_objects,
            listing,
            mut counter_names,
            producer,
        } = trace;
        if !options.counter_names.is_empty() {
            counter_names = options
                .counter_names
                .iter()
                .map(|name| name.as_str().into())
                .collect();
        }
        let mut engines = EngineDecoders::new(
            streams,
            DecodeOptions {
                se: 0,
                timing: options.timing,
                producer,
            },
        );
        let first = engines.round()?;
        // Without a readable stream no code is looked up, so any generation will do.
        let generation = engines.generation.unwrap_or(Generation::Gfx9);
        let mut capture = Self {
            generation: None,
            library: CodeLibrary::new(
                CodeObjects::new(generation, code_objects, &options.load_addresses),
                listing,
            ),
            inference: LoadInference::default(),
            kernels: KernelTable::default(),
            counter_names,
            unnamed_counters: false,
            stats: StitchStats::default(),
            user_data: BTreeMap::new(),
        };
        capture.inference.is_off = producer == Producer::GraphicsDriver;
        capture.push_rounds(first, engines, sink)?;
        Ok(capture)
    }

    /// For measuring: reads the same streams once more, with their code at hand.
    #[cfg(test)]
    pub fn read_again(&mut self, streams: Vec<EngineStream>, sink: &mut dyn Sink) -> Result<()> {
        let mut engines = EngineDecoders::new(streams, DecodeOptions::default());
        self.push_rounds(engines.round()?, engines, sink)
    }

    fn push_rounds(
        &mut self,
        first: Vec<EngineRound>,
        mut engines: EngineDecoders,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let mut rounds = first;
        while !rounds.is_empty() {
            let push = || {
                self.rows(rounds)
                    .into_iter()
                    .try_for_each(|rows| sink.push(rows))
            };
            let (pushed, next) = rayon::join(push, || engines.round());
            pushed?;
            rounds = next?;
        }
        self.generation = engines.generation;
        Ok(())
    }

    fn rows(&mut self, rounds: Vec<EngineRound>) -> Vec<Rows> {
        fn add<T>(rows: &mut Vec<Rows>, records: Vec<T>)
        where
            Vec<T>: Into<Rows>,
        {
            rows.extend((!records.is_empty()).then(|| records.into()));
        }
        let mut starts = rounds
            .iter()
            .flat_map(|round| &round.output.wave_events)
            .filter_map(|event| event.start);
        self.inference.is_off |= starts.any(|pc| pc.object.is_some());

        let (mut rows, mut traced) = (Vec::new(), Vec::new());
        for EngineRound { se, header, output } in rounds {
            // A wave without instructions was not traced in detail. Its place and time are among
            // the occupancy events.
            let detailed = output
                .waves
                .into_iter()
                .filter(|traced| traced.wave.instruction_count() > 0);
            traced.extend(detailed.filter_map(|wave| Some((header?, wave))));

            let events = output.wave_events.iter().map(|it| OccupancyEvent {
                kernel_id: it.start.map(|pc| self.kernels.id(pc, &self.library)),
                ..it.event
            });
            add(&mut rows, events.collect());
            let counters: Vec<_> = output
                .counters
                .iter()
                .flat_map(|sample| sample.rows(&self.counter_names))
                .collect();
            self.unnamed_counters |= counters.iter().any(|row| row.counter.is_none());
            add(&mut rows, counters);
            add(&mut rows, output.clocks);
            add(&mut rows, output.shader_data);
            add(&mut rows, output.other_simd);
            add(&mut rows, output.events);
            add(&mut rows, output.diagnostics);
            if !output.user_data.is_empty() {
                self.user_data
                    .entry(se)
                    .or_default()
                    .extend(output.user_data);
            }
        }

        // Code is numbered here, in the order of the waves. Stitching only reads it, so that can
        // run in parallel.
        traced
            .iter_mut()
            .for_each(|(header, wave)| self.load_code(*header, wave));
        let library = &self.library;
        let mut waves = Vec::new();
        for (wave, stats) in stitch(&library.program, traced, |pc| library.cursor(pc)) {
            self.stats += stats;
            if let Some(id) = wave.kernel_id {
                *self.kernels.stitch_stats.entry(id).or_default() += stats;
            }
            waves.push(wave);
        }
        add(&mut rows, waves);
        rows
    }

    fn load_code(&mut self, header: Header, traced: &mut TracedWave) {
        if let Some(start) = traced.start {
            if self.library.is_unplaced(start) {
                self.inference
                    .attempt(&mut self.library, start.address, Some((header, traced)));
            }
            traced.wave.kernel_id = Some(self.kernels.id(start, &self.library));
        }
        traced
            .anchors
            .iter()
            .filter_map(|anchor| anchor.pc)
            .for_each(|pc| self.library.load(pc));
    }

    fn finish(mut self, options: &RawOptions, sink: &mut dyn Sink) -> Result<ImportedTrace> {
        // Kernels of which no wave was traced in detail need their names too.
        for &entry in &self.kernels.entries {
            if self.library.is_unplaced(entry) {
                self.inference
                    .attempt(&mut self.library, entry.address, None);
            }
        }
        sink.send(self.kernels.rows(&self.library))?;
        code_table::push(&self.library, &self.kernels, options, sink)?;

        let mut diagnostics = self.inference.diagnostics;
        diagnostics.extend(self.library.diagnostics());
        diagnostics.extend(self.kernels.diagnostics(&self.library));
        diagnostics.extend(stitching_diagnostics(self.stats));
        if self.unnamed_counters {
            let message = "some counters have no name; give --counter-names in the order of \
                           --att-perfcounters";
            diagnostics.push(Diagnostic::warning("counter_names_missing", message));
        }
        sink.send(diagnostics)?;

        let release = options.release();
        let chips = self
            .library
            .objects
            .opened()
            .filter_map(|(_, object)| object.as_ref().ok()?.chip);
        let mut real_chips = chips.filter(|chip| !chip.is_generic());
        let facts = Facts {
            gfx_target: real_chips.next().map(|chip| chip.name.to_owned()),
            gfx_ip: self.generation.map(Generation::gfx_ip),
            producer: Some(format!("wavelake, timing {release}")),
            ..Facts::default()
        };
        Ok(ImportedTrace {
            facts,
            user_data: self.user_data,
        })
    }
}

fn stitching_diagnostics(stats: StitchStats) -> impl Iterator<Item = Diagnostic> {
    let StitchStats {
        placed,
        unplaced,
        misses,
        stops,
    } = stats;
    let missed = format!(
        "the traced instructions do not match the code, so either trace packets were lost or the \
         code is from another run; after {stops} of the mismatches the addresses could not be found \
         again"
    );
    let total = placed + unplaced;
    let lost = format!(
        "some of the {total} traced instructions could not be matched to the code, and have a null \
         `code_id`"
    );
    [
        Diagnostic::warning("stitch_misses", missed).times(misses),
        Diagnostic::warning("unstitched_instructions", lost).times(unplaced),
    ]
    .into_iter()
    .filter(|diagnostic| diagnostic.count > 0)
}
