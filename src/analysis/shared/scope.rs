//! The captures that a summary covers, and the way from its rows to an answer.
//!
//! A summary adds up whole numbers for each capture, adds those up for each `group`, and only then
//! divides.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::panic::resume_unwind;

use polars::prelude::*;

use super::frames::{FrameSteps, integers, only_if, over, sums};
use super::groups::{Group, by_labels, note_on_unlabelled};
use super::wave_totals::wave_totals;
use super::words::counted;
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::layout::{Layout, RowGroups};
use crate::analysis::options::SummaryOptions;
use crate::catalog::engine::{collect, collect_in_memory, failed};
use crate::catalog::{Catalog, StoredCapture, how_to_add};
use crate::schema::Table;

pub const TRACE_REMEDY: &str = "`rocprofv3 --att` records them, if a wave runs on the compute \
    unit of --att-target-cu. The summary `quality` says what each capture lacks";

/// Which captures a summary has something to say about.
struct Needs<'a> {
    /// It needs rows in one of these tables.
    rows_in: &'a [Table],
    /// These may be empty, but must not have been left out of the conversion.
    converted: &'a [Table],
    /// Whether a capture's stored totals, with its waves and code, will do instead.
    takes_stored_totals: bool,
    /// Whether it is about thread traces, and not about the other files of a run.
    is_for_traces: bool,
    /// What records the rows of the first table.
    remedy: &'a str,
}

/// The captures that one run of a summary covers, in groups, and its notes so far.
#[derive(Clone)]
pub struct Scope<'a> {
    pub catalog: Catalog,
    pub options: &'a SummaryOptions,
    /// The column `group` is a position in this list.
    pub groups: Vec<Group>,
    /// `capture_id` and `group`.
    members: DataFrame,
    /// The members' rows of `captures`.
    captures: DataFrame,
    wave_totals: OnceCell<DataFrame>,
    /// Selected captures of the summary's kind that have nothing in its tables.
    passed_over: usize,
    why_empty: Option<String>,
    notes: RefCell<Vec<String>>,
}

impl<'a> Scope<'a> {
    /// The thread traces with rows in any of `tables`. `remedy` says what records the first.
    pub fn of_traces(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        tables: &[Table],
        remedy: &str,
    ) -> Result<Self> {
        let needs = Needs {
            rows_in: tables,
            converted: &[],
            takes_stored_totals: false,
            is_for_traces: true,
            remedy,
        };
        Self::meeting(catalog, options, needs)
    }

