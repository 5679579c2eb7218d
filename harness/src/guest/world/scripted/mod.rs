//! The scripted MCP server: it offers the suite's tools, and answers each call as the step says.
//! It works on plain JSON, so that a schema or a result goes out as it was written.

pub mod http;
mod results;
pub mod stdio;

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::contract::ScriptedServer;
use crate::contract::template::Scope;
use crate::protocol::mcp::{self, HANDSHAKE_REVISIONS, REVISION_KEY, STATELESS};
use stdio::Output;

/// Gives the step's `result` for the call with this request id, if it has one.
pub type ResultSource = Arc<dyn Fn(&Value) -> Option<Value> + Send + Sync>;

/// How long a client may keep a list, in the stateless revision.
const LIST_TTL_MS: u64 = 3_600_000;

pub struct Scripted {
    tools: Vec<Value>,
}

/// One request of the client's, and the way back to it.
struct Request {
    message: Value,
    scripted_result: Option<Value>,
    output: UnboundedSender<Output>,
}

impl Request {
    fn is_stateless(&self) -> bool {
        self.message["params"]["_meta"].get(REVISION_KEY).is_some()
    }

    /// `outcome` has a `result` or an `error`.
    fn respond(&self, outcome: Value) {
        let mut response = json!({ "jsonrpc": "2.0", "id": self.message["id"] });
        for (key, value) in outcome.as_object().into_iter().flatten() {
            response[key] = value.clone();
        }
        if let Some(Value::Object(result)) = response.get_mut("result").filter(|_| self.is_stateless()) {
            result.entry("resultType").or_insert("complete".into());
        }
        // The client may have gone.
        let _ = self.output.send(Output::Message(response));
    }
}

fn error(code: i64, message: &str) -> Value {
    json!({ "error": { "code": code, "message": message } })
}

impl Scripted {
    pub fn new(plan: &ScriptedServer, scope: &Scope) -> Result<Arc<Self>> {
        let tools = plan.tools.iter().map(|tool| scope.render_json(tool)).collect::<Result<_>>()?;
        Ok(Arc::new(Self { tools }))
    }

    /// Takes a message or a batch. Its responses go to `output`, which is dropped after the last of them.
    fn receive(&self, messages: &Value, results: &ResultSource, output: &UnboundedSender<Output>) {
        for message in mcp::batch(messages).iter().filter(|message| mcp::is_request(message)) {
            let scripted_result = results(&message["id"]);
            let request = Request { message: message.clone(), scripted_result, output: output.clone() };
            request.respond(self.outcome(&request));
        }
    }

    fn outcome(&self, request: &Request) -> Value {
        let params = &request.message["params"];
        let about = json!({ "name": "proof-scripted", "version": "1" });
        let mut result = match request.message["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let [.., latest] = HANDSHAKE_REVISIONS;
                let agreed = HANDSHAKE_REVISIONS.into_iter().find(|known| params["protocolVersion"] == *known);
                let revision = agreed.unwrap_or(latest);
                let result =
                    json!({ "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": about });
                return json!({ "result": result });
            }
            "server/discover" => json!({
                "supportedVersions": [STATELESS],
                "capabilities": { "tools": {} },
                "_meta": { "io.modelcontextprotocol/serverInfo": about },
            }),
            "tools/list" => json!({ "tools": self.tools }),
            "tools/call" => {
                return match self.tools.iter().find(|tool| tool["name"] == params["name"]) {
                    Some(tool) => results::outcome(tool, request.scripted_result.clone()),
                    None => error(mcp::INVALID_PARAMS, "There is no such tool."),
                };
            }
            "ping" => return json!({ "result": {} }),
            _ => return error(mcp::METHOD_NOT_FOUND, "There is no such method."),
        };
        if request.is_stateless() {
            result["ttlMs"] = LIST_TTL_MS.into();
            result["cacheScope"] = "private".into();
        }
        json!({ "result": result })
    }
}
