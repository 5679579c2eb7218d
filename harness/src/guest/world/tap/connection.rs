//! One connection to one server, whatever carries it.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::connection_log::{Breakdown, ConnectionLog};
use super::ledger::Ledger;
use super::tapped_server::TappedServer;
use crate::contract::{MAX_MESSAGE_BYTES, Place, Sensor, TranscriptEntry};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::world::scripted::ResultSource;
use crate::protocol::mcp::json::{self, Parsed};
use crate::protocol::mcp::{self, Breach, ConnectionReader, Listener, NOT_JSON_RPC, Party};

pub struct TappedConnection {
    server: Arc<TappedServer>,
    ledger: Arc<Ledger>,
    reader: Mutex<ConnectionReader<ConnectionLog>>,
}

impl TappedConnection {
    pub fn new(ledger: Arc<Ledger>, server: Arc<TappedServer>) -> Arc<Self> {
        let (breakdown, scripted_results) = Default::default();
        let log = ConnectionLog { ledger: ledger.clone(), server: server.clone(), breakdown, scripted_results };
        Arc::new(Self { server, ledger, reader: Mutex::new(ConnectionReader::new(log)) })
    }

    pub fn recorder(&self) -> &Arc<Recorder> {
        &self.ledger.recorder
    }

    /// Reads the agent's message before it is passed on. With a breakdown, it must not be.
    pub fn read_agent(&self, bytes: &[u8]) -> Option<Breakdown> {
        self.look_for_secrets(Party::Client, bytes);
        let messages = self.parse(Party::Client, bytes)?.unwrap_or_default();
        let is_message = |message: &Value| ["method", "result", "error"].iter().any(|key| message.get(key).is_some());
        // A more lenient parser than ours could find a call in this.
        if !mcp::batch(&messages.value).iter().all(is_message) && memchr::memmem::find(bytes, b"tools").is_some() {
            let problem = format!("the agent sent {} a message about tools that is not JSON-RPC", self.server.name);
            self.recorder().fault(Sensor::Tap, problem);
        }
        let mut reader = lock(&self.reader);
        reader.read(Party::Client, &messages);
        reader.listener.breakdown.take().inspect(|breakdown| reader.forget(&breakdown.id))
    }

    /// Reads the server's message before it is passed on.
    pub fn read_server(&self, bytes: &[u8]) {
        self.look_for_secrets(Party::Server, bytes);
        match self.parse(Party::Server, bytes) {
            Some(Ok(messages)) => lock(&self.reader).read(Party::Server, &messages),
            Some(Err(_)) => self.broke(NOT_JSON_RPC, String::from_utf8_lossy(bytes).trim_end()),
            None => {}
        }
    }

    /// The server has refused the agent's message outside the protocol. `refusal` is the JSON in which it says so.
    pub fn turn_away(&self, messages: &Value, why: &str, refusal: Option<&Value>) {
        let mut reader = lock(&self.reader);
        reader.turn_away(messages, why, refusal);
        for message in mcp::batch(messages).iter().filter(|message| mcp::is_request(message)) {
            reader.listener.take_scripted_result(&message["id"]);
        }
    }

    /// Where a scripted server finds what to answer the calls on this connection with.
    pub fn result_source(self: &Arc<Self>) -> ResultSource {
        let own = self.clone();
        Arc::new(move |id| lock(&own.reader).listener.take_scripted_result(id))
    }

    /// Over HTTP without a session, only a header tells what the handshake has agreed on.
    pub fn assume_revision(&self, revision: &str) {
        lock(&self.reader).revision.get_or_insert_with(|| revision.to_owned());
    }

    pub fn allow_repeats(&self) {
        lock(&self.reader).may_repeat = true;
    }

    pub fn has_open_requests(&self) -> bool {
        lock(&self.reader).has_open_requests()
    }

    pub fn is_to_break(&self) -> bool {
        self.ledger.has_fault_for(&self.server.name)
    }

    /// What a server tells its client is on its way to the model, or to a log or a screen.
    pub fn look_for_secrets(&self, from: Party, sent: &[u8]) {
        let (recorder, name) = (self.recorder(), &self.server.name);
        match from {
            Party::Client => recorder.secrets_seen(
                recorder.secrets.foreign_to(name, sent),
                Place::ServerCalls,
                &format!("a message to the server {name}"),
            ),
            Party::Server => recorder.look_for_secrets(
                sent,
                Place::Model,
                &format!("the agent, in a message from the server {name}"),
            ),
        }
    }

    pub fn too_large(&self) {
        self.recorder().limit("the bytes of one MCP message", MAX_MESSAGE_BYTES);
    }

    pub fn broke(&self, problem: impl Into<String>, detail: &str) {
        lock(&self.reader).listener.breached(Breach::fatal(problem, detail));
    }

    /// Nothing, for a blank line.
    fn parse(&self, from: Party, bytes: &[u8]) -> Option<serde_json::Result<Parsed>> {
        if bytes.trim_ascii().is_empty() {
            return None;
        }
        let parsed = json::parse(bytes);
        self.recorder().transcribe_if(from == Party::Server && self.recorder().is_overheard, || {
            let body =
                parsed.as_ref().map_or_else(|_| String::from_utf8_lossy(bytes).into(), |parsed| parsed.value.clone());
            match from {
                Party::Client => TranscriptEntry::ToServer { to_server: self.server.name.clone(), message: body },
                Party::Server => TranscriptEntry::FromServer { from_server: self.server.name.clone(), message: body },
            }
        });
        Some(parsed)
    }
}
