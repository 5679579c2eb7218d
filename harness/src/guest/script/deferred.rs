//! The turns that the model takes by itself to reach tools that the agent hides behind a search.

use anyhow::Result;
use serde_json::{Value, json};

use super::player::Player;
use crate::contract::{Call, DeferredTools, RequestKind, ToolName, ToolTemplate};
use crate::guest::world::provider::ChosenReply;
use crate::protocol::model::{Answer, Reply, ToolCall};

impl<'a> Player<'a, '_> {
    fn deferred(&self) -> Option<&'a DeferredTools> {
        self.script.scenario.agent.deferred.as_ref()
    }

    pub fn needs_search(&self) -> bool {
        self.deferred().is_some_and(|deferred| deferred.search.is_some()) && self.dialogue.offer.search_id.is_none()
    }

    /// Answers the waiting request with a search for the hidden tools, if it offers that.
    pub fn search(&mut self) {
        let Some(search) = self.deferred().and_then(|deferred| deferred.search.as_ref()) else { return };
        let sought = std::mem::take(&mut self.sought_tools);
        match self.own_call(search, &sought, Value::Null) {
            Ok(Some(call)) => {
                self.dialogue.offer.search_id = Some(call.id.clone());
                self.detour(vec![call]);
            }
            Ok(None) => {}
            Err(error) => self.template_failed(&error),
        }
    }

    /// Has the agent offer those of the tools that it hides. False if it has ended instead.
    pub async fn load_deferred(&mut self, calls: &[Call]) -> Result<bool> {
        let Some(deferred) = self.deferred() else { return Ok(true) };
        if calls.iter().any(|call| self.dialogue.offer.find(&call.tool).is_none()) {
            // A server may have added the tool since the last search, or that may have shown only some.
            self.sought_tools =
                calls.iter().filter_map(Call::server_tool).map(|(_, name)| name).collect::<Vec<_>>().join(" ");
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

    pub fn is_dispatch_tool(&self, name: &str) -> bool {
        self.deferred().and_then(|deferred| deferred.dispatch.as_ref()).is_some_and(|dispatch| dispatch.tool == name)
    }

    /// The same call through the agent's dispatch tool, if it offers one.
    pub fn dispatched(&self, call: &ToolCall) -> Result<Option<ToolCall>> {
        let Some(dispatch) = self.deferred().and_then(|deferred| deferred.dispatch.as_ref()) else {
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
        self.dialogue.answer(ChosenReply::of_no_step(RequestKind::Side, Reply::Answer(Answer::of_calls(calls))));
    }
}
