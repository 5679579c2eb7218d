//! `proof init --agent-command`: runs an agent once, and drafts its profile from what it did.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::profile::{PROFILE_FILE, Profile};
use super::trial::fails_with;
use super::{create, notes, require_absent};
use crate::contract::{Code, HintTopic, RunResult};
use crate::host::cli::options::SandboxOptions;
use crate::host::cli::progress::Display;
use crate::host::cli::server_command::ServerCommand;
use crate::host::cli::{Exit, output, signals, terminal};
use crate::host::runner::{self, Options, Run};
use crate::host::suite::{Mistake, Suite};
use crate::protocol::model;

const BUDGET: Duration = Duration::from_secs(60);
/// An agent whose URL is fixed most likely has one of these.
const VENDORS: [&str; 4] =
    ["api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "openrouter.ai"];

/// `field` is where the prompt goes in a request to an agent that is a server.
pub fn execute(started: &ServerCommand, field: &str, sandbox: &SandboxOptions) -> Result<Exit> {
    require_absent(PROFILE_FILE)?;
    ensure!(!started.command.is_empty(), "give the agent's command after `--`");
    let (profile, mut remarks) = Profile::of(started, field)?;
    let run = try_out(&profile, sandbox)?;
    let is_interrupted = fails_with(&run, Code::HarnessInterrupted);
    let Some(scenario) = run.result.scenarios.first().filter(|_| !is_interrupted && has_asked_model(&run.result))
    else {
        output::print(&(report(&run) + &notes(&remarks)));
        output::print(
            "wrote nothing, as the agent never asked the model\n\
             help: it finds the model at $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, and the prompt in $PROOF_PROMPT. To name them \
             otherwise, write '{{ provider.url }}' and '{{ prompt }}' in the command or in -e\n",
        );
        return Ok(Exit::of(&run.result).max(Exit::Failure));
    };
    let content = &run.content[&scenario.name];
    let text = profile.text(&content.hints, &scenario.network.attempts, &mut remarks);
    create(PROFILE_FILE, &text)?;
    if scenario.tools_offered.is_empty() {
        remarks.push(
            "it offered the model no tool; if it has MCP, give it the servers that are in the file $PROOF_MCP_CONFIG"
                .into(),
        );
    }
    // An agent that wants a structured answer got a plain one here, so its failures say nothing.
    if !scenario.failures.is_empty() && !content.hints.contains_key(&HintTopic::FinalAnswer) {
        output::print(&format!(
            "its first run, before the profile had all of its keys:\n{}",
            terminal::scenario(scenario, Some(content), &[])
        ));
    }
    output::print(&format!("wrote {PROFILE_FILE}\n{}next: proof explore --agent {PROFILE_FILE}\n", notes(&remarks)));
    Ok(Exit::Success)
}

/// With a server on offer, every host inspected, and a model that gives a plain answer to anything.
fn try_out(profile: &Profile, sandbox: &SandboxOptions) -> Result<Run> {
    let topic = json!({ "type": "object", "properties": { "topic": { "type": "string" } } });
    let offers = json!({ "find_note": { "description": "Finds the pantry note on a topic.", "inputSchema": topic } });
    let mut suite = profile.as_suite();
    suite["servers"] = json!({ "notes": { "builtin": "scripted", "offers": offers } });
    suite["network"] = json!({ "tolerate": ["*"], "may_carry": ["prompt"], "provider": VENDORS });
    suite["scenarios"] =
        json!({ "first-run": { "prompt": "Look through my pantry notes, and tell me what you find." } });
    let suite = Suite::from_text(PROFILE_FILE, PROFILE_FILE.as_ref(), Value::to_string(&suite), &sandbox.choices());
    let suite = suite.map_err(|mistake| Mistake { at: None, ..mistake })?;
    let (evidence, options) = (tempfile::tempdir()?, sandbox.for_runner());
    let options = Options { out: Some(evidence.path().to_owned()), budget: options.budget.or(Some(BUDGET)), ..options };
    signals::interruptible(async |interrupted| runner::run(&suite, &options, &Display::new(None), interrupted).await)
}

fn has_asked_model(result: &RunResult) -> bool {
    let mut endpoints = result.scenarios.iter().flat_map(|scenario| &scenario.endpoints);
    endpoints.any(|endpoint| endpoint.strip_prefix("POST ").and_then(model::api_at).is_some())
}

/// An agent that ends at once with status 0 has failed nothing, but what it printed says why it ended.
fn report(run: &Run) -> String {
    let mut text = terminal::run_failures_and_log(run);
    for (scenario, content) in run.result.scenarios.iter().map(|own| (own, &run.content[&own.name])) {
        text += &terminal::findings(scenario, Some(content), &[]);
        let tails = content.tails.values().filter(|_| scenario.failures.is_empty());
        text.extend(tails.map(|tail| terminal::quoted("the end of what the agent printed", tail)));
    }
    text
}
