//! `compare A B`: what changed from one capture to another, for one traced wave.

use polars::prelude::*;

use super::loops;
use super::options::SummaryOptions;
use super::shared::costs::Costs;
use super::shared::facts::{facts, instruction_cycles};
use super::shared::matrix::Matrix;
use super::shared::scope::{Group, Scope, by_label};
use super::shared::screen::{aligned, counted, heading};
use crate::analysis::Answer;
use crate::catalog::Capture;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{Joins, Row, cols, percent, ratio, rows, sorted, stacked};
use crate::schema::{Table, suggest};
use crate::{Error, Result};

/// Rows of each level that a terminal shows unasked.
const SHOWN: usize = 8;
/// `--fail-above` judges by cycles per iteration if the main loop has this share of both sides, and else by lifetime.
const JUDGING_LOOP_PERCENT: f64 = 50.0;
/// The measures of the whole kernel, those two first: the name, the column, and whether to divide it by the waves.
const MEASURES: [(&str, &str, bool); 9] = [
    ("cycles_per_iteration", "cycles_per_iteration", false),
    ("lifetime_cycles_per_wave", "lifetime_cycles", true),
    ("iterations_per_wave", "iterations_per_wave", false),
    ("instructions_per_wave", "instructions", true),
    ("stall_cycles_per_wave", "stall_cycles", true),
    ("idle_cycles_per_wave", "idle_cycles", true),
    ("matrix_simd_percent", "matrix_simd_percent", false),
    ("span_cycles", "span_cycles", false),
    ("waves", "waves", false),
];
const PARTS: [&str; 3] = ["hits", "stall_cycles", "idle_cycles"];

pub fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let sides = options
        .operands
        .iter()
        .map(|operand| side(catalog, operand, options))
        .collect::<Result<_>>()?;
    let scope = Scope::of_groups(catalog, sides, options)?;
    let (costs, matrix) = (Costs::read(&scope)?, Matrix::read(&scope)?);
    let main_loops = loops::main(&scope, &matrix)?.lazy().select(cols(&[
        "group",
        "cycles_per_iteration",
        "iterations_per_wave",
        "share_percent",
    ]));
    let sides = (facts(&scope)?.with(
        instruction_cycles(&collect(costs.by(&["class"]))?),
        &["group"],
    ))
    .with(main_loops, &["group"])
    .with(matrix.use_of_simds(&scope)?, &["group"]);
    let sides = scope.ranked(sides, &[])?;
    warn_of_differences(&scope, &rows(&sides).collect::<Vec<_>>());

    let waves = sides.clone().lazy().select(cols(&["group", "waves"]));
    let by = |level, key| {
        collect(by_item(
            level,
            costs.by(&[key]).with(waves.clone(), &["group"]),
            key,
        ))
    };
    let levels = [
        collect(whole_kernel(&sides)?)?,
        by("class", "class")?,
        by("opcode", "mnemonic")?,
    ];
    let lines = screen(&scope, &levels)?;
    let is_loop_bound =
        rows(&sides).all(|side| side.number("share_percent") >= Some(JUDGING_LOOP_PERCENT));
    let judged = rows(&levels[0]).nth(usize::from(!is_loop_bound));
    let failure = options
        .fail_above
        .zip(judged)
        .and_then(|(limit, judged)| regression(&scope, judged, limit));
    let answer = Answer::collect(stacked(levels.map(IntoLazy::lazy).into())?)?;
    Ok(answer
        .per("level")
        .with_screen(lines)
        .with_notes(scope.notes())
        .with_failure(failure))
}

/// The one capture that `operand` selects or, with `--by`, the captures that have it as their label's value.
fn side(catalog: &Catalog, operand: &str, options: &SummaryOptions) -> Result<Group> {
    let selected = if options.by.is_some() {
        catalog.captures()?.to_vec()
    } else {
        catalog.select(&[operand])?.captures()?.to_vec()
    };
    // A run's other files lie in the same folder as its trace, and so match the same names.
    let has_waves = |capture: &Capture| {
        capture.row_count(Table::Waves) > Some(0) && capture.row_count(Table::Code).is_some()
    };
    let mut traces: Vec<_> = selected.into_iter().filter(has_waves).collect();
    if let Some(key) = &options.by {
        let mut groups = by_label(catalog, traces, key)?;
        let Some(position) = groups.iter().position(|group| group.name == operand) else {
            let hint = suggest(operand, groups.iter().map(|group| group.name.as_str()));
            return Err(Error::Query(format!(
                "no capture with traced waves has the label {key}={operand}. {hint}"
            )));
        };
        return Ok(groups.swap_remove(position));
    }
    // `v1` means the folder of that name, although `v10` contains it.
    let is_named = |capture: &Capture| {
        capture.id == operand
            || format!("/{}/", capture.name).contains(&format!("/{}/", operand.trim_matches('/')))
    };
    if traces.iter().any(is_named) {
        traces.retain(is_named);
    }
    match &traces[..] {
        [only] => Ok(Group::of(only.clone())),
        [] => Err(Error::Query(format!(
            "`{operand}` has no traced waves and code to compare; the summary `quality` says why"
        ))),
        [first, second, ..] => Err(Error::Query(format!(
            "`{operand}` matches {} captures, such as {} ({}) and {} ({}); give an id, or pool them with --by LABEL",
            traces.len(),
            first.name,
            first.id,
            second.name,
            second.id
        ))),
    }
}

