//! The flags that say how raw traces are read.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{Converter, Timing};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Raw traces")]
pub struct RawArgs {
    /// Report barriers and wave ends as this release of AMD's decoder does. With 0.1.7 a barrier
    /// can be two rows
    #[arg(long, value_name = "RELEASE", default_value = "0.1.6", value_parser = timing())]
    timing: Timing,

    /// Where a code object was loaded, for a trace that does not say, such as 1=0x7f43d1310000. May
    /// be repeated
    #[arg(long, value_name = "ID=ADDRESS", value_parser = load_address)]
    load_address: Vec<(u64, u64)>,

    /// The llvm-objdump that gives instructions their text [default: found on PATH or under ROCm]
    #[arg(long, value_name = "PATH", value_parser = program)]
    objdump: Option<PathBuf>,

    /// Names of the counters sampled in the trace, in the order given to --att-perfcounters
    #[arg(long, value_name = "A,B")]
    counter_names: Vec<String>,
}

impl RawArgs {
    pub fn apply(&self, converter: Converter) -> Converter {
        // rocprofv3 takes the list with spaces or commas.
        let names = self
            .counter_names
            .iter()
            .flat_map(|list| list.split(|c: char| c == ',' || c.is_whitespace()));
        let converter = converter
            .timing(self.timing)
            .counter_names(names.filter(|name| !name.is_empty()));
        let converter = self.objdump.iter().fold(converter, Converter::objdump);
        self.load_address
            .iter()
            .fold(converter, |converter, &(id, address)| {
                converter.load_address(id, address)
            })
    }
}

fn timing() -> impl TypedValueParser<Value = Timing> {
    PossibleValuesParser::new(["0.1.6", "0.1.7"]).map(|name| {
        if name == "0.1.6" {
            Timing::V016
        } else {
            Timing::V017
        }
    })
}

fn load_address(text: &str) -> Result<(u64, u64), &'static str> {
    let number = |text: &str| match text.trim().to_ascii_lowercase().strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.trim().parse().ok(),
    };
    let pair = text
        .split_once('=')
        .and_then(|(id, address)| number(id).zip(number(address)));
    pair.ok_or(
        "give the id in the code object's file name, then its address in decimal or with \
                0x, as in 1=0x7f430000",
    )
}

fn program(text: &str) -> Result<PathBuf, String> {
    let started = Command::new(text)
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    started
        .map(|_| text.into())
        .map_err(|error| format!("it cannot be run ({error})"))
}
