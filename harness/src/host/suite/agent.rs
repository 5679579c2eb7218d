//! The key `agent`, which is also what a profile holds. Doc comments here are what an editor shows.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::ready::Ready;
use super::source::Mistake;
use super::values;
use crate::contract::{
    self, CommandLine, DeferredTools, EnvChanges, FinalAnswer, FreeForm, Probe, Session, ToolTemplate,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// A built-in profile or a profile file, with `:MODE` for one of its modes. The keys beside this one override its own.
    #[serde(rename = "use")]
    pub profile: Option<String>,
    /// What reports call the agent, in place of the profile's file name.
    pub name: Option<String>,
    command: Located<CommandLine>,
    /// The agent is a long-lived server, and `command` is its client.
    serve: Option<Serve>,
    /// A command that goes on with the last conversation and a new `prompt`, for a `restart` step that has one.
    pub resume: Option<Located<CommandLine>>,
    /// A command that signs in to `server`. It is run first, on a terminal, for each server that has `oauth`.
    login: Option<Located<CommandLine>>,
    /// The most turns that the agent takes for one prompt. This describes the agent, and sets no limit.
    pub max_turns: Option<NonZeroU32>,
    pub env: Located<EnvChanges>,
    /// Files to write first, by path. `~/` is home; a relative path is in the working folder.
    #[schemars(with = "BTreeMap<String, FileSpelling>")]
    files: BTreeMap<String, String>,
    /// Free-form settings, which templates see as `config`.
    config: FreeForm,
    /// The `env`, `files` and `config` that keep the agent from calling home, and a `network` for what cannot be turned off.
    silence: FreeForm,
    /// `true` leaves `silence` out. It may be a template over `vars`.
    on_defaults: Option<String>,
    /// Named sets of these keys, such as a rule that denies a command. A scenario's `policy` lays them over the rest.
    pub policies: BTreeMap<String, FreeForm>,
    /// Where the agent starts, instead of the working folder.
    cwd: Option<String>,
    /// Run the agent on a terminal, as `approval`, `type`, `press` and `screen` need.
    terminal: bool,
    /// How to hold a session with the agent, for a scenario with `interactive: true`.
    pub interactive: Option<Interactive>,
    /// The agent's own tools by neutral names, such as `shell`. Their templates see the call's `args`.
    pub tools: BTreeMap<String, ToolTemplate>,
    /// One of its own tools that is safe to call. With this, it has no MCP unless `has` says so.
    pub probe: Option<Probe>,
    /// What else the agent has, for a scenario's `requires`.
    pub has: Vec<String>,
    /// What the agent would call a server's tool: a template over `server` and `tool`.
    tool_name: Option<String>,
    /// The tool through which the agent wants its final answer, or the JSON object that it wants it in.
    final_answer: Option<Located<FinalAnswer>>,
    deferred: Option<DeferredTools>,
    /// A request with a system or user message that matches one of these is never the script's.
    side_requests: Vec<Located<String>>,
    /// A request with a system or user message that matches one of these is the script's, even without tools.
    script_requests: Vec<Located<String>>,
}

/// A template, or a file to copy as it is.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "the loader turns a copy into a template; this type only describes both to editors")]
pub enum FileSpelling {
    Template(String),
    Copy { copy: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interactive {
    /// What starts a session.
    command: Located<CommandLine>,
    /// What starts a session that goes on with the last one, for a `restart` step that has a prompt.
    #[serde(default)]
    pub resume: Option<Located<CommandLine>>,
    /// A regex for the screen once the session takes a prompt.
    ready: Located<String>,
    /// The line that ends the session.
    quit: String,
    #[serde(default)]
    pub approval: Option<PermissionQuestion>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Serve {
    /// It gets the agent's environment, files and folder, and SIGTERM once the client has ended.
    command: Located<CommandLine>,
    /// When the client may start.
    ready: Located<Ready>,
}

impl Serve {
    fn lower(&self) -> Result<contract::Serve, Mistake> {
        let ready = self.ready.lower()?;
        self.ready.require(ready.port.is_some() || ready.line.is_some(), "`ready` needs a `port` or a `line`")?;
        self.ready.require(ready.capture.is_empty(), "`capture` is only for a service")?;
        Ok(contract::Serve { command: values::command(&self.command)?, ready })
    }
}

/// How the agent asks before it runs a tool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionQuestion {
    /// A regex for the question.
    pub question: Located<String>,
    /// The keys that accept.
    pub yes: String,
    /// The keys that refuse.
    pub no: String,
}

impl Agent {
    /// Whether it has what a scenario's `requires` names.
    pub fn meets(&self, requirement: &str) -> bool {
        let is_derived = match requirement {
            "interactive" => self.interactive.is_some(),
            "resume" => self.resume.is_some(),
            "probe" if self.probe.is_some() => true,
            "mcp" => self.probe.is_none(),
            "oauth" => self.login.is_some(),
            "interactive.resume" => self.interactive.as_ref().is_some_and(|session| session.resume.is_some()),
            _ => self.tools.contains_key(requirement),
        };
        is_derived || self.has.iter().any(|feature| feature == requirement)
    }

    /// The probe, if a call names that.
    pub fn probe_named(&self, tool: &str) -> Option<&Probe> {
        self.probe.as_ref().filter(|_| tool == "probe")
    }

    pub fn lower(&self, session: Option<&Interactive>) -> Result<contract::Agent, Mistake> {
        let command = values::command(session.map_or(&self.command, |session| &session.command))
            .map_err(|mistake| mistake.help("give `agent.command`, or `agent.use` with a profile from `proof list`"))?;
        let regexes = |patterns: &[Located<String>]| patterns.iter().map(values::regex).collect::<Result<_, _>>();
        let session = session
            .map(|session| values::regex(&session.ready).map(|ready| Session { ready, quit: session.quit.clone() }))
            .transpose()?;
        if let Some(form) = &self.final_answer {
            let says_something = form.tool.is_some() || form.argument.is_some() || !form.args.0.is_empty();
            form.require(says_something, "`final_answer` needs a `tool`, an `argument` or `args`")?;
        }
        Ok(contract::Agent {
            command,
            login: self.login.as_ref().map(values::command).transpose()?,
            env: values::environment(&self.env)?,
            files: self.files.clone(),
            config: self.config.clone(),
            cwd: self.cwd.clone(),
            terminal: self.terminal || session.is_some(),
            session,
            serve: self.serve.as_ref().map(Serve::lower).transpose()?,
            probe: self.probe.clone(),
            has_mcp: self.meets("mcp"),
            tool_name: self.tool_name.clone(),
            max_turns: self.max_turns.map(|turns| turns.get().into()),
            final_answer: self.final_answer.as_ref().map(Located::get),
            deferred: self.deferred.clone(),
            side_requests: regexes(&self.side_requests)?,
            script_requests: regexes(&self.script_requests)?,
        })
    }
}
