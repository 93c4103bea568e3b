//! The captures that a summary covers, in groups: one for each capture, or one for each value of `--by LABEL`.
//!
//! A summary adds up whole numbers for each capture, adds those up for each `group`, and only then divides.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use polars::prelude::*;

use super::screen::{self, View};
use crate::analysis::Answer;
use crate::analysis::SummaryOptions;
use crate::catalog::Capture;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{Joins, Row, cols, count, integers, rows, sorted, sums};
use crate::schema::{Table, suggest};
use crate::{Error, Result};

pub const TRACE_REMEDY: &str = "`rocprofv3 --att` records them, if a wave runs on the compute unit of \
    --att-target-cu. The summary `quality` says what each capture lacks";

pub const STATE_CYCLES: [&str; 4] = [
    "state_idle_cycles",
    "state_exec_cycles",
    "state_wait_cycles",
    "state_stall_cycles",
];

/// A summary that works on single instructions closes a batch once it has this many.
pub const BATCH_INSTRUCTIONS: u64 = 2_000_000;

pub struct Group {
    /// The capture's name, or the label's value.
    pub name: String,
    pub captures: Vec<Capture>,
}

impl Group {
    pub fn of(capture: Capture) -> Self {
        Self {
            name: capture.name.clone(),
            captures: vec![capture],
        }
    }
}

pub struct Scope<'a> {
    pub catalog: Catalog,
    pub options: &'a SummaryOptions,
    /// The column `group` is a position in this list.
    pub groups: Vec<Group>,
    /// `capture_id` and `group`.
    members: DataFrame,
    /// Their rows of `captures`.
    captures: DataFrame,
    wave_totals: OnceCell<DataFrame>,
    /// Selected thread traces that have nothing in the tables read.
    passed_over: usize,
    why_empty: Option<String>,
    notes: RefCell<Vec<String>>,
}

impl<'a> Scope<'a> {
    /// The captures that have rows in any of `tables`. `remedy` says what records the first of them.
    pub fn new(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        tables: &[Table],
        remedy: &str,
    ) -> Result<Self> {
        Self::reading(catalog, options, tables, &[], remedy)
    }

