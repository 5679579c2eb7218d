//! Follows one connection: ties each response to its request, and tells a listener what that amounts to.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::rules::{self, Breach};
use super::{Catalogue, Party, ToolCall, ToolResult, items, text, tool_result};

/// The first revision that has output schemas.
const STRUCTURED_SINCE: &str = "2025-06-18";

/// Whoever follows a conversation.
pub trait Listener {
    /// Ties a call to its outcome.
    type Ticket;

    fn instructed(&self, instructions: &str);
    fn listed(&self, catalogue: Catalogue, page: &[Value]);
    fn called(&self, call: ToolCall, id: &Value) -> Self::Ticket;
    /// Without a result, the server has asked for input, and the client is to call again with it.
    fn answered(&self, ticket: Self::Ticket, result: Option<ToolResult>);
    /// The server did not serve the call, so the client may send it again.
    fn turned_away(&self, ticket: Self::Ticket, why: &str);
    /// The listener keeps tasks, as one can be asked about on any connection.
    fn became_task(&self, task: &str, ticket: Self::Ticket);
    fn take_task(&self, task: &str) -> Option<Self::Ticket>;
    fn output_schema(&self, ticket: &Self::Ticket) -> Option<Value>;
    fn breached(&self, breach: Breach);
}

enum Awaited<Ticket> {
    Introduction,
    Page(Catalogue),
    Call(Ticket),
    TaskState(String),
    TaskResult(String),
    Other,
}

pub struct Conversation<L: Listener> {
    pub listener: L,
    /// Every id that was used, and its requests that have no response yet. A careless client has several.
    requests: HashMap<String, Vec<Awaited<L::Ticket>>>,
    revision: Option<String>,
    /// A resumed stream may bring a response again.
    pub may_repeat: bool,
}

impl<L: Listener> Conversation<L> {
    pub fn new(listener: L) -> Self {
        Self { listener, requests: HashMap::new(), revision: None, may_repeat: false }
    }

    /// Whether the client waits for a list or for a call's result.
    pub fn has_open_requests(&self) -> bool {
        self.requests.values().flatten().any(|awaited| matches!(awaited, Awaited::Page(_) | Awaited::Call(_)))
    }

    /// Reads one message or batch, as leniently as any peer might.
    pub fn read(&mut self, from: Party, messages: &Value) {
        for message in batch(messages) {
            if from == Party::Server {
                rules::of_envelope(message).into_iter().for_each(|breach| self.listener.breached(breach));
            }
            match (from, message["method"].as_str()) {
                (Party::Client, Some(method)) => self.request(method, message),
                (Party::Server, None) if rules::is_response(message) => self.response(message),
                _ => {}
            }
        }
    }

    /// These requests of the client's were not served, and will get no response.
    pub fn turn_away(&mut self, messages: &Value, why: &str) {
        for message in batch(messages).iter().filter(|message| message["method"].is_string()) {
            if let Some(Awaited::Call(ticket)) = self.take(&message["id"]) {
                self.listener.turned_away(ticket, why);
            }
        }
    }

    /// The server never gets this request.
    pub fn forget(&mut self, id: &Value) {
        self.take(id);
        if self.requests.get(&id.to_string()).is_some_and(Vec::is_empty) {
            self.requests.remove(&id.to_string());
        }
    }

    fn take(&mut self, id: &Value) -> Option<Awaited<L::Ticket>> {
        self.requests.get_mut(&id.to_string())?.pop()
    }

    fn request(&mut self, method: &str, message: &Value) {
        let (id, params) = (&message["id"], &message["params"]);
        let awaited = match (method, Catalogue::listed_by(method)) {
            ("initialize" | "server/discover", _) => Awaited::Introduction,
            ("tools/call", _) => {
                let arguments = Some(params["arguments"].clone()).filter(|given| !given.is_null()).unwrap_or(json!({}));
                Awaited::Call(self.listener.called(ToolCall { name: text(&params["name"]), arguments }, id))
            }
            ("tasks/get", _) => Awaited::TaskState(text(&params["taskId"])),
            ("tasks/result", _) => Awaited::TaskResult(text(&params["taskId"])),
            (_, Some(catalogue)) => Awaited::Page(catalogue),
            _ => Awaited::Other,
        };
        if !id.is_null() {
            self.requests.entry(id.to_string()).or_default().push(awaited);
        }
    }

