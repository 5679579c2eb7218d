//! Lets a command wind down when its user interrupts it.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Runs work that is told of SIGINT, SIGTERM and SIGHUP, so that it can stop its sandboxes and seal its evidence.
pub fn interruptible<T>(work: impl AsyncFnOnce(&CancellationToken) -> Result<T>) -> Result<T> {
    crate::plumbing::runtime()?.block_on(async {
        let interrupted = CancellationToken::new();
        let hangup = (!is_hangup_ignored()).then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let (mut signals, interrupted) = (signal(kind)?, interrupted.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| interrupted.cancel()) });
        }
        work(&interrupted).await
    })
}

/// As under `nohup`, which a handler would undo.
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (libc::SIGHUP - 1)) != 0)
}
