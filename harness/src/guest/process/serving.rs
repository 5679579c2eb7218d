//! The agent as a long-lived server: it starts before its client, and is stopped after it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join;
use nix::sys::signal::{Signal, kill};
use regex::Regex;

use super::launcher::Launch;
use super::programs::Programs;
use super::services::Started;
use crate::contract::template::Scope;
use crate::contract::{EventKind, Hint, HintTopic, Owner, Serve, Status, shown_time};
use crate::guest::lock;

/// How long the server has to shut down, before the usual wait for orphans begins.
const TIME_TO_SHUT_DOWN: Duration = Duration::from_secs(8);

/// How long it may outlive its client after a signal from the script, unless `exit_within` allows more.
const TIME_TO_OBEY: Duration = Duration::from_secs(10);

/// A dying server's sockets close before its status is known, so its client can end first.
const TIME_FOR_A_CRASH_TO_SHOW: Duration = Duration::from_millis(200);

/// `agent.serve`, with its templates rendered.
pub struct ServerPlan {
    command: Vec<String>,
    line: Option<Regex>,
    port: Option<u16>,
    /// How long it may take to obey a signal from the script.
    time_to_obey: Duration,
}

/// The server of one run of the agent, until it is stopped.
#[derive(Clone)]
pub struct AgentServer {
    state: Arc<Mutex<State>>,
    time_to_obey: Duration,
}

struct State {
    started: Option<Started>,
    /// The script's.
    signal: Option<Signal>,
}

impl ServerPlan {
    pub fn new(Serve { command, ready }: &Serve, exit_within: Option<Duration>, scope: &Scope) -> Result<Self> {
        let line = ready.line.as_ref().map(|pattern| anyhow::Ok(Regex::new(&scope.render(pattern)?)?));
        let port = ready.port.as_ref().map(|port| scope.render(port)?.parse().context("`ready.port` is not a port"));
        let time_to_obey = exit_within.unwrap_or_default().max(TIME_TO_OBEY);
        Ok(Self {
            command: scope.render_command(command)?,
            line: line.transpose()?,
            port: port.transpose()?,
            time_to_obey,
        })
    }

    /// Starts it with the client's environment and folder. The future says whether it became ready.
    pub async fn start(
        &self,
        programs: &Programs,
        client: &Launch,
    ) -> Result<(AgentServer, impl Future<Output = bool> + use<>)> {
        let Launch { environment, folder, .. } = client;
        let launch = Launch {
            command: self.command.clone(),
            environment: environment.clone(),
            folder: folder.clone(),
            terminal: false,
        };
        let started = Started::new(programs, Owner::Agent, &launch).await.context("`agent.serve.command`")?;
        let line = self.line.clone().map(|pattern| started.next_line(Some(pattern)));
        let port = self.port.map(|port| started.listens_on(port));
        let recorder = programs.recorder.clone();
        let cause =
            "the agent's server never became ready. Name the port that it listens on, or a line of its standard output";
        recorder.hint(HintTopic::Serve, Some(Hint::new(cause, "serve: { ready: { port: PORT } }")));
        let is_ready = async move {
            let has_line = if let Some(line) = line { line.await.is_some() } else { true };
            let is_ready = has_line && if let Some(port) = port { port.await } else { true };
            match is_ready {
                true => recorder.hint(HintTopic::Serve, None),
                false => recorder
                    .halt(EventKind::Broke { owner: Owner::Agent, problem: "ended before it was ready".to_owned() }),
            }
            is_ready
        };
        let state = Arc::new(Mutex::new(State { started: Some(started), signal: None }));
        Ok((AgentServer { state, time_to_obey: self.time_to_obey }, is_ready))
    }
}

impl AgentServer {
    /// After a signal from the script, it must end by itself.
    pub fn signal(&self, signal: Signal) {
        let mut state = lock(&self.state);
        state.signal = Some(signal);
        if let Some(started) = &mut state.started {
            started.excuse();
            let _ = kill(started.pid, signal);
        }
    }

    /// Waits for a server that the script has signalled. A second signal would hide a hang, or a child that it leaves.
    pub async fn obey_signal(&self, programs: &Programs) {
        let (signal, started) = match &mut *lock(&self.state) {
            State { signal: Some(signal), started } => (*signal, started.take()),
            State { signal: None, .. } => return,
        };
        let Some(started) = started else { return };
        let (recorder, exit) = (&programs.recorder, tokio::time::timeout(self.time_to_obey, started.exit()));
        if let Some(Err(_)) = recorder.halted.run_until_cancelled(exit).await {
            let problem =
                format!("was still running {} after {signal}", shown_time(self.time_to_obey.as_millis() as u64));
            recorder.halt(EventKind::Broke { owner: Owner::Agent, problem });
        }
    }

    pub async fn stop(&self, programs: &Programs, client: Status) {
        if client != Status::Code(0) {
            tokio::time::sleep(TIME_FOR_A_CRASH_TO_SHOW).await;
        }
        let Some(started) = lock(&self.state).started.take() else { return };
        let gone = join(started.exit(), programs.tracer.gone(|owner| *owner == Owner::Agent));
        started.dismiss();
        let _ = tokio::time::timeout(TIME_TO_SHUT_DOWN, gone).await;
    }
}
