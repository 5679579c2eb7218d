//! `proof run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{self, EvidenceOptions, SandboxOptions, SuiteOptions};
use super::progress::Display;
use super::{Exit, output, read_evidence};
use crate::contract::Shard;
use crate::host::cli::terminal;
use crate::host::runner;
use crate::host::suite::{Choices, Suite};
use crate::verdict::compare::{self, FailOn};
use crate::verdict::report::{self, comparison, inline};

/// Run a suite, and keep the evidence
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof run                                   The proof.yaml in this folder
  proof run consent --agent codex             The built-in script, with another agent
  proof run hermes --set version=0.18.1 --baseline evidence/main")]
pub struct Run {
    #[command(flatten)]
    suite: SuiteOptions,
    /// Take the I-th of N equal parts of the suite, from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Compare with this evidence, and fail on a regression
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// What counts as a regression; see `proof compare --help`
    #[arg(long, value_name = "TOPICS", requires = "baseline")]
    fail_on: Option<FailOn>,
    /// Install the Python package versions that this evidence records
    #[arg(long, value_name = "DIR")]
    locked: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let parsed = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
    parsed
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("expected I/N with I from 1 to N, such as 2/3")
}

impl Run {
    pub fn execute(self) -> Result<Exit> {
        let suite = Suite::load(
            &self.suite.suite,
            &Choices { shard: self.shard, ..self.suite.choices(self.sandbox.image.as_ref()) },
        )?;
        let mut options = options::for_runner(&self.sandbox, &self.evidence)?;
        options.shard = self.shard;
        if let Some(folder) = &self.baseline {
            options.baseline = Some((read_evidence(folder, compare::open)?, self.fail_on.unwrap_or_default()));
        }
        if let Some(folder) = &self.locked {
            let python = read_evidence(folder, compare::open)?.python;
            ensure!(!python.is_empty(), "{} records no Python package to lock", folder.display());
            options.image.locked = Some(python);
        }
        let run = options::interruptible(async |interrupted| {
            runner::run(&suite, &options, &Display::new(Some(suite.selected.len())), interrupted).await
        })?;
        for scenario in &run.result.scenarios {
            output::print(&terminal::scenario(scenario, run.content.get(&scenario.name), &suite.sources));
        }
        run.comparison
            .iter()
            .for_each(|found| output::print(&format!("\nagainst the baseline:\n{}", comparison::text(found))));
        output::print(&format!("\n{}{}\n", run_failures(&run), report::summary(&run.result)));
        Ok(conclude(&run))
    }
}

pub fn run_failures(run: &runner::Run) -> String {
    terminal::run_failures(&run.result) + &terminal::quoted("the end of the log", &run.build_log.join("\n"))
}

/// Prints the last two lines.
pub fn conclude(run: &runner::Run) -> Exit {
    output::print(&format!(
        "evidence: {}\n{}\n",
        inline(&run.folder.display().to_string()),
        terminal::verdict(run.result.status)
    ));
    Exit::of(&run.result)
}
