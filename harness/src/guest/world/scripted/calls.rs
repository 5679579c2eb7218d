//! What the scripted server does between a call and its response.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::request::{Output, Request, error, mark_complete};
use super::{Scripted, results, rounds};
use crate::contract::ServerQuirk;
use crate::guest::lock;
use crate::plumbing::digest;
use crate::protocol::mcp;

/// A correct agent may make its calls in turn, so a call waits only this long for another.
const WAIT_FOR_LATER_CALL: Duration = Duration::from_millis(500);
const WAIT_FOR_PONG: Duration = Duration::from_secs(10);
/// More than a pipe holds, or the socket that Node gives in its place.
const NOISE_BYTES: usize = 512 << 10;
const NOISE_LINE: &str = "The scripted server is busy, and says so on its standard error.\n";
const POLL_INTERVAL_MS: u64 = 20;

/// What outlasts one request. A stateless client may send the next on any connection.
#[derive(Default)]
pub struct Calls {
    count: AtomicU64,
    /// The numbers of the calls that are being held back, the latest last.
    held: watch::Sender<Vec<u64>>,
    tasks: Mutex<HashMap<String, Task>>,
}

struct Task {
    /// What the client is told of it now.
    state: Value,
    /// Its `result` or `error`, until it has ended.
    outcome: Option<Value>,
}

pub async fn serve(server: Arc<Scripted>, request: Request) {
    let Some(tool) = server.tools.iter().find(|tool| tool["name"] == request.params()["name"]) else {
        return request.respond(error(mcp::INVALID_PARAMS, "There is no such tool."));
    };
    if let Some(round) = rounds::next_round(&server, &request) {
        return request.respond(round);
    }
    if server.has(ServerQuirk::NoisyStderr) && !request.peer.has_had_noise.swap(true, Ordering::Relaxed) {
        request.write(Output::StandardError(NOISE_LINE.repeat(NOISE_BYTES.div_ceil(NOISE_LINE.len()))));
    }
    if server.has(ServerQuirk::Notifications) {
        send_notifications(&request);
    }
    let mut outcome = results::outcome(tool, request.scripted_result.clone());
    if server.has(ServerQuirk::Ping) && !is_ping_answered(&server, &request).await {
        outcome = error(mcp::INTERNAL_ERROR, "The client did not answer the server's `ping`.");
    }
    if server.has(ServerQuirk::UnaskedTask)
        && request.client_capabilities()["extensions"][mcp::TASKS_EXTENSION].is_object()
    {
        outcome = server.calls.start_task(outcome, &server);
    }
    match server.has(ServerQuirk::ReverseOrder) {
        true => respond_after_later_calls(&server, &request, outcome).await,
        false => request.respond(outcome),
    }
}

fn send_notifications(request: &Request) {
    if let Some(level) = request.log_level() {
        request.notify("notifications/message", json!({ "level": level, "data": "The call has begun." }));
    }
    if let Some(token) = request.params()["_meta"].get("progressToken") {
        for progress in [1, 2] {
            request
                .notify("notifications/progress", json!({ "progressToken": token, "progress": progress, "total": 2 }));
        }
    }
}

async fn is_ping_answered(server: &Scripted, request: &Request) -> bool {
    tokio::select! {
        biased;
        answered = request.ping() => answered.is_ok(),
        () = server.clock.sleep(WAIT_FOR_PONG) => false,
    }
}

async fn respond_after_later_calls(server: &Scripted, request: &Request, outcome: Value) {
    let Calls { count, held, .. } = &server.calls;
    let number = count.fetch_add(1, Ordering::Relaxed);
    held.send_modify(|held| held.push(number));
    server.clock.sleep(WAIT_FOR_LATER_CALL).await;
    drop(held.subscribe().wait_for(|held| held.last() == Some(&number)).await);
    request.respond(outcome);
    held.send_modify(|held| held.retain(|other| *other != number));
}

impl Calls {
    fn start_task(&self, mut outcome: Value, server: &Scripted) -> Value {
        let id = digest::random(8);
        let now = jiff::Timestamp::try_from(server.clock.now()).unwrap_or_default();
        let mut state = json!({
            "taskId": id,
            "status": "working",
            "createdAt": now,
            "lastUpdatedAt": now,
            "ttlMs": null,
            "pollIntervalMs": POLL_INTERVAL_MS,
        });
        mark_complete(&mut outcome);
        lock(&self.tasks).insert(id, Task { state: state.clone(), outcome: Some(outcome) });
        state["resultType"] = "task".into();
        json!({ "result": state })
    }

    /// A task is still working when it is first asked about, and has ended after that.
    pub fn serve_task(&self, request: &Request) -> Value {
        let mut tasks = lock(&self.tasks);
        let Some(Task { state, outcome }) = request.params()["taskId"].as_str().and_then(|id| tasks.get_mut(id)) else {
            return error(mcp::INVALID_PARAMS, "There is no such task.");
        };
        let is_cancelled = request.method() == "tasks/cancel";
        let told = if is_cancelled { json!({}) } else { state.clone() };
        if let Some(mut outcome) = outcome.take() {
            let (status, key) =
                if outcome.get("error").is_some() { ("failed", "error") } else { ("completed", "result") };
            if is_cancelled {
                state["status"] = "cancelled".into();
            } else {
                state["status"] = status.into();
                state[key] = outcome[key].take();
            }
        }
        json!({ "result": told })
    }
}
