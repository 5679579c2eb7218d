//! What a request tells the model about the calls of the answer before it.

use std::collections::{HashMap, HashSet};

use super::messages::{dialogue, is_about_call};
use crate::protocol::model::{Attachment, Message, Request, Role};

pub struct Told<'a> {
    /// The call's result, as the agent passed it on.
    pub result: Option<String>,
    /// Whether that is marked as the call's result, or only is what came next.
    pub is_marked: bool,
    /// Everything else that is new, except the model's own calls and the other calls' results.
    pub surroundings: String,
    pub attachments: Vec<&'a Attachment>,
}

/// The request that the calls answered, and the one that came next.
pub struct AroundCalls<'a> {
    pub before: &'a Request,
    pub after: &'a Request,
    pub call_ids: &'a [String],
}

impl<'a> AroundCalls<'a> {
    /// With `needs_surroundings` false they are left out, as finding them reads the whole conversation.
    pub fn told(&self, part: usize, tool: &str, needs_surroundings: bool) -> Told<'a> {
        let (own, others) = self.results(part);
        let text =
            |messages: &[&Message]| messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n");
        let names_call = |message: &Message| message.text.contains(&self.call_ids[part]) || message.text.contains(tool);
        Told {
            is_marked: own.iter().any(|message| message.role == Role::Tool)
                || dialogue(self.after).rev().take(own.len() + 1).any(names_call),
            result: (!own.is_empty()).then(|| text(&own)),
            surroundings: if needs_surroundings { self.new_lines(&others) } else { String::new() },
            attachments: self.news().chain(own).flat_map(|message| &message.attachments).collect(),
        }
    }

    /// The messages since the calls, other than the model's own.
    /// An agent that trims its history, or keeps it all in one message, has its news at the end.
    fn news(&self) -> impl Iterator<Item = &'a Message> + use<'a> {
        let (before, after) = (dialogue(self.before).count(), dialogue(self.after).count());
        let mut seen = before.min(after.saturating_sub(1));
        if after <= before && self.after.messages.last().is_some_and(|last| last.role == Role::Tool) {
            let since_answer = dialogue(self.after).rev().position(|message| message.role == Role::Assistant);
            seen = since_answer.map_or(seen, |news| after - news);
        }
        dialogue(self.after).skip(seen).filter(|message| message.role != Role::Assistant)
    }

    /// Whether the agent has left the calls and their results out, as it does when it has had them summed up.
    pub fn has_dropped_calls(&self) -> bool {
        let holds_call = |message: &Message| {
            message.role == Role::Tool
                || self.call_ids.iter().any(|id| is_about_call(message, id) || message.text.contains(id))
        };
        !self.after.messages.iter().any(holds_call)
    }

    /// The agent's own ids for the calls, if its new results go by them.
    fn rewritten_ids(&self) -> Option<Vec<&'a String>> {
        let answers = self.after.messages.iter().filter(|message| message.role == Role::Assistant);
        let mut ids: Vec<_> = answers.flat_map(|message| &message.call_ids).rev().take(self.call_ids.len()).collect();
        ids.reverse();
        let has_one_result = |id: &&String| self.news().filter(|message| message.call_ids.contains(id)).count() == 1;
        let are_distinct = ids.iter().collect::<HashSet<_>>().len() == self.call_ids.len();
        (are_distinct && ids.iter().all(has_one_result)).then_some(ids)
    }

    /// The messages that hold one call's result, and those that hold the other calls'.
    fn results(&self, part: usize) -> (Vec<&'a Message>, Vec<&'a Message>) {
        let is_among = |message: &Message, ids: &[String]| {
            message.role == Role::Tool && ids.iter().any(|id| is_about_call(message, id))
        };
        let results: Vec<_> = self.after.messages.iter().filter(|message| is_among(message, self.call_ids)).collect();
        let (mut own, others): (Vec<_>, Vec<_>) = if !results.is_empty() {
            results.into_iter().partition(|message| is_about_call(message, &self.call_ids[part]))
        } else if let Some(ids) = self.rewritten_ids() {
            self.news()
                .filter(|message| message.role == Role::Tool)
                .partition(|message| message.call_ids.contains(ids[part]))
        } else {
            // An agent may drop the ids, and Ollama's results have none. Then they are in order, or all in one text.
            let mut results: Vec<_> = self.news().filter(|message| message.role == Role::Tool).collect();
            if results.len() != self.call_ids.len() {
                return (self.news().collect(), Vec::new());
            }
            (vec![results.remove(part)], results)
        };
        // What an API does not take in a result follows it as the user's.
        if !own.is_empty() {
            own.extend(self.news().filter(|message| message.role == Role::User));
        }
        (own, others)
    }

    /// By line, so that a system prompt with the time in it is not new as a whole.
    fn new_lines(&self, other_results: &[&Message]) -> String {
        let mut old: HashMap<&'a str, usize> = HashMap::new();
        self.before
            .messages
            .iter()
            .flat_map(|message| message.text.lines())
            .for_each(|line| *old.entry(line).or_default() += 1);
        let is_new = |line: &&'a str| old.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
        let lines_of = |message: &'a Message| {
            let quotes_call =
                move |line: &&str| message.role == Role::Assistant && self.call_ids.iter().any(|id| line.contains(id));
            message.text.lines().filter(move |line| !quotes_call(line))
        };
        let messages = self
            .after
            .messages
            .iter()
            .filter(|message| !other_results.iter().any(|other| std::ptr::eq(*other, *message)));
        messages.flat_map(lines_of).filter(is_new).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::request;
    use super::*;

    #[test]
    fn a_result_is_found_by_its_id_or_else_by_its_place() {
        let call_ids = ["call_a", "call_b"].map(str::to_owned);
        for (before, after, result, is_marked) in [
            ("u: Go", "u: Go | t call_b: two | t calla: one", Some("one"), true),
            ("u: Go", "u: Go | t x: one | t y: two", Some("one"), true),
            ("u: Go", "u: Go | a x y: | t y: two | t x: one", Some("one"), true),
            ("u: Go", "u: Go | a x x: | t x: one | t x: two", Some("one"), true),
            ("u: Go", "u: Go | a call_a call_b: | t: one | t: two", Some("one"), true),
            ("u: Go | a: | t: old | t: older", "u: Go | a: | t: one | t: two", Some("one"), true),
            ("u: Go", "u: Go | t call_a: one | u: more", Some("one\nmore"), true),
            ("u: Go", "u: Go | a call_a call_b: | t call_b: two", None, false),
            ("u: Go", "u: Go | u: read gave one", Some("read gave one"), true),
            ("u: Go", "u: Go | u: Go on.", Some("Go on."), false),
        ] {
            let (before, news) = (request(before), request(after));
            let told = AroundCalls { before: &before, after: &news, call_ids: &call_ids }.told(0, "read", true);
            assert_eq!((told.result.as_deref(), told.is_marked), (result, is_marked), "{after}");
            assert!(!told.surroundings.contains("two"), "{after}");
        }
    }
}
