//! Starts the agent, as often as the script asks, and follows each run to its end.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::AsyncRead;
use tokio::net::unix::pipe::Receiver;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::launcher::Launch;
use super::output_checks::OutputChecks;
use super::passthrough;
use super::programs::{Programs, Running, pipe};
use super::serving::{AgentServer, ServerPlan};
use super::terminal::{self, Terminal};
use crate::contract::template::Scope;
use crate::contract::{Attachment, EventKind, Owner, Scenario, Side, Status};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::record::output;
use crate::guest::sensor::tracer::OWN_PROGRAM;

/// How long a process may outlive the agent, and a service its dismissal.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Agent {
    programs: Arc<Programs>,
    clock: Arc<Clock>,
    pub launch: Launch,
    /// If the agent is a server, `launch` is its client.
    server: Option<ServerPlan>,
    attachment: Option<Attachment>,
    /// Over all of its runs.
    stdout: Arc<Mutex<OutputChecks>>,
    stderr: Arc<Mutex<OutputChecks>>,
    both_streams: Arc<Mutex<OutputChecks>>,
}

/// What the agent's program is started for.
#[derive(Clone, Copy, PartialEq)]
enum Errand {
    Work,
    Login,
}

/// One run of the agent.
#[derive(Clone)]
pub struct AgentRun {
    main: MainProcess,
    pub terminal: Option<Terminal>,
    /// Set once the agent and all that it started have ended, and their output has been read.
    status: watch::Receiver<Option<Status>>,
}

/// What the script's signals go to.
#[derive(Clone)]
enum MainProcess {
    Command(Pid),
    Server(AgentServer),
}

impl AgentRun {
    pub async fn ended(&self) -> Option<Status> {
        self.status.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status)
    }

    pub fn has_ended(&self) -> bool {
        self.status.borrow().is_some()
    }

    pub fn signal(&self, signal: Signal) {
        match &self.main {
            // It may have ended by itself.
            MainProcess::Command(pid) => _ = kill(*pid, signal),
            MainProcess::Server(server) => server.signal(signal),
        }
    }
}

/// The ends of a run's standard output and standard error.
pub struct Printed {
    pub output: String,
    pub errors: String,
}

impl Agent {
    pub fn new(
        programs: &Arc<Programs>,
        clock: &Arc<Clock>,
        launch: Launch,
        scenario: &Scenario,
        scope: &Scope,
        attachment: Option<Attachment>,
    ) -> Result<Self> {
        let serve = scenario.agent.serve.as_ref();
        let server = serve
            .map(|serve| ServerPlan::new(serve, scenario.exit_within, scope))
            .transpose()
            .context("`agent.serve`")?;
        let checks =
            |side, expect| Arc::new(Mutex::new(OutputChecks::new(side, expect, scope, !scenario.laws.is_empty())));
        let (stdout, stderr) = (checks(Side::Output, &scenario.stdout), checks(Side::Stderr, &scenario.stderr));
        let both_streams =
            Arc::new(Mutex::new(OutputChecks::new(Side::BothStreams, &scenario.exit_message, scope, false)));
        Ok(Self {
            programs: programs.clone(),
            clock: clock.clone(),
            launch,
            server,
            attachment,
            stdout,
            stderr,
            both_streams,
        })
    }

    pub async fn start(&self, command: &[String]) -> Result<AgentRun> {
        self.start_with_prompt(command, None).await
    }

    /// A restart may have another command than the first run, and a new prompt.
    pub async fn start_with_prompt(&self, command: &[String], prompt: Option<String>) -> Result<AgentRun> {
        self.start_for(Errand::Work, command, prompt).await
    }

