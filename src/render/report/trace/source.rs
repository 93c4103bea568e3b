//! The source lines that have a cost, with those around them.

use std::collections::HashMap;

use maud::{Markup, html};
use serde::Deserialize;

use super::super::links::{LineKey, Links};
use super::super::table::{fitting, gap};
use super::super::words::{counted, shown};
use super::listing::{LINE_CHARACTERS, share_cell};

const FILES: usize = 40;
/// Source lines before and after each that has a cost.
const CONTEXT: i64 = 8;

/// A row of `lines`.
#[derive(Deserialize)]
pub struct LineRow<'a> {
    source_file: Option<&'a str>,
    source_line: Option<i64>,
    share_percent: Option<f64>,
    stall_percent: Option<f64>,
}

/// A row of the table `source_files`.
#[derive(Deserialize)]
pub struct SourceText<'a> {
    path: &'a str,
    content: Option<&'a str>,
}

/// The files to show. `lines` come costliest first.
pub fn costliest_files(lines: &[LineRow]) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    for file in lines.iter().filter_map(|line| line.source_file) {
        if files.len() < FILES && !files.iter().any(|known| known == file) {
            files.push(file.to_owned());
        }
    }
    files
}

/// The rows take at most `room` bytes. Without source lines there is nothing.
pub fn source(lines: &[LineRow], saved: &[SourceText], links: &Links, room: usize) -> Markup {
    let texts: Vec<_> = links
        .files
        .iter()
        .map(|file| text_of(file, saved))
        .collect();
    let text_at = |key: LineKey| texts[key.file].get(usize::try_from(key.line - 1).ok()?);
    let key_of = |row: &LineRow| links.line_key(row.source_file, row.source_line);
    let costly: Vec<_> = lines.iter().filter_map(key_of).collect();
    let cost_of: HashMap<_, _> = lines
        .iter()
        .filter_map(|row| Some((key_of(row)?, row)))
        .collect();
    let Some(largest) = costly.first().map(|key| cost_of[key].share_percent) else {
        return html! {};
    };

    let row = |key: LineKey| {
        let text = text_at(key).unwrap_or(&"");
        (
            key,
            line_row(key, text, cost_of.get(&key).copied(), largest),
        )
    };
    let context = context_lines(&costly).filter(|&key| text_at(key).is_some());
    let kept = fitting(costly.iter().copied().chain(context).map(row), room);
    let keys: Vec<_> = kept.keys().copied().collect();
    let all = lines.iter().filter(|row| row.source_line.is_some()).count();
    let left_out = all - keys.iter().filter(|key| cost_of.contains_key(key)).count();
    html! {
        .source.bare[texts.iter().all(Vec::is_empty)] {
            .scroll tabindex="0" aria-label="Source" { table {
                thead { tr { th { "line" } th { "share" } th.text { "source" } } }
                tbody {
                    @for (at, (key, row)) in kept.iter().enumerate() {
                        @if at == 0 || keys[at - 1].file != key.file {
                            (file_row(key.file, links, !texts[key.file].is_empty()))
                        } @else if key.line - 1 > keys[at - 1].line {
                            (gap())
                        }
                        (row)
                    }
                }
            } }
            @if left_out > 0 { p.note { "Left out: " (counted(left_out, "cheaper line")) "." } }
        }
    }
}

fn file_row(file: usize, links: &Links, has_text: bool) -> Markup {
    let path = &links.files[file];
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    html! {
        tr.file data-file=(file) data-name=(shown(name, 60)) {
            td colspan="3" {
                (shown(path, LINE_CHARACTERS))
                @if !has_text { " (its text was not saved)" }
            }
        }
    }
}

fn line_row(key: LineKey, text: &str, cost: Option<&LineRow>, largest: Option<f64>) -> Markup {
    html! {
        tr data-line=[cost.map(|_| key)] {
            td { (key.line) }
            @match cost {
                Some(row) => (share_cell(row.share_percent, row.stall_percent, largest)),
                None => td {}
            }
            td.text { (shown(text, LINE_CHARACTERS)) }
        }
    }
}

/// The lines of a source file. There are none if its text was not saved.
fn text_of<'a>(file: &str, saved: &[SourceText<'a>]) -> Vec<&'a str> {
    let source = saved.iter().find(|source| source.path == file);
    let content = source.and_then(|source| source.content);
    content.unwrap_or("").lines().collect()
}

/// The lines around each of `keys`, nearest first.
fn context_lines(keys: &[LineKey]) -> impl Iterator<Item = LineKey> {
    (1..=CONTEXT).flat_map(move |distance| {
        let around = move |key: &LineKey| {
            [key.line - distance, key.line + distance].map(|line| LineKey { line, ..*key })
        };
        keys.iter().flat_map(around)
    })
}
