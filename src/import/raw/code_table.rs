//! The `code` rows of a capture: every instruction of the functions that its waves entered.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;

use super::kernels::KernelTable;
use super::library::{CodeLibrary, LoadedFunction};
use super::objects::{CodeLocation, CodeSource};
use crate::Result;
use crate::isa::{CodeObject, LineTable, SourceLine, objdump};
use crate::model::{Code, Diagnostic, Sink};
use crate::sqtt::Pc;

/// Pushes the rows in rising order of `code_id` within each code object. `objdump` is the user's choice of program.
pub(super) fn push(
    library: &CodeLibrary,
    kernels: &KernelTable,
    objdump: Option<&Path>,
    sink: &mut dyn Sink,
) -> Result<()> {
    // A kernel is known by where its function starts or, in the listing, by the header above it.
    let (mut by_start, mut by_header) = (FxHashMap::default(), FxHashMap::default());
    for (id, entry) in kernels
        .placed(library)
        .filter(|&(id, _)| !kernels.is_refuted(id))
    {
        if let Some((_, function)) = library.objects.function_at(entry) {
            by_start
                .entry(Pc {
                    address: function.addresses.start,
                    ..entry
                })
                .or_insert(id);
        }
        if let Some(row) = library.listing.row(entry) {
            by_header.entry((entry.object, row.kernel_id)).or_insert(id);
        }
    }

    for &object in &library.listed {
        let row = |(_, row): &(Pc, Code)| Code {
            code_id: row.code_id + library.line_shift,
            kernel_id: by_header.get(&(object, row.kernel_id)).copied(),
            code_object_id: row.code_object_id,
            address: row.address,
            ..described(row)
        };
        sink.send(
            library
                .listing
                .rows(object, 0..u64::MAX)
                .iter()
                .map(row)
                .collect::<Vec<_>>(),
        )?;
    }

    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    library
        .functions
        .iter()
        .for_each(|function| by_object.entry(function.object).or_default().push(function));
    let chosen = objdump.map(Path::to_owned);
    let programs = || {
        if chosen.is_some() {
            chosen.as_slice()
        } else {
            objdump::installed()
        }
    };
    let build = |(id, functions): (u64, Vec<&LoadedFunction>)| {
        let (source, object) = (library.objects.source(id)?, library.objects.open(id)?.ok()?);
        let mut table = ObjectRows {
            source,
            object,
            rows: Vec::new(),
            text_trouble: None,
            line_trouble: None,
        };
        let (lines, mut file) = (LineTable::of(object), None);
        for function in functions {
            let kernel_id = by_start
                .get(&Pc {
                    object: Some(id),
                    address: function.start,
                })
                .copied();
            let mut rows = rows_of(library, function, kernel_id);
            if rows.iter().any(|row| row.text.is_none()) {
                table.add_text(programs(), &mut file, function, &mut rows);
            }
            let added = lines
                .as_ref()
                .map_err(String::clone)
                .and_then(|lines| add_lines(lines.as_ref(), &mut rows));
            table.line_trouble = table.line_trouble.or(added.err());
            table.rows.append(&mut rows);
        }
        Some(table)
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

impl ObjectRows<'_> {
    /// Asks one program after another, until every row has text.
    fn add_text(
        &mut self,
        programs: &[PathBuf],
        copy: &mut Option<NamedTempFile>,
        from: &LoadedFunction,
        rows: &mut [Code],
    ) {
        let mut trouble = None;
        for program in programs {
            let file = self
                .path(copy)
                .map_err(|error| format!("the code object cannot be copied ({error})"));
            match file.and_then(|file| {
                objdump::disassemble(program, &file, self.object.target, &from.instructions)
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

    /// The code object as a file that another program can read. `copy` keeps it, if it had to be made.
    fn path(&self, copy: &mut Option<NamedTempFile>) -> std::io::Result<PathBuf> {
        match (&self.source.content, &copy) {
            (CodeLocation::File(file), _) if !file.is_gzipped() => {
                Ok(file.local_path()?.into_owned())
            }
            (_, Some(copy)) => Ok(copy.path().to_owned()),
            (_, None) => {
                let mut file = NamedTempFile::new()?;
                file.write_all(self.object.bytes())?;
                Ok(copy.insert(file).path().to_owned())
            }
        }
    }
}
