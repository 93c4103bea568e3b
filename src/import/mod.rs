//! The readers of input formats. Each feeds a [`Sink`](crate::model::Sink).
//!
//! A format whose every file is a capture is listed in [`standalone`], and one that holds a
//! profiled process's records in [`run::formats`].

mod output;
pub mod raw;
pub mod rgp;
pub mod run;
mod seekable;
mod source;
pub mod standalone;
pub mod ui;
