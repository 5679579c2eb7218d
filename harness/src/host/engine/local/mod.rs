//! The embedded engine: Linux namespaces around the host's system folders, with no daemon.

pub mod jail;
mod root;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

use super::{Archive, Blueprint, Guest, Handle, Isolation};
use crate::contract::layout::{self, role};
use crate::contract::{Limits, Sandbox};

/// How long a guest may take to end once its input is closed.
const STOP_GRACE: Duration = Duration::from_secs(1);
const REMEDY: &str = "the local engine needs Linux 5.12 and user namespaces. On Ubuntu 24.04 and later, run `sudo sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, check that user.max_user_namespaces is above 0, and that \
    no container's seccomp profile forbids them. Or use `--engine docker`";

#[derive(Clone)]
pub struct Local {
    executable: PathBuf,
    /// Proof is the real root, so the subject can have a user of its own and needs no user namespace.
    pub is_privileged: bool,
}

/// What the `__jail` role is to build.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Jail {
    purpose: Purpose,
    is_privileged: bool,
    host_pid: u32,
    executable: PathBuf,
    suite: Option<PathBuf>,
    subject: Option<PathBuf>,
    /// The writable folder of downloads that images share.
    downloads: Option<PathBuf>,
    mounts: Vec<PathBuf>,
    /// Folders in the sandbox that are shown empty.
    hidden: Vec<PathBuf>,
    limits: Limits,
    inspects: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Purpose {
    /// Only finds out whether namespaces can be had.
    #[default]
    Probe,
    /// With the host's network, and a writable subject.
    Setup,
    Scenario,
}

impl Local {
    /// Fails, with the remedy, if this machine refuses namespaces.
    pub async fn open() -> Result<Self> {
        let local = Self { executable: std::env::current_exe()?, is_privileged: is_privileged() };
        let output = local.jail(Purpose::Probe, &[]).command()?.stdin(Stdio::null()).output().await?;
        let cause = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "cannot make a sandbox: {}\nhelp: {REMEDY}",
            cause.trim().trim_start_matches("proof: ")
        );
        Ok(local)
    }

    fn jail(&self, purpose: Purpose, mounts: &[String]) -> Jail {
        let (executable, mounts) = (self.executable.clone(), mounts.iter().map(PathBuf::from).collect());
        Jail {
            purpose,
            is_privileged: self.is_privileged,
            host_pid: std::process::id(),
            executable,
            mounts,
            ..Jail::default()
        }
    }

    pub fn for_setup(
        &self,
        subject: &Path,
        mounts: &[String],
        downloads: Option<PathBuf>,
        archive: Archive,
    ) -> Blueprint {
        let jail = Jail { subject: Some(subject.to_owned()), downloads, ..self.jail(Purpose::Setup, mounts) };
        Blueprint { isolation: Isolation::Local(jail), sandbox: Sandbox::default(), archive: Some(archive) }
    }

    pub fn for_scenarios(
        &self,
        suite: &Path,
        subject: Option<PathBuf>,
        mounts: &[String],
        hidden: Vec<PathBuf>,
        limits: Limits,
    ) -> Blueprint {
        let jail =
            Jail { suite: Some(suite.to_owned()), subject, hidden, limits, ..self.jail(Purpose::Scenario, mounts) };
        let shared = [PathBuf::from(layout::SUITE)].into_iter().chain(jail.mounts.clone()).collect();
        let sandbox = Sandbox { proof: vec![root::executable().display().to_string()], shared, ..Sandbox::default() };
        Blueprint { isolation: Isolation::Local(jail), sandbox, archive: None }
    }
}

/// Root of a user namespace may have no other id to give away.
fn is_privileged() -> bool {
    let covers_subject = |line: &str| match line.split_whitespace().map(str::parse).collect::<Vec<Result<u64, _>>>()[..]
    {
        [Ok(first), _, Ok(count)] => (first..first + count).contains(&layout::SUBJECT_ID.into()),
        _ => false,
    };
    let has_subject = |file| std::fs::read_to_string(file).is_ok_and(|map| map.lines().any(covers_subject));
    let is_admin = caps::has_cap(None, caps::CapSet::Effective, caps::Capability::CAP_SYS_ADMIN).unwrap_or(false);
    nix::unistd::geteuid().is_root()
        && is_admin
        && has_subject("/proc/self/uid_map")
        && has_subject("/proc/self/gid_map")
}

impl Jail {
    fn command(&self) -> Result<Command> {
        let mut command = std::process::Command::new("/proc/self/exe");
        command.arg0("proof").arg(role::JAIL).arg(serde_json::to_string(self)?).env_clear();
        Ok(command.into())
    }

    pub(super) fn start(&self, inspects: bool) -> Result<Guest> {
        let (output, writer) = std::io::pipe()?;
        let mut command = Self { inspects, ..self.clone() }.command()?;
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true);
        let mut child = command.spawn().context("cannot start the sandbox")?;
        let input = child.stdin.take().context("no input")?;
        let output = BufReader::with_capacity(64 << 10, Receiver::from_owned_fd(output.into())?);
        Ok(Guest::new(Box::pin(input), Box::pin(output), Handle::Process(Box::new(child))))
    }
}

pub(super) async fn stop(mut child: Child) {
    if tokio::time::timeout(STOP_GRACE, child.wait()).await.is_err() {
        // The guest has a parent-death signal, and takes the whole sandbox with it.
        let _ = child.id().map(|pid| kill(Pid::from_raw(pid as i32), Signal::SIGKILL));
        let _ = child.wait().await;
    }
}
