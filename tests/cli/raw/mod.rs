//! Puts together captures of raw traces, for the tests below and others.

mod inputs;
mod load_addresses;
mod stitching;

use std::collections::HashMap;
use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::sqtt::{Gpu, Op, Stream, Workload, slot};
use crate::harness::{Run, Sandbox, files_under};

pub const LOAD: u64 = 0x7f43_d131_0000;
pub const GEMM: &str = "_Z4gemmPf";
pub const ELF: &str = "7_gfx_code_object_id_3.out";

/// A capture being put together in the folder `in`. Its code is object 3.
pub struct Capture {
    pub sandbox: Sandbox,
    pub code: CodeObject,
}

impl Capture {
    pub fn new(target: Target) -> Self {
        Self {
            sandbox: Sandbox::new(),
            code: CodeObject::sample(target),
        }
    }

    /// One wave of the gemm kernel, and the code object.
    pub fn of_gemm(target: Target) -> Self {
        let capture = Self::new(target);
        capture
            .engine(0, capture.stream(GEMM).wave(slot(0), &capture.ops(GEMM)))
            .file(ELF, capture.code.elf());
        capture
    }

    /// A stream that has announced the code object and launched `kernel`.
    pub fn stream(&self, kernel: &str) -> Stream {
        let mut stream = Stream::new(self.code.target.gpu());
        stream
            .enable_markers()
            .load_code_object(3, LOAD, 0x4000)
            .dispatch(self.entry(kernel))
            .at(100);
        stream
    }

    pub fn entry(&self, kernel: &str) -> u64 {
        LOAD + self.code.address_of(kernel)
    }

    pub fn ops(&self, kernel: &str) -> Vec<Op> {
        self.code.run(kernel, LOAD, 3).ops
    }

    pub fn path_of(&self, kernel: &str) -> Vec<Option<u64>> {
        self.code
            .run(kernel, LOAD, 3)
            .addresses
            .into_iter()
            .map(Some)
            .collect()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.sandbox.path("in").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn engine(&self, se: u32, stream: &mut Stream) -> &Self {
        self.file(&engine_name(se), stream.finish())
    }

    pub fn code_json(&self, first_line: usize) -> &Self {
        self.file(
            "ui_output_agent_42_dispatch_1/code.json",
            self.code.code_json(3, first_line),
        )
    }

    /// Converts to `lake`. A program that is no disassembler stands in for whatever LLVM this
    /// machine has.
    pub fn convert(&self, flags: &[&str]) -> Run {
        let objdump = if flags.contains(&"--objdump") {
            &[][..]
        } else {
            &["--objdump", env!("CARGO_BIN_EXE_wavelake")]
        };
        self.sandbox
            .ok(&[&["convert", "in", "-o", "lake", "--force"], objdump, flags].concat())
    }

    pub fn select(&self, table: &str, columns: &str) -> Value {
        self.sandbox.select("lake", table, columns)
    }

    /// Of each row of `instructions`.
    pub fn addresses(&self) -> Vec<Option<u64>> {
        let code = self.sandbox.rows("lake", "code");
        let addresses: HashMap<_, _> = code
            .iter()
            .map(|row| (row["code_id"].as_i64(), row["address"].as_u64()))
            .collect();
        let address = |row: &Value| row["code_id"].as_i64().and_then(|id| addresses[&Some(id)]);
        self.sandbox
            .rows("lake", "instructions")
            .iter()
            .map(address)
            .collect()
    }

    /// The kinds of all warnings and losses, apart from the missing text.
    pub fn troubles(&self) -> Vec<String> {
        let rows = self.sandbox.rows("lake", "diagnostics");
        let serious = rows
            .iter()
            .filter(|row| row["severity"] != "info" && row["kind"] != "code_text_missing");
        serious
            .map(|row| row["kind"].as_str().unwrap().to_owned())
            .collect()
    }
}

pub fn engine_name(se: u32) -> String {
    format!("7_42_shader_engine_{se}_1.att")
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}
