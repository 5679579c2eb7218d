//! The model's answer as the direct agent puts it together from a stream, in any dialect of Chat Completions.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::plumbing::json::{items, text};

#[derive(Default)]
pub struct Answer {
    text: String,
    refusal: String,
    pub calls: Vec<Call>,
    finish_reason: String,
    /// Some servers demand these two back.
    reasoning_content: String,
    reasoning_details: Vec<Value>,
}

#[derive(Default)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    index: Option<u64>,
    /// Gemini's endpoint signs a call in this.
    extra_content: Option<Value>,
}

impl Answer {
    pub fn add(&mut self, choice: &Value) {
        let delta = &choice["delta"];
        self.text += text(&delta["content"]);
        self.refusal += text(&delta["refusal"]);
        self.reasoning_content += text(&delta["reasoning_content"]);
        self.reasoning_details.extend(items(&delta["reasoning_details"]).iter().cloned());
        if let Some(reason) = choice["finish_reason"].as_str() {
            reason.clone_into(&mut self.finish_reason);
        }
        items(&delta["tool_calls"]).iter().for_each(|piece| self.add_to_call(piece));
    }

    /// Some servers give no index, or the same to every call, so a new id begins a call too.
    fn add_to_call(&mut self, piece: &Value) {
        let (id, index) = (text(&piece["id"]), piece["index"].as_u64());
        let call = match self.calls.iter().rposition(|call| call.index == index && (id.is_empty() || call.id == id)) {
            Some(known) => &mut self.calls[known],
            None => self.calls.push_mut(Call { id: id.to_owned(), index, ..Call::default() }),
        };
        call.name += text(&piece["function"]["name"]);
        match &piece["function"]["arguments"] {
            object @ Value::Object(_) => call.arguments = object.to_string(),
            more => call.arguments += text(more),
        }
        call.extra_content = piece.get("extra_content").cloned().or(call.extra_content.take());
    }

    /// The text without the reasoning that some servers put before it.
    pub fn said(&self) -> &str {
        let after_thought = self.text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
        after_thought.map_or(&self.text, |(_, said)| said.trim_start())
    }

    /// Fails for an answer of which nothing may be used, and that is worth asking for again.
    pub fn require_usable(&self) -> Result<()> {
        ensure!(!self.finish_reason.is_empty(), "its answer broke off");
        if self.finish_reason == "length" {
            ensure!(self.calls.is_empty(), "a call was cut short at its length limit");
            ensure!(!self.said().is_empty(), "it reached its length limit before it said anything");
        }
        Ok(())
    }

    pub fn require_willing(&self) -> Result<()> {
        ensure!(self.refusal.is_empty(), "the model refused: {}", self.refusal);
        Ok(())
    }

    pub fn require_whole(&self) -> Result<()> {
        match self.finish_reason.as_str() {
            "length" => bail!("the model's answer was cut short at its length limit"),
            "content_filter" => bail!("the model's answer was stopped by a content filter"),
            _ => Ok(()),
        }
    }

    pub fn as_message(&self) -> Value {
        let calls = self.calls.iter().map(|Call { id, name, arguments, extra_content, .. }| {
            // Some servers parse what they are sent back, and an empty text is no JSON.
            let arguments = if arguments.is_empty() { "{}" } else { arguments };
            let mut call =
                json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
            if let Some(extra) = extra_content {
                call["extra_content"] = extra.clone();
            }
            call
        });
        let content = Some(self.said()).filter(|text| !text.is_empty());
        let mut message = json!({ "role": "assistant", "content": content, "tool_calls": calls.collect::<Value>() });
        if !self.reasoning_content.is_empty() {
            message["reasoning_content"] = self.reasoning_content.as_str().into();
        }
        if !self.reasoning_details.is_empty() {
            message["reasoning_details"] = self.reasoning_details.as_slice().into();
        }
        message
    }
}
