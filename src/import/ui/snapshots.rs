//! `snapshots.json` and the copies of source files that it names.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::fault::from_json;
use super::file::parse_file;
use super::folder::{SNAPSHOTS, UiFolder};
use crate::Result;
use crate::model::{Diagnostic, Sink, SourceFile};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Returns the names of the copies that the file lists, in lower case.
pub fn import(folder: &UiFolder, sink: &mut dyn Sink) -> Result<BTreeSet<String>> {
    let Some(file) = folder.file(SNAPSHOTS) else {
        return Ok(BTreeSet::new());
    };
    let mut copies = Vec::new();
    match parse_file(file, |text| from_json::<Option<Map<String, Value>>>(text)) {
        Ok(tree) => collect("", &tree.unwrap_or_default(), &mut copies),
        Err(lost) => sink.send(lost)?,
    }
    let listed = copies
        .iter()
        .map(|(_, copy)| copy.to_ascii_lowercase())
        .collect();
    for (path, copy) in copies {
        match read_copy(folder, &copy) {
            Ok(content) => sink.send(vec![SourceFile { path, content }])?,
            // Traces are often shared without their sources on purpose, and no measurement is lost.
            Err(cause) => {
                let message = format!("{cause}, so `source_files` lacks {path}");
                sink.send(Diagnostic::warning("missing_source", message).in_file(&copy))?;
            }
        }
    }
    Ok(listed)
}

fn read_copy(folder: &UiFolder, name: &str) -> Result<String, String> {
    let file = folder.file(name).ok_or("not a file of this folder")?;
    // Snapshots are the one kind of file whose bytes are copied out as they are.
    if file.path.is_symlink() && !leads_into(&file.path, folder) {
        return Err("a link that leads out of this folder".into());
    }
    let content = file
        .read(MAX_SOURCE_BYTES)
        .map_err(|cause| format!("unreadable ({cause})"))?;
    Ok(encoding_rs::UTF_8.decode(&content).0.into_owned())
}

fn leads_into(link: &std::path::Path, folder: &UiFolder) -> bool {
    link.canonicalize().is_ok_and(|target| {
        folder
            .path
            .canonicalize()
            .is_ok_and(|inside| target.starts_with(inside))
    })
}

/// Gathers (original path, name of the copy). `serde_json` has limited the tree's depth.
fn collect(parent: &str, tree: &Map<String, Value>, copies: &mut Vec<(String, String)>) {
    for (component, node) in tree {
        let separator = if parent.is_empty() || parent.ends_with('/') {
            ""
        } else {
            "/"
        };
        let path = format!("{parent}{separator}{component}");
        match node {
            Value::Object(children) => collect(&path, children, copies),
            Value::String(copy) => copies.push((path, copy.clone())),
            _ => {}
        }
    }
}
