//! Which kernels ran: joins the ids of `occupancy.json` to the headers of `code.json`.

use std::collections::{BTreeMap, BTreeSet};

use super::listing::{CodeListing, FunctionHeader};
use super::occupancy::{OccupancyFile, is_name, placeholder};
use crate::model::Kernel;

/// The kernels in the order of their ids. Sets `kernel_id` in the listing's code.
pub fn resolve(occupancy: &OccupancyFile, listing: &mut CodeListing) -> Vec<Kernel> {
    let started: BTreeSet<i32> = occupancy
        .waves
        .iter()
        .filter_map(|event| event.kernel_id)
        .collect();
    let mut kernels = BTreeMap::new();
    for &kernel_id in &started {
        let label = occupancy
            .kernel_names
            .get(&kernel_id)
            .map_or("", String::as_str);
        let entry = placeholder(label);
        let (code_object_id, address) = entry.unzip();
        let name = is_name(label).then(|| label.to_owned());
        let mut kernel = Kernel {
            kernel_id,
            name,
            code_object_id,
            address,
            ..Kernel::default()
        };
        // With preloaded arguments, waves enter past the first instruction.
        let holds_entry = |header: &FunctionHeader| {
            listing.code[header.rows.clone()]
                .iter()
                .any(|row| row.code_object_id.zip(row.address) == entry)
        };
        let is_it = |header: &FunctionHeader| {
            if entry.is_some() {
                holds_entry(header)
            } else {
                header.name == label
            }
        };
        match listing.headers.iter().position(is_it) {
            Some(header) => adopt(&mut kernel, listing, header),
            None if listing.headers.is_empty() && started.len() == 1 => {
                listing
                    .code
                    .iter_mut()
                    .for_each(|row| row.kernel_id = Some(kernel_id));
            }
            None => {}
        }
        kernels.insert(kernel_id, kernel);
    }
    // Without occupancy events, the headers of executed or sampled code are the only evidence.
    if started.is_empty() {
        for (header, kernel_id) in (0..listing.headers.len()).zip(1..) {
            let FunctionHeader {
                rows, has_samples, ..
            } = &listing.headers[header];
            let mut rows = listing.code[rows.clone()].iter();
            if *has_samples || rows.any(|row| row.recorded_hits != Some(0)) {
                adopt(
                    kernels.entry(kernel_id).or_insert(Kernel {
                        kernel_id,
                        ..Kernel::default()
                    }),
                    listing,
                    header,
                );
            }
        }
    }
    kernels.into_values().collect()
}

/// Gives a kernel the name and address of a header, and gives the header's rows the kernel.
fn adopt(kernel: &mut Kernel, listing: &mut CodeListing, header: usize) {
    let header = &listing.headers[header];
    let rows = &mut listing.code[header.rows.clone()];
    kernel.name = Some(header.name.clone()).filter(|name| is_name(name));
    kernel.demangled_name.clone_from(&header.demangled_name);
    if let Some(first) = rows.first() {
        (kernel.code_object_id, kernel.address) = (first.code_object_id, first.address);
    }
    rows.iter_mut()
        .for_each(|row| _ = row.kernel_id.get_or_insert(kernel.kernel_id));
}
