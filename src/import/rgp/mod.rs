//! Radeon GPU Profiler captures. Two unrelated containers share the extension; both are read into a
//! [`Profile`].

mod classic;
mod clocks;
mod code;
mod events;
mod file;
mod markers;
mod profile;
mod rdf;
mod spm;
mod trace;

use std::io::{self, Read};

use self::clocks::Calibration;
use self::file::RgpFile;
use self::profile::Profile;
use super::output::Output;
use super::raw::RawOptions;
use crate::model::{Diagnostic, Facts, InputFile, Sink};
use crate::{Error, Result};

pub fn has_rgp_name(file: &InputFile) -> bool {
    file.plain_name().ends_with(".rgp")
}

/// Checks a file of any name: `None` if it is in neither container, and an error if it is in one
/// but is no profile.
pub fn recognise(file: &InputFile) -> Option<Result<()>> {
    let checked = match container(file).ok()? {
        Container::Classic => Ok(()),
        Container::Rdf => RgpFile::open(file).and_then(|source| rdf::check(&source)),
    };
    Some(checked.map_err(refusal(file)))
}

enum Container {
    Classic,
    Rdf,
}

fn container(file: &InputFile) -> io::Result<Container> {
    let mut start = Vec::new();
    file.open()?.take(8).read_to_end(&mut start)?;
    match start.as_slice() {
        start if start.starts_with(classic::MAGIC) => Ok(Container::Classic),
        start if rdf::MAGICS.contains(&start) => Ok(Container::Rdf),
        [] => Err(io::Error::other(
            "the file is empty (0 bytes); the driver did not finish it, so capture again",
        )),
        start if start.len() < 8 => Err(io::Error::other(
            "the file is cut off within its header; copy it again",
        )),
        _ => Err(io::Error::other(
            "this is not an RGP capture: it starts with neither B00P nor AMD_RDF",
        )),
    }
}

/// Makes an I/O error of a failure of the system, and an input error of one of the content.
fn refusal(file: &InputFile) -> impl FnOnce(io::Error) -> Error {
    move |cause| match cause.raw_os_error() {
        Some(_) => Error::io("read", file.path.display())(cause),
        None => Error::input(file.path.display(), cause),
    }
}

fn open(file: &InputFile, out: &mut Output) -> io::Result<(RgpFile, Profile, Vec<spm::SpmChunk>)> {
    let (container, source) = (container(file)?, RgpFile::open(file)?);
    let (profile, counters) = match container {
        Container::Classic => classic::read(&source, out)?,
        Container::Rdf => rdf::read(&source, out)?,
    };
    Ok((source, profile, counters))
}

pub fn import(file: &InputFile, options: &RawOptions, sink: &mut dyn Sink) -> Result<Facts> {
    let mut out = Output::new(sink);
    let (source, profile, counters) = open(file, &mut out).map_err(refusal(file))?;
    if let Some(diagnostic) = profile.unread_chunks_diagnostic() {
        out.report(diagnostic);
    }
    let gpu = profile
        .agents
        .iter()
        .find(|agent| Some(agent.agent_id) == profile.agent_id);
    let clocks = Calibration::new(
        &profile.calibrations,
        profile.cpu_hz,
        gpu.and_then(|gpu| gpu.gpu_hz),
    );
    if clocks.cpu_hz.is_none() && !profile.calibrations.is_empty() {
        let message = "the rate of the CPU's clock was not recorded, so host_ns is null; events \
                       holds the raw ticks";
        out.report(Diagnostic::warning("cpu_rate_unknown", message));
    }
    out.sink.send(profile.agents.clone())?;
    out.sink.send(
        profile
            .calibrations
            .iter()
            .map(|&record| clocks.row(record))
            .collect::<Vec<_>>(),
    )?;
    events::import(&profile, &clocks, &mut out)?;
    spm::import(&source, &counters, &clocks, profile.agent_id, &mut out)?;
    let traced = trace::import(&source, &profile, &clocks, options, &mut out)?;
    out.finish()?;
    Ok(Facts {
        agent_id: profile.agent_id,
        // Mesa's code objects name a stand-in for the chip, so only the container is trusted with
        // it.
        gfx_target: profile.gfx_target,
        gfx_ip: traced.gfx_ip.or(profile.gfx_ip),
        producer: Some(
            traced
                .producer
                .iter()
                .fold(profile.producer, |own, decoder| format!("{own}; {decoder}")),
        ),
        ..Facts::default()
    })
}
