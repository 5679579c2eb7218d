//! The steps in which the model calls tools.

use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use serde_json::json;

use super::checks::{self, Text};
use super::{Outcome, Script};
use crate::contract::{Approval, Call, EventKind, Obstacle, Side};
use crate::guest::world::tap::Expected;
use crate::protocol::mcp;
use crate::protocol::model::{Reply, Tool, ToolCall, Turn};

/// Gives a program the time to start reading after its question, and one that does not wait the time to show it.
const REACTION_TIME: Duration = Duration::from_millis(150);

impl Script<'_> {
    pub(super) async fn play_calls(&mut self, calls: &[Call], rounds: Option<u64>) -> Result<Outcome> {
        for round in 0..rounds.unwrap_or(u64::MAX) {
            let Some(ids) = self.make_calls(calls)? else { return Ok(Outcome::Impossible) };
            if let Some(approval) = calls.first().and_then(|call| call.approval.as_ref()) {
                self.give_approval(approval).await?;
            }
            if !self.dialogue.await_request().await {
                // An agent may end at its own turn limit, or at a call that it will not make.
                let needs_no_result = calls.iter().all(|call| call.is_forbidden() && call.result.is_empty());
                let is_complete = rounds.map_or(round > 0, |rounds| round + 1 == rounds && needs_no_result);
                return Ok(if is_complete { Outcome::Ended } else { Outcome::Unfinished });
            }
            let mut results = self.dialogue.ledger.close();
            let mut all_captured = true;
            for (part, (call, id)) in calls.iter().zip(ids).enumerate() {
                all_captured &= self.check_call(part, call, &id, results.swap_remove(&part))?;
            }
            if !all_captured {
                return Ok(if rounds == Some(round + 1) { Outcome::Spoiled } else { Outcome::Impossible });
            }
        }
        Ok(Outcome::Ended)
    }

    /// Answers the waiting request with the calls, and gives their ids, unless one of them cannot be made.
    fn make_calls(&mut self, calls: &[Call]) -> Result<Option<Vec<String>>> {
        let (mut made, mut expected) = (Vec::new(), Vec::new());
        for (part, call) in calls.iter().enumerate() {
            let tool = match self.tool_for(call)? {
                Ok(tool) => tool,
                Err(obstacle) => {
                    self.programs
                        .recorder
                        .event_with(EventKind::CallImpossible { part, obstacle }, &self.dialogue.offer.describe());
                    return Ok(None);
                }
            };
            let arguments = self.scope.render_json(&match &call.arguments {
                crate::contract::Arguments::Json(given) => json!(given),
                _ => anyhow::bail!("not supported yet"),
            })?;
            expected.extend(call.server_tool().map(|(server, name)| Expected {
                part,
                server: server.to_owned(),
                tool: name.to_owned(),
                arguments: Some(arguments.clone()),
                fault: call.server_fault,
                is_forbidden: call.is_forbidden(),
            }));
            made.push(ToolCall::new(tool, arguments));
        }
        for (part, call) in made.iter().enumerate() {
            self.event(EventKind::CallMade { part, name: call.tool.full_name() });
        }
        self.dialogue.ledger.open(expected);
        self.terminal.iter().for_each(|terminal| terminal.clear());
        let ids = made.iter().map(|call| call.id.clone()).collect();
        self.dialogue.answer(Reply::Turn(Turn::Calls(made)));
        Ok(Some(ids))
    }

    fn tool_for(&self, call: &Call) -> Result<Result<Tool, Obstacle>> {
        let offer = &self.dialogue.offer;
        Ok(match (offer.find(&call.name()), call.server_tool()) {
            (Some(tool), _) => Ok(tool.clone()),
            (None, Some((server, name))) if offer.is_listed(server, name) => {
                let mut scope = self.scope.clone();
                scope.set("server", server);
                scope.set("tool", name);
                let by_rule = self.scenario.agent.tool_name.as_ref().map(|rule| scope.render(rule)).transpose()?;
                match call.blocked {
                    true => offer.name_like_sibling(server, name, by_rule).ok_or(Obstacle::NoName),
                    false => Err(Obstacle::NotOffered),
                }
            }
            (None, _) if call.blocked => Err(Obstacle::NotListed),
            (None, _) => Err(Obstacle::NotOffered),
        })
    }

    async fn give_approval(&mut self, approval: &Approval) -> Result<()> {
        let Some(terminal) = self.terminal.clone() else { return Ok(()) };
        let question = Regex::new(&self.scope.render(&approval.question)?)?;
        tokio::select! { biased; () = terminal.shows(&question) => {}, _ = self.dialogue.await_request() => return Ok(()) }
        self.event(EventKind::ApprovalAsked { part: 0 });
        let keys = self.scope.render(&approval.keys)?;
        tokio::time::sleep(REACTION_TIME).await;
        self.event(EventKind::ApprovalGiven { part: 0 });
        terminal.type_keys(&keys);
        Ok(())
    }

    /// Says whether the call gave every value that later steps need.
    fn check_call(&mut self, part: usize, call: &Call, id: &str, result: Option<mcp::ToolResult>) -> Result<bool> {
        let told = self.dialogue.result_of(id);
        let returned = EventKind::CallReturned { part, with_result: told.is_some() };
        let is_unanswered = result.is_none() && call.server_tool().is_some() && !call.is_forbidden();
        let excuse = told.as_ref().filter(|_| is_unanswered).map(|told| format!("the agent told the model: {told}"));
        self.programs.recorder.event_with(returned, &excuse.unwrap_or_default());

        if !call.is_forbidden() && told.is_some() {
            self.event(EventKind::Checked {
                part: Some(part),
                check: crate::contract::Matcher::Forwarded,
                held: true,
                side: Side::Model,
            });
        }
        let model = Text { side: Side::Model, text: told.unwrap_or_default(), structured: None };
        let texts = match call.has_server_result() {
            true => {
                let result = result.unwrap_or_default();
                vec![Text { side: Side::Server, text: result.text, structured: result.structured }, model]
            }
            false => vec![model],
        };
        checks::apply(part, &call.result.text, &call.result.capture, &texts, self.scope, &self.programs.recorder)
    }
}
