//! The one search for content: for secrets, the prompt, tool results, and the texts of `contains` and `lacks`.
//!
//! Escaping is undone in what is searched. Encodings such as base64 are applied to what is sought.

mod escapes;
pub mod pieces;
mod spellings;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;

pub use escapes::{ESC, Escaping, MAX_ROUNDS};
use spellings::{Edges, Spelling};
pub use spellings::{inside_json_string, spaced_json};

/// An inner round of escaping can leave a text this many times as long, as percent-encoding does.
const INNER_GROWTH: usize = 3;
/// All rounds together, as in `%5Cu00e9` or a colour for each character.
const WHOLE_GROWTH: usize = 24;

/// Texts to look for, each under a label. Several texts can share one.
#[derive(Clone)]
pub struct Needles {
    finder: Option<AhoCorasick>,
    /// For each of the finder's patterns.
    patterns: Arc<[(usize, Edges)]>,
    label_count: usize,
    escapings: &'static [Escaping],
}

impl Needles {
    /// Pieces of longer texts, in every spelling, and in upper or lower case.
    pub fn of_pieces<Piece: AsRef<[u8]>>(pieces: impl IntoIterator<Item = (usize, Piece)>) -> Self {
        let spelt = pieces.into_iter().flat_map(|(label, piece)| {
            spellings::of(piece.as_ref(), false).into_iter().map(move |spelling| (label, spelling))
        });
        Self::new(spelt, true, Escaping::ALL)
    }

    /// One whole text, in every spelling. Its label is 0.
    pub fn of_text(text: &str) -> Self {
        Self::new(spellings::of(text.as_bytes(), true).into_iter().map(|spelling| (0, spelling)), false, Escaping::ALL)
    }

    /// Texts only as they are given, under these escapings. Their label is 0.
    pub fn verbatim(texts: impl IntoIterator<Item = String>, escapings: &'static [Escaping]) -> Self {
        Self::new(texts.into_iter().map(|text| (0, text.into_bytes().into())), false, escapings)
    }

    fn new(spelt: impl Iterator<Item = (usize, Spelling)>, ignore_case: bool, escapings: &'static [Escaping]) -> Self {
        let spelt = spelt.filter(|(_, spelling)| !spelling.bytes.is_empty());
        let (patterns, texts): (Vec<_>, Vec<_>) =
            spelt.map(|(label, Spelling { bytes, edges })| ((label, edges), bytes)).unzip();
        let build = || AhoCorasick::builder().ascii_case_insensitive(ignore_case).build(&texts);
        Self {
            finder: (!texts.is_empty()).then(|| build().expect("a suite is too small to overflow")),
            label_count: patterns.iter().map(|(label, _)| label).collect::<BTreeSet<_>>().len(),
            patterns: patterns.into(),
            escapings,
        }
    }

    pub fn labels_in(&self, bytes: &[u8]) -> BTreeSet<usize> {
        let mut labels = BTreeSet::new();
        self.add_labels(bytes, &mut labels);
        labels
    }

    fn add_labels(&self, bytes: &[u8], labels: &mut BTreeSet<usize>) {
        if labels.len() == self.label_count {
            return;
        }
        escapes::each_layer(bytes, self.escapings, self.reach(INNER_GROWTH), &mut |layer| {
            let mut found = self.find(layer).filter(|(_, range)| !escapes::ends_inside_control(&layer[..range.start]));
            while labels.len() < self.label_count
                && let Some((label, _)) = found.next()
            {
                labels.insert(label);
            }
        });
    }

    fn reach(&self, growth: usize) -> usize {
        self.finder.as_ref().map_or(0, |finder| (finder.max_pattern_len() + 2) * growth)
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        !self.labels_in(bytes).is_empty()
    }

    /// Every occurrence with its label, in the order of their ends, without undoing any escapes.
    pub fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        // The overlapping search is the slower one, and nearly all text has nothing in it.
        let finder = self.finder.iter().filter(move |finder| finder.is_match(bytes));
        finder.flat_map(move |finder| finder.find_overlapping_iter(bytes)).filter_map(|found| {
            let (label, edges) = &self.patterns[found.pattern().as_usize()];
            edges.allow(bytes[..found.start()].last(), bytes.get(found.end())).then(|| (*label, found.range()))
        })
    }

    pub fn scanner(&self) -> Scanner {
        Scanner { needles: self.clone(), carried: Vec::new(), found: BTreeSet::new() }
    }
}

/// Searches a stream, however it is split into reads.
pub struct Scanner {
    needles: Needles,
    /// The end of the stream so far, where a text may have begun.
    carried: Vec<u8>,
    pub found: BTreeSet<usize>,
}

impl Scanner {
    /// Takes the stream's next bytes, and gives the labels that are new.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<usize> {
        if self.found.len() == self.needles.label_count {
            return Vec::new();
        }
        let known = self.found.clone();
        self.carried.extend_from_slice(chunk);
        self.needles.add_labels(&self.carried, &mut self.found);
        let cut = self.carried.len().saturating_sub(self.needles.reach(WHOLE_GROWTH));
        // The rest of a control sequence would look like text.
        let from = cut.saturating_sub(escapes::MAX_PARAMETER_BYTES);
        let cut = memchr::memrchr(ESC, &self.carried[from..cut]).map_or(cut, |control| from + control);
        self.carried.drain(..cut);
        self.found.difference(&known).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use serde_json::Value;

    use super::*;

    const TEXT: &str = "it's <50%20> \"größe\"\nnow?";

    fn has(text: &str, haystack: &str) -> bool {
        Needles::of_text(text).occur_in(haystack.as_bytes())
    }

    #[test]
    fn finds_every_spelling_at_every_split() {
        let json = |text: &str| Value::from(text).to_string();
        let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let spellings = [
            json(&json(TEXT)),
            json(TEXT).replace('\'', "\\u0027").replace('ö', "\\u00f6"),
            percent(&json(TEXT)).replace("%20", "+"),
            json(&TEXT.replace('<', "&lt;").replace('\'', "&#39;")),
            TEXT.chars().map(|character| format!("\x1b[38;2;1;2;3m{character}")).collect(),
            json(&TEXT.replace('<', "\x1b[1m<")),
            hex::encode_upper(TEXT),
            percent(&BASE64_STANDARD.encode(json(TEXT))),
            BASE64_URL_SAFE_NO_PAD.encode(format!("ab{TEXT}")),
        ];
        for needles in [Needles::of_text(TEXT), Needles::of_pieces([(0, TEXT)])] {
            for (spelling, size) in spellings.iter().flat_map(|spelling| [1, 7, 999].map(|size| (spelling, size))) {
                let mut scanner = needles.scanner();
                let found: Vec<usize> =
                    spelling.as_bytes().chunks(size).flat_map(|chunk| scanner.feed(chunk)).collect();
                assert_eq!(found, [0], "{spelling} in reads of {size}");
            }
        }
    }

    #[test]
    fn a_whole_text_in_base64_is_told_from_one_that_is_nearly_the_same() {
        for (before, after) in ["", "a", "ab"].into_iter().flat_map(|before| [(before, ""), (before, "~")]) {
            let encoded = BASE64_STANDARD.encode(format!("{before}user-1{after}"));
            assert!(has("user-1", &encoded) && !has("user-2", &encoded) && !has("Eser-1", &encoded), "{encoded}");
        }
    }

    #[test]
    fn colours_are_not_text_but_can_be_sought() {
        let red = "\x1b[1;31mError\x1b[0m";
        assert!(!has("31", red) && !has("mError", red));
        assert!(has("\x1b[", red) && has("[0m", red));
    }
}
