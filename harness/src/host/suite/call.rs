//! A tool call as the suite spells it. Doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call_expect::CallExpect;
use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::values::{self, Captures};
use super::words::Repeat;
use crate::contract::{
    self, ApprovalAnswer, Arguments, ClientConduct, FreeForm, Matcher, Part, ServerFault, Span, ToolName,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The tool to call. A server's is written as `SERVER.TOOL`, whatever the agent names it, and one of the agent's
    /// own has no dot.
    tool: Located<String>,
    /// The arguments that the model sends. By default there are none.
    #[serde(default)]
    args: Located<FreeForm>,
    /// The exact text to send in place of `args`, which need not be valid JSON. The step holds if the agent tells the
    /// model something.
    #[serde(default)]
    raw_args: Located<Option<String>>,
    /// What the model says before the call, in the same answer. In `parallel`, only the first call can have it.
    #[serde(default)]
    pub text: Located<Option<String>>,
    /// What the model thinks before the call. It is sent in the API's own form for reasoning.
    #[serde(default)]
    pub reasoning: Located<Option<String>>,
    /// The way in which the server breaks at this call, in place of answering. The step holds if the agent tells the
    /// model something.
    #[serde(default)]
    server: Located<Option<ServerFault>>,
    /// What a scripted server answers: a text, a whole MCP result, or `{error: {code, message}}`. The default is a
    /// random word.
    #[serde(default)]
    result: Located<Option<Value>>,
    /// Checks on the call's result, and on what the server does meanwhile.
    #[serde(default)]
    pub expect: Located<CallExpect>,
    /// What the `direct` agent answers if the server asks it something during this call, and when it cancels the call.
    #[serde(default)]
    client: Located<Client>,
    /// Values to take from the server's structured result, or else from its text. Each has a JSONPath and a name for
    /// later templates.
    #[serde(default)]
    capture: Captures,
    /// The number of times that the model makes this call, one after another. The default is 1.
    #[serde(default)]
    pub repeat: Located<Repeat>,
    /// The question that the agent must ask on its terminal before it makes the call, and the user's answer.
    #[serde(default)]
    approval: Option<Located<Approval>>,
}

/// What the `direct` agent does as the client during one call.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Client {
    /// The content with which `direct` accepts the server's form, or else `decline` or `cancel`. The default is
    /// `agent.config.elicit`.
    elicit: Located<Option<Value>>,
    /// The text with which `direct` answers a sampling request.
    sample: Option<String>,
    /// The time after which `direct` cancels the call. The server then need not answer.
    cancel_after: Located<Option<Span>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Approval {
    /// A regex that matches the question on the agent's terminal. In an interactive scenario, the default is the
    /// profile's.
    #[serde(default)]
    question: Option<Located<String>>,
    /// The answer that the user gives.
    answer: ApprovalAnswer,
    /// The keys to type for that answer. The default is `y` or `n` and Enter, or in an interactive scenario the
    /// profile's keys.
    #[serde(default)]
    keys: Option<String>,
}

impl Call {
    pub fn lower(&self, participants: &Participants) -> Result<(contract::Call, Part), Mistake> {
        let expect = &*self.expect;
        let (tool, arguments) = self.tool_and_arguments(participants)?;
        let approval = self.approval.as_ref().map(|approval| lower_approval(approval, participants)).transpose()?;
        let mut call = contract::Call {
            tool,
            arguments,
            reasoning: self.reasoning.get(),
            text: self.text.get(),
            result: Default::default(),
            course: Default::default(),
            client: self.client_conduct(participants)?,
            blocked: *expect.blocked,
            approval,
            server_fault: *self.server,
            scripted_result: self.result.get(),
        };
        expect.status.require(expect.status.is_none(), "`status` is only for a `request`")?;
        expect.headers.require(!expect.headers.is_written(), "`headers` is only for a `request`")?;
        let server = call.server_tool().filter(|_| call.has_server_result());
        let mut part;
        (call.result, call.course, part) =
            expect.lower(&self.capture, server.map(|(name, _)| &participants.servers[name]))?;
        // An agent that detects a loop may answer in the tool's place.
        let must_run = !call.blocked
            && self.raw_args.is_none()
            && self.approval.is_none()
            && self.repeat.0 == contract::Rounds::ONCE;
        if let Some(probe) =
            participants.agent.probe_named(&self.tool).filter(|probe| must_run && !probe.contains.is_empty())
        {
            call.result.text.contains.extend(probe.contains.clone());
            part.checks.entry(Matcher::Contains).or_insert(self.tool.location().unwrap_or_default());
        }
        call.client.wants_progress = call.course.progress.is_some() && participants.is_direct;
        part.error |= self.is_scripted_error(&call, participants)?;

        let expects_error = part.error || part.takes_any_answer;
        if let ToolName::Own(_) = call.tool {
            self.expect
                .require(!expects_error, "`error` is seen at a server, so it needs a tool written as SERVER.TOOL")?;
            self.server.require(self.server.is_none(), "`server` needs a tool written as SERVER.TOOL")?;
        } else if !call.has_server_result() {
            let message = "a call that its server does not answer has no `error` and nothing to `capture`";
            self.tool.require(self.capture.is_empty() && !expects_error, message)?;
        }
        self.client.require(
            !self.client.is_written() || call.has_server_result(),
            "`client` needs a call that its server gets",
        )?;
        self.server.require(
            self.server.is_none() || !call.is_forbidden(),
            "a server cannot break at a call that must not reach it",
        )?;
        let part = Part {
            tool: Some(self.tool.get()),
            blocked: call.blocked,
            approval: call.approval.as_ref().map(|approval| approval.answer),
            server_fault: call.server_fault,
            has_raw_args: self.raw_args.is_some(),
            is_cancelled: call.client.cancel_after.is_some(),
            ..part
        };
        Ok((call, part))
    }

