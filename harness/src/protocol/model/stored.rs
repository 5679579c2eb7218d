//! What OpenAI's Responses API keeps, so that a later request can go on from it: responses, conversations and items.

use std::collections::HashMap;

use axum::http::Method;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::breach::Breach;
use super::json::{items, text, token_count, with};
use crate::plumbing::digest;

/// Each item is kept once, and histories share their beginnings, so memory grows only with what is new.
#[derive(Default)]
pub struct StoredResponses {
    items: IndexSet<Value>,
    items_by_id: HashMap<String, usize>,
    /// Each is an earlier history with one more item.
    links: IndexSet<(History, usize)>,
    /// With its input and then its output.
    responses: HashMap<String, (Value, History)>,
    conversations: HashMap<String, Conversation>,
}

/// The index of its last link, unless it is empty.
type History = Option<usize>;

#[derive(Default)]
struct Conversation {
    history: History,
    last_response: Option<String>,
}

fn input_items(body: &Value) -> Vec<Value> {
    match &body["input"] {
        Value::String(text) => vec![json!({ "role": "user", "content": text })],
        input => items(input).to_vec(),
    }
}

fn is_reference(item: &Value) -> bool {
    let has_only_id = item["id"].is_string() && ["type", "role", "call_id"].iter().all(|key| item[key].is_null());
    has_only_id || item["type"] == "item_reference"
}

fn conversation_id(body: &Value) -> &str {
    text(body["conversation"].get("id").unwrap_or(&body["conversation"]))
}

impl StoredResponses {
    /// The `Form::id` of the answer that a request goes on from.
    pub fn previous_answer(&self, body: &Value) -> Option<String> {
        let in_conversation = || self.conversations.get(conversation_id(body))?.last_response.as_deref();
        Some(body["previous_response_id"].as_str().or_else(in_conversation)?.trim_start_matches("resp_").to_owned())
    }

    /// Puts what a request refers to into its input, and gives the bytes of that.
    pub fn expand_references(&self, body: &mut Value) -> Result<usize, Breach> {
        let unknown = || Breach {
            code: Some("previous_response_not_found"),
            ..Breach::new("a previous response must be one that was stored", "previous_response_id".to_owned())
        };
        let history = match body["previous_response_id"].as_str() {
            Some(id) => self.responses.get(id).ok_or_else(unknown)?.1,
            None => self.conversations.get(conversation_id(body)).and_then(|conversation| conversation.history),
        };
        if history.is_none() && !items(&body["input"]).iter().any(is_reference) {
            return Ok(0);
        }
        let mut input = self.items_of(history);
        let mut added_bytes = input.iter().map(|item| item.to_string().len()).sum();
        for (index, item) in input_items(body).into_iter().enumerate() {
            if !is_reference(&item) {
                input.push(item);
                continue;
            }
            let (id, rule) = (text(&item["id"]), "an item reference must be to an item that was stored");
            let known = self.items_by_id.get(id).map(|known| &self.items[*known]);
            let known = known.ok_or_else(|| Breach::item_not_found(rule, format!("input[{index}]"), id))?;
            added_bytes += known.to_string().len();
            input.push(known.clone());
        }
        body["input"] = input.into();
        Ok(added_bytes)
    }

    /// `body` has been through `expand_references`.
    pub fn store(&mut self, body: &Value, response: Value) {
        let history = match body["input"].as_array() {
            Some(input) => self.extend(None, input),
            None => self.extend(None, &input_items(body)),
        };
        let (id, history) = (text(&response["id"]).to_owned(), self.extend(history, items(&response["output"])));
        // An answer that broke off is not added to a conversation, so that the agent can ask again.
        if let Some(conversation) = self.conversations.get_mut(conversation_id(body))
            && response["status"] != "in_progress"
        {
            *conversation = Conversation { history, last_response: Some(id.clone()) };
        }
        self.responses.insert(id, (response, history));
    }

