//! One folder for each input format, with its file-name patterns. Each feeds a [`Sink`](crate::model::Sink).

mod output;
pub mod raw;
pub mod rgp;
pub mod run;
mod seekable;
pub mod ui;
