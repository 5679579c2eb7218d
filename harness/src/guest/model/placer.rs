//! Places each request in a conversation. It continues the one whose call ids, response id or answer it holds.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::figures::steady_words;
use super::fingerprint::Fingerprint;
use super::messages::texts;
use super::sorter::Sorter;
use super::when::When;
use crate::contract::{ConversationId, Scenario};
use crate::protocol::model::{Answer, Message, Request, Role};

/// How long the random end of a call's id is. Agents change what stands before it.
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

/// How much a request with no known id looks like a conversation's next. Each field outweighs those after it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    has_same_opening: bool,
    /// The opening differs at most in its figures.
    begins_alike: bool,
    fits_same_whens: bool,
    has_same_system: bool,
    keeps_user_messages: bool,
    is_longer: bool,
    has_answer: bool,
}

/// What is remembered of one conversation.
#[derive(Default)]
struct Conversation {
    /// Its place in the scenario's list. The main one has none.
    declared: Option<usize>,
    /// How much history its first request had: a greeting, examples, or another conversation.
    given_history: usize,
    latest: Fingerprint,
    fate: Fate,
    last_text: String,
    /// The arguments of the last call in its last answer, if that had calls.
    last_arguments: Option<String>,
}

impl Conversation {
    /// Whether the request is the one that failed, perhaps with a remark added, or with its tools put into words.
    fn is_retried_by(&self, request: &Request, fingerprint: &Fingerprint) -> bool {
        let is_named = |tool: &String| texts(request, Role::System).any(|text| text.contains(tool));
        let names_tools = || self.latest.has_tools() && self.latest.tools.iter().all(is_named);
        self.fate == Fate::Failed
            && fingerprint.keeps_user_messages_of(&self.latest)
            && (fingerprint.keeps_system_of(&self.latest) || names_tools())
    }

    /// Whether a request that holds this conversation only shows it to another, such as a classifier's.
    fn is_only_shown_by(&self, fingerprint: &Fingerprint) -> bool {
        let can_call_same_tools = fingerprint.allows_calls && fingerprint.tools.is_superset(&self.latest.tools);
        self.fate == Fate::Overflowed || !can_call_same_tools || !fingerprint.keeps_system_of(&self.latest)
    }

    fn has_last_answer_in(&self, request: &Request) -> bool {
        let answer = self.last_arguments.as_ref().unwrap_or(&self.last_text);
        let holds_answer = |message: &Message| {
            let words: HashSet<&str> = steady_words(&message.text).chain(steady_words(&message.arguments)).collect();
            steady_words(answer).all(|word| words.contains(word))
        };
        request.messages.iter().filter(|message| message.role == Role::Assistant).any(holds_answer)
    }

    /// Nothing, unless the request could be this conversation's next.
    fn likeness(&self, request: &Request, fingerprint: &Fingerprint) -> Option<Likeness> {
        let latest = &self.latest;
        // Others may have been given the same history, so only what this one has added to it counts.
        let has_own_history = fingerprint.history_count > self.given_history
            && (self.given_history == 0 || self.fate != Fate::Sound || self.has_last_answer_in(request));
        let last_text = texts(request, Role::Assistant).next_back().filter(|text| !text.is_empty());
        let has_answer = last_text == Some(self.last_text.trim());
        let begins_alike = latest.message_count > 0 && latest.steady_opening == fingerprint.steady_opening;
        let awaits_results = self.last_arguments.is_some() && self.declared.is_some_and(|own| fingerprint.fit(own) > 0);
        let likeness = Likeness {
            has_same_opening: latest.opening == fingerprint.opening,
            begins_alike,
            fits_same_whens: fingerprint.fits_like(latest),
            has_same_system: latest.system_words == fingerprint.system_words,
            keeps_user_messages: fingerprint.keeps_user_messages_of(latest),
            is_longer: latest.message_count < fingerprint.message_count,
            has_answer,
        };
        let is_alike = begins_alike || has_answer || awaits_results && self.has_last_answer_in(request);
        (has_own_history && is_alike).then_some(likeness)
    }
}

pub struct Placer {
    sorter: Sorter,
    whens: Vec<When>,
    /// A `ConversationId` is a place in this list.
    conversations: Vec<Conversation>,
    /// Whose each call and each answer is, by the id that proof gave it.
    issued_ids: HashMap<String, ConversationId>,
    last_asked: ConversationId,
}

fn random_end(call_id: &str) -> &str {
    &call_id[call_id.floor_char_boundary(call_id.len().saturating_sub(CALL_ID_CHARS))..]
}

impl Placer {
    pub fn new(prompt: &str, side_requests: &[String], script_requests: &[String], whens: Vec<When>) -> Result<Self> {
        let sorter = Sorter::new(prompt, side_requests, script_requests)?;
        let conversations = vec![Conversation::default()];
        Ok(Self { sorter, whens, conversations, issued_ids: HashMap::new(), last_asked: ConversationId::MAIN })
    }

