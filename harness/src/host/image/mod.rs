//! Prepares what scenarios run in: the base, the packages and `setup` on top of it, and a record of all that.

mod docker;
mod docker_build;
mod dockerfile;
mod dockerignore;
pub mod git;
mod host_settings;
mod installers;
mod inventory;
mod layer;
mod local;
mod project;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::contract::{ImageIdentity, Packages, SourceIdentity, Versions};
use crate::host::cache;
use crate::host::engine::docker::{Docker, Image};
use crate::host::engine::{Blueprint, Engine};
use crate::host::suite::Suite;
use crate::plumbing::redact;
use git::Source;
use project::Project;

pub use docker::default_base;

#[derive(Clone, Default)]
pub struct Options {
    pub rebuild: bool,
    /// The Docker network for builds and `setup`.
    pub network: Option<String>,
    /// The Python packages that the image must have.
    pub locked: Option<Versions>,
}

pub struct Prepared {
    pub blueprint: Blueprint,
    pub identity: ImageIdentity,
    pub packages: Packages,
}

/// One preparation's inputs.
struct Preparation<'a> {
    suite: &'a Suite,
    options: &'a Options,
    sources: BTreeMap<String, Source>,
    /// Takes each line of progress.
    log: &'a dyn Fn(&str),
    /// Takes each line that matters only if the preparation fails.
    detail: &'a dyn Fn(&str),
}

pub async fn prepare(
    engine: &Engine,
    suite: &Suite,
    options: &Options,
    log: &dyn Fn(&str),
    detail: &dyn Fn(&str),
) -> Result<Prepared> {
    prepare_on(engine, suite, options, log, detail).await.or_else(|error| {
        if !error.chain().filter_map(|cause| cause.downcast_ref()).any(cache::is_full) {
            return Err(error);
        }
        let daemon = if matches!(engine, Engine::Docker(_)) { ", in the Docker daemon's own folder" } else { "" };
        bail!(
            "{error:#}\nhelp: a disk is full. Images are made in the cache at {}{daemon}, with temporary files in {}. \
             Free some space, as with `proof clean`, or set PROOF_CACHE to another folder",
            cache::root()?.display(),
            std::env::temp_dir().display()
        )
    })
}

async fn prepare_on(
    engine: &Engine,
    suite: &Suite,
    options: &Options,
    log: &dyn Fn(&str),
    detail: &dyn Fn(&str),
) -> Result<Prepared> {
    let (mut sources, mut identities) = (BTreeMap::new(), BTreeMap::new());
    for (name, wanted) in &suite.image.sources {
        let source = Source::resolve(&wanted.repo, &wanted.commit, log).await?;
        identities
            .insert(name.clone(), SourceIdentity { repo: redact::urls(&wanted.repo), commit: source.commit.clone() });
        sources.insert(name.clone(), source);
    }
    let preparation = Preparation { suite, options, sources, log, detail };
    let mut prepared = match engine {
        Engine::Local(local) => local::prepare(local, &preparation).await?,
        Engine::Docker(docker) => docker::prepare(docker, &preparation).await?,
    };
    for mount in suite.image.mounts.iter().filter(|mount| Some(*mount) != suite.image.project.as_ref()) {
        inventory::add_folder(&mut prepared.packages, mount.as_ref());
    }
    prepared.identity.sources = identities;
    prepared.identity.mounts.clone_from(&suite.image.mounts);
    options.locked.iter().try_for_each(|locked| require_same(locked, &prepared.packages.python))?;
    Ok(prepared)
}

impl Preparation<'_> {
    fn commits(&self) -> BTreeMap<&String, &String> {
        self.sources.iter().map(|(name, source)| (name, &source.commit)).collect()
    }

    /// Folders of the suite or a mount that scenarios do not see into.
    fn hidden(&self) -> Vec<PathBuf> {
        Project::of(self.suite).map(|project| project.own_installs()).unwrap_or_default()
    }

    /// Pins for pip and uv. They take one version of a package, so one that was there twice is left free.
    fn constraints(&self) -> Option<String> {
        let mut python = self.options.locked.clone()?;
        python.retain(|_, versions| versions.len() == 1);
        Some(Packages { python, ..Packages::default() }.python_requirements())
    }

    /// The Docker image under `key`, made first if need be.
    async fn cached_or(&self, docker: &Docker, key: &str, make: impl Future<Output = Result<Image>>) -> Result<Image> {
        let _lock = lock(&cache::entry(cache::DOCKER_IMAGES, key)?, self.log).await?;
        match docker.cached(key).await? {
            Some(image) if !self.options.rebuild => Ok(image),
            _ => make.await,
        }
    }
}

fn require_same(locked: &Versions, found: &Versions) -> Result<()> {
    let shown = |versions: &Versions, name: &String| {
        versions.get(name).map_or("none".to_owned(), |all| Vec::from_iter(all.clone()).join(" and "))
    };
    let names = locked.keys().chain(found.keys().filter(|name| !locked.contains_key(*name)));
    let differing = names.filter(|name| locked.get(*name) != found.get(*name));
    let differences: Vec<String> =
        differing.map(|name| format!("{name} is {}, not {}", shown(found, name), shown(locked, name))).collect();
    ensure!(differences.is_empty(), "the Python packages differ from those of --locked: {}", differences.join("; "));
    Ok(())
}

/// Keeps other runs from making the same entry of the cache at the same time. The kernel lets go if proof dies.
async fn lock(entry: &Path, log: &dyn Fn(&str)) -> Result<File> {
    let (file, mut has_said) = (File::create(entry.join("lock"))?, false);
    while let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        if !std::mem::replace(&mut has_said, true) {
            log("waiting for another run that is preparing the same thing");
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(file)
}
