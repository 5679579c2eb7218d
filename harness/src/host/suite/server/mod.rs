//! The keys `servers` and `services`. Doc comments here are what an editor shows.

pub mod oauth;
mod scripted;

pub use scripted::check_scripted_call;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::ready::Ready;
use super::source::Mistake;
use super::values;
use crate::contract::{
    self, CommandLine, ConsentServer, EnvChanges, FreeForm, ScriptedServer, ServerAccess, ServerKind, ServerQuirk, Span,
};
use oauth::Oauth;
use scripted::{checked_quirks, offered_tool};

/// A long-running program, started before the agent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// The program that starts the service, and its arguments.
    command: Located<CommandLine>,
    /// Environment variables to set for the service. `null` removes one.
    env: Located<EnvChanges>,
    /// Files to write before any service starts, by path. Each is a template or a `copy`. `~/` is home, and a relative
    /// path is in the working folder.
    #[schemars(with = "BTreeMap<String, super::agent::FileSpelling>")]
    files: BTreeMap<String, String>,
    /// How proof knows that the service is ready, so that the next service or the agent may start.
    ready: Ready,
}

/// An MCP server: exactly one of `builtin`, `command` and `url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// One of the servers that are part of proof. A server has exactly one of `builtin`, `command` and `url`.
    builtin: Option<Builtin>,
    /// The program and arguments of a stdio server. It runs each time the agent starts it, with the environment that
    /// the agent gave it.
    command: Option<Located<CommandLine>>,
    /// The environment variables that the agent is told to give a stdio server.
    env: Located<EnvChanges>,
    /// The address of a Streamable HTTP server on loopback, which is usually one of the `services`.
    url: Option<Located<String>>,
    /// The headers that the agent is told to send to an HTTP server. With `oauth`, proof sends them in the agent's
    /// place.
    headers: Located<BTreeMap<String, String>>,
    /// Puts an HTTP server behind proof's own authorization server, so that the agent must sign in. `{}` is the usual
    /// sign-in.
    pub oauth: Option<Located<Oauth>>,
    /// The tools that the agent is configured to offer to the model. Without this filter, it is told to offer all of
    /// them.
    tools: Option<Vec<String>>,
    /// The server's tools that `tools` leaves out, for an agent that can be given only a deny list. Its profile reads
    /// them as `hidden_tools`. For a built-in server, proof works them out.
    hidden: Vec<String>,
    /// How the agent reaches a built-in server. The default is `stdio`.
    transport: Located<Option<Transport>>,
    /// The bearer token that a built-in HTTP server demands.
    token: Located<Option<String>>,
    /// The time that a built-in server takes to start. By default it starts at once.
    start_delay: Located<Option<Span>>,
    /// With `true`, the consent server asks the agent's user through MCP elicitation, and that answer decides in place
    /// of an `owner` step.
    elicit: Located<bool>,
    /// The tools of a scripted server, by name. Each is an MCP tool without its name, and `{}` is one with no
    /// parameters.
    offers: Located<IndexMap<String, Located<FreeForm>>>,
    /// Habits of real servers that a scripted server takes on. `proof list` shows them.
    quirks: Located<Vec<Located<ServerQuirk>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Builtin {
    /// The server takes requests for data, and its owner decides on each in an `owner` step.
    Consent,
    /// The server lists the tools under `offers`, and answers each call with that step's `result`.
    Scripted,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Transport {
    /// The agent starts the server as a process, and talks to it over standard input and output.
    Stdio,
    /// The agent connects to the server on loopback, over Streamable HTTP.
    Http,
}

impl Service {
    pub fn lower(&self) -> Result<contract::Service, Mistake> {
        Ok(contract::Service {
            command: values::command(&self.command)?,
            env: values::environment(&self.env)?,
            files: self.files.clone(),
            ready: self.ready.lower()?,
        })
    }
}

impl Server {
    pub fn lower(&self) -> Result<contract::Server, Mistake> {
        let mut server = contract::Server {
            kind: self.kind()?,
            env: values::environment(&self.env)?,
            headers: self.headers.get(),
            tools: self.tools.clone(),
            hidden: self.hidden.clone(),
            oauth: self.oauth.as_ref().map(|oauth| oauth.lower()).transpose()?,
        };
        let (is_builtin, is_http) = (self.builtin.is_some(), server.is_http());
        self.transport.require(self.transport.is_none() || is_builtin, "`transport` is only for a `builtin` server")?;
        self.start_delay
            .require(self.start_delay.is_none() || is_builtin, "`start_delay` is only for a `builtin` server")?;
        let is_scripted = matches!(self.builtin, Some(Builtin::Scripted));
        self.elicit.require(!*self.elicit || is_builtin && !is_scripted, "`elicit` is only for `builtin: consent`")?;
        self.offers.require(self.offers.is_empty() || is_scripted, "`offers` is only for `builtin: scripted`")?;
        self.quirks.require(self.quirks.is_empty() || is_scripted, "`quirks` is only for `builtin: scripted`")?;
        self.token.require(
            self.token.is_none() || is_builtin && is_http,
            "`token` is only for a `builtin` server with `transport: http`",
        )?;
        self.headers.require(self.headers.is_empty() || is_http, "`headers` is only for an HTTP server")?;
        self.env.require(self.env.0.is_empty() || !is_http, "`env` is only for a stdio server")?;
        if let Some(oauth) = &self.oauth {
            let help = "give it a `url`, or `transport: http` if it is built in";
            oauth.require(is_http, "`oauth` is only for an HTTP server").map_err(|mistake| mistake.help(help))?;
        }
        let known: Vec<&str> = match &server.kind {
            ServerKind::Consent(_) => ConsentServer::TOOLS.into(),
            ServerKind::Scripted(scripted) => scripted.tool_names().collect(),
            ServerKind::Command(_) | ServerKind::Url(_) => Vec::new(),
        };
        if let Some(shown) = &self.tools {
            server.hidden.extend(known.into_iter().map(str::to_owned).filter(|tool| !shown.contains(tool)));
        }
        Ok(server)
    }

    fn kind(&self) -> Result<ServerKind, Mistake> {
        let access = ServerAccess {
            is_http: *self.transport == Some(Transport::Http),
            token: self.token.get(),
            start_delay: self.start_delay.map_or(Duration::ZERO, |delay| delay.0),
        };
        match (&self.builtin, &self.command, &self.url) {
            (Some(Builtin::Consent), None, None) => {
                Ok(ServerKind::Consent(ConsentServer { access, elicit: *self.elicit }))
            }
            (Some(Builtin::Scripted), None, None) => {
                let tools =
                    self.offers.iter().map(|(name, keys)| offered_tool(name, keys)).collect::<Result<_, _>>()?;
                let quirks = checked_quirks(&self.quirks, access.is_http)?;
                Ok(ServerKind::Scripted(ScriptedServer { access, tools, quirks }))
            }
            (None, Some(command), None) => values::command(command).map(ServerKind::Command),
            (None, None, Some(url)) => {
                let is_plain_http = url.starts_with("http://") || url.starts_with("{{");
                url.require(is_plain_http, "`url` starts with http:// and names a service on loopback")?;
                Ok(ServerKind::Url(url.get()))
            }
            _ => Err(Mistake::new(
                "a server has exactly one of `builtin`, `command` and `url`; delete an inherited one with null",
            )),
        }
    }
}

fn quirks_clash<Quirk: Display>(earlier: &Quirk, later: &Located<Quirk>) -> Mistake {
    let mistake = later.mistake(format!("one server cannot have both `{earlier}` and `{}`", **later));
    mistake.help("give each a scenario or a server of its own")
}