    /// The laws must work for an agent whose profile has no `side_requests`, so under them a request for a title is
    /// guessed at. That is safe only with servers or a probe, which give the main conversation tools.
    pub fn guessing_titles(mut self, scenario: &Scenario) -> Self {
        self.sorter.guesses_titles =
            !scenario.laws.is_empty() && (!scenario.servers.is_empty() || scenario.agent.probe.is_some());
        self
    }

    /// The prompt, and what the user has said since.
    pub fn prompts(&self) -> &[String] {
        &self.sorter.prompts
    }

    /// From now on, a request whose last user message holds this is the main conversation's.
    pub fn user_said(&mut self, text: &str) {
        self.sorter.prompts.extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }

    /// Also says why, for the transcript.
    pub fn place(&mut self, request: &Request) -> (Placement, &'static str) {
        let fingerprint = Fingerprint::of(request, &self.sorter, &self.whens);
        let (placement, why) = self.find_place(request, &fingerprint);
        if let Placement::Opens { declared, .. } = placement {
            self.conversations.push(Conversation { declared: Some(declared), ..Conversation::default() });
        }
        if let Placement::Continues(id) | Placement::Opens { conversation: id, .. } = placement {
            let conversation = &mut self.conversations[id.0];
            if conversation.latest.message_count == 0 {
                conversation.given_history = fingerprint.history_count;
            }
            (conversation.latest, conversation.fate, self.last_asked) = (fingerprint, Fate::Sound, id);
        }
        (placement, why)
    }

    /// A conversation's place in the scenario's list. The main one has none.
    pub fn declared(&self, id: ConversationId) -> Option<usize> {
        self.conversations[id.0].declared
    }

    /// Takes an answer, whole or broken, so that the requests which hold it are known.
    pub fn answered(&mut self, id: ConversationId, request: &Request, answer: &Answer) {
        let ids = answer.calls().map(|call| random_end(&call.id)).chain([request.form.id.as_str()]);
        self.issued_ids.extend(ids.map(|issued| (issued.to_owned(), id)));
        self.conversations[id.0].last_text = answer.text();
        self.conversations[id.0].last_arguments = answer.calls().last().map(|call| call.arguments.clone());
    }

    pub fn set_fate(&mut self, id: ConversationId, request: &Request, fate: Fate) {
        let conversation = &mut self.conversations[id.0];
        if conversation.latest.form_id == request.form.id {
            conversation.fate = fate;
        }
    }

    fn find_place(&self, request: &Request, fingerprint: &Fingerprint) -> (Placement, &'static str) {
        let stored = request.previous_answer.as_ref().and_then(|id| self.issued_ids.get(id)).copied();
        let summing_up = self.has_summed_up_for(request, fingerprint).then_some(self.last_asked);
        let ancestor = stored.or_else(|| self.ancestor(request, fingerprint, summing_up));
        let id = ancestor.unwrap_or(ConversationId::MAIN);
        let conversation @ Conversation { declared, latest, .. } = &self.conversations[id.0];
        let is_retry = conversation.is_retried_by(request, fingerprint);
        // These leave no doubt that the request is the conversation's own.
        let is_surely_its_own = stored.is_some() || is_retry || fingerprint.has_instructions_of(latest);
        let may_be_mains =
            || !fingerprint.looks_like_side && (is_surely_its_own || self.sorter.why_main(request).is_some());
        // A request for a title or a summary holds the conversation too, but asks something else, and without tools.
        let only_asks_about_it = !is_surely_its_own && latest.has_tools() && !fingerprint.has_tools();
        let may_continue =
            if id.is_main() { may_be_mains() } else { !fingerprint.looks_like_side || latest.looks_like_side };
        // A request does not open a second conversation like the one that it comes from.
        let comes_from = [*declared, summing_up.and_then(|id| self.conversations[id.0].declared)];
        let mut fitting_whens =
            (0..self.whens.len()).filter(|own| !comes_from.contains(&Some(*own)) && fingerprint.fit(*own) > 0);
        let open = |declared| (self.open(declared, fingerprint), "it fits that conversation's `when`");
        if (ancestor.is_some() || is_retry) && may_continue && !only_asks_about_it {
            let shown_to = fitting_whens.find(|own| {
                fingerprint.fit(*own) > latest.fit(*own)
                    && (ancestor.is_none() || conversation.is_only_shown_by(fingerprint))
            });
            let why = if is_retry { "it repeats the request that failed" } else { "it holds an earlier answer" };
            return shown_to.map_or((Placement::Continues(id), why), open);
        }
        // A helper that has run out of turns is told its results, and is asked for a last word without its tools.
        let is_last_word = conversation.last_arguments.is_some() && fingerprint.keeps_system_of(latest);
        match fitting_whens.next() {
            Some(declared) => open(declared),
            None if may_continue && (id.is_main() || is_last_word) => {
                let why = self.sorter.why_main(request).filter(|_| id.is_main());
                (Placement::Continues(id), why.unwrap_or("it has the instructions of the request before"))
            }
            None => (
                Placement::Side,
                self.sorter.why_side(request).unwrap_or("it offers no tools, and asks something other than the prompt"),
            ),
        }
    }

