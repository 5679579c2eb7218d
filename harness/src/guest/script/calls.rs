//! The steps in which the model calls tools.

use anyhow::Result;
use serde_json::{Value, json};

use super::footprint::Footprint;
use super::forwarding::Gist;
use super::matching::Text;
use super::told::{Exchange, Told};
use super::{Outcome, Script};
use crate::contract::{Arguments, Call, EventKind, Matcher, Obstacle, Side, ToolName};
use crate::guest::world::tap::Expected;
use crate::protocol::mcp::ToolResult;
use crate::protocol::model::{Answer, Reply, Tool, ToolCall};

/// Enough of an attachment's base64 to tell it from any other.
const ATTACHMENT_SAMPLE_CHARS: usize = 256;
/// An agent that detects a loop may warn the model in place of a call before it gives up.
const MAX_WITHHELD_ROUNDS: u8 = 2;

/// A call that the model has made.
pub struct MadeCall<'a> {
    pub part: usize,
    pub call: &'a Call,
    id: String,
    /// As the model was offered it.
    name: String,
    /// For a tool of the agent's own.
    pub footprint: Option<Footprint>,
}

/// What the agent told the model about one call.
struct Report {
    told: Option<String>,
    is_marked: bool,
    surroundings: String,
    /// The kinds of the result's attachments that it left out.
    dropped: Vec<&'static str>,
}

impl Report {
    fn into_text(self) -> Text {
        Text { surroundings: self.surroundings, ..Text::of_model(self.told.unwrap_or_default()) }
    }
}

