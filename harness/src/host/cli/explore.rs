//! `proof explore`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::{Exit, findings, output, terminal};
use crate::contract::{ScenarioResult, Shard};
use crate::host::explore::catalogue::Catalogue;
use crate::host::explore::{Explorer, Found, Scope, Target, Watcher};
use crate::host::runner::Progress;
use crate::host::suite::Choices;
use crate::verdict::compare::FailOn;

/// Find bugs in an agent, with nothing written
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof explore --agent langchain                       Every mode of a built-in profile
  proof explore --agent my-agent.yaml --save bugs.yaml  Keep a suite with a scenario for each finding
  proof explore --agent hermes --set version=0.19.0 --baseline evidence/main")]
pub struct Explore {
    /// A suite to take the agent, its image and its settings from [default: ., unless --agent is given]
    suite: Option<String>,
    /// Explore this profile: a built-in one or a file, in all of its modes unless one is named
    #[arg(long, value_name = "PROFILE[:MODE]")]
    agent: Option<String>,
    /// Override one of the profile's or the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = options::assignment)]
    vars: Vec<(String, String)>,
    #[command(flatten)]
    scope: ScopeOptions,
    /// Write a suite here, with the smallest scenario for each finding
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Show the catalogue, and run nothing
    #[arg(long, conflicts_with_all = ["suite", "agent", "save", "baseline", "only"])]
    list: bool,
    /// Take the I-th of N equal parts of the catalogue, from 1
    #[arg(long, value_name = "I/N", value_parser = options::shard)]
    shard: Option<Shard>,
    /// Compare with this evidence, and fail only on what is new
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// What counts as a regression beside a new finding, or `none` for not even that; see `proof compare --help`
    #[arg(long, value_name = "TOPICS", requires = "baseline")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

#[derive(Args)]
pub struct ScopeOptions {
    /// 1 plays each entry of the catalogue; 2 then plays pairs of them until the budget ends
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    depth: u8,
    /// Picks the order of the pairs at depth 2
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also play what only some providers and servers do
    #[arg(long)]
    dialects: bool,
    /// Take only this entry, group or family of the catalogue; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Play the entries of this file in place of the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
    /// Start the agent anew for each entry
    #[arg(long)]
    unpacked: bool,
}

impl ScopeOptions {
    pub fn scope(&self) -> Scope {
        let Self { depth, seed, dialects, only, catalogue, unpacked } = self;
        Scope {
            depth: *depth,
            seed: *seed,
            dialects: *dialects,
            only: only.clone(),
            catalogues: catalogue.clone(),
            is_unpacked: *unpacked,
        }
    }
}

/// Shows progress on standard error, and each finding on standard output as it is confirmed.
pub struct ExplorationDisplay(pub Display);

impl Progress for ExplorationDisplay {
    fn say(&self, news: &str) {
        self.0.say(news);
    }

    fn build_log(&self, line: &str) {
        self.0.build_log(line);
    }

    fn began(&self, _: &str) {}

    fn ended(&self, _: &ScenarioResult) {}
}

impl Watcher for ExplorationDisplay {
    fn progress(&self, line: &str) {
        self.0.show_status(line);
    }

    fn found(&self, found: &Found) {
        self.0.suspend(|| output::print(&findings::headline(&found.bug)));
    }
}

impl Explore {
    pub fn execute(self) -> Result<Exit> {
        if self.list {
            output::print(&findings::catalogue(&Catalogue::read(&self.scope.catalogue)?));
            return Ok(Exit::Success);
        }
        let suite = self.suite.clone().or(self.agent.is_none().then(|| ".".to_owned()));
        let choices = Choices { agent: self.agent.clone(), vars: self.vars.clone(), ..self.sandbox.choices() };
        let explorer = Explorer::new(Target { suite, choices }, self.scope.scope())?;
        output::warnings(&explorer.base.warnings);
        let mut options = options::for_runner(&self.sandbox, &self.evidence)?;
        options.shard = self.shard;
        if let Some(folder) = &self.baseline {
            let baseline = options::open_baseline(folder, &self.evidence, &self.save)?;
            baseline.ensure_comparable(true)?;
            options.baseline = Some((baseline, self.fail_on.clone().unwrap_or_default().and_findings()));
        }
        self.save.as_deref().map_or(Ok(()), |file| self.check_save(file, &explorer))?;
        let (run, found) = options::interruptible(async |interrupted| {
            explorer.run(&options, &ExplorationDisplay(Display::new(None)), interrupted).await
        })?;
        output::print(&findings::exploration(&run, &found));
        let save = |file: &Path| save(file, &explorer.suite_text(file, &found)?);
        let saved = self.save.as_deref().filter(|_| run.result.exploration.is_some()).map_or(Ok(()), save);
        output::print(&terminal::conclusion(&run));
        saved.map(|()| Exit::of(&run.result)).or_else(|error| {
            output::error(&error);
            Ok(Exit::Harness)
        })
    }

    /// Before anything runs. Only a suite that an earlier exploration wrote is replaced.
    fn check_save(&self, file: &Path, explorer: &Explorer) -> Result<()> {
        let name = file.display();
        let text = explorer.suite_text(file, &[]).map_err(|error| error.context(format!("cannot write {name}")))?;
        let is_earlier = std::fs::read_to_string(file).is_ok_and(|old| old.lines().next() == text.lines().next());
        ensure!(
            !file.exists() || is_earlier,
            "{name} exists, and `proof explore` did not write it; choose another file"
        );
        let is_in_evidence = self.evidence.out.as_ref().is_some_and(|out| crate::host::runner::is_within(file, out));
        ensure!(!is_in_evidence, "a suite holds content, so --save cannot go inside --out");
        Ok(())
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