fn warn_of_differences(scope: &Scope, sides: &[Row]) {
    let [a, b] = *sides else { return };
    let warn = |what: &str, of: &dyn Fn(Row) -> Option<String>, so: &str| {
        let [a, b] = [a, b].map(|side| of(side).unwrap_or("not known".to_owned()));
        if a != b {
            scope.note(format!("warning: the {what} differs ({a} against {b}){so}"));
        }
    };
    let is_target_known = a.text("gfx_target").and(b.text("gfx_target")).is_some();
    warn(
        "GPU",
        &|side| {
            if is_target_known {
                side.gpu()
            } else {
                side.integer("gfx_ip").map(|ip| format!("gfx{ip}"))
            }
        },
        "",
    );
    warn(
        "kernel",
        &|side| side.text("kernel_name").map(str::to_owned),
        "",
    );
    warn(
        "timing style",
        &|side| side.text("producer").map(str::to_owned),
        ", which can move cycles between stall and idle",
    );
    let iterations = |side: Row| {
        side.number("iterations_per_wave")
            .map(|count| format!("{count:.1}"))
            .or(Some("no loop".into()))
    };
    warn(
        "main loop's count of iterations",
        &iterations,
        ", so an iteration may not be the same work",
    );
    if scope.groups.iter().all(|side| side.captures.len() == 1) {
        scope.note(
            "with one capture a side, a small change may be noise; --by LABEL pools repeated runs",
        );
    }
}

fn with_change(rows: LazyFrame) -> LazyFrame {
    rows.with_column((col("b") - col("a")).alias("change"))
        .with_column(percent("change", "a").alias("change_percent"))
}

fn whole_kernel(sides: &DataFrame) -> Result<LazyFrame> {
    let values = |side: Row| {
        MEASURES.map(|(_, column, per_wave)| {
            Some(side.number(column)? / if per_wave { side.number("waves")? } else { 1.0 })
        })
    };
    let values: Vec<_> = rows(sides).map(values).collect();
    let names = MEASURES.map(|(name, ..)| name);
    let frame = df!("level" => names.map(|_| "kernel"), "item" => names, "a" => values[0], "b" => values[1]);
    Ok(with_change(frame.map_err(failed)?.lazy()))
}

/// Duration plus idle, then [`PARTS`], for one wave. What one side never ran cost it 0.
fn by_item(level: &str, costs: LazyFrame, key: &str) -> LazyFrame {
    let side = |group: i32, name: &str| {
        let parts = PARTS.map(|part| ratio(part, "waves").alias(format!("{name}_{part}")));
        let whole = [
            col(key).alias("item"),
            ratio("total_cycles", "waves").alias(name),
        ];
        costs
            .clone()
            .filter(col("group").eq(lit(group)))
            .select([&whole[..], &parts].concat())
    };
    let or_zero = |name: &str| {
        let columns =
            std::iter::once(name.to_owned()).chain(PARTS.map(|part| format!("{name}_{part}")));
        let never_ran = || col(format!("{name}_hits")).is_null();
        columns
            .map(|column| {
                when(never_ran())
                    .then(lit(0.0))
                    .otherwise(col(&column))
                    .alias(&column)
            })
            .collect::<Vec<_>>()
    };
    let parts = PARTS.into_iter().flat_map(|part| {
        let [a, b] = ["a", "b"].map(|side| col(format!("{side}_{part}")));
        [
            a.clone(),
            b.clone(),
            (b - a).alias(format!("change_{part}")),
        ]
    });
    let both = side(0, "a")
        .joined(side(1, "b"), &["item"], JoinType::Full)
        .with_columns([or_zero("a"), or_zero("b")].concat());
    let both = with_change(both)
        .with_columns([col("change").abs().alias("size"), lit(level).alias("level")]);
    let leading = cols(&["level", "item", "a", "b", "change", "change_percent"]);
    sorted(both, &["-size", "item"]).select([leading, parts.collect()].concat())
}

fn regression(scope: &Scope, judged: Row, limit: f64) -> Option<String> {
    let Some((measure, change)) = judged.text("item").zip(judged.number("change_percent")) else {
        return Some("--fail-above has nothing to judge by: A's waves have no lifetime".to_owned());
    };
    let verdict =
        |word| format!("{measure} changed by {change:+.2}%, which is {word} the limit of {limit}%");
    if change <= limit {
        scope.note(verdict("not above"));
    }
    (change > limit).then(|| verdict("above"))
}

fn screen(scope: &Scope, [kernel, classes, opcodes]: &[DataFrame; 3]) -> Result<Vec<String>> {
    let mut lines: Vec<_> = ["a", "b"]
        .iter()
        .zip(&scope.groups)
        .map(|(side, group)| format!("{side}: {}", heading(scope, group)))
        .collect();
    let measured = collect(
        kernel
            .clone()
            .lazy()
            .filter(col("a").is_not_null().or(col("b").is_not_null())),
    )?;
    lines.push(String::new());
    lines.extend(aligned(
        &measured,
        &[
            vec![col("item").alias("kernel")],
            cols(&["a", "b", "change", "change_percent"]),
        ]
        .concat(),
    )?);
    for (title, items) in [
        ("cycles per wave, by class", classes),
        ("by opcode", opcodes),
    ] {
        let shown = items.head(Some(scope.options.top.unwrap_or(SHOWN)));
        let parts = [
            col("change_stall_cycles").alias("of it stall"),
            col("change_hits").alias("change in hits"),
        ];
        lines.push(String::new());
        lines.extend(aligned(
            &shown,
            &[
                &[col("item").alias(title)],
                &cols(&["a", "b", "change"])[..],
                &parts,
            ]
            .concat(),
        )?);
        if scope.options.top.is_none() && items.height() > SHOWN {
            lines.push(format!(
                "({}: --top N shows N)",
                counted(items.height() - SHOWN, "smaller change")
            ));
        }
    }
    Ok(lines)
}
