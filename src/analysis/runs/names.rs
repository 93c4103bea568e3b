//! Numbers for the few names that millions of events share.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A position in [`Names`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub u32);

/// Holds each text once.
#[derive(Default)]
pub struct Names {
    positions: FxHashMap<Rc<str>, Name>,
    texts: Vec<Rc<str>>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(&name) = self.positions.get(text) {
            return name;
        }
        let (name, text) = (Name(self.texts.len() as u32), Rc::<str>::from(text));
        self.texts.push(text.clone());
        self.positions.insert(text, name);
        name
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }

    /// In the order of their numbers.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(AsRef::as_ref)
    }
}
