//! `compare A B`: what changed from one capture to another, for one traced wave.

mod changes;

use polars::prelude::*;

use self::changes::{Change, ItemCost, Pair, Side};
use super::answer::Answer;
use super::column::{Columns, columns};
use super::layout::{ComparisonDetails, Layout};
use super::loops;
use super::options::SummaryOptions;
use super::shared::costs::Costs;
use super::shared::facts::{facts, instruction_cycles};
use super::shared::frames::FrameSteps;
use super::shared::groups::{Group, by_label};
use super::shared::matrix::MatrixWork;
use super::shared::scope::Scope;
use super::shared::words::gpu_name;
use super::summary::Summary;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::records::records;
use crate::schema::suggest;
use crate::{Error, Result};

pub const COMPARE: Summary = Summary {
    name: "compare",
    question: "What changed from capture A to capture B",
    operands: &["A", "B"],
    flags: &["--by", "--fail-above"],
    columns: |_| [CHANGE].concat(),
    run,
};

const CHANGE: Columns = columns! {
    /// `kernel`, `class` or `opcode`.
    level: String,
    /// A figure of the whole kernel, or the class or mnemonic.
    item: String,
    /// A's figure. For a class or an opcode it is the total cycles of one traced wave.
    a: Float64,
    /// B's figure.
    b: Float64,
    /// B minus A.
    change: Float64,
    /// The change, as a share of A. Null if A is 0.
    change_percent: Float64,
    /// For a class or an opcode, its executions in one wave of A.
    a_hits: Float64,
    /// The same in B.
    b_hits: Float64,
    /// B minus A.
    change_hits: Float64,
    /// Its stall in one wave of A.
    a_stall_cycles: Float64,
    /// The same in B.
    b_stall_cycles: Float64,
    /// B minus A.
    change_stall_cycles: Float64,
    /// Its idle time in one wave of A.
    a_idle_cycles: Float64,
    /// The same in B.
    b_idle_cycles: Float64,
    /// B minus A.
    change_idle_cycles: Float64,
};

/// The gate judges by cycles per iteration if the main loop has this share of both sides.
const JUDGING_LOOP_PERCENT: f64 = 50.0;

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let groups = options
        .operands
        .iter()
        .map(|operand| side(catalog, operand, options));
    let scope = Scope::of_groups(catalog, options, groups.collect::<Result<_>>()?)?;
    let (costs, matrix) = (Costs::read(&scope)?, MatrixWork::read(&scope)?);
    let by_item = |key| scope.ranked(costs.by(&[key]).with_column(col(key).alias("item")), &[]);
    let (classes, opcodes) = (by_item("class")?, by_item("mnemonic")?);
    let main_loops = loops::main_loops(&scope, loops::find(&scope, &matrix)?)?;
    let of_loop = [
        "group",
        "cycles_per_iteration",
        "iterations_per_wave",
        "share_percent",
    ];
    let sides = facts(&scope)?
        .left_join_using(instruction_cycles(&classes), &["group"])
        .left_join_using(main_loops.lazy().select_named(&of_loop), &["group"])
        .left_join_using(matrix.use_of_simds(&scope)?, &["group"]);
    let sides = scope.ranked(sides, &[])?;
    let sides: Vec<Side> = records(&sides)?;
    let sides = [&sides[0], &sides[1]];
    warn_of_differences(&scope, sides);

    let mut rows = changes::of_kernel(sides);
    let is_loop_bound = sides
        .iter()
        .all(|side| side.share_percent >= Some(JUDGING_LOOP_PERCENT));
    let judged = &rows[usize::from(!is_loop_bound)];
    let failure = options
        .fail_above
        .and_then(|limit| regression(&scope, judged, limit));
    for (level, costs) in [("class", &classes), ("opcode", &opcodes)] {
        let costs: Vec<ItemCost> = records(costs)?;
        let (a, b) = costs.split_at(costs.partition_point(|cost| cost.group == 0));
        rows.extend(changes::of_items(level, sides, [a, b]));
    }
    let details = ComparisonDetails {
        sides: [0, 1].map(|side| scope.groups[side].name.clone()),
    };
    Ok(Answer::new(to_frame(&rows)?)?
        .with_top_per(&["level"])
        .with_layout(Layout::Comparison(details))
        .with_notes(scope.notes()?)
        .with_failure(failure))
}

