use std::fs;
use std::path::PathBuf;

use super::*;

struct Tree(tempfile::TempDir);

impl Tree {
    fn with_datasets(paths: &[&str]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for path in paths {
            tree.add(&format!("{path}/{MANIFEST}"), r#"{"schema_version":2}"#);
            tree.add(
                &format!("{path}/{}", key(Table::Captures, PLACEHOLDER_ID)),
                "",
            );
        }
        tree
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn add(&self, file: &str, content: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    fn find(&self, conditions: &[&str]) -> Result<Option<Vec<Partition>>> {
        let conditions = Vec::from_iter(conditions.iter().map(|it| it.parse().unwrap()));
        find(self.0.path().to_str().unwrap(), &conditions)
    }

    fn paths(&self, conditions: &[&str]) -> Option<Vec<String>> {
        let partitions = self.find(conditions).unwrap()?;
        Some(partitions.into_iter().map(|it| it.path).collect())
    }

    fn refusal(&self) -> String {
        self.find(&[]).unwrap_err().to_string()
    }
}

#[test]
fn datasets_come_in_order_with_the_labels_of_their_folders() {
    let tree = Tree::with_datasets(&["a-b", "a/n=2/k=x%2Fy", "_old", ".trash"]);
    tree.add("README.md", "");
    tree.add("delta/captures/_delta_log/0.json", "");
    tree.add("delta/captures/0123456789abcdef.parquet", "");
    assert_eq!(tree.paths(&[]).unwrap(), ["a/n=2/k=x%2Fy", "a-b"]);
    let labels = &tree.find(&[]).unwrap().unwrap()[0].labels;
    assert_eq!((&*labels["n"], &*labels["k"]), ("2", "x/y"));
    assert_eq!(Tree::with_datasets(&["."]).paths(&["n=1"]).unwrap(), [""]);
    assert_eq!(Tree::with_datasets(&[]).paths(&[]), None);
}

#[test]
fn a_folder_that_fails_a_condition_is_not_read() {
    let tree = Tree::with_datasets(&["n=9", "n=10"]);
    tree.add(&format!("n=9/{MANIFEST}"), "damaged");
    assert_eq!(tree.paths(&["n>9", "other=1"]).unwrap(), ["n=10"]);
    assert!(tree.paths(&["n>10"]).unwrap().is_empty());
}

#[test]
fn a_part_of_a_dataset_is_an_error_unless_it_lies_among_profiler_output() {
    for lost in [
        &["_wavelake"][..],
        &["captures"],
        &["captures", "_wavelake"],
    ] {
        let tree = Tree::with_datasets(&["one", "two"]);
        tree.add("two/waves/0123456789abcdef.parquet", "");
        for folder in lost {
            fs::remove_dir_all(tree.path("two").join(folder)).unwrap();
        }
        assert!(tree.refusal().contains("two is only part of a dataset"));
        tree.add("traces/night/1_results.json.gz", "");
        assert_eq!(tree.paths(&[]), None);
    }
    let tree = Tree::with_datasets(&["n=1"]);
    let unfinished = r#"{"schema_version":2,"unfinished":"1"}"#;
    tree.add(&format!("n=1/{MANIFEST}"), unfinished);
    assert!(tree.refusal().contains("is being written"));
}

#[test]
fn profiler_output_does_not_hide_datasets_that_are_named_as_labels() {
    let tree = Tree::with_datasets(&["n=1", "n=2", "other"]);
    tree.add("backup.zip", "");
    assert_eq!(tree.paths(&[]).unwrap(), ["n=1", "n=2", "other"]);
    assert_eq!(tree.paths(&["n>1"]).unwrap(), ["n=2", "other"]);
    assert!(open_output(tree.0.path().to_str().unwrap()).is_err());

    let nights = Tree::with_datasets(&["n=1/dataset"]);
    nights.add("n=1/1_results.json", "");
    assert_eq!(nights.paths(&[]), None);
}

#[test]
fn a_doubtful_tree_is_an_error() {
    let refusal = |paths| Tree::with_datasets(paths).refusal();
    assert!(refusal(&["n=1/n=2"]).contains("two values"));
    assert!(refusal(&["a", "1/2/3/4/5/6/7/8/9/10/11/12/13"]).contains("folders deep"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_once() {
    let (tree, elsewhere) = (Tree::with_datasets(&["n=1"]), Tree::with_datasets(&["d"]));
    let link = |target: PathBuf, name| std::os::unix::fs::symlink(target, name).unwrap();
    link("n=1".into(), tree.path("latest"));
    link(".".into(), tree.path("loop"));
    link(elsewhere.path(""), tree.path("n=2"));
    link(".".into(), elsewhere.path("loop"));
    assert_eq!(tree.paths(&[]).unwrap(), ["n=1", "n=2/d"]);
    link("unmounted".into(), tree.path("n=3"));
    assert!(tree.refusal().contains("n=3"));
}

#[cfg(feature = "cloud")]
#[test]
fn datasets_are_found_in_a_bucket() {
    use crate::storage::cloud::{Bucket, Cloud};

    let root = Cloud::new(Bucket::in_memory(), "");
    for path in ["lake/n=a%2Fb", "lake/n=c"] {
        Dataset::write_to(root.below(path), |_| ()).unwrap();
    }
    let found = all_below(&root).unwrap().into_iter();
    let values = found.map(|(_, partition)| partition.unwrap().labels["n"].clone());
    assert_eq!(Vec::from_iter(values), ["a/b", "c"]);
}
