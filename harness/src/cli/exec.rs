//! `proof exec`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::{Exit, output, run};
use crate::evidence::{Code, Finding, ScenarioResult};
use crate::plan::layout::SUITE;
use crate::plan::template::literal;
use crate::report::terminal;
use crate::runner::{self, Options};
use crate::suite::{Choices, Mistake, Suite};

/// Run one command in the sandbox, and report what it tried to reach
///
/// The command starts in a read-only view of this folder, at /suite. The model at $OPENAI_BASE_URL and
/// $ANTHROPIC_BASE_URL gives a plain answer to anything.
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof exec -- python3 agent.py
  proof exec --mount ~/venv -- ~/venv/bin/my-agent \"Say hello\"")]
pub struct Exec {
    /// Show a host folder read-only, at its own path; may be repeated
    #[arg(long, value_name = "DIR")]
    mount: Vec<String>,
    /// Set an environment variable; may be repeated
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = options::assignment)]
    env: Vec<(String, String)>,
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl Exec {
    pub fn execute(self) -> Result<Exit> {
        let literals = |texts: &[String]| texts.iter().map(|text| literal(text)).collect::<Vec<_>>();
        let env: serde_json::Value = self.env.iter().map(|(name, value)| (name.clone(), literal(value))).collect();
        let suite = json!({
            "image": { "mounts": literals(&self.mount) },
            "agent": { "command": literals(&self.command), "env": env, "cwd": SUITE },
            "scenarios": { "exec": {} },
        });
        let choices = Choices { image: self.sandbox.image.clone(), ..Choices::default() };
        // The user wrote no suite, so a position in this one would only puzzle them.
        let suite = Suite::from_text("exec", "exec".as_ref(), suite.to_string(), &choices)
            .map_err(|mistake| Mistake { at: None, ..mistake })?;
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
        output::print(&run::run_failures(&run));
        Ok(run::conclude(&run))
    }
}
