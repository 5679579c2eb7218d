//! Finds the likely slips in a profile from the requests that the script was given, each with the line that mends it.

mod final_answer;
mod strays;
mod tools;

pub use tools::ToolAdviser;

use serde_json::Value;

use crate::contract::{Agent, Hint, HintTopic};
use crate::guest::model::parameters::is_required;
use crate::protocol::model::{Reply, Request, Tool};
use strays::Strays;

/// Hints that are new, and topics whose hint no longer holds.
pub type HintChanges = Vec<(HintTopic, Option<Hint>)>;

/// Follows the main conversation.
pub struct Adviser {
    strays: Strays,
    /// The latest missing endpoint that the agent has asked for since its last model request.
    /// A `POST` says more than a later `GET`.
    unknown_endpoint: Option<String>,
}

impl Adviser {
    pub fn new(agent: &Agent) -> Self {
        Self { strays: Strays::new(&agent.side_requests), unknown_endpoint: None }
    }

    pub fn see_request(&mut self, request: &Request, prompts: &[String]) -> HintChanges {
        let got_past = self.unknown_endpoint.take().map(|_| (HintTopic::Endpoint, None));
        got_past.into_iter().chain(self.strays.see_request(request, prompts)).collect()
    }

    pub fn see_reply(&mut self, reply: &Reply) {
        self.strays.see_reply(reply);
    }

    pub fn see_unknown_endpoint(&mut self, endpoint: &str) -> Hint {
        let earlier =
            self.unknown_endpoint.take().filter(|earlier| earlier.starts_with("POST") && !endpoint.starts_with("POST"));
        let endpoint = self.unknown_endpoint.insert(earlier.unwrap_or_else(|| endpoint.to_owned()));
        let cause = format!(
            "the agent asked for `{endpoint}`, which the scripted model does not have, and then for nothing more. Have it \
             use Chat Completions, Responses, Messages, Gemini's API or Ollama's, with the setting for its base URL"
        );
        Hint::new(cause, r#"env: { ITS_BASE_URL: "{{ provider.url }}" }"#)
    }
}

/// The first of a tool's or an object's members that fits. The required ones come first.
fn first_member(schema: &Value, fits: impl Fn(&str, &Value) -> bool) -> Option<&str> {
    let members = schema["properties"].as_object()?.iter().filter(|(name, own)| fits(name, own));
    members.map(|(name, _)| name.as_str()).min_by_key(|name| !is_required(schema, name))
}

/// Whether any text at all fits a member's schema.
fn takes_text(schema: &Value) -> bool {
    let is_free = ["enum", "const", "format", "pattern"].iter().all(|keyword| schema.get(keyword).is_none());
    is_free && schema["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("string"))
}

/// Whether one of the words in a tool's name is among these.
fn is_named_with(tool: &Tool, words: &str) -> bool {
    let mut spaced = String::new();
    for (before, character) in " ".chars().chain(tool.name.chars()).zip(tool.name.chars()) {
        spaced.extend((before.is_lowercase() && character.is_uppercase()).then_some(' '));
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split(|character: char| !character.is_alphanumeric()).any(|own| words.split(' ').any(|word| word == own))
}
