//! A list whose older rows lie in a [`SpillFile`], in pages.

use std::ops::Range;

use super::file::{Extent, SpillFile};
use super::packed::{Packed, decode, encode};
use crate::Result;

/// Tests have short pages, so that short lists cross many of their ends.
const PAGE_ROWS: usize = if cfg!(test) { 8 } else { 1 << 11 };

/// A list with a file writes out each page as it fills. One without is a plain `Vec`.
///
/// If the file fails, iterators end early and other reads give zeros: see [`Self::check`].
#[derive(Clone, Debug)]
pub struct SpillList<T> {
    file: Option<SpillFile>,
    pages: Vec<Extent>,
    /// The rows after the pages.
    tail: Vec<T>,
    /// The page that was last reached by index.
    open: Option<OpenPage<T>>,
}

#[derive(Clone, Debug)]
struct OpenPage<T> {
    number: usize,
    rows: Vec<T>,
    is_changed: bool,
}

impl<T> Default for SpillList<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for SpillList<T> {
    fn from(tail: Vec<T>) -> Self {
        Self {
            file: None,
            pages: Vec::new(),
            tail,
            open: None,
        }
    }
}

impl<T: Packed + PartialEq> PartialEq for SpillList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Packed> SpillList<T> {
    pub fn in_file(file: &SpillFile) -> Self {
        Self {
            file: Some(file.clone()),
            ..Self::default()
        }
    }

    /// A list of `rows` that is kept where this one is.
    pub fn sibling<U: Packed>(&self, rows: impl IntoIterator<Item = U>) -> SpillList<U> {
        let mut list = SpillList {
            file: self.file.clone(),
            ..SpillList::default()
        };
        list.extend(rows);
        list
    }

