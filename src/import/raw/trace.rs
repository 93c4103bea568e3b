//! Streams and code objects to records, whatever files they came in.
//!
//! Three things run at once: engines decode one round, the waves of the round before are stitched, and the sink takes
//! the rows of the round before that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::engines::{Engines, Piece, Stream};
use super::inference::Inference;
use super::kernels::Kernels;
use super::library::Library;
use super::listing::Listing;
use super::objects::{CodeSource, Objects};
use super::{RawOptions, code_table};
use crate::Result;
use crate::isa::Isa;
use crate::model::{Diagnostic, Facts, OccupancyEvent, Rows, Sink};
use crate::sqtt::stitch::{Footprints, Tally, stitch};
use crate::sqtt::{Generation, Header, Options, Producer, TracedWave, UserData};

/// One capture's thread trace, and what is known of its code.
#[derive(Default)]
pub struct Trace<'a> {
    /// In the order in which their rows are to start.
    pub streams: Vec<Stream<'a>>,
    pub code_objects: Vec<CodeSource>,
    pub listing: Listing,
    /// Used unless the options name the counters.
    pub counter_names: Vec<Arc<str>>,
    pub producer: Producer,
}

/// What [`import_trace`] leaves to its caller.
#[derive(Default)]
pub struct Imported {
    /// `gfx_ip`, `producer` and, if a code object was read, `gfx_target`.
    pub facts: Facts,
    /// By shader engine, for [`Producer::GraphicsDriver`]: the words of the driver's markers.
    pub user_data: BTreeMap<i32, Vec<UserData>>,
}

/// Decodes and stitches a trace, and pushes all that it holds: waves, occupancy events, counters, clocks, shader data,
/// events, kernels (numbered from 1), code and diagnostics. A stream that is no trace costs only its own rows.
pub fn import_trace(trace: Trace, options: &RawOptions, sink: &mut dyn Sink) -> Result<Imported> {
    Capture::read(trace, options, sink)?.finish(options, sink)
}

/// What is known of a trace while its streams are read, and after.
pub struct Capture {
    generation: Option<Generation>,
    library: Library,
    inference: Inference,
    kernels: Kernels,
    counter_names: Vec<Arc<str>>,
    unnamed_counters: bool,
    tally: Tally,
    user_data: BTreeMap<i32, Vec<UserData>>,
}

