//! A request to the scripted server, the client that sent it, and the way back, whatever the transport.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::guest::lock;
use crate::protocol::mcp::{CAPABILITIES_KEY, METHOD_NOT_FOUND, REVISION_KEY};

const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// What the server writes.
pub enum Output {
    Message(Value),
    StandardError(String),
}

/// The client of one stdio process, or of one session over HTTP.
#[derive(Default)]
pub struct Peer {
    pub has_had_noise: AtomicBool,
    log_level: Mutex<Option<Value>>,
    /// The server's own requests that have no response yet, by id.
    awaited: Mutex<HashMap<String, oneshot::Sender<()>>>,
}

impl Peer {
    pub fn set_log_level(&self, level: Value) {
        *lock(&self.log_level) = Some(level);
    }

    pub fn answered(&self, id: &Value) {
        if let Some(waiter) = lock(&self.awaited).remove(&id.to_string()) {
            let _ = waiter.send(());
        }
    }

    /// No response can come any more.
    pub fn hang_up(&self) {
        lock(&self.awaited).clear();
    }
}

pub struct Request {
    pub message: Value,
    pub scripted_result: Option<Value>,
    pub peer: Arc<Peer>,
    pub output: UnboundedSender<Output>,
}

impl Request {
    pub fn id(&self) -> &Value {
        &self.message["id"]
    }

    pub fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    /// Only a stateless request names its revision.
    pub fn revision(&self) -> Option<&Value> {
        revision_of(&self.message)
    }

    pub fn is_stateless(&self) -> bool {
        is_stateless(&self.message)
    }

    /// Null, unless the request is stateless.
    pub fn client_capabilities(&self) -> &Value {
        &self.params()["_meta"][CAPABILITIES_KEY]
    }

    /// The least level of log message that the client wants. A stateless client wants none unless it says so.
    pub fn log_level(&self) -> Option<Value> {
        match self.is_stateless() {
            true => self.params()["_meta"].get(LOG_LEVEL_KEY).cloned(),
            false => Some(lock(&self.peer.log_level).clone().unwrap_or("info".into())),
        }
    }

    pub fn write(&self, output: Output) {
        // The client may have gone.
        let _ = self.output.send(output);
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.write(Output::Message(json!({ "jsonrpc": "2.0", "method": method, "params": params })));
    }

    /// Pings under this request's own id. Each side has its own ids, so that is legal.
    pub fn ping(&self) -> oneshot::Receiver<()> {
        let (waiter, answered) = oneshot::channel();
        lock(&self.peer.awaited).insert(self.id().to_string(), waiter);
        self.write(Output::Message(json!({ "jsonrpc": "2.0", "id": self.id(), "method": "ping" })));
        answered
    }

    /// `outcome` has a `result` or an `error`.
    pub fn respond(&self, outcome: Value) {
        let mut response = json!({ "jsonrpc": "2.0", "id": self.id() });
        for (key, value) in outcome.as_object().into_iter().flatten() {
            response[key] = value.clone();
        }
        if self.is_stateless() {
            mark_complete(&mut response);
        }
        self.write(Output::Message(response));
    }
}

fn revision_of(request: &Value) -> Option<&Value> {
    request["params"]["_meta"].get(REVISION_KEY)
}

pub fn is_stateless(request: &Value) -> bool {
    revision_of(request).is_some()
}

/// Stateless clients refuse a result without a `resultType`.
pub fn mark_complete(outcome: &mut Value) {
    if let Some(Value::Object(result)) = outcome.get_mut("result") {
        result.entry("resultType").or_insert("complete".into());
    }
}

pub fn error(code: i64, message: &str) -> Value {
    json!({ "error": { "code": code, "message": message } })
}

pub fn no_such_method() -> Value {
    error(METHOD_NOT_FOUND, "There is no such method.")
}
