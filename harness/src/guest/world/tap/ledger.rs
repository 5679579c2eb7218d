//! Where the script and the tap meet: one opens calls, the other reports what the servers did, and that is recorded.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::Notify;

use super::open_calls::{Course, Entry, Expected, OpenCalls, Standing, Ticket};
use crate::contract::{ConversationId, EventKind, ScriptFit, ServerFault};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::protocol::mcp::{Listing, ToolCall, ToolResult};

pub struct Ledger {
    pub(super) recorder: Arc<Recorder>,
    /// Hears the text of each result of a scripted call.
    on_result: Box<dyn Fn(&str) + Send + Sync>,
    state: Mutex<OpenCalls>,
    /// A call has reached its server, or is no longer open.
    changed: Notify,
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
