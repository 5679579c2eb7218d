//! The direct agent's side of streamed Chat Completions.

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::http::{Request, header};
use serde_json::{Value, json};

use super::variable;
use crate::loopback;
use crate::protocol::model::MODEL;

const TRIES: usize = 3;

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Value>,
}

pub async fn complete(messages: &[Value], tools: &[Value]) -> Result<Answer> {
    #[derive(serde::Serialize)]
    struct Question<'a> {
        model: &'a str,
        stream: bool,
        messages: &'a [Value],
        tools: &'a [Value],
    }

    let body = serde_json::to_string(&Question { model: MODEL, stream: true, messages, tools })?;
    for _ in 1..TRIES {
        if let Ok(answer) = ask(body.clone()).await {
            return Ok(answer);
        }
    }
    ask(body).await.context("the model failed")
}

async fn ask(body: String) -> Result<Answer> {
    let request = Request::post("/")
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::AUTHORIZATION, format!("Bearer {}", variable("OPENAI_API_KEY")?))
        .body(body.into())?;
    let response = loopback::send(&(variable("OPENAI_BASE_URL")? + "/chat/completions").parse()?, request).await?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let stream = loopback::read_body(Body::new(response.into_body())).await?.context("its answer is too large")?;
    let mut answer = Answer::default();
    for data in str::from_utf8(&stream)?
        .lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .take_while(|data| *data != "[DONE]")
    {
        let delta = serde_json::from_str::<Value>(data)?["choices"][0]["delta"].take();
        answer.text += delta["content"].as_str().unwrap_or_default();
        match (&delta["tool_calls"][0], answer.calls.last_mut()) {
            (call, _) if call["id"].is_string() => answer.calls.push(call.clone()),
            (piece @ Value::Object(_), Some(call)) => {
                let parts = [call, piece].map(|part| part["function"]["arguments"].as_str().unwrap_or_default());
                call["function"]["arguments"] = json!(parts.concat());
            }
            _ => {}
        }
    }
    Ok(answer)
}
