//! Follows one connection: ties each response to its request, and tells a listener what that amounts to.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::breach::Breach;
use super::json::Parsed;
use super::{
    Catalogue, HANDSHAKE_REVISIONS, Party, REVISION_KEY, STATELESS, ToolCall, ToolResult, UNSUPPORTED_REVISION, items,
    rules, task_id, text, tool_result,
};

/// The two requests with which a client can begin.
#[derive(Clone, Copy, PartialEq)]
pub enum Greeting {
    Initialize,
    Discover,
}

/// Whoever follows a connection.
pub trait Listener {
    /// Ties a call to its outcome.
    type Ticket;

    /// The server has said what it is and can do.
    fn introduced(&self, introduction: &Value);
    /// The listener keeps these, as a client may try the other greeting on another connection.
    fn refused(&self, greeting: Greeting, error: &Value);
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
    /// The server has reported progress on an open request. One that is no call has no ticket.
    fn progressed(&self, ticket: Option<&Self::Ticket>);
    fn cancelled(&self, ticket: &Self::Ticket);
    fn breached(&self, breach: Breach);
}

enum Awaited<Ticket> {
    /// With the revision that the client has proposed.
    Introduction(Greeting, Value),
    Page(Catalogue),
    Call(Ticket),
    TaskState(String),
    TaskResult(String),
    Resource,
    Prompt,
    Other,
}

pub struct ConnectionReader<L: Listener> {
    pub listener: L,
    /// Every id that was used, and its requests that have no response yet. A careless client has several.
    requests: HashMap<String, Vec<Awaited<L::Ticket>>>,
    /// The id of the request that each progress token came with.
    progress_tokens: HashMap<String, String>,
    /// None until the handshake or a request has shown it.
    pub revision: Option<String>,
    has_client_batched: bool,
    /// A resumed stream may bring a response again.
    pub may_repeat: bool,
}

impl<L: Listener> ConnectionReader<L> {
    pub fn new(listener: L) -> Self {
        Self {
            listener,
            requests: HashMap::new(),
            progress_tokens: HashMap::new(),
            revision: None,
            has_client_batched: false,
            may_repeat: false,
        }
    }

    /// Whether the client waits for a list or for a call's result.
    pub fn has_open_requests(&self) -> bool {
        self.requests.values().flatten().any(|awaited| matches!(awaited, Awaited::Page(_) | Awaited::Call(_)))
    }

    /// Reads one message or batch, as leniently as any peer might.
    pub fn read(&mut self, from: Party, parsed: &Parsed) {
        let messages = &parsed.value;
        if from == Party::Client {
            self.has_client_batched |= messages.is_array();
        } else {
            let is_unasked_batch = !items(messages).is_empty() && !self.has_client_batched;
            let revision = self.revision.as_deref().filter(|_| is_unasked_batch);
            self.report(revision.map(|revision| rules::of_batch(messages, revision)));
            self.report(rules::of_json(parsed));
        }
        for message in batch(messages) {
            if from == Party::Server {
                self.report(rules::of_envelope(message));
            }
            match (from, message["method"].as_str()) {
                (Party::Client, Some("notifications/cancelled")) => {
                    if let Some(Awaited::Call(ticket)) = self.awaited(&message["params"]["requestId"].to_string()) {
                        self.listener.cancelled(ticket);
                    }
                }
                (Party::Server, Some("notifications/progress")) => self.progress(&message["params"]["progressToken"]),
                (Party::Client, Some(method)) => self.request(method, message),
                (Party::Server, None) if rules::is_response(message) => self.response(message),
                _ => {}
            }
        }
    }

