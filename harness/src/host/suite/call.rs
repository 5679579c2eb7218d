//! A tool call as the suite spells it. Doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::values::{self, Captures, Matchers, TextExpect};
use super::words::Repeat;
use crate::contract::{self, ApprovalAnswer, Arguments, FreeForm, Matcher, Part, ResultExpect, ServerFault, ToolName};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// `SERVER.TOOL`, or a tool of the agent's own (no dot).
    tool: Located<String>,
    #[serde(default)]
    args: Located<FreeForm>,
    /// The arguments as this text, valid or not.
    #[serde(default)]
    raw_args: Located<Option<String>>,
    /// The model says this before the call, in the same answer.
    #[serde(default)]
    pub text: Located<Option<String>>,
    /// The model thinks this first, in the API's own form.
    #[serde(default)]
    pub reasoning: Located<Option<String>>,
    /// The server breaks at this call, in place of answering.
    #[serde(default)]
    server: Located<Option<ServerFault>>,
    /// What a scripted server answers: a text, a whole MCP result, or `{error: {code, message}}`.
    #[serde(default)]
    result: Located<Option<Value>>,
    #[serde(default)]
    expect: Located<CallExpect>,
    /// Values to take from the server's own result.
    #[serde(default)]
    capture: Captures,
    #[serde(default)]
    pub repeat: Located<Repeat>,
    /// The agent must ask on its terminal before it makes the call.
    #[serde(default)]
    approval: Option<Located<Approval>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallExpect {
    /// In the server's result, and in what the agent passed to the model.
    contains: Located<Vec<String>>,
    /// In no part of the server's result, and in nothing new that the agent passed to the model.
    lacks: Located<Vec<String>>,
    /// A regex for the server's result.
    matches: Option<Located<String>>,
    /// The server's `isError`.
    error: bool,
    /// The model makes the call whether or not it was offered, and the server must never see it. A tool of the
    /// agent's own must be offered, and must have no effect.
    blocked: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Approval {
    /// A regex for the question on the agent's terminal. In an interactive scenario, the profile's is the default.
    #[serde(default)]
    question: Option<Located<String>>,
    answer: ApprovalAnswer,
    /// What to type, if not `y` or `n` and Enter, or the profile's keys.
    #[serde(default)]
    keys: Option<String>,
}

pub fn result_expect(text: &TextExpect, capture: &Captures) -> Result<(ResultExpect, Matchers), Mistake> {
    let mut matchers = text.matchers();
    matchers.extend(capture.location().filter(|_| !capture.is_empty()).map(|at| (Matcher::Capture, at)));
    Ok((ResultExpect { text: text.lower()?, capture: values::captures(capture)? }, matchers))
}

impl Call {
    pub fn lower(&self, participants: &Participants) -> Result<(contract::Call, Part), Mistake> {
        let CallExpect { contains, lacks, matches, error, blocked } = &*self.expect;
        let text = TextExpect { contains: contains.clone(), lacks: lacks.clone(), matches: matches.clone() };
        let (mut result, mut checks) = result_expect(&text, &self.capture)?;
        // An agent that detects a loop may answer in the tool's place.
        let must_run =
            !blocked && self.raw_args.is_none() && self.approval.is_none() && self.repeat.0 == contract::Rounds::ONCE;
        if let Some(probe) =
            participants.agent.probe_named(&self.tool).filter(|probe| must_run && !probe.contains.is_empty())
        {
            result.text.contains.extend(probe.contains.clone());
            checks.entry(Matcher::Contains).or_insert(self.tool.location().unwrap_or_default());
        }
        let (tool, arguments) = self.tool_and_arguments(participants)?;
        let approval = self.approval.as_ref().map(|approval| lower_approval(approval, participants)).transpose()?;
        let call = contract::Call {
            tool,
            arguments,
            reasoning: self.reasoning.get(),
            text: self.text.get(),
            result,
            blocked: *blocked,
            approval,
            server_fault: *self.server,
            scripted_result: self.result.get(),
        };
        let error = &(*error || self.is_scripted_error(&call, participants)?);
        if let ToolName::Own(_) = call.tool {
            self.expect.require(!error, "`error` is seen at a server, so it needs a tool written as SERVER.TOOL")?;
            self.server.require(self.server.is_none(), "`server` needs a tool written as SERVER.TOOL")?;
        } else if !call.has_server_result() {
            let message = "a call that its server does not answer has no `error` and nothing to `capture`";
            self.tool.require(self.capture.is_empty() && !error, message)?;
        }
        self.server.require(
            self.server.is_none() || !call.is_forbidden(),
            "a server cannot break at a call that must not reach it",
        )?;
        let part = Part {
            tool: Some(self.tool.get()),
            blocked: *blocked,
            approval: call.approval.as_ref().map(|approval| approval.answer),
            error: *error,
            server_fault: call.server_fault,
            has_raw_args: self.raw_args.is_some(),
            checks,
        };
        Ok((call, part))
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
    let usual = participants.question;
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
