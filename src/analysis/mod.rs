//! The named summaries, a file for each: a catalog in, a frame and notes out.
//!
//! Each file declares its [`Summary`]. Nothing here prints: a [`layout::Layout`] only says which
//! form the rows take on a terminal.

pub mod answer;
pub mod causes;
mod classes;
mod clocks;
mod code_diff;
pub mod column;
mod compare;
mod counters;
mod device_counters;
mod dispatches;
mod exposed;
mod gate;
mod hotspots;
pub mod layout;
mod lines;
mod listing;
mod loops;
mod matrix_cycles;
pub mod next;
mod occupancy;
pub mod options;
mod order;
mod overview;
mod pipes;
mod quality;
pub mod regressions;
pub mod runs;
pub mod shared;
mod stacks;
mod states;
pub mod summary;
mod waits;
mod waves;

use std::sync::LazyLock;

pub use self::answer::Answer;
use self::options::SummaryOptions;
use self::summary::Summary;
use crate::catalog::Catalog;
use crate::schema::suggest;
use crate::{Error, Result};

/// All summaries, in the order that `wavelake query --help` lists them.
pub fn summaries() -> &'static [Summary] {
    static ALL: LazyLock<Vec<Summary>> = LazyLock::new(|| {
        TOPICS
            .iter()
            .flat_map(|(_, lists)| lists.concat())
            .collect()
    });
    &ALL
}

/// The broad questions, each with the lists of the summaries that answer it.
const TOPICS: &[(&str, &[&[Summary]])] = &[
    (
        "What is here, and can it be trusted?",
        &[&[overview::OVERVIEW, quality::QUALITY]],
    ),
    (
        "Why is a traced kernel slow?",
        &[causes::SUMMARIES, &[waits::WAITS, exposed::EXPOSED]],
    ),
    (
        "Where in its code does the time go?",
        &[&[
            hotspots::HOTSPOTS,
            lines::LINES,
            loops::LOOPS,
            listing::ISA,
            classes::CLASSES,
            classes::OPCODES,
        ]],
    ),
    (
        "How well does it use the GPU?",
        &[&[
            occupancy::OCCUPANCY,
            pipes::PIPES,
            states::STATES,
            waves::WAVES,
            counters::COUNTERS,
            matrix_cycles::MATRIX_CYCLES,
            clocks::CLOCKS,
        ]],
    ),
    (
        "Where does a whole run's time go?",
        &[
            runs::SUMMARIES,
            &[
                dispatches::DISPATCHES,
                device_counters::DEVICE_COUNTERS,
                stacks::STACKS,
            ],
        ],
    ),
    (
        "What has changed?",
        &[&[compare::COMPARE, regressions::REGRESSIONS]],
    ),
];

impl Summary {
    /// The broad question under which `wavelake query --help` lists it.
    pub fn topic(&self) -> &'static str {
        let lists_it = |lists: &[&[Self]]| lists.concat().iter().any(|it| it.name == self.name);
        let topic = TOPICS.iter().find(|(_, lists)| lists_it(lists));
        topic.map_or("", |(question, _)| question)
    }

    /// Finds a summary by its name, in any letter case and with `_` for `-`.
    pub fn named(name: &str) -> Result<&'static Self> {
        let spelled = name.to_lowercase().replace('_', "-");
        let found = summaries().iter().find(|summary| summary.name == spelled);
        found.ok_or_else(|| {
            let hint = suggest(name, summaries().iter().map(Summary::name));
            Error::Usage(format!("there is no summary `{name}`. {hint}"))
        })
    }

    /// The order of the rows that was asked for, unless `--order-by` has a meaning of its own here.
    fn row_order<'a>(&self, options: &'a SummaryOptions) -> Option<&'a str> {
        options
            .order_by
            .as_deref()
            .filter(|_| !self.flags.contains(&"--order-by"))
    }

    /// Fails if the operands do not suit the summary, or if it would ignore one of the options.
    pub fn check(&self, options: &SummaryOptions) -> Result<()> {
        let name = self.name;
        options.check_values()?;
        if self.operands.len() != options.operands.len() {
            return Err(Error::Usage(match self.operands {
                [] => format!("`{name}` takes no further words; choose captures with --capture"),
                operands => format!("write it as `{name} {}`", operands.join(" ")),
            }));
        }
        if let Some(order) = self.row_order(options) {
            let columns = self.columns(options);
            let names = columns.iter().map(|column| column.name());
            order::check(order, names.chain(options.group_keys()))?;
        }
        let Some(flag) = options.flags().find(|flag| !self.flags.contains(flag)) else {
            return Ok(());
        };
        let levels = self.flags.iter().filter(|own| own.starts_with("--level"));
        let levels = Vec::from_iter(levels.copied()).join(" or ");
        if flag.starts_with("--level") && !levels.is_empty() {
            return Err(Error::Usage(format!("`{name}` takes only {levels}")));
        }
        let takers = summaries()
            .iter()
            .filter(|other| other.flags.contains(&flag));
        let takers = takers.map(Summary::name).collect::<Vec<_>>().join(", ");
        Err(Error::Usage(format!(
            "`{name}` does not take {flag}, which is for {takers}"
        )))
    }
}

impl Catalog {
    /// Runs the summary that `wavelake query` knows by `name`, on the selected captures.
    pub fn summary(&self, name: &str, options: &SummaryOptions) -> Result<Answer> {
        let summary = Summary::named(name)?;
        summary.check(options)?;
        let answer = self.ask(|| (summary.run)(self, options))?;
        let answer = answer.with_declared_columns(&summary.columns(options))?;
        let mut answer = answer.with_label_columns()?.with_notes(self.omissions()?);
        if let Some(order) = summary.row_order(options) {
            answer = answer.ordered_by(order, options.top)?;
        }
        if answer.next_command().is_none() {
            let next = next::usual(summary.name, &answer, self)?;
            answer = answer.with_next_if_any(next);
        }
        match options.top {
            Some(count) => answer.top(count),
            None => Ok(answer),
        }
    }
}
