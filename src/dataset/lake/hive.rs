//! Folder names of the form `key=value`, as Hive, Spark and DuckDB write them.

/// The value that stands for null.
pub const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key of a folder's name, as it is written.
pub fn key(folder_name: &str) -> Option<&str> {
    let (key, _) = folder_name.split_once('=')?;
    (!key.is_empty()).then_some(key)
}

/// The label that a folder's name gives, if any.
pub fn label(folder_name: &str) -> Option<(String, String)> {
    let (key, value) = folder_name.split_once('=')?;
    let is_label = !key.is_empty() && !value.is_empty() && value != NULL;
    is_label.then(|| (unescape(key), unescape(value)))
}

/// Decodes escapes such as `%2F`. Any other `%` stands for itself.
pub fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_decoded() {
        let value = |name| label(name).map(|(_, value)| value);
        assert_eq!(value("a=x%2Fy%C3%A9").unwrap(), "x/yé");
        assert_eq!(value("a=5%=%+1%é").unwrap(), "5%=%+1%é");
        assert_eq!(value("a=%FF").unwrap(), "%FF");
        for name in ["a", "=b", "a=", "a=__HIVE_DEFAULT_PARTITION__"] {
            assert_eq!(label(name), None);
        }
    }
}