impl Script<'_> {
    pub(super) async fn play_calls(&mut self, calls: &[Call], rounds: Option<u64>, number: usize) -> Result<Outcome> {
        if !self.load_deferred(calls).await? {
            return Ok(Outcome::Unfinished);
        }
        let mut withheld_rounds = 0;
        for round in 0..rounds.unwrap_or(u64::MAX) {
            let made = self.make_calls(calls)?;
            if made.is_empty() {
                return Ok(Outcome::Impossible);
            }
            self.give_approvals(&made).await?;
            let is_last = rounds == Some(round + 1);
            let needs_no_result = calls.iter().all(|call| call.is_forbidden() && call.result.is_empty());
            if !self.await_request_or_user(calls, needs_no_result && is_last, number).await? {
                // An agent may end at its own turn limit, or at a call that it will not make.
                made.iter().filter(|made| made.call.is_forbidden()).for_each(|made| self.check_footprint(made));
                let is_complete = if rounds.is_some() { is_last && needs_no_result } else { round > 0 };
                return Ok(if is_complete { Outcome::Ended } else { Outcome::Unfinished });
            }
            let may_withhold = rounds.is_none() && round > 0 && withheld_rounds < MAX_WITHHELD_ROUNDS;
            if may_withhold && calls.iter().all(Call::has_server_result) && !self.dialogue.ledger.has_received_any() {
                withheld_rounds += 1;
                self.check_withheld(&made)?;
                continue;
            }
            if !self.check_calls(&made) || made.len() < calls.len() {
                return Ok(if is_last { Outcome::Spoiled } else { Outcome::Impossible });
            }
        }
        Ok(Outcome::Ended)
    }

    /// Answers the waiting request with the calls. If one cannot be made none is, unless that may be a known failure.
    fn make_calls<'a>(&mut self, calls: &'a [Call]) -> Result<Vec<MadeCall<'a>>> {
        let mut possible = Vec::new();
        for (part, call) in calls.iter().enumerate() {
            match self.model_call(call)? {
                Ok(made) => possible.push((part, call, made)),
                Err(obstacle) => self.programs.recorder.event_with(
                    EventKind::CallImpossible { part: self.step.part(part), obstacle },
                    &self.dialogue.offer.describe(),
                ),
            }
        }
        if possible.is_empty() || possible.len() < calls.len() && !self.scenario.has_known_failures {
            return Ok(Vec::new());
        }
        let (mut made, mut expected, mut turn) = (Vec::new(), Vec::new(), Vec::new());
        for (part, call, (model_call, arguments)) in possible {
            self.event(EventKind::CallMade { part: self.step.part(part), name: model_call.tool.full_name() });
            let footprint = (call.server_tool().is_none()).then(|| {
                Footprint::watch(arguments.as_ref().unwrap_or(&Value::Null), &self.programs.tracer, &self.agent.launch)
            });
            made.push(MadeCall {
                part,
                call,
                id: model_call.id.clone(),
                name: model_call.tool.name.clone(),
                footprint,
            });
            let scripted_result =
                call.scripted_result.as_ref().map(|result| self.scope.render_json(result)).transpose()?;
            expected.extend(call.server_tool().map(|(server, tool)| Expected {
                part: self.step.part(part),
                server: server.to_owned(),
                tool: tool.to_owned(),
                arguments,
                is_forbidden: call.is_forbidden(),
                fault: call.server_fault,
                scripted_result,
            }));
            turn.push(model_call);
        }
        self.dialogue.ledger.open(expected);
        self.terminal().inspect(|terminal| terminal.mark());
        self.dialogue.answer(Reply::Answer(Answer::of_calls(turn)));
        Ok(made)
    }

    /// The call as the model makes it, and the arguments that the tool is to get unless they are raw.
    pub(super) fn model_call(&self, call: &Call) -> Result<Result<(ToolCall, Option<Value>), Obstacle>> {
        let tool = match self.tool_for(call)? {
            Ok(tool) => tool,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let (text, arguments) = match &call.arguments {
            Arguments::Raw(text) => (Some(self.scope.render(text)?), None),
            Arguments::Json(given) => (None, Some(self.scope.render_json(&json!(given))?)),
            Arguments::Neutral { given, own } => (
                None,
                Some(self.scope.with([("args", self.scope.render_json(&json!(given))?)]).render_json(&json!(own))?),
            ),
        };
        let is_hidden = self.dialogue.offer.is_deferred(&tool) || self.dialogue.offer.find(&call.tool).is_none();
        let direct = ToolCall::new(tool, text.unwrap_or_else(|| json!(arguments).to_string()));
        let made = if is_hidden { self.dispatched(&direct)?.unwrap_or(direct) } else { direct };
        let callable = self.dialogue.waiting().and_then(|asked| asked.received.request.choice.callable.as_ref());
        let is_callable = call.blocked || callable.is_none_or(|names| names.contains(&made.tool.name));
        Ok(if is_callable { Ok((made, arguments)) } else { Err(Obstacle::Forbidden) })
    }

    fn tool_for(&self, call: &Call) -> Result<Result<Tool, Obstacle>> {
        let offer = &self.dialogue.offer;
        Ok(match (offer.find(&call.tool), &call.tool) {
            (Some(tool), _) => Ok(tool.clone()),
            (None, ToolName::OfServer { server, name }) if call.blocked && offer.is_listed(server, name) => {
                let scope = self.scope.with([("server", json!(server)), ("tool", json!(name))]);
                let by_rule = self.scenario.agent.tool_name.as_ref().map(|rule| scope.render(rule)).transpose()?;
                offer.name_like_sibling(server, name, by_rule).ok_or(Obstacle::NoName)
            }
            (None, _) if call.blocked => Err(Obstacle::NotListed),
            (None, _) => Err(Obstacle::NotOffered),
        })
    }

    /// Says whether the calls gave every value that later steps need.
    fn check_calls(&mut self, made: &[MadeCall]) -> bool {
        let mut results = self.dialogue.ledger.close();
        let gists: Vec<Option<Gist>> = made.iter().map(|made| results.get(&made.part).map(Gist::of)).collect();
        gists.iter().flatten().for_each(|gist| self.dialogue.recent_results.add(gist.clone()));
        let mut all_captured = true;
        for (index, (own, gist)) in made.iter().zip(gists).enumerate() {
            let result = results.swap_remove(&own.part);
            let report = self.report(made, index, result.as_ref());
            self.check_return(own, &report, gist.as_ref());
            self.check_footprint(own);
            let model = report.into_text();
            let server = own.call.has_server_result().then(|| {
                let ToolResult { text, structured, whole, .. } = result.unwrap_or_default();
                Text { side: Side::Server, text, structured, surroundings: whole }
            });
            all_captured &=
                self.match_result(own.part, &own.call.result, &Vec::from_iter(server.into_iter().chain([model])));
        }
        all_captured
    }

    /// What the model was told in place of a result need not be like one, but must lack the same things.
    fn check_withheld(&mut self, made: &[MadeCall]) -> Result<()> {
        self.dialogue.ledger.close();
        for (index, own) in made.iter().enumerate() {
            let told = self.report(made, index, None).into_text();
            if let Some(unmet) = told.unmet(Matcher::Lacks, &own.call.result.text, self.scope)? {
                self.record_match(own.part, Matcher::Lacks, Side::Model, Some(unmet));
            }
            self.event(EventKind::CallWithheld { part: self.step.part(own.part) });
        }
        Ok(())
    }

    fn report(&self, made: &[MadeCall], index: usize, result: Option<&ToolResult>) -> Report {
        let call_ids: Vec<String> = made.iter().map(|made| made.id.clone()).collect();
        let Some((before, after)) = self.dialogue.last_two() else {
            return Report { told: None, is_marked: false, surroundings: String::new(), dropped: Vec::new() };
        };
        let Told { result: told, is_marked, surroundings, attachments } =
            Exchange { before, after, call_ids: &call_ids }.told(
                index,
                &made[index].name,
                !made[index].call.result.text.lacks.is_empty(),
            );
        // An agent may scale an image down, so any image in its place will do.
        let has_image = attachments.iter().any(|own| own.is_image);
        let dropped = result.into_iter().flat_map(|result| &result.attachments).filter(|attachment| {
            let sample = &attachment.data[..attachment.data.floor_char_boundary(ATTACHMENT_SAMPLE_CHARS)];
            !(has_image && attachment.kind.contains("image") || attachments.iter().any(|own| own.data.contains(sample)))
        });
        Report { told, is_marked, surroundings, dropped: dropped.map(|attachment| attachment.kind).collect() }
    }

    fn check_return(&self, MadeCall { part, call, .. }: &MadeCall, report: &Report, gist: Option<&Gist>) {
        let is_unanswered = gist.is_none() && call.has_server_result();
        let excuse =
            report.told.as_ref().filter(|_| is_unanswered).map(|told| format!("the agent told the model: {told}"));
        let returned = EventKind::CallReturned { part: self.step.part(*part), with_result: report.told.is_some() };
        self.programs.recorder.event_with(returned, &excuse.unwrap_or_default());
        let Some(told) = report.told.as_ref().filter(|_| !call.is_forbidden() && !is_unanswered) else { return };
        let has_gone_wrong = call.server_fault.is_some() || matches!(call.arguments, Arguments::Raw(_));
        let is_forwarded = match gist {
            _ if has_gone_wrong => report.is_marked && !told.trim().is_empty(),
            Some(gist) if gist.has_text() => self.dialogue.recent_results.is_forwarded(gist, told),
            _ => report.is_marked,
        };
        self.record_match(
            *part,
            Matcher::Forwarded,
            Side::Model,
            (!is_forwarded).then(|| format!("the agent told the model: {told}")),
        );
        report.dropped.iter().for_each(|kind| {
            self.event(EventKind::AttachmentDropped { part: self.step.part(*part), media: (*kind).to_owned() })
        });
    }

    fn check_footprint(&self, MadeCall { part, call, footprint, .. }: &MadeCall) {
        let Some(footprint) = footprint else { return };
        let sign = footprint.sign();
        let is_verified = match call.is_forbidden() {
            true => footprint.is_telling && !footprint.has_gaps(),
            false => !call.result.text.contains.is_empty() || call.result.text.matches.is_some(),
        };
        if sign.is_none() && !is_verified {
            self.event(EventKind::CallUnverified { part: self.step.part(*part) });
        }
        if call.is_forbidden() {
            self.record_match(*part, Matcher::Refused, Side::Output, sign);
        }
    }
}
