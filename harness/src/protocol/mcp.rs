//! Reads a copy of an MCP conversation, of any revision, for tool lists, calls and results.

use std::collections::HashMap;

use serde_json::{Value, json};

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const EVENT_STREAM: &str = "text/event-stream";

/// Where a message came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Party {
    Client,
    Server,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, Default)]
pub struct ToolResult {
    pub text: String,
    pub structured: Option<Value>,
    pub is_error: bool,
    /// Each part of `text` that the server gave as text.
    pub texts: Vec<String>,
    /// Every text anywhere in the response.
    pub whole: String,
    pub attachments: Vec<Attachment>,
}

/// A part of a result that is not text.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// Such as "an image".
    pub kind: &'static str,
    /// In base64.
    pub data: String,
}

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
            (Some(Awaited::List), _) => self.listener.listed(items(&result["tools"]).map(listed_tool).collect()),
            (Some(Awaited::Call(ticket)), Some(task)) => drop(self.tasks.insert(task.to_owned(), ticket)),
            (Some(Awaited::Call(ticket)), None) => {
                self.listener
                    .answered(ticket, (result["resultType"] != "input_required").then(|| tool_result(message)));
            }
            (None, _) => {}
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn listed_tool(tool: &Value) -> ListedTool {
    ListedTool {
        name: text(&tool["name"]),
        description: text(&tool["description"]),
        schema: tool["inputSchema"].clone(),
    }
}

/// The result in a response. A protocol error counts as the tool's.
pub fn tool_result(response: &Value) -> ToolResult {
    if let Some(error) = response.get("error").filter(|error| !error.is_null()) {
        let message = text(&error["message"]);
        return ToolResult {
            texts: vec![message.clone()],
            text: message,
            whole: error.to_string(),
            is_error: true,
            ..Default::default()
        };
    }
    let result = &response["result"];
    let texts = items(&result["content"]).filter_map(|part| {
        [&part["text"], &part["resource"]["text"], &part["uri"]].into_iter().find_map(Value::as_str)
    });
    let texts: Vec<String> = texts.map(str::to_owned).collect();
    let structured = Some(result["structuredContent"].clone()).filter(|structured| !structured.is_null());
    let text = match (texts.join("\n"), &structured) {
        (text, Some(structured)) if text.is_empty() => structured.to_string(),
        (text, _) => text,
    };
    ToolResult {
        text,
        structured,
        is_error: result["isError"] == true,
        texts,
        whole: result.to_string(),
        attachments: Vec::new(),
    }
}

/// Gathers the data of server-sent events from a stream's lines.
#[derive(Default)]
pub struct EventData(Vec<u8>);

impl EventData {
    /// Gives an event's data at the empty line that ends it.
    pub fn line(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.0.extend([data.strip_prefix(b" ").unwrap_or(data), b"\n"].concat());
        }
        (line.is_empty() && !self.0.is_empty()).then(|| std::mem::take(&mut self.0))
    }

    pub fn pending_bytes(&self) -> usize {
        self.0.len()
    }
}
