//! The tap between the agent and its MCP servers. It passes bytes on untouched, and reads a copy first.

mod arguments;
mod body;
mod connection;
mod connection_log;
mod ending;
mod filters;
pub mod http;
mod ledger;
mod listings;
mod open_calls;
mod pump;
pub mod relay;
pub mod stdio;
mod tapped_server;

pub use ledger::Ledger;
pub use open_calls::{Course, Expected, Standing};

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::contract::layout::{MOCK_PORT, role};
use crate::contract::template::Scope;
use crate::contract::{Environment, Server, ServerKind};
use crate::guest::clock::Clock;
use crate::guest::process::programs::Programs;
use crate::guest::world::consent::{Consent, ConsentState};
use crate::guest::world::listener::Site;
use crate::guest::world::oauth::{Gate, Issuer};
use crate::guest::world::scripted::Scripted;
use connection::TappedConnection;
use tapped_server::TappedServer;

pub struct Tap {
    programs: Arc<Programs>,
    ledger: Arc<Ledger>,
    clock: Arc<Clock>,
    servers: BTreeMap<String, Target>,
}

struct Target {
    backend: Backend,
    /// A built-in server answers nothing before this time has passed.
    start_delay: Duration,
    server: Arc<TappedServer>,
    /// Set if the server is behind a sign-in.
    gate: Option<Gate>,
}

enum Backend {
    Command(Vec<String>),
    Consent(Consent),
    Scripted(Arc<Scripted>),
    Http(http::HttpProxy),
}

impl Backend {
    /// `token` is the one that a built-in server demands over HTTP.
    fn new(
        server: &Server,
        token: Option<String>,
        programs: &Programs,
        consent_state: &ConsentState,
        scope: &Scope,
    ) -> Result<Self> {
        Ok(match &server.kind {
            ServerKind::Command(command) => Self::Command(scope.render_command(command)?),
            ServerKind::Url(url) => Self::Http(http::HttpProxy::of_service(&scope.render(url)?)?),
            ServerKind::Consent(builtin) => {
                let consent = Consent { consent_state: consent_state.clone(), elicit: builtin.elicit };
                match server.is_http() {
                    true => Self::Http(http::HttpProxy::of_consent(consent, token)),
                    false => Self::Consent(consent),
                }
            }
            ServerKind::Scripted(plan) => {
                let scripted = Scripted::new(plan, scope, consent_state.clock.clone(), programs.recorder.clone())?;
                match server.is_http() {
                    true => Self::Http(http::HttpProxy::of_scripted(scripted, token)),
                    false => Self::Scripted(scripted),
                }
            }
        })
    }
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
            let builtin = server.access();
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
            let mut gate = None;
            if let Some(plan) = &server.oauth {
                let is_first = targets.values().all(|target: &Target| target.gate.is_none());
                let (path, clock) = (format!("{}{name}", http::PREFIX), consent_state.clock.clone());
                let issuer = Issuer::new(name, &path, plan, is_first, programs.recorder.clone(), clock);
                config["oauth"] = issuer.configuration();
                gate = Some(Gate::new(issuer, &std::mem::replace(&mut config["headers"], json!({})))?);
            }
            let backend = Backend::new(server, token, &programs, consent_state, scope)?;
            let server = Arc::new(TappedServer::new(name, matches!(server.kind, ServerKind::Scripted(_))));
            let start_delay = builtin.map_or(Duration::ZERO, |builtin| builtin.start_delay);
            targets.insert(name.clone(), Target { backend, start_delay, server, gate });
            configs.insert(name.clone(), config);
        }
        Ok((Arc::new(Self { programs, ledger, clock: consent_state.clock.clone(), servers: targets }), configs.into()))
    }

    pub fn issuers(&self) -> impl Iterator<Item = Arc<Issuer>> {
        self.servers.values().filter_map(|target| Some(target.gate.as_ref()?.issuer.clone()))
    }

    fn connection(&self, server: &str) -> Arc<TappedConnection> {
        TappedConnection::new(self.ledger.clone(), self.servers[server].server.clone())
    }

    /// Waits on the subject's clock.
    async fn sleep(&self, time: Duration) {
        if !time.is_zero() {
            self.clock.sleep(time).await;
        }
    }
}

impl Site for Tap {
    fn handle<'a>(self: Arc<Self>, head: &'a Parts, body: &'a Bytes) -> BoxFuture<'a, Option<Response>> {
        Box::pin(async move { http::serve(&self, head, body.clone()).await })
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