impl Capture {
    /// Pushes what the streams hold. The kernels and the code are yet to come.
    pub fn read(trace: Trace, options: &RawOptions, sink: &mut dyn Sink) -> Result<Self> {
        let Trace {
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
        let mut engines = Engines::new(
            streams,
            Options {
                se: 0,
                timing: options.timing,
                producer,
            },
        );
        let first = engines.round()?;
        let isa = match engines.generation {
            None | Some(Generation::Gfx9) => Isa::Gfx9,
            Some(Generation::Gfx10) => Isa::Gfx10,
            Some(Generation::Gfx11) => Isa::Gfx11,
            Some(Generation::Gfx12) => Isa::Gfx12,
            Some(Generation::Gfx1250) => Isa::Gfx1250,
        };
        let mut capture = Self {
            generation: None,
            library: Library::new(
                Objects::new(isa, code_objects, &options.load_addresses),
                listing,
            ),
            inference: Inference::default(),
            kernels: Kernels::default(),
            counter_names,
            unnamed_counters: false,
            tally: Tally::default(),
            user_data: BTreeMap::new(),
        };
        capture.inference.is_off = producer == Producer::GraphicsDriver;
        capture.push_rounds(first, engines, sink)?;
        Ok(capture)
    }

    /// For measuring: reads the same streams once more, with their code at hand.
    #[cfg(test)]
    pub fn read_again(&mut self, streams: Vec<Stream>, sink: &mut dyn Sink) -> Result<()> {
        let mut engines = Engines::new(streams, Options::default());
        self.push_rounds(engines.round()?, engines, sink)
    }

    fn push_rounds(
        &mut self,
        first: Vec<Piece>,
        mut engines: Engines,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let mut decoded = Ok(first);
        sink.send_overlapped(|| {
            let pieces = std::mem::take(decoded.as_mut().ok().filter(|pieces| !pieces.is_empty())?);
            let rows;
            (decoded, rows) = rayon::join(|| engines.round(), || self.rows(pieces));
            Some(rows)
        })?;
        self.generation = engines.generation;
        decoded.map(drop)
    }

    fn rows(&mut self, pieces: Vec<Piece>) -> Vec<Rows> {
        fn add<T>(rows: &mut Vec<Rows>, records: Vec<T>)
        where
            Vec<T>: Into<Rows>,
        {
            rows.extend((!records.is_empty()).then(|| records.into()));
        }
        let mut starts = pieces
            .iter()
            .flat_map(|piece| &piece.output.wave_events)
            .filter_map(|event| event.start);
        self.inference.is_off |= starts.any(|pc| pc.object.is_some());

        let (mut rows, mut traced) = (Vec::new(), Vec::new());
        for Piece { se, header, output } in pieces {
            // A wave without instructions was not traced in detail. Its place and time are among the occupancy events.
            let detailed = output
                .waves
                .into_iter()
                .filter(|traced| traced.wave.instructions.len() > 0);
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

        // Code is numbered here, in the waves' order. Stitching only reads it, so it can go in any.
        traced
            .iter_mut()
            .for_each(|(header, wave)| self.load_code(*header, wave));
        let library = &self.library;
        let mut waves = Vec::new();
        for (wave, tally) in stitch(&library.program, traced, |pc| library.cursor(pc)) {
            self.tally += tally;
            wave.kernel_id
                .into_iter()
                .for_each(|id| *self.kernels.tallies.entry(id).or_default() += tally);
            waves.push(wave);
        }
        add(&mut rows, waves);
        rows
    }

    fn load_code(&mut self, header: Header, traced: &mut TracedWave) {
        if let Some(start) = traced.start {
            if self.library.is_unplaced(start) {
                self.inference.attempt(
                    &mut self.library,
                    start.address,
                    Some(Footprints::of(header, traced)),
                );
            }
            traced.wave.kernel_id = Some(self.kernels.id(start, &self.library));
        }
        traced
            .anchors
            .iter()
            .filter_map(|anchor| anchor.pc)
            .for_each(|pc| self.library.load(pc));
    }

    fn finish(mut self, options: &RawOptions, sink: &mut dyn Sink) -> Result<Imported> {
        // Kernels of which no wave was traced in detail still deserve their names.
        for &entry in &self.kernels.entries {
            if self.library.is_unplaced(entry) {
                self.inference
                    .attempt(&mut self.library, entry.address, None);
            }
        }
        sink.send(self.kernels.rows(&self.library))?;
        code_table::push(
            &self.library,
            &self.kernels,
            options.objdump.as_deref(),
            sink,
        )?;

        let mut diagnostics = self.inference.diagnostics;
        diagnostics.extend(self.library.diagnostics());
        diagnostics.extend(self.kernels.diagnostics(&self.library));
        diagnostics.extend(stitching_diagnostics(self.tally));
        if self.unnamed_counters {
            let message = "some counters have no name; give --counter-names in the order of --att-perfcounters";
            diagnostics.push(Diagnostic::warning("counter_names_missing", message));
        }
        sink.send(diagnostics)?;

        let release = options.release();
        let gfx_target = self.library.objects.opened().find_map(|(_, object)| {
            object
                .as_ref()
                .ok()?
                .target
                .filter(|target| !target.ends_with("generic"))
                .map(str::to_owned)
        });
        let (gfx_ip, producer) = (
            self.generation.map(Generation::gfx_ip),
            Some(format!("wavelake, timing {release}")),
        );
        let facts = Facts {
            gfx_target,
            gfx_ip,
            producer,
            ..Facts::default()
        };
        Ok(Imported {
            facts,
            user_data: self.user_data,
        })
    }
}

fn stitching_diagnostics(
    Tally {
        placed,
        unplaced,
        misses,
        stops,
    }: Tally,
) -> impl Iterator<Item = Diagnostic> {
    let missed = format!(
        "an instruction in the trace did not fit the code, so tokens were lost or the code is from another run; \
         stitching gave up at {stops} of these places"
    );
    let total = placed + unplaced;
    let lost = format!("an instruction, of {total} in all, keeps its row but has no code_id");
    [
        Diagnostic::warning("stitch_misses", missed).times(misses),
        Diagnostic::warning("unstitched_instructions", lost).times(unplaced),
    ]
    .into_iter()
    .filter(|diagnostic| diagnostic.count > 0)
}
