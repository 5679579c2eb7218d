//! The guest's end of each relay: starts the real server, and passes lines between the two.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use rmcp::ServiceExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};

use super::relay::{self, Greeting};
use super::{Backend, Tap, Wire};
use crate::contract::{MAX_MESSAGE_BYTES, Owner, Place, Sensor, Status};
use crate::guest::lock;
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::Piped;
use crate::guest::world::consent::Consent;
use crate::protocol::mcp::Party;
use crate::sys;

/// How long a server may take to end after the agent has killed its relay.
const KILL_AFTER: Duration = Duration::from_millis(500);

pub fn listen(tap: Arc<Tap>) -> Result<()> {
    let listener = std::os::unix::net::UnixListener::bind_addr(&relay::address()?)?;
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                // Whatever connects without a relay's greeting gets no server.
                Ok((stream, _)) => tap.programs.read({
                    let tap = tap.clone();
                    async move { drop(serve(&tap, stream).await) }
                }),
                Err(error) => return tap.programs.recorder.fault(Sensor::Tap, error),
            }
        }
    });
    Ok(())
}

struct Relay {
    from_agent: BufReader<OwnedReadHalf>,
    to_agent: OwnedWriteHalf,
    pid: i32,
}

impl Relay {
    async fn ended(pid: i32) {
        if let Ok(process) = sys::process::open(pid).map_err(Into::into).and_then(sys::pollable) {
            let _ = process.readable().await;
        }
    }
}

async fn serve(tap: &Tap, stream: UnixStream) -> Result<()> {
    let pid = stream.peer_cred()?.pid().context("no peer")?;
    let (from_agent, to_agent) = stream.into_split();
    let mut relay = Relay { from_agent: BufReader::new(from_agent), to_agent, pid };
    let mut line = Vec::new();
    (&mut relay.from_agent).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await?;
    let Greeting { server, environment, folder } = serde_json::from_slice(&line)?;
    let (target, wire) = (tap.servers.get(&server).context("no such server")?, tap.wire(&server));
    tap.programs.recorder.look_for_secrets(&line, Place::ServerEnv, &format!("the environment of the server {server}"));
    match &target.backend {
        Backend::Consent(consent) => serve_consent(consent.clone(), target.start_delay, &wire, relay).await,
        Backend::Command(command) => {
            let environment = tap.programs.sandbox.base_environment().into_iter().chain(environment).collect();
            let (owner, launch) =
                (Owner::Server(server), Launch { command: command.clone(), environment, folder, terminal: false });
            match tap.programs.start_piped(&owner, &launch).await {
                Ok(piped) => serve_command(piped, &wire, relay).await,
                Err(error) => tap.programs.report_failed_start(&owner, &error),
            }
        }
        Backend::Http(_) => {}
    }
    Ok(())
}

async fn serve_consent(consent: Consent, start_delay: Duration, wire: &Wire, relay: Relay) {
    let ((to_server, input), (output, from_server)) = (tokio::io::duplex(64 << 10), tokio::io::duplex(64 << 10));
    let server = tokio::spawn(async move {
        if !start_delay.is_zero() {
            tokio::time::sleep(start_delay).await;
        }
        if let Ok(running) = consent.serve((input, output)).await {
            let _ = running.waiting().await;
        }
    });
    let requests = async {
        pass_on(relay.from_agent, to_server, Party::Client, wire).await;
        Relay::ended(relay.pid).await;
        server.abort();
    };
    tokio::join!(requests, pass_on(BufReader::new(from_server), relay.to_agent, Party::Server, wire));
}

async fn serve_command(Piped { running, input, output }: Piped, wire: &Wire, relay: Relay) {
    let dismissed = AtomicBool::new(false);
    let requests = async {
        pass_on(relay.from_agent, input, Party::Client, wire).await;
        dismissed.store(true, Ordering::Relaxed);
    };
    let answers = async {
        let mut to_agent = relay.to_agent;
        pass_on(BufReader::new(output), &mut to_agent, Party::Server, wire).await;
        let was_dismissed = dismissed.load(Ordering::Relaxed);
        // The relay ends when the server does, as the agent expects of the process that it started.
        let status = running.exit.await.unwrap_or(Status::Code(0));
        if !was_dismissed && (status != Status::Code(0) || lock(&wire.conversation).has_open_requests()) {
            wire.broke(format!("{status} while the agent was using it"), "");
        }
    };
    let killed = async {
        Relay::ended(relay.pid).await;
        dismissed.store(true, Ordering::Relaxed);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            let _ = killpg(running.pid, signal);
            tokio::time::sleep(KILL_AFTER).await;
        }
        std::future::pending::<()>().await;
    };
    let answers_or_killed = async {
        tokio::select! { biased; () = answers => {}, () = killed => {} }
    };
    tokio::join!(biased; requests, answers_or_killed);
}

/// Reads to the end even when the other side has gone, so that no call goes unrecorded.
async fn pass_on(mut source: impl AsyncBufRead + Unpin, mut sink: impl AsyncWrite + Unpin, from: Party, wire: &Wire) {
    loop {
        let mut line = Vec::new();
        match (&mut source).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return,
            Ok(length) if length > MAX_MESSAGE_BYTES => return wire.too_large(),
            Ok(_) => wire.read(from, &line),
        }
        let _ = sink.write_all(&line).await;
    }
}
