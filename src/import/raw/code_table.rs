//! The `code` rows of a capture: every instruction of the functions that its waves entered.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::kernels::KernelTable;
use super::library::{CodeLibrary, LoadedFunction};
use super::objects::{CodeLocation, CodeSource};
use super::options::RawOptions;
use crate::Result;
use crate::isa::{CodeObject, LineTable, SourceLine, matrix, objdump};
use crate::model::{Code, Diagnostic, Sink};
use crate::scratch::ScratchFile;
use crate::sqtt::Pc;

/// The kernel that each function belongs to.
#[derive(Default)]
struct KernelIds {
    /// By where the function starts.
    by_start: FxHashMap<Pc, i32>,
    /// For code from the listing: by the code object, and the number of the header above it.
    by_header: FxHashMap<(Option<u64>, Option<i32>), i32>,
}

impl KernelIds {
    fn new(library: &CodeLibrary, kernels: &KernelTable) -> Self {
        let mut ids = Self::default();
        for (id, entry) in kernels.placed(library) {
            if kernels.is_refuted(id) {
                continue;
            }
            if let Some((_, function)) = library.objects.function_at(entry) {
                let address = function.addresses.start;
                ids.by_start.entry(Pc { address, ..entry }).or_insert(id);
            }
            if let Some(row) = library.listing.row(entry) {
                ids.by_header
                    .entry((entry.object, row.kernel_id))
                    .or_insert(id);
            }
        }
        ids
    }
}

/// Pushes the rows, in rising order of `code_id` within each code object.
pub(super) fn push(
    library: &CodeLibrary,
    kernels: &KernelTable,
    options: &RawOptions,
    sink: &mut dyn Sink,
) -> Result<()> {
    let kernel_ids = KernelIds::new(library, kernels);
    for &object in &library.listed {
        let mut rows = listed_rows(library, object, &kernel_ids);
        matrix::set_cycles(&mut rows, &library.objects.gpu_name(object));
        sink.send(rows)?;
    }

    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    for function in &library.functions {
        by_object.entry(function.object).or_default().push(function);
    }
    let build = |(id, functions): (u64, Vec<_>)| {
        ObjectRows::new(library, id, &functions, &kernel_ids, options)
    };
    let tables: Vec<_> = by_object.into_par_iter().filter_map(build).collect();

    let without_text = tables
        .iter()
        .flat_map(|table| &table.rows)
        .filter(|row| row.text.is_none())
        .count();
    if let Some(trouble) = tables.iter().find_map(|table| table.text_trouble.as_ref()) {
        let message = format!(
            "instructions have no text: {trouble}; install a current LLVM or ROCm, or give \
             --objdump PATH, and convert with --force"
        );
        sink.send(Diagnostic::warning("code_text_missing", message).times(without_text))?;
    }
    for ObjectRows {
        source,
        rows,
        line_trouble,
        ..
    } in tables
    {
        if let Some(trouble) = line_trouble {
            let message = format!(
                "source lines are missing, since its debug information cannot be read: {trouble}"
            );
            sink.send(
                Diagnostic::warning("source_lines_unreadable", message).in_file(&source.name),
            )?;
        }
        sink.send(rows)?;
    }
    Ok(())
}

/// The rows of an object whose code is taken from the listing.
fn listed_rows(library: &CodeLibrary, object: Option<u64>, kernel_ids: &KernelIds) -> Vec<Code> {
    let row = |(_, row): &(Pc, Code)| Code {
        code_id: row.code_id + library.line_shift,
        kernel_id: kernel_ids.by_header.get(&(object, row.kernel_id)).copied(),
        code_object_id: row.code_object_id,
        address: row.address,
        ..described(row)
    };
    library
        .listing
        .rows(object, 0..u64::MAX)
        .iter()
        .map(row)
        .collect()
}

/// The text and source of a row of the listing.
fn described(listed: &Code) -> Code {
    Code {
        text: listed.text.clone(),
        source_file: listed.source_file.clone(),
        source_line: listed.source_line,
        source_chain: listed.source_chain.clone(),
        ..Code::default()
    }
}

