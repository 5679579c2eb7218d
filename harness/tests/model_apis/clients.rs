//! The official clients of each API read every legal shape of an answer, many to one conversation.

use proof::contract::{ApiKind, Legality, MODEL_QUIRKS, QuirkTarget};
use serde_json::{Map, Value, json};

use crate::docs::{files, found};
use crate::support::*;

/// For each API, in the order of `ApiKind::ALL`.
const PIP: [&str; 5] =
    ["openai==3.76.1", "openai==3.76.1", "anthropic==2.25.0", "google-genai==3.12.0", "ollama==0.6.5"];
const NPM: [&str; 5] =
    ["openai@6.49.0", "openai@6.49.0", "@anthropic-ai/sdk@1.25.0", "@google/genai@2.32.0", "ollama@0.6.4"];
const THOUGHT: &str = "Überlegen wir.";
const TEXT: &str = "Größe 😀 \"and\"\na line";

/// The steps of a conversation, and what the client must make of each answer.
struct Series {
    api: ApiKind,
    /// The shapes that the manual says this client cannot read.
    unreadable: Vec<String>,
    steps: Vec<Value>,
    shapes: Vec<Value>,
}

fn heard(end: &str, thought: &str, text: &str, calls: &[Value]) -> Value {
    json!({ "end": end, "thought": thought, "text": text, "calls": calls })
}

fn ending(end: &str) -> Value {
    heard(end, "", "", &[])
}

impl Series {
    fn add(&mut self, name: &str, mut step: Value, heard: Value) {
        if MODEL_QUIRKS.iter().any(|row| row.name == name) {
            step["quirks"] = json!([name]);
        }
        self.steps.extend(step.is_object().then_some(step));
        self.shapes.push(json!({ "name": name, "heard": heard, "is_readable": self.is_readable(name) }));
    }

    fn is_readable(&self, name: &str) -> bool {
        !self.unreadable.iter().any(|own| own == name)
    }

    fn thought(&self, name: &str) -> &'static str {
        if self.api == ApiKind::Chat || name == "omitted-thinking" { "" } else { THOUGHT }
    }

    fn say(&mut self, name: &str) {
        let step = json!({ "say": { "text": TEXT, "reasoning": THOUGHT } });
        self.add(name, step, heard("stop", self.thought(name), TEXT, &[]));
    }

    fn calls(&mut self, name: &str) {
        let texts = ["größe 😀", "two"].map(|text| format!("{text} {}", self.steps.len()));
        let arguments = [json!({ "text": texts[0], "count": 12 }), json!({ "text": texts[1] }), json!({})];
        let call = |arguments: &Value| {
            let result = format!("got {}", arguments["text"].as_str().unwrap_or("nothing"));
            json!({ "tool": "note", "args": arguments, "expect": { "contains": result } })
        };
        let mut calls = arguments.each_ref().map(call);
        calls[0]["text"] = TEXT.into();
        calls[0]["reasoning"] = THOUGHT.into();
        self.add(name, json!({ "parallel": calls }), heard("stop", self.thought(name), TEXT, &arguments));
    }

    fn fault(&mut self, name: &str, mut fault: Value, end: &str) {
        fault["times"] = 1.into();
        self.add(name, json!({ "fault": fault }), ending(end));
    }

    fn add_quirk(&mut self, name: &str, target: QuirkTarget) {
        let status = |status: u16| json!({ "status": status, "retry_after": "1s" });
        match target {
            QuirkTarget::Answers | QuirkTarget::Streams | QuirkTarget::Texts => self.say(name),
            QuirkTarget::EmptyAnswers => self.add(name, json!({ "say": "" }), ending("stop")),
            QuirkTarget::FilteredAnswers => {
                self.add(name, json!({ "say": { "text": "No.", "finish": "content_filter" } }), ending("filtered"));
            }
            QuirkTarget::Errors if name == "html-error" => self.fault(name, status(502), "status 502"),
            QuirkTarget::Errors => self.fault(name, status(429), "status 429"),
            QuirkTarget::ErrorEvents => self.fault(name, json!({ "stream": "error" }), "error"),
            QuirkTarget::EarlyEnds => self.fault(name, json!({ "stream": "end" }), "broken"),
            QuirkTarget::Limits => self.fault(name, json!({ "stream": "limit", "at": "value" }), "limit"),
            QuirkTarget::Calls | QuirkTarget::CallsWithoutArguments | QuirkTarget::ParallelCalls => {}
        }
        use QuirkTarget::{Answers, Calls, CallsWithoutArguments, ParallelCalls, Streams};
        if [Answers, Streams, Calls, CallsWithoutArguments, ParallelCalls].contains(&target) && self.is_readable(name) {
            self.calls(name);
        }
    }

    fn add_every_shape(&mut self, streams: bool) {
        let api = self.api;
        for row in MODEL_QUIRKS.iter().filter(|row| row.legality == Legality::Legal && row.apis.contains(&api)) {
            if streams || ![QuirkTarget::Streams, QuirkTarget::ParallelCalls].contains(&row.target) {
                self.add_quirk(row.name, row.target);
            }
        }
        self.calls("calls");
        self.add("empty", json!({ "say": "" }), ending("stop"));
        let refused = match self.api {
            ApiKind::Gemini => ending("filtered"),
            ApiKind::Ollama => heard("stop", "", "No.", &[]),
            _ => heard("refusal", "", "No.", &[]),
        };
        self.add("refusal", json!({ "say": { "text": "No.", "finish": "refusal" } }), refused);
        self.fault("overloaded", json!({ "status": 529 }), "status 529");
        let points = if streams { &["start", "text", "name", "value", "member", "last"][..] } else { &["value"] };
        for (fault, end) in [("end", "broken"), ("error", "error"), ("limit", "limit")] {
            for at in points {
                self.fault(&format!("{fault} at {at}"), json!({ "stream": fault, "at": at }), end);
            }
        }
        for fault in ["cut", "stall", "malformed"] {
            self.fault(fault, json!({ "stream": fault }), "broken");
        }
        self.calls("calls after faults");
        self.say("text");
        if self.api != ApiKind::Ollama {
            self.add("full context", Value::Null, ending("full"));
        }
        self.say("last text");
    }

    /// For a client that retries by itself, and so shows only the last answer.
    fn add_retries(&mut self) {
        for (status, quirks) in [(429, vec![]), (429, vec!["retry-date"]), (502, vec!["html-error"])] {
            self.steps
                .push(json!({ "fault": { "status": status, "retry_after": "20s", "times": 1 }, "quirks": quirks }));
        }
        self.say("text after retries");
    }
}