    /// Whether the conversation that was asked last gave a summary, from which this request goes on with its own work.
    /// Such a request often speaks of a summary, and so fits that conversation's `when`.
    /// Two of the three signs below must be there.
    fn has_summed_up_for(&self, request: &Request, fingerprint: &Fingerprint) -> bool {
        let Conversation { declared, latest, fate, last_text, .. } = &self.conversations[self.last_asked.0];
        let has_answered = declared.is_some() && *fate == Fate::Sound && !last_text.trim().is_empty();
        if !has_answered || !fingerprint.has_tools() || fingerprint.keeps_user_messages_of(latest) {
            return false;
        }
        let signs = [
            !latest.has_tools(),
            self.conversations.iter().any(|other| other.fate == Fate::Overflowed),
            request.messages.iter().any(|message| message.text.contains(last_text.trim())),
        ];
        signs.into_iter().filter(|sign| *sign).count() >= 2
    }

    /// The newest first.
    fn all(&self) -> impl Iterator<Item = (ConversationId, &Conversation)> + Clone {
        self.conversations.iter().enumerate().rev().map(|(id, conversation)| (ConversationId(id), conversation))
    }

    fn ancestor(
        &self,
        request: &Request,
        fingerprint: &Fingerprint,
        except: Option<ConversationId>,
    ) -> Option<ConversationId> {
        let mut call_ids = request.messages.iter().rev().flat_map(|message| &message.call_ids);
        let by_call = call_ids.find_map(|id| self.issued_ids.get(random_end(id))).copied();
        if by_call.is_some() || fingerprint.history_count == 0 {
            return by_call;
        }
        // The agent has rewritten the ids, or there were no calls.
        let others = self.all().filter(|(id, _)| Some(*id) != except);
        others.filter_map(|(id, other)| Some((other.likeness(request, fingerprint)?, id))).max().map(|(_, id)| id)
    }

    fn open(&self, declared: usize, fingerprint: &Fingerprint) -> Placement {
        let mut earlier = self.all().filter(|(_, conversation)| conversation.declared == Some(declared));
        let is_asked_again = |(_, Conversation { latest, fate, .. }): &(_, &Conversation)| match fate {
            Fate::Sound => false,
            // The tasks of several helpers often differ in a number alone.
            Fate::Failed if self.whens[declared].may_repeat => fingerprint.opening.starts_with(&latest.opening),
            Fate::Failed => fingerprint.steady_opening.starts_with(&latest.steady_opening),
            Fate::Overflowed => true,
        };
        let again =
            earlier.clone().filter(is_asked_again).max_by_key(|(_, own)| own.latest.opening == fingerprint.opening);
        match (again, earlier.next()) {
            (Some((id, _)), _) => Placement::Continues(id),
            (None, Some((id, _))) if !self.whens[declared].may_repeat => Placement::Reopens(id),
            _ => Placement::Opens { conversation: ConversationId(self.conversations.len()), declared },
        }
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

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
            let (placement, _) = placer.place(&request);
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
    fn history_that_a_conversation_was_given_is_not_its_own() {
        let examples = "s: Sum up | u: A cat | a: Cat | u: A dog -> say Cat";
        assert_eq!(placed(true, &[examples, examples]), "1 2");
        let (main, shown) = ("tools | u: Go -> call m", "s: Sum up | tools | u: Go | a x: | t x: 1 -> say One");
        let longer = "s: Sum up | tools | u: Go | a x: | t x: 1 | a y: | t y: 2";
        assert_eq!(placed(true, &[main, shown, "tools | u: Go | a x: | t x: 1", longer]), "0 1 0 2");
    }

    #[test]
    fn work_goes_on_from_a_summary_that_it_speaks_of() {
        let (full, asks) = ("tools | u: Go -> overflow", "u: Go | u: Sum the shelf up -> say Bare");
        let goes_on = "tools | u: Go | u: The shelf was: Bare";
        assert_eq!(placed(true, &[full, asks, &format!("{goes_on} -> error"), goes_on]), "0 1 0 0");
        assert_eq!(placed(true, &[full, asks, "u: The next shelf, after: Bare"]), "0 1 2");
        let helpers = ["tools | u: Go -> call m", "tools | u: The shelf -> say Bare", "tools | u: Is the shelf Bare?"];
        assert_eq!(placed(true, &helpers), "0 1 2");
    }

    #[test]
    fn twins_are_kept_apart() {
        let (first, second) = ("tools | u: The shelf -> call a", "tools | u: The shelf -> call b");
        assert_eq!(placed(true, &[first, second, "tools | u: The shelf | a a: | t a: 1"]), "1 2 1");
        let rewritten = "tools | u: The shelf | a x: | t x: 1";
        assert_eq!(placed(true, &[first, second, rewritten, rewritten]), "1 2 2 1");
        assert_eq!(placed(true, &["u: shelf 1 -> error", "u: shelf 2 -> error", "u: shelf 1"]), "1 2 1");
        assert_eq!(placed(true, &["u: shelf (try 1) -> error", "u: shelf (try 2)"]), "1 1");
        assert_eq!(placed(false, &["tools | u: Go to 1 -> error", "tools | u: Go to shelf2"]), "0 1");
    }
}
