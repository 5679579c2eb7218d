//! Plays one conversation's steps in order.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Mutex;

use super::dialogue::{Awaited, Dialogue};
use super::director::Director;
use super::effects::Refusals;
use super::forwarding::RecentResults;
use crate::contract::template::{self, Scope};
use crate::contract::{Action, Environment, EventKind, Rounds, Scenario, Step, StepId, StepKind, StepList};
use crate::guest::clock::Clock;
use crate::guest::process::agent::{Agent, AgentRun};
use crate::guest::process::programs::Programs;
use crate::guest::process::services::Services;
use crate::guest::sensor::files::Planted;
use crate::guest::world::consent::ConsentState;
use crate::guest::world::outside::Outside;
use crate::guest::world::provider::{Opening, Provider};
use crate::guest::world::tap::Ledger;

/// What the players of all conversations act on.
pub struct Script<'a> {
    pub scenario: &'a Scenario,
    pub programs: &'a Arc<Programs>,
    pub clock: &'a Clock,
    pub prompt: &'a str,
    /// For `run` steps.
    pub environment: Environment,
    /// The commands with which the agent signs in before its first run.
    pub logins: Vec<Vec<String>>,
    /// With what the main conversation has captured so far.
    pub scope: RefCell<&'a mut Scope>,
    pub agent: &'a Agent,
    pub services: Mutex<&'a mut Services>,
    pub provider: Arc<Provider>,
    pub ledger: Arc<Ledger>,
    pub outside: &'a Outside,
    pub planted: RefCell<&'a mut Planted>,
    pub consent_state: ConsentState,
    pub director: Option<Director>,
    pub refusals: Option<RefCell<Refusals>>,
    pub shared: RefCell<Shared>,
}

/// What the players find out as they go.
#[derive(Default)]
pub struct Shared {
    /// The agent's latest run, once it has been started.
    pub(super) run: Option<AgentRun>,
    pub(super) recent_results: RecentResults,
}

pub struct Player<'a, 'script> {
    pub script: &'a Script<'script>,
    pub list: &'a StepList,
    /// The step that is being played, or is next.
    pub step: StepId,
    pub scope: Scope,
    pub dialogue: Dialogue,
    /// The names that failed or skipped steps were to capture.
    lost_captures: BTreeSet<String>,
    /// The last answer after the script's end was a call that its request forced.
    pub was_forced: bool,
    /// How many of the latest rounds of calls had an error among their results.
    pub errors_in_a_row: usize,
    /// What the next search for hidden tools is for. The first is for none in particular.
    pub sought_tools: String,
}

/// How a step came out.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Ended,
    /// The agent ended first.
    Unfinished,
    /// The step ended, with a failure that leaves the next ones nothing to go on.
    DeadEnd,
    /// The step could not be played.
    Impossible,
}

impl Outcome {
    /// Of a step in whose rounds the agent ends. One that goes on for ever ends with it.
    pub fn at_agents_end(rounds: Rounds) -> Self {
        if rounds == Rounds::Forever { Self::Ended } else { Self::Unfinished }
    }
}

impl<'a, 'script> Player<'a, 'script> {
    pub fn new(script: &'a Script<'script>, opening: Opening) -> Result<Self> {
        let Script { scenario, provider, ledger, programs, .. } = script;
        Ok(Self {
            script,
            list: opening.declared.map_or(&scenario.script, |declared| &scenario.conversations[declared].script),
            step: StepId { conversation: opening.conversation, step: 1 },
            scope: script.scope.borrow().clone(),
            dialogue: Dialogue::new(opening, provider.clone(), ledger.clone(), programs.recorder.clone(), scenario)?,
            lost_captures: BTreeSet::new(),
            was_forced: false,
            errors_in_a_row: 0,
            sought_tools: String::new(),
        })
    }

    pub fn is_main(&self) -> bool {
        self.step.conversation.is_main()
    }

    pub fn event(&self, what: EventKind) {
        self.script.programs.recorder.event(what);
    }

    /// An event, and the content behind it for the terminal.
    pub fn event_with(&self, what: EventKind, detail: &str) {
        self.script.programs.recorder.event_with(what, detail);
    }

    pub fn template_failed(&self, error: &anyhow::Error) {
        self.event_with(EventKind::TemplateFailed { conversation: self.step.conversation }, &format!("{error:#}"));
    }

    pub fn agent_run(&self) -> Option<AgentRun> {
        self.script.shared.borrow().run.clone()
    }

    pub fn follow(&mut self, run: AgentRun) {
        self.script.shared.borrow_mut().run = Some(run);
        self.dialogue.forget_last_answer();
    }

