//! One connection to one server, whatever carries it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::account::{Account, Breakdown};
use super::ledger::Ledger;
use crate::contract::{MAX_MESSAGE_BYTES, Place, Sensor};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::scripted::ResultSource;
use crate::protocol::mcp::{self, Breach, Conversation, Listener, NOT_JSON_RPC, Party};

pub struct Wire {
    pub server: String,
    ledger: Arc<Ledger>,
    conversation: Mutex<Conversation<Account>>,
}

impl Wire {
    pub fn new(ledger: Arc<Ledger>, server: &str, is_scripted: bool) -> Arc<Self> {
        let account = Account {
            ledger: ledger.clone(),
            server: server.to_owned(),
            is_scripted,
            breakdown: None.into(),
            scripted_results: Vec::new().into(),
        };
        Arc::new(Self { server: server.to_owned(), ledger, conversation: Mutex::new(Conversation::new(account)) })
    }

    pub fn recorder(&self) -> &Arc<Recorder> {
        &self.ledger.recorder
    }

    /// Reads the agent's message before it is passed on. With a breakdown, it must not be.
    pub fn read_agent(&self, bytes: &[u8]) -> Option<Breakdown> {
        self.look_for_secrets(bytes);
        let messages = self.parse(Party::Client, bytes)?.unwrap_or_default();
        let is_message = |message: &Value| ["method", "result", "error"].iter().any(|key| message.get(key).is_some());
        // A more lenient parser than ours could find a call in this.
        if !mcp::batch(&messages).iter().all(is_message) && memchr::memmem::find(bytes, b"tools").is_some() {
            let problem = format!("the agent sent {} a message about tools that is not JSON-RPC", self.server);
            self.recorder().fault(Sensor::Tap, problem);
        }
        let mut conversation = lock(&self.conversation);
        conversation.read(Party::Client, &messages);
        conversation.listener.breakdown.take().inspect(|breakdown| conversation.forget(&breakdown.id))
    }

    /// Reads the server's message before it is passed on.
    pub fn read_server(&self, bytes: &[u8]) {
        match self.parse(Party::Server, bytes) {
            Some(Ok(messages)) => lock(&self.conversation).read(Party::Server, &messages),
            Some(Err(_)) => self.broke(NOT_JSON_RPC, String::from_utf8_lossy(bytes).trim_end()),
            None => {}
        }
    }

    /// The server has refused the agent's message outside the protocol.
    pub fn turn_away(&self, message: &Value, why: &str) {
        lock(&self.conversation).turn_away(message, why);
    }

    /// Where a scripted server finds what to answer the calls on this connection with.
    pub fn result_source(self: &Arc<Self>) -> ResultSource {
        let own = self.clone();
        Arc::new(move |id| lock(&own.conversation).listener.take_scripted_result(id))
    }

    pub fn allow_repeats(&self) {
        lock(&self.conversation).may_repeat = true;
    }

    pub fn has_open_requests(&self) -> bool {
        lock(&self.conversation).has_open_requests()
    }

    pub fn is_to_break(&self) -> bool {
        self.ledger.has_fault_for(&self.server)
    }

    pub fn look_for_secrets(&self, sent: &[u8]) {
        self.recorder().look_for_secrets(sent, Place::ServerCalls, &format!("a message to the server {}", self.server));
    }

    pub fn too_large(&self) {
        self.recorder().limit("the bytes of one MCP message", MAX_MESSAGE_BYTES);
    }

    pub fn broke(&self, problem: impl Into<String>, detail: &str) {
        lock(&self.conversation).listener.breached(Breach::fatal(problem, detail));
    }

    /// Nothing, for a blank line.
    fn parse(&self, from: Party, bytes: &[u8]) -> Option<serde_json::Result<Value>> {
        if bytes.trim_ascii().is_empty() {
            return None;
        }
        let parsed = serde_json::from_slice::<Value>(bytes);
        self.recorder().transcribe(|| {
            let body = parsed.as_ref().map_or_else(|_| String::from_utf8_lossy(bytes).into(), Value::clone);
            json!({ if from == Party::Client { "to_server" } else { "from_server" }: self.server, "message": body })
        });
        Some(parsed)
    }
}
