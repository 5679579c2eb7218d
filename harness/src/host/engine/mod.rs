//! Starts a guest in a sandbox and gives its byte streams. Engines know nothing of scenarios.

mod archive;
pub mod docker;
pub mod local;
mod trust;

pub use archive::{Archive, ArchiveBuilder, Item, walk};
pub use trust::SYSTEM_BUNDLES;

use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};

use crate::contract::{Frame, Job, Sandbox, Task};

/// How much of what is not a frame is kept, to explain a guest that died.
const MAX_NOISE_BYTES: usize = 2000;

#[derive(Clone)]
pub enum Engine {
    Local(local::Local),
    Docker(Arc<docker::Docker>),
}

impl Engine {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Local(_) => "local",
            Self::Docker(_) => "docker",
        }
    }

    /// Removes whatever a failed or interrupted run has left.
    pub async fn close(&self) {
        if let Self::Docker(docker) = self {
            docker.close().await;
        }
    }
}

/// Everything that is needed to start guests in identical sandboxes.
pub struct Blueprint {
    isolation: Isolation,
    sandbox: Sandbox,
    /// Files for the guest to unpack first.
    archive: Option<Archive>,
}

enum Isolation {
    Local(local::Jail),
    Docker(Arc<docker::Docker>, Box<docker::Spec>),
}

impl Blueprint {
    pub async fn start(&self, task: Task) -> Result<Guest> {
        let inspects = matches!(&task, Task::Scenario(plan) if plan.scenario.outside.inspect);
        let (mut guest, memory_cgroup) = match &self.isolation {
            Isolation::Local(jail) => (jail.start(inspects)?, false),
            Isolation::Docker(docker, spec) => docker.start(spec, inspects).await?,
        };
        let job = Job {
            task,
            sandbox: Sandbox { memory_cgroup, ..self.sandbox.clone() },
            archive_bytes: self.archive.as_ref().map_or(0, Archive::len),
        };
        let input = guest.input.as_mut().context("no input")?;
        let send = async {
            input.write_all(format!("{}\n", serde_json::to_string(&job)?).as_bytes()).await?;
            for chunk in self.archive.iter().flat_map(Archive::chunks) {
                input.write_all(&chunk?).await?;
            }
            input.flush().await
        };
        // A guest that does not take its job says why on its output, which is the better message.
        if send.await.is_err() {
            guest.input = None;
        }
        Ok(guest)
    }
}

pub struct Guest {
    /// Closing this ends the guest.
    input: Option<Pin<Box<dyn AsyncWrite>>>,
    output: Pin<Box<dyn AsyncBufRead>>,
    handle: Handle,
    line: Vec<u8>,
    noise: String,
}

enum Handle {
    Process(Box<tokio::process::Child>),
    Container(docker::Container),
}

impl Guest {
    fn new(input: Pin<Box<dyn AsyncWrite>>, output: Pin<Box<dyn AsyncBufRead>>, handle: Handle) -> Self {
        Self { input: Some(input), output, handle, line: Vec::new(), noise: String::new() }
    }

    /// The next frame, or why there is none. Safe to cancel.
    pub async fn next_frame(&mut self) -> Result<Frame, String> {
        loop {
            let length = self
                .output
                .read_until(b'\n', &mut self.line)
                .await
                .map_err(|error| format!("the engine went away: {error}"))?;
            if length == 0 {
                return Err(format!("the sandbox ended before its work did {}", self.noise).trim_end().to_owned());
            }
            let frame = serde_json::from_slice(&self.line);
            // Half a frame can hold content, which must not reach the evidence as part of a message.
            if frame.is_err() && !self.line.starts_with(b"{") && self.noise.len() < MAX_NOISE_BYTES {
                self.noise += &String::from_utf8_lossy(&self.line);
            }
            self.line.clear();
            match frame {
                Ok(Frame::Fatal(problem)) => return Err(problem),
                Ok(frame) => return Ok(frame),
                Err(_) => {}
            }
        }
    }

    /// The guest's standard input. The guest ends when this is dropped.
    pub fn take_input(&mut self) -> Option<Pin<Box<dyn AsyncWrite>>> {
        self.input.take()
    }

    /// Tells the sandbox to end. The future waits until nothing of it is left.
    pub fn stop(self) -> impl Future<Output = ()> + Send {
        let handle = self.handle;
        async move {
            match handle {
                Handle::Process(child) => local::stop(*child).await,
                Handle::Container(container) => container.remove().await,
            }
        }
    }

    /// Its container, where a finished `setup` has left its work. A local guest has none.
    pub fn container(&self) -> Option<&docker::Container> {
        if let Handle::Container(container) = &self.handle { Some(container) } else { None }
    }
}
