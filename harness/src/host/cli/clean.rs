//! `proof clean`.

use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::{Exit, output};
use crate::host::cache;
use crate::host::engine::docker::Docker;
use crate::verdict::evidence::is_bundle;
use crate::verdict::evidence::writer::DEFAULT_ROOT;
use crate::verdict::report::{counted, inline};

/// Remove proof's cache, and the Docker images and containers that it made
///
/// What a run with the same cache is using is left alone.
#[derive(Args)]
pub struct Clean {
    /// Also remove the evidence under .proof/runs in this folder
    #[arg(long)]
    evidence: bool,
}

impl Clean {
    pub fn execute(self) -> Result<Exit> {
        let (root, in_use) = (cache::root()?, cache::clean()?);
        let spared = if in_use.is_empty() { "" } else { ", but for what a run is using" };
        output::print(&format!("emptied the cache in {}{spared}\n", inline(&root.display().to_string())));
        let keys = in_use.iter().filter_map(|entry| entry.strip_prefix(root.join(cache::DOCKER_IMAGES)).ok());
        let keys_in_use: Vec<String> = keys.map(|key| key.display().to_string()).collect();
        if self.evidence {
            let runs = std::fs::read_dir(Path::new(DEFAULT_ROOT).join("runs")).into_iter().flatten().flatten();
            let runs: Vec<_> = runs.map(|entry| entry.path()).filter(|folder| is_bundle(folder)).collect();
            runs.iter().try_for_each(std::fs::remove_dir_all)?;
            let _ = std::fs::remove_file(Path::new(DEFAULT_ROOT).join("latest"));
            output::print(&format!("removed the evidence of {}\n", counted(runs.len(), "run")));
        }
        crate::plumbing::runtime()?.block_on(async {
            let Ok(docker) = Docker::open().await else {
                output::print("no Docker daemon answers, so none was cleaned\n");
                return Ok(Exit::Success);
            };
            let cleaned = docker.clean(&keys_in_use).await;
            docker.close().await;
            let (containers, images) = cleaned?;
            output::print(&format!(
                "removed {} and {} from Docker\n",
                counted(containers, "container"),
                counted(images, "image")
            ));
            Ok(Exit::Success)
        })
    }
}
