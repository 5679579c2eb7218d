//! The text of a new profile.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use axum::http::uri::{Authority, PathAndQuery, Uri};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::contract::template::literal;
use crate::contract::{Attempt, Hint, HintTopic};
use crate::host::cli::server_command::ServerCommand;
use crate::host::suite::read_as_json;
use crate::protocol::model;
use crate::verdict::report::inline;

pub const PROFILE_FILE: &str = "agent.yaml";

/// Posts the prompt to an agent that is a server. It is Python, as not every image has curl.
const PROMPT_CLIENT: &str = "import http.client, json, sys; _, address, path, field, prompt = sys.argv; \
    server = http.client.HTTPConnection(address); \
    server.request('POST', path, json.dumps({field: prompt}), {'Content-Type': 'application/json'}); \
    answer = server.getresponse(); print(answer.read().decode()); sys.exit(answer.status >= 300)";

static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{.*?\}\}").expect("a valid regex"));

/// How to install and start the agent.
pub struct Profile {
    /// The keys that a suite has too, such as `image`.
    shared: Map<String, Value>,
    agent: Map<String, Value>,
}

impl Profile {
    /// The agent gets into the sandbox as a server would. Also gives the remarks on that.
    pub fn of(started: &ServerCommand, field: &str) -> Result<(Self, Vec<String>)> {
        let (mut shared, remarks) = import_keeping_templates(started)?;
        let mut take_only = |key: &str| shared.shift_remove(key)?.as_object()?.values().next()?.as_object().cloned();
        let (service, server) = (take_only("services"), take_only("servers").context("the command starts nothing")?);
        let mut agent = service.unwrap_or_else(|| server.clone());
        if let Some(ready) = agent.shift_remove("ready") {
            let url: Uri = server["url"].as_str().unwrap_or_default().parse()?;
            let (address, path) =
                (url.authority().map(Authority::as_str), url.path_and_query().map_or("/", PathAndQuery::as_str));
            let client = json!(["python3", "-c", PROMPT_CLIENT, address, path, literal(field), "{{ prompt }}"]);
            let command = agent.insert("command".to_owned(), client);
            agent.shift_insert(0, "serve".to_owned(), json!({ "command": command, "ready": ready }));
        }
        Ok((Self { shared, agent }, remarks))
    }

    pub fn as_suite(&self) -> Value {
        self.shared.clone().into_iter().chain([("agent".to_owned(), self.agent.clone().into())]).collect()
    }

    pub fn text(&self, hints: &BTreeMap<HintTopic, Hint>, attempts: &[Attempt], remarks: &mut Vec<String>) -> String {
        let mut text =
            "# Drafted by `proof init`. This folder is at /suite, read-only, and the sandbox has no network.\n"
                .to_owned();
        for (key, value) in self.shared.iter().chain(&self.agent) {
            match value.as_object() {
                Some(members) => {
                    text += &format!("{key}:\n");
                    text.extend(
                        members.iter().map(|(name, member)| format!("  {}: {member}\n", plain_or_quoted(name))),
                    );
                }
                None => text += &format!("{key}: {value}\n"),
            }
        }
        for (topic, Hint { line, .. }) in hints {
            let Some((comment, remark)) = about(*topic) else { continue };
            let is_blank = ["TOOL", "MEMBER"].iter().any(|blank| line.contains(&format!(": {blank}")));
            text += &format!("\n# {comment}\n{}{}\n", if is_blank { "# " } else { "" }, inline(line));
            remarks.push(format!(
                "{remark}; {}",
                if is_blank { "fill in its line, which is left as a comment" } else { "check its line" }
            ));
        }
        text + &hosts(attempts, remarks)
    }
}

/// The importer takes every word for plain text, so each template is kept from it behind a word of its own.
fn import_keeping_templates(started: &ServerCommand) -> Result<(Map<String, Value>, Vec<String>)> {
    let (mut started, mut templates) = (started.clone(), Vec::new());
    let stand_in = |place: usize| format!("template.{place}.here");
    for word in started.command.iter_mut().chain(started.env.iter_mut().map(|(_, value)| value)) {
        let hide = |found: &Captures| {
            templates.push(found[0].to_owned());
            stand_in(templates.len() - 1)
        };
        *word = TEMPLATE.replace_all(word, hide).into_owned();
    }
    let (imported, file) = (started.import()?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, &imported.yaml)?;
    let mut text = read_as_json(file.path())?.to_string();
    for (place, template) in templates.iter().enumerate() {
        let quoted = json!(template).to_string();
        text = text.replace(&stand_in(place), &quoted[1..quoted.len() - 1]);
    }
    Ok((serde_json::from_str(&text)?, imported.remarks))
}

fn plain_or_quoted(key: &str) -> String {
    let is_plain = key.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_plain { key.to_owned() } else { json!(key).to_string() }
}

/// A comment for the profile, and a remark for the terminal.
fn about(topic: HintTopic) -> Option<(&'static str, &'static str)> {
    match topic {
        HintTopic::SideRequests => Some((
            "These words mark the requests that are not the conversation's own.",
            "it makes requests on the side",
        )),
        HintTopic::HiddenTools => {
            Some(("How a model reaches the servers' tools, which the agent hides.", "it keeps tools behind a search"))
        }
        HintTopic::Probe => Some((
            "It did not use the server in $PROOF_MCP_CONFIG, so this tool stands in. It must be safe to call, and the arguments\n\
             # must work. Add `contains` with a text from its result. If the agent has MCP, configure that in place of this.",
            "it showed no MCP, so it needs a `probe`",
        )),
        HintTopic::FinalAnswer => {
            Some(("Where a scripted text goes in its structured answer.", "it wants a structured answer"))
        }
        HintTopic::Serve | HintTopic::Endpoint | HintTopic::SubAgent | HintTopic::Session => None,
    }
}

fn hosts(attempts: &[Attempt], remarks: &mut Vec<String>) -> String {
    let is_model = |attempt: &&Attempt| attempt.requests.iter().flatten().any(|own| model::api_at(&own.path).is_some());
    let names = |attempts: Vec<&Attempt>| attempts.iter().map(|own| literal(&own.target())).collect::<BTreeSet<_>>();
    let (models, others): (Vec<_>, Vec<_>) = attempts.iter().partition(is_model);
    let (models, others, mut text) = (names(models), names(others), String::new());
    if !models.is_empty() {
        text += &format!(
            "\n# It asks these hosts for the model, so the scripted one answers there.\nnetwork:\n  provider: {}\n",
            json!(models)
        );
    }
    if !others.is_empty() {
        text += &format!(
            "\n# It tries these hosts. Once an `env` here turns one off, take it out. The battery's `calls-nobody` tolerates none.\n\
             silence:\n  network: {{ tolerate: {} }}\n",
            json!(others)
        );
        remarks
            .push(format!("it tries to reach {}, which the profile now tolerates", Vec::from_iter(others).join(", ")));
    }
    text
}
