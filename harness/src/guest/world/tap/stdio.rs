//! The guest's end of each relay: steps into the server's standard streams, and watches how it ends.

use std::fs::File;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::net::UnixStream as BlockingStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::unistd::Pid;
use rmcp::ServiceExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;

use super::connection::TappedConnection;
use super::ending::{self, Ending};
use super::filters::{Errors, Requests, Responses};
use super::pump::Pump;
use super::relay::{self, ERROR_BUFFER_BYTES, Greeting, Order};
use super::{Backend, Tap};
use crate::contract::{MAX_MESSAGE_BYTES, Owner, Place, Sensor, Status};
use crate::guest::record::output;
use crate::guest::world::consent::Consent;
use crate::guest::world::scripted::{self, Scripted};
use crate::sys;

/// As much as a pipe holds, so that what was written at once arrives at once.
const PIECE_BYTES: usize = 64 << 10;

pub fn listen(tap: Arc<Tap>) -> Result<()> {
    let listener = std::os::unix::net::UnixListener::bind_addr(&relay::address()?)?;
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => tap.programs.read(serve(tap.clone(), BufReader::new(stream))),
                Err(error) => return tap.programs.recorder.fault(Sensor::Tap, error),
            }
        }
    });
    Ok(())
}

async fn serve(tap: Arc<Tap>, mut stream: BufReader<UnixStream>) {
    let (recorder, mut line) = (&tap.programs.recorder, Vec::new());
    let _ = (&mut stream).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await;
    // Whatever connects without a relay's greeting gets no server.
    let Ok(greeting) = serde_json::from_slice::<Greeting>(&line) else { return };
    let Some(target) = tap.servers.get(&greeting.server) else { return };
    recorder.look_for_secrets(&line, Place::ServerEnv, &format!("the environment of the server {}", greeting.server));
    let served = async {
        let relay = Relay::adopt(&tap, stream, greeting)?;
        match &target.backend {
            Backend::Command(command) => relay.run_command(command).await,
            Backend::Consent(consent) => relay.stand_in_for(consent.clone(), target.start_delay).await,
            Backend::Scripted(server) => relay.dictate(server, target.start_delay).await,
            Backend::Http(_) => Ok(()),
        }
    };
    // The agent may kill a relay at any moment.
    let is_gone = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Errno::ESRCH | Errno::EBADF));
    if let Some(error) = served.await.err().filter(|error| !is_gone(error)) {
        recorder.fault(Sensor::Tap, error);
    }
}

struct Relay<'a> {
    tap: &'a Tap,
    stream: BufReader<UnixStream>,
    greeting: Greeting,
    pid: i32,
    exit: oneshot::Receiver<Status>,
    ending: Arc<Ending>,
    connection: Arc<TappedConnection>,
}

impl<'a> Relay<'a> {
    fn adopt(tap: &'a Tap, stream: BufReader<UnixStream>, greeting: Greeting) -> Result<Self> {
        let pid = stream.get_ref().peer_cred()?.pid().context("a relay has no process")?;
        let mut adopted = tap.programs.tracer.adopt(Pid::from_raw(pid), Owner::Server(greeting.server.clone()));
        let exit = std::mem::replace(&mut adopted.exit, oneshot::channel().1);
        let ending = Arc::new(Ending::new(Pid::from_raw(pid), adopted));
        Ok(Self { tap, stream, pid, exit, ending, connection: tap.connection(&greeting.server), greeting })
    }

    /// Steps into the three streams of a process that serves by itself.
    fn step_into_process(&self) -> Result<()> {
        let (programs, owner) = (&self.tap.programs, Owner::Server(self.greeting.server.clone()));
        let [input, output, errors] = self.greeting.far_ends.map(|descriptor| self.take(descriptor));
        self.step_in(input?, output?)?;
        let (watched, copy) = std::io::pipe()?;
        let pump =
            Pump { source: errors?, sink: self.take(libc::STDERR_FILENO)?.into(), piece_bytes: ERROR_BUFFER_BYTES };
        programs.read(pump.start(Errors(OwnedFd::from(copy).into()))?);
        programs.read(output::watch(
            programs.recorder.clone(),
            owner,
            Receiver::from_owned_fd(watched.into())?,
            |_| {},
        ));
        Ok(())
    }

