//! Requests that were taken for the main conversation's, but look like another's: a title, a memory, a sub-agent.

use serde_json::json;

use super::HintChanges;
use crate::contract::template::literal;
use crate::contract::{Finish, Hint, HintTopic};
use crate::guest::model::messages::{is_about_call, is_empty_answer, texts};
use crate::protocol::model::{Reply, Request, Role};

const MAX_BEGINNINGS: usize = 12;
const MAX_PHRASE_WORDS: usize = 8;
const MIN_PHRASE_CHARS: usize = 8;

pub struct Strays {
    /// The profile's `side_requests`, which a new list must keep.
    declared: Vec<String>,
    beginnings: Vec<Beginning>,
    /// The ids of the calls whose results have not come back.
    open_calls: Vec<String>,
    /// The last answer was broken, cut or empty, so the agent may well ask again in other words.
    may_ask_again: bool,
}

/// A request that does not go on from the answer before.
struct Beginning {
    system: String,
    users: String,
    last_user: String,
    /// The user's own words are in its last user message.
    has_prompt: bool,
    tools: usize,
    came_during_call: bool,
}

/// The start of a line, up to where a figure could vary from run to run.
fn phrase(line: &str) -> Option<&str> {
    let line = line.trim();
    let spaces = line.match_indices(' ').map(|(at, _)| at).nth(MAX_PHRASE_WORDS - 1);
    let end = spaces.into_iter().chain(line.find(|character: char| character.is_ascii_digit())).min();
    Some(line[..end.unwrap_or(line.len())].trim_end()).filter(|phrase| phrase.len() >= MIN_PHRASE_CHARS)
}

impl Beginning {
    /// A role, and a regex for words that this request has in it and the main one lacks.
    fn distinguishing_phrase(&self, main: &Self, prompts: &[String]) -> Option<(&'static str, String)> {
        let phrases = |text: &str| -> Vec<String> {
            let text = prompts.iter().fold(text.to_owned(), |text, prompt| text.replace(prompt, "\n"));
            text.lines().filter_map(phrase).map(str::to_owned).collect()
        };
        let is_new = |phrase: &&String| !main.system.contains(*phrase) && !main.users.contains(*phrase);
        let (system, user) = (phrases(&self.system), phrases(&self.last_user));
        let has_own_system = system.iter().filter(is_new).count() * 2 > system.len();
        let is_users_next_turn = self.has_prompt && self.tools == main.tools;
        let of_system = system.iter().find(is_new).filter(|_| has_own_system).map(|phrase| ("system", phrase));
        let of_user = user.iter().find(is_new).filter(|_| !is_users_next_turn).map(|phrase| ("user", phrase));
        of_system.or(of_user).map(|(role, phrase)| (role, regex::escape(phrase)))
    }
}

impl Strays {
    pub fn new(declared: &[String]) -> Self {
        Self { declared: declared.to_vec(), beginnings: Vec::new(), open_calls: Vec::new(), may_ask_again: false }
    }

    pub fn see_reply(&mut self, reply: &Reply) {
        self.may_ask_again = match reply {
            Reply::Answer(answer) => {
                self.open_calls.extend(answer.calls().map(|call| call.id.clone()));
                answer.finish != Finish::Stop || is_empty_answer(answer)
            }
            Reply::Broken(..) | Reply::Error { .. } => true,
            Reply::Unscripted => false,
        };
    }

    pub fn see_request(&mut self, request: &Request, prompts: &[String]) -> HintChanges {
        let is_full = self.beginnings.len() == MAX_BEGINNINGS;
        let holds = |id: &String| request.messages.iter().rev().any(|message| is_about_call(message, id));
        // Some agents rewrite the ids. Some give each new conversation a greeting, so history alone says nothing.
        let has_history = texts(request, Role::Assistant).next().is_some()
            && texts(request, Role::User).any(|text| prompts.iter().any(|prompt| text.contains(prompt)));
        if is_full || !self.open_calls.is_empty() && (has_history || self.open_calls.iter().any(holds)) {
            self.open_calls.clear();
            return HintChanges::new();
        }
        if self.may_ask_again {
            return HintChanges::new();
        }
        let all = |role| texts(request, role).collect::<Vec<_>>().join("\n");
        let last_user = texts(request, Role::User).next_back().unwrap_or_default();
        self.beginnings.push(Beginning {
            system: all(Role::System),
            users: all(Role::User),
            last_user: last_user.to_owned(),
            has_prompt: prompts.iter().any(|prompt| last_user.contains(prompt)),
            tools: request.tools.len(),
            came_during_call: !self.open_calls.is_empty(),
        });
        if self.beginnings.len() == 1 { HintChanges::new() } else { self.hints(prompts) }
    }

    fn hints(&self, prompts: &[String]) -> HintChanges {
        let likeness = |own: &&Beginning| (own.users.contains(&prompts[0]), own.tools);
        // Of equals, this gives the earliest.
        let Some(main) = self.beginnings.iter().rev().max_by_key(likeness) else { return HintChanges::new() };
        let (mut patterns, mut helper) = (self.declared.clone(), None);
        for (own, (role, pattern)) in
            self.beginnings.iter().filter_map(|own| Some((own, own.distinguishing_phrase(main, prompts)?)))
        {
            if own.came_during_call && own.tools > 0 && !own.has_prompt {
                helper.get_or_insert((role, pattern));
            } else if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        let side = (patterns.len() > self.declared.len()).then(|| {
            let cause =
                "the script was given a request that looks like one on the side, such as for a title or a memory";
            Hint::new(cause, format!("side_requests: {}", json!(patterns)))
        });
        let helper = helper.map(|(role, pattern)| {
            let cause = "a new conversation began during a call, as a sub-agent's does, and was taken for the main one. Give it steps of its own, in the scenario";
            let when = format!("{{ {role}: {} }}", json!(literal(&pattern)));
            Hint::new(cause, format!("conversations: {{ helper: {{ when: {when}, steps: [{{ say: Done. }}] }} }}"))
        });
        vec![(HintTopic::SideRequests, side), (HintTopic::SubAgent, helper)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guest::model::samples::request;

    #[test]
    fn only_a_request_with_words_of_its_own_is_a_stray() {
        let main = "read | write | s: You keep a pantry. Today is day 1 | u: Count the jars";
        for (first, second, wanted) in [
            ("read | s: Name this chat. | u: Count the jars", main, Some(r#"["Name this chat\\."]"#)),
            (main, "read | u: Count the jars | a: Ten | u: Save 3 memories now", None),
            (
                main,
                "read | u: Count the jars | a: Ten | u: What is worth keeping?",
                Some(r#"["What is worth keeping\\?"]"#),
            ),
            (main, "read | write | s: You keep a pantry. Today is day 2 | u: It is late now. Count the jars", None),
        ] {
            let (mut strays, prompts) = (Strays::new(&[]), ["Count the jars".to_owned()]);
            strays.see_request(&request(first), &prompts);
            let line = strays.see_request(&request(second), &prompts).remove(0).1.map(|hint| hint.line);
            assert_eq!(line, wanted.map(|list| format!("side_requests: {list}")), "{second}");
        }
    }
}
