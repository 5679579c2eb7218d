//! What the client answers when a server asks: forms, sampling and roots.

use std::sync::Mutex;

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::contract::ClientConduct;
use crate::protocol::model::MODEL;

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Elicit {
    Accept,
    Decline,
    Cancel,
}

pub struct User {
    /// For a call that has no answer of its own.
    pub usual_elicit: Elicit,
    pub roots: Vec<String>,
    pub answers_sampling: bool,
    /// Of the calls that are under way.
    pub conduct: Mutex<Vec<ClientConduct>>,
}

impl User {
    pub fn conduct_calls(&self, conduct: Vec<ClientConduct>) {
        *self.conduct.lock().expect("no holder panics") = conduct;
    }

    pub fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "elicitation": { "form": {} } });
        for (name, is_used) in [("sampling", self.answers_sampling), ("roots", !self.roots.is_empty())] {
            if is_used {
                capabilities[name] = json!({});
            }
        }
        capabilities
    }

    /// The result for a server's request, if this client can give one.
    pub fn answer(&self, request: &Value) -> Option<Value> {
        let conduct = self.conduct.lock().expect("no holder panics");
        match request["method"].as_str()? {
            "ping" => Some(json!({})),
            "elicitation/create" => {
                conduct.iter().find_map(|own| own.elicit.clone()).or_else(|| Some(self.usual_form(request)))
            }
            "sampling/createMessage" => {
                let content = json!({ "type": "text", "text": conduct.iter().find_map(|own| own.sample.as_ref())? });
                Some(json!({ "role": "assistant", "content": content, "model": MODEL, "stopReason": "endTurn" }))
            }
            "roots/list" if !self.roots.is_empty() => {
                Some(json!({ "roots": self.roots.iter().map(|uri| json!({ "uri": uri })).collect::<Value>() }))
            }
            _ => None,
        }
    }

    fn usual_form(&self, request: &Value) -> Value {
        let mut result = json!({ "action": self.usual_elicit });
        if self.usual_elicit == Elicit::Accept {
            let fields = request["params"]["requestedSchema"]["properties"].as_object().into_iter().flatten();
            let defaults = fields.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())));
            result["content"] = defaults.collect::<Map<_, _>>().into();
        }
        result
    }
}
