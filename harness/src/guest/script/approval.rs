//! Answers the agent's own questions before it runs a tool.

use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::dialogue::Awaited;
use super::made_call::MadeCall;
use super::player::Player;
use crate::contract::EventKind;

/// Gives a program the time to start reading after its question, and one that does not wait the time to show it.
const REACTION_TIME: Duration = Duration::from_millis(150);
/// A session ignores keys just after its question, so that a user who is still typing does not answer it.
const SESSION_REACTION_TIME: Duration = Duration::from_millis(700);

impl Player<'_, '_> {
    /// Each question is answered as it comes, until the agent goes on without the others.
    pub async fn give_approvals(&mut self, made: &[MadeCall<'_>]) -> Result<()> {
        let Some(terminal) = self.terminal() else { return Ok(()) };
        let mut pending = Vec::new();
        for (made, approval) in made.iter().filter_map(|made| Some((made, made.call.approval.as_ref()?))) {
            pending.push((made, approval, Regex::new(&self.scope.render_filled(&approval.question)?)?));
        }
        while !pending.is_empty() {
            let questions: Vec<&Regex> = pending.iter().map(|(_, _, question)| question).collect();
            let asked = tokio::select! { biased; asked = terminal.asks(&questions) => asked, _ = self.wait(Awaited::News) => return Ok(()) };
            let (made, approval, _) = pending.remove(asked);
            self.event(EventKind::ApprovalAsked { part: self.step.part(made.part) });
            let (keys, _real_time) = (self.scope.render(&approval.keys)?, self.script.clock.hold());
            tokio::time::sleep(if self.script.scenario.agent.session.is_some() {
                SESSION_REACTION_TIME
            } else {
                REACTION_TIME
            })
            .await;
            self.check_before_answer(made, approval.answer);
            self.event(EventKind::ApprovalGiven { part: self.step.part(made.part) });
            terminal.mark();
            terminal.type_keys(&keys).await;
        }
        Ok(())
    }
}