    async fn run_command(mut self, command: &[String]) -> Result<()> {
        let (programs, owner) = (&self.tap.programs, Owner::Server(self.greeting.server.clone()));
        self.step_into_process()?;
        let (program, arguments) = command.split_first().context("a server has no command")?;
        let sandbox = programs.sandbox.base_environment();
        self.order(Order::Become { program: program.clone(), arguments: arguments.to_vec(), sandbox }).await?;
        // An exec closes the socket without a word.
        let mut problem = String::new();
        let _ = self.stream.read_to_string(&mut problem).await;
        if problem.is_empty() {
            self.judge_end().await;
        } else {
            programs.report_failed_start(&owner, &anyhow::anyhow!(problem));
        }
        self.ending.mark_judged();
        Ok(())
    }

    async fn dictate(mut self, server: &Arc<Scripted>, start_delay: Duration) -> Result<()> {
        self.step_into_process()?;
        self.ending.mark_judged();
        self.order(Order::TakeDictation).await?;
        let (input, process) = self.stream.get_mut().split();
        let serving = async {
            self.tap.sleep(start_delay).await;
            scripted::stdio::dictate(server, self.connection.result_source(), BufReader::new(input), process).await;
        };
        tokio::select! { () = serving => {}, _ = self.exit => {} }
        Ok(())
    }

    async fn judge_end(&mut self) {
        let status = (&mut self.exit).await.unwrap_or(Status::Code(0));
        let has_crashed = if status == Status::Code(0) {
            // It may have left a child to serve in its place.
            self.ending.output_read.cancelled().await;
            !self.ending.server_let_go() && self.connection.has_open_requests()
        } else {
            let _hold = self.tap.clock.hold();
            !self.ending.server_let_go() && !ending::is_agents_doing(status, self.greeting.parent).await
        };
        if has_crashed {
            self.connection.broke(format!("{status} while the agent was using it"), "");
        }
    }

    async fn stand_in_for(mut self, consent: Consent, start_delay: Duration) -> Result<()> {
        let ((input, to_server), (output, from_server)) = (in_process_channel()?, in_process_channel()?);
        self.step_in(to_server, from_server)?;
        self.ending.mark_judged();
        self.order(Order::StandIn).await?;
        let server = async {
            self.tap.sleep(start_delay).await;
            if let Ok(running) = consent.serve((input, output)).await {
                let _ = running.waiting().await;
            }
        };
        tokio::select! { () = server => {}, _ = self.exit => {} }
        self.ending.output_read.cancelled().await;
        Ok(())
    }

    /// Carries the messages between the agent and these ends of the server's input and output.
    fn step_in(&self, input: File, output: File) -> Result<()> {
        let (from_agent, to_agent) = (self.take(libc::STDIN_FILENO)?, Arc::new(self.take(libc::STDOUT_FILENO)?));
        let requests = Requests::new(self.connection.clone(), self.ending.clone(), Arc::downgrade(&to_agent));
        let responses = Responses::new(self.connection.clone(), self.ending.clone());
        let inward = Pump { source: from_agent, sink: input.into(), piece_bytes: PIECE_BYTES }.start(requests)?;
        let outward = Pump { source: output, sink: to_agent, piece_bytes: PIECE_BYTES }.start(responses)?;
        self.tap.programs.read(inward);
        self.tap.programs.read(outward);
        Ok(())
    }

    fn take(&self, descriptor: RawFd) -> Result<File> {
        Ok(sys::process::descriptor_of(self.pid, descriptor).context("cannot take a server's standard streams")?.into())
    }

    async fn order(&mut self, order: Order) -> Result<()> {
        let _ = self.stream.write_all(format!("{}\n", serde_json::to_string(&order)?).as_bytes()).await;
        Ok(())
    }
}

/// The built-in server's end, and the pump's.
fn in_process_channel() -> Result<(UnixStream, File)> {
    let (near, far) = BlockingStream::pair()?;
    near.set_nonblocking(true)?;
    Ok((UnixStream::from_std(near)?, OwnedFd::from(far).into()))
}
