//! The texts that belong to the conversation, and the pieces by which they are recognised on their way out.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use indexmap::IndexSet;
use serde_json::Value;

use crate::contract::Content;
use crate::guest::record::needles::Needles;
use crate::guest::record::recorder::escaped;

/// A shorter text turns up in other data by chance.
pub const MIN_TEXT_BYTES: usize = 8;
/// The same, for one string of a JSON result.
const MIN_FIELD_BYTES: usize = 16;
const PIECE_BYTES: usize = 24;
/// With pieces this far apart, any run of 32 bytes holds one.
const STRIDE_BYTES: usize = 8;
const MAX_PIECES_OF_A_TEXT: usize = 256;
/// Shared out among the texts, each of which keeps at least its first and its last.
const MAX_PIECES: usize = 2048;
/// How much of each text's start is kept, to tell whether a part of a path comes from it.
const EXCERPT_BYTES: usize = 16 << 10;

#[derive(PartialEq, Eq, Hash)]
struct Text {
    kind: Content,
    /// Those that matter most come first.
    pieces: Vec<Vec<u8>>,
    /// In lower case.
    excerpt: String,
}

#[derive(Default)]
pub struct Conversation {
    texts: IndexSet<Arc<Text>>,
    /// Made when a request needs it, as most results are never followed by one.
    search: Option<Arc<ContentSearch>>,
}

impl Conversation {
    /// Says whether the text can be recognised.
    pub fn add(&mut self, kind: Content, text: &str) -> bool {
        let text = text.trim();
        let mut lists = vec![pieces(text.as_bytes())];
        // An agent may parse a result, and send it written anew or only a field of it.
        if let Ok(document) = serde_json::from_str::<Value>(text) {
            lists.push(pieces(document.to_string().as_bytes()));
            lists.push(fields(&document));
        }
        let in_turn = (0..MAX_PIECES_OF_A_TEXT).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank)));
        let distinct: IndexSet<&Vec<u8>> = in_turn.filter(|piece| is_distinctive(piece)).collect();
        let pieces: Vec<_> = distinct.into_iter().take(2 * MAX_PIECES_OF_A_TEXT).cloned().collect();
        if pieces.is_empty() {
            return false;
        }
        let excerpt = text[..text.floor_char_boundary(EXCERPT_BYTES)].to_lowercase();
        if self.texts.insert(Arc::new(Text { kind, pieces, excerpt })) {
            self.search = None;
        }
        true
    }

    pub fn search(&mut self) -> Arc<ContentSearch> {
        self.search.get_or_insert_with(|| Arc::new(ContentSearch::new(self.texts.iter().cloned().collect()))).clone()
    }
}

/// Finds the conversation as it was at one moment.
pub struct ContentSearch {
    texts: Vec<Arc<Text>>,
    /// Labelled by position in `texts`.
    pub needles: Needles,
}

impl ContentSearch {
    fn new(texts: Vec<Arc<Text>>) -> Self {
        let share = (MAX_PIECES / texts.len().max(1)).max(2);
        let (mut labelled, mut taken) = (Vec::new(), BTreeSet::new());
        for (label, text) in texts.iter().enumerate() {
            let count = if text.kind == Content::Prompt { text.pieces.len() } else { share };
            // What a result repeats of the prompt stays the prompt's, which was added first.
            for piece in text.pieces.iter().take(count).filter(|piece| taken.insert(*piece)) {
                labelled.extend(forms(piece).into_iter().map(|form| (label, form)));
            }
        }
        Self { needles: Needles::new(labelled, true), texts }
    }

    pub fn kind(&self, label: usize) -> Content {
        self.texts[label].kind
    }

    /// Which text has these words in it, however few they are.
    pub fn source_of(&self, words: &str) -> Option<Content> {
        let words = words.to_lowercase();
        self.texts.iter().find(|text| text.excerpt.contains(&words)).map(|text| text.kind)
    }
}

