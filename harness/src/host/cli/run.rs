//! `proof run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{self, EvidenceOptions, SandboxOptions, SuiteOptions};
use super::progress::Display;
use super::{Exit, output, read_evidence, signals, terminal};
use crate::contract::Shard;
use crate::host::runner::{self, SnapshotMode};
use crate::host::suite::Choices;
use crate::verdict::compare::{self, FailOn};
use crate::verdict::report::markdown;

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
    #[arg(long, value_name = "I/N", value_parser = options::shard)]
    shard: Option<Shard>,
    /// Compare with this evidence, and fail on a regression
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// What counts as a regression; see `proof compare --help`
    #[arg(long, value_name = "TOPICS", requires = "baseline")]
    fail_on: Option<FailOn>,
    /// Write the suite's snapshot from this run, if the run otherwise passes
    #[arg(long)]
    accept: bool,
    /// Write a report here, with the diff from the snapshot, which evidence does not hold
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Install the Python package versions that this evidence records
    #[arg(long, value_name = "DIR")]
    locked: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl Run {
    pub fn execute(self) -> Result<Exit> {
        let suite = self.suite.load(Choices { shard: self.shard, ..self.sandbox.choices() })?;
        output::warnings(&suite.warnings);
        let mut options = options::for_runner(&self.sandbox, &self.evidence)?;
        (options.shard, options.markdown) = (self.shard, self.markdown.clone());
        if self.accept {
            options.snapshot = SnapshotMode::Accept;
        }
        if let Some(folder) = &self.baseline {
            let baseline = options::open_baseline(folder, &self.evidence, &self.markdown)?;
            baseline.ensure_comparable(false)?;
            options.baseline = Some((baseline, self.fail_on.clone().unwrap_or_default()));
        }
        if let Some(folder) = &self.locked {
            let python = read_evidence(folder, compare::open)?.python;
            ensure!(!python.is_empty(), "{} records no Python package to lock", folder.display());
            options.image.locked = Some(python);
        }
        if let Some(file) = &self.markdown {
            let folder = std::path::absolute(file)?.with_file_name("");
            ensure!(
                folder.is_dir() && !file.is_dir(),
                "cannot write {}: name a file in a folder that exists",
                file.display()
            );
        }
        let run = signals::interruptible(async |interrupted| {
            runner::run(&suite, &options, &Display::new(Some(suite.selected.len())), interrupted).await
        })?;
        output::print(&terminal::run(&run, &suite.sources));
        let report = || markdown::render(&run.result, run.comparison.as_ref(), Some(&run.departures));
        let written = self.markdown.as_ref().map_or(Ok(()), |file| output::deliver(&report(), Some(file)));
        output::print(&terminal::conclusion(&run));
        written.map(|()| Exit::of(&run.result)).or_else(|error| {
            output::error(&error);
            Ok(Exit::Harness)
        })
    }
}
