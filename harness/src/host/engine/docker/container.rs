//! One container, from its making to its removal.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use bollard::container::LogOutput;
use bollard::models::{ContainerConfig, ContainerCreateBody};
use bollard::query_parameters::{
    AttachContainerOptions, CommitContainerOptions, DownloadFromContainerOptions, RemoveContainerOptions,
    UploadToContainerOptions, WaitContainerOptions,
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio::time::timeout;
use tokio_util::io::StreamReader;

use super::{CACHE_LABEL, Docker, Image, PATIENCE, RUN_LABEL, Spec, guest_layer, images, is_not_found, spec};
use crate::host::engine::{Archive, Guest, Handle};

pub struct Container {
    docker: Arc<Docker>,
    id: String,
}

impl Docker {
    async fn create(self: &Arc<Self>, body: ContainerCreateBody) -> Result<Container> {
        let labels = Some(HashMap::from([(RUN_LABEL.to_owned(), self.run_id.clone())]));
        self.outstanding.fetch_add(1, Ordering::Relaxed);
        let created = self.client.create_container(None, ContainerCreateBody { labels, ..body }).await;
        Ok(Container { docker: self.clone(), id: created.context("cannot create a container")?.id })
    }

    /// A container that is never started, for reading or adding files.
    pub async fn unstarted(self: &Arc<Self>, image: &Image) -> Result<Container> {
        self.create(ContainerCreateBody {
            image: Some(image.id.clone()),
            cmd: Some(vec!["none".to_owned()]),
            ..Default::default()
        })
        .await
    }

    /// Gives the guest, and whether a control group limits its memory.
    pub(in crate::host::engine) async fn start(self: &Arc<Self>, spec: &Spec, inspects: bool) -> Result<(Guest, bool)> {
        let mut body = spec.body.clone();
        if let Some(image) = body.image.as_mut().filter(|_| inspects) {
            *image = spec.trusting_image.get_or_try_init(|| self.with_trust(image)).await?.clone();
        }
        let container = self.create(body).await?;
        // Podman looks for the entrypoint as soon as anyone attaches.
        if spec.is_setup {
            container.upload(guest_layer::files()?.finish()?).await?;
        }
        let confirm = async {
            match spec.is_setup {
                true => Ok(false),
                false => spec::confirm(&self.client.inspect_container(&container.id, None).await?),
            }
        };
        let options =
            AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
        let attach = async {
            self.client.attach_container(&container.id, Some(options)).await.context("cannot attach to the container")
        };
        let (limits_memory, streams) = tokio::try_join!(confirm, attach)?;
        self.client.start_container(&container.id, None).await.context("cannot start the container")?;
        let output = StreamReader::new(streams.output.map_ok(LogOutput::into_bytes).map_err(io::Error::other));
        Ok((Guest::new(streams.input, Box::pin(output), Handle::Container(container)), limits_memory))
    }
}

impl Container {
    pub(super) async fn upload(&self, archive: Archive) -> Result<()> {
        let options = UploadToContainerOptions { path: "/".to_owned(), ..Default::default() };
        let body = bollard::body_try_stream(futures_util::stream::iter(archive.chunks()));
        self.docker
            .client
            .upload_to_container(&self.id, Some(options), body)
            .await
            .context("cannot copy proof into the container")
    }

    /// A small file's content; empty if there is none.
    pub(super) async fn read(&self, path: &str) -> Result<Vec<u8>> {
        let chunks = self
            .docker
            .client
            .download_from_container(&self.id, Some(DownloadFromContainerOptions { path: path.to_owned() }));
        let archive = match chunks.try_collect::<Vec<Bytes>>().await {
            Err(error) if is_not_found(&error) => return Ok(Vec::new()),
            chunks => chunks?.concat(),
        };
        let mut content = Vec::new();
        for entry in tar::Archive::new(&archive[..]).entries()?.take(1) {
            io::copy(&mut entry?, &mut content)?;
        }
        Ok(content)
    }

    /// Every file, as a tar archive.
    pub fn export(&self) -> impl Stream<Item = Result<Bytes>> {
        self.docker.client.export_container(&self.id).map_err(Into::into)
    }

    /// Saves the files as an image with the settings of `base`.
    pub async fn commit(&self, base: &Image, key: &str) -> Result<Image> {
        let own = base.config.clone();
        let config = ContainerConfig {
            env: own.env,
            user: own.user,
            working_dir: own.working_dir,
            entrypoint: Some(own.entrypoint.unwrap_or_default()),
            cmd: own.cmd,
            labels: Some(HashMap::from([(CACHE_LABEL.to_owned(), "1".to_owned())])),
            ..ContainerConfig::default()
        };
        let (repo, tag) = (Some(images::CACHE_REPOSITORY.to_owned()), Some(key.to_owned()));
        let changes = Some(format!("LABEL {CACHE_LABEL}=1"));
        let options =
            CommitContainerOptions { container: Some(self.id.clone()), repo, tag, changes, ..Default::default() };
        self.docker.client.commit_container(options, config).await.context("cannot save the image")?;
        self.docker.cached(key).await?.context("the saved image has gone")
    }

    pub async fn wait_for_exit(&self) {
        // A non-zero status comes as an error, and the guest has already said how it fared.
        self.docker.client.wait_container(&self.id, None).next().await;
    }

    pub async fn remove(self) {
        if remove(&self.docker.client, &self.id).await {
            self.docker.outstanding.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

/// Says whether the container is now gone.
pub(super) async fn remove(client: &bollard::Docker, id: &str) -> bool {
    let removal = async {
        match client.remove_container(id, Some(RemoveContainerOptions { v: true, force: true, link: false })).await {
            Ok(()) => true,
            Err(error) if is_not_found(&error) => true,
            // The daemon is removing it already.
            Err(_) => {
                let removed = client
                    .wait_container(id, Some(WaitContainerOptions { condition: "removed".to_owned() }))
                    .next()
                    .await;
                use bollard::errors::Error::{DockerContainerWaitError, DockerResponseServerError};
                matches!(
                    removed,
                    Some(
                        Ok(_)
                            | Err(DockerContainerWaitError { .. } | DockerResponseServerError { status_code: 404, .. })
                    )
                )
            }
        }
    };
    timeout(PATIENCE, removal).await.unwrap_or(false)
}
