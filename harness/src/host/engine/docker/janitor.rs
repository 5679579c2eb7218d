//! A process that removes a run's containers if proof is killed. A running guest ends by itself when its input closes,
//! but a container that was made and not yet started would stay for ever.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{RUN_LABEL, discovery, remove_containers};
use crate::contract::layout::role;

/// Time for the daemon to finish a request that proof had already sent.
const SETTLE: Duration = Duration::from_secs(1);

pub(super) struct Janitor(Mutex<Child>);

impl Janitor {
    pub(super) fn start(run_id: &str) -> Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0("proof").args([role::JANITOR, run_id]).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self(Mutex::new(child.context("cannot start the janitor")?)))
    }

    pub(super) fn dismiss(&self) {
        if let Ok(mut child) = self.0.lock() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Sleeps until the host's end of its standard input closes.
pub fn main(run_id: &str) -> Result<()> {
    std::io::stdin().read_to_end(&mut Vec::new())?;
    crate::plumbing::runtime()?.block_on(async {
        let (client, _) = discovery::connect().await?;
        for wait in [Duration::ZERO, SETTLE] {
            tokio::time::sleep(wait).await;
            remove_containers(&client, format!("{RUN_LABEL}={run_id}"), &[]).await?;
        }
        Ok(())
    })
}
