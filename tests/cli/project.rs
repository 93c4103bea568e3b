//! The project agrees with its docs: imports flow as they say, the tables page is current, and links hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::harness::{Sandbox, files_under};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// From the rows ``| `name/` | job | imports |`` of the architecture page.
fn allowed_imports() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let row = |line: &str| {
        let (folder, rest) = line.strip_prefix("| `")?.split_once("/` |")?;
        let imports = rest
            .trim_end_matches('|')
            .rsplit('|')
            .next()?
            .split([',', ' ']);
        Some((
            folder.to_owned(),
            imports
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect(),
        ))
    };
    page.lines().filter_map(row).collect()
}

/// The first component of each path that starts with `crate::`, also within `crate::{...}`.
fn imports_of(source: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    for line in code
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
    {
        for path in line.split("crate::").skip(1) {
            let paths = path
                .strip_prefix('{')
                .map_or(vec![path], |list| list.split(',').collect());
            found.extend(
                paths.into_iter().filter_map(|path| {
                    path.trim_start().split(|c: char| !c.is_alphabetic()).next()
                }),
            );
        }
    }
    found
}

#[test]
fn imports_flow_as_the_architecture_page_says() {
    let allowed = allowed_imports();
    let mut used = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, content) in files_under(&root().join("src")) {
        let (Some(folder), true) = (
            path.iter().next().unwrap().to_str(),
            path.iter().count() > 1,
        ) else {
            continue;
        };
        if path.ends_with("tests.rs") {
            continue;
        }
        let source = String::from_utf8(content).unwrap();
        let others = imports_of(&source)
            .into_iter()
            .filter(|name| *name != folder && allowed.contains_key(*name));
        used.entry(folder.to_owned())
            .or_default()
            .extend(others.map(str::to_owned));
        assert!(
            folder == "query" || !source.contains("polars::"),
            "{path:?} uses Polars"
        );
        assert!(
            folder == "storage" || !source.contains("async fn") && !source.contains("tokio::"),
            "{path:?} is async"
        );
    }
    assert_eq!(used, allowed);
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
