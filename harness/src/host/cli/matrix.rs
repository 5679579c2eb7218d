//! `proof matrix`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::options::{self, EvidenceOptions, SandboxOptions, Selection};
use super::progress::Display;
use super::{Exit, output, terminal};
use crate::contract::{Shard, Verdict};
use crate::host::runner::{self, Options, SnapshotMode, is_within};
use crate::host::suite::{Choices, Suite};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::evidence::{is_bundle, runs_in};
use crate::verdict::report::{inline, matrix};

/// Run one suite with several agents or versions, and show a table of scenarios by agents
#[derive(Args)]
#[command(
    mut_arg("out", |out| out.required(true).help("Write a folder of evidence for each agent in here")),
    after_help = "Example:\n  proof matrix consent --agent codex,hermes@0.18.0,hermes@0.18.1 --out evidence"
)]
pub struct Matrix {
    #[command(flatten)]
    selection: Selection,
    /// The profiles, each with :MODE for one of its modes, and with @VERSION if its var `version` is to be set
    #[arg(long = "agent", required = true, value_name = "PROFILE[:MODE][@VERSION]", value_delimiter = ',')]
    agents: Vec<String>,
    /// Take the I-th of N equal parts of the suite, for each agent
    #[arg(long, value_name = "I/N", value_parser = options::shard)]
    shard: Option<Shard>,
    /// Write each agent's part of the suite's snapshot, if its run otherwise passes
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    evidence: EvidenceOptions,
}

/// One agent's run, before it begins.
struct Column {
    name: String,
    suite: Suite,
    options: Options,
}

impl Matrix {
    pub fn execute(self) -> Result<Exit> {
        let out = self.evidence.out.as_deref().context("a matrix needs --out")?;
        let column = |agent: &String| self.column(agent).with_context(|| format!("with --agent {agent}"));
        let columns = self.agents.iter().map(column).collect::<Result<Vec<_>>>()?;
        self.check_folders(out, &columns)?;
        output::warnings(&columns[0].suite.warnings);
        let mut runs = Vec::new();
        options::interruptible(async |interrupted| {
            for Column { name, suite, options } in &columns {
                output::progress(&format!("agent {name}"));
                // After an interruption this still leaves a FAIL for each agent, so that none is just missing.
                let run = runner::run(suite, options, &Display::new(Some(suite.selected.len())), interrupted).await?;
                output::print(&format!("{name}:\n{}\n", terminal::run(&run, &suite.sources)));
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
        let vars = version.map(|version| ("version".to_owned(), version.to_owned())).into_iter().collect();
        let choices = Choices { agent: Some(profile.to_owned()), vars, shard: self.shard, ..self.sandbox.choices() };
        let suite = self.selection.load(choices)?;
        let own_name = suite.profile.as_deref().unwrap_or(profile).trim_end_matches(".yaml").trim_start_matches('.');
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
        Ok(Column { name, suite, options })
    }

    /// Whatever would stop a later run, or pass for a part of this matrix, is refused before the first.
    fn check_folders(&self, out: &Path, columns: &[Column]) -> Result<()> {
        for (index, Column { name, suite, options }) in columns.iter().enumerate() {
            let earlier = &columns[..index];
            ensure!(earlier.iter().all(|other| other.name != *name), "two of the agents are named {name}");
            ensure!(
                !self.accept || earlier.iter().all(|other| other.suite.profile != suite.profile),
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

/// Prints the table and the last two lines, and gives the worst run's exit code.
pub fn conclude(runs: &[Bundle], folder: &Path) -> Exit {
    let exit = runs.iter().map(|run| Exit::of(&run.result)).max().unwrap_or(Exit::BadInput);
    let verdict = terminal::verdict(if exit == Exit::Success { Verdict::Pass } else { Verdict::Fail });
    let table = matrix::Matrix::new(runs).text();
    output::print(&format!("{table}\nevidence: {}\n{verdict}\n", inline(&folder.display().to_string())));
    exit
}
