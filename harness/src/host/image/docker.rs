//! The Docker engine's image: a base or a Dockerfile, with each layer saved on top.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;

use super::layer::Layer;
use super::{Preparation, Prepared, docker_build, inventory};
use crate::contract::{ImageIdentity, Packages};
use crate::host::cache;
use crate::host::engine::docker::{Docker, Image, shared_items};
use crate::plumbing::digest;
use crate::verdict::evidence::to_json;

/// The base for a suite that names none.
pub fn default_base() -> String {
    std::env::var("PROOF_BASE_IMAGE")
        .ok()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "python:3.12-slim".to_owned())
}

pub async fn prepare(docker: &Arc<Docker>, preparation: &Preparation<'_>) -> Result<Prepared> {
    let wanted = &preparation.suite.image;
    let (mut image, base) = match &wanted.dockerfile {
        Some(path) => docker_build::build(docker, preparation, path.as_ref()).await?,
        None => {
            let base = wanted.from.clone().unwrap_or_else(default_base);
            (docker.find_or_pull(&base, preparation.log).await?, base)
        }
    };
    for layer in Layer::all_of(preparation.suite) {
        let key = format!("setup-{}", digest::of_json(json!([preparation.identity_of(&layer)?, image.id])));
        image = preparation.cached_or(docker, &key, add_layer(docker, preparation, &layer, &image, &key)).await?;
    }
    let (suite, hidden) = (preparation.suite, preparation.hidden());
    let scenarios = docker.for_scenarios(&image, &suite.folder, &wanted.mounts, &hidden, suite.limits);
    let (blueprint, packages) = tokio::try_join!(scenarios, packages(docker, &image))?;
    let pinned = base.contains("@sha256:") || base.starts_with("sha256:") || base == "scratch";
    Ok(Prepared { blueprint, identity: ImageIdentity { id: image.id, base, pinned, ..Default::default() }, packages })
}

async fn add_layer(
    docker: &Arc<Docker>,
    preparation: &Preparation<'_>,
    layer: &Layer,
    base: &Image,
    key: &str,
) -> Result<Image> {
    let (setup, mut archive) = preparation.job_of(layer, true).await?;
    let mounts = &layer.mounts;
    shared_items(mounts.iter().map(|mount| (Path::new(mount), Path::new(mount))), &[])?
        .iter()
        .try_for_each(|item| archive.add(item))?;
    let network = preparation.options.network.clone();
    let blueprint = docker.for_setup(base, mounts, layer.installs, network, archive.finish()?);
    let guest = preparation.run_job(layer, &blueprint, setup).await?;
    let container = guest.container().context("no container")?;
    container.wait_for_exit().await;
    (preparation.detail)("saving the image");
    let image = container.commit(base, key).await;
    guest.stop().await;
    image
}

async fn packages(docker: &Arc<Docker>, image: &Image) -> Result<Packages> {
    let folder = cache::entry("inventories", &format!("image-{}", digest::of_bytes(&image.id)))?;
    let path = folder.join("packages.json");
    if let Some(known) = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(known);
    }
    let (container, (reader, writer)) = (docker.unstarted(image).await?, std::io::pipe()?);
    let reading = tokio::task::spawn_blocking(move || {
        let mut reader = std::io::BufReader::with_capacity(64 << 10, reader);
        let packages = inventory::of_archive(&mut reader)?;
        std::io::copy(&mut reader, &mut std::io::sink()).map(|_| packages)
    });
    let write = |mut pipe: Sender, chunk: bytes::Bytes| async move { Ok(pipe.write_all(&chunk).await.map(|()| pipe)?) };
    let exported = container.export().try_fold(Sender::from_owned_fd(writer.into())?, write).await.map(drop);
    container.remove().await;
    let packages = exported.and(reading.await?.map_err(Into::into)).context("cannot read the image's packages")?;
    let staged = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&staged, to_json(&packages))?;
    staged.persist(path)?;
    Ok(packages)
}
