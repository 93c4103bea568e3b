//! The summaries of whole runs.
