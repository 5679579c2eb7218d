//! The steps in which the model calls tools.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::afterwards::Afterwards;
use super::made_call::MadeCall;
use super::model_call::ModelCall;
use super::player::{Outcome, Player};
use crate::contract::{Call, EventKind, LawEvent, Rounds};
use crate::guest::model::possible;
use crate::guest::world::tap::Expected;
use crate::protocol::model::Reply;

/// An agent that detects a loop may warn the model in place of a call before it gives up.
const MAX_WITHHELD_ROUNDS: u8 = 2;
/// How long a call is held back for the same call of another conversation to reach its server first.
const MAX_WAIT_FOR_TWIN: Duration = Duration::from_secs(2);

impl<'a> Player<'a, '_> {
    pub async fn play_calls(&mut self, calls: &'a [Call], rounds: Rounds) -> Result<Outcome> {
        if !self.load_deferred(calls).await? {
            return Ok(Outcome::Unfinished);
        }
        let mut withheld_rounds = 0;
        for round in rounds.each() {
            let is_loop = rounds == Rounds::Forever && round > 0;
            let at_agents_end = if is_loop { Outcome::Ended } else { Outcome::Unfinished };
            let mut next_part = 0;
            // A request that takes one call at a time gets those of a `parallel` step in turn.
            while next_part < calls.len() {
                if !self.await_request().await {
                    return Ok(at_agents_end);
                }
                if is_loop && self.allows_none_of(calls) {
                    self.answer_unscripted(Afterwards::Answer);
                    return Ok(Outcome::Ended);
                }
                let batch: Vec<_> = self.next_batch(calls, next_part).collect();
                next_part += batch.len();
                let is_last = rounds == Rounds::Times(round + 1) && next_part == calls.len();
                let made = self.make_calls(&batch).await?;
                if made.is_empty() {
                    return Ok(Outcome::Impossible);
                }
                self.give_approvals(&made).await?;
                let may_end = is_last && batch.iter().all(|(_, call)| call.is_forbidden() && call.result.is_empty());
                if !self.await_results(&made, may_end).await? {
                    // An agent may end at its own turn limit, or at a call that it will not make.
                    made.iter().filter(|made| made.call.is_forbidden()).for_each(|made| self.check_effects(made));
                    self.note_what_calls_came_to(&made);
                    return Ok(if may_end { Outcome::Ended } else { at_agents_end });
                }
                self.end_allowances();
                if is_loop && withheld_rounds < MAX_WITHHELD_ROUNDS && self.has_withheld(&made) {
                    withheld_rounds += 1;
                    self.check_withheld(&made)?;
                } else if !self.check_calls(&made) || made.len() < batch.len() {
                    return Ok(if is_last { Outcome::DeadEnd } else { Outcome::Impossible });
                }
            }
        }
        Ok(Outcome::Ended)
    }

    /// Whether the request ends a loop: it allows no call, or only others, such as that for a final answer.
    fn allows_none_of(&self, calls: &[Call]) -> bool {
        let Some(request) = self.dialogue.waiting().map(|waiting| &waiting.request) else { return false };
        let is_ruled_out = |call: &Call| match self.dialogue.offer.find(&call.tool) {
            Some(tool) => !possible::is_callable(request, &tool.name),
            None => possible::forced_tool(request).is_some(),
        };
        possible::callable_tools(request).next().is_none() || calls.iter().all(is_ruled_out)
    }

    fn has_withheld(&self, made: &[MadeCall]) -> bool {
        made.iter().all(|made| made.call.has_server_result())
            && !self.script.ledger.has_received_any(self.step.conversation)
    }

    /// Answers the waiting request with the calls. If one cannot be made none is, unless that may be a known failure.
    async fn make_calls(&mut self, batch: &[(usize, &'a Call)]) -> Result<Vec<MadeCall<'a>>> {
        let mut possible = Vec::new();
        for (part, call) in batch {
            match self.model_call(*part, call)? {
                Ok(call) => possible.push(call),
                Err((obstacle, detail)) => {
                    self.event_with(EventKind::CallImpossible { part: self.step.part(*part), obstacle }, &detail)
                }
            }
        }
        if possible.is_empty() || possible.len() < batch.len() && !self.script.scenario.has_known_failures {
            return Ok(Vec::new());
        }
        let answer = self.answer_of(&possible)?;
        let expected: Vec<Expected> = possible.iter().filter_map(|call| call.expected(self.step)).collect();
        if self.script.ledger.has_twin_under_way(&expected) {
            let _real_time = self.script.clock.hold();
            let _ = tokio::time::timeout(MAX_WAIT_FOR_TWIN, self.script.ledger.await_no_twin(&expected)).await;
        }
        self.direct_client(&possible.iter().map(|own| own.call).collect::<Vec<_>>()).await?;
        self.begin_watching_writes();
        let made = possible.into_iter().map(|call| self.begin_call(call)).collect();
        self.terminal().inspect(|terminal| terminal.mark());
        self.reply(Reply::Answer(answer), expected, None);
        Ok(made)
    }

    fn begin_call(&self, ModelCall { part, call, sent, arguments, .. }: ModelCall<'a>) -> MadeCall<'a> {
        self.event(EventKind::CallMade { part: self.step.part(part), name: sent.tool.full_name() });
        if call.server_tool().is_some() && self.dialogue.laws.is_on() && self.is_dispatch_tool(&sent.tool.name) {
            self.event(EventKind::Law(LawEvent::Dispatched));
        }
        self.script.outside.call_made(&sent.arguments, call.server_tool().is_none());
        let effect_watch = self.watch_effects(part, call, &sent.tool.name, &arguments.unwrap_or(Value::Null));
        MadeCall { part, call, id: sent.id, name: sent.tool.name, arguments: sent.arguments, effect_watch }
    }
}
