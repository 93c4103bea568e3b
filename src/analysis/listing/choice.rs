//! The loops of a listing, and the one that `--loop` names.

use std::collections::HashMap;

use crate::analysis::loops::{Outline, can_be_found, outlines};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::groups::Group;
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

    /// Whether some capture has the chosen loop. If none has, it tells the user.
    pub fn check(self, scope: &Scope, loops: &Loops) -> Result<bool> {
        if scope.groups.is_empty() || loops.each(scope).any(|own| self.among(own).is_some()) {
            return Ok(!scope.groups.is_empty());
        }
        let Self::HeadAt(address) = self else {
            scope.note("there is no main loop; the summary `loops` lists those that ran");
            return Ok(false);
        };
        let heads = loops.each(scope).flatten().filter_map(|it| it.head_address);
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

/// The loops of the captures that are listed.
pub struct Loops(HashMap<String, Vec<Outline>>);

impl Loops {
    pub fn read(scope: &Scope) -> Result<Self> {
        if !scope.catalog.captures()?.iter().all(can_be_found) {
            scope.note("no loops are found where `instructions` was left out by --tables");
        }
        outlines(scope).map(Self)
    }

    /// Those of a group, which is a single capture.
    pub fn of(&self, group: &Group) -> &[Outline] {
        self.0.get(&group.captures[0].id).map_or(&[], Vec::as_slice)
    }

    fn each(&self, scope: &Scope) -> impl Iterator<Item = &[Outline]> {
        scope.groups.iter().map(|group| self.of(group))
    }
}
