//! The Docker engine: the one wrapper around bollard.

mod clean;
mod client_config;
mod container;
mod credentials;
mod discovery;
mod guest_layer;
mod images;
pub mod janitor;
mod spec;
mod ssh;
mod trust_layer;

pub use container::Container;
pub use images::{Build, Image};
pub use spec::{Spec, shared_items};

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use bollard::query_parameters::ListContainersOptions;

use crate::plumbing::digest;
use janitor::Janitor;

/// On each container that proof makes, with the id of the run.
const RUN_LABEL: &str = "proof.run";
/// On each image that proof makes.
const CACHE_LABEL: &str = "proof.cache";
/// Holds the downloads that images share.
const DOWNLOADS_VOLUME: &str = "proof-downloads";
/// How long a daemon may take over a small request before it counts as gone.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Docker {
    client: bollard::Docker,
    /// Such as "Docker 20.10.24".
    pub version: String,
    is_podman: bool,
    run_id: String,
    /// Containers that were asked for, and not seen to be gone.
    outstanding: AtomicUsize,
    janitor: Janitor,
}

impl Docker {
    pub async fn open() -> Result<Arc<Self>> {
        let run_id = digest::random(8);
        let janitor = Janitor::start(&run_id)?;
        let (client, version) = discovery::connect().await?;
        let platform = format!("{}/{}", version.os.unwrap_or_default(), version.arch.unwrap_or_default());
        ensure!(
            platform == own_platform(),
            "the daemon runs {platform}, but proof's guest is this binary, built for {}",
            own_platform()
        );
        let is_podman = version.components.iter().flatten().any(|part| part.name.contains("Podman"));
        let version =
            format!("{} {}", if is_podman { "Podman" } else { "Docker" }, version.version.unwrap_or_default());
        Ok(Arc::new(Self { client, version, is_podman, run_id, outstanding: AtomicUsize::new(0), janitor }))
    }

    pub async fn close(&self) {
        let sweep = || {
            tokio::time::timeout(PATIENCE, remove_containers(&self.client, format!("{RUN_LABEL}={}", self.run_id), &[]))
        };
        // A request that was dropped half-way can still make a container, so then the janitor stays to look again.
        if self.outstanding.load(Ordering::Relaxed) == 0 { self.janitor.dismiss() } else { drop(sweep().await) }
    }
}

pub fn own_platform() -> &'static str {
    if cfg!(target_arch = "aarch64") { "linux/arm64" } else { "linux/amd64" }
}

/// Removes the containers with a label that are in one of `states`, or in any if none is given.
async fn remove_containers(client: &bollard::Docker, label: String, states: &[&str]) -> Result<usize> {
    let mut filters = HashMap::from([("label".to_owned(), vec![label])]);
    if !states.is_empty() {
        filters.insert("status".to_owned(), states.iter().map(ToString::to_string).collect());
    }
    let found = client
        .list_containers(Some(ListContainersOptions { all: true, filters: Some(filters), ..Default::default() }))
        .await?;
    for id in found.iter().filter_map(|container| container.id.as_ref()) {
        container::remove(client, id).await;
    }
    Ok(found.len())
}

fn is_not_found(error: &bollard::errors::Error) -> bool {
    matches!(error, bollard::errors::Error::DockerResponseServerError { status_code: 404, .. })
}
