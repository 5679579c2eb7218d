//! Builds `image.dockerfile`, unless its inputs are unchanged.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::dockerfile::Dockerfile;
use super::dockerignore::Ignore;
use super::host_settings::{self, HostSettings};
use super::{Preparation, installers};
use crate::host::engine::docker::{Build, Docker, Image, own_platform};
use crate::host::engine::{ArchiveBuilder, Item, walk};
use crate::plumbing::digest;

/// A Dockerfile that mentions this folder gets the host's settings and proof's installers in its context under that name.
const HOST_SETTINGS: &str = ".proof-host";
const NAME_IN_CONTEXT: &str = ".proof.Dockerfile";

/// Gives the image, and the name of its base.
pub async fn build(docker: &Docker, preparation: &Preparation<'_>, path: &Path) -> Result<(Image, String)> {
    let wanted = &preparation.suite.image;
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let parse = |text: &str| {
        Dockerfile::parse(text, &wanted.args, own_platform()).with_context(|| format!("cannot read {}", path.display()))
    };
    let mut dockerfile = parse(text.trim_start_matches('\u{feff}'))?;
    if let Some(base) = &wanted.from {
        dockerfile = parse(&dockerfile.on_base(base))?;
    }
    let mut base_ids = Vec::new();
    for stage in dockerfile.stages_from_outside() {
        base_ids.push(match stage.is_left_to_builder {
            true => docker.id_of(&stage.image).await,
            false => Some(docker.find_or_pull(&stage.image, preparation.log).await?.id),
        });
    }
    let items = context(wanted.context.as_ref().map_or(preparation.suite.folder.as_path(), Path::new), path)?;
    let files = items.iter().map(Item::identity).collect::<Result<Vec<_>>>()?;
    let key = json!([dockerfile.text, wanted.args, base_ids, files, preparation.commits(), preparation.constraints()]);
    let key = format!("build-{}", digest::of_json(key));

    let make = async {
        let mut archive = ArchiveBuilder::new()?;
        items.iter().try_for_each(|item| archive.add(item))?;
        for (name, source) in &preparation.sources {
            source.add_to(&mut archive, name.as_ref()).await?;
        }
        if dockerfile.text.contains(HOST_SETTINGS) {
            HostSettings::read(&format!("/{HOST_SETTINGS}"), preparation.constraints(), &dockerfile.text)
                .add_to(&mut archive, HOST_SETTINGS)?;
            installers::add_to(&mut archive, HOST_SETTINGS)?;
        }
        archive.add_bytes(NAME_IN_CONTEXT, 0o644, dockerfile.text.as_bytes())?;
        // The rest is filtered already. This keeps the two files that proof adds out of a `COPY .`.
        archive.add_bytes(".dockerignore", 0o644, format!("{NAME_IN_CONTEXT}\n.dockerignore\n").as_bytes())?;
        let with_buildkit = dockerfile.needs_buildkit;
        let build = Build {
            context: archive.finish()?,
            dockerfile: NAME_IN_CONTEXT.to_owned(),
            args: host_settings::proxies().into_iter().chain(wanted.args.clone()).collect(),
            network: preparation.options.network.clone(),
            from_scratch: preparation.options.rebuild,
            with_buildkit,
            to_pull: dockerfile
                .stages_from_outside()
                .filter(|stage| stage.is_left_to_builder)
                .map(|stage| stage.image.clone())
                .collect(),
        };
        docker.build(build, &key, preparation.log).await.map_err(|error| {
            // The daemon's message can quote a command with its arguments filled in, which is not for the evidence.
            (preparation.log)(&format!("{error:#}"));
            let help = format!(
                "\nhelp: this Dockerfile needs BuildKit, and {} may lack part of its syntax: heredocs need Docker 23, or a `# syntax` line",
                docker.version
            );
            anyhow!("the Dockerfile did not build{}", if with_buildkit { &help } else { "" })
        })
    };
    Ok((
        preparation.cached_or(docker, &key, make).await?,
        dockerfile.base().map_or("scratch", |stage| &stage.image).to_owned(),
    ))
}

fn context(folder: &Path, dockerfile: &Path) -> Result<Vec<Item>> {
    let candidates = [dockerfile.with_added_extension("dockerignore"), folder.join(".dockerignore")];
    let rules = candidates
        .iter()
        .find(|path| path.exists())
        .map(fs::read_to_string)
        .transpose()
        .context("cannot read .dockerignore")?;
    let ignore = Ignore::new(&rules.unwrap_or_default())?;
    let mut items = walk(folder, Path::new(""), |path| ignore.may_keep_under(path))?;
    items.retain(|item| !ignore.excludes(&item.name) && item.name != Path::new(".dockerignore"));
    Ok(items)
}
