//! Starts the subject's programs, traced from their first instruction.

use std::os::fd::{AsRawFd, OwnedFd};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{oneshot, watch};

use crate::contract::layout::{SUBJECT_ID, role};
use crate::contract::{EventKind, Owner, Sandbox, Status};
use crate::guest::process::launcher::{Conditions, Launch, OpenFileLimits};
use crate::guest::record::output;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::tracer::Tracer;

pub struct Programs {
    pub recorder: Arc<Recorder>,
    pub tracer: Arc<Tracer>,
    pub sandbox: Sandbox,
    open_files: OpenFileLimits,
    /// Has a receiver for each task that still reads what a program wrote.
    readers: watch::Sender<()>,
}

pub struct Running {
    pub pid: Pid,
    pub exit: oneshot::Receiver<Status>,
}

/// A process that waits to be told what to become.
pub struct Launcher {
    socket: UnixStream,
    running: Running,
    conditions: Conditions,
}

impl Launcher {
    pub async fn start(mut self, launch: &Launch) -> Result<Running> {
        self.socket.write_all(format!("{}\n", serde_json::to_string(&(launch, self.conditions))?).as_bytes()).await?;
        let mut problem = String::new();
        self.socket.read_to_string(&mut problem).await?;
        ensure!(problem.is_empty(), problem);
        Ok(self.running)
    }
}

/// A program on pipes. Its standard error is already being watched.
pub struct Piped {
    pub running: Running,
    pub input: Sender,
    pub output: Receiver,
}

impl Programs {
    pub fn new(recorder: Arc<Recorder>, tracer: Arc<Tracer>, sandbox: Sandbox) -> Arc<Self> {
        let open_files = OpenFileLimits::raise_for_guest();
        Arc::new(Self { recorder, tracer, sandbox, open_files, readers: watch::Sender::default() })
    }

    pub fn spawn(&self, owner: &Owner, [input, output, errors]: [Stdio; 3]) -> Result<Launcher> {
        let (socket, theirs) = UnixStream::pair()?;
        let theirs = theirs.into_std()?;
        theirs.set_nonblocking(false)?;
        // Only this thread starts programs, so no other inherits the socket.
        fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let (program, arguments) = self.sandbox.proof.split_first().context("no way to start proof")?;
        let mut launcher = Command::new(program);
        launcher.args(arguments).arg(role::LAUNCH).arg(theirs.as_raw_fd().to_string()).env_clear();
        let (pid, exit) = self.tracer.spawn(launcher.stdin(input).stdout(output).stderr(errors), owner.clone())?;
        let conditions = Conditions {
            is_time_virtual: self.tracer.has_virtual_time(),
            watches_writes: self.tracer.writes.is_some(),
            open_files: self.open_files,
        };
        Ok(Launcher { socket, running: Running { pid, exit }, conditions })
    }

    pub async fn start_piped(&self, owner: &Owner, launch: &Launch) -> Result<Piped> {
        let ((stdin, input), (output, stdout), (errors, stderr)) = (pipe()?, pipe()?, pipe()?);
        let running = self.spawn(owner, [stdin.into(), stdout.into(), stderr.into()])?.start(launch).await?;
        self.read(output::watch(self.recorder.clone(), owner.clone(), Receiver::from_owned_fd(errors)?, |_| {}));
        Ok(Piped { running, input: Sender::from_owned_fd(input)?, output: Receiver::from_owned_fd(output)? })
    }

    pub fn report_failed_start(&self, owner: &Owner, error: &anyhow::Error) {
        if !self.recorder.halted.is_cancelled() {
            self.recorder.event(EventKind::StartFailed { owner: owner.clone(), problem: format!("{error:#}") });
        }
    }

    /// Runs a task that must finish before the record is closed.
    pub fn read(&self, task: impl Future<Output = ()> + Send + 'static) {
        let reading = self.readers.subscribe();
        tokio::spawn(async move {
            task.await;
            drop(reading);
        });
    }

    pub async fn all_read(&self) {
        self.readers.closed().await;
    }
}

/// The reading and the writing end. They belong to the subject, which could not open `/dev/stdout` otherwise.
pub fn pipe() -> Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = std::io::pipe()?;
    std::os::unix::fs::fchown(&reader, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
    Ok((reader.into(), writer.into()))
}
