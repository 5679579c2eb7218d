//! The direct agent's side of streamed Chat Completions.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Request, Response, header};
use futures_util::StreamExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::time::timeout;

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

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    finish_reason: String,
}

#[derive(Default)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
}

impl Answer {
    pub fn require_whole(&self) -> Result<()> {
        match self.finish_reason.as_str() {
            "length" => bail!("the model's answer was cut short at its length limit"),
            "content_filter" => bail!("the model's answer was stopped by a content filter"),
            _ => Ok(()),
        }
    }

    pub fn as_message(&self) -> Value {
        let calls = self.calls.iter().map(|Call { id, name, arguments }| {
            json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
        });
        let content = Some(&self.text).filter(|text| !text.is_empty());
        json!({ "role": "assistant", "content": content, "tool_calls": calls.collect::<Value>() })
    }

    fn add(&mut self, choice: &Value) {
        let text = |value| Value::as_str(value).unwrap_or_default();
        self.text += text(&choice["delta"]["content"]);
        self.finish_reason += text(&choice["finish_reason"]);
        for piece in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            if let Some(id) = piece["id"].as_str() {
                self.calls.push(Call { id: id.to_owned(), ..Call::default() });
            }
            if let Some(call) = self.calls.last_mut() {
                call.name += text(&piece["function"]["name"]);
                call.arguments += text(&piece["function"]["arguments"]);
            }
        }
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

pub async fn complete(messages: &[Value], tools: &[Value]) -> Result<Answer> {
    #[derive(serde::Serialize)]
    struct Question<'a> {
        model: &'a str,
        stream: bool,
        messages: &'a [Value],
        #[serde(skip_serializing_if = "<[Value]>::is_empty")]
        tools: &'a [Value],
    }

    let body = Bytes::from(serde_json::to_vec(&Question { model: MODEL, stream: true, messages, tools })?);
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
        return Err(refusal(response).await);
    }
    read_answer(response.into_body()).await.map_err(backing_off(PAUSE_AFTER_BROKEN_STREAM))
}

async fn post(body: Bytes) -> Result<Response<Incoming>> {
    let request = Request::post("/")
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::AUTHORIZATION, format!("Bearer {}", variable("OPENAI_API_KEY")?))
        .body(body.into())?;
    let url = (variable("OPENAI_BASE_URL")? + "/chat/completions").parse()?;
    timeout(WAIT_FOR_ANSWER, loopback::send(&url, request)).await.ok().context("it did not answer in time")?
}

async fn refusal(response: Response<Incoming>) -> Failure {
    let (head, body) = response.into_parts();
    let body = loopback::read_body(Body::new(body)).await.ok().flatten().unwrap_or_default();
    let error = serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].clone();
    let may_pass = matches!(head.status.as_u16(), 408 | 409 | 429 | 500..) && error["code"] != "insufficient_quota";
    let retry = match retry_after(&head.headers) {
        _ if !may_pass => Retry::Never,
        Some(pause) => Retry::After(pause),
        None => Retry::BackingOffFrom(PAUSE_AFTER_ERROR),
    };
    let reasons = [&error["code"], &error["message"]].into_iter().filter_map(Value::as_str);
    let reasons: String = reasons.map(|reason| format!(": {reason}")).collect();
    Failure { error: anyhow!("it answered {}{reasons}", head.status), retry }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.parse().ok();
    number("retry-after-ms").map(Duration::from_millis).or_else(|| number("retry-after").map(Duration::from_secs))
}

async fn read_answer(body: Incoming) -> Result<Answer> {
    let (mut events, mut answer) = (SseStream::new(body), Answer::default());
    while let Some(event) = timeout(WAIT_WITHIN_ANSWER, events.next()).await.ok().context("its answer stalled")? {
        let Some(data) = event.context("its answer broke off")?.data.filter(|data| data != "[DONE]") else { continue };
        let chunk: Value = serde_json::from_str(&data).context("its answer is malformed")?;
        answer.add(&chunk["choices"][0]);
    }
    ensure!(!answer.finish_reason.is_empty(), "its answer broke off");
    Ok(answer)
}
