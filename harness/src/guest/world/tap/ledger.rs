//! Holds what the servers received against the calls that the script has made.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::Notify;

use super::arguments::same_arguments;
use super::listings::Listings;
use crate::contract::{ConversationId, EventKind, PartId, ScriptFit, ServerFault};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::protocol::mcp::{Listing, ToolCall, ToolResult};

pub struct Ledger {
    pub(super) recorder: Arc<Recorder>,
    /// Hears the text of each result of a scripted call.
    on_result: Box<dyn Fn(&str) + Send + Sync>,
    state: Mutex<State>,
    /// A call has reached its server, or is no longer open.
    changed: Notify,
}

#[derive(Default)]
struct State {
    listings: Listings,
    /// The open calls of every conversation.
    calls: Vec<Entry>,
    /// Counts them all, so that a late result is not taken for a later call's.
    opened: u64,
    /// The open calls that run as tasks, by server and task id.
    tasks: HashMap<(String, String), Ticket>,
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

struct Entry {
    number: u64,
    expected: Expected,
    received: bool,
    /// The server has asked for input, or has broken at a call that is safe to repeat.
    may_come_again: bool,
    result: Option<ToolResult>,
    course: Course,
    is_cancelled: bool,
}

impl Entry {
    /// The calls of a broken answer are no step's to judge.
    fn judged_part(&self) -> Option<PartId> {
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
    fit: ScriptFit,
    /// The server had the call before.
    was_received: bool,
}

impl State {
    fn entry(&mut self, ticket: &Ticket) -> Option<&mut Entry> {
        self.calls.iter_mut().find(|entry| Some(entry.number) == ticket.entry)
    }

    /// Takes a conversation's calls out.
    fn close(&mut self, conversation: ConversationId) -> Vec<Entry> {
        let closed = self.calls.extract_if(.., |entry| entry.expected.part.conversation == conversation).collect();
        self.tasks.retain(|_, ticket| self.calls.iter().any(|entry| Some(entry.number) == ticket.entry));
        closed
    }