fn rows_of(library: &CodeLibrary, function: &LoadedFunction, kernel_id: Option<i32>) -> Vec<Code> {
    let pc = |address| Pc {
        object: Some(function.object),
        address,
    };
    let numbered = function
        .instructions
        .iter()
        .zip(function.first_id..=i32::MAX);
    let rows = numbered.map(|(instruction, code_id)| Code {
        code_id,
        kernel_id,
        code_object_id: Some(function.object as i64),
        address: Some(instruction.address as i64),
        class: Some(instruction.class),
        branch_target_code_id: instruction
            .op
            .target(instruction.address)
            .and_then(|to| library.program.code_id(pc(to))),
        ..library
            .listing
            .row(pc(instruction.address))
            .map(described)
            .unwrap_or_default()
    });
    rows.collect()
}

fn add_lines(lines: Option<&LineTable>, rows: &mut [Code]) -> Result<(), String> {
    let Some(lines) = lines else { return Ok(()) };
    let spelled = |SourceLine { file, line }: &SourceLine| {
        line.map_or_else(|| format!("{file}:?"), |line| format!("{file}:{line}"))
    };
    for row in rows {
        let chain = lines.at(row.address.unwrap_or_default() as u64)?;
        if let Some(innermost) = chain.first() {
            row.source_file = Some(innermost.file.clone());
            row.source_line = innermost.line.and_then(|line| line.try_into().ok());
            row.source_chain = (chain.len() > 1)
                .then(|| chain.iter().map(spelled).collect::<Vec<_>>().join(" -> "));
        }
    }
    Ok(())
}

/// The rows of one code object.
struct ObjectRows<'a> {
    source: &'a CodeSource,
    object: &'a CodeObject,
    rows: Vec<Code>,
    text_trouble: Option<String>,
    line_trouble: Option<String>,
}

impl<'a> ObjectRows<'a> {
    /// `None` if the object has been rejected.
    fn new(
        library: &'a CodeLibrary,
        id: u64,
        functions: &[&LoadedFunction],
        kernel_ids: &KernelIds,
        options: &RawOptions,
    ) -> Option<Self> {
        let mut table = Self {
            source: library.objects.source(id)?,
            object: library.objects.usable(id)?,
            rows: Vec::new(),
            text_trouble: None,
            line_trouble: None,
        };
        let (lines, mut copy) = (LineTable::of(table.object), None);
        for function in functions {
            let start = Pc {
                object: Some(id),
                address: function.start,
            };
            let mut rows = rows_of(library, function, kernel_ids.by_start.get(&start).copied());
            if rows.iter().any(|row| row.text.is_none()) {
                table.add_text(options.disassemblers(), &mut copy, function, &mut rows);
            }
            let trouble = match &lines {
                Ok(lines) => add_lines(lines.as_ref(), &mut rows).err(),
                Err(trouble) => Some(trouble.clone()),
            };
            table.line_trouble = table.line_trouble.or(trouble);
            table.rows.append(&mut rows);
        }
        matrix::set_cycles(&mut table.rows, &library.objects.gpu_name(Some(id)));
        Some(table)
    }

    /// Asks one program after another, until every row has text.
    fn add_text(
        &mut self,
        programs: &[PathBuf],
        copy: &mut Option<ScratchFile>,
        from: &LoadedFunction,
        rows: &mut [Code],
    ) {
        let mut trouble = None;
        for program in programs {
            let file = self
                .path(copy)
                .map_err(|error| format!("the code object cannot be copied ({error})"));
            match file.and_then(|file| {
                objdump::disassemble(program, &file, self.object.target(), &from.instructions)
            }) {
                Ok(texts) => {
                    rows.iter_mut()
                        .zip(texts)
                        .for_each(|(row, text)| row.text = row.text.take().or(text));
                    if rows.iter().all(|row| row.text.is_some()) {
                        return;
                    }
                    trouble = Some("llvm-objdump does not know them".to_owned());
                }
                Err(reason) => trouble = trouble.or(Some(reason)),
            }
        }
        self.text_trouble
            .get_or_insert(trouble.unwrap_or_else(|| "llvm-objdump was not found".to_owned()));
    }

    /// The code object as a file that another program can read. `copy` keeps it, if it had to be
    /// made.
    fn path(&self, copy: &mut Option<ScratchFile>) -> std::io::Result<PathBuf> {
        match (&self.source.content, &copy) {
            (CodeLocation::File(file), _) if !file.is_gzipped() => {
                Ok(file.local_path()?.into_owned())
            }
            (_, Some(copy)) => Ok(copy.path().to_owned()),
            (_, None) => {
                let mut file = ScratchFile::new()?;
                file.write_all(self.object.bytes())?;
                Ok(copy.insert(file).path().to_owned())
            }
        }
    }
}
