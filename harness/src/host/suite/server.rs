//! The keys `servers` and `services`. Doc comments here are what an editor shows.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::located::Located;
use super::source::Mistake;
use super::values::{self, Captures};
use crate::contract::{
    self, CommandLine, ConsentServer, EnvChanges, FreeForm, ScriptedServer, ServerAccess, ServerKind, Span, template,
};
use crate::protocol::mcp;

/// A long-running program, started before the agent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    command: Located<CommandLine>,
    env: Located<EnvChanges>,
    /// Files to write before any service starts, as under `agent.files`.
    #[schemars(with = "BTreeMap<String, super::agent::FileSpelling>")]
    files: BTreeMap<String, String>,
    ready: Ready,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Ready {
    /// Ready at the first line of standard output that matches this regex.
    line: Option<Located<String>>,
    /// Values to take from that line, which must be JSON.
    capture: Captures,
    /// Ready once this loopback port takes connections.
    port: Located<Option<String>>,
}

/// An MCP server: exactly one of `builtin`, `command` and `url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    builtin: Option<Builtin>,
    command: Option<Located<CommandLine>>,
    env: Located<EnvChanges>,
    /// A Streamable HTTP endpoint on loopback.
    url: Option<Located<String>>,
    /// What the agent is told to send to an HTTP server.
    headers: Located<BTreeMap<String, String>>,
    /// The filter that the agent is configured with.
    tools: Option<Vec<String>>,
    /// The tools that `tools` leaves out, for an agent whose filter is a deny list.
    hidden: Vec<String>,
    /// How the agent reaches a built-in server.
    transport: Located<Option<Transport>>,
    /// The bearer token that a built-in HTTP server demands.
    token: Located<Option<String>>,
    /// How long a built-in server takes to start.
    start_delay: Located<Option<Span>>,
    /// The consent server asks for consent through MCP elicitation.
    elicit: Located<bool>,
    /// A scripted server's tools by name. Each is an MCP tool without its name, and `{}` has no parameters.
    offers: Located<IndexMap<String, Located<FreeForm>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Builtin {
    /// An owner decides on each request for data.
    Consent,
    /// It lists `offers`, and answers each call with the step's `result`.
    Scripted,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Transport {
    Stdio,
    Http,
}

/// The keys of an MCP tool, but for its name.
const TOOL_KEYS: [&str; 8] =
    ["title", "description", "inputSchema", "outputSchema", "annotations", "icons", "execution", "_meta"];
/// A whole result that is not empty has one of these.
const RESULT_KEYS: [&str; 3] = ["content", "structuredContent", "isError"];
const RESULT_FORMS: &str = "write a text, {content: [{type: text, text: …}]} or {error: {code: -32603, message: …}}";

/// Holds a call and its `result` to its server, if it has one. Says whether that result is an error.
pub fn check_scripted_call(
    server_tool: Option<(&contract::Server, &str)>,
    tool: &Located<String>,
    result: &Located<Option<Value>>,
) -> Result<bool, Mistake> {
    let Some((ServerKind::Scripted(server), name)) = server_tool.map(|(server, name)| (&server.kind, name)) else {
        result.require(result.is_none(), "`result` needs a tool of a server with `builtin: scripted`")?;
        return Ok(false);
    };
    // What a template comes to is known only in the sandbox.
    let is_template = |text: &str| template::literal(text) != text;
    if !is_template(name) && !server.tool_names().any(|offered| offered == name || is_template(offered)) {
        return Err(tool.mistake(format!("its server's `offers` has no `{name}`")).suggest(name, server.tool_names()));
    }
    let malformed = |problem: &str| Err(result.mistake(problem).help(RESULT_FORMS));
    match &**result {
        None | Some(Value::String(_)) => Ok(false),
        Some(alone) if mcp::is_error_alone(alone) => {
            match alone["error"]["code"].is_i64() && alone["error"]["message"].is_string() {
                true => Ok(true),
                false => malformed("an `error` has a whole number as its `code`, and a text as its `message`"),
            }
        }
        Some(whole @ Value::Object(members)) => {
            match members.is_empty() || RESULT_KEYS.iter().any(|key| members.contains_key(*key)) {
                true => Ok(mcp::is_failure(whole)),
                false => malformed("a whole result has `content`, `structuredContent` or `isError`"),
            }
        }
        Some(Value::Array(_)) => malformed("a `result` is not a list; its parts go under `content`"),
        Some(_) => malformed("a `result` is not a number or a boolean; put it in quotes"),
    }
}

/// An entry of `offers` as its server lists it.
fn offered_tool(name: &str, keys: &Located<FreeForm>) -> Result<Value, Mistake> {
    keys.require(!keys.0.contains_key("name"), "a tool's name is its key in `offers`")?;
    if let Some(unknown) = keys.0.keys().find(|key| !TOOL_KEYS.contains(&key.as_str())) {
        return Err(keys.mistake(format!("an MCP tool has no key `{unknown}`")).suggest(unknown, TOOL_KEYS));
    }
    let mut tool = Map::from_iter([("name".to_owned(), name.into())]);
    tool.extend(keys.0.clone());
    tool.entry("inputSchema").or_insert_with(|| json!({ "type": "object", "properties": {} }));
    Ok(tool.into())
}

impl Service {
    pub fn lower(&self) -> Result<contract::Service, Mistake> {
        let Ready { line, capture, port } = &self.ready;
        capture.require(capture.is_empty() || line.is_some(), "`capture` needs a `line` to capture from")?;
        let is_port = |port: &String| port.contains("{{") || port.parse::<u16>().is_ok();
        port.require(port.iter().all(is_port), "a port is a number up to 65535")?;
        Ok(contract::Service {
            command: values::command(&self.command)?,
            env: values::environment(&self.env)?,
            files: self.files.clone(),
            ready: contract::Ready {
                line: line.as_ref().map(values::regex).transpose()?,
                capture: values::captures(capture)?,
                port: port.get(),
            },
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
        };
        let (is_builtin, is_http) = (self.builtin.is_some(), server.is_http());
        self.transport.require(self.transport.is_none() || is_builtin, "`transport` is only for a `builtin` server")?;
        self.start_delay
            .require(self.start_delay.is_none() || is_builtin, "`start_delay` is only for a `builtin` server")?;
        let is_scripted = matches!(self.builtin, Some(Builtin::Scripted));
        self.elicit.require(!*self.elicit || is_builtin && !is_scripted, "`elicit` is only for `builtin: consent`")?;
        self.offers.require(self.offers.is_empty() || is_scripted, "`offers` is only for `builtin: scripted`")?;
        self.token.require(
            self.token.is_none() || is_builtin && is_http,
            "`token` is only for a `builtin` server with `transport: http`",
        )?;
        self.headers.require(self.headers.is_empty() || is_http, "`headers` is only for an HTTP server")?;
        self.env.require(self.env.0.is_empty() || !is_http, "`env` is only for a stdio server")?;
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
                Ok(ServerKind::Scripted(ScriptedServer { access, tools }))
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
