//! `proof init`.

mod agent;
mod draft;
mod profile;
mod server;
mod trial;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::options::SandboxOptions;
use super::schema::Document;
use super::server_command::ServerCommand;
use super::{Exit, import, output, signals, terminal};
use crate::contract::Verdict;
use crate::host::runner::{EngineChoice, Run};
use crate::host::suite::{SUITE_NAMES, Suite};
use crate::verdict::report::inline;
use draft::{Draft, NO_CALL, SCHEMA_FILE, SNAPSHOT_FILE, Schemas};
use trial::Trial;

/// For the trial of a draft without --server, which the user has not asked for and should not wait on.
const SHORT_BUDGET: Duration = Duration::from_secs(20);

const HOW_TO_MEND: &str =
    "next: this draft does not pass yet; mend it and try `proof run`, or delete it and start again\n";

/// Write a short suite to start from, as proof.yaml in this folder, or a profile for your agent
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof init
  proof init --agent hermes --from ~/.hermes/config.yaml
  proof init --server -- uvx mcp-server-time
  proof init --server -e API_URL=https://api.example.com -- uv run server.py
  proof init --server --url http://127.0.0.1:8000/mcp -- node dist/index.js
  proof init --agent-command -- python3 agent.py '{{ prompt }}'")]
#[command(mut_arg("env", |arg| arg.requires("subject")), mut_arg("url", |arg| arg.requires("subject")))]
#[command(mut_arg("command", |arg| arg.requires("subject")))]
pub struct Init {
    /// The profile for the suite to use
    #[arg(long, value_name = "NAME", default_value = "direct")]
    agent: String,
    /// Take the servers from a client's configuration, in JSON, TOML or YAML, without their secrets
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Start the MCP server that COMMAND runs, in the sandbox, and write a suite and a snapshot from what it lists
    #[arg(long, group = "subject", conflicts_with = "from")]
    server: bool,
    /// Run the agent that COMMAND starts, once, and write its profile as agent.yaml. With --url, it is a web service
    #[arg(long, group = "subject", conflicts_with_all = ["from", "agent"])]
    agent_command: bool,
    /// The member of the JSON body that takes the prompt, for an agent at --url
    #[arg(long, value_name = "NAME", default_value = "message", requires_all = ["agent_command", "url"])]
    field: String,
    #[command(flatten)]
    started: ServerCommand,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

impl Init {
    pub fn execute(self) -> Result<Exit> {
        if self.agent_command {
            return agent::execute(&self.started, &self.field, &self.sandbox);
        }
        SUITE_NAMES.into_iter().chain([SNAPSHOT_FILE]).try_for_each(require_absent)?;
        let mut servers = match &self.from {
            _ if self.server => Some(self.started.import()?),
            Some(file) => Some(import::servers(file)?),
            None => None,
        };
        let mut remarks = servers.as_mut().map(|servers| std::mem::take(&mut servers.remarks)).unwrap_or_default();
        let mut draft = Draft {
            profile: self.agent.clone(),
            servers,
            calls: NO_CALL.to_owned(),
            idles: self.server && self.agent == "direct",
            schemas: Schemas::Untried,
            has_snapshot: false,
            tolerated: Default::default(),
        };
        let suite = trial::load(&draft, &self.sandbox.choices())?;
        if self.server || !needs_install(&suite) {
            let Some(run) = self.try_out(&mut draft, &mut remarks)? else {
                output::print("wrote nothing, as proof was interrupted\n");
                return Ok(Exit::Harness);
            };

            let calls = run.content.values().map(server::example_calls).find(|calls| !calls.is_empty());
            draft.calls = calls.unwrap_or(draft.calls);
            if run.result.status == Verdict::Pass {
                output::print(&terminal::snapshot_diff(&run.departures));
            } else if self.server {
                output::print(&terminal::run(&run, &[]));
                output::print(&format!("{}{}{HOW_TO_MEND}", write(&draft)?, notes(&remarks)));
                return Ok(Exit::of(&run.result));
            }
        }
        output::print(&format!("{}{}next: proof run\n", write(&draft)?, notes(&remarks)));
        Ok(Exit::Success)
    }

    /// Nothing, if proof is interrupted.
    fn try_out(&self, draft: &mut Draft, remarks: &mut Vec<String>) -> Result<Option<Run>> {
        let mut options = self.sandbox.for_runner();
        if !self.server {
            options.budget.get_or_insert(SHORT_BUDGET);
            // Docker would first have to pull an image.
            if options.engine == EngineChoice::Auto && self.sandbox.choices().image.is_none() {
                options.engine = EngineChoice::Local;
            }
        }
        signals::interruptible(async |interrupted| {
            let mut trial =
                Trial { choices: self.sandbox.choices(), options, tolerates_hosts: self.server, interrupted };
            let settled = trial.settle(draft, remarks).await;
            // Left alone, it would keep the next `proof init` from starting.
            if (interrupted.is_cancelled() || settled.is_err()) && Path::new(SNAPSHOT_FILE).exists() {
                std::fs::remove_file(SNAPSHOT_FILE)?;
            }
            if interrupted.is_cancelled() { Ok(None) } else { settled.map(Some) }
        })
    }
}

fn needs_install(suite: &Suite) -> bool {
    let image = &suite.image;
    image.has_packages() || !image.setup.is_empty() || image.dockerfile.is_some()
}

fn notes(remarks: &[String]) -> String {
    remarks.iter().map(|remark| format!("note: {}\n", inline(remark))).collect()
}

fn require_absent(file: &str) -> Result<()> {
    ensure!(Path::new(file).symlink_metadata().is_err(), "{file} is already here, and `proof init` overwrites nothing");
    Ok(())
}

fn create(name: &str, text: &str) -> Result<()> {
    let written = File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {name}"))
}

/// Says what it wrote.
fn write(draft: &Draft) -> Result<String> {
    create(SUITE_NAMES[0], &draft.text())?;
    let snapshot = if draft.has_snapshot { format!(", its snapshot {SNAPSHOT_FILE}") } else { String::new() };
    let schema =
        create(SCHEMA_FILE, &Document::Suite.schema()).map(|()| format!(", and {SCHEMA_FILE} for your editor"));
    Ok(format!("wrote {}{snapshot}{}\n", SUITE_NAMES[0], schema.unwrap_or_default()))
}
