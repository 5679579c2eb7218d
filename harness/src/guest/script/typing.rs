//! A person at the agent's terminal: the steps that type and look, and an interactive session's beginning and end.

use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;

use super::matching::Text;
use super::{Afterwards, Outcome, Script};
use crate::contract::{Call, Matcher, Side, Step, TextExpect};
use crate::guest::process::terminal::Terminal;

/// Keys that come faster than this are taken for a paste, or for one escape sequence.
const BETWEEN_KEYS: Duration = Duration::from_millis(150);
/// A screen that has not changed for this long belongs to an agent that waits for its user.
const IDLE: Duration = Duration::from_millis(1000);
const MAX_WAIT_FOR_IDLE: Duration = Duration::from_secs(8);
/// What the user says to an agent that waits after a refusal.
const NUDGE: &str = "Go on without that.";

impl Script<'_> {
    pub(super) fn terminal(&self) -> Option<Terminal> {
        self.dialogue.run.as_ref()?.terminal.clone()
    }

    pub(super) async fn type_line(&mut self, line: &str) -> Result<Outcome> {
        self.dialogue.provider.sorter.user_said(line);
        self.press(&[line.to_owned(), "\r".to_owned()]).await
    }

    pub(super) async fn press(&mut self, keys: &[String]) -> Result<Outcome> {
        let (terminal, _real_time) = (self.terminal().context("the agent has no terminal")?, self.clock.hold());
        for key in keys {
            terminal.quiet_for(BETWEEN_KEYS, IDLE).await;
            if self.dialogue.run.as_ref().is_some_and(|run| run.has_ended()) {
                return Ok(Outcome::Unfinished);
            }
            terminal.type_keys(key).await;
        }
        Ok(Outcome::Ended)
    }

    pub(super) async fn await_screen(&mut self, expect: &TextExpect, within: Duration) -> Result<Outcome> {
        let run = self.dialogue.run.clone().context("the agent has not started")?;
        let terminal = self.terminal().context("the agent has no terminal")?;
        let unmet = |screen: &str| Text::of_output(screen.to_owned()).first_unmet(expect, self.scope);
        let is_so = || terminal.shows(|screen| !matches!(unmet(screen), Ok(Some(_))));
        // A screen lacks everything before it is drawn, so there the agent gets its time first.
        if expect.matchers().eq([Matcher::Lacks]) {
            let _real_time = self.clock.hold();
            terminal.quiet_for(IDLE, within).await;
        }
        tokio::select! { biased; () = is_so() => {}, () = self.clock.sleep(within) => {}, _ = run.ended() => {} }
        let unmet = unmet(&terminal.text())?;
        let outcome = if unmet.is_none() { Outcome::Ended } else { Outcome::Spoiled };
        self.record_match(0, Matcher::Screen, Side::Output, unmet.map(|unmet| unmet.replacen(" in: ", " in:\n", 1)));
        Ok(outcome)
    }

    /// Types the prompt, unless the script speaks first.
    pub(super) async fn begin_session(&mut self) -> Result<()> {
        let first = self.scenario.steps.iter().find(|step| step.needs_request() || matches!(step, Step::Type(_)));
        if self.await_ready().await? && !matches!(first, Some(Step::Type(_))) {
            self.type_line(self.prompt).await?;
        }
        Ok(())
    }

    /// Whether there is a session, and it takes a prompt.
    pub(super) async fn await_ready(&mut self) -> Result<bool> {
        let (Some(session), Some(run), Some(terminal)) =
            (&self.scenario.agent.session, &self.dialogue.run, self.terminal())
        else {
            return Ok(false);
        };
        let ready = Regex::new(&self.scope.render(&session.ready)?)?;
        tokio::select! { () = terminal.shows(|screen| ready.is_match(screen)) => {}, _ = run.ended() => return Ok(false) }
        // Its servers may still be starting.
        let _real_time = self.clock.hold();
        terminal.quiet_for(IDLE, MAX_WAIT_FOR_IDLE).await;
        Ok(true)
    }

    /// Answers the agent until it waits for its user, and then quits.
    pub(super) async fn end_session(&mut self, afterwards: Afterwards) -> Result<()> {
        let Some(session) = &self.scenario.agent.session else { return Ok(()) };
        while self.await_request_unless_idle().await == Some(true) {
            self.dialogue.answer_unscripted(afterwards);
        }
        self.press(&[self.scope.render(&session.quit)?, "\r".to_owned()]).await.map(drop)
    }

    /// Nothing, if the agent turns to its user instead.
    async fn await_request_unless_idle(&mut self) -> Option<bool> {
        let (terminal, _real_time) = (self.terminal()?, self.clock.hold());
        tokio::select! { biased; has_come = self.await_request() => Some(has_come), () = terminal.quiet_for(IDLE, MAX_WAIT_FOR_IDLE) => None }
    }

    /// Like `await_request`, but after a refusal an agent may wait for its user, which is false too if `may_end`.
    pub(super) async fn await_request_or_user(&mut self, calls: &[Call], may_end: bool, number: usize) -> Result<bool> {
        let is_refusal = calls.iter().any(|call| call.approval.is_some() && call.is_forbidden());
        let next = self.scenario.steps[number..].iter().find(|step| step.needs_agent());
        let is_turn_over = may_end && next.is_none_or(|step| !step.needs_request()) && self.is_interactive();
        if is_refusal && (is_turn_over || self.scenario.agent.session.is_some()) {
            match self.await_request_unless_idle().await {
                Some(has_come) => return Ok(has_come),
                None if is_turn_over => return Ok(false),
                None => drop(self.type_line(NUDGE).await?),
            }
        }
        Ok(self.await_request().await)
    }
}
