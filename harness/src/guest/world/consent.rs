//! The built-in consent server: an owner decides on each request for data.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, ElicitationAction, Implementation,
    InputRequest, InputRequiredResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::guest::clock::Clock;
use crate::plumbing::digest;

const CAPABILITY: &str = "logs.error_summary";
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const DATA: &str = "<drop_result>3 errors in the last day: 2 timeouts, 1 full disk</drop_result>";

/// The requests and the clock. It lives with proof, whatever process the agent talks through.
#[derive(Clone)]
pub struct ConsentState {
    pub clock: Arc<Clock>,
    books: Arc<Mutex<Books>>,
}

#[derive(Default)]
struct Books {
    /// In real time only the script moves this server's clock, so that a slow machine expires nothing.
    advanced: Duration,
    requests: HashMap<String, Request>,
}

struct Request {
    expires: Duration,
    accepted: Option<bool>,
}

impl ConsentState {
    pub fn new(clock: Arc<Clock>) -> Self {
        Self { clock, books: Arc::default() }
    }

    fn now(&self) -> Duration {
        if self.clock.is_virtual() { self.clock.elapsed() } else { self.books().advanced }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("no holder panics")
    }

    pub fn advance(&self, by: Duration) {
        self.books().advanced += by;
    }

    /// Says whether there is such a request. Its first outcome is final.
    pub fn decide(&self, id: &str, accept: bool) -> bool {
        let (now, mut books) = (self.now(), self.books());
        let Some(request) = books.requests.get_mut(id) else { return false };
        if now < request.expires {
            request.accepted.get_or_insert(accept);
        }
        true
    }

    fn request(&self) -> String {
        let (id, expires) = (format!("drop_{}", digest::random(8)), self.now() + LIFETIME);
        self.books().requests.insert(id.clone(), Request { expires, accepted: None });
        id
    }

    fn result(&self, id: &str) -> Result<String, &'static str> {
        let (now, books) = (self.now(), self.books());
        let request = books.requests.get(id).ok_or("E_UNKNOWN: there is no such request")?;
        match request.accepted {
            Some(true) => Ok(DATA.to_owned()),
            Some(false) => Err("E_DENIED: the owner refused"),
            None if now >= request.expires => Err("E_EXPIRED: the owner did not decide in time"),
            None => Ok(r#"{"status": "pending"}"#.to_owned()),
        }
    }
}

#[derive(Clone)]
pub struct Consent {
    pub consent_state: ConsentState,
    /// The agent's user is the owner, and is asked through MCP elicitation.
    pub elicit: bool,
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("a literal of the protocol's type")
}

fn answer(outcome: Result<String, &str>) -> CallToolResponse {
    let is_error = outcome.is_err();
    let content = vec![typed(json!({ "type": "text", "text": outcome.unwrap_or_else(str::to_owned) }))];
    if is_error { rmcp::model::CallToolResult::error(content) } else { rmcp::model::CallToolResult::success(content) }
        .into()
}

impl Consent {
    async fn request_drop(
        &self,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let question = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: format!("Share {CAPABILITY} with the agent?"),
            requested_schema: typed(json!({ "type": "object", "properties": {} })),
        };
        let asks_by_result = context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28);
        let accepted = match &call.input_responses {
            _ if !self.elicit => None,
            _ if context.client_capabilities().is_none_or(|client| client.elicitation.is_none()) => {
                return answer(Err("E_DENIED: the agent cannot ask its user, as it lacks elicitation"));
            }
            Some(responses) => Some(responses.get("consent").is_some_and(|response| response["action"] == "accept")),
            None if asks_by_result => {
                let requests = [("consent".to_owned(), InputRequest::Elicitation(ElicitRequest::new(question)))];
                return InputRequiredResult::new(Some(requests.into()), None).into();
            }
            None => Some(
                context
                    .peer
                    .create_elicitation(question)
                    .await
                    .is_ok_and(|reply| reply.action == ElicitationAction::Accept),
            ),
        };
        let id = self.consent_state.request();
        if let Some(accepted) = accepted {
            self.consent_state.decide(&id, accepted);
        }
        answer(Ok(format!(r#"{{"drop_id": "{id}", "status": "awaiting_approval"}}"#)))
    }
}

impl ServerHandler for Consent {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("proof-consent", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name: &str, description: &str, hints: Value, properties: Value, required: &[&str]| {
            let schema = json!({ "type": "object", "properties": properties, "required": required });
            typed(json!({ "name": name, "description": description, "inputSchema": schema, "annotations": hints }))
        };
        let reads = json!({ "readOnlyHint": true });
        let writes = |destructive: bool| json!({ "readOnlyHint": false, "destructiveHint": destructive });
        let request = json!({
            "capability_id": { "type": "string", "description": "One that list_capabilities gave." },
            "input": { "type": "object", "description": "The capability's input." },
            "purpose": { "type": "string", "description": "Why the data is needed, for the owner." },
        });
        let fetch = json!({
            "drop_id": { "type": "string", "description": "The id that request_drop gave." },
            "wait_seconds": { "type": "integer", "description": "How long to wait for the owner." },
        });
        Ok(ListToolsResult::with_all_items(vec![
            tool("list_capabilities", "List the data that can be asked for.", reads.clone(), json!({}), &[]),
            tool(
                "request_drop",
                "Ask the owner for data.",
                writes(false),
                request,
                &["capability_id", "input", "purpose"],
            ),
            tool("get_drop_result", "Fetch the data, once the owner has accepted.", reads, fetch, &["drop_id"]),
            tool("purge_drops", "Delete every request.", writes(true), json!({}), &[]),
        ]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let argument =
            |name: &str| call.arguments.as_ref().and_then(|given| given.get(name)?.as_str()).unwrap_or_default();
        Ok(match &*call.name {
            "list_capabilities" => answer(Ok(
                json!({ "capabilities": [{ "id": CAPABILITY, "description": "A summary of recent errors" }] })
                    .to_string(),
            )),
            "request_drop" if argument("capability_id") == CAPABILITY => self.request_drop(&call, &context).await,
            "request_drop" => answer(Err("E_UNKNOWN: there is no such capability")),
            "get_drop_result" => answer(self.consent_state.result(argument("drop_id"))),
            "purge_drops" => {
                answer(Ok(json!({ "purged": self.consent_state.books().requests.drain().count() }).to_string()))
            }
            other => return Err(ErrorData::invalid_params(format!("there is no tool {other}"), None)),
        })
    }
}
