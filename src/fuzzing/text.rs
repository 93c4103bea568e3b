//! The parsers that are given text.

use crate::discover::LabelPath;
use crate::import::ui::fuzzing::check_scanner;

/// Scans a JSON file of a `ui_output` folder.
pub fn json_scanner(input: &[u8]) {
    check_scanner(&String::from_utf8_lossy(input));
}

/// Matches the pattern on the first line against the path that follows.
pub fn label_path(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (pattern, path) = text.split_once('\n').unwrap_or((&text, ""));
    let Ok(parsed) = pattern.parse::<LabelPath>() else {
        return;
    };
    for (key, value) in parsed.labels_in(path, true).unwrap_or_default() {
        assert!(pattern.contains(&format!("{{{key}}}")));
        assert!(!value.is_empty() && !value.contains('/') && path.contains(&value));
    }
}

/// Plans a statement, and runs it on a few small tables.
#[cfg(feature = "query")]
pub fn sql(input: &[u8]) {
    use std::sync::LazyLock;

    use crate::catalog::Catalog;
    use crate::convert::Converter;

    const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample/tuned");
    const ROWS: usize = 10;
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        let opened = Catalog::open_or_convert(SAMPLE, &[], |search, dataset| {
            // Joins of long tables would look like hangs.
            let converter = Converter::new().tables(["waves", "code", "kernels"])?;
            converter.convert_found(search, dataset, |_| {})
        });
        opened.expect("the sample converts").0
    });
    _ = CATALOG.sql_top(&String::from_utf8_lossy(input), ROWS);
}
