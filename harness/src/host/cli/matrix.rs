//! `proof matrix`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::explore::ScopeOptions;
use super::hunt::HuntDisplay;
use super::options::{self, EvidenceOptions, SandboxOptions};
use super::progress::Display;
use super::{Exit, findings, output, signals, terminal};
use crate::contract::{Shard, Verdict};
use crate::host::explore::{Explorer, Target};
use crate::host::runner::{self, Options, Run, SnapshotMode, is_within};
use crate::host::suite::{Choices, Suite};
use crate::verdict::compare::FailOn;
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::evidence::{is_bundle, runs_in};
use crate::verdict::report::{inline, matrix};

const EXPLORE_OPTIONS: [&str; 5] = ["depth", "seed", "dialects", "catalogue", "unpacked"];

/// Run one suite with several agents or versions, or explore them, and show a table of the results
#[derive(Args)]
#[command(
    mut_arg("out", |out| out.required(true).help("Write a folder of evidence for each agent in here")),
    mut_arg("only", |only| only.help("Take only this scenario or, with --explore, this entry, group or family")),
    mut_args(|arg| if EXPLORE_OPTIONS.contains(&arg.get_id().as_str()) { arg.requires("explore") } else { arg }),
    after_help = "\
Examples:
  proof matrix consent --agent codex,hermes@0.18.0,hermes@0.18.1 --out evidence
  proof matrix --explore --agent langchain,strands --out evidence"
)]
pub struct Matrix {
    /// A YAML file, a folder with proof.yaml, or a built-in suite [default: ., or none with --explore]
    suite: Option<String>,
    /// Override one of the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = options::assignment)]
    vars: Vec<(String, String)>,
    /// The profiles, each with :MODE for one of its modes, and with @VERSION if its var `version` is to be set
    #[arg(long = "agent", required = true, value_name = "PROFILE[:MODE][@VERSION]", value_delimiter = ',')]
    agents: Vec<String>,
    /// Take the I-th of N equal parts of the suite, for each agent
    #[arg(long, value_name = "I/N", value_parser = options::shard)]
    shard: Option<Shard>,
    /// Write each agent's part of the suite's snapshot, if its run otherwise passes
    #[arg(long, conflicts_with = "explore")]
    accept: bool,
    /// Compare each agent with this evidence, or with its own in the folder of an earlier matrix
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// What counts as a regression; see `proof compare --help`
    #[arg(long, value_name = "TOPICS", requires = "baseline")]
    fail_on: Option<FailOn>,
    /// Find bugs in each agent as `proof explore` does, with a budget for each, and show findings by agents
    #[arg(long)]
    explore: bool,
    #[command(flatten)]
    scope: ScopeOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

/// One agent's run, before it begins.
struct Column {
    name: String,
    work: Work,
    options: Options,
}

enum Work {
    Run(Box<Suite>),
    Explore(Box<Explorer>),
}

impl Work {
    fn suite(&self) -> &Suite {
        match self {
            Self::Run(suite) => suite,
            Self::Explore(explorer) => &explorer.base,
        }
    }

    /// Also gives what the terminal shows of the run.
    async fn run(&self, options: &Options, interrupted: &CancellationToken) -> Result<(String, Run)> {
        match self {
            Self::Run(suite) => {
                let run = runner::run(suite, options, &Display::new(Some(suite.selected.len())), interrupted).await?;
                Ok((terminal::run(&run, &suite.sources), run))
            }
            Self::Explore(explorer) => {
                let (run, found) = explorer.run(options, &HuntDisplay::default(), interrupted).await?;
                Ok((findings::exploration(&run, &found), run))
            }
        }
    }
}

impl Matrix {
    pub fn execute(self) -> Result<Exit> {
        let out = self.evidence.out.as_deref().context("a matrix needs --out")?;
        let column = |agent: &String| self.column(agent).with_context(|| format!("with --agent {agent}"));
        let columns = self.agents.iter().map(column).collect::<Result<Vec<_>>>()?;
        self.check_folders(out, &columns)?;
        output::warnings(&columns[0].work.suite().warnings);
        let mut runs = Vec::new();
        signals::interruptible(async |interrupted| {
            for Column { name, work, options } in &columns {
                output::progress(&format!("agent {name}"));
                // After an interruption this still leaves a FAIL for each agent, so that none is just missing.
                let (text, run) = work.run(options, interrupted).await?;
                output::print(&format!("{name}:\n{text}\n"));
                runs.push(Bundle { folder: run.folder, result: run.result });
            }
            Ok(())
        })?;
        Ok(conclude(&runs, out))
    }

