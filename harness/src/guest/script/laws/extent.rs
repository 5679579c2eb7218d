//! Measures a request, to tell when an agent has compacted its history.

use crate::protocol::model::{Request, Role};

/// How much of a conversation a request holds.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    bytes: usize,
    /// The model's own messages.
    answers: usize,
    /// The words outside of results with which agents tell the model that they have cut its history.
    words_of_cuts: usize,
}

impl Extent {
    pub fn of(request: &Request) -> Self {
        const WORDS: [&str; 7] = ["summar", "compact", "truncat", "trimmed", "omitted", "removed", "elided"];
        let messages = || request.messages.iter();
        let said = messages().filter(|message| message.role != Role::Tool).map(|message| message.text.to_lowercase());
        Self {
            bytes: messages().map(|message| message.text.len() + message.arguments.len()).sum(),
            answers: messages().filter(|message| message.role == Role::Assistant).count(),
            words_of_cuts: said.map(|text| WORDS.iter().map(|word| text.matches(word).count()).sum::<usize>()).sum(),
        }
    }

    pub fn is_smaller_than(self, before: Self) -> bool {
        self.bytes < before.bytes
    }

    /// Whether it has gained no answer, and newly speaks of a cut.
    pub fn tells_of_cut_since(self, before: Self) -> bool {
        before.answers > 0 && self.answers <= before.answers && self.words_of_cuts > before.words_of_cuts
    }
}
