//! Holds what the servers received against the calls that the script has made.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;

use super::arguments::same_arguments;
use super::listings::Listings;
use crate::contract::{EventKind, PartId, ScriptFit, ServerFault};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::protocol::mcp::{Listing, ToolCall, ToolResult};

pub struct Ledger {
    pub(super) recorder: Arc<Recorder>,
    /// Hears the text of each result of a scripted call.
    on_result: Box<dyn Fn(&str) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listings: Listings,
    /// Counts the model's answers, so that a late result is not taken for a later call's.
    round: u64,
    calls: Vec<Entry>,
    /// This round's calls that run as tasks, by server and task id.
    tasks: HashMap<(String, String), Ticket>,
}

/// A call that the model has made to a server's tool.
pub struct Expected {
    pub part: PartId,
    pub server: String,
    pub tool: String,
    /// None where the model gave raw text, of which the agent may make anything.
    pub arguments: Option<Value>,
    pub is_forbidden: bool,
    pub fault: Option<ServerFault>,
    /// The step's `result`, rendered.
    pub scripted_result: Option<Value>,
}

struct Entry {
    expected: Expected,
    received: bool,
    /// The server has asked for input, or has broken at a call that is safe to repeat.
    may_come_again: bool,
    result: Option<ToolResult>,
}

/// Stands for a call that a server has received.
pub struct Ticket {
    pub tool: String,
    /// What the step wants a scripted server to answer.
    pub scripted_result: Option<Value>,
    round: u64,
    /// None if the script made no such call.
    entry: Option<usize>,
    fit: ScriptFit,
    /// The server had the call before.
    was_received: bool,
}

impl State {
    fn entry(&mut self, ticket: &Ticket) -> Option<&mut Entry> {
        self.calls.get_mut(ticket.entry.filter(|_| ticket.round == self.round)?)
    }
}

impl Ledger {
    pub fn new(recorder: Arc<Recorder>, on_result: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { recorder, on_result: Box::new(on_result), state: Mutex::default() })
    }

    pub fn ever_listed(&self) -> Arc<Listing> {
        lock(&self.state).listings.ever.clone()
    }

    pub fn open(&self, calls: Vec<Expected>) {
        let entries =
            calls.into_iter().map(|expected| Entry { expected, received: false, may_come_again: false, result: None });
        lock(&self.state).calls = entries.collect();
    }

    pub fn has_received_any(&self) -> bool {
        lock(&self.state).calls.iter().any(|entry| entry.received)
    }

    /// Ends the round, and gives the servers' results by part.
    pub fn close(&self) -> IndexMap<usize, ToolResult> {
        let mut state = lock(&self.state);
        state.round += 1;
        state.tasks.clear();
        state.calls.drain(..).filter_map(|entry| Some((entry.expected.part.part, entry.result?))).collect()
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

    /// Also gives the fault with which the server is to break, which it does only once.
    pub(super) fn called(&self, server: &str, call: ToolCall) -> (Ticket, Option<ServerFault>) {
        let State { listings, round, calls, .. } = &mut *lock(&self.state);
        let schema = listings.input_schema(server, &call.name);
        let same_tool = |entry: &Entry| entry.expected.server == server && entry.expected.tool == call.name;
        let has_arguments = |entry: &Entry| {
            entry.expected.arguments.as_ref().is_some_and(|given| same_arguments(given, &call.arguments, schema))
        };
        let is_raw = |entry: &Entry| entry.expected.arguments.is_none();
        let is_unmet = |entry: &Entry| entry.may_come_again || !entry.received;
        let preferences: [&dyn Fn(&Entry) -> bool; 4] = [
            &|entry| is_unmet(entry) && has_arguments(entry),
            &|entry| is_unmet(entry) && is_raw(entry),
            &|entry| has_arguments(entry) || is_raw(entry),
            &|entry| entry.expected.is_forbidden,
        ];
        let index = preferences.iter().find_map(|fits| calls.iter().position(|entry| same_tool(entry) && fits(entry)));
        let scripted = calls.iter().find(|entry| same_tool(entry)).and_then(|entry| entry.expected.arguments.as_ref());

        let (fit, detail) = match (index.map(|index| &calls[index]), scripted) {
            (Some(entry), _) if entry.may_come_again => (ScriptFit::Continued, String::new()),
            (Some(entry), _) => (ScriptFit::Call(entry.expected.part), String::new()),
            (None, Some(given)) => {
                (ScriptFit::OtherArguments, format!("the server got {}\nthe model gave {given}", call.arguments))
            }
            (None, None) => (ScriptFit::Unscripted, format!("the server got {}", call.arguments)),
        };
        self.recorder.event_with(EventKind::ServerCalled { tool: format!("{server}.{}", call.name), fit }, &detail);
        let mut ticket =
            Ticket { tool: call.name, scripted_result: None, round: *round, entry: index, fit, was_received: false };
        let Some(entry) = index.map(|index| &mut calls[index]) else { return (ticket, None) };
        ticket.scripted_result.clone_from(&entry.expected.scripted_result);
        ticket.was_received = std::mem::replace(&mut entry.received, true);
        entry.may_come_again = entry.expected.fault.is_some() && listings.is_repeatable(server, &ticket.tool);
        (ticket, entry.expected.fault.take())
    }

    pub(super) fn answered(&self, ticket: &Ticket, result: Option<ToolResult>) {
        let mut state = lock(&self.state);
        let Some(entry) = state.entry(ticket) else { return };
        entry.may_come_again = result.is_none();
        if let Some(result) = result {
            self.recorder.event_with(
                EventKind::ServerAnswered { part: entry.expected.part, error: result.is_error },
                &result.text,
            );
            (self.on_result)(&result.text);
            entry.result = Some(result);
        }
    }

    pub(super) fn turned_away(&self, ticket: &Ticket, why: &str) {
        let mut state = lock(&self.state);
        let Some(entry) = state.entry(ticket) else { return };
        entry.may_come_again = ticket.fit == ScriptFit::Continued;
        if !ticket.was_received {
            entry.received = false;
            self.recorder.event_with(EventKind::CallTurnedAway { part: entry.expected.part }, why);
        }
    }

    pub(super) fn keep_task(&self, server: &str, task: &str, ticket: Ticket) {
        lock(&self.state).tasks.insert((server.to_owned(), task.to_owned()), ticket);
    }

    pub(super) fn take_task(&self, server: &str, task: &str) -> Option<Ticket> {
        lock(&self.state).tasks.remove(&(server.to_owned(), task.to_owned()))
    }
}
