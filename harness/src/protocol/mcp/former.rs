//! The reader that `conversation` replaces, which only a property test still uses.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{ListedTool, Party, ToolCall, ToolResult, items, listed_tool, text, tool_result};

/// Whoever follows a conversation.
pub trait Listener {
    /// Ties a call to its outcome.
    type Ticket;

    fn listed(&self, tools: Vec<ListedTool>);
    fn called(&self, call: ToolCall) -> Self::Ticket;
    /// Without a result, the server has asked for input, and the client is to call again with it.
    fn answered(&self, ticket: Self::Ticket, result: Option<ToolResult>);
}

enum Awaited<Ticket> {
    List,
    Call(Ticket),
}

/// One connection's requests that have no response yet.
pub struct Conversation<L: Listener> {
    listener: L,
    awaited: HashMap<String, Awaited<L::Ticket>>,
    /// Calls that the server runs as tasks, by task id.
    tasks: HashMap<String, L::Ticket>,
    /// Requests for a task's state, and that task's id.
    polls: HashMap<String, String>,
}

impl<L: Listener> Conversation<L> {
    pub fn new(listener: L) -> Self {
        Self { listener, awaited: HashMap::new(), tasks: HashMap::new(), polls: HashMap::new() }
    }

    pub fn has_open_requests(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Reads one message or batch, and says whether it was JSON-RPC.
    pub fn read(&mut self, from: Party, bytes: &[u8]) -> bool {
        let messages = match serde_json::from_slice(bytes) {
            Ok(Value::Array(batch)) => batch,
            Ok(message) => vec![message],
            Err(_) => return bytes.trim_ascii().is_empty(),
        };
        for message in &messages {
            match (from, message["method"].as_str()) {
                (Party::Client, Some(method)) => self.request(method, message),
                (Party::Server, None) => self.response(message),
                _ => {}
            }
        }
        messages.iter().all(|message| ["method", "result", "error"].iter().any(|key| message.get(key).is_some()))
    }

    fn request(&mut self, method: &str, message: &Value) {
        let (id, params) = (message["id"].to_string(), &message["params"]);
        match method {
            "tools/list" => drop(self.awaited.insert(id, Awaited::List)),
            "tools/call" => {
                let arguments = Some(params["arguments"].clone()).filter(|given| !given.is_null()).unwrap_or(json!({}));
                let ticket = self.listener.called(ToolCall { name: text(&params["name"]), arguments });
                self.awaited.insert(id, Awaited::Call(ticket));
            }
            "tasks/get" | "tasks/result" => drop(self.polls.insert(id, text(&params["taskId"]))),
            _ => {}
        }
    }

    fn response(&mut self, message: &Value) {
        let (id, result) = (message["id"].to_string(), &message["result"]);
        if let Some(task) = self.polls.remove(&id) {
            // `tasks/result` answers like a call. A finished `tasks/get` holds the same fields, one level down.
            let holder = if result.get("content").is_some() { message } else { result };
            let ticket =
                ["result", "error"].iter().find_map(|key| holder.get(key)).and_then(|_| self.tasks.remove(&task));
            return ticket.into_iter().for_each(|ticket| self.listener.answered(ticket, Some(tool_result(holder))));
        }
        let task = result.get("task").unwrap_or(result)["taskId"].as_str();
        match (self.awaited.remove(&id), task) {
            (Some(Awaited::List), _) => self.listener.listed(items(&result["tools"]).iter().map(listed_tool).collect()),
            (Some(Awaited::Call(ticket)), Some(task)) => drop(self.tasks.insert(task.to_owned(), ticket)),
            (Some(Awaited::Call(ticket)), None) => {
                self.listener
                    .answered(ticket, (result["resultType"] != "input_required").then(|| tool_result(message)));
            }
            (None, _) => {}
        }
    }
}
