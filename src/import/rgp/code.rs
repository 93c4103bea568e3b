//! The ELF files in a capture, tied by their hash to the addresses they were loaded at and to their
//! pipelines.

use std::collections::BTreeMap;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::file::RgpFile;
use super::profile::{LoaderEvent, Pipeline, Profile, damaged_chunk};
use crate::import::output::Output;
use crate::import::raw::{CodeLocation, CodeSource};
use crate::model::Diagnostic;

/// Of all the ELF files together.
const MAX_CODE_BYTES: u64 = 2 << 30;
/// Token streams hold only 48 bits of an address.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// Names a code object after its pipeline or, since few have names, its hash.
pub struct PipelineNames<'a> {
    names: FxHashMap<u128, &'a str>,
    hashes: FxHashMap<u64, u128>,
}

impl<'a> PipelineNames<'a> {
    pub fn new(pipelines: &'a [Pipeline]) -> Self {
        let named = pipelines
            .iter()
            .filter(|pipeline| !pipeline.name.is_empty());
        Self {
            names: named
                .map(|pipeline| (pipeline.hash, pipeline.name.as_str()))
                .collect(),
            hashes: pipelines
                .iter()
                .map(|pipeline| (pipeline.api_hash, pipeline.hash))
                .collect(),
        }
    }

    pub fn of(&self, hash: u128) -> String {
        self.names
            .get(&hash)
            .map_or_else(|| format!("{:016x}", hash as u64), |&name| name.to_owned())
    }

    /// The name of the pipeline that a bind marker names.
    pub fn of_bound(&self, api_hash: u64) -> Option<String> {
        self.hashes.get(&api_hash).map(|&hash| self.of(hash))
    }
}

/// Reads the code objects, and numbers them from 1 in the file's order.
pub fn read(source: &RgpFile, profile: &Profile, out: &mut Output) -> Vec<CodeSource> {
    let (labels, mut addresses) = (
        PipelineNames::new(&profile.pipelines),
        addresses(&profile.loads, out),
    );
    let (mut objects, mut room) = (Vec::new(), MAX_CODE_BYTES);
    for (id, stored) in (1..).zip(&profile.code_objects) {
        let name = format!("code object {id}");
        let Some(left) = room.checked_sub(stored.span.content_size()) else {
            out.report(damaged_chunk(
                name,
                format!(
                    "all code together is past the limit of {} GiB",
                    MAX_CODE_BYTES >> 30
                ),
            ));
            continue;
        };
        room = left;
        let Ok(elf) = source
            .read(stored.span)
            .inspect_err(|cause| out.report(damaged_chunk(&name, cause)))
        else {
            continue;
        };
        let hash = stored.hash.or_else(|| noted_hash(&elf));
        let load_addresses = hash
            .and_then(|hash| addresses.remove(&hash))
            .unwrap_or_default();
        // Graphics shaders all have the same few symbols, such as `_amdgpu_cs_main`.
        let label = hash
            .filter(|_| memmem::find(&elf, b"\0_amdgpu_").is_some())
            .map(|hash| labels.of(hash));
        objects.push(CodeSource {
            id,
            name,
            content: CodeLocation::Memory(elf.into()),
            load_addresses,
            label,
        });
    }
    objects
}

/// The load addresses of each hash. Where an address was used again, the later load counts.
fn addresses(loads: &[LoaderEvent], out: &mut Output) -> FxHashMap<u128, Vec<u64>> {
    let mut loads: Vec<_> = loads.iter().filter(|load| !load.is_unload).collect();
    loads.sort_by_key(|load| load.cpu_ticks);
    let mut latest = BTreeMap::new();
    for load in loads {
        if latest
            .insert(load.address & ADDRESS_MASK, load.hash)
            .is_some_and(|earlier| earlier != load.hash)
        {
            let message = "two code objects were loaded at the same address, one after the other; \
                           waves there are matched to the later one";
            out.report(Diagnostic::info("address_reused", message));
        }
    }
    let mut addresses = FxHashMap::<_, Vec<_>>::default();
    latest
        .into_iter()
        .for_each(|(address, hash)| addresses.entry(hash).or_default().push(address));
    addresses
}

/// The pipeline hash in the ELF file's MessagePack note: the key, then a list of two unsigned
/// integers.
fn noted_hash(elf: &[u8]) -> Option<u128> {
    const KEY: &[u8] = b".internal_pipeline_hash\x92";
    const LAST_FIXINT: u8 = 0x7f;
    const UINT8: u8 = 0xcc;
    const UINT64: u8 = 0xcf;
    let mut rest = &elf[memmem::find(elf, KEY)? + KEY.len()..];
    let mut half = || {
        let (&tag, after) = rest.split_first()?;
        let (start, width) = match tag {
            0..=LAST_FIXINT => (tag.into(), 0),
            UINT8..=UINT64 => (0, 1 << (tag - UINT8)),
            _ => return None,
        };
        let digits;
        (digits, rest) = after.split_at_checked(width)?;
        Some(
            digits
                .iter()
                .fold(start, |value: u128, &digit| value << 8 | u128::from(digit)),
        )
    };
    Some(half()? | half()? << 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_may_be_stored_in_fewer_bytes_than_it_has() {
        assert_eq!(
            noted_hash(b"..\xb7.internal_pipeline_hash\x92\xcd\x12\x34\x05"),
            Some(5 << 64 | 0x1234)
        );
        assert_eq!(noted_hash(b".internal_pipeline_hash\x92\xcf\x12"), None);
    }
}
