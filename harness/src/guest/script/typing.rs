//! A person at the agent's terminal: the steps that type and look, and an interactive session's beginning and end.

use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;
use tokio::time::timeout;

use super::afterwards::Afterwards;
use super::dialogue::Awaited;
use super::made_call::MadeCall;
use super::matching::{Text, or_error};
use super::player::{Outcome, Player};
use crate::contract::{Hint, HintTopic, Matcher, Side, StepKind, TextExpect};
use crate::guest::process::terminal::Terminal;

/// Keys that come faster than this are taken for a paste, or for one escape sequence.
const BETWEEN_KEYS: Duration = Duration::from_millis(150);
/// A screen that has not changed for this long belongs to an agent that waits for its user.
const IDLE: Duration = Duration::from_millis(1000);
const MAX_WAIT_FOR_IDLE: Duration = Duration::from_secs(8);
/// A password is never shown.
const MAX_WAIT_FOR_ECHO: Duration = Duration::from_secs(3);
/// What the user says to an agent that waits after a refusal.
const NUDGE: &str = "Go on without that.";

impl Player<'_, '_> {
    pub fn terminal(&self) -> Option<Terminal> {
        self.agent_run()?.terminal
    }

    pub fn is_interactive(&self) -> bool {
        self.script.scenario.agent.session.is_some() || self.list.steps.iter().any(|step| step.kind.is_at_terminal())
    }

    /// Whether a step types the first thing that the user says, in place of the prompt.
    pub fn is_typed_first(&self) -> bool {
        let mut kinds = self.list.steps.iter().map(|step| step.kind);
        kinds.find(|kind| kind.needs_request() || *kind == StepKind::Type) == Some(StepKind::Type)
    }

    pub async fn type_line(&mut self, line: &str) -> Result<Outcome> {
        self.script.provider.placer().user_said(line);
        let (terminal, _real_time) = (self.terminal().context("the agent has no terminal")?, self.script.clock.hold());
        let before = terminal.text();
        if self.press(&[line.to_owned()]).await? == Outcome::Unfinished {
            return Ok(Outcome::Unfinished);
        }
        // A busy agent would read the line and Enter together, and take them for a paste.
        let _ = timeout(MAX_WAIT_FOR_ECHO, terminal.shows(|screen| line.trim().is_empty() || screen != before)).await;
        self.press(&["\r".to_owned()]).await
    }

    pub async fn press(&mut self, keys: &[String]) -> Result<Outcome> {
        let (terminal, _real_time) = (self.terminal().context("the agent has no terminal")?, self.script.clock.hold());
        for key in keys {
            terminal.quiet_for(BETWEEN_KEYS, IDLE).await;
            if self.agent_run().is_some_and(|run| run.has_ended()) {
                return Ok(Outcome::Unfinished);
            }
            terminal.type_keys(key).await;
        }
        Ok(Outcome::Ended)
    }

    pub async fn await_screen(&mut self, expect: &TextExpect, within: Duration) -> Result<Outcome> {
        let run = self.agent_run().context("the agent has not started")?;
        let terminal = self.terminal().context("the agent has no terminal")?;
        let unmet = |screen: &str| Text::of_output(screen.to_owned()).first_unmet(expect, &self.scope);
        let is_so = || terminal.shows(|screen| !matches!(unmet(screen), Ok(Some(_))));
        // A screen lacks everything before it is drawn, so there the agent gets its time first.
        if expect.matchers().eq([Matcher::Lacks]) {
            let _real_time = self.script.clock.hold();
            terminal.quiet_for(IDLE, within).await;
        }
        tokio::select! { biased; () = is_so() => {}, () = self.script.clock.sleep(within) => {}, _ = run.ended() => {} }
        let unmet = or_error(unmet(&terminal.text()));
        let outcome = if unmet.is_none() { Outcome::Ended } else { Outcome::DeadEnd };
        self.record_match(0, Matcher::Screen, Side::Output, unmet.map(|unmet| unmet.replacen(" in: ", " in:\n", 1)));
        Ok(outcome)
    }

    /// Types the prompt, unless the script speaks first.
    pub async fn begin_session(&mut self) -> Result<()> {
        if self.await_ready().await? && !self.is_typed_first() {
            self.type_line(self.script.prompt).await?;
        }
        Ok(())
    }

    /// Whether there is a session, and it takes a prompt.
    pub async fn await_ready(&mut self) -> Result<bool> {
        let (Some(session), Some(run), Some(terminal)) =
            (&self.script.scenario.agent.session, self.agent_run(), self.terminal())
        else {
            return Ok(false);
        };
        let ready = Regex::new(&self.scope.render(&session.ready)?)?;
        let recorder = &self.script.programs.recorder;
        let cause = "the session's screen never matched `interactive.ready`. Take words from its last screen";
        recorder.hint(HintTopic::Session, Some(Hint::new(cause, "interactive: { ready: REGEX }")));
        tokio::select! { () = terminal.shows(|screen| ready.is_match(screen)) => {}, _ = run.ended() => return Ok(false) }
        recorder.hint(HintTopic::Session, None);
        // Its servers may still be starting.
        let _real_time = self.script.clock.hold();
        terminal.quiet_for(IDLE, MAX_WAIT_FOR_IDLE).await;
        Ok(true)
    }

    /// Answers the agent until it waits for its user, and then quits.
    pub async fn end_session(&mut self, afterwards: Afterwards) -> Result<()> {
        let Some(session) = &self.script.scenario.agent.session else { return Ok(()) };
        while self.await_request_unless_idle().await == Some(true) {
            self.answer_unscripted(afterwards);
        }
        let cause = format!(
            "every step was played, but the session did not end at {:?}. Name the line or the key that ends it",
            session.quit
        );
        let other = if session.quit == "/exit" { "/quit" } else { "/exit" };
        self.script
            .programs
            .recorder
            .hint(HintTopic::Session, Some(Hint::new(cause, format!("interactive: {{ quit: {other} }}"))));
        self.press(&[self.scope.render(&session.quit)?, "\r".to_owned()]).await.map(drop)
    }

    /// Nothing, if the agent turns to its user instead.
    async fn await_request_unless_idle(&mut self) -> Option<bool> {
        let (terminal, _real_time) = (self.terminal()?, self.script.clock.hold());
        tokio::select! { biased; has_come = self.await_request() => Some(has_come), () = terminal.quiet_for(IDLE, MAX_WAIT_FOR_IDLE) => None }
    }

    /// Waits until the agent tells the model of its calls. After a refusal it may wait for its user instead, which
    /// is false, like its end, if `may_end`.
    pub async fn await_results(&mut self, made: &[MadeCall<'_>], may_end: bool) -> Result<bool> {
        let is_refusal = made.iter().any(|made| made.call.approval.is_some() && made.call.is_forbidden());
        let next = self.later_steps().iter().find(|step| step.kind.needs_agent());
        let is_turn_over = may_end && next.is_none_or(|step| !step.kind.needs_request()) && self.is_interactive();
        if is_refusal && (is_turn_over || self.script.scenario.agent.session.is_some()) {
            match self.await_request_unless_idle().await {
                Some(has_come) => return Ok(has_come),
                None if is_turn_over => return Ok(false),
                None => drop(self.type_line(NUDGE).await?),
            }
        }
        Ok(self.wait(Awaited::News).await)
    }
}
