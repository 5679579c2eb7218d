//! The lines for each entry of a transcript.

use std::collections::HashMap;

use serde_json::Value;

use super::changes;
use crate::contract::{RequestKind, TranscriptEntry};
use crate::host::cli::terminal::DIM;
use crate::protocol::model::{self, Request};
use crate::verdict::report::{cut, inline};

const MAX_TEXT_CHARS: usize = 160;

pub struct Narrator {
    is_full: bool,
    requests: usize,
    /// An endpoint and its request, until the next line says how it was sorted.
    unsorted: Option<(String, Request)>,
    /// The latest request of each conversation.
    latest: HashMap<String, Request>,
    /// What each server has been asked and has not answered, by the server and the request's id.
    asked: HashMap<(String, String), String>,
}

impl Narrator {
    pub fn new(is_full: bool) -> Self {
        Self { is_full, requests: 0, unsorted: None, latest: HashMap::new(), asked: HashMap::new() }
    }

    pub fn tell(&mut self, entry: TranscriptEntry) -> String {
        match entry {
            TranscriptEntry::Header { scenario, .. } => format!("scenario {}\n", inline(&scenario)),
            TranscriptEntry::ToModel { to_model, request } => {
                let earlier = self.finish();
                let path = to_model.strip_prefix("POST ").unwrap_or_default();
                let mut read = model::api_at(path).map(|api| api.read(path, &request)).unwrap_or_default();
                read.previous_answer = request["previous_response_id"].as_str().map(str::to_owned);
                self.unsorted = Some((to_model, read));
                earlier
            }
            TranscriptEntry::Sorted { conversation, why, .. } => {
                let place = conversation.as_ref().map_or("on the side".to_owned(), |name| format!("in {name}"));
                self.request(conversation, &format!("{place}, as {why}"))
            }
            TranscriptEntry::LookedUp { looked_up, status } => self.line("look-up", &format!("{looked_up}: {status}")),
            TranscriptEntry::FromModel { from_model, reply, answers, step } => {
                let earlier = self.finish();
                let number = answers.map_or(self.requests as u64, |id| id.0);
                let source = match (step, from_model) {
                    (Some(step), RequestKind::Script) => format!("step {step}"),
                    (None, RequestKind::Script) => "no step".to_owned(),
                    (_, kind) => format!("{kind:?}").to_lowercase(),
                };
                earlier + &self.line(&format!("answer {number}"), &format!("({source}) {}", reply_in_words(&reply)))
            }
            TranscriptEntry::ToServer { to_server, message } => self.told_server(to_server, &message),
            TranscriptEntry::FromServer { from_server, message } => self.heard_server(from_server, &message),
            TranscriptEntry::ToIssuer { to_issuer, request, body, status, .. } => {
                self.line("sign-in", &format!("{to_issuer}: {status} to {request} {body}"))
            }
            TranscriptEntry::Printed { printed_by, line } => {
                self.line("printed", &format!("{printed_by}: {}", anstream::adapter::strip_str(&line)))
            }
        }
    }

    /// Older transcripts do not say how a request was sorted.
    pub fn finish(&mut self) -> String {
        self.request(Some(String::new()), "")
    }

    fn text(&self, text: &str) -> String {
        let text = inline(text);
        if self.is_full { text } else { cut(&text, MAX_TEXT_CHARS) }
    }

    fn line(&self, label: &str, text: &str) -> String {
        format!("{label:<11} {}\n", self.text(text))
    }

    fn request(&mut self, conversation: Option<String>, sorting: &str) -> String {
        let Some((endpoint, request)) = self.unsorted.take() else { return String::new() };
        self.requests += 1;
        let mut text = self.line(&format!("request {}", self.requests), format!("{endpoint} {sorting}").trim_end());
        let before = conversation.as_ref().and_then(|name| self.latest.remove(name)).unwrap_or_default();
        let changes = changes::between(&before, &request);
        text.extend(changes.iter().map(|(label, change)| format!("  {DIM}{label:<11}{DIM:#} {}\n", self.text(change))));
        text.extend(changes.is_empty().then(|| format!("  {DIM}the same as the one before{DIM:#}\n")));
        self.latest.extend(conversation.map(|name| (name, request)));
        text
    }

    fn told_server(&mut self, server: String, message: &Value) -> String {
        let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) else { return String::new() };
        let params = &message["params"];
        let name = params["name"].as_str().filter(|_| method == "tools/call").map(|tool| format!("{server}.{tool}"));
        let line = name.as_ref().map(|name| self.line("call", &format!("{name} {}", params["arguments"])));
        let asked = name.unwrap_or_else(|| format!("{server} {method}"));
        self.asked.insert((server, id.to_string()), asked);
        line.unwrap_or_default()
    }

    fn heard_server(&mut self, server: String, message: &Value) -> String {
        if let Some(method) = message["method"].as_str() {
            return self.line("server", &format!("{server} sends {method}"));
        }
        let Some(asked) = self.asked.remove(&(server.clone(), message["id"].to_string())) else {
            return self.line("server", &format!("{server} sends {message}"));
        };
        let result = &message["result"];
        let each = |list: &Value, key: &str| -> Vec<String> {
            let shown =
                |item: &Value| item[key].as_str().map_or_else(|| format!("[{}]", word(&item["type"])), str::to_owned);
            list.as_array().into_iter().flatten().map(shown).collect()
        };
        match (message.get("error"), result.get("content"), result.get("tools")) {
            (Some(error), ..) => self.line("error", &format!("{asked}: {} {}", error["code"], word(&error["message"]))),
            (_, Some(content), _) => {
                let parts =
                    each(content, "text").into_iter().chain(result.get("structuredContent").map(Value::to_string));
                let label = if result["isError"] == true { "error" } else { "result" };
                self.line(label, &format!("{asked}: {}", parts.collect::<Vec<_>>().join(" ")))
            }
            (_, _, Some(tools)) => self.line("server", &format!("{asked}: {}", each(tools, "name").join(", "))),
            _ => self.line("server", &format!("{asked}: answered")),
        }
    }
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn reply_in_words(reply: &Value) -> String {
    match (reply.get("answer"), reply.get("broken"), reply["error"].get("error")) {
        (Some(answer), ..) => answer_in_words(answer),
        (_, Some(broken), _) => {
            format!("breaks off ({}) while it {}", word(&broken[0]["fault"]), answer_in_words(&broken[1]))
        }
        (_, _, Some(error)) => format!("fails with {}: {}", error["status"], word(&error["message"])),
        _ => "fails, as the script has no answer for it".to_owned(),
    }
}

fn answer_in_words(answer: &Value) -> String {
    let of_block = |block: &Value| match (block.get("call"), block.get("text")) {
        (Some(call), _) => format!("calls {} {}", word(&call["tool"]["name"]), word(&call["arguments"])),
        (_, Some(text)) => format!("says {}", word(text)),
        _ => format!("thinks {}", word(&block["reasoning"])),
    };
    let ending = answer["finish"].as_str().filter(|finish| *finish != "stop").map(|finish| format!("ends in {finish}"));
    answer["blocks"].as_array().into_iter().flatten().map(of_block).chain(ending).collect::<Vec<_>>().join("; ")
}
