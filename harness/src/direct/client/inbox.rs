//! Takes whatever a server sends, on any stream: hands responses to their requests, and answers its questions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::User;
use crate::protocol::mcp::{METHOD_NOT_FOUND, json};

pub struct Inbox {
    pub user: Arc<User>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    awaited: HashMap<u64, oneshot::Sender<Result<Value>>>,
    tools_changed: bool,
    /// Why nothing more will come.
    loss: Option<String>,
}

impl Inbox {
    pub fn new(user: Arc<User>) -> Self {
        Self { user, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    /// The id for a new request, and where its response will come.
    pub fn open_request(&self) -> Result<(u64, oneshot::Receiver<Result<Value>>)> {
        let (mut state, (sender, response)) = (self.state(), oneshot::channel());
        if let Some(loss) = &state.loss {
            return Err(anyhow!("{loss}"));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.awaited.insert(id, sender);
        Ok((id, response))
    }

    pub fn awaits(&self, id: u64) -> bool {
        self.state().awaited.contains_key(&id)
    }

    /// Only the first outcome of a request counts.
    pub fn settle(&self, id: u64, outcome: Result<Value>) {
        if let Some(sender) = self.state().awaited.remove(&id) {
            let _ = sender.send(outcome);
        }
    }

    pub fn lose(&self, why: &str) {
        self.state().loss.get_or_insert_with(|| why.to_owned());
        self.settle_all(|| Err(anyhow!("{why}")));
    }

    pub fn is_lost(&self) -> bool {
        self.state().loss.is_some()
    }

    pub fn take_tools_changed(&self) -> bool {
        std::mem::take(&mut self.state().tools_changed)
    }

    /// Takes a message or a batch, and gives the replies to send.
    pub fn receive(&self, bytes: &[u8]) -> Vec<Value> {
        let messages = match json::parse(bytes).map(|parsed| parsed.value) {
            Ok(Value::Array(batch)) => batch,
            Ok(message) => vec![message],
            Err(error) => {
                // A stray line of a log may be followed by the response. A response that is broken will not be.
                if memchr::memmem::find(bytes, b"\"jsonrpc\"").is_some() {
                    self.settle_all(|| Err(anyhow!("it sent a message that is not JSON ({error})")));
                }
                Vec::new()
            }
        };
        messages.into_iter().filter_map(|message| self.receive_one(message)).collect()
    }

    fn receive_one(&self, message: Value) -> Option<Value> {
        match (message["method"].as_str(), &message["id"]) {
            (Some("notifications/tools/list_changed"), _) => self.state().tools_changed = true,
            (Some(_), Value::Null) => {}
            (Some(_), id) => {
                return Some(match self.user.answer(&message) {
                    Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                    None => {
                        let error = json!({ "code": METHOD_NOT_FOUND, "message": "not supported" });
                        json!({ "jsonrpc": "2.0", "id": id, "error": error })
                    }
                });
            }
            // The server could not tell which request it refuses.
            (None, Value::Null) if message["error"]["code"].is_i64() => self.settle_all(|| Ok(message.clone())),
            (None, id) => self.settle(id.as_u64()?, Ok(message)),
        }
        None
    }

    fn settle_all(&self, outcome: impl Fn() -> Result<Value>) {
        for (_, sender) in self.state().awaited.drain() {
            let _ = sender.send(outcome());
        }
    }
}
