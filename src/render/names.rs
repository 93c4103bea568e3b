//! Shortens the names of captures, and other text that is too long to show.

use std::collections::HashMap;

const NAME_WIDTH: usize = 36;
/// How much of a long name's end is kept. It is enough for `dispatch_100`.
const NAME_END_WIDTH: usize = 12;

/// At most `width` characters, of which the last is `…` if the text is longer.
pub fn cut(text: &str, width: usize) -> String {
    match text.chars().nth(width) {
        Some(_) => text.chars().take(width - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// Keeps of each name what tells it from the others.
///
/// The folders that all share are dropped. A name that is still long becomes its folder, if no
/// other is in there, and otherwise loses its middle.
pub fn short_names(names: &[&str]) -> Vec<String> {
    let shared = shared_folder(names).len();
    let names: Vec<_> = names.iter().map(|name| &name[shared..]).collect();
    let mut names_in_folder = HashMap::<_, usize>::new();
    for name in &names {
        *names_in_folder.entry(folder_of(name)).or_default() += 1;
    }
    let shorten = |name: &&str| match folder_of(name) {
        folder @ Some(own) if is_long(name) && names_in_folder[&folder] == 1 => without_middle(own),
        _ => without_middle(name),
    };
    names.iter().map(shorten).collect()
}

fn is_long(name: &str) -> bool {
    name.chars().count() > NAME_WIDTH
}

/// The name up to and with its last slash.
fn folder_of(name: &str) -> Option<&str> {
    name.rfind('/').map(|slash| &name[..=slash])
}

fn shared_folder<'a>(names: &[&'a str]) -> &'a str {
    let first = names.first().copied().unwrap_or_default();
    let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
    let shared = folders.find(|folder| names.iter().all(|name| name.starts_with(folder)));
    shared.unwrap_or_default()
}

fn without_middle(name: &str) -> String {
    match name.char_indices().nth_back(NAME_END_WIDTH - 1) {
        Some((end, _)) if is_long(name) => cut(name, NAME_WIDTH - NAME_END_WIDTH) + &name[end..],
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_keep_what_tells_them_apart() {
        let names = [
            "runs/größer/ui_output_agent_41234_dispatch_20",
            "runs/b/ui_output_agent_1234567_dispatch_100",
            "runs/b/c",
        ];
        assert_eq!(
            short_names(&names),
            ["größer/", "b/ui_output_agent_12345…dispatch_100", "b/c"]
        );
    }
}
