//! The answers that OpenAI's Responses API keeps, so that a later request can go on from one.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::conversation::{Breach, Form, Turn};
use super::json::{items, text};
use super::{Api, ModelApi, responses::Responses};

/// Each holds its whole conversation, so only the latest are kept.
const MAX_KEPT: usize = 32;

#[derive(Default)]
pub struct StoredResponses(VecDeque<Stored>);

struct Stored {
    id: String,
    /// The input, and then the output.
    conversation: Vec<Value>,
}

fn keeps_responses(api: Api) -> bool {
    api.completes_at("/responses")
}

fn input_items(body: &Value) -> Vec<Value> {
    match &body["input"] {
        Value::String(text) => vec![json!({ "role": "user", "content": text })],
        input => items(input).to_vec(),
    }
}

impl StoredResponses {
    /// The request with what it refers to written out, or nothing if it refers to nothing.
    pub fn expand(&self, api: Api, body: &Value) -> Result<Option<Value>, Breach> {
        let is_reference = |item: &Value| item["type"] == "item_reference";
        let previous = body["previous_response_id"].as_str();
        if !keeps_responses(api) || previous.is_none() && !items(&body["input"]).iter().any(is_reference) {
            return Ok(None);
        }
        let unknown = || Breach {
            rule: "a previous response must be one that was stored",
            path: "previous_response_id".to_owned(),
            is_always_refused: true,
            code: Some("previous_response_not_found"),
        };
        let previous =
            previous.map(|id| self.0.iter().find(|stored| stored.id == id).ok_or_else(unknown)).transpose()?;
        let written_out = |item: Value| {
            let mut known = self.0.iter().rev().flat_map(|stored| stored.conversation.iter().rev());
            is_reference(&item).then(|| known.find(|own| own["id"] == item["id"]).cloned()).flatten().unwrap_or(item)
        };
        let earlier = previous.iter().flat_map(|stored| stored.conversation.iter().cloned());
        let mut expanded = body.clone();
        expanded["input"] = earlier.chain(input_items(body).into_iter().map(written_out)).collect();
        Ok(Some(expanded))
    }

    /// Takes the request as it was expanded.
    pub fn store(&mut self, api: Api, body: &Value, form: &Form, turn: &Turn) {
        if keeps_responses(api) && body["store"] != false {
            let answer = Responses.answer(form, turn);
            let conversation = [input_items(body), items(&answer["output"]).to_vec()].concat();
            self.0.push_back(Stored { id: text(&answer["id"]).to_owned(), conversation });
            self.0.drain(..self.0.len().saturating_sub(MAX_KEPT));
        }
    }
}
