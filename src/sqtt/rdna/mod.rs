//! RDNA streams (gfx10 to gfx1250). The scanner cuts them into tokens, and the interpreter turns
//! those into records. Neither knows the generation: `generations` has what differs.

mod generations;
mod interpreter;
mod layout;
mod ops;
mod realtime;
mod scan;
mod tokens;
mod wave;

use self::generations::InterpreterLoop;
use self::interpreter::Interpreter;
use self::scan::RdnaScanner;
use super::block::{StreamBlock, TokenDecoder};
use super::engine::EngineState;
use super::header::Header;
use super::options::Timing;

pub struct RdnaDecoder {
    scanner: RdnaScanner,
    interpreter: Interpreter,
    run: InterpreterLoop,
}

impl RdnaDecoder {
    /// `None` if the stream is not RDNA's.
    pub fn new(header: Header, timing: Timing) -> Option<Self> {
        let (layout, run) = generations::format_of(header.generation)?;
        Some(Self {
            scanner: RdnaScanner::new(layout),
            interpreter: Interpreter::new(layout, header, timing),
            run,
        })
    }
}

impl TokenDecoder for RdnaDecoder {
    fn decode(&mut self, block: &StreamBlock, engine: &mut EngineState) -> usize {
        while let Some(tokens) = self.scanner.scan(block, engine) {
            (self.run)(&mut self.interpreter, tokens, engine);
        }
        self.scanner.leave_block()
    }

    fn held_rows(&self) -> Vec<usize> {
        let slots = self.interpreter.slots.iter();
        slots.map(|slot| slot.draft.rows()).collect()
    }

    fn spill(&mut self, slot: usize, engine: &mut EngineState) {
        self.interpreter.slots[slot].draft.spill(&engine.spill_file);
    }

    fn finish(&mut self, engine: &mut EngineState) {
        (self.run)(&mut self.interpreter, self.scanner.rest(), engine);
        self.interpreter.finish(engine);
    }
}