    /// These requests of the client's were not served, and will get no response. A `refusal` that is final, and
    /// holds a JSON-RPC error, counts as the answer to a greeting.
    pub fn turn_away(&mut self, messages: &Value, why: &str, refusal: Option<&Value>) {
        for message in batch(messages).iter().filter(|message| message["method"].is_string()) {
            match (self.take(&message["id"]), refusal) {
                (Some(Awaited::Call(ticket)), _) => self.listener.turned_away(ticket, why),
                (Some(Awaited::Introduction(greeting, proposed)), Some(refusal))
                    if refusal["error"]["code"].is_i64() =>
                {
                    self.finish_greeting(greeting, &proposed, refusal);
                }
                _ => {}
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

    fn report(&self, breach: Option<Breach>) {
        breach.into_iter().for_each(|breach| self.listener.breached(breach));
    }

    fn awaited(&self, id: &str) -> Option<&Awaited<L::Ticket>> {
        self.requests.get(id)?.last()
    }

    fn progress(&self, token: &Value) {
        match self.progress_tokens.get(&token.to_string()).and_then(|id| self.awaited(id)) {
            Some(Awaited::Call(ticket)) => self.listener.progressed(Some(ticket)),
            Some(_) => self.listener.progressed(None),
            None => {}
        }
    }

    fn take(&mut self, id: &Value) -> Option<Awaited<L::Ticket>> {
        self.requests.get_mut(&id.to_string())?.pop()
    }

    fn request(&mut self, method: &str, message: &Value) {
        let (id, params) = (&message["id"], &message["params"]);
        let named_revision = &params["_meta"][REVISION_KEY];
        // An older server refuses `server/discover`, so that shows nothing of its revision.
        if let Some(revision) = named_revision.as_str().filter(|_| method != "server/discover") {
            self.revision.get_or_insert_with(|| revision.to_owned());
        }
        let awaited = match (method, Catalogue::listed_by(method)) {
            ("initialize", _) => Awaited::Introduction(Greeting::Initialize, params["protocolVersion"].clone()),
            ("server/discover", _) => Awaited::Introduction(Greeting::Discover, named_revision.clone()),
            ("tools/call", _) => {
                let arguments = Some(params["arguments"].clone()).filter(|given| !given.is_null()).unwrap_or(json!({}));
                Awaited::Call(self.listener.called(ToolCall { name: text(&params["name"]), arguments }, id))
            }
            ("tasks/get", _) => Awaited::TaskState(text(&params["taskId"])),
            ("tasks/result", _) => Awaited::TaskResult(text(&params["taskId"])),
            ("resources/read", _) => Awaited::Resource,
            ("prompts/get", _) => Awaited::Prompt,
            (_, Some(catalogue)) => Awaited::Page(catalogue),
            _ => Awaited::Other,
        };
        if let Some(token) = params["_meta"].get("progressToken") {
            self.progress_tokens.insert(token.to_string(), id.to_string());
        }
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
        let is_stateless = self.revision.as_deref() == Some(STATELESS);
        if is_stateless && result.is_object() && matches!(awaited, Awaited::Call(_) | Awaited::Page(_)) {
            self.report(rules::of_stateless_result(result));
        }
        match awaited {
            Awaited::Call(ticket) => match task_id(result) {
                Some(task) => self.listener.became_task(task, ticket),
                None if result["resultType"] == "input_required" => self.listener.answered(ticket, None),
                None => self.finish_call(ticket, message),
            },
            Awaited::TaskResult(task) => self.finish_task(&task, message),
            // A finished task's state holds what a response would.
            Awaited::TaskState(task) if rules::is_response(result) => self.finish_task(&task, result),
            Awaited::Introduction(greeting, proposed) => self.finish_greeting(greeting, &proposed, message),
            Awaited::Resource if rules::is_final(result) => self.report(rules::of_read_resource(result)),
            Awaited::Prompt if rules::is_final(result) => self.report(rules::of_prompt(result)),
            Awaited::Page(catalogue) if result.is_object() => {
                self.report(rules::of_page(catalogue, result, self.revision.as_deref()));
                self.listener.listed(catalogue, items(&result[catalogue.key()]));
            }
            _ => {}
        }
    }

    fn finish_greeting(&mut self, greeting: Greeting, proposed: &Value, response: &Value) {
        let (result, error) = (&response["result"], &response["error"]);
        if !result.is_object() {
            let again_with: &[&str] = if greeting == Greeting::Discover { &[STATELESS] } else { HANDSHAKE_REVISIONS };
            let may_come_again = error["code"] == UNSUPPORTED_REVISION
                && items(&error["data"]["supported"]).iter().any(|named| again_with.iter().any(|known| named == known));
            if !may_come_again {
                self.listener.refused(greeting, error);
            }
            return;
        }
        if greeting == Greeting::Initialize {
            self.revision = result["protocolVersion"].as_str().map(str::to_owned);
            self.report(rules::of_handshake(result, proposed));
        } else {
            self.report(rules::of_discovery(result, proposed));
        }
        self.listener.introduced(result);
    }

    fn finish_task(&self, task: &str, response: &Value) {
        if let Some(ticket) = self.listener.take_task(task) {
            self.finish_call(ticket, response);
        }
    }

    fn finish_call(&self, ticket: L::Ticket, response: &Value) {
        let schema = self.listener.output_schema(&ticket);
        self.report(rules::of_tool_result(&response["result"], schema.as_ref(), self.revision.as_deref()));
        self.listener.answered(ticket, Some(tool_result(response)));
    }
}

pub fn batch(messages: &Value) -> &[Value] {
    match messages {
        Value::Array(batch) if !batch.is_empty() => batch,
        message => std::slice::from_ref(message),
    }
}
