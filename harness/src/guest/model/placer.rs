//! Places each request in a conversation. It continues the one whose call ids, response id or answer it holds.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use regex::Regex;

use super::retry::steady_words;
use super::sorter::{Sorter, offers_tools, texts};
use crate::contract::ConversationId;
use crate::protocol::model::{Answer, Request, Role};

/// The random end of a call's id. Agents change what stands before it.
const CALL_ID_CHARS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Continues(ConversationId),
    /// `declared` is the conversation's place in the scenario's list.
    Opens {
        conversation: ConversationId,
        declared: usize,
    },
    /// It fits the `when` of a conversation that was opened before, and may not be opened again.
    Reopens(ConversationId),
    Side,
}

impl Placement {
    pub fn conversation(self) -> Option<ConversationId> {
        match self {
            Self::Continues(id) | Self::Opens { conversation: id, .. } | Self::Reopens(id) => Some(id),
            Self::Side => None,
        }
    }
}

/// Which requests open one of the scenario's conversations.
pub struct When {
    pub user: Vec<Regex>,
    pub system: Vec<Regex>,
    pub may_repeat: bool,
}

impl When {
    fn fits(&self, request: &Request) -> bool {
        let all_match = |patterns: &[Regex], role| {
            patterns.iter().all(|pattern| texts(request, role).any(|text| pattern.is_match(text)))
        };
        all_match(&self.user, Role::User) && all_match(&self.system, Role::System)
    }
}

/// What came of a conversation's latest request.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    /// It has its answer, or still waits for it.
    #[default]
    Sound,
    /// It got an error or a broken answer, or the agent hung up, so it may come again.
    Failed,
    /// It was too long, so it may come again in any shorter form.
    Overflowed,
}

/// As much of a request as it takes to know its successor.
#[derive(Default)]
struct Summary {
    form_id: String,
    /// A hash of each user message before the model's first, to the letter and without figures.
    opening: Vec<u64>,
    steady_opening: Vec<u64>,
    /// A hash of every system and user message, without figures.
    instructions: u64,
    messages: usize,
    has_history: bool,
    has_tools: bool,
    is_named_as_side: bool,
}

