//! RDNA streams (gfx10 to gfx1250). The scanner cuts them into tokens, and the interpreter turns
//! those into records. Neither knows the generation: `layout` has what differs.

mod interpreter;
mod layout;
mod ops;
mod realtime;
mod scan;
mod tokens;
mod wave;

use self::interpreter::Interpreter;
use self::layout::{GFX10, GFX11, GFX12, GFX1250, StreamLayout};
use self::scan::{RdnaScanner, RdnaToken};
use super::block::{StreamBlock, TokenDecoder};
use super::engine::EngineState;
use super::header::Header;
use super::options::Timing;

/// [`Interpreter::run`], compiled with the positions of one generation's fields as constants.
type InterpreterLoop = fn(&mut Interpreter, &[RdnaToken], &mut EngineState);

pub struct RdnaDecoder {
    scanner: RdnaScanner,
    interpreter: Interpreter,
    run: InterpreterLoop,
}

impl RdnaDecoder {
    pub fn gfx10(header: Header, timing: Timing) -> Self {
        Self::new(&GFX10, header, timing, |interpreter, tokens, engine| {
            interpreter.run(GFX10.instruction, tokens, engine)
        })
    }

    pub fn gfx11(header: Header, timing: Timing) -> Self {
        Self::new(&GFX11, header, timing, |interpreter, tokens, engine| {
            interpreter.run(GFX11.instruction, tokens, engine)
        })
    }

    pub fn gfx12(header: Header, timing: Timing) -> Self {
        Self::new(&GFX12, header, timing, |interpreter, tokens, engine| {
            interpreter.run(GFX12.instruction, tokens, engine)
        })
    }

    pub fn gfx1250(header: Header, timing: Timing) -> Self {
        Self::new(&GFX1250, header, timing, |interpreter, tokens, engine| {
            interpreter.run(GFX1250.instruction, tokens, engine)
        })
    }

    fn new(
        layout: &'static StreamLayout,
        header: Header,
        timing: Timing,
        run: InterpreterLoop,
    ) -> Self {
        Self {
            scanner: RdnaScanner::new(layout),
            interpreter: Interpreter::new(layout, header, timing),
            run,
        }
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

    fn split(&mut self, slot: usize, engine: &mut EngineState) {
        self.interpreter.slots[slot].split(self.scanner.clock(), engine);
    }

    fn finish(&mut self, engine: &mut EngineState) {
        (self.run)(&mut self.interpreter, self.scanner.rest(), engine);
        self.interpreter.finish(engine);
    }
}