    fn extend(&mut self, history: History, added: &[Value]) -> History {
        added.iter().fold(history, |history, item| {
            let index = self.items.get_index_of(item).unwrap_or_else(|| self.items.insert_full(item.clone()).0);
            if let Some(id) = item["id"].as_str().filter(|id| !self.items_by_id.contains_key(*id)) {
                self.items_by_id.insert(id.to_owned(), index);
            }
            Some(self.links.insert_full((history, index)).0)
        })
    }

    fn items_of(&self, history: History) -> Vec<Value> {
        let links = std::iter::successors(history, |link| self.links[*link].0);
        let mut items: Vec<Value> = links.map(|link| self.items[self.links[link].1].clone()).collect();
        items.reverse();
        items
    }

    pub fn look_up(&mut self, method: &Method, path: &str, query: &str, body: &Value) -> Option<Value> {
        let segments: Vec<&str> = path.split_once("/v1/")?.1.split('/').collect();
        let conversation = |id: &str| json!({ "id": id, "object": "conversation", "created_at": 0, "metadata": {} });
        let deleted = |id: &str, kind: &str| json!({ "id": id, "object": format!("{kind}.deleted"), "deleted": true });
        match (method.as_str(), &segments[..]) {
            ("POST", ["responses", "compact"]) => {
                let mut body = body.clone();
                self.expand_references(&mut body).ok().map(|_| compacted(&body))
            }
            ("GET", ["responses", id]) => self.responses.get(*id).map(|(response, _)| response.clone()),
            ("DELETE", ["responses", id]) => self.responses.remove(*id).map(|_| deleted(id, "response")),
            ("POST", ["conversations"]) => {
                let (id, history) = (format!("conv_{}", digest::random(12)), self.extend(None, items(&body["items"])));
                self.conversations.insert(id.clone(), Conversation { history, last_response: None });
                Some(conversation(&id))
            }
            ("GET", ["conversations", id]) => self.conversations.get(*id).map(|_| conversation(id)),
            ("DELETE", ["conversations", id]) => self.conversations.remove(*id).map(|_| deleted(id, "conversation")),
            ("POST", ["conversations", id, "items"]) => {
                let history = self.extend(self.conversations.get(*id)?.history, items(&body["items"]));
                self.conversations.get_mut(*id)?.history = history;
                Some(page(items(&body["items"]).to_vec()))
            }
            ("GET", ["conversations", id, "items"]) => {
                let mut listed = self.items_of(self.conversations.get(*id)?.history);
                if !query.contains("order=asc") {
                    listed.reverse();
                }
                Some(page(listed))
            }
            _ => None,
        }
    }
}

fn page(items: Vec<Value>) -> Value {
    let id = |item: Option<&Value>| item.map_or("", |item| text(&item["id"])).to_owned();
    json!({ "object": "list", "first_id": id(items.first()), "last_id": id(items.last()), "has_more": false, "data": items })
}

/// The user's messages, and one opaque item in place of the rest.
fn compacted(body: &Value) -> Value {
    let id = digest::random(12);
    let as_listed = |(index, item): (usize, Value)| {
        let content = match &item["content"] {
            Value::String(text) => json!([{ "type": "input_text", "text": text }]),
            parts => parts.clone(),
        };
        with(
            &item,
            json!({ "type": "message", "id": format!("msg_{id}u{index}"), "status": "completed", "content": content }),
        )
    };
    let kept = input_items(body).into_iter().filter(|item| item["role"] == "user").enumerate().map(as_listed);
    let summary = json!({ "type": "compaction", "id": format!("cmp_{id}"), "encrypted_content": id });
    json!({ "id": format!("resp_{id}"), "object": "response.compaction", "created_at": jiff::Timestamp::now().as_second(),
            "output": Value::from_iter(kept.chain([summary])), "usage": super::responses::usage(token_count(body), 1) })
}
