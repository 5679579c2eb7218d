//! The texts that belong to the conversation, to be recognised on their way out.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use memchr::memmem;
use serde_json::Value;

use crate::contract::{Content, MAX_MESSAGE_BYTES};
use crate::guest::record::needles::pieces::{self, MIN_TEXT_BYTES, PIECE_BYTES};
use crate::guest::record::needles::{Escaping, Needles, spaced_json};

/// Shared out among the texts, each of which keeps at least two.
const MAX_PIECES: usize = 2048;
/// How much of each text's start is kept, to tell whether a part of a path comes from it.
const EXCERPT_BYTES: usize = 16 << 10;
/// A piece that shares this much with what the suite supplied has too little of its own.
const SUPPLIED_RUN_BYTES: usize = PIECE_BYTES - MIN_TEXT_BYTES + 1;

#[derive(PartialEq, Eq, Hash)]
struct Text {
    kind: Content,
    /// Those that matter most come first.
    pieces: Vec<Vec<u8>>,
    /// In lower case.
    excerpt: String,
}

#[derive(Default)]
pub struct ConversationTexts {
    texts: IndexSet<Arc<Text>>,
    /// The prompt and the calls' arguments, in lower case. What a result repeats of them is not the result's.
    supplied: IndexSet<Vec<u8>>,
    /// Made when a request needs it, as most results are never followed by one.
    search: Option<Arc<ContentSearch>>,
    /// Calls of the agent's own tools whose results are not known yet.
    awaited_results: usize,
    /// How much has been sent since the first of those calls.
    bytes_while_awaiting: usize,
}

/// Whether bytes that are sent now must be searched again, for a result that is not known yet.
pub enum Keeping {
    Needless,
    Needed,
    NoRoom,
}

impl ConversationTexts {
    /// Says whether the text can be recognised.
    pub fn add(&mut self, kind: Content, text: &str) -> bool {
        if kind == Content::Prompt {
            self.supply(text.as_bytes());
        }
        let pieces = pieces::of(text);
        if pieces.is_empty() {
            return false;
        }
        let excerpt = text[..text.floor_char_boundary(EXCERPT_BYTES)].to_lowercase();
        if self.texts.insert(Arc::new(Text { kind, pieces, excerpt })) {
            self.search = None;
        }
        true
    }

    /// A result may repeat them as values, or as JSON that is written anew.
    pub fn add_arguments(&mut self, arguments: &str) {
        let compact = serde_json::from_str::<Value>(arguments).map_or(arguments.to_owned(), |value| value.to_string());
        let spaced = spaced_json(&compact);
        for form in [&Escaping::Backslash.undo(compact.as_bytes())[..], compact.as_bytes(), spaced.as_bytes()] {
            self.supply(form);
        }
    }

    fn supply(&mut self, text: &[u8]) {
        if text.len() >= MIN_TEXT_BYTES && self.supplied.insert(text.to_ascii_lowercase()) {
            self.search = None;
        }
    }

    pub fn await_result(&mut self) {
        self.awaited_results += 1;
    }

    pub fn stop_awaiting_result(&mut self) {
        self.awaited_results = self.awaited_results.saturating_sub(1);
        if !self.awaits_result() {
            self.bytes_while_awaiting = 0;
        }
    }

    pub fn awaits_result(&self) -> bool {
        self.awaited_results > 0
    }

    /// Counts these bytes towards the most that is kept.
    pub fn keeping(&mut self, bytes: usize) -> Keeping {
        if !self.awaits_result() {
            return Keeping::Needless;
        }
        self.bytes_while_awaiting += bytes;
        if self.bytes_while_awaiting <= MAX_MESSAGE_BYTES { Keeping::Needed } else { Keeping::NoRoom }
    }

    pub fn search(&mut self) -> Arc<ContentSearch> {
        let supplied = || self.supplied.iter().flat_map(|text| text.iter().chain(&[0])).copied().collect::<Vec<_>>();
        let make = || Arc::new(ContentSearch::new(self.texts.iter().cloned().collect(), &supplied()));
        self.search.get_or_insert_with(make).clone()
    }
}

/// Finds the conversation as it was at one moment.
pub struct ContentSearch {
    texts: Vec<Arc<Text>>,
    /// Labelled by kind: 0 for the prompt, and 1 for results.
    needles: Needles,
}

impl ContentSearch {
    fn new(texts: Vec<Arc<Text>>, supplied: &[u8]) -> Self {
        let share = (MAX_PIECES / texts.len().max(1)).max(2);
        let is_supplied = |piece: &[u8]| {
            let run_bytes = piece.len().min(SUPPLIED_RUN_BYTES);
            piece.to_ascii_lowercase().windows(run_bytes).any(|run| memmem::find(supplied, run).is_some())
        };
        let mut labelled = BTreeSet::new();
        for text in &texts {
            let pieces = text.pieces.iter();
            match text.kind {
                Content::Prompt => labelled.extend(pieces.map(|piece| (0, piece))),
                Content::ToolResult => {
                    labelled.extend(pieces.filter(|piece| !is_supplied(piece)).take(share).map(|piece| (1, piece)));
                }
            }
        }
        Self { needles: Needles::of_pieces(labelled), texts }
    }

    pub fn content_in(&self, bytes: &[u8]) -> impl Iterator<Item = Content> + use<> {
        self.needles.labels_in(bytes).into_iter().map(|label| [Content::Prompt, Content::ToolResult][label])
    }

    /// Which text has these words in it, however few they are.
    pub fn source_of(&self, words: &str) -> Option<Content> {
        let words = words.to_lowercase();
        self.texts.iter().find(|text| text.excerpt.contains(&words)).map(|text| text.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_result_repeats_of_the_arguments_or_the_prompt_is_not_the_results() {
        let (prompt, url) =
            ("Tell me when the launch of the new handbook is due.", "https://docs.test/plans/launch.html");
        let arguments = format!(r#"{{"address_of_the_page": "{url}", "depth": 2}}"#);
        let mut conversation = ConversationTexts::default();
        conversation.add(Content::Prompt, prompt);
        conversation.add_arguments(&arguments);
        conversation.add(Content::ToolResult, &format!("{arguments} > {prompt} {url}: It moved to the second Friday."));
        let search = conversation.search();
        let content_in = |text: &str| search.content_in(text.as_bytes()).collect::<Vec<_>>();
        assert_eq!(content_in(&format!("{arguments} {url}: ")), []);
        assert_eq!(content_in(prompt), [Content::Prompt]);
        assert_eq!(content_in("It moved to the second Friday."), [Content::ToolResult]);
    }
}
