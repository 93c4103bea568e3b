//! Runs a generated kernel, to tell the token encoders what a wave of it executes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::super::sqtt::{Gpu, Op, Stream, Workload};
use super::{CodeObject, Target};

/// What one wave executes.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The instructions that leave a token, without `s_endpgm`.
    pub ops: Vec<Op>,
    /// The ELF address of each row that the wave should get, `s_endpgm` included.
    pub addresses: Vec<u64>,
}

impl Target {
    pub fn gpu(self) -> Gpu {
        Gpu::ALL[self as usize]
    }
}

impl CodeObject {
    /// Runs `kernel`, loaded at `load_address`. Each loop makes `iterations` turns, and a call goes
    /// to `callee`.
    pub fn run(&self, kernel: &str, load_address: u64, iterations: usize) -> Run {
        let (mut run, mut address, mut turns, mut return_to) =
            (Run::default(), self.address_of(kernel), 0, 0);
        loop {
            let instruction = self.instruction_at(address);
            let mnemonic = instruction.text.split(' ').next().unwrap();
            if mnemonic != "s_delay_alu" {
                run.addresses.push(address);
            }
            address = instruction.end();
            run.ops.push(match mnemonic {
                "s_endpgm" => return run,
                "s_delay_alu" | "s_barrier_wait" => continue,
                "s_branch" | "s_cbranch_scc1" => {
                    turns = (turns + usize::from(mnemonic != "s_branch")) % iterations;
                    let is_taken = mnemonic == "s_branch" || turns > 0;
                    address = instruction.target.filter(|_| is_taken).unwrap_or(address);
                    if is_taken { Op::Taken } else { Op::NotTaken }
                }
                "s_swappc_b64" => {
                    return_to = std::mem::replace(&mut address, self.address_of("callee"));
                    Op::JumpTo(load_address + address)
                }
                "s_setpc_b64" => {
                    address = return_to;
                    Op::JumpTo(load_address + address)
                }
                "s_barrier" => Op::Barrier,
                "s_barrier_signal" => Op::Message,
                "s_load_dword" => Op::Smem,
                "s_mov_b32" => Op::Salu,
                _ if mnemonic.starts_with("s_") => Op::Immediate,
                _ if mnemonic.starts_with("global_") => Op::Global,
                _ if mnemonic.starts_with("ds_") => Op::Lds,
                _ => Op::Valu,
            });
        }
    }

    /// Writes it and one engine's trace of about `bytes`, in which each wave of `_Z4gemmPf` makes
    /// `iterations` turns.
    pub fn write_raw(
        &self,
        folder: &Path,
        dispatch: u32,
        seed: u64,
        iterations: usize,
        bytes: u64,
    ) -> io::Result<()> {
        const LOAD_ADDRESS: u64 = 0x7f00_0000_0000;
        fs::create_dir_all(folder)?;
        fs::write(
            folder.join(format!(
                "{dispatch}_{}_code_object_id_1.out",
                self.target.name()
            )),
            self.elf(),
        )?;
        let mut stream = Stream::new(self.target.gpu());
        stream
            .enable_markers()
            .load_code_object(1, LOAD_ADDRESS, 0x4000);
        stream.dispatch(LOAD_ADDRESS + self.address_of("_Z4gemmPf"));
        let mut file = BufWriter::new(File::create(
            folder.join(format!("{dispatch}_1_shader_engine_0_{dispatch}.att")),
        )?);
        Workload {
            seed,
            ops: &self.run("_Z4gemmPf", LOAD_ADDRESS, iterations).ops,
            bytes,
        }
        .write(stream, &mut file)?;
        file.flush()
    }

    /// A kernel `_Z4gemmPf` with a loop, waits, a barrier, a call and inlined code, and a kernel
    /// `copy` unlike it.
    pub fn sample(target: Target) -> Self {
        let (all_loads, older_load, lds, scalar, barrier) = match target {
            Target::Gfx1200 => (
                "s_wait_loadcnt 0x0",
                "s_wait_loadcnt 0x1",
                "s_wait_dscnt 0x0",
                "s_wait_kmcnt 0x0",
                "s_barrier_signal -1 \n s_barrier_wait 0xffff",
            ),
            _ => (
                "s_waitcnt vmcnt(0)",
                "s_waitcnt vmcnt(1)",
                "s_waitcnt lgkmcnt(0)",
                "s_waitcnt lgkmcnt(0)",
                "s_barrier",
            ),
        };
        let delay = if matches!(target, Target::Gfx1100 | Target::Gfx1200) {
            "s_delay_alu 0"
        } else {
            ""
        };
        let source = format!(
            ".kernel _Z4gemmPf
             .loc /src/gemm.hip 10
               s_load_dword s0, s[0:1], 0x0
               {scalar}
             loop:
             .loc /src/gemm.hip 12
               global_load_dword v0, v1, s[0:1]
               global_load_dword v0, v1, s[0:1]
               {older_load}
               {barrier}
             .inline /src/gemm.hip 14
             .loc /src/tile.h 3
               ds_read_b32 v0, v1
             .endinline
             .loc /src/gemm.hip 15
               {lds}
               v_mov_b32_e32 v0, 0x12345678
               {delay}
               v_mov_b32_e32 v0, v1
               {all_loads}
               s_mov_b32 s0, s1
               s_cbranch_scc1 loop
               s_swappc_b64 s[30:31], s[0:1]
               global_store_dword v1, v0, s[0:1]
               s_endpgm
             .function callee
             .loc /src/gemm.hip 2
               v_mov_b32_e32 v0, v1
               s_setpc_b64 s[30:31]
             .kernel copy
             .loc /src/copy.hip 1
               s_load_dword s0, s[0:1], 0x0
               {scalar}
               v_mov_b32_e32 v0, v1
               s_branch store
               s_nop 0
             store:
               global_store_dword v1, v0, s[0:1]
               s_endpgm"
        );
        Self::assemble(target, &source)
    }
}
