//! The page that compares two captures: the verdict first, and then what changed.

mod aligned;
mod cards;
mod verdict;

use maud::{Markup, html};
use polars::prelude::{Expr, IntoLazy, SortMultipleOptions, col, lit};

use self::verdict::{Judgement, Verdict};
use super::document::Page;
use super::links::anchor;
use super::plan::{Pair, Reference};
use super::sections::{Card, Cards, partial_tag};
use super::words::{kernel, notes, shown};
use super::{Context, Paged};
use crate::analysis::Answer;
use crate::analysis::options::Level;
use crate::analysis::shared::frames::only_if;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::{Error, Result};

/// What all comparisons share for their tables, as a page's room is counted.
const TABLES_ROOM: usize = 5_000_000;
/// What they share for their aligned code.
const ALIGNED_BYTES: usize = 700_000;

pub struct Comparison<'a> {
    /// The captures of sides A and B.
    pub ids: [&'a str; 2],
    pub verdict: Verdict,
    /// What was compared.
    pub subject: String,
    pub page: Page,
}

/// What `compare` says of a pair.
struct Answers {
    whole: Answer,
    /// With `--level instruction`, which runs do not have.
    aligned: Option<Answer>,
}

impl Answers {
    /// A note that recommends `--by` means that option of `compare`, which pools captures.
    fn notes(&self, context: &Context) -> Markup {
        let dataset = context.dataset;
        let command = format!("`wavelake query {dataset} compare A B --by LABEL`");
        let first = self.whole.notes();
        let more = self.aligned.iter().flat_map(Answer::notes);
        let all = first
            .iter()
            .chain(more.filter(|note| !first.contains(note)));
        notes(Vec::from_iter(all.map(|note| note.replace("--by LABEL", &command))).iter())
    }
}

/// A comparison for each of `pairs`, which are positions in `pages`. Where `compare` refuses a
/// pair, its reason is added to `notes`.
pub fn compare<'a>(
    context: &Context,
    pairs: &[Pair],
    pages: &[Paged<'a>],
    notes: &mut Vec<String>,
) -> Result<Vec<Comparison<'a>>> {
    let mut comparisons = Vec::new();
    for pair in pairs {
        let sides @ [a, b] = pair.sides.map(|page| &pages[page]);
        let captures = sides.map(|side| side.entry.capture.clone());
        let mut options = context.options.clone();
        options.operands = Vec::from_iter(captures.iter().map(|capture| capture.id.clone()));
        let catalog = context.catalog.of(captures.into());
        let answers = catalog.summary("compare", &options).and_then(|whole| {
            options.level = Some(Level::Instruction);
            let aligned = || catalog.summary("compare", &options);
            let aligned = a.entry.is_trace().then(aligned).transpose()?;
            Ok(Answers { whole, aligned })
        });
        match answers {
            Ok(answers) => comparisons.push(comparison(
                context,
                sides,
                pair.reference,
                &answers,
                pairs.len(),
            )?),
            Err(Error::Query(reason)) => {
                notes.push(format!(
                    "{} and {} are not compared: {reason}",
                    a.label, b.label
                ));
            }
            Err(other) => return Err(other),
        }
    }
    Ok(comparisons)
}

