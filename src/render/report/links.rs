//! Links into a capture's page. script/route.js and script/listing.js follow them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;

use crate::catalog::StoredCapture;

/// The id of a capture's page.
pub fn anchor(capture: &StoredCapture) -> String {
    format!("capture-{}", capture.id)
}

/// A source line, as links and the rows of the listing name it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineKey {
    /// The position in [`Links::files`].
    pub file: usize,
    pub line: i64,
}

impl fmt::Display for LineKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// Makes the links into one page.
pub struct Links {
    anchor: String,
    /// The source files that the page shows.
    pub files: Vec<String>,
    /// The time that the axis of a run calls 0.
    origin: i64,
    linked: RefCell<BTreeSet<i64>>,
}

impl Links {
    pub fn to(capture: &StoredCapture) -> Self {
        Self {
            anchor: anchor(capture),
            files: Vec::new(),
            origin: 0,
            linked: RefCell::default(),
        }
    }

    pub fn with_files(self, files: Vec<String>) -> Self {
        Self { files, ..self }
    }

    pub fn with_origin(self, origin: i64) -> Self {
        Self { origin, ..self }
    }

    /// Leads to a run's timeline, zoomed to `length` nanoseconds from `begin`.
    pub fn time(&self, begin: i64, length: i64) -> String {
        let from = begin.saturating_sub(self.origin);
        format!(
            "{}&from={from}&length={length}",
            self.with("part", "timeline")
        )
    }

    pub fn instruction(&self, code_id: i64) -> String {
        self.linked.borrow_mut().insert(code_id);
        self.with("code", code_id)
    }

    /// Whether a link leads to the instruction, so that the listing should keep it.
    pub fn leads_to(&self, code_id: i64) -> bool {
        self.linked.borrow().contains(&code_id)
    }

    /// `None` if the page does not show the file.
    pub fn line_key(&self, file: Option<&str>, line: Option<i64>) -> Option<LineKey> {
        let file = self.files.iter().position(|shown| Some(&**shown) == file)?;
        Some(LineKey { file, line: line? })
    }

    /// A link that sets one parameter of the page.
    pub fn with(&self, key: &str, value: impl fmt::Display) -> String {
        format!("#{}?{key}={value}", self.anchor)
    }
}
