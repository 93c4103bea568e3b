//! End-to-end tests, which run the real binary. They are one crate, since each crate links Polars.

#[path = "../generator/mod.rs"]
mod generator;
mod harness;

mod activity;
mod batches;
#[cfg(feature = "query")]
mod causes;
mod convert;
mod converter_api;
#[cfg(feature = "query")]
mod export;
#[cfg(feature = "query")]
mod findings;
#[cfg(feature = "query")]
mod gate;
mod integrity;
#[cfg(feature = "query")]
mod isa;
mod lake;
mod layers;
mod long_waves;
mod nightly;
#[cfg(feature = "query")]
mod occupancy;
mod pc_samples;
mod project;
mod pytorch;
#[cfg(feature = "query")]
mod query;
mod raw;
mod raw_damage;
#[cfg(feature = "query")]
mod regressions;
mod releases;
#[cfg(feature = "query")]
mod report;
mod rgp;
mod rocprof_compute;
mod run_files;
#[cfg(feature = "query")]
mod run_gate;
mod run_links;
mod run_oddities;
#[cfg(feature = "query")]
mod run_summaries;
#[cfg(feature = "query")]
mod summaries;
#[cfg(feature = "query")]
mod summaries_across;
#[cfg(feature = "query")]
mod terminal;
mod totals;
mod ui;
mod ui_damage;
mod upgrade;
