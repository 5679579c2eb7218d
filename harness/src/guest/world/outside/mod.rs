//! The hosts outside the sandbox, answered from inside it.

mod authority;
mod body;
mod caller;
mod carried;
mod connection;
mod conversation;
mod early_sends;
mod exchange;
mod expected;
mod har;
mod hosts;
mod http;
mod model_hosts;
mod routes;
mod stubs;
mod switchboard;
mod trust;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::provider::Provider;
use crate::contract::template::Scope;
use crate::contract::{AUTHORITY_FILE, Content, EventKind, OutsideEvent, OutsidePlan, Sensor};
use crate::guest::clock::Clock;
use crate::guest::lock;
use crate::guest::process::programs::Programs;
use crate::guest::process::services::ServicePorts;
use crate::guest::sensor::files::Planted;
use conversation::ConversationTexts;
use hosts::{HOSTS_PORT, Hosts};
use switchboard::Switchboard;
pub use trust::Trust;

/// For what is still in the kernel's buffers when the subject has ended, which can decode to the limit.
const LAST_REQUESTS: Duration = Duration::from_secs(60);

pub struct Outside {
    /// Set if the scenario inspects.
    hosts: Option<Arc<Hosts>>,
}

/// What the outside needs of its scenario.
pub struct Surroundings<'a> {
    pub plan: &'a OutsidePlan,
    pub programs: &'a Arc<Programs>,
    pub provider: &'a Arc<Provider>,
    pub prompt: &'a str,
    pub scope: &'a Scope,
    pub planted: &'a mut Planted,
    pub clock: &'a Arc<Clock>,
    pub service_ports: ServicePorts,
}

impl Outside {
    /// Before any program of the subject starts.
    pub async fn start(mut around: Surroundings<'_>) -> Result<Arc<Self>> {
        let (plan, recorder) = (around.plan, around.programs.recorder.clone());
        let switchboard = Arc::new(Switchboard::new(recorder, plan.inspect.then_some(HOSTS_PORT)));
        around.programs.tracer.set_connect_hook(switchboard.clone());
        let hosts = plan.inspect.then(|| prepare_hosts(&mut around)).transpose()?;
        if let Some(hosts) = &hosts {
            hosts.tasks.spawn(answer(hosts.clone(), hosts::listen()?, switchboard));
        }
        Ok(Arc::new(Self { hosts }))
    }

    pub fn trust(&self) -> Trust {
        Trust { has_authority: self.hosts.is_some() }
    }

    /// The model has made a call. If the tool is the agent's own, proof learns its result only when the model is told.
    pub fn call_made(&self, arguments: &str, is_agents_own: bool) {
        self.tell_conversation(|conversation| conversation.add_arguments(arguments));
        if is_agents_own {
            self.tell_conversation(ConversationTexts::await_result);
        }
    }

    /// A server has answered a scripted call with this text.
    pub fn tool_result(&self, text: &str) {
        self.tell_conversation(|conversation| _ = conversation.add(Content::ToolResult, text));
    }

    /// Once for each call of a tool of the agent's own, with what the model was told.
    pub fn own_call_returned(&self, result: &str) {
        self.tool_result(result);
        self.tell_conversation(ConversationTexts::stop_awaiting_result);
        self.hosts.iter().for_each(|hosts| hosts.early_sends.search_again(&hosts.search));
    }

    fn tell_conversation(&self, tell: impl FnOnce(&mut ConversationTexts)) {
        if let Some(hosts) = &self.hosts {
            tell(&mut lock(&hosts.search.conversation));
        }
    }

    /// After every process has ended.
    pub async fn finish(&self) {
        let Some(hosts) = &self.hosts else { return };
        hosts.closing.cancel();
        hosts.tasks.close();
        match tokio::time::timeout(LAST_REQUESTS, hosts.tasks.wait()).await {
            Ok(()) => drop(hosts.recorder.event(EventKind::Outside(OutsideEvent::InspectionEnded))),
            Err(_) => hosts.recorder.fault(Sensor::Outside, "the last requests could not be read to their end"),
        }
    }
}

fn prepare_hosts(around: &mut Surroundings) -> Result<Arc<Hosts>> {
    let (plan, recorder) = (around.plan, &around.programs.recorder);
    let authority = authority::Authority::new().context("cannot make a certificate authority")?;
    around.planted.write(AUTHORITY_FILE.into(), authority.certificate_pem())?;
    let mut conversation = ConversationTexts::default();
    if !conversation.add(Content::Prompt, around.prompt) && !around.prompt.is_empty() {
        recorder.event(EventKind::Outside(OutsideEvent::PromptUnsearchable));
    }
    Ok(Arc::new(Hosts {
        recorder: recorder.clone(),
        authority,
        stubs: stubs::Stubs::new(&plan.stubs, around.scope, around.clock.clone(), around.service_ports.clone())?,
        model_hosts: model_hosts::ModelHosts::new(plan, around.provider.clone())?,
        expected: expected::ExpectedRequests::new(&plan.requests, around.scope, recorder)?,
        search: carried::CarriedSearch { recorder: recorder.clone(), conversation: conversation.into() },
        early_sends: Default::default(),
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
