//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use crate::contract::{Shard, Span};
use crate::host::runner::{EngineChoice, Options, is_within};
use crate::host::suite::{Choices, Suite};
use crate::verdict::compare::{self, RunFacts};
use crate::verdict::evidence::signature::SigningKey;
use crate::verdict::evidence::writer::{DEFAULT_ROOT, LATEST_LINK};

#[derive(Args)]
pub struct SuiteOptions {
    #[command(flatten)]
    selection: Selection,
    /// Use this profile: a built-in one or a file, in one of its modes if that is named
    #[arg(long, value_name = "PROFILE[:MODE]")]
    agent: Option<String>,
}

/// What to run, with whichever agent.
#[derive(Args)]
pub struct Selection {
    /// A YAML file, a folder with proof.yaml, or a built-in suite
    #[arg(default_value = ".")]
    suite: String,
    /// Override one of the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    vars: Vec<(String, String)>,
    /// Take only this scenario, or those that a glob such as 'reports-*' fits; may be repeated
    #[arg(long, value_name = "SCENARIO", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out this scenario, or those that a glob fits; may be repeated
    #[arg(long, value_name = "SCENARIO", value_delimiter = ',')]
    skip: Vec<String>,
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "expected NAME=VALUE".to_owned())
}

pub fn shard(text: &str) -> Result<Shard, &'static str> {
    let parsed = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
    parsed
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("expected I/N with I from 1 to N, such as 2/3")
}

impl SuiteOptions {
    pub fn load(&self, choices: Choices) -> Result<Suite> {
        self.selection.load(Choices { agent: self.agent.clone(), ..choices })
    }

    /// Nothing, unless a profile is named in place of the suite.
    pub fn load_profile(&self) -> Option<Result<Suite>> {
        let Selection { suite, vars, .. } = Some(&self.selection).filter(|_| self.agent.is_none())?;
        let loaded = Suite::of_profile(suite, &Choices { vars: vars.clone(), ..Choices::default() })?;
        Some(loaded.map_err(Into::into))
    }
}

impl Selection {
    /// With the command's own `choices` on top.
    pub fn load(&self, choices: Choices) -> Result<Suite> {
        let vars = [self.vars.clone(), choices.vars].concat();
        Ok(Suite::load(&self.suite, &Choices { vars, only: self.only.clone(), skip: self.skip.clone(), ..choices })?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxOptions {
    #[arg(long, value_enum, default_value_t)]
    engine: EngineChoice,
    /// Replace the base image; `setup` still runs on it
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// The Docker network for builds and `setup`, such as `host`
    #[arg(long, value_name = "NETWORK")]
    build_network: Option<String>,
    /// Prepare the image again, even if nothing has changed
    #[arg(long)]
    rebuild: bool,
    /// How many scenarios run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The time for all scenarios together [default: the suite's, or 120s]
    #[arg(long, value_name = "TIME")]
    budget: Option<Span>,
}

#[derive(Args)]
#[command(next_help_heading = "Evidence")]
pub struct EvidenceOptions {
    /// Write evidence here, to a new or empty folder [default: under .proof/runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Let --out replace earlier evidence
    #[arg(long, requires = "out")]
    overwrite: bool,
    /// Sign the evidence with this SSH private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Save each whole conversation here, apart from the evidence
    #[arg(long, value_name = "DIR")]
    pub transcript: Option<PathBuf>,
}

impl SandboxOptions {
    pub fn choices(&self) -> Choices {
        Choices { image: self.image.clone(), ..Choices::default() }
    }

    pub fn for_runner(&self) -> Options {
        Options {
            engine: self.engine,
            image: crate::host::image::Options {
                rebuild: self.rebuild,
                network: self.build_network.clone(),
                locked: None,
            },
            jobs: self.jobs.map(usize::from),
            budget: self.budget.map(|budget| budget.0),
            ..Options::default()
        }
    }
}

pub fn for_runner(sandbox: &SandboxOptions, evidence: &EvidenceOptions) -> Result<Options> {
    Ok(Options {
        out: evidence.out.clone(),
        overwrite: evidence.overwrite,
        key: evidence.sign.as_deref().map(SigningKey::read).transpose()?,
        transcript: evidence.transcript.clone(),
        ..sandbox.for_runner()
    })
}

/// For one of several runs, which keeps its evidence and transcript in folders of this name.
pub fn for_one_of_several(sandbox: &SandboxOptions, evidence: &EvidenceOptions, name: &str) -> Result<Options> {
    let mut options = for_runner(sandbox, evidence)?;
    [&mut options.out, &mut options.transcript].into_iter().flatten().for_each(|folder| folder.push(name));
    Ok(options)
}

/// Refuses a baseline that this run would write into, or that is the run which has just regressed. A job that is run
/// again would otherwise find its own regression there, and pass.
pub fn open_baseline(folder: &Path, evidence: &EvidenceOptions, other_output: &Option<PathBuf>) -> Result<RunFacts> {
    let name = folder.display();
    for written in [&evidence.out, &evidence.transcript, other_output].into_iter().flatten() {
        ensure!(!is_within(written, folder), "{} would change the baseline {name}; write elsewhere", written.display());
    }
    let baseline = super::read_evidence(folder, compare::open)?;
    ensure!(baseline.has_run(), "no scenario ran in {name}, so it cannot be a baseline");
    ensure!(
        !(baseline.has_regressed && folder.ends_with(Path::new(DEFAULT_ROOT).join(LATEST_LINK))),
        "{name} is now the run that regressed\nhelp: name the baseline's own folder, under {DEFAULT_ROOT}/runs"
    );
    Ok(baseline)
}

/// Of a value that the user gave, what can be part of a folder's name.
pub fn folder_name(value: &str) -> String {
    value
        .chars()
        .filter(|character| character.is_ascii_alphanumeric() || "._-@".contains(*character))
        .take(60)
        .collect()
}
