//! Imports flow as docs/architecture.md says, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::harness::files_under;

/// A path from the crate's root, such as `["import", "ui"]`.
type ItemPath = Vec<String>;

/// These may use only what `lib.rs` exports.
const FRONTS: [&str; 2] = ["cli", "python"];
const USERS_OF_POLARS: [&str; 5] = ["catalog", "analysis", "sql", "render", "export"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The code of each module, without comments and tests. The crate's root has the empty path.
fn modules() -> BTreeMap<ItemPath, String> {
    let mut modules = BTreeMap::new();
    for (file, content) in files_under(&root().join("src")) {
        let Some(name) = file.to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        let steps = name
            .split('/')
            .filter(|step| !["mod", "lib"].contains(step));
        let path: ItemPath = steps.map(str::to_owned).collect();
        if name == "main" || path.iter().any(|step| step == "tests") {
            continue;
        }
        let source = String::from_utf8(content).unwrap();
        let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        modules.insert(path, lines.collect::<Vec<_>>().join("\n"));
    }
    modules
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Expands the `a::{b, c::d}` at the start of `text` into `found`, and returns the rest.
fn expand<'a>(text: &'a str, prefix: &[String], found: &mut Vec<ItemPath>) -> &'a str {
    let text = text.trim_start();
    if let Some(mut list) = text.strip_prefix('{') {
        while !list.trim_start().starts_with('}') {
            let rest = expand(list, prefix, found);
            list = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &list.trim_start()[1..];
    }
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
    let path = match name {
        "crate" => Vec::new(),
        "super" => prefix[..prefix.len() - 1].to_vec(),
        "self" | "" => prefix.to_vec(),
        _ => [prefix, &[name.to_owned()]].concat(),
    };
    match rest.strip_prefix("::") {
        Some(rest) => expand(rest, &path, found),
        None => {
            found.push(path);
            rest
        }
    }
}

/// The paths in a module's code that start with `crate::`, `super::` or `self::`.
fn paths_in(module: &[String], code: &str) -> Vec<ItemPath> {
    let mut found = Vec::new();
    for start in ["crate::", "super::", "self::"] {
        for (at, _) in code.match_indices(start) {
            if !code[..at].ends_with(|c| is_in_name(c) || c == ':') {
                expand(&code[at..], module, &mut found);
            }
        }
    }
    found
}

/// For each item that `lib.rs` exports, the top-level module that it comes from.
fn exports(lib: &str) -> BTreeMap<String, String> {
    let mut found = Vec::new();
    for (at, keywords) in lib.match_indices("pub use ") {
        expand(&lib[at + keywords.len()..], &[], &mut found);
    }
    let origin = |path: ItemPath| (path[path.len() - 1].clone(), path[0].clone());
    found.into_iter().map(origin).collect()
}

/// From the rows ``| `name/` | job | imports |`` of the architecture page, in their order.
fn layers() -> Vec<(String, BTreeSet<String>)> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let layer = |line: &str| {
        let ["", name, _, imports, ""] = line.split('|').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = name.trim().strip_prefix('`')?;
        let name = name.strip_suffix("/`").or(name.strip_suffix(".rs`"))?;
        let imports = imports
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        Some((name.to_owned(), imports.map(str::to_owned).collect()))
    };
    page.lines().filter_map(layer).collect()
}

#[test]
fn each_part_imports_what_the_architecture_page_says() {
    let modules = modules();
    let exports = exports(&modules[&Vec::new()]);
    let mut used = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, code) in modules.iter().filter(|(module, _)| !module.is_empty()) {
        let part = &module[0];
        let imports = used.entry(part.clone()).or_default();
        let paths = paths_in(module, code);
        for path in paths
            .iter()
            .filter(|path| path.first().is_some_and(|first| first != part))
        {
            let is_module = modules.contains_key(&path[..1]);
            if FRONTS.contains(&part.as_str()) {
                // `cli` is public too, and some public functions have their module's name.
                let is_public = !is_module || path.len() == 1 || path[0] == "cli";
                assert!(is_public, "{module:?} uses the private {path:?}");
                imports.insert("the public API".to_owned());
            } else {
                imports.insert(exports.get(&path[0]).unwrap_or(&path[0]).clone());
            }
        }
        imports.remove(part);
        // The page says once that every part may use it.
        imports.remove("error");
    }
    assert_eq!(used, layers().into_iter().collect());
}

#[test]
fn each_part_imports_only_parts_above_it() {
    let mut above = BTreeSet::from(["the public API".to_owned()]);
    for (part, imports) in layers() {
        assert!(
            imports.is_subset(&above),
            "{part} imports {:?}",
            &imports - &above
        );
        above.insert(part);
    }
}

#[test]
fn the_files_that_find_and_read_inputs_import_each_other_in_no_circle() {
    let modules = modules();
    let file_of = |path: &ItemPath| {
        let mut prefixes = (0..=path.len()).rev().map(|length| path[..length].to_vec());
        prefixes
            .find(|prefix| modules.contains_key(prefix))
            .unwrap()
    };
    let is_checked = |module: &ItemPath| {
        module
            .first()
            .is_some_and(|part| part == "discover" || part == "import")
    };
    let mut imports = BTreeMap::new();
    for (module, code) in modules.iter().filter(|(module, _)| is_checked(module)) {
        let mut files: BTreeSet<_> = paths_in(module, code).iter().map(file_of).collect();
        files.remove(module);
        imports.insert(module.clone(), files);
    }
    // What remains after removing files that import nothing, again and again, leads into a circle.
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|_, files| !files.is_disjoint(&left));
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:?}", imports.keys());
}

#[test]
fn polars_and_async_code_stay_in_their_folders() {
    for (module, code) in modules().iter().filter(|(module, _)| !module.is_empty()) {
        let part = module[0].as_str();
        let uses_polars = code.contains("polars::");
        assert!(
            !uses_polars || USERS_OF_POLARS.contains(&part),
            "{module:?} uses Polars"
        );
        let is_async = code.contains("async fn") || code.contains("tokio::");
        assert!(!is_async || part == "storage", "{module:?} is async");
    }
}

#[test]
fn the_fronts_make_no_errors_through_private_constructors() {
    for (module, code) in modules() {
        if module
            .first()
            .is_some_and(|part| FRONTS.contains(&part.as_str()))
        {
            for private in ["io(", "input(", "dataset(", "damaged(", "Usage(", "Query("] {
                assert!(!code.contains(&format!(" Error::{private}")), "{module:?}");
                assert!(!code.contains(&format!("(Error::{private}")), "{module:?}");
            }
        }
    }
}