fn hash_of(parts: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.into_iter().for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

impl Summary {
    fn of(request: &Request, sorter: &Sorter) -> Self {
        let is_history = |role: Role| matches!(role, Role::Assistant | Role::Tool);
        let first = request.messages.iter().take_while(|message| !is_history(message.role));
        let opening = first.filter(|message| message.role == Role::User).map(|message| message.text.as_str());
        Self {
            form_id: request.form.id.clone(),
            steady_opening: opening.clone().map(|text| hash_of(steady_words(text))).collect(),
            opening: opening.map(|text| hash_of([text])).collect(),
            instructions: hash_of(
                texts(request, Role::System).chain(texts(request, Role::User)).flat_map(steady_words),
            ),
            messages: request.messages.len(),
            has_history: request.messages.iter().any(|message| is_history(message.role)),
            has_tools: offers_tools(request),
            is_named_as_side: sorter.is_named_as_side(request),
        }
    }
}

#[derive(Default)]
struct Conversation {
    /// Its place in the scenario's list. The main one has none.
    declared: Option<usize>,
    latest: Summary,
    fate: Fate,
    last_text: String,
}

pub struct Placer {
    sorter: Sorter,
    whens: Vec<When>,
    /// By id.
    conversations: Vec<Conversation>,
    /// The ids of calls and of answers.
    minted: HashMap<String, ConversationId>,
}

fn random_end(call_id: &str) -> &str {
    &call_id[call_id.floor_char_boundary(call_id.len().saturating_sub(CALL_ID_CHARS))..]
}

impl Placer {
    pub fn new(prompt: &str, side_requests: &[String], script_requests: &[String], whens: Vec<When>) -> Result<Self> {
        let sorter = Sorter::new(prompt, side_requests, script_requests)?;
        Ok(Self { sorter, whens, conversations: vec![Conversation::default()], minted: HashMap::new() })
    }

    /// The prompt, and what the user has said since.
    pub fn prompts(&self) -> &[String] {
        &self.sorter.prompts
    }

    /// From now on, a request whose last user message holds this is the main conversation's.
    pub fn user_said(&mut self, text: &str) {
        self.sorter.prompts.extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }

    pub fn place(&mut self, request: &Request) -> Placement {
        let summary = Summary::of(request, &self.sorter);
        let placement = self.find_place(request, &summary);
        match placement {
            Placement::Opens { declared, .. } => self.conversations.push(Conversation {
                declared: Some(declared),
                latest: summary,
                ..Default::default()
            }),
            Placement::Continues(id) => {
                self.conversations[id.0].latest = summary;
                self.conversations[id.0].fate = Fate::Sound;
            }
            Placement::Reopens(_) | Placement::Side => {}
        }
        placement
    }

    /// Takes an answer, whole or broken, so that the requests which hold it are known.
    pub fn answered(&mut self, id: ConversationId, request: &Request, answer: &Answer) {
        let minted = answer.calls().map(|call| random_end(&call.id)).chain([request.form.id.as_str()]);
        self.minted.extend(minted.map(|minted| (minted.to_owned(), id)));
        self.conversations[id.0].last_text = answer.text();
    }

    pub fn set_fate(&mut self, id: ConversationId, request: &Request, fate: Fate) {
        let conversation = &mut self.conversations[id.0];
        if conversation.latest.form_id == request.form.id {
            conversation.fate = fate;
        }
    }

    fn find_place(&self, request: &Request, summary: &Summary) -> Placement {
        let stored = request.previous_answer.as_ref().and_then(|id| self.minted.get(id)).copied();
        let ancestor = stored.or_else(|| self.ancestor(request, summary));
        let id = ancestor.unwrap_or(ConversationId::MAIN);
        let Conversation { declared, latest, .. } = &self.conversations[id.0];
        let is_bound = stored.is_some() || summary.instructions == latest.instructions;
        let is_mains = || !summary.is_named_as_side && (is_bound || self.sorter.looks_like_main(request));
        // A request for a title or a summary holds the conversation too, but asks something else, and without tools.
        let is_about_it = !is_bound && latest.has_tools && !summary.has_tools;
        let goes_on = if id.is_main() { is_mains() } else { !summary.is_named_as_side || latest.is_named_as_side };
        if ancestor.is_some() && goes_on && !is_about_it {
            return Placement::Continues(id);
        }
        let fitting = (0..self.whens.len()).find(|own| Some(*own) != *declared && self.whens[*own].fits(request));
        match fitting {
            Some(declared) => self.open(declared, summary),
            None if id.is_main() && goes_on => Placement::Continues(id),
            None => Placement::Side,
        }
    }

    /// The newest first.
    fn all(&self) -> impl Iterator<Item = (ConversationId, &Conversation)> + Clone {
        self.conversations.iter().enumerate().rev().map(|(id, conversation)| (ConversationId(id), conversation))
    }

    fn ancestor(&self, request: &Request, summary: &Summary) -> Option<ConversationId> {
        let mut call_ids = request.messages.iter().rev().flat_map(|message| &message.call_ids);
        let by_call = call_ids.find_map(|id| self.minted.get(random_end(id))).copied();
        if by_call.is_some() || !summary.has_history {
            return by_call;
        }
        // The agent has rewritten the ids, or there were no calls. Each likeness counts for more than the next.
        let last_text = texts(request, Role::Assistant).next_back().filter(|text| !text.is_empty());
        let likeness = |Conversation { latest, last_text: own_text, .. }: &Conversation| {
            let has_answer = last_text == Some(own_text.trim());
            let begins_alike = latest.messages > 0 && latest.steady_opening == summary.steady_opening;
            let has_grown = latest.messages < summary.messages;
            (begins_alike || has_answer).then_some([
                latest.opening == summary.opening,
                begins_alike,
                has_grown,
                has_answer,
            ])
        };
        self.all().filter_map(|(id, conversation)| Some((likeness(conversation)?, id))).max().map(|(_, id)| id)
    }

    fn open(&self, declared: usize, summary: &Summary) -> Placement {
        let mut earlier = self.all().filter(|(_, conversation)| conversation.declared == Some(declared));
        let is_asked_again = |(_, Conversation { latest, fate, .. }): &(_, &Conversation)| match fate {
            Fate::Sound => false,
            Fate::Failed => summary.steady_opening.starts_with(&latest.steady_opening),
            Fate::Overflowed => true,
        };
        let again = earlier.clone().filter(is_asked_again).max_by_key(|(_, own)| own.latest.opening == summary.opening);
        match (again, earlier.next()) {
            (Some((id, _)), _) => Placement::Continues(id),
            (None, Some((id, _))) if !self.whens[declared].may_repeat => Placement::Reopens(id),
            _ => Placement::Opens { conversation: ConversationId(self.conversations.len()), declared },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::request;
    use super::*;
    use crate::contract::Finish;
    use crate::protocol::model::{Tool, ToolCall};

    /// Each request stands before `->` and what it gets: `call ID`, `say TEXT`, `error`, `overflow` or `nothing`.
    fn placed(may_repeat: bool, exchanges: &[&str]) -> String {
        let when = |user: &str, system: &str| {
            let patterns = |text: &str| text.split_terminator(',').map(|one| Regex::new(one).unwrap()).collect();
            When { user: patterns(user), system: patterns(system), may_repeat }
        };
        let whens = vec![when("shelf", ""), when("", "Sum up")];
        let mut placer = Placer::new("Go", &["Give a title".to_owned()], &[], whens).unwrap();
        let mut place = |exchange: &&str| {
            let (lines, got) = exchange.split_once(" -> ").unwrap_or((exchange, "nothing"));
            let request = request(lines);
            let placement = placer.place(&request);
            let Some(id) = placement.conversation() else { return "side".to_owned() };
            match got.split_once(' ').unwrap_or((got, "")) {
                ("call", call_id) => {
                    let call = ToolCall { id: call_id.to_owned(), ..ToolCall::new(Tool::default(), String::new()) };
                    placer.answered(id, &request, &Answer::of_calls(vec![call]))
                }
                ("say", text) => placer.answered(id, &request, &Answer::of_text(text, Finish::Stop)),
                ("error", _) => placer.set_fate(id, &request, Fate::Failed),
                ("overflow", _) => placer.set_fate(id, &request, Fate::Overflowed),
                _ => {}
            }
            if placement == Placement::Reopens(id) { "again".to_owned() } else { id.0.to_string() }
        };
        exchanges.iter().map(&mut place).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_request_goes_where_its_history_came_from() {
        let main = "tools | u: Go -> call m";
        let helper = "tools | u: The shelf -> call h";
        let table: [(&[&str], &str); 13] = [
            (&[main, helper, "tools | u: The shelf | a h: | t h: 1", "tools | u: Go | a m: | t m: 2"], "0 1 1 0"),
            (&[main, helper, "tools | u: The shelf | a x: | t x: 1", "tools | u: Go | a y: | t y: 2"], "0 1 1 0"),
            (&[main, helper, "tools | a h: | t h: 1"], "0 1 1"),
            (&[main, "tools | u: Go | a m: | u: The shelf is bare"], "0 0"),
            (&[main, "s: Sum up | u: Go | a m: | t m: 1", "tools | u: A summary"], "0 1 0"),
            (&[main, "tools | u: Go | a m: | t m: 1 | u: Give a title", "u: Give a title to the shelf"], "0 side 1"),
            (&["tools | s: Be brief | u: Task 1 -> error", "s: Be brief | u: Task 1", "u: Task 1"], "0 0 side"),
            (&["u: The shelf -> say Bare", "u: The shelf | a: Bare | u: Why?"], "1 1"),
            (&["u: The shelf -> say Bare", "a: Bare | u: Why?"], "1 1"),
            (&["u: The shelf -> say Bare", "u: The shelf"], "1 again"),
            (&["u: The shelf -> error", "u: The shelf | u: That broke off", "u: Another shelf"], "1 1 again"),
            (&["u: The shelf -> error", "u: Another shelf"], "1 again"),
            (&["u: The long shelf -> overflow", "u: The shelf"], "1 1"),
        ];
        for (exchanges, wanted) in table {
            assert_eq!(placed(false, exchanges), wanted, "{exchanges:?}");
        }
    }

    #[test]
    fn twins_are_kept_apart() {
        let (first, second) = ("tools | u: The shelf -> call a", "tools | u: The shelf -> call b");
        assert_eq!(placed(true, &[first, second, "tools | u: The shelf | a a: | t a: 1"]), "1 2 1");
        let rewritten = "tools | u: The shelf | a x: | t x: 1";
        assert_eq!(placed(true, &[first, second, rewritten, rewritten]), "1 2 2 1");
        assert_eq!(placed(true, &["u: shelf 1 -> error", "u: shelf two -> error", "u: shelf 1"]), "1 2 1");
    }
}