    fn column(&self, agent: &str) -> Result<Column> {
        let (profile, version) = match agent.rsplit_once('@').filter(|_| !Path::new(agent).exists()) {
            Some((profile, version)) => (profile, Some(version)),
            None => (agent, None),
        };
        ensure!(!profile.is_empty() && version != Some(""), "expected PROFILE or PROFILE@VERSION");
        let vars = self.vars.iter().cloned().chain(version.map(|version| ("version".to_owned(), version.to_owned())));
        let work =
            self.work(Choices { agent: Some(profile.to_owned()), vars: vars.collect(), ..self.sandbox.choices() })?;
        let own_name =
            work.suite().profile.as_deref().unwrap_or(profile).trim_end_matches(".yaml").trim_start_matches('.');
        // Stores of CI artifacts refuse a colon in a path.
        let own_name = own_name.replace(".yaml:", ":").replace(':', ".");
        let name = options::folder_name(&format!(
            "{own_name}{}",
            version.map(|version| format!("@{version}")).unwrap_or_default()
        ));
        ensure!(!name.is_empty(), "no folder can be named after it; give the profile a `name`");
        let mut options = options::for_one_of_several(&self.sandbox, &self.evidence, &name)?;
        options.shard = self.shard;
        if self.accept {
            options.snapshot = SnapshotMode::Accept;
        }
        if let Some(folder) = &self.baseline {
            let baseline = options::open_baseline(&own_baseline(folder, &name)?, &self.evidence, &options.out)?;
            baseline.ensure_comparable(self.explore)?;
            let fail_on = self.fail_on.clone().unwrap_or_default();
            options.baseline = Some((baseline, if self.explore { fail_on.and_findings() } else { fail_on }));
        }
        Ok(Column { name, work, options })
    }

    fn work(&self, choices: Choices) -> Result<Work> {
        let scope = self.scope.scope();
        if self.explore {
            return Ok(Work::Explore(Box::new(Explorer::new(Target { suite: self.suite.clone(), choices }, scope)?)));
        }
        let choices = Choices { only: scope.only, shard: self.shard, ..choices };
        Ok(Work::Run(Box::new(Suite::load(self.suite.as_deref().unwrap_or("."), &choices)?)))
    }

    /// Whatever would stop a later run, or pass for a part of this matrix, is refused before the first.
    fn check_folders(&self, out: &Path, columns: &[Column]) -> Result<()> {
        for (index, Column { name, work, options }) in columns.iter().enumerate() {
            let earlier = &columns[..index];
            ensure!(earlier.iter().all(|other| other.name != *name), "two of the agents are named {name}");
            ensure!(
                !self.accept || earlier.iter().all(|other| other.work.suite().profile != work.suite().profile),
                "a snapshot holds one version of a profile, so --accept cannot take two"
            );
            let is_used = out.join(name).read_dir().is_ok_and(|mut entries| entries.next().is_some());
            ensure!(
                !is_used || options.overwrite,
                "{} is not empty; add --overwrite to replace it",
                out.join(name).display()
            );
        }
        ensure!(!is_bundle(out), "{} holds the evidence of a single run", out.display());
        let is_inside = self.evidence.transcript.as_ref().is_some_and(|transcript| is_within(transcript, out));
        ensure!(!is_inside, "a transcript holds content, so it cannot go inside --out");
        for other in runs_in(out).unwrap_or_default() {
            let is_own = columns.iter().any(|column| other.ends_with(&column.name));
            ensure!(is_own, "{} is not of this matrix; move it away, or choose a new --out", other.display());
        }
        Ok(())
    }
}

/// In the folder of a matrix, the run of the same name, or else the only one of that profile at any version.
fn own_baseline(folder: &Path, name: &str) -> Result<PathBuf> {
    let Some(mut runs) = runs_in(folder) else { return Ok(folder.to_owned()) };
    if let Some(same) = runs.iter().find(|run| run.ends_with(name)) {
        return Ok(same.clone());
    }
    let profile = name.split('@').next();
    runs.retain(|run| run.file_name().and_then(|own| own.to_str()?.split('@').next()) == profile);
    ensure!(
        runs.len() == 1,
        "{} has no run named {name}, and {} runs of its profile, so none is its baseline",
        folder.display(),
        runs.len()
    );
    Ok(runs.remove(0))
}

/// Prints the table, where the evidence is and the verdict, and gives the worst run's exit code.
pub fn conclude(runs: &[Bundle], folder: &Path) -> Exit {
    let exit = runs.iter().map(|run| Exit::of(&run.result)).max().unwrap_or(Exit::BadInput);
    let verdict = terminal::verdict(if exit == Exit::Success { Verdict::Pass } else { Verdict::Fail });
    let table = matrix::Matrix::new(runs).text();
    output::print(&format!("{table}\nevidence: {}\n{verdict}\n", inline(&folder.display().to_string())));
    exit
}
