//! `proof clean`.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::{Exit, output};
use crate::host::cache;
use crate::host::engine::docker::Docker;
use crate::verdict::evidence::is_bundle;
use crate::verdict::evidence::writer::DEFAULT_ROOT;
use crate::verdict::report::{counted, inline};

/// Remove proof's cache, and the Docker images and containers that it made
#[derive(Args)]
pub struct Clean {
    /// Also remove the evidence under .proof/runs in this folder
    #[arg(long)]
    evidence: bool,
}

impl Clean {
    pub fn execute(self) -> Result<Exit> {
        let root = cache::root()?;
        for folder in cache::FOLDERS.map(|name| root.join(name)).iter().filter(|folder| folder.exists()) {
            cache::remove(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
        }
        output::print(&format!("emptied the cache in {}\n", inline(&root.display().to_string())));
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
            let cleaned = docker.clean().await;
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
