//! The hosts outside the sandbox, answered from inside it, and the secrets that wait in files.

mod authority;
mod body;
mod carried;
mod connection;
mod content;
mod decoding;
mod escapes;
mod exchange;
mod expected;
mod har;
mod hosts;
mod model_hosts;
mod routes;
mod stubs;
mod switchboard;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use tokio::net::TcpListener;

use super::provider::Provider;
use crate::contract::template::Scope;
use crate::contract::{
    AUTHORITY_FILE, Content, Environment, EventKind, OutsideEvent, OutsidePlan, Sensor, Server, ServerKind,
};
use crate::guest::lock;
use crate::guest::process::programs::Programs;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::files::Planted;
use crate::guest::sensor::secret_files::SecretFiles;
use hosts::{HOSTS_PORT, Hosts};
use switchboard::Switchboard;

/// Each of these names the certificates that some family of clients trusts.
const TRUST_VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "DENO_CERT",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
/// For what is still in the kernel's buffers when the subject has ended, which can decode to the limit.
const LAST_REQUESTS: Duration = Duration::from_secs(60);

pub struct Outside {
    recorder: Arc<Recorder>,
    /// Set if the scenario inspects.
    hosts: Option<Arc<Hosts>>,
    secret_files: Option<Arc<SecretFiles>>,
}

/// What the outside needs of its scenario.
pub struct Surroundings<'a> {
    pub plan: &'a OutsidePlan,
    pub programs: &'a Arc<Programs>,
    pub provider: &'a Arc<Provider>,
    pub prompt: &'a str,
    pub scope: &'a Scope,
    pub planted: &'a mut Planted,
}

impl Outside {
    /// Before any program of the subject starts.
    pub async fn start(mut around: Surroundings<'_>) -> Result<Arc<Self>> {
        let (plan, recorder) = (around.plan, around.programs.recorder.clone());
        around.planted.file_globs.clone_from(&plan.file_globs);
        let switchboard = Arc::new(Switchboard::new(recorder.clone(), plan.inspect.then_some(HOSTS_PORT)));
        around.programs.tracer.set_connect_hook(switchboard.clone());
        let hosts = plan.inspect.then(|| prepare_hosts(&mut around)).transpose()?;
        if let Some(hosts) = &hosts {
            hosts.tasks.spawn(answer(hosts.clone(), hosts::listen()?, switchboard));
        }
        let secret_files = plant_secret_files(&mut around)?;
        Ok(Arc::new(Self { recorder, hosts, secret_files }))
    }

    /// Variables for the agent, the services and `run` steps.
    pub fn environment(&self) -> Environment {
        let names = TRUST_VARIABLES.into_iter().filter(|_| self.hosts.is_some());
        names.map(|name| (name.to_owned(), AUTHORITY_FILE.to_owned())).collect()
    }

    /// The servers with those variables among the ones that the agent is told to give them. It gives them few others.
    pub fn with_trust(&self, servers: &IndexMap<String, Server>) -> IndexMap<String, Server> {
        let mut servers = servers.clone();
        for server in servers.values_mut().filter(|server| matches!(server.kind, ServerKind::Command(_))) {
            for (name, value) in self.environment() {
                server.env.0.entry(name).or_insert(Some(value));
            }
        }
        servers
    }

    /// A server has answered a scripted call with this text.
    pub fn tool_result(&self, text: &str) {
        if let Some(hosts) = &self.hosts {
            lock(&hosts.conversation).add(Content::ToolResult, text);
        }
    }

    /// After every process has ended.
    pub async fn finish(&self) {
        if let Some(Err(error)) = self.secret_files.as_ref().map(|files| files.finish()) {
            self.recorder.fault(Sensor::Files, error);
        }
        let Some(hosts) = &self.hosts else { return };
        hosts.closing.cancel();
        hosts.tasks.close();
        match tokio::time::timeout(LAST_REQUESTS, hosts.tasks.wait()).await {
            Ok(()) => drop(self.recorder.event(EventKind::Outside(OutsideEvent::InspectionEnded))),
            Err(_) => self.recorder.fault(Sensor::Outside, "the last requests could not be read to their end"),
        }
    }
}

fn prepare_hosts(around: &mut Surroundings) -> Result<Arc<Hosts>> {
    let (plan, recorder) = (around.plan, &around.programs.recorder);
    let authority = authority::Authority::new().context("cannot make a certificate authority")?;
    around.planted.write(AUTHORITY_FILE.into(), authority.certificate_pem())?;
    let mut conversation = content::Conversation::default();
    if !conversation.add(Content::Prompt, around.prompt) && !around.prompt.is_empty() {
        recorder.event(EventKind::Outside(OutsideEvent::PromptUnsearchable));
    }
    Ok(Arc::new(Hosts {
        recorder: recorder.clone(),
        authority,
        stubs: stubs::Stubs::new(&plan.stubs, around.scope)?,
        model_hosts: model_hosts::ModelHosts::new(plan, around.provider.clone())?,
        expected: expected::ExpectedRequests::new(&plan.requests, around.scope)?,
        conversation: Mutex::new(conversation),
        tasks: Default::default(),
        closing: Default::default(),
    }))
}

async fn answer(hosts: Arc<Hosts>, listener: TcpListener, switchboard: Arc<Switchboard>) {
    let serve = |stream, stand_in, from_port| {
        // Whoever was not put through has connected to a port of loopback, and finds nothing there.
        if let Some(peer) = switchboard.take_caller(stand_in, from_port) {
            hosts.tasks.spawn(connection::serve(hosts.clone(), stream, peer, stand_in));
        }
    };
    if let Err(error) = hosts::accept_all(listener, &hosts.closing, serve).await {
        hosts.recorder.fault(Sensor::Outside, format!("cannot take a connection: {error}"));
    }
}

fn plant_secret_files(around: &mut Surroundings) -> Result<Option<Arc<SecretFiles>>> {
    let recorder = &around.programs.recorder;
    let secrets = around.plan.secrets.iter();
    let files: Vec<_> = secrets.filter_map(|(name, secret)| Some((name.as_str(), secret.file.as_deref()?))).collect();
    for (name, path) in &files {
        around.planted.write_secret(path.into(), name, &recorder.secrets.values[*name])?;
    }
    let watch = || SecretFiles::watch(recorder.clone(), files.iter().map(|(name, path)| (*name, path.as_ref())));
    (!files.is_empty()).then(watch).transpose()
}
