//! What the model answers once a conversation has no more steps.

use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;

use super::player::Player;
use crate::contract::{Action, EventKind, Finish, RequestKind, Said};
use crate::guest::model::possible;
use crate::guest::world::provider::ChosenReply;
use crate::protocol::model::{Reply, ToolCall};

/// How long an interactive agent has to end or to ask the model, once a failed step has left it without a user.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(3);

/// What the provider does with a request after the script's end.
#[derive(Clone, Copy, PartialEq)]
pub enum Afterwards {
    Refuse,
    /// A plain answer, which is a failure unless the last step's own is a known one.
    AnswerAndReport,
    Answer,
    /// A step has failed, so nothing that follows is news.
    AnswerOrRefuseInSilence,
}

impl Player<'_, '_> {
    /// `is_whole` is false if the script was abandoned.
    pub fn afterwards(&self, is_whole: bool) -> Afterwards {
        let last = self.list.steps.iter().rfind(|step| step.kind.needs_request() && !step.kind.is_interlude());
        match last.map(|step| &step.action) {
            _ if !is_whole => Afterwards::AnswerOrRefuseInSilence,
            None | Some(Action::Delay { .. }) => Afterwards::Answer,
            _ if self.dialogue.laws.ending.invites_another_request() => Afterwards::Answer,
            // Some agents tell the model of a refusal at once, and some wait for their user.
            Some(Action::Calls { calls, .. })
                if self.is_interactive() && calls.iter().all(|call| call.is_forbidden()) =>
            {
                Afterwards::Answer
            }
            Some(_) if self.list.may_waive_last_answer => Afterwards::AnswerAndReport,
            Some(_) => Afterwards::Refuse,
        }
    }

    pub fn before_restart(&self) -> Afterwards {
        let is_scripted = self.list.steps[..self.step.step].iter().any(|step| step.kind.answers_model());
        if is_scripted || self.script.scenario.agent.session.is_some() {
            Afterwards::Refuse
        } else {
            Afterwards::Answer
        }
    }

    /// Answers the agent until it has ended, and quits its session if it has one.
    pub async fn see_agent_out(&mut self, afterwards: Afterwards) -> Result<()> {
        if self.is_main() {
            self.end_session(afterwards).await?;
        }
        if self.is_main() && self.is_interactive() && afterwards == Afterwards::AnswerOrRefuseInSilence {
            self.stop_agent_once_idle(afterwards).await;
            return Ok(());
        }
        while self.await_request().await {
            self.answer_unscripted(afterwards);
        }
        Ok(())
    }

    /// The keys that would end the agent are never typed, so it would wait until the budget ran out.
    async fn stop_agent_once_idle(&mut self, afterwards: Afterwards) {
        let _real_time = self.script.clock.hold();
        loop {
            match timeout(PATIENCE_AFTER_FAILURE, self.await_request()).await {
                Ok(true) => self.answer_unscripted(afterwards),
                Ok(false) => return,
                Err(_) => return self.script.programs.recorder.halt(EventKind::IdleAgentStopped),
            }
        }
    }

    pub fn answer_unscripted(&mut self, afterwards: Afterwards) {
        let reply = if afterwards == Afterwards::Refuse { None } else { self.plain_reply() };
        let kind = match (afterwards, &reply) {
            (Afterwards::Answer, Some(_)) | (Afterwards::AnswerOrRefuseInSilence, _) => RequestKind::Script,
            _ => RequestKind::Unscripted,
        };
        let form = self.script.scenario.agent.final_answer.as_ref();
        let is_final = |call: &ToolCall| form.is_some_and(|form| form.is_through(&call.tool.name));
        let owed = match &reply {
            Some(Reply::Answer(answer)) if answer.calls().all(is_final) => self.owed_to_user(answer, true),
            _ => None,
        };
        let chosen = ChosenReply::of_no_step(kind, reply.unwrap_or(Reply::Unscripted));
        if kind == RequestKind::Script {
            self.dialogue.answer_in_turn(chosen)
        } else {
            self.dialogue.answer(chosen)
        }
        owed.into_iter().for_each(|object| self.dialogue.laws.ending.said_as_object(object));
    }

    /// Nothing, if the request demands a call that is not proof's to choose, or demands one again and again.
    fn plain_reply(&mut self) -> Option<Reply> {
        let request = &self.dialogue.waiting()?.request;
        let form = self.script.scenario.agent.final_answer.as_ref();
        let was_forced = std::mem::take(&mut self.was_forced);
        let as_object = form.filter(|form| form.tool.is_none()).and_then(|_| {
            possible::final_answer(request, &Said::Text(possible::PLAIN_TEXT.to_owned()), Finish::Stop, form)
        });
        if let Some(answer) = as_object.or_else(|| possible::plain_answer(request, form)) {
            return Some(Reply::Answer(answer));
        }
        let tool = possible::least_tool(request, form).filter(|_| !was_forced)?;
        let is_final = form.is_some_and(|form| form.is_through(&tool.name));
        let is_agents_own = self.dialogue.offer.tools().any(|(own, origin)| own == tool && origin.is_none());
        self.was_forced = is_final || is_agents_own && possible::forced_tool(request).is_some();
        self.was_forced.then(|| self.script.provider.least_call(tool))
    }
}
