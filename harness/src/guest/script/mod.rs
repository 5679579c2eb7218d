//! Plays a scenario's steps in order. It records what happened; whether that holds is for the judge.

mod actions;
mod calls;
mod checks;
mod dialogue;
mod naming;

pub use dialogue::Dialogue;

use std::sync::Arc;

use anyhow::Result;

use crate::contract::template::Scope;
use crate::contract::{EventKind, Fault, Scenario, Step};
use crate::guest::process::programs::Programs;
use crate::guest::process::services::Services;
use crate::guest::process::terminal::Terminal;
use crate::guest::world::consent::ConsentState;
use crate::guest::world::provider::PLAIN_ANSWER;
use crate::protocol::model::Reply;

pub struct Script<'a> {
    pub scenario: &'a Scenario,
    pub programs: &'a Arc<Programs>,
    pub clock: &'a crate::guest::clock::Clock,
    pub scope: &'a mut Scope,
    pub services: &'a mut Services,
    pub dialogue: Dialogue,
    pub consent_state: ConsentState,
    pub terminal: Option<Terminal>,
    /// How many steps have ended.
    pub done: usize,
    pub abandoned: bool,
}

/// How a step came out.
enum Outcome {
    Ended,
    /// The agent ended first.
    Unfinished,
    /// The step ended, with a failure that leaves the next ones nothing to go on.
    Spoiled,
    /// The step could not be played.
    Impossible,
}

impl Script<'_> {
    fn event(&self, what: EventKind) {
        self.programs.recorder.event(what);
    }

    /// Plays the steps that come before the model's first answer. They prepare the ground for the agent.
    pub async fn play_opening(&mut self) {
        self.play_while(|step| !step.answers_model()).await;
    }

    /// Plays the other steps, and answers the agent until it has ended.
    pub async fn play(mut self) {
        self.play_while(|_| true).await;
        let is_free = self.abandoned || !self.scenario.steps.iter().any(Step::answers_model);
        while self.dialogue.await_request().await {
            if is_free { self.dialogue.say(PLAIN_ANSWER) } else { self.dialogue.answer(Reply::Unscripted) }
        }
    }

    async fn play_while(&mut self, wanted: fn(&Step) -> bool) {
        while let Some(step) = self.scenario.steps.get(self.done).filter(|step| wanted(step) && !self.abandoned) {
            if let Step::Fault { fault, times: None, .. } = step {
                self.dialogue.provider.begin_outage(fault_reply(fault));
            }
            if step.answers_model() && !self.dialogue.await_request().await {
                return;
            }
            self.event(EventKind::StepBegan { step: self.done + 1 });
            let outcome = self.play_step(step).await.unwrap_or_else(|error| {
                self.programs.recorder.event_with(EventKind::TemplateFailed, &format!("{error:#}"));
                Outcome::Impossible
            });
            if matches!(outcome, Outcome::Ended | Outcome::Spoiled) {
                self.done += 1;
                self.event(EventKind::StepEnded { step: self.done });
            }
            match outcome {
                Outcome::Ended => {}
                Outcome::Unfinished => return,
                Outcome::Spoiled | Outcome::Impossible => {
                    self.abandoned = true;
                    self.event(EventKind::ScriptAbandoned);
                }
            }
        }
    }

    /// An error is a template that could not be rendered.
    async fn play_step(&mut self, step: &Step) -> Result<Outcome> {
        match step {
            Step::Calls { calls, rounds } => self.play_calls(calls, *rounds).await,
            Step::Say { text, .. } => {
                self.dialogue.say(&self.scope.render(text)?);
                Ok(Outcome::Ended)
            }
            Step::Fault { fault, times, .. } => Ok(self.play_fault(fault, *times).await),
            Step::Owner(decision) => self.decide(decision),
            Step::Clock(clock) => {
                self.consent_state.advance(*clock);
                self.clock.advance(*clock).await;
                Ok(Outcome::Ended)
            }
            Step::Send { service, line, result } => self.send(service, line, result).await,
            Step::Run { command, result } => self.run(command, result).await,
            _ => anyhow::bail!("not supported yet"),
        }
    }

    async fn play_fault(&mut self, fault: &Fault, times: Option<u64>) -> Outcome {
        for _ in 0..times.map_or(u64::MAX, u64::from) {
            if !self.dialogue.await_request().await {
                return if times.is_none() { Outcome::Ended } else { Outcome::Unfinished };
            }
            self.dialogue.answer(fault_reply(fault));
        }
        Outcome::Ended
    }
}

fn fault_reply(fault: &Fault) -> Reply {
    match fault {
        Fault::Error { status, retry_after, .. } => Reply::Error { status: *status, retry_after: *retry_after },
        Fault::Stream(fault) => Reply::Broken(*fault),
    }
}
