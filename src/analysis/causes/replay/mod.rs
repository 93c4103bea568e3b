//! One pass over the executed instructions, which finds what ended each wait and who held up each
//! barrier. It streams them, a few captures at a time.

mod capture;
mod code;
mod episodes;
mod histogram;
mod profile;
mod queues;

use std::collections::HashMap;

use self::capture::{CaptureReplay, Executed};
pub use self::code::Instruction;
pub use self::profile::{Profile, Skew, TotalBlame};
use crate::Result;
use crate::analysis::shared::frames::capture_position;
use crate::analysis::shared::groups::Group;
use crate::analysis::shared::purge::EagerPurge;
use crate::analysis::shared::scope::Scope;
use crate::catalog::StoredCapture;
use crate::catalog::stream::each_row;
use crate::schema::Table;

/// A batch of captures is closed once it has this many rows in one of these tables.
const BATCH_ROWS: [(Table, u64); 3] = [
    (Table::Code, 20_000),
    (Table::Waves, 50_000),
    (Table::Instructions, 2_000_000),
];

/// A group's position in its scope, and what was found in its captures.
pub type GroupProfile = (usize, Profile);

/// Hands `take` the profile of every group of `scope`, several at a time and in no set order.
pub fn each_profile(
    scope: &Scope,
    mut take: impl FnMut(&[GroupProfile]) -> Result<()>,
) -> Result<()> {
    let mut groups = Vec::from_iter(scope.groups.iter().enumerate());
    groups.sort_by_key(|(_, group)| group.captures.first().map(StoredCapture::file_order));
    let members = groups.into_iter().flat_map(|(position, group)| {
        let mut captures = Vec::from_iter(&group.captures);
        captures.sort_by_key(|capture| capture.file_order());
        captures.into_iter().map(move |capture| (position, capture))
    });
    let members = Vec::from_iter(members);

    let _purge = (batch_length(&members) < members.len()).then(EagerPurge::begin);
    let mut profiles = Vec::<GroupProfile>::new();
    let mut rest = &members[..];
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(batch_length(rest));
        let captures = Vec::from_iter(batch.iter().map(|&(_, capture)| capture));
        for (&(group, _), profile) in batch.iter().zip(replay(scope, &captures)?) {
            match profiles.last_mut() {
                Some((last, pooled)) if *last == group => pooled.merge(profile),
                _ => profiles.push((group, profile)),
            }
        }
        let next_group = rest.first().map(|&(group, _)| group);
        let unfinished = profiles.pop_if(|(group, _)| Some(*group) == next_group);
        take(&profiles)?;
        profiles = Vec::from_iter(unfinished);
    }
    Ok(())
}

fn batch_length(members: &[(usize, &StoredCapture)]) -> usize {
    let length_by = |(table, limit): (Table, u64)| {
        let mut rows = 0_u64;
        let last = members.iter().position(|(_, capture)| {
            rows = rows.saturating_add(capture.row_count(table).unwrap_or(0));
            rows >= limit
        });
        last.map_or(members.len(), |last| last + 1)
    };
    BATCH_ROWS
        .into_iter()
        .map(length_by)
        .fold(members.len(), usize::min)
}

/// The profiles of `captures`, in their order.
fn replay(scope: &Scope, captures: &[&StoredCapture]) -> Result<Vec<Profile>> {
    let groups = captures.iter().map(|&one| Group::of_capture(one.clone()));
    let batch = Scope::of_groups(&scope.catalog, scope.options, groups.collect())?;
    let programs = code::programs(&batch)?.into_iter();
    let (ids, mut replays): (Vec<_>, Vec<_>) = programs
        .map(|(id, program)| (id, CaptureReplay::new(program)))
        .unzip();

    let capture = capture_position(ids.iter().map(String::as_str)).alias("capture");
    let instructions = batch.table(Table::Instructions)?.with_column(capture);
    let columns = [
        "capture",
        "wave_id",
        "code_id",
        "cycle",
        "stall_cycles",
        "duration_cycles",
        "idle_cycles",
    ];
    each_row(instructions, columns, None, |row, _| {
        let [capture, wave_id, code_id, cycle, stall, duration, idle] = row;
        let Some(replay) = replays.get_mut(capture as usize) else {
            return Ok(());
        };
        replay.execute(Executed {
            wave_id,
            code_id,
            cycle,
            stall_cycles: stall,
            duration_cycles: duration,
            idle_cycles: idle,
        })
    })?;

    let mut replays: HashMap<_, _> = ids.into_iter().zip(replays).collect();
    let profile = |capture: &&StoredCapture| match replays.remove(&capture.id) {
        Some(replay) => replay.finish(),
        None => Ok(Profile::default()),
    };
    captures.iter().map(profile).collect()
}