    /// The captures that have rows in `instructions`.
    pub fn with_instructions(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Self> {
        Self::reading(
            catalog,
            options,
            &[Table::Instructions],
            &[Table::Waves, Table::Code],
            TRACE_REMEDY,
        )
    }

    /// Every selected capture, thread traces first. With `--by`, the others would only blur their groups' facts.
    pub fn all(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Self> {
        let (mut captures, others) = traces_and_others(catalog)?;
        if options.by.is_none() || captures.is_empty() {
            captures.extend(others);
        }
        let scope = Self::of(catalog, captures, options)?;
        Ok(Self {
            why_empty: catalog.why_empty(Table::Waves, TRACE_REMEDY)?,
            ..scope
        })
    }

    /// `also` are tables that may be empty, but must have been converted.
    fn reading(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        tables: &[Table],
        also: &[Table],
        remedy: &str,
    ) -> Result<Self> {
        let needed = [tables, also].concat();
        let (kept, rest): (Vec<_>, Vec<_>) =
            catalog.captures()?.iter().cloned().partition(|capture| {
                needed
                    .iter()
                    .all(|&table| capture.row_count(table).is_some())
                    && tables
                        .iter()
                        .any(|&table| capture.row_count(table) > Some(0))
            });
        let (passed_over, _) = traces_and_others(&catalog.of(rest))?;
        let mut scope = Self {
            passed_over: passed_over.len(),
            ..Self::of(catalog, kept, options)?
        };
        match left_out(&passed_over, &needed) {
            Some(remedy) => scope.note(remedy),
            None => scope.why_empty = catalog.why_empty(tables[0], remedy)?,
        }
        Ok(scope)
    }

    fn of(catalog: &Catalog, captures: Vec<Capture>, options: &'a SummaryOptions) -> Result<Self> {
        let Some(key) = &options.by else {
            return Self::of_groups(
                catalog,
                captures.into_iter().map(Group::of).collect(),
                options,
            );
        };
        let selected = captures.len();
        let groups = by_label(catalog, captures, key)?;
        let unlabelled = selected
            - groups
                .iter()
                .map(|group| group.captures.len())
                .sum::<usize>();
        let scope = Self::of_groups(catalog, groups, options)?;
        if unlabelled > 0 {
            scope.note(format!(
                "left out, for want of the label `{key}`: {}",
                screen::counted(unlabelled, "capture")
            ));
        }
        Ok(scope)
    }

    pub fn of_groups(
        catalog: &Catalog,
        groups: Vec<Group>,
        options: &'a SummaryOptions,
    ) -> Result<Self> {
        let members = || {
            (0_i32..)
                .zip(&groups)
                .flat_map(|(at, group)| group.captures.iter().map(move |c| (at, c)))
        };
        let distinct: BTreeMap<_, _> = members()
            .map(|(_, c)| ((&c.name, &c.id), c.clone()))
            .collect();
        let catalog = catalog.of(distinct.into_values().collect());
        let (positions, ids): (Vec<_>, Vec<_>) = members()
            .map(|(at, capture)| (at, capture.id.as_str()))
            .unzip();
        let members = df!("capture_id" => ids, "group" => positions).map_err(failed)?;
        let captures = collect(catalog.table(Table::Captures)?)?;
        let (wave_totals, notes) = Default::default();
        Ok(Self {
            catalog,
            options,
            groups,
            members,
            captures,
            wave_totals,
            passed_over: 0,
            why_empty: None,
            notes,
        })
    }

    pub fn is_pooled(&self) -> bool {
        self.options.by.is_some()
    }

    pub fn note(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.notes.borrow_mut());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The notes so far, after one on partial captures if there are any.
    pub fn notes(&self) -> Vec<String> {
        let partial = rows(&self.captures)
            .filter(|row| row.text("status") == Some("partial"))
            .count();
        let partial = (partial > 0).then(|| {
            format!(
                "data was lost in {}, as `quality` details",
                screen::counted(partial, "capture")
            )
        });
        partial
            .into_iter()
            .chain(self.notes.borrow().iter().cloned())
            .collect()
    }

    pub fn table(&self, table: Table) -> Result<LazyFrame> {
        if table == Table::Captures {
            Ok(self.captures.clone().lazy())
        } else {
            self.catalog.table(table)
        }
    }

    /// The captures in the column `capture_id` of `named`.
    pub fn only(&self, named: &DataFrame) -> Result<Catalog> {
        let ids: HashSet<_> = rows(named)
            .filter_map(|row| row.text("capture_id"))
            .collect();
        Ok(self.catalog.of(self
            .catalog
            .captures()?
            .iter()
            .filter(|c| ids.contains(c.id.as_str()))
            .cloned()
            .collect()))
    }

    /// The captures, in one or more runs whose instructions fit in memory.
    pub fn batches(&self) -> Result<Vec<Catalog>> {
        let (mut batches, mut batch, mut size) = (Vec::new(), Vec::new(), 0_u64);
        for capture in self.catalog.captures()? {
            if size >= BATCH_INSTRUCTIONS {
                batches.push(self.catalog.of(std::mem::take(&mut batch)));
                size = 0;
            }
            size = size.saturating_add(capture.row_count(Table::Instructions).unwrap_or(0));
            batch.push(capture.clone());
        }
        batches.push(self.catalog.of(batch));
        Ok(batches)
    }

    /// Adds `group` to rows that have `capture_id`.
    pub fn grouped(&self, rows: LazyFrame) -> LazyFrame {
        rows.matching(self.members.clone().lazy(), &["capture_id"])
    }

    /// Totals of `waves`, for each capture that has any.
    pub fn wave_totals(&self) -> Result<LazyFrame> {
        if let Some(totals) = self.wave_totals.get() {
            return Ok(totals.clone().lazy());
        }
        let of_simd = [
            count().alias("waves"),
            col("instruction_count").sum().alias("instructions"),
            col("stitched_count").sum().alias("stitched_instructions"),
            (col("end_cycle") - col("begin_cycle"))
                .sum()
                .alias("lifetime_cycles"),
            (col("end_cycle").max() - col("begin_cycle").min()).alias("simd_span_cycles"),
        ];
        let simds = (self
            .table(Table::Waves)?
            .group_by(cols(&["capture_id", "se", "cu", "simd"])))
        .agg([&of_simd[..], &STATE_CYCLES.map(|state| col(state).sum())].concat());
        let add_up = |rows: LazyFrame, keys: &[&str], one_each: &str| {
            rows.with_column(lit(1).cast(DataType::Int64).alias(one_each))
                .group_by(cols(keys))
                .agg([dtype_col(&DataType::Int64).as_selector().as_expr().sum()])
        };
        let cus = add_up(simds, &["capture_id", "se", "cu"], "simds");
        let totals = collect(add_up(cus, &["capture_id"], "traced_cus"))?;
        Ok(self.wave_totals.get_or_init(|| totals).clone().lazy())
    }

    /// Those columns of [`Self::wave_totals`], for each group.
    pub fn totals(&self, columns: &[&str]) -> Result<LazyFrame> {
        Ok(self
            .grouped(self.wave_totals()?)
            .group_by([col("group")])
            .agg(sums(columns)))
    }

    /// Runs `plan`, and orders its rows by group and then by `order`.
    pub fn ranked(&self, plan: LazyFrame, order: &[&str]) -> Result<DataFrame> {
        collect(sorted(plan, &[&["group"], order].concat()))
    }

    /// `ranked` rows as the answer, with `view` as their form on a terminal.
    pub fn answer(&self, ranked: DataFrame, view: View) -> Result<Answer> {
        let listed: HashSet<_> = integers(&ranked, "group")?.iter().flatten().collect();
        let unlisted = self.passed_over
            + if self.is_pooled() {
                0
            } else {
                self.groups.len() - listed.len()
            };
        if unlisted > 0 && !listed.is_empty() {
            self.note(format!(
                "left out, with nothing to list here: {}",
                screen::counted(unlisted, "capture")
            ));
        }
        let lines = screen::table(self, &ranked, &view)?;
        let answer = self.rows_as_answer(ranked)?.with_screen(lines);
        Ok(if matches!(view, View::Sections(_)) {
            answer.per(self.key())
        } else {
            answer
        })
    }

    /// Puts what names each row's group in the place of `group`.
    pub fn rows_as_answer(&self, ranked: DataFrame) -> Result<Answer> {
        let positions = integers(&ranked, "group")?;
        let groups = || {
            positions
                .iter()
                .flatten()
                .map(|at| &self.groups[at as usize])
        };
        let names = groups()
            .map(|group| group.name.as_str())
            .collect::<Vec<_>>();
        let leading = if self.is_pooled() {
            df!("label" => names, "captures" => groups().map(|group| group.captures.len() as i64).collect::<Vec<_>>())
        } else {
            df!("capture_id" => groups().map(|group| group.captures[0].id.as_str()).collect::<Vec<_>>(), "name" => names)
        };
        let frame = leading
            .and_then(|leading| leading.hstack(ranked.drop("group")?.columns()))
            .map_err(failed)?;
        let why_empty = self.why_empty.clone().filter(|_| frame.height() == 0);
        Ok(Answer::new(frame)?
            .with_notes(self.notes())
            .with_notes(why_empty))
    }

    /// The column of an answer that tells its groups apart.
    pub fn key(&self) -> &'static str {
        if self.is_pooled() {
            "label"
        } else {
            "capture_id"
        }
    }
}

/// Whether a row with a capture's `source` is of a thread trace, and not of a run's other files.
pub fn is_trace(row: Row) -> bool {
    row.integer("waves") > Some(0) || matches!(row.text("source"), Some("ui" | "raw" | "rgp"))
}

fn traces_and_others(catalog: &Catalog) -> Result<(Vec<Capture>, Vec<Capture>)> {
    let sources = collect(
        catalog
            .table(Table::Captures)?
            .select(cols(&["capture_id", "source"])),
    )?;
    let ids: HashSet<_> = rows(&sources)
        .filter(|&row| is_trace(row))
        .filter_map(|row| row.text("capture_id"))
        .collect();
    Ok(catalog
        .captures()?
        .iter()
        .cloned()
        .partition(|capture| ids.contains(capture.id.as_str())))
}

/// What to do, if any of `captures` was converted without one of `tables`.
pub fn left_out(captures: &[Capture], tables: &[Table]) -> Option<String> {
    let lacking = tables.iter().filter(|&&table| {
        captures
            .iter()
            .any(|capture| capture.row_count(table).is_none())
    });
    let names = lacking
        .map(|table| table.name())
        .collect::<Vec<_>>()
        .join(",");
    (!names.is_empty())
        .then(|| format!("tables were left out; convert again with `--tables {names}`"))
}

/// In the order of the values: as numbers if all are, which suits a sweep, and else as text.
pub fn by_label(catalog: &Catalog, captures: Vec<Capture>, key: &str) -> Result<Vec<Group>> {
    let labels = collect(catalog.table(Table::Labels)?)?;
    let with_key = rows(&labels).filter(|row| row.text("key") == Some(key));
    let values: HashMap<_, _> = with_key
        .filter_map(|row| row.text("capture_id").zip(row.text("value")))
        .collect();
    if values.is_empty() {
        let keys: BTreeSet<_> = rows(&labels).filter_map(|row| row.text("key")).collect();
        let hint = if keys.is_empty() {
            format!("Add it with `convert --label {key}=VALUE`")
        } else {
            suggest(key, keys)
        };
        return Err(Error::Query(format!(
            "no selected capture has the label `{key}`. {hint}"
        )));
    }
    let mut members = BTreeMap::<&str, Vec<Capture>>::new();
    for capture in captures {
        if let Some(value) = values.get(capture.id.as_str()) {
            members.entry(value).or_default().push(capture);
        }
    }
    let mut groups: Vec<_> = members
        .into_iter()
        .map(|(name, captures)| Group {
            name: name.into(),
            captures,
        })
        .collect();
    let number = |group: &Group| group.name.parse::<f64>().ok();
    if groups.iter().all(|group| number(group).is_some()) {
        groups.sort_by(|a, b| {
            number(a)
                .unwrap_or_default()
                .total_cmp(&number(b).unwrap_or_default())
        });
    }
    Ok(groups)
}
