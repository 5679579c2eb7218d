//! What the command line asks of a run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::passthrough::Passthrough;
use super::places::is_within;
use super::snapshots::SnapshotMode;
use crate::contract::Shard;
use crate::host::image;
use crate::verdict::compare::{FailOn, RunFacts};
use crate::verdict::evidence::signature::SigningKey;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum EngineChoice {
    /// Local, unless the suite needs Docker or this machine refuses user namespaces
    #[default]
    Auto,
    /// Linux namespaces around the host's system folders
    Local,
    /// A container
    Docker,
}

#[derive(Default)]
pub struct Options {
    pub engine: EngineChoice,
    pub image: image::Options,
    pub out: Option<PathBuf>,
    pub overwrite: bool,
    pub jobs: Option<usize>,
    pub budget: Option<Duration>,
    pub shard: Option<Shard>,
    pub baseline: Option<(RunFacts, FailOn)>,
    pub snapshot: SnapshotMode,
    pub key: Option<SigningKey>,
    pub transcript: Option<PathBuf>,
    /// Keep what servers say and what outside hosts are asked in each scenario's `Content`.
    pub overhears: bool,
    /// Where the command will write its report.
    pub markdown: Option<PathBuf>,
    /// The suite's folder is just where a command runs, so its files are not hashed.
    pub exec: Option<Passthrough>,
}

impl Options {
    /// How many scenarios run at once.
    pub fn jobs(&self) -> usize {
        self.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// What the run writes besides its evidence.
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.transcript.iter().chain(&self.markdown).map(PathBuf::as_path)
    }

    pub(super) fn keep_content_from_evidence(&self) -> Result<()> {
        for (what, path) in [("a transcript", &self.transcript), ("--markdown", &self.markdown)] {
            let is_inside = path.as_ref().zip(self.out.as_ref()).is_some_and(|(path, out)| is_within(path, out));
            ensure!(!is_inside, "{what} holds content, so it cannot go inside --out");
        }
        Ok(())
    }
}
