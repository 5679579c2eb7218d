//! The `__jail` role: a straight sequence from an ordinary process to process 1 of a sandbox.

use std::fs;

use anyhow::{Context, Result, ensure};
use caps::{CapSet, Capability, CapsHashSet};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{getegid, geteuid, getppid, sethostname, setsid};

use super::root::{self, Root};
use super::{Jail, Purpose};
use crate::contract::layout::{CAPABILITIES, HOST_NAME, SUBJECT_ID, SYSCTLS};
use crate::sys;

/// Returns only in the process that is to be the guest. Its parent stays outside, and ends when it does.
pub fn enter(spec: &str) -> Result<()> {
    let jail: Jail = serde_json::from_str(spec)?;
    set_pdeathsig(Signal::SIGKILL)?;
    ensure!(getppid().as_raw() as u32 == jail.host_pid, "the host has gone");
    // Away from the user's terminal: Ctrl-C is for the host to handle, and `/dev/tty` is not for the subject.
    setsid()?;
    sys::process::close_others_on_exec().context("cannot close descriptors")?;

    if !jail.is_privileged {
        enter_user_namespace()?;
    }
    unshare(CloneFlags::CLONE_NEWNS).context("cannot make a mount namespace")?;
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .context("cannot make mounts private")?;
    let root = (jail.purpose != Purpose::Probe).then(|| Root::gather(&jail)).transpose()?;
    let network = if jail.purpose == Purpose::Scenario { CloneFlags::CLONE_NEWNET } else { CloneFlags::empty() };
    unshare(network | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS)
        .context("cannot make namespaces")?;
    if let Some(guest) = sys::process::fork()? {
        drop(root);
        std::process::exit(if let WaitStatus::Exited(_, code) = waitpid(guest, None)? { code } else { 1 });
    }

    set_pdeathsig(Signal::SIGKILL)?;
    let Some(root) = root else {
        root::mount_proc("/proc".as_ref())?;
        std::process::exit(0);
    };
    sethostname(HOST_NAME).context("cannot set the host name")?;
    root.enter(&jail)?;
    if jail.purpose == Purpose::Scenario {
        sys::bring_loopback_up().context("cannot bring loopback up")?;
        for (name, value) in SYSCTLS {
            match fs::write(format!("/proc/sys/{}", name.replace('.', "/")), value) {
                // A kernel can be without IPv6.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                written => written.with_context(|| format!("cannot set {name}"))?,
            }
        }
    }
    if jail.inspects {
        root::trust_the_authority(&jail).context("cannot replace the trusted certificates")?;
    }
    root::seal()?;
    drop_capabilities(&jail).context("cannot drop capabilities")
}

/// An ordinary user has one id to give, so the guest and the subject share it.
fn enter_user_namespace() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER).context("cannot make a user namespace")?;
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{SUBJECT_ID} {user} 1")),
        ("gid_map", format!("{SUBJECT_ID} {group} 1")),
    ];
    maps.iter().try_for_each(|(file, text)| {
        fs::write(format!("/proc/self/{file}"), text).with_context(|| format!("cannot write {file}"))
    })
}

fn drop_capabilities(jail: &Jail) -> Result<()> {
    let kept: CapsHashSet =
        CAPABILITIES.iter().map(|name| format!("CAP_{name}").parse::<Capability>()).collect::<Result<_, _>>()?;
    for capability in caps::runtime::thread_all_supported() {
        // The real root regains these in the launcher, which needs them to become the subject.
        if !jail.is_privileged || !kept.contains(&capability) {
            caps::drop(None, CapSet::Bounding, capability)?;
        }
    }
    caps::clear(None, CapSet::Inheritable)?;
    caps::set(None, CapSet::Effective, &kept)?;
    caps::set(None, CapSet::Permitted, &kept)?;
    Ok(nix::sys::prctl::set_no_new_privs()?)
}
