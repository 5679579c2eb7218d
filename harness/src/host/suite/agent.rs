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
    /// The profile that says how to run the agent: a built-in one or a file, with `:MODE` for one of its modes. The
    /// keys beside this one override the profile's.
    #[serde(rename = "use")]
    pub profile: Option<String>,
    /// The name that reports give the agent. The default is the profile's name.
    pub name: Option<String>,
    /// The program that starts the agent, and its arguments. No shell is involved, and standard input is empty.
    command: Located<CommandLine>,
    /// How to start an agent that is a long-lived server. `command` is then the client that sends it the prompt.
    serve: Option<Serve>,
    /// The command that goes on with the last conversation and a new `{{ prompt }}`. A `restart` step that has a prompt
    /// runs it.
    pub resume: Option<Located<CommandLine>>,
    /// The command that signs in to the server `{{ server }}`. It runs on a terminal before the agent starts, once for
    /// each server that has `oauth`.
    login: Option<Located<CommandLine>>,
    /// The most turns that the agent takes for one prompt. This describes the agent, and sets no limit.
    pub max_turns: Option<NonZeroU32>,
    /// Environment variables to set for the agent, which gets none of the host's. `null` removes one that proof would
    /// set.
    pub env: Located<EnvChanges>,
    /// Files to write before the agent starts, by path. Each is a template or a `copy`. `~/` is home, and a relative
    /// path is in the working folder.
    #[schemars(with = "BTreeMap<String, FileSpelling>")]
    files: BTreeMap<String, String>,
    /// Settings of any shape, which the profile's templates see as `config`. Each profile decides what they mean.
    config: FreeForm,
    /// The `env`, `files` and `config` that keep the agent from calling home, and a `network` that tolerates what
    /// cannot be turned off.
    silence: FreeForm,
    /// With `true`, `silence` is left out, so that the agent runs as it is shipped. The value may be a template over
    /// `vars`.
    on_defaults: Option<String>,
    /// Named sets of the agent's keys, such as a rule that denies a command. A scenario's `policy` lays them over the
    /// other keys.
    pub policies: BTreeMap<String, FreeForm>,
    /// The folder in which the agent starts. The default is the working folder.
    cwd: Option<String>,
    /// Whether the agent runs on a terminal, which `approval`, `type`, `press` and `screen` need. A terminal merges
    /// standard error into standard output.
    terminal: bool,
    /// How to hold an interactive session with the agent, for a scenario with `interactive: true`.
    pub interactive: Option<Interactive>,
    /// The agent's own tools under neutral names such as `shell`, so that one scenario can call that tool of any agent.
    /// Their templates see the step's `args`.
    pub tools: BTreeMap<String, ToolTemplate>,
    /// One of the agent's own tools that is safe to call many times, for an agent with no MCP. A step calls it as
    /// `probe`. If the agent has MCP too, say `has: [mcp]`.
    pub probe: Option<Probe>,
    /// Words for further things that the agent can do, which a scenario's `requires` can ask for.
    pub has: Vec<String>,
    /// A template for the name that the agent gives an MCP tool, over `server` and `tool`. A `blocked` call needs it if
    /// no other tool of that server is offered.
    tool_name: Option<String>,
    /// The form in which the agent wants its final answer, if that is a tool call or a JSON object and not a plain
    /// text.
    final_answer: Option<Located<FinalAnswer>>,
    /// How the model reaches tools that the agent hides behind a search or a loading tool. Such tools then count as
    /// offered.
    deferred: Option<DeferredTools>,
    /// Regexes that keep a request out of the script, such as one for a title. They are matched against its system and
    /// user messages.
    side_requests: Vec<Located<String>>,
    /// Regexes that make a request part of the script even if it offers no tools. They are matched against its system
    /// and user messages.
    script_requests: Vec<Located<String>>,
}

/// A template, or a file to copy as it is.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "the loader turns a copy into a template; this type only describes both to editors")]
pub enum FileSpelling {
    Template(String),
    Copy {
        /// A text file to copy as it is, with no templates. Its path starts at the suite or profile that names it.
        copy: String,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interactive {
    /// The command that starts a session.
    command: Located<CommandLine>,
    /// The command that starts a session which goes on with the last one. A `restart` step that has a prompt runs it.
    #[serde(default)]
    pub resume: Option<Located<CommandLine>>,
    /// A regex that matches the screen once the session takes a prompt.
    ready: Located<String>,
    /// The line that is typed to end the session.
    quit: String,
    /// How the session asks before it runs a tool. With this, a call's `approval` needs only its `answer`.
    #[serde(default)]
    pub approval: Option<PermissionQuestion>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Serve {
    /// The command that starts the server. It gets the agent's environment, files and folder, and SIGTERM once the
    /// client has ended.
    command: Located<CommandLine>,
    /// How proof knows that the server is ready, so that the client may start. It needs a `port` or a `line`.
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
    /// A regex that matches the agent's question on the screen.
    pub question: Located<String>,
    /// The keys to type to allow the call. `\r` is Enter.
    pub yes: String,
    /// The keys to type to refuse the call.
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
            side_requests: values::regexes(&self.side_requests)?,
            script_requests: values::regexes(&self.script_requests)?,
        })
    }
}
