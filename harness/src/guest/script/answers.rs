//! The steps in which the model gives its final answer, fails, or is never heard from.

use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::player::{Outcome, Player};
use crate::contract::{
    Action, AgentSignal, BreakPoint, EventKind, Fault, Finish, RequestKind, Rounds, Said, Saying, Step, StepKind,
    StreamBreak, StreamFault, Time,
};
use crate::guest::model::possible;
use crate::guest::world::provider::ChosenReply;
use crate::guest::world::tap::{Expected, Standing};
use crate::protocol::model::{Answer, ApiError, Block, Reply};

const BROKEN_TEXT: &str = "This answer breaks off";
const USUAL_MESSAGE: &str = "proof: a scripted failure of the model";

impl<'a> Player<'a, '_> {
    /// Answers the waiting request for the current step, whose calls are then open at their servers.
    pub fn reply(&mut self, reply: Reply, expected: Vec<Expected>, delay: Option<Duration>) {
        let (step, quirks) = (Some(self.step.step), self.current_step().quirks.clone());
        self.dialogue.has_answers_left = self.later_steps().iter().any(|later| later.kind.answers_model());
        self.dialogue.answer_in_turn(ChosenReply { kind: RequestKind::Script, reply, step, quirks, delay });
        self.script.ledger.open(self.step.conversation, expected);
    }

    /// Puts what the model thinks and says first ahead of an answer.
    pub fn prefaced(&self, mut answer: Answer, reasoning: &Option<String>, text: &Option<String>) -> Result<Answer> {
        let render =
            |template: &Option<String>| template.as_ref().map(|template| self.scope.render(template)).transpose();
        let preface = [render(reasoning)?.map(Block::Reasoning), render(text)?.map(Block::Text)];
        answer.blocks.splice(0..0, preface.into_iter().flatten());
        Ok(answer)
    }

    pub async fn say(&mut self, saying: &Saying, rounds: Rounds) -> Result<Outcome> {
        for _ in rounds.each() {
            if !self.await_request().await {
                return Ok(Outcome::at_agents_end(rounds));
            }
            let Some(answer) = self.final_answer(saying)? else {
                self.event(EventKind::TextImpossible(self.step));
                return Ok(Outcome::Impossible);
            };
            let owed = self.owed_to_user(&answer, matches!(saying.content, Said::Text(_)));
            self.reply(Reply::Answer(answer), Vec::new(), None);
            owed.into_iter().for_each(|object| self.dialogue.laws.ending.said_as_object(object));
        }
        Ok(Outcome::Ended)
    }

    /// What the agent must print of a final answer that is an object. The members that proof added to a text are not owed.
    pub fn owed_to_user(&self, answer: &Answer, was_text: bool) -> Option<String> {
        let arguments = answer.calls().next().map(|call| call.arguments.clone());
        let form =
            self.script.scenario.agent.final_answer.as_ref().filter(|_| was_text && answer.finish == Finish::Stop);
        let text_alone = form.filter(|form| form.tool.is_none() || arguments.is_some()).and_then(|form| {
            let object: Value = serde_json::from_str(&arguments.clone().unwrap_or_else(|| answer.text())).ok()?;
            let name = form.argument.as_ref()?;
            Some(json!({ name: object.get(name)? }).to_string())
        });
        text_alone.or(arguments)
    }

    /// Nothing, if no real model could give it to the waiting request.
    fn final_answer(&self, saying: &Saying) -> Result<Option<Answer>> {
        let request = &self.dialogue.waiting().context("no request waits")?.request;
        let said = match &saying.content {
            Said::Text(text) => Said::Text(self.scope.render(text)?),
            Said::Json(value) => Said::Json(self.scope.render_json(value)?),
        };
        let answer =
            possible::final_answer(request, &said, saying.finish, self.script.scenario.agent.final_answer.as_ref());
        answer.map(|answer| self.prefaced(answer, &saying.reasoning, &None)).transpose()
    }

    /// From before the step's first request, as a side request may come ahead of it.
    pub fn begin_outage(&self, fault: &Fault) {
        if self.is_main() {
            self.script.provider.set_outage(self.fault_reply(fault, None).ok());
        }
    }

    pub async fn play_fault(&mut self, fault: &Fault, delay: Option<Duration>, rounds: Rounds) -> Result<Outcome> {
        // A call can break off only once its tool is in the request.
        if let (Fault::Stream(_), Some(Action::Calls { calls, .. })) = (fault, self.next_answer()) {
            self.load_deferred(calls).await?;
        }
        for _ in rounds.each() {
            if !self.await_request().await {
                self.script.provider.set_outage(None);
                return Ok(Outcome::at_agents_end(rounds));
            }
            let next = if let Fault::Stream(how) = fault { self.answer_to_break(*how) } else { None };
            let (answer, expected) = next.unzip();
            self.reply(self.fault_reply(fault, answer)?, expected.unwrap_or_default(), delay);
        }
        Ok(Outcome::Ended)
    }

    fn next_answer(&self) -> Option<&'a Action> {
        let is_answer = |step: &&Step| step.kind.answers_model() && step.kind != StepKind::Fault;
        self.later_steps().iter().find(is_answer).map(|step| &step.action)
    }

    /// The next step's answer, if that can be given already, and what a server may make of its calls.
    fn answer_to_break(&self, how: StreamBreak) -> Option<(Answer, Vec<Expected>)> {
        match self.next_answer()? {
            Action::Calls { calls, .. } => {
                let calls = self.next_batch(calls, 0).map(|(part, call)| self.model_call(part, call).ok()?.ok());
                let calls: Vec<_> = calls.collect::<Option<_>>()?;
                let mut expected: Vec<Expected> = calls.iter().filter_map(|call| call.expected(self.step)).collect();
                for call in &mut expected {
                    let may_run = how.at == Some(BreakPoint::Last) && call.standing == Standing::Due;
                    call.standing = if may_run { Standing::BeforeBreak } else { Standing::Broken };
                    call.fault = None;
                }
                Some((self.answer_of(&calls).ok()?, expected))
            }
            // These break a text of proof's own, so that no part of the real one can pass for it in the output.
            Action::Say { .. }
                if how.at.is_none()
                    && matches!(how.fault, StreamFault::Cut | StreamFault::Stall | StreamFault::Malformed) =>
            {
                None
            }
            Action::Say { saying, .. } => Some((self.final_answer(saying).ok()??, Vec::new())),
            _ => None,
        }
    }

    fn fault_reply(&self, fault: &Fault, broken: Option<Answer>) -> Result<Reply> {
        Ok(match fault {
            Fault::Stream(how) => Reply::Broken(*how, broken.unwrap_or(Answer::of_text(BROKEN_TEXT, Finish::Stop))),
            Fault::Error { status, code, message, retry_after } => {
                let error = ApiError::new(*status, &self.scope.render(message.as_deref().unwrap_or(USUAL_MESSAGE))?);
                let error = ApiError { code: code.clone(), retry_after: *retry_after, ..error };
                Reply::Error { error, skips_wait: self.script.scenario.time == Time::Real }
            }
        })
    }

    pub fn signal(&mut self, signal: AgentSignal) -> Outcome {
        self.dialogue.leave_unanswered();
        let signal = match signal {
            AgentSignal::Int => Signal::SIGINT,
            AgentSignal::Term => Signal::SIGTERM,
            AgentSignal::Kill => Signal::SIGKILL,
        };
        self.agent_run().inspect(|run| run.signal(signal));
        Outcome::Ended
    }
}
