//! The calls that the script has made and not yet closed, and which of them a server has just received.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use super::arguments::same_arguments;
use super::listings::Listings;
use crate::contract::{ConversationId, PartId, ScriptFit, ServerFault};
use crate::protocol::mcp::{ToolCall, ToolResult};

#[derive(Default)]
pub struct OpenCalls {
    pub listings: Listings,
    /// The open calls of every conversation.
    pub calls: Vec<Entry>,
    /// Counts them all, so that a late result is not taken for a later call's.
    opened: u64,
    /// The open calls that run as tasks, by server and task id.
    pub tasks: HashMap<(String, String), Ticket>,
}

/// A call that the model has made to a server's tool.
pub struct Expected {
    pub part: PartId,
    pub server: String,
    pub tool: String,
    /// None where the model gave raw text, of which the agent may make anything.
    pub arguments: Option<Value>,
    pub standing: Standing,
    pub fault: Option<ServerFault>,
    /// The step's `result`, rendered.
    pub scripted_result: Option<Value>,
    /// The script has the client cancel it, and what the server says after that is no answer.
    pub is_to_be_cancelled: bool,
}

/// How a call went at its server. The times are on the subject's clock.
#[derive(Clone, Copy, Default)]
pub struct Course {
    pub received: Option<Duration>,
    pub answered: Option<Duration>,
    pub progress_notifications: u64,
}

/// Whether a call is to reach its server.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Due,
    Forbidden,
    /// It was complete when its answer broke, so it may run once.
    BeforeBreak,
    /// Its answer broke before it was complete.
    Broken,
    /// A `request` step sends it, and judges its answer.
    Requested,
}

/// An open call, and what has become of it.
pub struct Entry {
    number: u64,
    pub expected: Expected,
    pub received: bool,
    /// The server has asked for input, or has broken at a call that is safe to repeat.
    pub may_come_again: bool,
    pub result: Option<ToolResult>,
    pub course: Course,
    pub is_cancelled: bool,
}

impl Entry {
    /// The calls of a broken answer are no step's to judge.
    pub fn judged_part(&self) -> Option<PartId> {
        matches!(self.expected.standing, Standing::Due | Standing::Forbidden).then_some(self.expected.part)
    }

    fn fit(&self) -> ScriptFit {
        match self.expected.standing {
            _ if self.may_come_again => ScriptFit::Continued,
            Standing::Due | Standing::Forbidden => ScriptFit::Call(self.expected.part),
            Standing::Requested if !self.received => ScriptFit::Requested,
            Standing::Requested => ScriptFit::Unscripted,
            Standing::BeforeBreak if self.received => ScriptFit::Unscripted,
            Standing::BeforeBreak => ScriptFit::BeforeBreak,
            Standing::Broken => ScriptFit::Broken,
        }
    }
}

/// Stands for a call that a server has received.
pub struct Ticket {
    pub tool: String,
    /// What the step wants a scripted server to answer.
    pub scripted_result: Option<Value>,
    /// The number of its entry. None if the script made no such call.
    entry: Option<u64>,
    pub fit: ScriptFit,
    /// The server had the call before.
    pub was_received: bool,
}

impl OpenCalls {
    pub fn entry(&mut self, ticket: &Ticket) -> Option<&mut Entry> {
        self.calls.iter_mut().find(|entry| Some(entry.number) == ticket.entry)
    }

    /// Takes a conversation's calls out.
    pub fn close(&mut self, conversation: ConversationId) -> Vec<Entry> {
        let closed = self.calls.extract_if(.., |entry| entry.expected.part.conversation == conversation).collect();
        self.tasks.retain(|_, ticket| self.calls.iter().any(|entry| Some(entry.number) == ticket.entry));
        closed
    }

    /// In place of the conversation's earlier calls.
    pub fn open(&mut self, conversation: ConversationId, calls: Vec<Expected>) {
        self.close(conversation);
        for expected in calls {
            self.opened += 1;
            self.calls.push(Entry {
                number: self.opened,
                expected,
                received: false,
                may_come_again: false,
                result: None,
                course: Course::default(),
                is_cancelled: false,
            });
        }
    }