fn unreadable_by(package: &str) -> Vec<String> {
    let name = package.rsplit_once(['=', '@']).unwrap().0.trim_end_matches('=');
    let registry = if package.contains("==") { "PyPI" } else { "npm" };
    let row = found(&format!(r"(?m)^\| `{name}` on {registry} \|([^|]*)\|"), &files("docs/model.md", "md")[0].1);
    found("`([^`]+)`", &row.concat())
}

fn check(mut image: Value, registry: &str, packages: [&str; 5], program: [&str; 2]) {
    let (project, mut scenarios) = (Project::new(""), Map::new());
    for (api, package) in ApiKind::ALL.into_iter().zip(packages) {
        let mut add = |name: &str, mode: &str, retries: u8, fill: &dyn Fn(&mut Series)| {
            let mut series = Series { api, unreadable: unreadable_by(package), steps: Vec::new(), shapes: Vec::new() };
            fill(&mut series);
            let name = format!("{api:?}-{name}");
            project.write(&format!("{name}.json"), json!(series.shapes).to_string());
            let env = json!({ "SHAPES": format!("/suite/{name}.json"), "RETRIES": retries, "NODE_PATH": "/opt/subject/lib/node_modules" });
            let mut expect = json!({ "stdout": { "matches": format!("(?m)^0 of {} answers", series.shapes.len()) } });
            if retries > 0 {
                expect["model_requests"] = json!({ "after_retry_after": true });
            }
            let agent = json!({ "command": [program[0], program[1], format!("{api:?}"), mode], "env": env });
            scenarios.insert(name, json!({ "agent": agent, "steps": series.steps, "expect": expect }));
        };
        add("streamed", "stream", 0, &|series| series.add_every_shape(true));
        add("whole", "whole", 0, &|series| series.add_every_shape(false));
        if [ApiKind::Chat, ApiKind::Messages].contains(&api) {
            add("retrying", "stream", 3, &Series::add_retries);
        }
    }
    image[registry] = json!(packages[1..]);
    let provider = json!({ "strict": true, "context_window": 50_000 });
    let suite =
        json!({ "image": image, "budget": "10m", "time": "virtual", "provider": provider, "scenarios": scenarios });
    project.write("proof.yaml", suite.to_string());
    project.proof("run").passes();
}

#[test]
fn the_installed_python_clients_read_every_legal_shape() {
    check(json!({}), "pip", PIP, ["python", "/suite/sdk_agent.py"]);
}

#[test]
fn the_installed_npm_clients_read_every_legal_shape() {
    check(json!({ "node": "22.11" }), "npm", NPM, ["node", "/suite/sdk_agent.js"]);
}
