//! The direct agent's side of streamed Chat Completions.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Request, Response, header};
use futures_util::StreamExt;
use hyper::body::Incoming;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::time::timeout;

use super::answer::Answer;
use super::variable;
use crate::loopback;
use crate::protocol::model::MODEL;

const TRIES: u32 = 3;
/// The first pause after an error that names none. It doubles with each try.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
/// A provider that began to answer is not overloaded.
const PAUSE_AFTER_BROKEN_STREAM: Duration = Duration::from_millis(10);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(600);
const WAIT_WITHIN_ANSWER: Duration = Duration::from_secs(120);

/// Marks the error for a request that the model's context cannot hold.
#[derive(Debug)]
pub struct ContextIsFull;

impl fmt::Display for ContextIsFull {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("its context is full")
    }
}

struct Failure {
    error: anyhow::Error,
    retry: Retry,
}

enum Retry {
    Never,
    After(Duration),
    BackingOffFrom(Duration),
}

/// Set when the script has kept the agent busy, during which the model could not answer.
static WAS_KEPT_BUSY: AtomicBool = AtomicBool::new(false);

/// Lets the wait for the model's answer start once more when it runs out.
pub fn extend_wait() {
    WAS_KEPT_BUSY.store(true, Relaxed);
}

/// The body of a request for the next answer.
pub fn question(messages: &[Value], tools: &[Value]) -> Result<Bytes> {
    #[derive(serde::Serialize)]
    struct Question<'a> {
        model: &'a str,
        stream: bool,
        messages: &'a [Value],
        #[serde(skip_serializing_if = "<[Value]>::is_empty")]
        tools: &'a [Value],
    }

    Ok(serde_json::to_vec(&Question { model: MODEL, stream: true, messages, tools })?.into())
}

pub async fn complete(body: Bytes) -> Result<Answer> {
    let mut tries = 0;
    loop {
        let Failure { error, retry } = match ask(body.clone()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        tries += 1;
        let pause = match retry {
            Retry::After(pause) if tries < TRIES => pause,
            Retry::BackingOffFrom(first) if tries < TRIES => first * (1 << (tries - 1)),
            _ => return Err(error.context("the model failed")),
        };
        tokio::time::sleep(pause).await;
    }
}

async fn ask(body: Bytes) -> Result<Answer, Failure> {
    let backing_off = |first| move |error| Failure { error, retry: Retry::BackingOffFrom(first) };
    let response = post(body).await.map_err(backing_off(PAUSE_AFTER_ERROR))?;
    if !response.status().is_success() {
        return Err(failure(response).await);
    }
    read_answer(response.into_body()).await.map_err(backing_off(PAUSE_AFTER_BROKEN_STREAM))
}

async fn post(body: Bytes) -> Result<Response<Incoming>> {
    let request = Request::post("/")
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::AUTHORIZATION, format!("Bearer {}", variable("OPENAI_API_KEY")?))
        .body(body.into())?;
    let url = (variable("OPENAI_BASE_URL")? + "/chat/completions").parse()?;
    let mut response = std::pin::pin!(loopback::send(&url, request));
    WAS_KEPT_BUSY.store(false, Relaxed);
    loop {
        match timeout(WAIT_FOR_ANSWER, &mut response).await {
            Ok(response) => return response,
            Err(_) => ensure!(WAS_KEPT_BUSY.swap(false, Relaxed), "it did not answer in time"),
        }
    }
}

async fn failure(response: Response<Incoming>) -> Failure {
    let (head, body) = response.into_parts();
    let body = loopback::read_body(Body::new(body)).await.ok().flatten().unwrap_or_default();
    let error = serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].clone();
    let may_pass = matches!(head.status.as_u16(), 408 | 409 | 429 | 500..) && error["code"] != "insufficient_quota";
    let retry = match retry_after(&head.headers) {
        _ if !may_pass => Retry::Never,
        Some(pause) => Retry::After(pause),
        None => Retry::BackingOffFrom(PAUSE_AFTER_ERROR),
    };
    let failed = anyhow!("it answered {}{}", head.status, reasons(&error));
    let is_full = error["code"] == "context_length_exceeded";
    Failure { error: if is_full { failed.context(ContextIsFull) } else { failed }, retry }
}

fn reasons(error: &Value) -> String {
    [&error["code"], &error["message"]]
        .into_iter()
        .filter_map(Value::as_str)
        .map(|reason| format!(": {reason}"))
        .collect()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let in_units = |name, seconds: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * seconds).ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    };
    let until_reset = |name| text(name)?.parse::<SignedDuration>().ok()?.try_into().ok();
    in_units("retry-after-ms", 0.001)
        .or_else(|| in_units("retry-after", 1.0))
        .or_else(until_date)
        .or_else(|| until_reset("x-ratelimit-reset-requests").max(until_reset("x-ratelimit-reset-tokens")))
}

async fn read_answer(body: Incoming) -> Result<Answer> {
    let (mut events, mut answer) = (SseStream::new(body), Answer::default());
    while let Some(event) = timeout(WAIT_WITHIN_ANSWER, events.next()).await.ok().context("its answer stalled")? {
        let Some(data) = event.context("its answer broke off")?.data.filter(|data| data != "[DONE]") else { continue };
        let chunk: Value = serde_json::from_str(&data).context("its answer is malformed")?;
        ensure!(chunk["error"].is_null(), "its answer ended in an error{}", reasons(&chunk["error"]));
        answer.add(&chunk["choices"][0]);
    }
    answer.require_usable()?;
    Ok(answer)
}
