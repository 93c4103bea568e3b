//! One folder for each input format, with its file-name patterns. Each feeds a [`Sink`](crate::model::Sink).

pub mod raw;
pub mod ui;
