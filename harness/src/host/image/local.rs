//! The local engine's image: a cached folder that becomes `/opt/subject`.

use std::fs::{self, File, FileTimes};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use walkdir::WalkDir;

use super::layer::Layer;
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
    let mut key = digest::of_json(json!([system, interpreters, local.is_privileged]));
    let mut top: Option<PathBuf> = None;
    for layer in Layer::all_of(suite) {
        key = digest::of_json(json!([preparation.identity_of(&layer)?, key]));
        top = Some(built(local, preparation, &layer, top.as_deref(), &cache::entry("images", &key)?).await?);
    }
    let mut packages = Packages::default();
    if let Some(build) = &top {
        packages =
            serde_json::from_slice(&fs::read(build.join(PACKAGES))?).context("the cache is damaged; add --rebuild")?;
    }
    let subject = top.map(|build| build.join(SUBJECT));
    inventory::add_host(&mut packages);
    let identity = ImageIdentity {
        id: format!("local:{key}"),
        base: format!("the host's system folders ({system})"),
        ..Default::default()
    };
    Ok(Prepared {
        blueprint: local.for_scenarios(&suite.folder, subject, &suite.image.mounts, preparation.hidden(), suite.limits),
        identity,
        packages,
    })
}

fn system_name() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux").trim_matches('"').to_owned()
}

/// The finished build in `folder`: a copy of the one `below`, with `layer` run on it.
async fn built(
    local: &Local,
    preparation: &Preparation<'_>,
    layer: &Layer,
    below: Option<&Path>,
    folder: &Path,
) -> Result<PathBuf> {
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
    let _lock = lock(folder, preparation.log).await?;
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
    match below {
        Some(below) => copy(&below.join(SUBJECT), &subject).context("cannot copy the layer below")?,
        None => fs::create_dir(&subject)?,
    }
    // The files belong to the subject's user, which is another one only for the real root.
    let owner = if local.is_privileged { "as-subject" } else { "as-user" };
    let downloads = layer.installs.then(|| cache::entry("downloads", owner)).transpose()?;
    let (setup, archive) = preparation.job_of(layer, false).await?;
    let blueprint = local.for_setup(&subject, &layer.mounts, downloads, archive.finish()?);
    preparation.run_job(layer, &blueprint, setup).await?.stop().await;
    let mut packages = Packages::default();
    inventory::add_folder(&mut packages, &subject);
    fs::write(build.path().join(PACKAGES), to_json(&packages))?;
    let (build, link) = (build.keep(), folder.join(digest::random(4)));
    symlink(build.strip_prefix(folder)?, &link).and_then(|()| fs::rename(link, folder.join(CURRENT)))?;
    Ok(build)
}

/// Keeps each file's time, by which Python knows that its bytecode still fits. The guest sees to the owner.
fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir(&target)?;
        } else if entry.file_type().is_symlink() {
            symlink(entry.path().read_link()?, &target)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), &target)?;
            File::open(&target)?.set_times(FileTimes::new().set_modified(entry.metadata()?.modified()?))?;
        }
    }
    Ok(())
}
