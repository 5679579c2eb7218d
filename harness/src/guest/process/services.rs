//! The user's own long-running programs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use regex::Regex;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::contract::layout::WORK;
use crate::contract::template::Scope;
use crate::contract::{Environment, EventKind, MAX_MESSAGE_BYTES, Owner, Service, Status};
use crate::guest::lock;
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::{Piped, Programs};
use crate::guest::record::output;
use crate::loopback;
use crate::plumbing::lines::Lines;

const PORT_POLL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Services(BTreeMap<String, Started>, ServicePorts);

/// The `ready.port` of each service that has got that far.
pub type ServicePorts = Arc<Mutex<BTreeMap<String, u16>>>;

/// A service, or the agent as a server.
pub struct Started {
    pub pid: Pid,
    input: Sender,
    waiter: Arc<Mutex<Option<Waiter>>>,
    ended: CancellationToken,
    /// The first process has ended, whatever became of its children.
    exited: CancellationToken,
    /// Once this is dropped, its end is no breakdown.
    wanted: Option<DropGuard>,
}

/// Someone who waits for the next line, or the next that matches.
struct Waiter(Option<Regex>, oneshot::Sender<String>);

impl Services {
    pub fn ports(&self) -> ServicePorts {
        self.1.clone()
    }

    /// Starts each in turn, and says whether all became ready.
    pub async fn start(
        &mut self,
        programs: &Arc<Programs>,
        services: &IndexMap<String, Service>,
        base: &Environment,
        scope: &mut Scope,
    ) -> bool {
        for (name, service) in services {
            let owner = Owner::Service(name.clone());
            if let Err(error) = self.start_one(programs, name, service, base, scope).await {
                programs.report_failed_start(&owner, &error);
                return false;
            }
        }
        true
    }

    async fn start_one(
        &mut self,
        programs: &Arc<Programs>,
        name: &str,
        service: &Service,
        base: &Environment,
        scope: &mut Scope,
    ) -> Result<()> {
        let environment = scope.apply_env(&service.env, base.clone())?;
        let launch = Launch {
            command: scope.render_command(&service.command)?,
            environment,
            folder: WORK.into(),
            terminal: false,
        };
        let pattern =
            service.ready.line.as_ref().map(|pattern| anyhow::Ok(Regex::new(&scope.render(pattern)?)?)).transpose()?;
        let started = Started::new(programs, Owner::Service(name.to_owned()), &launch).await?;
        let started = self.0.entry(name.to_owned()).or_insert(started);
        if pattern.is_some() {
            let line = started.next_line(pattern).await.context("it ended before a line matched `ready.line`")?;
            let document = serde_json::from_str(&line).unwrap_or_default();
            scope
                .capture(&service.ready.capture, &document)
                .map_err(|_| anyhow!("its ready line lacks a value for `ready.capture`"))?;
        }
        if let Some(port) = &service.ready.port {
            let port = scope.render(port)?.parse().context("`ready.port` is not a port")?;
            lock(&self.1).insert(name.to_owned(), port);
            ensure!(started.listens_on(port).await, "it ended before port {port} took a connection");
        }
        Ok(())
    }

    /// Sends a line, and gives the next one that the service prints.
    pub async fn send(&mut self, name: &str, line: &str) -> Option<String> {
        let service = self.0.get_mut(name)?;
        let reply = service.next_line(None);
        service.input.write_all(format!("{}\n", line.trim_end_matches('\n')).as_bytes()).await.ok()?;
        reply.await
    }

    /// Closes each service's input and asks it to end.
    pub fn dismiss(&mut self) {
        std::mem::take(&mut self.0).into_values().for_each(Started::dismiss);
    }
}

impl Started {
    pub async fn new(programs: &Programs, owner: Owner, launch: &Launch) -> Result<Self> {
        let piped = programs.start_piped(&owner, launch).await?;
        Ok(watch(programs, owner, piped))
    }

    /// Waits until the port takes a connection. False if the program ends first.
    pub fn listens_on(&self, port: u16) -> impl Future<Output = bool> + use<> {
        let ended = self.ended.clone();
        async move {
            while loopback::connect("localhost", port).await.is_err() {
                if ended.is_cancelled() {
                    return false;
                }
                tokio::time::sleep(PORT_POLL).await;
            }
            true
        }
    }

    /// Waits until the first process has ended, and a breakdown has been recorded.
    pub fn exit(&self) -> impl Future<Output = ()> + use<> {
        self.exited.clone().cancelled_owned()
    }

    /// From now on it may end with any status.
    pub fn excuse(&mut self) {
        self.wanted = None;
    }

    /// Closes its input, and asks it and its children to end.
    pub fn dismiss(self) {
        let _ = killpg(self.pid, Signal::SIGTERM);
    }

    /// Listens from the moment of the call, not of the first poll.
    pub fn next_line(&self, pattern: Option<Regex>) -> impl Future<Output = Option<String>> + use<> {
        let ((sender, line), ended) = (oneshot::channel(), self.ended.clone());
        *lock(&self.waiter) = Some(Waiter(pattern, sender));
        async move {
            tokio::select! { biased; line = line => line.ok(), () = ended.cancelled() => None }
        }
    }
}

fn watch(programs: &Programs, owner: Owner, Piped { running, input, output }: Piped) -> Started {
    let (waiter, ended, dismissed) = (Arc::new(Mutex::new(None)), CancellationToken::new(), CancellationToken::new());
    let has_exited = CancellationToken::new();
    let started = Started {
        pid: running.pid,
        input,
        waiter: waiter.clone(),
        ended: ended.clone(),
        exited: has_exited.clone(),
        wanted: Some(dismissed.clone().drop_guard()),
    };
    let (recorder, mut lines) = (programs.recorder.clone(), Lines::new(MAX_MESSAGE_BYTES));
    programs.read(async move {
        let on_line = |line: &[u8], is_whole: bool| {
            let (mut waiter, line) = (lock(&waiter), String::from_utf8_lossy(line));
            match waiter.take_if(|Waiter(pattern, _)| pattern.as_ref().is_none_or(|pattern| pattern.is_match(&line))) {
                Some(Waiter(_, sender)) if is_whole => drop(sender.send(line.into_owned())),
                Some(_) => recorder.limit("the bytes of one line from a service", MAX_MESSAGE_BYTES),
                None => {}
            }
        };
        let printed = output::watch(recorder.clone(), owner.clone(), output, |chunk| lines.feed(chunk, on_line));
        // A child may hold the output open. After a clean exit, that child is the service.
        let exited = async {
            let status = running.exit.await.unwrap_or(Status::Code(0));
            let is_early = status != Status::Code(0) && !dismissed.is_cancelled();
            let has_agent_crashed = owner == Owner::Agent && status.is_death(true);
            if (is_early || has_agent_crashed) && !recorder.halted.is_cancelled() {
                let when = if is_early { "before the scenario was over" } else { "as it shut down" };
                let problem = format!("{status} {when}");
                let broke = EventKind::Broke { owner: owner.clone(), problem };
                // Without the agent, nothing is left to judge.
                if owner == Owner::Agent {
                    recorder.halt(broke)
                } else {
                    recorder.event(broke);
                }
                // Lets its last line be read first.
                tokio::task::yield_now().await;
                ended.cancel();
            }
            has_exited.cancel();
        };
        tokio::join!(printed, exited);
        ended.cancel();
    });
    started
}
