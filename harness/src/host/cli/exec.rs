//! `proof exec`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::{Exit, host_paths, output, run};
use crate::contract::layout::SUITE;
use crate::contract::template::literal;
use crate::contract::{Code, Finding, ScenarioResult};
use crate::host::cli::terminal;
use crate::host::runner::{self, Options};
use crate::host::suite::{Choices, Mistake, Suite};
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
    /// Start here in the sandbox; /tmp is writable
    #[arg(long, value_name = "DIR", default_value = SUITE)]
    cwd: String,
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl Exec {
    pub fn execute(self) -> Result<Exit> {
        let mounts = self.suite(&self.command)?.image.mounts;
        let command: Vec<String> = self.command.iter().map(|word| in_sandbox(word, &mounts)).collect();
        let suite = self.suite(&command)?;
        let options = Options { is_exec: true, ..options::for_runner(&self.sandbox, &self.evidence)? };
        let run = options::interruptible(async |interrupted| {
            runner::run(&suite, &options, &Display::new(None), interrupted).await
        })?;
        for scenario in &run.result.scenarios {
            let others = scenario.failures.iter().filter(|failure| failure.code != Code::NetworkAttempt);
            let failures: Vec<Finding> = others.map(|failure| Finding { help: None, ..failure.clone() }).collect();
            let hints = run
                .content
                .get(&scenario.name)
                .filter(|_| !failures.is_empty())
                .map(terminal::hints)
                .unwrap_or_default();
            let findings = terminal::findings(&ScenarioResult { failures, ..scenario.clone() }, None, &[]);
            output::print(&format!("{}{findings}{hints}", terminal::traces(scenario)));
        }
        output::print(&other_program_note(&self.command[0], &mounts).unwrap_or_default());
        output::print(&run::run_failures(&run));
        Ok(run::conclude(&run))
    }

    fn suite(&self, command: &[String]) -> Result<Suite, Mistake> {
        let literals = |texts: &[String]| texts.iter().map(|text| literal(text)).collect::<Vec<_>>();
        let env: serde_json::Value = self.env.iter().map(|(name, value)| (name.clone(), literal(value))).collect();
        let suite = json!({
            "image": { "mounts": literals(&self.mount) },
            "agent": { "command": literals(command), "env": env, "cwd": literal(&self.cwd) },
            "scenarios": { "exec": {} },
        });
        let choices = Choices { image: self.sandbox.image.clone(), ..Choices::default() };
        // The user wrote no suite, so a position in this one would only puzzle them.
        Suite::from_text("exec", "exec".as_ref(), suite.to_string(), &choices)
            .map_err(|mistake| Mistake { at: None, ..mistake })
    }
}

/// Other relative paths mean the same in the sandbox, and folders such as /tmp are meant to be the sandbox's own.
fn in_sandbox(word: &str, mounts: &[String]) -> String {
    let path = Some(Path::new(word)).filter(|path| (path.is_absolute() || path.starts_with("..")) && path.is_file());
    let moved = path.and_then(|path| host_paths::in_mount(path, mounts).or_else(|| host_paths::in_suite(path)));
    moved.unwrap_or_else(|| word.to_owned())
}

/// A PASS of the system's Python says nothing of the virtualenv that the user has activated.
fn other_program_note(program: &str, mounts: &[String]) -> Option<String> {
    let own = host_paths::on_own_path(program).filter(|own| host_paths::in_mount(own, mounts).is_none())?;
    let folder = host_paths::folder_to_mount(&own)?;
    let note =
        format!("your shell's `{program}` is {}, which did not run; add --mount {}", own.display(), folder.display());
    Some(format!("note: {}\n", inline(&note)))
}
