//! Samples the subject's memory and disk use against the limits.

use std::collections::BTreeMap;
use std::fs;

use nix::sys::statvfs::statvfs;
use nix::unistd::{SysconfVar, sysconf};

use crate::contract::layout::SCRATCH;
use crate::contract::{Limits, MAX_FILES, MIB, Sandbox};
use crate::guest::process::programs::Programs;

/// How each limit is enforced, for the evidence.
pub fn enforcement(limits: &Limits, sandbox: &Sandbox) -> BTreeMap<String, String> {
    let backing = if sandbox.memory_cgroup { "backed by a control group" } else { "not enforced by the kernel" };
    let volumes = if sandbox.volumes.is_empty() { "" } else { "; not enforced on the image's volumes" };
    BTreeMap::from([
        ("processes".to_owned(), format!("{}, checked at each fork", limits.processes)),
        ("memory".to_owned(), format!("{} MiB, sampled; {backing}", limits.memory_mib)),
        ("disk".to_owned(), format!("{} MiB, sampled; backed by the size of each tmpfs{volumes}", limits.disk_mib)),
    ])
}

pub fn check(programs: &Programs, limits: &Limits) {
    let scratch: Vec<_> = SCRATCH.into_iter().filter_map(|folder| statvfs(folder).ok()).collect();
    let used: u64 = scratch.iter().map(|disk| (disk.blocks() - disk.blocks_free()) * disk.fragment_size()).sum();
    if used >= u64::from(limits.disk_mib) * MIB {
        programs.recorder.limit("limits.disk_mib", limits.disk_mib);
    }
    if scratch.iter().any(|disk| disk.files() - disk.files_free() >= MAX_FILES) {
        programs.recorder.limit("files", MAX_FILES);
    }
    let processes = programs.tracer.processes(|_| true);
    let is_over = |measure: fn(i32) -> Option<u64>| {
        processes.iter().filter_map(|process| measure(process.pid)).sum::<u64>() > u64::from(limits.memory_mib) * MIB
    };
    // The exact figure is slow to read, and the quick one counts shared pages once for each process.
    if is_over(resident_bytes) && is_over(proportional_bytes) {
        programs.recorder.limit("limits.memory_mib", limits.memory_mib);
    }
}

fn resident_bytes(pid: i32) -> Option<u64> {
    let pages: u64 = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * sysconf(SysconfVar::PAGE_SIZE).ok()?? as u64)
}

fn proportional_bytes(pid: i32) -> Option<u64> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse::<u64>().ok());
    kib.map(|kib| kib << 10).or_else(|| resident_bytes(pid))
}
