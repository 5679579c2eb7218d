//! Searches a stream for fixed texts, however it is split into reads.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

/// Texts to look for, each under a label. Several texts can share one.
#[derive(Clone)]
pub struct Needles {
    finder: Option<AhoCorasick>,
    labels: Arc<[usize]>,
}

impl Needles {
    pub fn new<Text: AsRef<[u8]>>(texts: impl IntoIterator<Item = (usize, Text)>, ignore_case: bool) -> Self {
        let texts = texts.into_iter().filter(|(_, text)| !text.as_ref().is_empty());
        let (labels, texts): (Vec<usize>, Vec<Text>) = texts.unzip();
        let build = || AhoCorasick::builder().ascii_case_insensitive(ignore_case).build(&texts);
        Self {
            finder: (!texts.is_empty()).then(|| build().expect("a suite is too small to overflow")),
            labels: labels.into(),
        }
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.is_match(bytes))
    }

    /// Every occurrence with its label, in the order of their ends.
    pub fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        // The overlapping search is the slower one, and nearly all text has nothing in it.
        let finder = self.finder.iter().filter(move |finder| finder.is_match(bytes));
        let found = finder.flat_map(move |finder| finder.find_overlapping_iter(bytes));
        found.map(|found| (self.labels[found.pattern().as_usize()], found.range()))
    }

    pub fn scanner(&self) -> Scanner {
        Scanner { needles: self.clone(), carried: Vec::new(), found: BTreeSet::new() }
    }
}

pub struct Scanner {
    needles: Needles,
    /// The end of the stream so far, where a text may have begun.
    carried: Vec<u8>,
    pub found: BTreeSet<usize>,
}

impl Scanner {
    /// Takes the stream's next bytes, and gives the labels that are new.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<usize> {
        let Some(overlap) = self.needles.finder.as_ref().map(|finder| finder.max_pattern_len() - 1) else {
            return Vec::new();
        };
        self.carried.extend_from_slice(chunk);
        let new = self
            .needles
            .find(&self.carried)
            .map(|(label, _)| label)
            .filter(|label| self.found.insert(*label))
            .collect();
        self.carried.drain(..self.carried.len().saturating_sub(overlap));
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_text_at_every_split() {
        let needles = Needles::new([(7, "needle".to_owned()), (8, "absent".to_owned())], false);
        for size in 1..20 {
            let mut scanner = needles.scanner();
            let found: Vec<usize> =
                b"hay needle hay needle".chunks(size).flat_map(|chunk| scanner.feed(chunk)).collect();
            assert_eq!(found, [7], "in reads of {size}");
        }
    }
}
