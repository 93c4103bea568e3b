//! The loop that `--loop` names.

use crate::analysis::loops::{Outline, can_be_found, outlines};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::scope::Scope;
use crate::{Error, Result};

/// The most loops whose addresses an error lists.
const MOST_SUGGESTED: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum LoopChoice {
    Main,
    HeadAt(i64),
}

impl LoopChoice {
    /// `None` without `--loop`.
    pub fn of(options: &SummaryOptions) -> Result<Option<Self>> {
        options.r#loop.as_deref().map(Self::parse).transpose()
    }

    fn parse(text: &str) -> Result<Self> {
        let lowercase = text.trim().to_lowercase();
        let address = match lowercase.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None if lowercase == "main" => return Ok(Self::Main),
            None => lowercase.parse(),
        };
        let address = address.map_err(|_| {
            Error::Usage(format!(
                "--loop takes `main` or the address of a loop's head, such as 0x26cc, and not \
                `{text}`"
            ))
        })?;
        Ok(Self::HeadAt(address as i64))
    }

    pub fn among(self, loops: &[Outline]) -> Option<&Outline> {
        loops.iter().find(|it| match self {
            Self::Main => it.is_main,
            Self::HeadAt(address) => it.head_address == Some(address),
        })
    }

    /// Tells the user if none of the groups with these `loops` has the chosen one.
    pub fn check(self, scope: &Scope, loops: &[Vec<Outline>]) -> Result<()> {
        if loops.is_empty() || loops.iter().any(|own| self.among(own).is_some()) {
            return Ok(());
        }
        let Self::HeadAt(address) = self else {
            scope.note("there is no main loop; the summary `loops` lists those that ran");
            return Ok(());
        };
        let heads = loops.iter().flatten().filter_map(|it| it.head_address);
        let heads = Vec::from_iter(heads.take(MOST_SUGGESTED).map(|it| format!("{it:#x}")));
        Err(Error::Query(match heads.is_empty() {
            true => format!("no loop starts at {address:#x}; none was found at all"),
            false => format!(
                "no loop starts at {address:#x}; there are loops at {}",
                heads.join(", ")
            ),
        }))
    }
}

/// The loops of each group, which is a single capture.
pub fn loops_of_groups(scope: &Scope) -> Result<Vec<Vec<Outline>>> {
    if !scope.catalog.captures()?.iter().all(can_be_found) {
        scope.note("no loops are found where `instructions` was left out by --tables");
    }
    let mut by_capture = outlines(scope)?;
    let own = scope
        .groups
        .iter()
        .map(|it| by_capture.remove(&it.captures[0].id));
    Ok(own.map(Option::unwrap_or_default).collect())
}