    /// Runs each command to its end. One that fails takes the place of the agent's run, and is given back.
    pub async fn log_in(&self, commands: &[Vec<String>]) -> Result<Option<AgentRun>> {
        for command in commands {
            let run = self.start_for(Errand::Login, command, None).await.context("`agent.login`")?;
            if run.ended().await != Some(Status::Code(0)) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    async fn start_for(&self, errand: Errand, command: &[String], prompt: Option<String>) -> Result<AgentRun> {
        let has_terminal = self.launch.terminal || errand == Errand::Login;
        [&self.stdout, &self.stderr].into_iter().for_each(|checks| lock(checks).begin_run());
        let (stdio, terminal, outputs): ([Stdio; 3], _, _) = if has_terminal {
            let window = if let Some(Attachment::Shell { window, .. }) = self.attachment { window } else { None };
            let (terminal, side) = Terminal::open(self.programs.recorder.clone(), window)?;
            if window.is_some() {
                tokio::spawn(terminal.clone().take_keys(Receiver::from_owned_fd(passthrough::input()?)?));
            }
            let read = self.read(terminal.clone(), Side::Output, Some(terminal.clone()));
            ([side.try_clone()?.into(), side.try_clone()?.into(), side.into()], Some(terminal), vec![read])
        } else {
            let ((output, stdout), (errors, stderr)) = (pipe()?, pipe()?);
            let read = [(output, Side::Output), (errors, Side::Stderr)].into_iter();
            let read = read
                .map(|(pipe, side)| Ok(self.read(Receiver::from_owned_fd(pipe)?, side, None)))
                .collect::<Result<_>>()?;
            let stdin = if self.attachment.is_some() { passthrough::input()?.into() } else { Stdio::null() };
            ([stdin, stdout.into(), stderr.into()], None, read)
        };
        let Launch { environment, folder, .. } = &self.launch;
        let mut launch = Launch {
            command: command.to_vec(),
            environment: environment.clone(),
            folder: folder.clone(),
            terminal: has_terminal,
        };
        if errand == Errand::Login {
            launch.environment.entry("TERM".into()).or_insert_with(|| "xterm".into());
        }
        if let (Some(variable), Some(prompt)) = (launch.environment.get_mut("PROOF_PROMPT"), prompt) {
            *variable = prompt;
        }
        let (main, running) = self.start_processes(errand, launch, stdio).await?;
        let server = if let MainProcess::Server(server) = &main { Some(server.clone()) } else { None };
        let ((ended, status), programs, clock) = (watch::channel(None), self.programs.clone(), self.clock.clone());
        self.programs.read(async move {
            let is_on = || !programs.recorder.halted.is_cancelled();
            let Some(running) = running.await else { return };
            let status = running.exit.await;
            if let Some(server) = &server {
                server.obey_signal(&programs).await;
            }
            let Some(status) = status.ok().filter(|_| is_on()) else { return };
            let _real_time = clock.hold();
            let is_agents_end = errand == Errand::Work || status != Status::Code(0);
            if is_agents_end {
                programs.recorder.event(EventKind::AgentExited { status });
            }
            if let Some(server) = server {
                server.stop(&programs, status).await;
            }
            end_orphans(&programs).await;
            for output in outputs {
                let _ = output.await;
            }
            if is_on() {
                if is_agents_end {
                    programs.recorder.event(EventKind::OrphansSought);
                }
                ended.send_replace(Some(status));
            }
        });
        Ok(AgentRun { main, terminal, status })
    }

    /// The future gives the process of `command`. A server may ask the model before it is ready, so nothing here waits for that.
    async fn start_processes(
        &self,
        errand: Errand,
        launch: Launch,
        stdio: [Stdio; 3],
    ) -> Result<(MainProcess, BoxFuture<'static, Option<Running>>)> {
        let programs = self.programs.clone();
        let Some(plan) = self.server.as_ref().filter(|_| errand == Errand::Work) else {
            let running = programs.spawn(&Owner::Agent, stdio)?.start(&launch).await?;
            return Ok((MainProcess::Command(running.pid), std::future::ready(Some(running)).boxed()));
        };
        let real_time = self.clock.hold();
        let (server, is_ready) = plan.start(&programs, &launch).await?;
        let client = async move {
            let (_real_time, recorder) = (real_time, &programs.recorder);
            recorder.halted.run_until_cancelled(is_ready).await.filter(|is_ready| *is_ready)?;
            let started = async { programs.spawn(&Owner::Agent, stdio)?.start(&launch).await }.await;
            let failed = |error| EventKind::StartFailed { owner: Owner::Agent, problem: format!("{error:#}") };
            started.map_err(|error| recorder.halt(failed(error))).ok()
        };
        Ok((MainProcess::Server(server), client.boxed()))
    }

    /// The answer comes once nothing holds the stream open.
    fn read(
        &self,
        stream: impl AsyncRead + Unpin + Send + 'static,
        side: Side,
        terminal: Option<Terminal>,
    ) -> oneshot::Receiver<()> {
        let checks = if side == Side::Stderr { self.stderr.clone() } else { self.stdout.clone() };
        let checks = [checks, self.both_streams.clone()];
        let (recorder, (done, is_read)) = (self.programs.recorder.clone(), oneshot::channel());
        let mut pass_on =
            self.attachment.as_ref().map(|to| passthrough::output(recorder.clone(), to, side == Side::Stderr));
        let mut line_ends = terminal.is_some().then(terminal::LineEnds::default);
        self.programs.read(async move {
            let sink = |chunk: &[u8]| {
                let as_on_pipe = line_ends.as_mut().map(|line_ends| line_ends.as_on_pipe(chunk));
                checks.iter().for_each(|checks| lock(checks).feed(as_on_pipe.as_deref().unwrap_or(chunk), &recorder));
                pass_on.iter_mut().for_each(|pass_on| pass_on(chunk));
            };
            output::watch(recorder.clone(), Owner::Agent, stream, sink).await;
            if let Some(terminal) = terminal {
                recorder.replace_tail(Owner::Agent, &terminal.text());
            }
            let _ = done.send(());
        });
        is_read
    }

    pub fn last_printed(&self) -> Printed {
        let [output, errors] = [&self.stdout, &self.stderr].map(|checks| lock(checks).last_printed());
        Printed { output, errors }
    }

    pub fn judge_output(&self, scope: &Scope, was_stopped: bool) {
        for checks in [&self.stdout, &self.stderr, &self.both_streams] {
            lock(checks).judge(scope, &self.programs.recorder, was_stopped);
        }
    }
}

async fn end_orphans(programs: &Programs) {
    let is_agents = |owner: &Owner| matches!(owner, Owner::Agent | Owner::Server(_));
    if timeout(GRACE, programs.tracer.gone(is_agents)).await.is_err() {
        let mut orphans = programs.tracer.processes(is_agents);
        // A relay stays only as long as its server, or whoever holds its input, and that is the one to name.
        if orphans.iter().any(|process| process.program != OWN_PROGRAM) {
            orphans.retain(|process| process.program != OWN_PROGRAM);
        }
        orphans.sort_by_key(|process| process.pid);
        for by in orphans {
            programs.recorder.event(EventKind::Orphan { by });
        }
        programs.tracer.kill(is_agents).await;
    }
}
