//! What proof asks of a container, and the check that it got it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use bollard::models::{ContainerCreateBody, ContainerInspectResponse, HealthConfig, HostConfig, HostConfigLogConfig};
use serde_json::json;
use tokio::sync::OnceCell;

use super::{DOWNLOADS_VOLUME, Docker, Image, guest_layer};
use crate::contract::layout::{self, role};
use crate::contract::{DOWNLOADS, Limits, MIB, Sandbox};
use crate::host::engine::{Archive, ArchiveBuilder, Blueprint, Isolation, Item, walk};

/// Shared folders are copied into the container's memory, since a remote daemon cannot mount them.
const MAX_SHARED_BYTES: u64 = 512 * MIB;
/// Room above the limits that the guest enforces, so that it gets to name the one that was hit.
const SPARE_MEMORY_BYTES: u64 = 512 * MIB;
const SPARE_PROCESSES: i64 = 128;

pub struct Spec {
    pub(super) body: ContainerCreateBody,
    /// A container for `setup` is not sealed, and has the guest copied in rather than in its image.
    pub(super) is_setup: bool,
    /// Made for the first scenario that inspects.
    pub(super) trusting_image: OnceCell<String>,
}

fn strings<const N: usize>(items: [&str; N]) -> Option<Vec<String>> {
    Some(items.map(str::to_owned).into())
}

/// A container whose process 1 is the guest, whatever the image would have started.
fn guest_body(image: &Image, host_config: HostConfig) -> ContainerCreateBody {
    let no_log = HostConfigLogConfig { typ: Some("none".to_owned()), config: None };
    ContainerCreateBody {
        image: Some(image.id.clone()),
        entrypoint: Some([guest_layer::command(), vec![role::GUEST.to_owned()]].concat()),
        user: Some("0:0".to_owned()),
        working_dir: Some("/".to_owned()),
        // These are meant for the image's own loader. The subject gets them back.
        env: Some(
            image.environment.keys().filter(|name| name.starts_with("LD_")).map(|name| format!("{name}=")).collect(),
        ),
        healthcheck: Some(HealthConfig { test: strings(["NONE"]), ..HealthConfig::default() }),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(HostConfig { init: Some(false), log_config: Some(no_log), ..host_config }),
        ..ContainerCreateBody::default()
    }
}

fn tmpfs<'a>(folders: impl IntoIterator<Item = &'a Path>, options: &str) -> HashMap<String, String> {
    folders.into_iter().map(|folder| (folder.display().to_string(), format!("rw,exec,nosuid,{options}"))).collect()
}

/// The files of host folders, each named by its path in the sandbox.
pub fn shared_items<'a>(
    folders: impl IntoIterator<Item = (&'a Path, &'a Path)>,
    hidden: &[PathBuf],
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (folder, target) in folders {
        items.extend(walk(folder, target.strip_prefix("/")?, |path| !hidden.contains(&target.join(path)))?);
        ensure!(
            items.iter().map(|item| item.metadata.len()).sum::<u64>() <= MAX_SHARED_BYTES,
            "with {}, the suite's folder and the mounts are over 512 MiB, the limit for Docker\n\
             help: give the suite a folder of its own, and put large software in the image",
            folder.display()
        );
    }
    Ok(items)
}

impl Docker {
    /// `archive` holds whatever `setup` is to see, the mounts included.
    pub fn for_setup(
        self: &Arc<Self>,
        image: &Image,
        mounts: &[String],
        with_downloads: bool,
        network: Option<String>,
        archive: Archive,
    ) -> Blueprint {
        let unsaved =
            [layout::SUITE, layout::SANDBOX].into_iter().chain(mounts.iter().map(String::as_str)).map(Path::new);
        let host_config = HostConfig {
            network_mode: network,
            tmpfs: Some(tmpfs(unsaved, "mode=1777")),
            binds: with_downloads.then(|| vec![format!("{DOWNLOADS_VOLUME}:{DOWNLOADS}")]),
            ..HostConfig::default()
        };
        let spec = Spec { body: guest_body(image, host_config), is_setup: true, trusting_image: OnceCell::new() };
        let sandbox = Sandbox { environment: image.environment.clone(), ..Sandbox::default() };
        Blueprint { isolation: Isolation::Docker(self.clone(), Box::new(spec)), sandbox, archive: Some(archive) }
    }

