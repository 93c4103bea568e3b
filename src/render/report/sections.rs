//! The parts of a page: each has a name that links lead to, and most show one summary.

use std::collections::HashSet;

use maud::{Markup, html};
use polars::prelude::DataFrame;

use super::links::Links;
use super::table::{Column, table};
use super::words::{notes, shown};
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::StoredCapture;

/// A table gets a row for each of this many bytes of its page's room, within these bounds.
const ROOM_PER_ROW: usize = 25_000;
const FEWEST_ROWS: usize = 12;
const MOST_ROWS: usize = 100;

/// A part of a page.
pub struct Card {
    /// What links call it.
    pub name: &'static str,
    pub title: &'static str,
    /// The words of `wavelake query` that give its rows, if there are any.
    pub summary: &'static str,
    /// How to read it.
    pub about: &'static str,
    pub columns: &'static [Column],
}

impl Card {
    /// A part that is named after its summary, so that "See `pipes`" can be followed.
    pub const fn of(summary: &'static str, title: &'static str) -> Self {
        Self {
            name: summary,
            title,
            summary,
            about: "",
            columns: &[],
        }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub const fn columns(self, columns: &'static [Column]) -> Self {
        Self { columns, ..self }
    }

    /// Without a body there is no section.
    pub fn section(&self, body: Markup) -> Markup {
        html! {
            @if !body.0.is_empty() {
                section data-part=(self.name) {
                    header {
                        h2 { (self.title) }
                        @if !self.summary.is_empty() {
                            code.summary title="Its name in wavelake query" { (self.summary) }
                        }
                        span.about { (self.about) }
                    }
                    (body)
                }
            }
        }
    }
}

/// Makes the cards of one page. Several answers can have the same note, which it shows once.
pub struct Cards<'a> {
    links: Vec<&'a Links>,
    /// The most rows of a table.
    pub rows: usize,
    shown_notes: HashSet<String>,
}

impl<'a> Cards<'a> {
    /// `room` is that of the whole page, in bytes.
    pub fn new(links: Vec<&'a Links>, room: usize) -> Self {
        Self {
            links,
            rows: (room / ROOM_PER_ROW).clamp(FEWEST_ROWS, MOST_ROWS),
            shown_notes: HashSet::new(),
        }
    }

    /// Nothing, if the answer has no row and no new note.
    pub fn card(&mut self, card: &Card, answer: &Answer) -> Result<Markup> {
        let table = self.table(card, &answer.frame)?;
        Ok(card.section(html! { (table) (self.new_notes(answer)) }))
    }

    pub fn table(&self, card: &Card, rows: &DataFrame) -> Result<Markup> {
        table(rows, card.columns, self.rows, &self.links)
    }

    pub fn new_notes(&mut self, answer: &Answer) -> Markup {
        let all = answer.notes().iter();
        notes(all.filter(|&note| self.shown_notes.insert(note.clone())))
    }
}

/// The top of a capture's page. Its status is shown only if something was lost.
pub fn title(heading: &str, capture: &StoredCapture, gpu: Option<String>) -> Markup {
    html! {
        .title {
            h1 { (heading) }
            p {
                @if let Some(gpu) = gpu { span.tag { (shown(&gpu, 40)) } }
                (partial_tag(capture))
                (shown(&capture.name, 300)) " · " code { (shown(&capture.id, 40)) }
            }
        }
    }
}

pub fn partial_tag(capture: &StoredCapture) -> Markup {
    html! {
        @if capture.is_partial() {
            span.tag.bad title="Some of its input was lost" { "partial" }
        }
    }
}

/// A headline figure, with a line of detail under it.
pub fn tile(label: &str, value: Option<String>, detail: Option<String>) -> Markup {
    html! {
        @if let Some(value) = value {
            .tile { small { (label) } b { (value) } small { (detail.unwrap_or_default()) } }
        }
    }
}

/// The bytes that `parts` take.
pub fn size(parts: &[&Markup]) -> usize {
    parts.iter().map(|part| part.0.len()).sum()
}

/// What stands for a part or a page that does not fit.
pub fn lack_of_room(what: &str) -> Markup {
    html! { p.note { "Left out for lack of room: " (what) ". Make a report of this capture alone." } }
}
