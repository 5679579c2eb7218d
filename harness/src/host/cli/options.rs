//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::contract::Span;
use crate::host::runner::{EngineChoice, Options};
use crate::host::suite::Choices;
use crate::verdict::evidence::signature::SigningKey;

#[derive(Args)]
pub struct SuiteOptions {
    /// A YAML file, a folder with proof.yaml, or a built-in suite
    #[arg(default_value = ".")]
    pub suite: String,
    /// Override one of the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    pub vars: Vec<(String, String)>,
    /// Use this profile: a built-in one or a file
    #[arg(long, value_name = "PROFILE")]
    agent: Option<String>,
    /// Take only this scenario; may be repeated
    #[arg(long, value_name = "SCENARIO", value_delimiter = ',')]
    only: Vec<String>,
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "expected NAME=VALUE".to_owned())
}

impl SuiteOptions {
    pub fn choices(&self, image: Option<&String>) -> Choices {
        Choices {
            vars: self.vars.clone(),
            agent: self.agent.clone(),
            image: image.cloned(),
            only: self.only.clone(),
            shard: None,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxOptions {
    #[arg(long, value_enum, default_value_t)]
    engine: EngineChoice,
    /// Replace the base image; `setup` still runs on it
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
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

pub fn for_runner(sandbox: &SandboxOptions, evidence: &EvidenceOptions) -> Result<Options> {
    Ok(Options {
        engine: sandbox.engine,
        image: crate::host::image::Options {
            rebuild: sandbox.rebuild,
            network: sandbox.build_network.clone(),
            locked: None,
        },
        jobs: sandbox.jobs.map(usize::from),
        budget: sandbox.budget.map(|budget| budget.0),
        out: evidence.out.clone(),
        overwrite: evidence.overwrite,
        key: evidence.sign.as_deref().map(SigningKey::read).transpose()?,
        transcript: evidence.transcript.clone(),
        ..Options::default()
    })
}

/// Runs work that is told of SIGINT, SIGTERM and SIGHUP, so that it can stop its sandboxes and seal its evidence.
pub fn interruptible<T>(work: impl AsyncFnOnce(&CancellationToken) -> Result<T>) -> Result<T> {
    crate::plumbing::runtime()?.block_on(async {
        let interrupted = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, interrupted) = (signal(kind)?, interrupted.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| interrupted.cancel()) });
        }
        work(&interrupted).await
    })
}