    fn response(&mut self, message: &Value) {
        let (id, result) = (&message["id"], &message["result"]);
        let Some(awaited) = self.take(id) else {
            let was_asked = self.requests.contains_key(&id.to_string());
            if !self.may_repeat {
                self.listener.breached(rules::of_unawaited_response(message, was_asked));
            }
            return;
        };
        match awaited {
            Awaited::Call(ticket) => match result.get("task").unwrap_or(result)["taskId"].as_str() {
                Some(task) => self.listener.became_task(task, ticket),
                None if result["resultType"] == "input_required" => self.listener.answered(ticket, None),
                None => self.finish_call(ticket, message),
            },
            Awaited::TaskResult(task) => self.finish_task(&task, message),
            // A finished task's state holds what a response would.
            Awaited::TaskState(task) if rules::is_response(result) => self.finish_task(&task, result),
            Awaited::Introduction if result.is_object() => {
                self.revision = result["protocolVersion"].as_str().map(str::to_owned);
                rules::of_introduction(result).into_iter().for_each(|breach| self.listener.breached(breach));
                result["instructions"].as_str().into_iter().for_each(|text| self.listener.instructed(text));
            }
            Awaited::Page(catalogue) if result.is_object() => {
                if catalogue == Catalogue::Tools {
                    rules::of_tools(&result["tools"]).into_iter().for_each(|breach| self.listener.breached(breach));
                }
                self.listener.listed(catalogue, items(&result[catalogue.key()]));
            }
            _ => {}
        }
    }

    fn finish_task(&self, task: &str, response: &Value) {
        if let Some(ticket) = self.listener.take_task(task) {
            self.finish_call(ticket, response);
        }
    }

    fn finish_call(&self, ticket: L::Ticket, response: &Value) {
        let has_schemas = self.revision.as_deref().is_none_or(|revision| revision >= STRUCTURED_SINCE);
        let schema = self.listener.output_schema(&ticket).filter(|_| has_schemas);
        if let Some(breach) = rules::of_tool_result(&response["result"], schema.as_ref()) {
            self.listener.breached(breach);
        }
        self.listener.answered(ticket, Some(tool_result(response)));
    }
}

