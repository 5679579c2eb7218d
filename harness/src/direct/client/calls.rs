//! One call of a tool, through however many requests it takes: rounds of input, or a task that is polled.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use serde_json::{Value, json};
use tokio::time::Instant;

use super::WAIT_WHEN_GIVING_UP;
use super::connection::Connection;
use super::headers;
use super::http::Envelope;
use crate::contract::ClientConduct;
use crate::plumbing::digest;
use crate::protocol::mcp;

const MAX_ROUNDS_OF_INPUT: usize = 100;
const USUAL_POLL_MS: u64 = 100;

/// Gives the response that holds the tool's result.
pub async fn call(connection: &Connection, tool: &Value, arguments: &Value, conduct: &ClientConduct) -> Result<Value> {
    let mut call = json!({ "name": tool["name"], "arguments": arguments });
    if tool["execution"]["taskSupport"] == "required" {
        call["task"] = json!({});
    }
    if conduct.wants_progress {
        call["_meta"] = json!({ "progressToken": digest::random(8) });
    }
    let mut mirrored = Envelope::default();
    if connection.mirrors_arguments() {
        mirrored.headers = headers::of_arguments(&tool["inputSchema"], arguments)?;
    }
    let deadline = conduct.cancel_after.map_or(connection.deadline(), |after| Instant::now() + after);
    let mut params = call.clone();
    for _ in 0..MAX_ROUNDS_OF_INPUT {
        let response = connection.request_with("tools/call", params, mirrored.clone(), deadline).await?;
        let result = &response["result"];
        if let Some(id) = mcp::task_id(result) {
            let task = Task { connection, id, deadline };
            let outcome = if result["resultType"] == "task" { task.poll().await } else { task.await_result().await };
            if outcome.is_err() {
                task.cancel().await;
            }
            return outcome;
        }
        if result["resultType"] != "input_required" {
            return Ok(response);
        }
        params = call.clone();
        if let Some(questions) = result.get("inputRequests") {
            params["inputResponses"] = answers(connection, questions)?;
        }
        if let Some(state) = result.get("requestState") {
            params["requestState"] = state.clone();
        }
    }
    bail!("it still asks for input after {MAX_ROUNDS_OF_INPUT} rounds")
}

fn answers(connection: &Connection, questions: &Value) -> Result<Value> {
    let answer = |(key, question): (&String, &Value)| {
        let answer = connection.inbox.user.answer(question);
        Ok((key.clone(), answer.with_context(|| format!("it needs {}, which this client lacks", question["method"]))?))
    };
    questions.as_object().into_iter().flatten().map(answer).collect()
}

struct Task<'a> {
    connection: &'a Connection,
    id: &'a str,
    deadline: Instant,
}

impl Task<'_> {
    async fn request(&self, method: &str, mut params: Value) -> Result<Value> {
        params["taskId"] = self.id.into();
        self.connection.request_with(method, params, Envelope::default(), self.deadline).await
    }

    /// In revision 2025-11-25, this request waits for the task's end, and carries its questions meanwhile.
    async fn await_result(&self) -> Result<Value> {
        self.request("tasks/result", json!({})).await
    }

    /// In the tasks extension, a task's state holds its questions, and at last its result or error.
    async fn poll(&self) -> Result<Value> {
        loop {
            let response = self.request("tasks/get", json!({})).await?;
            let Some(task) = response.get("result") else { return Ok(response) };
            match task["status"].as_str() {
                Some("completed" | "failed") => return Ok(task.clone()),
                Some("input_required") => {
                    let answers = answers(self.connection, &task["inputRequests"])?;
                    self.request("tasks/update", json!({ "inputResponses": answers })).await?;
                }
                Some("working") => {}
                _ => bail!("the task's status is {}", task["status"]),
            }
            let pause = Duration::from_millis(task["pollIntervalMs"].as_u64().unwrap_or(USUAL_POLL_MS));
            if tokio::time::timeout_at(self.deadline, tokio::time::sleep(pause)).await.is_err() {
                bail!(self.connection.timed_out());
            }
        }
    }

    async fn cancel(self) {
        let _ =
            Task { deadline: Instant::now() + WAIT_WHEN_GIVING_UP, ..self }.request("tasks/cancel", json!({})).await;
    }
}
