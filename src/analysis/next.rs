//! The command that is worth running after a summary.

/// The arguments of a further `wavelake query` on the same dataset and selection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NextCommand {
    /// The summary's name, then its operands and options.
    pub words: Vec<String>,
    /// The id of the one capture to run it on, in place of the selection.
    pub capture_id: Option<String>,
}

impl NextCommand {
    pub(crate) fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            capture_id: None,
        }
    }

    pub(crate) fn on_capture(self, id: &str) -> Self {
        Self {
            capture_id: Some(id.to_owned()),
            ..self
        }
    }
}