    fn client_conduct(&self, participants: &Participants) -> Result<ClientConduct, Mistake> {
        let Client { elicit, sample, cancel_after } = &*self.client;
        if self.client.is_written() {
            participants.require_direct(&self.client, "client")?;
        }
        let elicit = match &**elicit {
            None => None,
            Some(content @ Value::Object(_)) => Some(json!({ "action": "accept", "content": content })),
            Some(action) if action == "decline" || action == "cancel" => Some(json!({ "action": action })),
            Some(_) => {
                return Err(
                    elicit.mistake("`elicit` is a form's content, such as { name: Ada }, or `decline` or `cancel`")
                );
            }
        };
        Ok(ClientConduct {
            elicit,
            sample: sample.clone(),
            cancel_after: cancel_after.map(|span| span.0),
            wants_progress: false,
        })
    }

    /// Whether `result` stands for an error, which is then expected.
    fn is_scripted_error(&self, call: &contract::Call, participants: &Participants) -> Result<bool, Mistake> {
        let server = call.server_tool().map(|(server, tool)| (&participants.servers[server], tool));
        super::server::check_scripted_call(server, &self.tool, &self.result)
    }

    fn tool_and_arguments(&self, participants: &Participants) -> Result<(ToolName, Arguments), Mistake> {
        self.raw_args
            .require(self.raw_args.is_none() || !self.args.is_written(), "a call has `args` or `raw_args`, not both")?;
        let probe = participants.agent.probe_named(&self.tool);
        self.args.require(probe.is_none() || !self.args.is_written(), "the probe's arguments are in the profile")?;
        let probe = probe.map(|probe| contract::ToolTemplate { tool: probe.tool.clone(), args: probe.args.clone() });
        let neutral = probe.as_ref().or(participants.agent.tools.get(&*self.tool));
        let tool = match neutral {
            Some(own) => ToolName::Own(own.tool.clone()),
            None if self.tool.contains('.') => participants.server_tool(&self.tool)?,
            None => ToolName::Own(self.tool.get()),
        };
        let arguments = match (self.raw_args.get(), neutral) {
            (Some(text), _) => Arguments::Raw(text),
            (None, Some(own)) => Arguments::Neutral { given: self.args.get(), own: own.args.clone() },
            (None, None) => Arguments::Json(self.args.get()),
        };
        Ok((tool, arguments))
    }
}

fn lower_approval(approval: &Located<Approval>, participants: &Participants) -> Result<contract::Approval, Mistake> {
    approval.require(participants.has_terminal, "`approval` needs `agent.terminal: true` or `interactive: true`")?;
    let usual = participants.session.and_then(|session| session.approval.as_ref());
    let question = (approval.question.as_ref().or(usual.map(|usual| &usual.question)))
        .ok_or_else(|| approval.mistake("the key `question` is missing"))?;
    let keys = match approval.answer {
        ApprovalAnswer::Yes => usual.map_or("y\r", |usual| &usual.yes),
        ApprovalAnswer::No => usual.map_or("n\r", |usual| &usual.no),
        ApprovalAnswer::Nothing => "",
    };
    Ok(contract::Approval {
        question: values::regex(question)?,
        answer: approval.answer,
        keys: approval.keys.as_deref().unwrap_or(keys).to_owned(),
    })
}