    pub async fn for_scenarios(
        self: &Arc<Self>,
        image: &Image,
        suite: &Path,
        mounts: &[String],
        hidden: &[PathBuf],
        limits: Limits,
    ) -> Result<Blueprint> {
        let mounts = mounts.iter().map(|mount| (Path::new(mount), Path::new(mount)));
        let shared: Vec<(&Path, &Path)> = [(suite, Path::new(layout::SUITE))].into_iter().chain(mounts).collect();
        let mut archive = ArchiveBuilder::new()?;
        shared_items(shared.clone(), hidden)?.iter().try_for_each(|item| archive.add(item))?;
        let archive = archive.finish()?;

        let mut options = limits.tmpfs_options();
        // Podman refuses this one. The guest counts files too.
        options.retain(|option| !(self.is_podman && option.starts_with("nr_inodes")));
        let mut mounted = tmpfs(layout::SCRATCH.map(Path::new), &options.join(","));
        mounted.extend(tmpfs(shared.iter().map(|(_, target)| *target), "mode=755"));
        let volumes = image.volumes.iter().filter(|volume| !mounted.contains_key(*volume)).map(PathBuf::from).collect();
        let memory =
            (u64::from(limits.memory_mib) + u64::from(limits.disk_mib)) * MIB + archive.len() + SPARE_MEMORY_BYTES;
        let host_config = HostConfig {
            network_mode: Some("none".to_owned()),
            dns: strings(["127.0.0.1"]).filter(|_| !self.is_podman),
            dns_search: strings(["."]).filter(|_| !self.is_podman),
            extra_hosts: Some(vec![format!("{}:127.0.0.1", layout::HOST_NAME)]),
            sysctls: Some(layout::SYSCTLS.map(|(name, value)| (name.to_owned(), value.to_owned())).into()),
            cap_drop: strings(["ALL"]),
            cap_add: strings(layout::CAPABILITIES),
            security_opt: strings(["no-new-privileges", &format!("seccomp={}", self.seccomp_profile())]),
            readonly_rootfs: Some(true),
            tmpfs: Some(mounted),
            memory: Some(memory as i64),
            memory_swap: Some(memory as i64),
            pids_limit: Some(i64::from(limits.processes) + SPARE_PROCESSES),
            auto_remove: Some(true),
            ..HostConfig::default()
        };
        let body = guest_body(&Image { id: self.with_guest(image).await?, ..image.clone() }, host_config);
        let spec = Spec {
            body: ContainerCreateBody { hostname: Some(layout::HOST_NAME.to_owned()), ..body },
            is_setup: false,
            trusting_image: OnceCell::new(),
        };
        let shared = shared.iter().map(|(_, target)| target.into()).collect();
        let sandbox = Sandbox {
            proof: guest_layer::command(),
            environment: image.environment.clone(),
            shared,
            volumes,
            ..Sandbox::default()
        };
        Ok(Blueprint { isolation: Isolation::Docker(self.clone(), Box::new(spec)), sandbox, archive: Some(archive) })
    }

    /// A call that Docker's usual profile denies would never reach the tracer, and so go unrecorded.
    fn seccomp_profile(&self) -> String {
        let denied = json!({ "names": layout::DENIED_CALLS.map(|(name, _)| name), "action": "SCMP_ACT_ERRNO" });
        // Without the other ABIs listed, a 32-bit call would kill its program unseen.
        let abis = ["X86_64", "X86", "X32", "AARCH64", "ARM"].map(|abi| format!("SCMP_ARCH_{abi}"));
        match self.is_podman {
            // Podman takes a profile only as a path on its own machine. The guest's filter denies the same calls.
            true => "unconfined".to_owned(),
            false => {
                json!({ "defaultAction": "SCMP_ACT_ALLOW", "architectures": abis, "syscalls": [denied] }).to_string()
            }
        }
    }
}

/// A daemon or a proxy in front of it can drop what it does not support. Says whether memory is limited.
pub(super) fn confirm(container: &ContainerInspectResponse) -> Result<bool> {
    let config = container.host_config.clone().unwrap_or_default();
    let is_ours = |name: &String| layout::CAPABILITIES.contains(&name.trim_start_matches("CAP_"));
    let is_host_mount = |mount: &bollard::models::MountPoint| mount.typ.as_deref() == Some("bind");
    let promises = [
        ("no network", config.network_mode.as_deref() == Some("none")),
        ("a read-only root", config.readonly_rootfs == Some(true)),
        ("no privileges", config.privileged != Some(true) && config.cap_add.iter().flatten().all(is_ours)),
        ("its capabilities dropped", config.cap_drop.is_some_and(|dropped| !dropped.is_empty())),
        (
            "no-new-privileges",
            config.security_opt.iter().flatten().any(|option| option.starts_with("no-new-privileges")),
        ),
        ("no host mount", !container.mounts.iter().flatten().any(is_host_mount)),
    ];
    for (promise, holds) in promises {
        ensure!(holds, "the daemon did not make the container with {promise}");
    }
    Ok(config.memory.is_some_and(|bytes| bytes > 0))
}