/// One of `count` that share the room.
fn comparison<'a>(
    context: &Context,
    sides: [&Paged<'a>; 2],
    reference: Reference,
    answers: &Answers,
    count: usize,
) -> Result<Comparison<'a>> {
    let ids = sides.map(|side| side.entry.capture.id.as_str());
    let labels = sides.map(|side| side.label.as_str());
    let links = sides.map(|side| &side.links);
    let cards = Cards::new(links.into(), TABLES_ROOM / count);

    let (whole, notes) = (&answers.whole, answers.notes(context));
    let (verdict, subject, tables) = if let Some(aligned) = &answers.aligned {
        let judgement: &Judgement = &records(&whole.frame)?[0];
        let tables = html! {
            p.note { "It is judged by this measure because " (shown(judgement.reason, 600)) "." }
            (notes)
            (largest_changes(&cards, aligned)?)
            (aligned::section(&records(&aligned.frame)?, links, ALIGNED_BYTES / count))
            (totals(&cards, whole)?)
        };
        (
            verdict::of_kernel(judgement, labels),
            kernels(sides),
            tables,
        )
    } else {
        let is_judged = col("item").eq(col("measure"));
        let kernels = collect(whole.frame.clone().lazy().filter(is_judged))?;
        let table = cards.table(&cards::KERNELS_OF_RUNS, &kernels)?;
        let tables = html! { (notes) (cards::KERNELS_OF_RUNS.section(table)) };
        let verdict = verdict::of_kernels(&records(&kernels)?, labels);
        (verdict, "The time of each kernel".to_owned(), tables)
    };

    let body = html! {
        .title { h1 class=(verdict.tone) { (verdict.sentence) } p { (subject) } }
        (side("A", sides[0], reference.words()))
        (side("B", sides[1], ""))
        (tables)
    };
    let page = Page {
        anchor: format!("compare-{}-{}", ids[0], ids[1]),
        label: format!("{} → {}", labels[0], labels[1]),
        body,
    };
    Ok(Comparison {
        ids,
        verdict,
        subject,
        page,
    })
}

/// The kernel of two traces, or both if they are not known to be the same.
fn kernels(sides: [&Paged; 2]) -> String {
    let [a, b] = sides.map(|side| side.entry.facts.kernel_name.as_deref());
    match a {
        Some(_) if a == b => kernel(a, 120),
        _ => format!("{} against {}", kernel(b, 80), kernel(a, 80)),
    }
}

fn side(letter: &str, side: &Paged, remark: &str) -> Markup {
    let capture = &side.entry.capture;
    html! {
        p.side {
            span.tag { (letter) }
            (partial_tag(capture))
            a href={ "#" (anchor(capture)) } { (shown(&capture.name, 200)) }
            @if !remark.is_empty() { " · " (remark) }
        }
    }
}

/// Of the whole kernel, of classes and of opcodes.
fn totals(cards: &Cards, answer: &Answer) -> Result<Markup> {
    // A side that never ran the class or the opcode has no code to lead to.
    let item_of = |side: &str| only_if(col(format!("{side}_hits")).gt(lit(0)), col("item"));
    let level = |level: &str, card: &Card| {
        let is_measured = col("a").is_not_null().or(col("b").is_not_null());
        let rows = answer.frame.clone().lazy();
        let rows = rows.filter(col("level").eq(lit(level)).and(is_measured));
        let rows = rows.with_columns([item_of("a").alias("a_item"), item_of("b").alias("b_item")]);
        cards
            .table(card, &collect(rows)?)
            .map(|table| card.section(table))
    };
    Ok(html! {
        .pair { (level("kernel", &cards::KERNEL)?) (level("class", &cards::CLASSES)?) }
        (level("opcode", &cards::OPCODES)?)
    })
}

fn largest_changes(cards: &Cards, aligned: &Answer) -> Result<Markup> {
    let of_either = |name: &str| -> Expr {
        col(format!("b_{name}"))
            .fill_null(col(format!("a_{name}")))
            .alias(name)
    };
    let largest_first = SortMultipleOptions::new()
        .with_order_descending(true)
        .with_nulls_last(true)
        .with_maintain_order(true);
    let changed = aligned
        .frame
        .clone()
        .lazy()
        .filter(col("status").neq(lit("same")))
        .with_columns([of_either("text"), of_either("source")])
        .sort_by_exprs([col("change_cycles_per_wave").abs()], largest_first);
    let changed = cards.table(&cards::INSTRUCTIONS, &collect(changed)?)?;
    Ok(cards::INSTRUCTIONS.section(changed))
}
