//! The local engine's image: a cached folder that becomes `/opt/subject`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Preparation, Prepared, inventory, lock};
use crate::contract::{ImageIdentity, Packages};
use crate::host::cache;
use crate::host::engine::local::Local;
use crate::plumbing::digest;
use crate::verdict::evidence::to_json;

/// A link to the finished build. A rebuild gets a new folder, as a run may still be using the old one.
const CURRENT: &str = "current";
/// Written last, so that a build without it is an unfinished one.
const PACKAGES: &str = "packages.json";
const SUBJECT: &str = "subject";

pub async fn prepare(local: &Local, preparation: &Preparation<'_>) -> Result<Prepared> {
    let (suite, system) = (preparation.suite, system_name());
    // A virtualenv is tied to the interpreter that made it.
    let interpreters = ["/usr/local/bin/python3", "/usr/bin/python3"].map(|path| fs::canonicalize(path).ok());
    let key = digest::of_json(json!([preparation.setup_identity()?, system, interpreters, local.is_privileged]));
    let (mut packages, mut subject) = (Packages::default(), None);
    if !suite.image.setup.is_empty() {
        let build = built(local, preparation, &cache::folder("images")?.join(&key)).await?;
        packages =
            serde_json::from_slice(&fs::read(build.join(PACKAGES))?).context("the cache is damaged; add --rebuild")?;
        subject = Some(build.join(SUBJECT));
    }
    inventory::add_host(&mut packages);
    let identity = ImageIdentity {
        id: format!("local:{key}"),
        base: format!("the host's system folders ({system})"),
        ..Default::default()
    };
    Ok(Prepared {
        blueprint: local.for_scenarios(&suite.folder, subject, &suite.image.mounts, suite.limits),
        identity,
        packages,
    })
}

fn system_name() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux").trim_matches('"').to_owned()
}

async fn built(local: &Local, preparation: &Preparation<'_>, folder: &Path) -> Result<PathBuf> {
    let finished = || {
        folder
            .join(CURRENT)
            .canonicalize()
            .ok()
            .filter(|build| !preparation.options.rebuild && build.join(PACKAGES).exists())
    };
    if let Some(build) = finished() {
        return Ok(build);
    }
    fs::create_dir_all(folder)?;
    let _lock = lock(&folder.join("lock"), preparation.log).await?;
    if let Some(build) = finished() {
        return Ok(build);
    }
    for unfinished in fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && !path.join(PACKAGES).exists())
    {
        let _ = cache::remove(&unfinished);
    }

    let build = tempfile::Builder::new().prefix("build-").tempdir_in(folder)?;
    let subject = build.path().join(SUBJECT);
    fs::create_dir(&subject)?;
    let (setup, archive) = preparation.setup_job(false).await?;
    preparation
        .run_setup(&local.for_setup(&subject, &preparation.suite.image.mounts, archive.finish()?), setup)
        .await?
        .stop()
        .await;
    let mut packages = Packages::default();
    inventory::add_folder(&mut packages, &subject);
    fs::write(build.path().join(PACKAGES), to_json(&packages))?;
    let (build, link) = (build.keep(), folder.join(digest::random(4)));
    symlink(build.strip_prefix(folder)?, &link).and_then(|()| fs::rename(link, folder.join(CURRENT)))?;
    Ok(build)
}