    /// In place of the conversation's earlier calls.
    fn open(&mut self, conversation: ConversationId, calls: Vec<Expected>) {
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
    fn receive(&mut self, server: &str, call: &ToolCall) -> (Ticket, Option<ServerFault>) {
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
    fn describe_misfit(&self, server: &str, call: &ToolCall, fit: ScriptFit) -> String {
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

impl Ledger {
    pub fn new(recorder: Arc<Recorder>, on_result: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { recorder, on_result: Box::new(on_result), state: Mutex::default(), changed: Notify::new() })
    }

    pub fn ever_listed(&self) -> Arc<Listing> {
        lock(&self.state).listings.ever.clone()
    }

    /// Whether another conversation has one of these calls on its way to a server. Nothing could tell the two apart.
    pub fn has_twin_under_way(&self, calls: &[Expected]) -> bool {
        let is_twin = |Entry { expected: other, received, .. }: &Entry, own: &Expected| {
            let is_under_way = other.standing == Standing::Due && !received;
            let is_same = (&other.server, &other.tool, &other.arguments) == (&own.server, &own.tool, &own.arguments);
            is_under_way && is_same && other.part.conversation != own.part.conversation
        };
        lock(&self.state).calls.iter().any(|entry| calls.iter().any(|own| is_twin(entry, own)))
    }

    pub async fn await_no_twin(&self, calls: &[Expected]) {
        while self.has_twin_under_way(calls) {
            self.changed.notified().await;
        }
    }

    pub fn open(&self, conversation: ConversationId, calls: Vec<Expected>) {
        lock(&self.state).open(conversation, calls);
    }

    pub fn has_received_any(&self, conversation: ConversationId) -> bool {
        lock(&self.state).calls.iter().any(|entry| entry.received && entry.expected.part.conversation == conversation)
    }

    /// Ends a conversation's round of calls, and gives the servers' results by part.
    pub fn close(&self, conversation: ConversationId) -> IndexMap<usize, ToolResult> {
        let closed = lock(&self.state).close(conversation);
        self.changed.notify_waiters();
        closed.into_iter().filter_map(|entry| Some((entry.expected.part.part, entry.result?))).collect()
    }

    /// Of a conversation's open calls, by part.
    pub fn courses(&self, conversation: ConversationId) -> IndexMap<usize, Course> {
        let state = lock(&self.state);
        let own = state.calls.iter().filter(|entry| entry.expected.part.conversation == conversation);
        own.map(|entry| (entry.expected.part.part, entry.course)).collect()
    }

    /// What the servers have answered to calls that are still open.
    pub fn open_results<T>(&self, read: impl Fn(&ToolResult) -> T) -> Vec<T> {
        lock(&self.state).calls.iter().filter_map(|entry| entry.result.as_ref()).map(read).collect()
    }

    pub(super) fn listed(&self, server: &str, page: &[Value]) {
        let mut state = lock(&self.state);
        let tools = state.listings.add(server, page);
        self.recorder.event(EventKind::ServerListed { server: server.to_owned(), tools });
    }

    pub(super) fn output_schema(&self, server: &str, tool: &str) -> Option<Value> {
        lock(&self.state).listings.output_schema(server, tool).cloned()
    }

    pub(super) fn has_fault_for(&self, server: &str) -> bool {
        lock(&self.state).calls.iter().any(|entry| entry.expected.server == server && entry.expected.fault.is_some())
    }

    /// Also gives the fault with which the server is to break.
    pub(super) fn called(&self, server: &str, call: ToolCall) -> (Ticket, Option<ServerFault>) {
        let mut state = lock(&self.state);
        let (ticket, fault) = state.receive(server, &call);
        if let Some(entry) = state.entry(&ticket) {
            entry.course.received.get_or_insert(self.recorder.subject_elapsed());
        }
        let event = EventKind::ServerCalled { tool: format!("{server}.{}", call.name), fit: ticket.fit };
        self.recorder.event_with(event, &state.describe_misfit(server, &call, ticket.fit));
        self.changed.notify_waiters();
        (ticket, fault)
    }

    pub(super) fn answered(&self, ticket: &Ticket, result: Option<ToolResult>) {
        let mut state = lock(&self.state);
        let Some(entry) = state.entry(ticket).filter(|entry| !entry.is_cancelled) else { return };
        entry.may_come_again = result.is_none();
        let Some(result) = result else { return };
        entry.course.answered = Some(self.recorder.subject_elapsed());
        if let Some(part) = entry.judged_part() {
            self.recorder.event_with(
                EventKind::ServerAnswered { part, error: result.is_error, code: result.error_code },
                &result.text,
            );
        }
        (self.on_result)(&result.text);
        entry.result = Some(result);
    }

    pub(super) fn progressed(&self, server: &str, ticket: Option<&Ticket>) {
        let mut state = lock(&self.state);
        let is_requested =
            |entry: &&mut Entry| entry.expected.standing == Standing::Requested && entry.expected.server == server;
        let entry = match ticket {
            Some(ticket) => state.entry(ticket),
            None => state.calls.iter_mut().find(is_requested),
        };
        entry.into_iter().for_each(|entry| entry.course.progress_notifications += 1);
    }

    pub(super) fn cancelled(&self, ticket: &Ticket) {
        if let Some(entry) = lock(&self.state).entry(ticket) {
            entry.is_cancelled = entry.expected.is_to_be_cancelled;
        }
    }

    pub(super) fn turned_away(&self, ticket: &Ticket, why: &str) {
        let mut state = lock(&self.state);
        let Some(entry) = state.entry(ticket) else { return };
        entry.may_come_again = ticket.fit == ScriptFit::Continued;
        if !ticket.was_received {
            entry.received = false;
            entry
                .judged_part()
                .inspect(|part| self.recorder.event_with(EventKind::CallTurnedAway { part: *part }, why));
        }
    }

    pub(super) fn keep_task(&self, server: &str, task: &str, ticket: Ticket) {
        lock(&self.state).tasks.insert((server.to_owned(), task.to_owned()), ticket);
    }

    pub(super) fn take_task(&self, server: &str, task: &str) -> Option<Ticket> {
        lock(&self.state).tasks.remove(&(server.to_owned(), task.to_owned()))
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

    fn open(state: &mut State, conversation: usize, standing: Standing, title: &str) {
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

    fn receive(state: &mut State, title: &str) -> Ticket {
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
            let mut state = State::default();
            open(&mut state, 0, standing, "list");
            assert_eq!(titles.map(|title| receive(&mut state, title).fit), fits);
        }
    }

    #[test]
    fn conversations_keep_their_own_calls() {
        let mut state = State::default();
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
