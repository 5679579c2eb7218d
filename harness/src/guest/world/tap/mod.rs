//! The tap between the agent and its MCP servers. It passes bytes on untouched, and reads a copy first.

pub mod http;
mod ledger;
pub mod relay;
pub mod stdio;

pub use ledger::{Expected, Ledger, Listing};

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::contract::layout::{MOCK_PORT, role};
use crate::contract::template::Scope;
use crate::contract::{Environment, EventKind, MAX_MESSAGE_BYTES, Owner, Place, Sensor, Server, ServerKind};
use crate::guest::lock;
use crate::guest::process::programs::Programs;
use crate::guest::world::consent::{Consent, ConsentState};
use crate::protocol::mcp::{Conversation, Party};
use ledger::Account;

pub struct Tap {
    programs: Arc<Programs>,
    ledger: Arc<Ledger>,
    servers: BTreeMap<String, Target>,
}

struct Target {
    backend: Backend,
    /// A built-in server answers nothing before this time has passed.
    start_delay: Duration,
}

enum Backend {
    Command(Vec<String>),
    Consent(Consent),
    Http(http::Endpoint),
}

impl Tap {
    /// Gives the tap, and the servers as the agent is to be configured with them.
    pub fn new(
        programs: Arc<Programs>,
        ledger: Arc<Ledger>,
        consent_state: &ConsentState,
        servers: &IndexMap<String, Server>,
        scope: &Scope,
    ) -> Result<(Arc<Self>, Value)> {
        let (mut targets, mut configs) = (BTreeMap::new(), Map::new());
        for (name, server) in servers {
            let builtin = if let ServerKind::Consent(builtin) = &server.kind { Some(builtin) } else { None };
            let token =
                builtin.and_then(|builtin| builtin.token.as_ref()).map(|token| scope.render(token)).transpose()?;
            let mut config = match server.is_http() {
                true => http_config(name, server, token.as_deref(), scope)?,
                false => {
                    let arguments = [&programs.sandbox.proof[1..], &[role::TAP.to_owned(), name.clone()]].concat();
                    json!({ "command": programs.sandbox.proof[0], "args": arguments, "env": scope.apply_env(&server.env, Environment::new())? })
                }
            };
            if let Some(tools) = &server.tools {
                config["tools"] = scope.render_all(tools)?.into();
            }
            let backend = match &server.kind {
                ServerKind::Command(command) => Backend::Command(scope.render_command(command)?),
                ServerKind::Url(url) => Backend::Http(http::Endpoint::of_service(&scope.render(url)?)?),
                ServerKind::Consent(builtin) => {
                    let consent = Consent { consent_state: consent_state.clone(), elicit: builtin.elicit };
                    if builtin.is_http {
                        Backend::Http(http::Endpoint::of_consent(consent, token))
                    } else {
                        Backend::Consent(consent)
                    }
                }
            };
            let start_delay = builtin.map_or(Duration::ZERO, |builtin| builtin.start_delay);
            targets.insert(name.clone(), Target { backend, start_delay });
            configs.insert(name.clone(), config);
        }
        Ok((Arc::new(Self { programs, ledger, servers: targets }), configs.into()))
    }

    fn wire(&self, server: &str) -> Arc<Wire> {
        let account = Account { ledger: self.ledger.clone(), server: server.to_owned() };
        Arc::new(Wire {
            programs: self.programs.clone(),
            server: server.to_owned(),
            conversation: Mutex::new(Conversation::new(account)),
        })
    }
}

fn http_config(name: &str, server: &Server, token: Option<&str>, scope: &Scope) -> Result<Value> {
    let mut headers = scope.render_json(&json!(server.headers))?;
    if let Some(token) = token.filter(|_| !server.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")))
    {
        headers["Authorization"] = format!("Bearer {token}").into();
    }
    // A captured number would otherwise keep its type.
    let values = headers.as_object_mut().into_iter().flat_map(|headers| headers.values_mut());
    values.filter(|value| !value.is_string()).for_each(|value| *value = value.to_string().into());
    Ok(json!({ "url": format!("http://127.0.0.1:{MOCK_PORT}{}{name}", http::PREFIX), "headers": headers }))
}

/// One connection to one server.
struct Wire {
    programs: Arc<Programs>,
    server: String,
    conversation: Mutex<Conversation<Account>>,
}

impl Wire {
    /// Reads a message before it is passed on.
    fn read(&self, from: Party, message: &[u8]) {
        let recorder = &self.programs.recorder;
        if from == Party::Client {
            self.look_for_secrets(message);
        }
        recorder.transcribe(|| {
            let body =
                serde_json::from_slice(message).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(message)));
            json!({ if from == Party::Client { "to_server" } else { "from_server" }: self.server, "message": body })
        });
        match (lock(&self.conversation).read(from, message), from) {
            (false, Party::Server) => {
                self.broke("wrote something that is not JSON-RPC".to_owned(), &String::from_utf8_lossy(message))
            }
            // A more lenient parser than ours could find a call in this.
            (false, Party::Client) if memchr::memmem::find(message, b"tools").is_some() => {
                recorder.fault(
                    Sensor::Tap,
                    format!("the agent sent {} a message about tools that is not JSON-RPC", self.server),
                );
            }
            _ => {}
        }
    }

    fn look_for_secrets(&self, sent: &[u8]) {
        self.programs.recorder.look_for_secrets(
            sent,
            Place::ServerCalls,
            &format!("a message to the server {}", self.server),
        );
    }

    fn too_large(&self) {
        self.programs.recorder.limit("the bytes of one MCP message", MAX_MESSAGE_BYTES);
    }

    fn broke(&self, problem: String, detail: &str) {
        if !self.programs.recorder.halted.is_cancelled() {
            self.programs
                .recorder
                .event_with(EventKind::Broke { owner: Owner::Server(self.server.clone()), problem }, detail);
        }
    }
}
