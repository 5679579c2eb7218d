//! Holds what the servers received against the calls that the script has made.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;

use crate::contract::{EventKind, ScriptFit, ServerFault};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::outside::Outside;
use crate::protocol::mcp::{ListedTool, Listener, ToolCall, ToolResult};

/// Each server's tools by name, as far as they have been listed.
pub type Listing = IndexMap<String, IndexMap<String, ListedTool>>;

pub struct Ledger {
    recorder: Arc<Recorder>,
    outside: Arc<Outside>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listing: Arc<Listing>,
    /// Counts the model's answers, so that a late result is not taken for a later call's.
    round: u64,
    calls: Vec<Entry>,
}

/// A call that the model has made to a server's tool.
pub struct Expected {
    pub part: usize,
    pub server: String,
    pub tool: String,
    /// None where the model gave raw text, of which the agent may make anything.
    pub arguments: Option<Value>,
    pub is_forbidden: bool,
    pub fault: Option<ServerFault>,
}

struct Entry {
    expected: Expected,
    received: bool,
    awaits_input: bool,
    result: Option<ToolResult>,
}

impl Ledger {
    pub fn new(recorder: Arc<Recorder>, outside: Arc<Outside>) -> Arc<Self> {
        Arc::new(Self { recorder, outside, state: Mutex::default() })
    }

    pub fn listing(&self) -> Arc<Listing> {
        lock(&self.state).listing.clone()
    }

    pub fn open(&self, calls: Vec<Expected>) {
        let entries =
            calls.into_iter().map(|expected| Entry { expected, received: false, awaits_input: false, result: None });
        lock(&self.state).calls = entries.collect();
    }

    /// Ends the round, and gives the servers' results by part.
    pub fn close(&self) -> IndexMap<usize, ToolResult> {
        let mut state = lock(&self.state);
        state.round += 1;
        state.calls.drain(..).filter_map(|entry| Some((entry.expected.part, entry.result?))).collect()
    }
}

/// One server's side of the ledger.
pub struct Account {
    pub ledger: Arc<Ledger>,
    pub server: String,
}

impl Listener for Account {
    /// The round and the entry.
    type Ticket = Option<(u64, usize)>;

    fn listed(&self, tools: Vec<ListedTool>) {
        let names = tools.iter().map(|tool| tool.name.clone()).collect();
        let mut state = lock(&self.ledger.state);
        let known = Arc::make_mut(&mut state.listing).entry(self.server.clone()).or_default();
        known.extend(tools.into_iter().map(|tool| (tool.name.clone(), tool)));
        self.ledger.recorder.event(EventKind::ServerListed { server: self.server.clone(), tools: names });
    }

    fn called(&self, call: ToolCall) -> Self::Ticket {
        let State { listing, round, calls } = &mut *lock(&self.ledger.state);
        let schema =
            listing.get(&self.server).and_then(|tools| tools.get(&call.name)).map_or(&Value::Null, |tool| &tool.schema);
        let same_tool = |entry: &Entry| entry.expected.server == self.server && entry.expected.tool == call.name;
        let fits = |entry: &Entry| {
            same_tool(entry)
                && entry.expected.arguments.as_ref().is_none_or(|given| same_arguments(given, &call.arguments, schema))
        };
        let unmet = calls.iter().position(|entry| fits(entry) && (entry.awaits_input || !entry.received));
        let forbidden = || calls.iter().position(|entry| same_tool(entry) && entry.expected.is_forbidden);
        let index = unmet.or_else(|| calls.iter().position(fits)).or_else(forbidden);

        let tool = format!("{}.{}", self.server, call.name);
        let Some(index) = index else {
            let scripted =
                calls.iter().find(|entry| same_tool(entry)).and_then(|entry| entry.expected.arguments.as_ref());
            let fit = if scripted.is_some() { ScriptFit::OtherArguments } else { ScriptFit::Unscripted };
            let given = scripted.map(|arguments| format!("\nthe model gave {arguments}")).unwrap_or_default();
            self.ledger.recorder.event_with(
                EventKind::ServerCalled { tool, fit },
                &format!("the server got {}{given}", call.arguments),
            );
            return None;
        };
        let entry = &mut calls[index];
        let fit = if std::mem::take(&mut entry.awaits_input) {
            ScriptFit::Continued
        } else {
            ScriptFit::Part(entry.expected.part)
        };
        entry.received = true;
        self.ledger.recorder.event(EventKind::ServerCalled { tool, fit });
        Some((*round, index))
    }

    fn answered(&self, ticket: Self::Ticket, result: Option<ToolResult>) {
        let mut state = lock(&self.ledger.state);
        let Some((_, index)) = ticket.filter(|(round, _)| *round == state.round) else { return };
        let entry = &mut state.calls[index];
        entry.awaits_input = result.is_none();
        if let Some(result) = result {
            self.ledger.recorder.event_with(
                EventKind::ServerAnswered { part: entry.expected.part, error: result.is_error },
                &result.text,
            );
            self.ledger.outside.tool_result(&result.text);
            entry.result = Some(result);
        }
    }
}

/// Equal, except that an agent may spell out or leave out a null, and fill in a default from the tool's schema.
fn same_arguments(scripted: &Value, received: &Value, schema: &Value) -> bool {
    match (scripted, received) {
        (Value::Object(left), Value::Object(right)) => left.keys().chain(right.keys()).all(|key| {
            let schema = &schema["properties"][key];
            same_arguments(&scripted[key], &received[key], schema)
                || (!left.contains_key(key) && received[key] == schema["default"])
        }),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| same_arguments(left, right, &schema["items"]))
        }
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        _ => scripted == received,
    }
}