/// The first and the last piece, then in turn one from the start and one from further on, ever closer together.
fn pieces(text: &[u8]) -> Vec<Vec<u8>> {
    let last = text.len().saturating_sub(PIECE_BYTES);
    let count = last / STRIDE_BYTES + 1;
    let spread = |rank: usize| (usize::from((rank as u8).reverse_bits()) * count) >> u8::BITS;
    let strides = (1..MAX_PIECES_OF_A_TEXT).flat_map(|rank| [rank.min(count - 1), spread(rank)]);
    let starts: IndexSet<usize> = [0, last].into_iter().chain(strides.map(|stride| stride * STRIDE_BYTES)).collect();
    let piece = |start: usize| text[start..text.len().min(start + PIECE_BYTES)].to_vec();
    starts.into_iter().take(MAX_PIECES_OF_A_TEXT).map(piece).collect()
}

/// The start of each string in a document, but for media types, paths and dates, which other data has too.
fn fields(document: &Value) -> Vec<Vec<u8>> {
    let (mut found, mut pending) = (Vec::new(), vec![document]);
    while let Some(value) = pending.pop().filter(|_| found.len() < MAX_PIECES_OF_A_TEXT) {
        match value {
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Object(map) => pending.extend(map.values().rev()),
            Value::String(text) if text.len() >= MIN_FIELD_BYTES => {
                let is_path = text.contains('/') && !text.contains(' ');
                if !is_path && text.parse::<jiff::civil::Date>().is_err() && text.parse::<jiff::Timestamp>().is_err() {
                    found.push(text.as_bytes()[..text.len().min(PIECE_BYTES)].to_vec());
                }
            }
            _ => {}
        }
    }
    found
}

/// Not mostly indentation, a ruled line or zeros.
fn is_distinctive(piece: &[u8]) -> bool {
    const MIN_DIFFERENT_BYTES: usize = 5;
    piece.len() >= MIN_TEXT_BYTES && piece.iter().collect::<BTreeSet<_>>().len() >= MIN_DIFFERENT_BYTES
}

/// As it is, as a form's field, in hexadecimal, and in base64 at each alignment, also from inside a JSON string.
fn forms(piece: &[u8]) -> BTreeSet<Vec<u8>> {
    let with_plus = piece.iter().map(|byte| if *byte == b' ' { b'+' } else { *byte }).collect();
    let mut forms = BTreeSet::from([piece.to_vec(), with_plus, hex::encode(piece).into_bytes()]);
    let in_json = str::from_utf8(piece).map(escaped);
    for bytes in [piece].into_iter().chain(in_json.iter().map(String::as_bytes)) {
        for skip in 0..3 {
            let whole_groups = &bytes[skip..][..(bytes.len() - skip) / 3 * 3];
            let alphabets = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];
            forms.extend(alphabets.map(|alphabet| alphabet.encode(whole_groups).into_bytes()));
        }
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search_for(result: &str) -> Arc<ContentSearch> {
        let mut conversation = Conversation::default();
        conversation.add(Content::ToolResult, result);
        conversation.search()
    }

    #[test]
    fn finds_any_run_of_32_bytes() {
        let text: String = (0..300).map(|number| format!("w{:03}ab", number * 7)).collect();
        let search = search_for(&text);
        assert!(text.as_bytes().windows(32).all(|run| search.needles.occur_in(run)));
        assert!(!search.needles.occur_in(&text.as_bytes()[..PIECE_BYTES - 1]));
    }

    #[test]
    fn finds_both_ends_and_any_large_part_of_a_long_text() {
        let text: String = (0..100_000).map(|number| format!("line {number}, ")).collect();
        let (search, bytes) = (search_for(&text), text.as_bytes());
        assert!(search.needles.occur_in(&bytes[..30]) && search.needles.occur_in(&bytes[bytes.len() - 30..]));
        assert!(bytes.chunks_exact(bytes.len() / 50).all(|part| search.needles.occur_in(part)));
    }

    #[test]
    fn finds_a_field_but_not_what_all_data_has() {
        let search =
            search_for(r#"{"owner": "Margaret Hamilton", "type": "application/json", "at": "2026-01-02T03:04:05Z"}"#);
        assert!(search.needles.occur_in(b"name=Margaret+Hamilton"));
        assert!(!search.needles.occur_in(b"application/json 2026-01-02T03:04:05Z"));
        assert!(!search_for("OK.").needles.occur_in(b"OK."));
    }
}
