//! `sees.same_system`: whether the agent still gives the model the instructions that it gave before.

use std::collections::BTreeSet;

use super::player::Player;
use crate::contract::{Matcher, Side};
use crate::protocol::model::{Request, Role};

/// An agent may bring a part of its system prompt up to date.
const LEAST_SHARE_KEPT: f64 = 0.75;

/// Without numbers, which a clock or a counter would change.
fn system_words(request: &Request) -> BTreeSet<&str> {
    let texts = request.messages.iter().filter(|message| message.role == Role::System).map(|message| &message.text);
    texts.flat_map(|text| text.split(|next: char| !next.is_alphabetic())).filter(|word| !word.is_empty()).collect()
}

fn loss(before: &Request, now: &Request) -> Option<String> {
    let before = system_words(before);
    let kept = before.intersection(&system_words(now)).count();
    if before.is_empty() {
        return Some("the request before had no system prompt".to_owned());
    }
    let is_lost = (kept as f64) < LEAST_SHARE_KEPT * before.len() as f64;
    is_lost.then(|| format!("only {kept} of the {} words of the request before are left", before.len()))
}

impl Player<'_, '_> {
    pub fn check_same_system(&self) {
        let unmet = match self.dialogue.last_answered().zip(self.dialogue.waiting()) {
            Some((before, now)) => loss(&before.request, &now.request),
            None => Some("no request came before this one".to_owned()),
        };
        self.record_match(0, Matcher::System, Side::Model, unmet);
    }
}
