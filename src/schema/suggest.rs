//! Hints for a misspelt name.

/// The Jaro-Winkler similarity above which a name counts as near.
const NEAR: f64 = 0.8;

const MAX_SUGGESTIONS: usize = 3;

/// A sentence that offers the known names nearest to a wrong one, or all of them if none is near.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = wrong.to_lowercase();
    let known = Vec::from_iter(known);
    let likeness =
        |name: &str| strsim::jaro_winkler(&wrong, name) + f64::from(name.contains(&wrong));
    let mut near = known.clone();
    near.retain(|name| likeness(name) > NEAR);
    near.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)).then(a.cmp(b)));
    near.dedup();
    near.truncate(MAX_SUGGESTIONS);
    if near.is_empty() {
        format!("Choose from: {}", known.join(", "))
    } else {
        format!("Did you mean {}?", near.join(" or "))
    }
}