pub fn batch(messages: &Value) -> &[Value] {
    match messages {
        Value::Array(batch) if !batch.is_empty() => batch,
        message => std::slice::from_ref(message),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Keeps the breaches. The tool `typed` has an output schema.
    #[derive(Default)]
    struct Breaches(RefCell<Vec<Breach>>);

    impl Listener for Breaches {
        type Ticket = String;

        fn instructed(&self, _: &str) {}
        fn listed(&self, _: Catalogue, _: &[Value]) {}
        fn answered(&self, _: String, _: Option<ToolResult>) {}
        fn turned_away(&self, _: String, _: &str) {}
        fn became_task(&self, _: &str, _: String) {}

        fn called(&self, call: ToolCall, _: &Value) -> String {
            call.name
        }

        fn take_task(&self, _: &str) -> Option<String> {
            None
        }

        fn output_schema(&self, tool: &String) -> Option<Value> {
            (tool == "typed").then(|| json!({ "type": "object", "required": ["n"] }))
        }

        fn breached(&self, breach: Breach) {
            self.0.borrow_mut().push(breach);
        }
    }

    /// The first breach in what a server says after one request, as `fatal: …` or `tolerated: …`.
    fn judge(method: &str, tool: &str, said: &Value) -> String {
        let mut conversation = Conversation::new(Breaches::default());
        conversation.read(Party::Client, &json!({ "id": 1, "method": method, "params": { "name": tool } }));
        conversation.read(Party::Server, said);
        let word = |breach: &Breach| if breach.is_fatal { "fatal" } else { "tolerated" };
        let breaches = conversation.listener.0.borrow();
        breaches.first().map_or("none: ".to_owned(), |breach| format!("{}: {}", word(breach), breach.problem))
    }

    fn assert_judged(judged: &str, kind: &str, words: &str) {
        assert!(judged.starts_with(kind) && judged.contains(words), "wanted {kind}: {words}, got {judged}");
    }

    #[test]
    fn holds_each_message_to_json_rpc() {
        let good = json!({ "jsonrpc": "2.0", "id": 1, "result": {} });
        let error = json!({ "code": -1, "message": "no" });
        for (said, kind, words) in [
            (json!([good, { "jsonrpc": "2.0", "method": "notifications/message" }]), "none", ""),
            (json!({ "level": "warn", "error": "no cache" }), "fatal", "not JSON-RPC"),
            (json!([]), "fatal", "not JSON-RPC"),
            (json!({ "id": 1, "result": {} }), "fatal", r#""jsonrpc": "2.0""#),
            (json!({ "jsonrpc": "2.0", "id": 1, "result": null }), "fatal", "must be an object"),
            (json!({ "jsonrpc": "2.0", "id": 1, "result": {}, "error": error }), "fatal", "both"),
            (json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": "E_NO", "message": "" } }), "fatal", "its code"),
            (json!([good, good]), "fatal", "second response"),
            (json!({ "jsonrpc": "2.0", "id": null, "result": {} }), "fatal", "notification"),
            (json!({ "jsonrpc": "2.0", "id": null, "error": error }), "tolerated", "notification"),
            (json!({ "jsonrpc": "2.0", "id": "1", "result": {} }), "tolerated", "no request had"),
            (json!({ "jsonrpc": "2.0", "id": 1, "result": {}, "error": null }), "tolerated", "null"),
        ] {
            assert_judged(&judge("ping", "", &said), kind, words);
        }
    }

    #[test]
    fn holds_each_result_to_mcp() {
        let tool = json!({ "name": "a", "inputSchema": { "type": "object" } });
        for (method, name, result, kind, words) in [
            ("initialize", "", json!({ "protocolVersion": "1", "capabilities": {} }), "tolerated", "serverInfo"),
            ("tools/list", "", json!({ "tools": [tool] }), "none", ""),
            ("tools/list", "", json!({ "tools": null }), "fatal", "no `tools`"),
            ("tools/list", "", json!({ "tools": [{ "name": "a" }] }), "fatal", "inputSchema"),
            ("tools/list", "", json!({ "tools": [tool, tool] }), "tolerated", "twice"),
            ("tools/list", "", json!({ "tools": [{ "name": "a", "inputSchema": {} }] }), "tolerated", "`type`"),
            ("tools/call", "a", json!({ "content": [{ "type": "blob" }] }), "fatal", "unknown `type`"),
            ("tools/call", "a", json!({ "content": [{ "type": "text", "text": 1 }] }), "fatal", "its fields"),
            ("tools/call", "a", json!({ "content": "words" }), "fatal", "no array"),
            ("tools/call", "a", json!({}), "tolerated", "without `content`"),
            ("tools/call", "typed", json!({ "content": [], "structuredContent": { "n": 1 } }), "none", ""),
            ("tools/call", "typed", json!({ "content": [], "isError": true }), "none", ""),
            ("tools/call", "typed", json!({ "content": [] }), "fatal", "no `structuredContent`"),
            ("tools/call", "typed", json!({ "content": [], "structuredContent": {} }), "fatal", "does not fit"),
        ] {
            assert_judged(&judge(method, name, &json!({ "jsonrpc": "2.0", "id": 1, "result": result })), kind, words);
        }
    }
}
