//! Turns a step's call into the call that a model would make to the waiting request, if one could.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::player::Player;
use crate::contract::{Arguments, Call, Obstacle, StepId, ToolName};
use crate::guest::model::possible;
use crate::guest::world::tap::{Expected, Standing};
use crate::protocol::model::{Answer, Tool, ToolCall, ToolKind};

pub struct ModelCall<'a> {
    /// Its place in its step.
    pub part: usize,
    pub call: &'a Call,
    /// As it goes to the agent.
    pub sent: ToolCall,
    /// What the tool is to get, unless the arguments are raw.
    pub arguments: Option<Value>,
    scripted_result: Option<Value>,
    /// The laws let an agent round an integer that JavaScript cannot hold.
    may_round: bool,
}

/// Why no model could make a call, and what the terminal shows of that.
pub type Hindrance = (Obstacle, String);

/// With each integer past 2^53 as a float, which is equal to whatever it rounds to.
fn rounded(value: Value) -> Value {
    const MAX_EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Array(items) => items.into_iter().map(rounded).collect(),
        Value::Object(members) => members.into_iter().map(|(key, member)| (key, rounded(member))).collect(),
        other => other.as_f64().filter(|number| number.abs() >= MAX_EXACT).map_or(other, Value::from),
    }
}

impl ModelCall<'_> {
    /// What the tap is to look out for. It sees no call to a tool of the agent's own.
    pub fn expected(&self, step: StepId) -> Option<Expected> {
        let (server, tool) = self.call.server_tool()?;
        Some(Expected {
            part: step.part(self.part),
            server: server.to_owned(),
            tool: tool.to_owned(),
            arguments: self
                .arguments
                .clone()
                .map(|arguments| if self.may_round { rounded(arguments) } else { arguments }),
            standing: if self.call.is_forbidden() { Standing::Forbidden } else { Standing::Due },
            fault: self.call.server_fault,
            is_to_be_cancelled: self.call.client.cancel_after.is_some(),
            scripted_result: self.scripted_result.clone(),
        })
    }
}

impl Player<'_, '_> {
    /// The calls from `first` on that the waiting request can get in one answer, each with its place.
    pub fn next_batch<'a>(&self, calls: &'a [Call], first: usize) -> impl Iterator<Item = (usize, &'a Call)> + use<'a> {
        let is_one_at_a_time = self.dialogue.waiting().is_some_and(|waiting| waiting.request.choice.is_one_at_a_time);
        calls.iter().enumerate().skip(first).take(if is_one_at_a_time { 1 } else { calls.len() })
    }

    pub fn answer_of(&self, calls: &[ModelCall]) -> Result<Answer> {
        let first = calls.first().context("an answer has no call")?.call;
        let answer = Answer::of_calls(calls.iter().map(|call| call.sent.clone()).collect());
        self.prefaced(answer, &first.reasoning, &first.text)
    }

    /// An error is a template that could not be rendered.
    pub fn model_call<'a>(&self, part: usize, call: &'a Call) -> Result<Result<ModelCall<'a>, Hindrance>> {
        let (offer, request) = (&self.dialogue.offer, &self.dialogue.waiting().context("no request waits")?.request);
        let hindered = |obstacle| Ok(Err((obstacle, offer.describe())));
        let tool = match self.tool_for(call)? {
            Ok(tool) => tool,
            Err(obstacle) => return hindered(obstacle),
        };
        let (text, arguments) = self.arguments_of(call)?;
        let is_hidden = offer.is_deferred(&tool) || offer.find(&call.tool).is_none();
        let is_in_request = request.tools.contains(&tool);
        let direct = ToolCall::new(tool, text);
        let dispatched = if is_hidden { self.dispatched(&direct)? } else { None };
        if dispatched.is_none() && !call.blocked {
            if !is_in_request {
                return hindered(Obstacle::NotLoaded);
            }
            if let Some(name) = self.unoffered_parameter(call, &direct.tool, arguments.as_ref()) {
                let detail = format!("`{name}` is not in the schema that the agent offered: {}", direct.tool.schema);
                return Ok(Err((Obstacle::ParameterNotOffered, detail)));
            }
        }
        let sent = dispatched.unwrap_or(direct);
        if !call.blocked && !possible::is_callable(request, &sent.tool.name) {
            return hindered(Obstacle::Forbidden);
        }
        let scripted_result = call.scripted_result.as_ref().map(|result| self.scope.render_json(result)).transpose()?;
        Ok(Ok(ModelCall { part, call, sent, arguments, scripted_result, may_round: self.dialogue.laws.is_on() }))
    }

    /// As the model writes them, and as a value unless they are raw.
    fn arguments_of(&self, call: &Call) -> Result<(String, Option<Value>)> {
        let value = match &call.arguments {
            Arguments::Raw(text) => return Ok((self.scope.render(text)?, None)),
            Arguments::Json(given) => self.scope.render_json(&json!(given))?,
            Arguments::Neutral { given, own } => {
                self.scope.with([("args", self.scope.render_json(&json!(given))?)]).render_json(&json!(own))?
            }
        };
        Ok((value.to_string(), Some(value)))
    }

    fn unoffered_parameter(&self, call: &Call, offered: &Tool, arguments: Option<&Value>) -> Option<String> {
        let (server, name) = call.server_tool().filter(|_| offered.kind == ToolKind::Function)?;
        let listed = self.dialogue.offer.listed(server, name)?;
        possible::unoffered_parameter(arguments?, &listed.schema, &offered.schema).cloned()
    }

    fn tool_for(&self, call: &Call) -> Result<Result<Tool, Obstacle>> {
        let offer = &self.dialogue.offer;
        Ok(match (offer.find(&call.tool), &call.tool) {
            (Some(tool), _) => Ok(tool.clone()),
            (None, ToolName::OfServer { server, name }) if call.blocked && offer.listed(server, name).is_some() => {
                let scope = self.scope.with([("server", json!(server)), ("tool", json!(name))]);
                let rule = self.script.scenario.agent.tool_name.as_ref();
                offer
                    .name_like_sibling(server, name, rule.map(|rule| scope.render(rule)).transpose()?)
                    .ok_or(Obstacle::NoName)
            }
            (None, _) if call.blocked => Err(Obstacle::NotListed),
            (None, _) => Err(Obstacle::NotOffered),
        })
    }
}