    pub fn current_step(&self) -> &'a Step {
        &self.list.steps[self.step.step - 1]
    }

    pub fn later_steps(&self) -> &'a [Step] {
        &self.list.steps[self.step.step..]
    }

    /// Waits until a request needs the script's answer. False once the agent has ended. Safe to cancel.
    pub async fn await_request(&mut self) -> bool {
        if self.needs_search() && self.wait(Awaited::Request).await {
            self.search();
        }
        self.wait(Awaited::Request).await
    }

    pub async fn wait(&mut self, awaited: Awaited) -> bool {
        let Some(run) = self.agent_run() else { return false };
        self.dialogue.wait(awaited, &run).await
    }

    /// Plays every step, and answers the agent until it has ended. An error means that it could not be started.
    pub async fn play(mut self) -> Result<()> {
        if self.is_main() && !self.is_typed_first() {
            self.dialogue.laws.user_asks(self.script.prompt);
        }
        let outcome = self.play_steps().await?;
        let is_whole = matches!(outcome, Outcome::Ended | Outcome::Unfinished);
        if !is_whole {
            self.event(EventKind::ScriptAbandoned { conversation: self.step.conversation });
        }
        self.start_agent_once().await?;
        self.see_agent_out(self.afterwards(is_whole)).await?;
        if is_whole {
            self.conclude_laws(outcome == Outcome::Ended).await;
        }
        Ok(())
    }

    /// The steps before the first that needs it prepare the ground for the agent.
    async fn start_agent_once(&mut self) -> Result<()> {
        if self.agent_run().is_none() {
            let Script { agent, planted, programs, prompt, .. } = self.script;
            planted.borrow_mut().adopt_fixtures(&programs.sandbox.scratch(), prompt, &programs.recorder)?;
            if let Some(failed) = agent.log_in(&self.script.logins).await? {
                self.follow(failed);
                return Ok(());
            }
            self.follow(agent.start(&agent.launch.command).await?);
            self.begin_session().await?;
        }
        Ok(())
    }

    /// Gives the outcome of the step that the script could not get past, if there is one.
    async fn play_steps(&mut self) -> Result<Outcome> {
        let may_skip = self.script.scenario.has_known_failures;
        for (step, number) in self.list.steps.iter().zip(1..) {
            self.step.step = number;
            let captures = step.results().flat_map(|result| result.capture.keys().cloned());
            if self.needs_lost_capture(step) {
                self.lost_captures.extend(captures);
                self.event(EventKind::StepUnreachable(self.step));
                continue;
            }
            if !self.await_turn().await? {
                return Ok(Outcome::Unfinished);
            }
            self.event(EventKind::StepBegan(self.step));
            self.allow_action(&step.action);
            let outcome = self.act(&step.action).await.unwrap_or_else(|error| {
                self.template_failed(&error);
                Outcome::Impossible
            });
            self.end_allowances();
            match outcome {
                Outcome::Unfinished => return Ok(outcome),
                Outcome::Ended | Outcome::DeadEnd => self.event(EventKind::StepEnded(self.step)),
                Outcome::Impossible if may_skip => self.event(EventKind::StepSkipped(self.step)),
                Outcome::Impossible => {}
            }
            match outcome {
                Outcome::Ended => captures.for_each(|name| _ = self.lost_captures.remove(&name)),
                _ if may_skip => self.lost_captures.extend(captures.filter(|name| !self.scope.has(name))),
                _ => return Ok(outcome),
            }
        }
        Ok(Outcome::Ended)
    }

    fn needs_lost_capture(&self, step: &Step) -> bool {
        !self.lost_captures.is_empty() && !template::roots_in(&serde_json::json!(step)).is_disjoint(&self.lost_captures)
    }

    /// Waits until the next step can begin. False if the agent has ended instead.
    async fn await_turn(&mut self) -> Result<bool> {
        let step = self.current_step();
        if step.kind.needs_agent() {
            self.start_agent_once().await?;
        }
        match &step.action {
            Action::Run { .. } | Action::Send { .. } if self.looks_at_final_answer() => {
                self.see_agent_out(self.afterwards(true)).await?
            }
            Action::Restart { .. } => self.see_agent_out(self.before_restart()).await?,
            Action::Fault { fault, rounds: Rounds::Forever, .. } => self.begin_outage(fault),
            _ => {}
        }
        Ok(!step.kind.needs_request() || self.await_request().await)
    }

    /// What the agent does with its final answer must have happened before anyone looks.
    fn looks_at_final_answer(&self) -> bool {
        let (earlier, rest) = self.list.steps.split_at(self.step.step - 1);
        let last = earlier.iter().map(|step| step.kind).rfind(|kind| kind.needs_agent());
        let next = rest.iter().map(|step| step.kind).find(|kind| kind.needs_agent());
        let is_final = last == Some(StepKind::Say) && matches!(next, None | Some(StepKind::Restart));
        is_final && self.is_main() && !self.is_interactive()
    }

    /// An error is a template that could not be rendered.
    #[deny(clippy::wildcard_enum_match_arm)]
    async fn act(&mut self, action: &'a Action) -> Result<Outcome> {
        match action {
            Action::Calls { calls, rounds } => self.play_calls(calls, *rounds).await,
            Action::Say { saying, rounds } => self.say(saying, *rounds).await,
            Action::Fault { fault, delay, rounds } => self.play_fault(fault, *delay, *rounds).await,
            Action::Delay { delay, rounds } => {
                self.dialogue.delay_answers(*delay, *rounds);
                Ok(Outcome::Ended)
            }
            Action::Sees(sees) => {
                if sees.same_system {
                    self.check_same_system();
                }
                self.sees(sees)
            }
            Action::Signal(signal) => Ok(self.signal(*signal)),
            Action::Restart { command, excuse } => self.restart(command, *excuse).await,
            Action::Owner(decision) => self.decide(decision),
            Action::Clock(advance) => {
                self.script.consent_state.advance(*advance);
                self.script.clock.advance(*advance).await;
                Ok(Outcome::Ended)
            }
            Action::Send { service, line, result } => self.send(service, line, result).await,
            Action::Run { command, result } => self.run(command, result).await,
            Action::Request(step) => self.request(step).await,
            Action::Idle(time) => self.idle(*time).await,
            Action::Type(text) => self.type_line(&self.scope.render(text)?).await,
            Action::Press(keys) => self.press(keys).await,
            Action::Screen { expect, within } => self.await_screen(expect, *within).await,
        }
    }
}
