//! The docs agree with the project: generated pages are current, and links hold.

use std::fs;
use std::path::Path;

use crate::harness::Sandbox;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_tables_page_is_made_from_the_declarations() {
    let page = fs::read_to_string(root().join("docs/tables.md")).unwrap();
    let tables = Sandbox::new()
        .ok(&["schema", "--format", "markdown"])
        .stdout;
    assert!(
        page.ends_with(&tables),
        "replace its tables by the output of `wavelake schema --format markdown`"
    );
}

#[cfg(feature = "query")]
#[test]
fn the_page_of_summary_columns_is_made_from_the_declarations() {
    let page = fs::read_to_string(root().join("docs/summary-columns.md")).unwrap();
    let summaries = Sandbox::new()
        .ok(&["schema", "summary", "--format", "markdown"])
        .stdout;
    assert!(
        page.ends_with(&summaries),
        "replace its tables by the output of `wavelake schema summary --format markdown`"
    );
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page
        .lines()
        .filter_map(|line| line.strip_prefix('#'))
        .map(|line| line.trim_start_matches('#').trim());
    let is_kept = |c: char| c.is_alphanumeric() || " -_".contains(c);
    headings
        .map(|heading| {
            heading
                .replace(|c| !is_kept(c), "")
                .replace(' ', "-")
                .to_lowercase()
        })
        .collect()
}

#[test]
fn links_in_the_docs_lead_somewhere() {
    let docs = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for page in docs
        .chain([root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
    {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name("").join(file)
            };
            let has_anchor = || {
                anchors(&fs::read_to_string(&target).unwrap())
                    .iter()
                    .any(|it| it == anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{page:?} links to {link}"
            );
        }
    }
}
