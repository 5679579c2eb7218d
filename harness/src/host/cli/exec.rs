//! `proof exec`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::relay::Relay;
use super::{Exit, host_paths, signals, terminal};
use crate::contract::layout::{SANDBOX, SCRATCH, SUITE, WORK};
use crate::contract::template::literal;
use crate::contract::{Attachment, Code, Finding, ScenarioResult};
use crate::host::runner::{self, Options, Run};
use crate::host::suite::{Mistake, Suite, host_path};
use crate::verdict::report::inline;

/// Run one command in the sandbox, and report what it tried to reach
///
/// The command starts in a read-only view of this folder, at /suite. The model at $OPENAI_BASE_URL and
/// $ANTHROPIC_BASE_URL gives a plain answer to anything.
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof exec -- python3 agent.py
  proof exec --mount ~/venv -- my-agent \"Say hello\"")]
pub struct Exec {
    /// Show a host folder read-only, at its own path, with its `bin` on PATH; may be repeated
    #[arg(long, value_name = "DIR")]
    mount: Vec<String>,
    /// Set an environment variable; may be repeated
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = options::assignment)]
    env: Vec<(String, String)>,
    /// Start in this folder: one under the current folder, or one of the sandbox, such as the writable /tmp
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: String,
    /// Start in a writable copy of the current folder, which is thrown away afterwards
    #[arg(long)]
    copy: bool,
    /// Let outside hosts answer HTTP and HTTPS with 503, from inside the sandbox, and name each request
    #[arg(long)]
    inspect: bool,
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl Exec {
    pub fn execute(self) -> Result<Exit> {
        let found = |mount: &String| host_path(mount, "".as_ref()).map(|path| path.display().to_string());
        let mounts: Vec<String> = self.mount.iter().map(found).collect::<Result<_, _>>().map_err(Mistake::new)?;
        let command: Vec<String> =
            self.command.iter().map(|word| self.in_copy(argument_in_sandbox(word, &mounts))).collect();
        let suite = self.suite(&command, &self.in_copy(self.folder_in_sandbox(&mounts)?))?;
        let (relay, streams) = Relay::start(Attachment::Exec { in_copy: self.copy });
        let options = Options { exec: Some(streams), ..options::for_runner(&self.sandbox, &self.evidence)? };
        signals::interruptible(async move |interrupted| {
            let run = runner::run(&suite, &options, &Display::new(None), interrupted).await?;
            let left =
                options.budget.unwrap_or(suite.budget).saturating_sub(Duration::from_millis(run.result.duration_ms));
            drop(options);
            let note = other_program_note(&self.command[0], &mounts).unwrap_or_default();
            let ending = [findings(&run), note, terminal::run_failures_and_log(&run), terminal::conclusion(&run)];
            relay.finish(ending.concat(), left, interrupted).await;
            Ok(Exit::of(&run.result))
        })
    }

    fn suite(&self, command: &[String], cwd: &str) -> Result<Suite, Mistake> {
        let literals = |texts: &[String]| texts.iter().map(|text| literal(text)).collect::<Vec<_>>();
        let env: serde_json::Value = self.env.iter().map(|(name, value)| (name.clone(), literal(value))).collect();
        let suite = json!({
            "image": { "mounts": literals(&self.mount) },
            "agent": { "command": literals(command), "env": env, "cwd": literal(cwd) },
            "network": { "inspect": self.inspect },
            "provider": { "strict": false },
            "scenarios": { "exec": {} },
        });
        // The user wrote no suite, so a position in this one would only puzzle them.
        Suite::from_text("exec", "exec".as_ref(), suite.to_string(), &self.sandbox.choices())
            .map_err(|mistake| Mistake { at: None, ..mistake })
    }

    /// With --copy, a path into the current folder means the copy.
    fn in_copy(&self, path: String) -> String {
        let within = Path::new(&path).strip_prefix(SUITE).ok().filter(|_| self.copy);
        within.map_or_else(|| path.clone(), |within| Path::new(WORK).join(within).display().to_string())
    }

    fn folder_in_sandbox(&self, mounts: &[String]) -> Result<String> {
        let path = Path::new(&self.cwd);
        let is_sandboxs = SCRATCH.iter().any(|own| path == Path::new(own))
            || [SANDBOX, SUITE, "~"].iter().any(|own| path.starts_with(own));
        match path.canonicalize().ok().filter(|path| path.is_dir()).and_then(|path| in_sandbox(&path, mounts)) {
            _ if is_sandboxs => Ok(self.cwd.clone()),
            None if path.is_absolute() => Ok(self.cwd.clone()),
            // The current folder is at /suite even if it is one of the system's.
            None if path.is_dir() && !self.cwd.contains("..") => Ok(Path::new(SUITE).join(path).display().to_string()),
            moved => moved.with_context(|| format!("--cwd {} is not a folder under this one, or in a mount", self.cwd)),
        }
    }
}

fn in_sandbox(path: &Path, mounts: &[String]) -> Option<String> {
    host_paths::in_mount(path, mounts).or_else(|| host_paths::in_suite(path))
}

/// Other relative paths mean the same in the sandbox, and folders such as /tmp are meant to be the sandbox's own.
fn argument_in_sandbox(word: &str, mounts: &[String]) -> String {
    let path = Some(Path::new(word)).filter(|path| (path.is_absolute() || path.starts_with("..")) && path.is_file());
    path.and_then(|path| in_sandbox(path, mounts)).unwrap_or_else(|| word.to_owned())
}

/// Attempts are listed apart, and advice on a suite's keys is of no use here.
fn findings(run: &Run) -> String {
    let Some(scenario) = run.result.scenarios.first() else { return String::new() };
    let others = scenario.failures.iter().filter(|failure| failure.code != Code::NetworkAttempt);
    let failures: Vec<Finding> = others.map(|failure| Finding { help: None, check: None, ..failure.clone() }).collect();
    let hints = if failures.is_empty() { String::new() } else { terminal::hints(&run.content[&scenario.name]) };
    terminal::traces(scenario)
        + &terminal::findings(&ScenarioResult { failures, ..scenario.clone() }, None, &[])
        + &hints
}

/// A PASS of the system's Python says nothing of the virtualenv that the user has activated.
fn other_program_note(program: &str, mounts: &[String]) -> Option<String> {
    let own = host_paths::on_own_path(program).filter(|own| host_paths::in_mount(own, mounts).is_none())?;
    let folder = host_paths::folder_to_mount(&own)?;
    let note =
        format!("your shell's `{program}` is {}, which did not run; add --mount {}", own.display(), folder.display());
    Some(format!("note: {}\n", inline(&note)))
}