fn to_frame(rows: &[Change]) -> Result<DataFrame> {
    let texts = |name: &str, text: for<'a> fn(&Change<'a>) -> &'a str| {
        Column::new(name.into(), rows.iter().map(text).collect::<Vec<_>>())
    };
    let mut columns = vec![
        texts("level", |row| row.level),
        texts("item", |row| row.item),
    ];
    let mut add_pair = |suffix: &str, pair: fn(&Change) -> Pair| {
        let mut add = |name: &str, figure: fn(Pair) -> Option<f64>| {
            let figures: Vec<_> = rows.iter().map(pair).map(figure).collect();
            columns.push(Column::new(format!("{name}{suffix}").into(), figures));
        };
        add("a", |pair| pair.a);
        add("b", |pair| pair.b);
        add("change", Pair::change);
        add("change_percent", Pair::change_percent);
    };
    add_pair("", |row| row.value);
    add_pair("_hits", |row| row.hits);
    add_pair("_stall_cycles", |row| row.stall_cycles);
    add_pair("_idle_cycles", |row| row.idle_cycles);
    DataFrame::new(rows.len(), columns).map_err(failed)
}

/// The one capture that `operand` selects or, with `--by`, those that have it as their label.
fn side(catalog: &Catalog, operand: &str, options: &SummaryOptions) -> Result<Group> {
    if let Some(key) = &options.by {
        let traces = catalog
            .captures()?
            .iter()
            .filter(|capture| capture.has_waves_and_code());
        let mut groups = by_label(catalog, traces.cloned().collect(), key)?;
        return match groups
            .iter()
            .position(|group| group.name.as_str() == operand)
        {
            Some(position) => Ok(groups.swap_remove(position)),
            None => {
                let hint = suggest(operand, groups.iter().map(|group| group.name.as_str()));
                Err(Error::Query(format!(
                    "no capture with traced waves has the label {key}={operand}. {hint}"
                )))
            }
        };
    }
    match &catalog.traces_named(operand)?[..] {
        [only] => Ok(Group::of_capture(only.clone())),
        [] => Err(Error::Query(format!(
            "`{operand}` has no traced waves and code to compare; the summary `quality` says why"
        ))),
        all @ [first, second, ..] => Err(Error::Query(format!(
            "`{operand}` matches {} captures, such as {} ({}) and {} ({}); give an id, or pool \
            them with --by LABEL",
            all.len(),
            first.name,
            first.id,
            second.name,
            second.id
        ))),
    }
}

fn warn_of_differences(scope: &Scope, sides: [&Side; 2]) {
    let warn = |what: &str, values: [Option<String>; 2], consequence: &str| {
        let [a, b] = values.map(|value| value.unwrap_or("not known".to_owned()));
        if a != b {
            scope.note(format!(
                "warning: the {what} differs ({a} against {b}){consequence}"
            ));
        }
    };
    // A target and a generation are not told apart.
    let has_targets = sides.iter().all(|side| side.gfx_target.is_some());
    let gpu = |side: &Side| gpu_name(side.gfx_target.filter(|_| has_targets), side.gfx_ip);
    warn("GPU", sides.map(gpu), "");
    warn(
        "kernel",
        sides.map(|side| side.kernel_name.map(str::to_owned)),
        "",
    );
    warn(
        "timing style",
        sides.map(|side| side.producer.map(str::to_owned)),
        ", which can move cycles between stall and idle",
    );
    let iterations = |side: &Side| match side.iterations_per_wave {
        Some(count) => Some(format!("{count:.1}")),
        None => Some("no loop".to_owned()),
    };
    warn(
        "main loop's count of iterations",
        sides.map(iterations),
        ", so an iteration may not be the same work",
    );
    if scope.groups.iter().all(|side| side.captures.len() == 1) {
        scope.note(
            "with one capture a side, a small change may be noise; --by LABEL pools repeated runs",
        );
    }
}

fn regression(scope: &Scope, judged: &Change, limit: f64) -> Option<String> {
    let Some(change) = judged.value.change_percent() else {
        return Some("--fail-above has nothing to judge by: A's waves have no lifetime".to_owned());
    };
    let measure = judged.item;
    let verdict =
        |word| format!("{measure} changed by {change:+.2}%, which is {word} the limit of {limit}%");
    if change <= limit {
        scope.note(verdict("not above"));
    }
    (change > limit).then(|| verdict("above"))
}