    /// The thread traces whose loops are stored, or can be found.
    pub fn of_loops(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Self> {
        let needs = Needs {
            rows_in: &[Table::Instructions],
            converted: &[Table::Waves, Table::Code],
            takes_stored_totals: true,
            is_for_traces: true,
            remedy: TRACE_REMEDY,
        };
        Self::meeting(catalog, options, needs)
    }

    /// The thread traces with rows in `instructions`.
    pub fn of_instructions(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Self> {
        let needs = Needs {
            rows_in: &[Table::Instructions],
            converted: &[Table::Waves, Table::Code],
            takes_stored_totals: false,
            is_for_traces: true,
            remedy: TRACE_REMEDY,
        };
        Self::meeting(catalog, options, needs)
    }

    /// The captures with rows in a table of a run's files. `remedy` says what records them.
    pub fn of_runs(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        table: Table,
        remedy: &str,
    ) -> Result<Self> {
        let needs = Needs {
            rows_in: &[table],
            converted: &[],
            takes_stored_totals: false,
            is_for_traces: false,
            remedy,
        };
        Self::meeting(catalog, options, needs)
    }

    /// Every selected capture, thread traces first. `--by` pools only the thread traces, if there
    /// are any, since the others would blur their facts.
    pub fn of_all(catalog: &Catalog, options: &'a SummaryOptions) -> Result<Self> {
        let all = catalog.captures()?.iter().cloned();
        let (mut captures, others): (Vec<_>, Vec<_>) = all.partition(StoredCapture::is_trace);
        if options.by.is_none() || captures.is_empty() {
            captures.extend(others);
        }
        let mut scope = Self::of_captures(catalog, options, captures)?;
        scope.why_empty = catalog.why_empty(Table::Waves, TRACE_REMEDY)?;
        Ok(scope)
    }

    fn meeting(catalog: &Catalog, options: &'a SummaryOptions, needs: Needs) -> Result<Self> {
        let needed = [needs.rows_in, needs.converted].concat();
        let meets_needs = |capture: &StoredCapture| {
            if needs.takes_stored_totals && capture.has_stored_totals() {
                return capture.has_waves_and_code();
            }
            needed
                .iter()
                .all(|&table| capture.row_count(table).is_some())
                && needs.rows_in.iter().any(|&table| capture.has_rows(table))
        };
        let all = catalog.captures()?.iter().cloned();
        let (members, mut passed_over): (Vec<_>, Vec<_>) = all.partition(meets_needs);
        passed_over.retain(|capture| capture.is_trace() == needs.is_for_traces);

        let mut scope = Self::of_captures(catalog, options, members)?;
        scope.passed_over = passed_over.len();
        match left_out(&passed_over, &needed) {
            Some(remedy) => scope.note(remedy),
            None => scope.why_empty = catalog.why_empty(needs.rows_in[0], needs.remedy)?,
        }
        Ok(scope)
    }

    /// A group for each capture or, with `--by`, for each value of that label.
    pub fn of_captures(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        captures: Vec<StoredCapture>,
    ) -> Result<Self> {
        let keys = options.group_keys();
        if keys.is_empty() {
            let groups = captures.into_iter().map(Group::of_capture).collect();
            return Self::of_groups(catalog, options, groups);
        }
        let groups = by_labels(&catalog.labels()?, &captures, &keys)?;
        let unlabelled = note_on_unlabelled(captures.len(), &groups, &keys);
        let scope = Self::of_groups(catalog, options, groups)?;
        unlabelled.into_iter().for_each(|note| scope.note(note));
        Ok(scope)
    }

    /// A capture may be in several of `groups`.
    pub fn of_groups(
        catalog: &Catalog,
        options: &'a SummaryOptions,
        groups: Vec<Group>,
    ) -> Result<Self> {
        let (mut ids, mut positions, mut distinct) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (position, group) in (0_i32..).zip(&groups) {
            for capture in &group.captures {
                ids.push(capture.id.as_str());
                positions.push(position);
                distinct.insert((&capture.name, &capture.id), capture.clone());
            }
        }
        let catalog = catalog.of(distinct.into_values().collect());
        Ok(Self {
            members: df!("capture_id" => ids, "group" => positions).map_err(failed)?,
            captures: collect(catalog.table(Table::Captures)?)?,
            catalog,
            options,
            groups,
            wave_totals: OnceCell::new(),
            passed_over: 0,
            why_empty: None,
            notes: RefCell::default(),
        })
    }

    /// Some of the same captures in other groups, with the wave totals that were read already.
    pub fn regrouped(&self, options: &'a SummaryOptions, groups: Vec<Group>) -> Result<Self> {
        let mut scope = Self::of_groups(&self.catalog, options, groups)?;
        if let Some(totals) = self.wave_totals.get() {
            let members = scope.table(Table::Captures)?.select_named(&["capture_id"]);
            let totals = totals.clone().lazy();
            scope.wave_totals = collect(totals.inner_join_using(members, &["capture_id"]))?.into();
        }
        Ok(scope)
    }

    pub fn is_pooled(&self) -> bool {
        self.options.by.is_some()
    }

    /// The column of an answer that tells its groups apart.
    pub fn group_key(&self) -> &'static [&'static str] {
        if self.is_pooled() {
            &["label"]
        } else {
            &["capture_id"]
        }
    }

    /// A column for a terminal: the start of `kernel_name`, in groups with several kernels.
    pub fn kernel_if_several(&self) -> Result<Expr> {
        const SHOWN_CHARACTERS: i32 = 12;
        let name = || col("kernel_name");
        let has_several = over(name().min().neq(name().max()), self.group_key())?;
        Ok(only_if(has_several, name().str().head(lit(SHOWN_CHARACTERS))).alias("kernel"))
    }

    /// Adds a note to the answer, unless it has the same one already.
    pub fn note(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.notes.borrow_mut());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The notes that [`Self::note`] added.
    pub fn into_own_notes(self) -> Vec<String> {
        self.notes.into_inner()
    }

    /// The notes so far, after one on partial captures if there are any.
    pub fn notes(&self) -> Result<Vec<String>> {
        let captures = self.catalog.captures()?.iter();
        let partial = captures.filter(|capture| capture.is_partial()).count();
        let mut notes = self.notes.borrow().clone();
        if partial > 0 {
            let captures = counted(partial, "capture");
            notes.insert(
                0,
                format!("data was lost in {captures}, as `quality` details"),
            );
        }
        Ok(notes)
    }

    pub fn table(&self, table: Table) -> Result<LazyFrame> {
        match table {
            Table::Captures => Ok(self.captures.clone().lazy()),
            _ => self.catalog.table(table),
        }
    }

    /// A catalog of the captures that `rows` name in their column `capture_id`.
    pub fn captures_in(&self, rows: &DataFrame) -> Result<Catalog> {
        let ids = rows
            .column("capture_id")
            .and_then(Column::str)
            .map_err(failed)?;
        let ids: HashSet<_> = ids.iter().flatten().collect();
        let captures = self.catalog.captures()?.iter();
        let named = captures.filter(|capture| ids.contains(capture.id.as_str()));
        Ok(self.catalog.of(named.cloned().collect()))
    }

    /// Adds `group` to rows that have `capture_id`.
    pub fn with_group(&self, rows: LazyFrame) -> LazyFrame {
        rows.inner_join_using(self.members.clone().lazy(), &["capture_id"])
    }

    /// Works out `figures` for each group, from rows that have `capture_id`.
    pub fn per_group(&self, rows: LazyFrame, figures: impl AsRef<[Expr]>) -> LazyFrame {
        self.with_group(rows).aggregate(&["group"], figures)
    }

    /// The rows of [`wave_totals`], which are worked out once.
    pub fn wave_totals(&self) -> Result<LazyFrame> {
        Ok(self.wave_total_rows()?.clone().lazy())
    }

    /// The rows of [`Self::wave_totals`].
    pub fn wave_total_rows(&self) -> Result<&DataFrame> {
        if let Some(totals) = self.wave_totals.get() {
            return Ok(totals);
        }
        let totals = collect(wave_totals(&self.catalog)?)?;
        Ok(self.wave_totals.get_or_init(|| totals))
    }

    /// The sums of some columns of [`wave_totals`], for each group.
    pub fn group_totals(&self, columns: &[&str]) -> Result<LazyFrame> {
        Ok(self.per_group(self.wave_totals()?, sums(columns)))
    }

    /// Runs `plan`, and orders its rows by group and then by `order`.
    pub fn ranked(&self, plan: LazyFrame, order: &[&str]) -> Result<DataFrame> {
        collect(by_group(plan, order))
    }

    /// Like [`Self::ranked`], for a plan that needs only stored totals where captures have them.
    /// Those are few rows, so the engine's start is most of the cost.
    pub fn ranked_totals(&self, plan: LazyFrame, order: &[&str]) -> Result<DataFrame> {
        let mut traces = self.catalog.captures()?.iter().filter(|one| one.is_trace());
        if traces.all(StoredCapture::has_stored_totals) {
            collect_in_memory(by_group(plan, order))
        } else {
            collect(by_group(plan, order))
        }
    }

    /// Runs two parts of a summary at the same time. The notes of `first` come first.
    pub fn side_by_side<A, B: Send>(
        &self,
        first: impl FnOnce(&Scope) -> Result<A>,
        second: impl FnOnce(&Scope) -> Result<B> + Send,
    ) -> Result<(A, B)> {
        // Read before the copy is made, so that both parts share them.
        _ = self.wave_totals()?;
        let copy = self.clone();
        std::thread::scope(|threads| {
            let running = threads.spawn(move || (second(&copy), copy.into_own_notes()));
            let first = first(self);
            let (second, notes) = running.join().unwrap_or_else(|panic| resume_unwind(panic));
            notes.into_iter().for_each(|note| self.note(note));
            Ok((first?, second?))
        })
    }

    /// Makes the answer from rows that have `group`.
    pub fn answer(&self, rows: DataFrame, layout: Layout) -> Result<Answer> {
        let of_row = group_positions(&rows)?;
        self.note_unlisted(&of_row);
        let why_empty = self.why_empty.clone().filter(|_| of_row.is_empty());

        let mut answer = Answer::new(self.with_group_names(&rows)?)?;
        if matches!(layout, Layout::TablePerGroup(_)) {
            answer = answer.with_top_per(self.group_key());
        }
        let names = self.groups.iter().map(|group| group.name.clone()).collect();
        answer.groups = RowGroups {
            label_keys: self
                .options
                .group_keys()
                .into_iter()
                .map(str::to_owned)
                .collect(),
            names,
            of_row,
        };
        Ok(answer
            .with_layout(layout)
            .with_notes(self.notes()?)
            .with_notes(why_empty))
    }

    fn note_unlisted(&self, of_row: &[usize]) {
        let listed = of_row.iter().collect::<HashSet<_>>().len();
        let without_rows = if self.is_pooled() {
            0
        } else {
            self.groups.len() - listed
        };
        let unlisted = self.passed_over + without_rows;
        if unlisted > 0 && listed > 0 {
            let captures = counted(unlisted, "capture");
            self.note(format!("left out, with nothing to list here: {captures}"));
        }
    }

    /// Adds the columns that name each row's `group`.
    pub fn with_group_names(&self, rows: &DataFrame) -> Result<DataFrame> {
        let names: Vec<_> = self.groups.iter().map(|group| group.name.text()).collect();
        let frame = if self.is_pooled() {
            let counts = self.groups.iter().map(|group| group.captures.len() as i64);
            df!("label" => names, "captures" => counts.collect::<Vec<_>>())
        } else {
            let ids = self
                .groups
                .iter()
                .map(|group| group.captures[0].id.as_str());
            df!("capture_id" => ids.collect::<Vec<_>>(), "name" => names)
        };
        // Rows that are taken share their text.
        let of_row = group_positions(rows)?.into_iter().map(|at| at as IdxSize);
        let frame =
            frame.and_then(|frame| frame.take(&IdxCa::from_vec("".into(), of_row.collect())));
        // The rows of single captures may have their `capture_id` already.
        let figures = rows.drop_many(self.group_key().iter().copied());
        frame
            .and_then(|names| names.hstack(figures.columns()))
            .map_err(failed)
    }
}

fn group_positions(rows: &DataFrame) -> Result<Vec<usize>> {
    let positions = integers(rows, "group")?;
    Ok(positions
        .into_no_null_iter()
        .map(|position| position as usize)
        .collect())
}

/// What to do, if any of `captures` was converted without one of `tables`.
pub fn left_out(captures: &[StoredCapture], tables: &[Table]) -> Option<String> {
    let is_lacking = |&&table: &&Table| captures.iter().any(|one| one.lacks(table));
    let lacking: Vec<_> = tables.iter().filter(is_lacking).copied().collect();
    (!lacking.is_empty()).then(|| format!("tables were left out; {}", how_to_add(&lacking)))
}

fn by_group(plan: LazyFrame, order: &[&str]) -> LazyFrame {
    plan.order_by(&[&["group"], order].concat())
}
