//! What the commands `explore` and `vet` share: their options, their progress, and the suite that they save.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::{Exit, findings, output, terminal};
use crate::contract::{Bug, ScenarioResult, Shard};
use crate::host::hunt::Watcher;
use crate::host::runner::{Options, Progress, Run, is_within};
use crate::verdict::compare::FailOn;

#[derive(Args)]
pub struct HuntOptions {
    /// Write a suite here, with the smallest scenario for each finding
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Take the I-th of N parts of what there is to try, from 1
    #[arg(long, value_name = "I/N", value_parser = options::shard)]
    shard: Option<Shard>,
    /// Compare with this evidence, and fail only on what is new
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// What counts as a regression beside a new finding, or `none` for not even that; see `proof compare --help`
    #[arg(long, value_name = "TOPICS", requires = "baseline")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

impl HuntOptions {
    /// Also sees, before anything runs, that the suite can be saved. Only one that `command` wrote is replaced.
    pub fn for_runner<Found>(
        &self,
        command: &str,
        suite_text: impl Fn(&Path, &[Found]) -> Result<String>,
    ) -> Result<Options> {
        let mut options = Options { shard: self.shard, ..options::for_runner(&self.sandbox, &self.evidence)? };
        if let Some(folder) = &self.baseline {
            let baseline = options::open_baseline(folder, &self.evidence, &self.save)?;
            baseline.ensure_comparable(true)?;
            options.baseline = Some((baseline, self.fail_on.clone().unwrap_or_default().and_findings()));
        }
        if let Some(file) = &self.save {
            let name = file.display();
            let text = suite_text(file, &[]).with_context(|| format!("cannot write {name}"))?;
            let was_saved_by_command =
                std::fs::read_to_string(file).is_ok_and(|old| old.lines().next() == text.lines().next());
            ensure!(
                !file.exists() || was_saved_by_command,
                "{name} exists, and `proof {command}` did not write it; choose another file"
            );
            let is_in_evidence = self.evidence.out.as_ref().is_some_and(|out| is_within(file, out));
            ensure!(!is_in_evidence, "a suite holds content, so --save cannot go inside --out");
        }
        Ok(options)
    }

    /// Saves the suite, and prints where the evidence is and the verdict.
    pub fn conclude(&self, run: &Run, suite_text: impl Fn(&Path) -> Result<String>) -> Exit {
        let file = self.save.as_deref().filter(|_| run.result.exploration.is_some());
        let saved = file.map_or(Ok(()), |file| save(file, &suite_text(file)?));
        output::print(&terminal::conclusion(run));
        saved.inspect_err(output::error).map_or(Exit::Harness, |()| Exit::of(&run.result))
    }
}

/// An earlier suite may have the scenarios of bugs that are now fixed, or its user's edits, so it is put aside.
fn save(file: &Path, text: &str) -> Result<()> {
    if std::fs::read_to_string(file).is_ok_and(|earlier| earlier != text) {
        let aside =
            (1..=u32::MAX).map(|number| file.with_added_extension(number.to_string())).find(|path| !path.exists());
        let aside = aside.context("there is no free name")?;
        std::fs::rename(file, &aside).with_context(|| format!("cannot move {} aside", file.display()))?;
        output::progress(&format!("the earlier suite is now {}", aside.display()));
    }
    output::deliver(text, Some(file))
}

/// Shows progress on standard error, and each finding on standard output as it is confirmed.
pub struct HuntDisplay(Display);

impl Default for HuntDisplay {
    fn default() -> Self {
        Self(Display::new(None))
    }
}

impl Progress for HuntDisplay {
    fn say(&self, news: &str) {
        self.0.say(news);
    }

    fn build_log(&self, line: &str) {
        self.0.build_log(line);
    }

    fn began(&self, _: &str) {}

    fn ended(&self, _: &ScenarioResult) {}
}

impl Watcher for HuntDisplay {
    fn progress(&self, line: &str) {
        self.0.show_status(line);
    }

    fn found(&self, bug: &Bug) {
        self.0.suspend(|| output::print(&findings::headline(bug)));
    }
}
