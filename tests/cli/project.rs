//! The project agrees with its docs: imports flow as the architecture page says, and the tables page is current.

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
        let imports = rest.trim_end_matches('|').rsplit('|').next()?.split([',', ' ']);
        Some((folder.to_owned(), imports.filter(|name| !name.is_empty()).map(str::to_owned).collect()))
    };
    page.lines().filter_map(row).collect()
}

/// The first component of each path that starts with `crate::`, also within `crate::{...}`.
fn imports_of(source: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        for path in line.split("crate::").skip(1) {
            let paths = path.strip_prefix('{').map_or(vec![path], |list| list.split(',').collect());
            found.extend(
                paths.into_iter().filter_map(|path| path.trim_start().split(|c: char| !c.is_alphabetic()).next()),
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
        let (Some(folder), true) = (path.iter().next().unwrap().to_str(), path.iter().count() > 1) else { continue };
        if path.ends_with("tests.rs") {
            continue;
        }
        let source = String::from_utf8(content).unwrap();
        let others = imports_of(&source).into_iter().filter(|name| *name != folder && allowed.contains_key(*name));
        used.entry(folder.to_owned()).or_default().extend(others.map(str::to_owned));
        assert!(folder == "query" || !source.contains("polars::"), "{path:?} uses Polars");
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
    let tables = Sandbox::new().ok(&["schema", "--format", "markdown"]).stdout;
    assert!(page.ends_with(&tables), "replace its tables by the output of `wavelake schema --format markdown`");
}
