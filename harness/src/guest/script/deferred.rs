//! The turns that the model takes by itself to reach tools that the agent hides behind a search.

use anyhow::Result;
use serde_json::{Value, json};

use super::Script;
use crate::contract::{Call, EventKind, RequestKind, ToolName, ToolTemplate};
use crate::protocol::model::{Answer, Reply, ToolCall};

impl Script<'_> {
    /// Waits until a request needs the script's answer. False once the agent has ended. Safe to cancel.
    pub(super) async fn await_request(&mut self) -> bool {
        let search = self.scenario.agent.deferred.as_ref().and_then(|deferred| deferred.search.as_ref());
        if let Some(search) = search.filter(|_| self.dialogue.offer.search_id.is_none())
            && self.dialogue.await_request().await
        {
            match self.own_call(search, "", Value::Null) {
                Ok(Some(call)) => {
                    self.dialogue.offer.search_id = Some(call.id.clone());
                    self.detour(vec![call]);
                }
                Ok(None) => {}
                Err(error) => self.programs.recorder.event_with(
                    EventKind::TemplateFailed { conversation: self.step.conversation },
                    &format!("{error:#}"),
                ),
            }
        }
        self.dialogue.await_request().await
    }

    /// Has the agent offer those of the tools that it hides. False if it has ended instead.
    pub(super) async fn load_deferred(&mut self, calls: &[Call]) -> Result<bool> {
        let Some(deferred) = &self.scenario.agent.deferred else { return Ok(true) };
        if calls.iter().any(|call| self.dialogue.offer.find(&call.tool).is_none()) {
            // A server may have added the tool since the last search.
            self.dialogue.offer.search_id = None;
            if !self.await_request().await {
                return Ok(false);
            }
        }
        let Some(load) = &deferred.load else { return Ok(true) };
        let offer = &self.dialogue.offer;
        let hidden = calls.iter().filter_map(|call| offer.find(&call.tool)).filter(|tool| offer.is_deferred(tool));
        let loads: Vec<ToolCall> = hidden
            .filter_map(|tool| self.own_call(load, &tool.name, Value::Null).transpose())
            .collect::<Result<_>>()?;
        if !loads.is_empty() {
            self.detour(loads);
        }
        Ok(self.await_request().await)
    }

    /// The same call through the agent's dispatch tool, if it offers one.
    pub(super) fn dispatched(&self, call: &ToolCall) -> Result<Option<ToolCall>> {
        let Some(dispatch) = self.scenario.agent.deferred.as_ref().and_then(|deferred| deferred.dispatch.as_ref())
        else {
            return Ok(None);
        };
        self.own_call(
            dispatch,
            &call.tool.name,
            serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!(call.arguments)),
        )
    }

    fn own_call(&self, template: &ToolTemplate, name: &str, args: Value) -> Result<Option<ToolCall>> {
        let Some(tool) = self.dialogue.offer.find(&ToolName::Own(template.tool.clone())) else { return Ok(None) };
        let arguments = self.scope.with([("name", name.into()), ("args", args)]).render_json(&json!(template.args))?;
        Ok(Some(ToolCall::new(tool.clone(), arguments.to_string())))
    }

    /// It counts as a side request, so that a suite's bounds hold for agents with a search and without.
    fn detour(&mut self, calls: Vec<ToolCall>) {
        self.dialogue.answer_as(RequestKind::Side, Reply::Answer(Answer::of_calls(calls)), None);
    }
}
