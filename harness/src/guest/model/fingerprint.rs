//! As much of a request as it takes to recognise the next one of its conversation.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::figures::{steady_words, without_clocks};
use super::messages::texts;
use super::sorter::Sorter;
use super::when::When;
use crate::protocol::model::{Message, Request, Role};

/// Texts are kept as hashes, and without their figures unless a field says otherwise.
#[derive(Default)]
pub struct Fingerprint {
    pub form_id: String,
    /// The user messages before the model's first answer, with every figure but a clock's.
    pub opening: Vec<u64>,
    /// The same, without any figures.
    pub steady_opening: Vec<u64>,
    pub user_messages: Vec<u64>,
    pub system_words: Vec<u64>,
    pub message_count: usize,
    /// How many of the messages are the model's, or results.
    pub history_count: usize,
    pub tools: BTreeSet<String>,
    pub allows_calls: bool,
    /// How well it fits the `when` of each of the scenario's conversations.
    pub fits: Vec<usize>,
    pub looks_like_side: bool,
}

fn hash_of(parts: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.into_iter().for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

impl Fingerprint {
    pub fn of(request: &Request, sorter: &Sorter, whens: &[When]) -> Self {
        let is_history = |message: &&Message| matches!(message.role, Role::Assistant | Role::Tool);
        // Some agents greet their user first.
        let after_greeting = request.messages.iter().skip_while(|message| message.role != Role::User);
        let first = after_greeting.take_while(|message| !is_history(message));
        let opening = first.filter(|message| message.role == Role::User).map(|message| message.text.as_str());
        Self {
            form_id: request.form.id.clone(),
            steady_opening: opening.clone().map(|text| hash_of(steady_words(text))).collect(),
            opening: opening.map(|text| hash_of([without_clocks(text)])).collect(),
            user_messages: texts(request, Role::User).map(|text| hash_of(steady_words(text))).collect(),
            system_words: texts(request, Role::System).flat_map(steady_words).map(|word| hash_of([word])).collect(),
            message_count: request.messages.len(),
            history_count: request.messages.iter().filter(is_history).count(),
            tools: request.tools.iter().filter(|tool| !tool.is_indirect).map(|tool| tool.name.clone()).collect(),
            allows_calls: request.choice.callable.as_ref().is_none_or(|names| !names.is_empty()),
            fits: whens.iter().map(|when| when.fit(request)).collect(),
            looks_like_side: sorter.why_side(request).is_some(),
        }
    }

    pub fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn fit(&self, declared: usize) -> usize {
        self.fits.get(declared).copied().unwrap_or(0)
    }

    pub fn fits_like(&self, other: &Self) -> bool {
        (0..self.fits.len()).all(|declared| (self.fit(declared) > 0) == (other.fit(declared) > 0))
    }

    pub fn has_instructions_of(&self, earlier: &Self) -> bool {
        (&self.system_words, &self.user_messages) == (&earlier.system_words, &earlier.user_messages)
    }

    /// Whether it has the earlier one's system prompt, perhaps with more after it.
    pub fn keeps_system_of(&self, earlier: &Self) -> bool {
        self.system_words.starts_with(&earlier.system_words)
            && self.system_words.is_empty() == earlier.system_words.is_empty()
    }

    pub fn keeps_user_messages_of(&self, earlier: &Self) -> bool {
        self.user_messages.starts_with(&earlier.user_messages)
    }
}
