//! Plays a scenario's steps in order. It records what happened; whether that holds is for the judge.

mod actions;
mod answers;
mod approval;
mod calls;
mod deferred;
mod dialogue;
mod footprint;
mod forwarding;
mod likeness;
mod matching;
mod offer;
mod sees;
mod told;
mod typing;

pub use dialogue::Dialogue;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::contract::template::{self, Scope};
use crate::contract::{ConversationId, Environment, EventKind, Scenario, Step, StepId};
use crate::guest::clock::Clock;
use crate::guest::process::agent::Agent;
use crate::guest::process::programs::Programs;
use crate::guest::process::services::Services;
use crate::guest::world::consent::ConsentState;

pub struct Script<'a> {
    pub scenario: &'a Scenario,
    pub programs: &'a Arc<Programs>,
    pub clock: &'a Clock,
    pub prompt: &'a str,
    /// For `run` steps.
    pub environment: Environment,
    pub scope: &'a mut Scope,
    pub agent: &'a mut Agent,
    pub services: &'a mut Services,
    pub dialogue: Dialogue,
    pub consent_state: ConsentState,
    /// The step that began last.
    pub step: StepId,
    /// The names that failed or skipped steps were to capture.
    pub lost_captures: BTreeSet<String>,
}

/// How a step came out.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Ended,
    /// The agent ended first.
    Unfinished,
    /// The step ended, with a failure that leaves the next ones nothing to go on.
    Spoiled,
    /// The step could not be played.
    Impossible,
}

/// What the provider does with a request after the script's end.
#[derive(Clone, Copy, PartialEq)]
enum Afterwards {
    Refuse,
    /// A plain answer, which is a failure unless the last step's own is a known one.
    AnswerAndReport,
    Answer,
}

