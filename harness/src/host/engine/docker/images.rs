//! Finding, pulling and building images.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use bollard::auth::DockerCredentials;
use bollard::errors::Error;
use bollard::models::{BuildInfo, BuildInfoAux, ImageConfig};
use bollard::query_parameters::{BuildImageOptions, BuilderVersion, CreateImageOptions};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{CACHE_LABEL, Docker, credentials, is_not_found, own_platform};
use crate::contract::Environment;
use crate::host::cache;
use crate::host::engine::Archive;
use crate::plumbing::digest;

pub(super) const CACHE_REPOSITORY: &str = "proof-cache";

#[derive(Clone)]
pub struct Image {
    pub id: String,
    pub(super) environment: Environment,
    pub(super) volumes: Vec<String>,
    pub(super) config: ImageConfig,
}

pub struct Build {
    pub context: Archive,
    /// The Dockerfile's name in the context.
    pub dockerfile: String,
    pub args: BTreeMap<String, String>,
    pub network: Option<String>,
    pub from_scratch: bool,
    pub with_buildkit: bool,
    /// The images that the builder itself may have to pull.
    pub to_pull: Vec<String>,
}

/// The key under which proof has saved the image with this tag.
pub(super) fn cache_key(tag: &str) -> Option<&str> {
    let name = tag.trim_start_matches("localhost/").trim_start_matches("docker.io/library/");
    name.strip_prefix(CACHE_REPOSITORY)?.strip_prefix(':')
}

/// A public image needs no login, so one that cannot be read is only remarked on.
async fn login(image: &str, mut log: impl FnMut(&str)) -> Option<DockerCredentials> {
    let registry = credentials::registry_of(image);
    credentials::for_registry(registry).await.unwrap_or_else(|error| {
        log(&format!("going on without the login for {registry}: {error:#}"));
        None
    })
}

impl Docker {
    pub async fn find(&self, name: &str) -> Result<Option<Image>> {
        let found = match self.client.inspect_image(name).await {
            Err(error) if is_not_found(&error) => return Ok(None),
            found => found.with_context(|| format!("cannot look for the image {name}"))?,
        };
        let platform = format!("{}/{}", found.os.unwrap_or_default(), found.architecture.unwrap_or_default());
        ensure!(
            platform == own_platform(),
            "the image {name} is for {platform}, and proof cannot trace an emulated one on {}",
            own_platform()
        );
        let config = found.config.unwrap_or_default();
        let variables = config.env.iter().flatten().filter_map(|variable| variable.split_once('='));
        let environment = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Some(Image {
            id: found.id.unwrap_or_default(),
            environment,
            volumes: config.volumes.clone().unwrap_or_default(),
            config,
        }))
    }

    /// Of an image for any platform, if the daemon has it.
    pub async fn id_of(&self, name: &str) -> Option<String> {
        self.client.inspect_image(name).await.ok()?.id
    }

    /// The image that proof has saved under a key. `proof clean` spares that key until this run ends.
    pub async fn cached(&self, key: &str) -> Result<Option<Image>> {
        cache::entry(cache::DOCKER_IMAGES, key)?;
        self.find(&format!("{CACHE_REPOSITORY}:{key}")).await
    }

    pub async fn find_or_pull(&self, name: &str, mut log: impl FnMut(&str)) -> Result<Image> {
        if let Some(image) = self.find(name).await? {
            return Ok(image);
        }
        log(&format!("pulling {name}"));
        // Without a tag, the API pulls every one.
        let tag = (!name.rsplit('/').next().unwrap_or(name).contains([':', '@'])).then(|| "latest".to_owned());
        let options = CreateImageOptions { from_image: Some(name.to_owned()), tag, ..Default::default() };
        let login = login(name, &mut log).await;
        let pull = self.client.create_image(Some(options), None, login).try_for_each(|info| {
            if info.progress_detail.is_none_or(|progress| progress.current.is_none()) {
                log([info.id, info.status].map(Option::unwrap_or_default).join(" ").trim());
            }
            std::future::ready(Ok(()))
        });
        if let Err(error) = pull.await {
            bail!(
                "cannot pull {name}: {error}\nhelp: if it needs a login, run `docker login` first; or name another base with --image"
            );
        }
        self.find(name).await?.with_context(|| format!("{name} is missing after its pull"))
    }

    pub async fn build(&self, build: Build, key: &str, mut log: impl FnMut(&str)) -> Result<Image> {
        let options = BuildImageOptions {
            dockerfile: build.dockerfile,
            t: Some(format!("{CACHE_REPOSITORY}:{key}")),
            nocache: build.from_scratch,
            rm: true,
            forcerm: true,
            buildargs: Some(build.args.into_iter().collect()),
            labels: Some(HashMap::from([(CACHE_LABEL.to_owned(), "1".to_owned())])),
            networkmode: build.network,
            // Podman's one builder takes the same syntax.
            version: if build.with_buildkit && !self.is_podman {
                BuilderVersion::BuilderBuildKit
            } else {
                BuilderVersion::BuilderV1
            },
            session: build.with_buildkit.then(|| digest::random(12)),
            ..BuildImageOptions::default()
        };
        let mut logins = HashMap::new();
        for image in &build.to_pull {
            logins
                .extend(login(image, &mut log).await.map(|login| (credentials::registry_of(image).to_owned(), login)));
        }
        let mut reports = std::pin::pin!(self.client.build_image(
            options,
            Some(logins),
            Some(bollard::body_try_stream(stream::iter(build.context.chunks())))
        ));
        while let Some(report) = reports.next().await {
            match report {
                Ok(report) => log_lines(report).lines().filter(|line| !line.trim().is_empty()).for_each(&mut log),
                Err(Error::DockerStreamError { error }) => bail!("{error}"),
                Err(error) => bail!(error),
            }
        }
        self.cached(key).await?.context("the build ended without an image")
    }
}

fn log_lines(report: BuildInfo) -> String {
    let Some(BuildInfoAux::BuildKit(status)) = report.aux else { return report.stream.unwrap_or_default() };
    let begun = status
        .vertexes
        .into_iter()
        .filter(|step| step.started.is_some() && step.completed.is_none())
        .map(|step| step.name + "\n");
    begun.chain(status.logs.iter().map(|log| String::from_utf8_lossy(&log.msg).into_owned())).collect()
}
