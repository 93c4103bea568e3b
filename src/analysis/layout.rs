//! The forms that an answer can take on a terminal. `render` draws them.

use polars::prelude::{DataFrame, Expr, nth};

use super::shared::words::counted;

/// Which of an answer's columns a terminal shows, and in what arrangement.
#[derive(Clone, Debug)]
pub enum Layout {
    /// One table of all columns but the `hidden` ones, under their full names. The values of the
    /// `title` columns are printed once, above the rows that share them.
    Table {
        title: &'static [&'static str],
        hidden: Vec<&'static str>,
    },
    /// One narrow table of these columns, each row after the name of its group.
    RowPerGroup(Vec<Expr>),
    /// A narrow table of these columns for each group.
    TablePerGroup(Vec<Expr>),
    /// One narrow table of these columns.
    Narrow(Vec<Expr>),
    /// Titled parts, one below the other, which bring their own rows and text.
    Sections(Vec<Section>),
    /// The findings of `quality`, with their messages wrapped.
    Checks,
    /// The screen of `compare`.
    Comparison(ComparisonDetails),
    /// A line for each stack, as flame-graph tools read it.
    FoldedStacks,
    /// The screen of `overview` for a single thread trace.
    Overview(Box<OverviewDetails>),
}

impl Layout {
    /// Every column, with no title.
    pub const PLAIN: Self = Self::Table {
        title: &[],
        hidden: Vec::new(),
    };

    /// Every column, under a title for each capture.
    pub const TITLED_BY_CAPTURE: Self = Self::Table {
        title: &["name", "capture_id"],
        hidden: Vec::new(),
    };
}

/// A part of a screen: a title, which may be empty, above tables and text.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Block {
    /// Wrapped text after a label, which may be empty. A section's texts start in one column.
    Text { label: String, text: String },
    /// A narrow table of these columns. It shows `usual_rows`, unless `--top` is given.
    Table {
        rows: DataFrame,
        columns: Vec<Expr>,
        usual_rows: usize,
    },
}

impl Section {
    pub fn titled(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            blocks: Vec::new(),
        }
    }

    /// Appends a [`Block::Text`].
    pub fn text(mut self, label: impl Into<String>, text: impl Into<String>) -> Self {
        let (label, text) = (label.into(), text.into());
        self.blocks.push(Block::Text { label, text });
        self
    }

    /// Appends a [`Block::Table`].
    pub fn table(mut self, rows: DataFrame, columns: Vec<Expr>, usual_rows: usize) -> Self {
        self.blocks.push(Block::Table {
            rows,
            columns,
            usual_rows,
        });
        self
    }
}

/// What the screen of `overview` shows beside the answer's first row, which is the thread trace's.
#[derive(Clone, Debug)]
pub struct OverviewDetails {
    /// The main loop's row of `loops`, or no row.
    pub main_loop: DataFrame,
    /// Whether the capture has stored totals or `instructions`, without which no loop is found.
    pub has_instructions: bool,
    /// The rows of `classes`.
    pub classes: DataFrame,
    /// The rows of `hotspots`, and which of their columns to show.
    pub hotspots: DataFrame,
    pub hotspot_columns: Vec<Expr>,
}

/// What the screen of `compare` shows beside the answer's rows.
#[derive(Clone, Debug)]
pub struct ComparisonDetails {
    pub sides: [GroupName; 2],
}

/// What a group of captures is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupName {
    Capture {
        id: String,
        name: String,
    },
    /// The captures that have the same value of each key of `--by`.
    Label {
        /// Each key with its value.
        labels: Vec<(String, String)>,
        captures: usize,
    },
}

impl GroupName {
    /// The capture's name, or the labels' values with slashes between.
    pub fn text(&self) -> String {
        match self {
            Self::Capture { name, .. } => name.clone(),
            Self::Label { labels, .. } => {
                Vec::from_iter(labels.iter().map(|(_, value)| value.as_str())).join("/")
            }
        }
    }

    /// Such as `gemm (4f2a…)` or `config=fp16 (3 captures)`.
    pub fn heading(&self) -> String {
        match self {
            Self::Capture { id, name } => format!("{name} ({id})"),
            Self::Label { labels, captures } => {
                let labels = labels.iter().map(|(key, value)| format!("{key}={value}"));
                let labels = Vec::from_iter(labels).join(" ");
                format!("{labels} ({})", counted(captures, "capture"))
            }
        }
    }

    pub fn labels(&self) -> &[(String, String)] {
        match self {
            Self::Capture { .. } => &[],
            Self::Label { labels, .. } => labels,
        }
    }
}

/// The groups that an answer's rows belong to.
#[derive(Clone, Debug, Default)]
pub struct RowGroups {
    /// The keys of the groups' labels.
    pub label_keys: Vec<String>,
    /// The summary's groups, also those without a row.
    pub names: Vec<GroupName>,
    /// For each row, its group's position in `names`.
    pub of_row: Vec<usize>,
}

/// The columns of `count` labels, which are an answer's last. They are taken by their position,
/// since a label's key could read as a pattern.
pub fn label_columns(count: usize) -> Vec<Expr> {
    (-(count as i64)..0)
        .map(|position| nth(position).as_expr())
        .collect()
}

/// Such as `870 ns` or `1.23 ms`. A narrow table writes its columns of nanoseconds so.
pub fn duration(ns: f64) -> String {
    const UNITS: [(f64, &str); 3] = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    match UNITS.iter().find(|(size, _)| ns.abs() >= *size) {
        Some((size, unit)) => format!("{:.2} {unit}", ns / size),
        None => format!("{ns:.0} ns"),
    }
}