    /// Fails if the file has, for this list or a sibling.
    pub fn check(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), SpillFile::check)
    }

    #[inline]
    fn paged_rows(&self) -> usize {
        self.pages.len() * PAGE_ROWS
    }

    pub fn len(&self) -> usize {
        self.paged_rows() + self.tail.len()
    }

    #[inline]
    pub fn push(&mut self, row: T) {
        self.tail.push(row);
        if self.tail.len() >= PAGE_ROWS {
            self.write_full_pages();
        }
    }

    pub fn extend(&mut self, rows: impl IntoIterator<Item = T>) {
        match self.file {
            Some(_) => rows.into_iter().for_each(|row| self.push(row)),
            None => self.tail.extend(rows),
        }
    }

    /// Lets `add` append a few rows. A list that then has more than `most_held` gets a file.
    pub fn append_with<R>(&mut self, most_held: usize, add: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let outcome = add(&mut self.tail);
        if self.len() > most_held {
            self.file.get_or_insert_default();
            self.write_full_pages();
        }
        outcome
    }

    fn write_full_pages(&mut self) {
        let Some(file) = &self.file else { return };
        let (pages, rest) = self.tail.as_chunks::<PAGE_ROWS>();
        let written = pages.iter().map(|page| file.append(&encode(page)));
        self.pages.extend(written);
        self.tail.drain(..self.tail.len() - rest.len());
    }

    #[inline]
    pub fn get(&mut self, index: usize) -> T {
        self.rows_from(index, false)[0]
    }

    #[inline]
    pub fn set(&mut self, index: usize, row: T) {
        self.rows_from(index, true)[0] = row;
    }

    /// All rows, if they are in memory.
    pub fn as_slice(&self) -> Option<&[T]> {
        self.pages.is_empty().then_some(&self.tail)
    }

    pub fn last(&mut self) -> Option<T> {
        self.len().checked_sub(1).map(|index| self.get(index))
    }

    /// As many of the first of these rows as lie together in memory.
    #[inline]
    pub fn front_of(&mut self, rows: Range<usize>) -> &[T] {
        let found = self.rows_from(rows.start, false);
        &found[..rows.len().min(found.len())]
    }

    /// The same as [`Self::front_of`], to be changed.
    #[inline]
    pub fn front_of_mut(&mut self, rows: Range<usize>) -> &mut [T] {
        let found = self.rows_from(rows.start, true);
        let length = rows.len().min(found.len());
        &mut found[..length]
    }

    /// The rows from `index` to the end of its page, or of the tail.
    #[inline]
    fn rows_from(&mut self, index: usize, will_change: bool) -> &mut [T] {
        match index.checked_sub(self.paged_rows()) {
            Some(place) => &mut self.tail[place..],
            None => &mut self.open_page(index / PAGE_ROWS, will_change)[index % PAGE_ROWS..],
        }
    }

    #[cold]
    fn open_page(&mut self, number: usize, will_change: bool) -> &mut [T] {
        if let Some(closed) = self.open.take_if(|page| page.number != number)
            && let Some(file) = self.file.as_ref().filter(|_| closed.is_changed)
        {
            self.pages[closed.number] = file.append(&encode(&closed.rows));
        }
        let page = self.open.take().unwrap_or_else(|| {
            let mut rows = self.page(number);
            rows.resize(PAGE_ROWS, T::unpack(T::Fields::default()));
            OpenPage {
                number,
                rows,
                is_changed: false,
            }
        });
        let page = self.open.insert(page);
        page.is_changed |= will_change;
        &mut page.rows
    }

    /// A copy of a page, or after the last one of the tail. It is empty if the file has failed.
    fn page(&self, number: usize) -> Vec<T> {
        match (&self.open, &self.file, self.pages.get(number)) {
            (Some(open), ..) if open.number == number => open.rows.clone(),
            (_, Some(file), Some(&extent)) => {
                let rows = |bytes: Vec<u8>| decode(&bytes).collect();
                file.read(extent).map_or(Vec::new(), rows)
            }
            _ => self.tail.clone(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        (0..=self.pages.len()).flat_map(|number| self.page(number))
    }

    pub fn into_rows(self) -> impl Iterator<Item = T> {
        (0..=self.pages.len()).flat_map(move |number| self.page(number))
    }

    pub fn into_vec(self) -> Vec<T> {
        if self.pages.is_empty() {
            self.tail
        } else {
            self.into_rows().collect()
        }
    }

    /// Pieces of `rows` rows, and the rest. A list without a file is one piece, even if empty.
    pub fn into_pieces(self, rows: usize) -> Box<dyn Iterator<Item = Result<Vec<T>>> + Send>
    where
        T: Send + 'static,
    {
        let Some(file) = self.file.clone() else {
            return Box::new(std::iter::once(Ok(self.tail)));
        };
        let (pieces, mut all) = (self.len().div_ceil(rows), self.into_rows());
        Box::new((0..pieces).map(move |_| {
            let piece = all.by_ref().take(rows).collect();
            file.check().map(|()| piece)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_that_share_a_file_behave_as_vectors_do() {
        let (mut rng, file) = (fastrand::Rng::with_seed(1), SpillFile::default());
        let mut pairs = [(); 2].map(|()| (SpillList::in_file(&file), Vec::new()));
        for _ in 0..3000 {
            let (list, plain) = &mut pairs[rng.usize(..2)];
            let value = [i64::MIN, i64::MAX, 0, rng.i64(..), rng.i64(-200..200)][rng.usize(..5)];
            list.push(!value);
            plain.push(!value);
            let (changed, read) = (rng.usize(..plain.len()), rng.usize(..plain.len()));
            list.set(changed, value);
            plain[changed] = value;
            assert_eq!(list.get(read), plain[read]);
        }
        for (list, plain) in pairs {
            let pieces: Vec<_> = list.into_pieces(100).map(Result::unwrap).collect();
            assert_eq!(pieces, Vec::from_iter(plain.chunks(100)));
        }
    }

    #[test]
    fn a_failed_file_gives_an_error_and_no_rows() {
        let file = SpillFile::default();
        let mut list = SpillList::in_file(&file);
        list.extend(0..100_i64);
        file.fail();
        let error = list.into_pieces(10).next().unwrap().unwrap_err();
        assert!(error.to_string().contains("TMPDIR"), "{error}");
    }
}