    /// Also gives the fault with which the server is to break, which it does only once.
    pub fn receive(&mut self, server: &str, call: &ToolCall) -> (Ticket, Option<ServerFault>) {
        let schema = self.listings.input_schema(server, &call.name);
        let same_tool = |entry: &Entry| entry.expected.server == server && entry.expected.tool == call.name;
        let is_whole = |entry: &Entry| entry.expected.standing != Standing::Broken;
        let has_arguments = |entry: &Entry| {
            entry.expected.arguments.as_ref().is_some_and(|given| same_arguments(given, &call.arguments, schema))
        };
        let is_raw = |entry: &Entry| entry.expected.arguments.is_none();
        let is_unmet = |entry: &Entry| is_whole(entry) && (entry.may_come_again || !entry.received);
        let preferences: [&dyn Fn(&Entry) -> bool; 4] = [
            &|entry| is_unmet(entry) && has_arguments(entry),
            &|entry| is_unmet(entry) && is_raw(entry),
            &|entry| has_arguments(entry) || is_raw(entry),
            &|entry| matches!(entry.expected.standing, Standing::Forbidden | Standing::Broken),
        ];
        let index =
            preferences.iter().find_map(|fits| self.calls.iter().position(|entry| same_tool(entry) && fits(entry)));
        let fit = if self.calls.iter().any(same_tool) { ScriptFit::OtherArguments } else { ScriptFit::Unscripted };
        let mut ticket =
            Ticket { tool: call.name.clone(), scripted_result: None, entry: None, fit, was_received: false };
        let Some(entry) = index.map(|index| &mut self.calls[index]) else { return (ticket, None) };
        (ticket.entry, ticket.fit) = (Some(entry.number), entry.fit());
        ticket.scripted_result.clone_from(&entry.expected.scripted_result);
        ticket.was_received = std::mem::replace(&mut entry.received, true);
        entry.may_come_again = entry.expected.fault.is_some() && self.listings.is_repeatable(server, &call.name);
        (ticket, entry.expected.fault.take())
    }

    /// For the terminal: what a server got that the script did not call for.
    pub fn describe_misfit(&self, server: &str, call: &ToolCall, fit: ScriptFit) -> String {
        let mut open = self.calls.iter().map(|entry| &entry.expected);
        let given =
            open.find(|own| own.server == server && own.tool == call.name).and_then(|own| own.arguments.as_ref());
        match (fit, given) {
            (ScriptFit::OtherArguments, Some(given)) => {
                format!("the server got {}\nthe model gave {given}", call.arguments)
            }
            (ScriptFit::Unscripted | ScriptFit::Broken, _) => format!("the server got {}", call.arguments),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::contract::StepId;

    fn part(conversation: usize) -> PartId {
        StepId { conversation: ConversationId(conversation), step: 1 }.part(0)
    }

    fn open(state: &mut OpenCalls, conversation: usize, standing: Standing, title: &str) {
        let (server, tool, arguments) = ("notes".to_owned(), "save".to_owned(), Some(json!({ "title": title })));
        let part = part(conversation);
        let call = Expected {
            part,
            server,
            tool,
            arguments,
            standing,
            fault: None,
            scripted_result: None,
            is_to_be_cancelled: false,
        };
        state.open(part.conversation, vec![call]);
    }

    fn receive(state: &mut OpenCalls, title: &str) -> Ticket {
        state.receive("notes", &ToolCall { name: "save".to_owned(), arguments: json!({ "title": title }) }).0
    }

    #[test]
    fn each_receipt_fits_the_call_that_it_stands_for() {
        let own = ScriptFit::Call(part(0));
        for (standing, titles, fits) in [
            (Standing::Due, ["list", "list"], [own, own]),
            (Standing::Due, ["li", "list"], [ScriptFit::OtherArguments, own]),
            (Standing::Forbidden, ["li", "list"], [own, own]),
            (Standing::BeforeBreak, ["list", "list"], [ScriptFit::BeforeBreak, ScriptFit::Unscripted]),
            (Standing::Broken, ["li", "list"], [ScriptFit::Broken, ScriptFit::Broken]),
        ] {
            let mut state = OpenCalls::default();
            open(&mut state, 0, standing, "list");
            assert_eq!(titles.map(|title| receive(&mut state, title).fit), fits);
        }
    }

    #[test]
    fn conversations_keep_their_own_calls() {
        let mut state = OpenCalls::default();
        open(&mut state, 0, Standing::Due, "Ann");
        open(&mut state, 1, Standing::Due, "Bob");
        let anns = receive(&mut state, "Ann");
        open(&mut state, 0, Standing::Due, "Ann");
        assert!(state.entry(&anns).is_none(), "a late result would be taken for the next call's");
        assert_eq!(state.close(ConversationId::MAIN).len(), 1);
        assert_eq!(receive(&mut state, "Bob").fit, ScriptFit::Call(part(1)));
        assert_eq!(receive(&mut state, "Ann").fit, ScriptFit::OtherArguments);
    }
}
