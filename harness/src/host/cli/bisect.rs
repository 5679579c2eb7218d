//! `proof bisect`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::options::{self, EvidenceOptions, SandboxOptions, SuiteOptions};
use super::progress::Display;
use super::{Exit, output, signals, terminal};
use crate::contract::{Code, Verdict};
use crate::host::image::git::Source;
use crate::host::runner::{self, Run, SnapshotMode};
use crate::host::suite::{Choices, Suite};
use crate::verdict::compare::{FailOn, RunFacts, compare};
use crate::verdict::report::{comparison, inline};

/// Find the first value of a var with which a suite fails
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof bisect hermes --var version=0.17.0,0.18.0,0.18.1,0.19.0
  proof bisect hermes-git --set repo=../hermes --git ../hermes --good v1 --bad main")]
pub struct Bisect {
    #[command(flatten)]
    suite: SuiteOptions,
    /// The var and its values, oldest first; with --git, only its name [default with --git: commit]
    #[arg(long, value_name = "NAME=A,B,C", required_unless_present = "git")]
    var: Option<String>,
    /// Take the values from this repository's history, along first parents
    #[arg(long, value_name = "REPO", requires_all = ["good", "bad"])]
    git: Option<String>,
    /// A commit with which the suite passes
    #[arg(long, value_name = "COMMIT", requires = "git")]
    good: Option<String>,
    /// A later commit with which it fails
    #[arg(long, value_name = "COMMIT", requires = "git")]
    bad: Option<String>,
    /// Do not count a departure from the snapshot as a failure
    #[arg(long)]
    ignore_snapshot: bool,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl Bisect {
    pub fn execute(self) -> Result<Exit> {
        signals::interruptible(async |interrupted| {
            let (name, values) = self.values().await?;
            ensure!(values.len() >= 2, "bisecting needs at least two values");
            // A mistake with any value should show before the first build.
            output::warnings(&self.load(&name, &values[0])?.warnings);
            self.load(&name, &values[values.len() - 1])?;
            self.search(&name, &values, interrupted).await
        })
    }

    async fn values(&self) -> Result<(String, Vec<String>)> {
        let var = self.var.as_deref().unwrap_or("commit");
        let (Some(repo), Some(good), Some(bad)) = (&self.git, &self.good, &self.bad) else {
            let (name, list) = var.split_once('=').context("--var takes NAME=A,B,C")?;
            return Ok((
                name.to_owned(),
                list.split(',').map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned).collect(),
            ));
        };
        ensure!(!var.contains('='), "with --git, --var takes only a name");
        let (good, bad) = (
            Source::resolve(repo, good, &output::progress).await?,
            Source::resolve(repo, bad, &output::progress).await?,
        );
        Ok((var.to_owned(), good.history_until(&bad).await?))
    }

    fn load(&self, name: &str, value: &str) -> Result<Suite> {
        self.suite.load(Choices { vars: vec![(name.to_owned(), value.to_owned())], ..self.sandbox.choices() })
    }

    async fn search(&self, name: &str, values: &[String], interrupted: &CancellationToken) -> Result<Exit> {
        let (mut candidates, mut results): (Vec<usize>, BTreeMap<usize, Run>) =
            ((0..values.len()).collect(), BTreeMap::new());
        while candidates.len() >= 2 {
            let (first, last) = (candidates[0], candidates[candidates.len() - 1]);
            let Some(index) =
                [first, last, candidates[candidates.len() / 2]].into_iter().find(|index| !results.contains_key(index))
            else {
                let skipped = values[first + 1..last].join(", ");
                return Ok(found((&values[first], &results[&first]), (&values[last], &results[&last]), &skipped));
            };
            let run = self.try_value(name, values, index, interrupted).await?;
            let (label, status) = (inline(&format!("{name}={}", values[index])), run.result.status);
            if run.result.failures.iter().any(|failure| failure.code == Code::HarnessBuild) {
                output::print(&format!(
                    "{label}: skipped, as it cannot be built\n{}",
                    terminal::run_failures_and_log(&run)
                ));
                candidates.retain(|candidate| *candidate != index);
                continue;
            }
            output::print(&format!(
                "{label}: {}  {}\n",
                terminal::verdict(status),
                inline(&run.folder.display().to_string())
            ));
            let problem = match status {
                _ if Exit::of(&run.result) == Exit::Harness => {
                    Some(("proof could not judge this value", Exit::Harness))
                }
                Verdict::Fail if index == first => {
                    Some(("the first value already fails, so there is no good one to start from", Exit::Failure))
                }
                Verdict::Pass if index == last => {
                    Some(("the last value passes, so there is no bad one to find", Exit::Failure))
                }
                _ => None,
            };
            if let Some((problem, exit)) = problem {
                output::print(&format!("{}{problem}\n", failures(&run)));
                return Ok(exit);
            }
            candidates
                .retain(|candidate| if status == Verdict::Pass { *candidate >= index } else { *candidate <= index });
            results.insert(index, run);
        }
        output::print("fewer than two values can be built\n");
        Ok(Exit::Harness)
    }

    async fn try_value(
        &self,
        name: &str,
        values: &[String],
        index: usize,
        interrupted: &CancellationToken,
    ) -> Result<Run> {
        let suite = self.load(name, &values[index])?;
        let folder = format!("{}-{}", index + 1, options::folder_name(&values[index]));
        let mut options = options::for_one_of_several(&self.sandbox, &self.evidence, &folder)?;
        if self.ignore_snapshot {
            options.snapshot = SnapshotMode::Ignore;
        }
        output::progress(&inline(&format!("trying {name}={}", values[index])));
        runner::run(&suite, &options, &Display::new(Some(suite.selected.len())), interrupted).await
    }
}

fn failures(run: &Run) -> String {
    let failed = run.result.scenarios.iter().filter(|scenario| scenario.status == Verdict::Fail);
    let scenarios: String = failed.map(|scenario| terminal::scenario(scenario, None, &[])).collect();
    scenarios + &terminal::snapshot_diff(&run.departures) + &terminal::run_failures_and_log(run)
}

fn found((good, good_run): (&str, &Run), (bad, bad_run): (&str, &Run), skipped: &str) -> Exit {
    let changes =
        compare(&RunFacts::of_result(&good_run.result), &RunFacts::of_result(&bad_run.result), &FailOn::default());
    output::print(&format!("\n{}\n{}\n", failures(bad_run), comparison::text(&changes)));
    if !skipped.is_empty() {
        output::print(&format!(
            "note: the fault may have come with a value that cannot be built: {}\n",
            inline(skipped)
        ));
    }
    output::print(&format!("last good: {}\nfirst bad: {}\n", inline(good), inline(bad)));
    Exit::Success
}