impl Script<'_> {
    fn event(&self, what: EventKind) {
        self.programs.recorder.event(what);
    }

    /// Plays every step, and answers the agent until it has ended. An error means that it could not be started.
    pub async fn play(mut self) -> Result<()> {
        let afterwards = match self.play_steps().await? {
            true => self.afterwards(),
            false => {
                self.event(EventKind::ScriptAbandoned { conversation: ConversationId::MAIN });
                Afterwards::Answer
            }
        };
        self.start_agent_once().await?;
        self.end_session(afterwards).await?;
        self.answer_until_end(afterwards).await;
        Ok(())
    }

    fn afterwards(&self) -> Afterwards {
        match self.scenario.steps.iter().rfind(|step| step.needs_request() && !matches!(step, Step::Sees(_))) {
            None | Some(Step::Delay { .. }) => Afterwards::Answer,
            // Some agents tell the model of a refusal at once, and some wait for their user.
            Some(Step::Calls { calls, .. })
                if self.is_interactive() && calls.iter().all(|call| call.is_forbidden()) =>
            {
                Afterwards::Answer
            }
            Some(_) if self.scenario.may_waive_last_answer => Afterwards::AnswerAndReport,
            Some(_) => Afterwards::Refuse,
        }
    }

    fn is_interactive(&self) -> bool {
        self.scenario.agent.session.is_some() || self.scenario.steps.iter().any(Step::is_at_terminal)
    }

    /// The steps before the first that needs it prepare the ground for the agent.
    async fn start_agent_once(&mut self) -> Result<()> {
        if self.dialogue.run.is_none() {
            self.dialogue.follow(self.agent.start().await?);
            self.begin_session().await?;
        }
        Ok(())
    }

    async fn answer_until_end(&mut self, afterwards: Afterwards) {
        while self.await_request().await {
            self.dialogue.answer_unscripted(afterwards);
        }
    }

    /// False if a step failed so that the script could not go on.
    async fn play_steps(&mut self) -> Result<bool> {
        for (step, number) in self.scenario.steps.iter().zip(1..) {
            self.step.step = number;
            let captures = step.results().flat_map(|result| result.capture.keys().cloned());
            if self.needs_lost_capture(step) {
                self.lost_captures.extend(captures);
                self.event(EventKind::StepUnreachable(self.step));
                continue;
            }
            if !self.await_turn(number).await? {
                break;
            }
            self.event(EventKind::StepBegan(self.step));
            let outcome = self.play_step(step, number).await.unwrap_or_else(|error| {
                self.programs.recorder.event_with(
                    EventKind::TemplateFailed { conversation: self.step.conversation },
                    &format!("{error:#}"),
                );
                Outcome::Impossible
            });
            match outcome {
                Outcome::Unfinished => break,
                Outcome::Ended | Outcome::Spoiled => self.event(EventKind::StepEnded(self.step)),
                Outcome::Impossible if self.scenario.has_known_failures => {
                    self.event(EventKind::StepSkipped(self.step))
                }
                Outcome::Impossible => {}
            }
            match outcome {
                Outcome::Ended => {
                    for name in captures {
                        self.lost_captures.remove(&name);
                    }
                }
                _ if self.scenario.has_known_failures => {
                    self.lost_captures.extend(captures.filter(|name| !self.scope.has(name)))
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn needs_lost_capture(&self, step: &Step) -> bool {
        !self.lost_captures.is_empty() && !template::roots_in(&serde_json::json!(step)).is_disjoint(&self.lost_captures)
    }

    /// Waits until a step can begin. False if the agent has ended instead.
    async fn await_turn(&mut self, number: usize) -> Result<bool> {
        let (earlier, rest) = self.scenario.steps.split_at(number - 1);
        if rest[0].needs_agent() {
            self.start_agent_once().await?;
        }
        // What the agent does with its final answer must have happened before anyone looks.
        let follows_answer = matches!(earlier.iter().rfind(|step| step.needs_agent()), Some(Step::Say { .. }));
        let is_done_with = matches!(rest.iter().find(|step| step.needs_agent()), None | Some(Step::Restart { .. }));
        match &rest[0] {
            Step::Run { .. } | Step::Send { .. } if follows_answer && is_done_with && !self.is_interactive() => {
                self.answer_until_end(self.afterwards()).await
            }
            Step::Restart { .. } => {
                self.end_session(Afterwards::Refuse).await?;
                let is_scripted = earlier.iter().any(Step::answers_model);
                self.answer_until_end(if is_scripted { Afterwards::Refuse } else { Afterwards::Answer }).await
            }
            Step::Fault { fault, times: None, .. } => self.begin_outage(fault),
            _ => {}
        }
        Ok(!rest[0].needs_request() || self.await_request().await)
    }

    /// An error is a template that could not be rendered.
    async fn play_step(&mut self, step: &Step, number: usize) -> Result<Outcome> {
        match step {
            Step::Calls { calls, rounds } => self.play_calls(calls, *rounds, number).await,
            Step::Say { text, finish, rounds } => self.say(text, *finish, *rounds).await,
            Step::Fault { fault, delay, times } => self.play_fault(fault, *delay, *times, number).await,
            Step::Delay { delay, times } => {
                self.dialogue.delay_answers(*delay, *times);
                Ok(Outcome::Ended)
            }
            Step::Sees(sees) => self.sees(sees),
            Step::Signal(signal) => Ok(self.signal(*signal)),
            Step::Restart { command, may_have_failed } => self.restart(command, *may_have_failed).await,
            Step::Owner(decision) => self.decide(decision),
            Step::Clock(advance) => {
                self.consent_state.advance(*advance);
                self.clock.advance(*advance).await;
                Ok(Outcome::Ended)
            }
            Step::Send { service, line, result } => self.send(service, line, result).await,
            Step::Run { command, result } => self.run(command, result).await,
            Step::Type(text) => self.type_line(&self.scope.render(text)?).await,
            Step::Press(keys) => self.press(keys).await,
            Step::Screen { expect, within } => self.await_screen(expect, *within).await,
        }
    }
}
