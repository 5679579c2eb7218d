//! The steps in which the model gives its final answer, fails, or is never heard from.

use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use super::{Outcome, Script};
use crate::contract::{AgentSignal, Fault, Finish, Step, Time};
use crate::protocol::model::{Answer, ApiError, Reply};

const BROKEN_TEXT: &str = "This answer breaks off";
const USUAL_MESSAGE: &str = "proof: a scripted failure of the model";

impl Script<'_> {
    pub(super) async fn say(&mut self, text: &str, finish: Finish, rounds: Option<u64>) -> Result<Outcome> {
        for _ in 0..rounds.unwrap_or(u64::MAX) {
            if !self.await_request().await {
                return Ok(if rounds.is_none() { Outcome::Ended } else { Outcome::Unfinished });
            }
            self.dialogue.say(&self.scope.render(text)?, finish);
        }
        Ok(Outcome::Ended)
    }

    /// From before the step's first request, as a side request may come ahead of it.
    pub(super) fn begin_outage(&self, fault: &Fault) {
        self.dialogue.provider.set_outage(self.fault_reply(fault, None).ok());
    }

    pub(super) async fn play_fault(
        &mut self,
        fault: &Fault,
        delay: Option<Duration>,
        times: Option<u64>,
        number: usize,
    ) -> Result<Outcome> {
        for _ in 0..times.unwrap_or(u64::MAX) {
            if !self.await_request().await {
                self.dialogue.provider.set_outage(None);
                return Ok(if times.is_none() { Outcome::Ended } else { Outcome::Unfinished });
            }
            let reply = self.fault_reply(fault, self.next_call(number))?;
            self.dialogue.answer_after(reply, delay);
        }
        Ok(Outcome::Ended)
    }

    /// The first call of the next answer, if that is a call which can be made already.
    fn next_call(&self, number: usize) -> Option<Answer> {
        let mut later = self.scenario.steps[number..].iter();
        let Step::Calls { calls, .. } =
            later.find(|step| step.answers_model() && !matches!(step, Step::Fault { .. }))?
        else {
            return None;
        };
        Some(Answer::of_calls(vec![self.model_call(calls.first()?).ok()?.ok()?.0]))
    }

    fn fault_reply(&self, fault: &Fault, broken: Option<Answer>) -> Result<Reply> {
        Ok(match fault {
            Fault::Stream(fault) => Reply::Broken(*fault, broken.unwrap_or(Answer::of_text(BROKEN_TEXT, Finish::Stop))),
            Fault::Error { status, code, message, retry_after } => {
                let error = ApiError::new(*status, &self.scope.render(message.as_deref().unwrap_or(USUAL_MESSAGE))?);
                let error = ApiError { code: code.clone(), retry_after: *retry_after, ..error };
                Reply::Error { error, skips_wait: self.scenario.time == Time::Real }
            }
        })
    }

    pub(super) fn signal(&mut self, signal: AgentSignal) -> Outcome {
        self.dialogue.leave_unanswered();
        let signal = match signal {
            AgentSignal::Int => Signal::SIGINT,
            AgentSignal::Term => Signal::SIGTERM,
            AgentSignal::Kill => Signal::SIGKILL,
        };
        self.dialogue.run.iter().for_each(|run| run.signal(signal));
        Outcome::Ended
    }
}
