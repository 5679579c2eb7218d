//! The scripted MCP server: it offers the suite's tools, and answers each call as the step says.
//! It works on plain JSON, so that a schema or a result goes out as it was written.

mod calls;
mod greeting;
pub mod http;
mod pages;
mod request;
mod results;
mod rounds;
pub mod stdio;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::contract::template::Scope;
use crate::contract::{ScriptedServer, ServerQuirk};
use crate::guest::clock::Clock;
use crate::guest::record::recorder::Recorder;
use crate::protocol::mcp::{self, REVISIONS};
use calls::Calls;
use request::{Output, Peer, Request, no_such_method};

/// Gives the step's `result` for the call with this request id, if it has one.
pub type ResultSource = Arc<dyn Fn(&Value) -> Option<Value> + Send + Sync>;

/// How long a client may keep a list, in the stateless revision.
const LIST_TTL_MS: u64 = 3_600_000;

pub struct Scripted {
    tools: Vec<Value>,
    quirks: Vec<ServerQuirk>,
    /// The revisions of MCP in which all of its quirks exist, oldest first.
    revisions: Vec<&'static str>,
    clock: Arc<Clock>,
    recorder: Arc<Recorder>,
    calls: Calls,
    /// How often a cursor that leads to itself has been followed.
    loops: AtomicUsize,
}

impl Scripted {
    pub fn new(plan: &ScriptedServer, scope: &Scope, clock: Arc<Clock>, recorder: Arc<Recorder>) -> Result<Arc<Self>> {
        let tools = plan.tools.iter().map(|tool| scope.render_json(tool)).collect::<Result<_>>()?;
        let has_quirks =
            |revision: &&str| plan.quirks.iter().all(|quirk| quirk.row().revisions.range().contains(revision));
        let revisions = REVISIONS.into_iter().filter(has_quirks).collect();
        Ok(Arc::new(Self {
            tools,
            quirks: plan.quirks.clone(),
            revisions,
            clock,
            recorder,
            calls: Calls::default(),
            loops: AtomicUsize::default(),
        }))
    }

    pub fn has(&self, quirk: ServerQuirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Takes a message or a batch. Its responses go to `output`, which is dropped after the last of them.
    fn receive(
        self: &Arc<Self>,
        messages: &Value,
        peer: &Arc<Peer>,
        results: &ResultSource,
        output: UnboundedSender<Output>,
    ) {
        let output = if messages.is_array() { batching(output) } else { output };
        for message in mcp::batch(messages) {
            if mcp::is_request(message) {
                let scripted_result = (message["method"] == "tools/call").then(|| results(&message["id"])).flatten();
                self.serve(Request {
                    message: message.clone(),
                    scripted_result,
                    peer: peer.clone(),
                    output: output.clone(),
                });
            } else if mcp::is_response(message) {
                peer.answered(&message["id"]);
            }
        }
    }

    fn serve(self: &Arc<Self>, request: Request) {
        if request.method() == "server/discover" && self.has(ServerQuirk::DiscoverIgnored) {
            return;
        }
        let outcome = match (greeting::refusal(self, &request), request.method()) {
            (Some(refusal), _) => refusal,
            (None, "tools/call") => return drop(tokio::spawn(calls::serve(self.clone(), request))),
            (None, "initialize") => greeting::initialize(self, &request),
            (None, "server/discover") => self.with_caching(greeting::discover(self), &request),
            (None, "tools/list") => self.with_caching(pages::page(self, &request.params()["cursor"]), &request),
            (None, "tasks/get" | "tasks/cancel") => self.calls.serve_task(&request),
            (None, "logging/setLevel") if self.has(ServerQuirk::Notifications) => {
                request.peer.set_log_level(request.params()["level"].clone());
                json!({ "result": {} })
            }
            (None, "ping") => json!({ "result": {} }),
            (None, _) => no_such_method(),
        };
        request.respond(outcome);
    }

    fn with_caching(&self, mut outcome: Value, request: &Request) -> Value {
        if let Some(result) = outcome.get_mut("result").filter(|_| request.is_stateless()) {
            result["ttlMs"] = if self.has(ServerQuirk::ZeroTtl) { 0 } else { LIST_TTL_MS }.into();
            result["cacheScope"] = "private".into();
        }
        outcome
    }
}

/// Gives an output that keeps the responses, and sends them on as one batch after the last.
fn batching(onward: UnboundedSender<Output>) -> UnboundedSender<Output> {
    let (output, mut outputs) = unbounded_channel();
    tokio::spawn(async move {
        let mut responses = Vec::new();
        while let Some(next) = outputs.recv().await {
            match next {
                Output::Message(response) if mcp::is_response(&response) => responses.push(response),
                other => drop(onward.send(other)),
            }
        }
        if !responses.is_empty() {
            let _ = onward.send(Output::Message(responses.into()));
        }
    });
    output
}
