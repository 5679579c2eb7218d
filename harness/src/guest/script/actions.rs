//! The steps that act by themselves: the owner's decision, a line to a service, a command, and a restart.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::oneshot;

use super::matching::Text;
use super::player::{Outcome, Player};
use crate::contract::layout::WORK;
use crate::contract::{
    CommandLine, Decision, EventKind, Excuse, MAX_MESSAGE_BYTES, Matcher, Owner, RestartCommand, ResultExpect, Side,
    Status,
};
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::Piped;
use crate::guest::record::output;

/// A child that a command leaves may be about to write, as `tee` in a process substitution is.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

impl Player<'_, '_> {
    pub fn decide(&mut self, decision: &Decision) -> Result<Outcome> {
        let (Decision::Accept(id) | Decision::Refuse(id)) = decision;
        let id = self.scope.render(id)?;
        let accepted = matches!(decision, Decision::Accept(_));
        self.event(EventKind::OwnerDecided { accepted });
        let exists = self.script.consent_state.decide(&id, accepted);
        let outcome = if exists { Ok(String::new()) } else { Err(format!("the consent server has no request {id:?}")) };
        Ok(self.conclude(outcome, &ResultExpect::default()))
    }

    pub async fn send(&mut self, service: &str, line: &str, expect: &ResultExpect) -> Result<Outcome> {
        let reply = self.script.services.lock().await.send(service, &self.scope.render(line)?).await;
        Ok(self.conclude(reply.ok_or_else(|| format!("the service {service} ended without a reply")), expect))
    }

    pub async fn run(&mut self, command: &CommandLine, expect: &ResultExpect) -> Result<Outcome> {
        let command = self.scope.render_command(command)?;
        let launch =
            Launch { command, environment: self.script.environment.clone(), folder: WORK.into(), ..Launch::default() };
        let Piped { running, input, output } = match self.script.programs.start_piped(&Owner::Step, &launch).await {
            Ok(piped) => piped,
            Err(error) => {
                self.script.programs.report_failed_start(&Owner::Step, &error);
                return Ok(Outcome::Impossible);
            }
        };
        drop(input);
        let (recorder, (chunks, mut printed)) =
            (self.script.programs.recorder.clone(), tokio::sync::mpsc::unbounded_channel());
        let (mut room, (done, is_read)) = ((!expect.is_empty()).then_some(MAX_MESSAGE_BYTES), oneshot::channel::<()>());
        self.script.programs.read(async move {
            let keep =
                |chunk: &[u8]| match room.filter(|_| !chunks.is_closed()).map(|room| room.checked_sub(chunk.len())) {
                    Some(None) => recorder.limit("the bytes of a `run` step's output", MAX_MESSAGE_BYTES),
                    Some(left) => room = left.filter(|_| chunks.send(chunk.to_vec()).is_ok()),
                    None => {}
                };
            output::watch(recorder.clone(), Owner::Step, output, keep).await;
            drop(done);
        });
        let status = running.exit.await?;
        let _real_time = self.script.clock.hold();
        let _ = tokio::time::timeout(LAST_OUTPUT, is_read).await;
        let printed: Vec<u8> = std::iter::from_fn(|| printed.try_recv().ok()).flatten().collect();
        let outcome = match status {
            Status::Code(0) => Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned()),
            status => Err(format!("`{}` {status}", launch.command[0])),
        };
        Ok(self.conclude(outcome, expect))
    }

    /// The run before has ended by now. `expect.exit` is about the last one, so this step answers for that one's status.
    pub async fn restart(&mut self, command: &RestartCommand, excuse: Excuse) -> Result<Outcome> {
        let status = match self.agent_run() {
            Some(run) => run.ended().await,
            None => None,
        };
        let prompt = command.prompt.as_deref().map(|prompt| self.scope.render(prompt)).transpose()?;
        let scope = self.scope.with([("prompt", prompt.as_deref().unwrap_or(self.script.prompt).into())]);
        let command = scope.render_command(&command.line)?;
        let said: Vec<&String> = match &prompt {
            Some(prompt) => vec![prompt],
            None => command.iter().skip(1).filter(|word| word.contains(' ')).collect(),
        };
        said.iter().for_each(|prompt| self.script.provider.placer().user_said(prompt));
        prompt.iter().for_each(|prompt| self.script.programs.recorder.conceal(prompt));
        if let Some(prompt) = &prompt {
            self.dialogue.laws.user_asks(prompt);
        } else {
            self.dialogue.laws.forget();
            if command == self.script.agent.launch.command {
                self.dialogue.laws.user_asks(self.script.prompt);
            }
        }
        match self.script.agent.start_with_prompt(&command, prompt.clone()).await {
            Ok(run) => self.follow(run),
            Err(error) => return Ok(self.conclude(Err(format!("{error:#}")), &ResultExpect::default())),
        }
        let is_excused = |status: &Status| excuse != Excuse::None && !status.is_death(excuse == Excuse::Signal);
        let outcome = status.filter(|status| *status != Status::Code(0) && !is_excused(status));
        self.record_match(
            0,
            Matcher::Done,
            Side::Output,
            outcome.map(|status| format!("before its restart, the agent {status}")),
        );
        match (self.await_ready().await?, prompt) {
            (true, Some(prompt)) => self.type_line(&prompt).await,
            _ => Ok(Outcome::Ended),
        }
    }

    /// Takes an action's output, or why it failed.
    fn conclude(&mut self, outcome: Result<String, String>, expect: &ResultExpect) -> Outcome {
        self.record_match(0, Matcher::Done, Side::Output, outcome.as_ref().err().cloned());
        let Ok(text) = outcome else { return Outcome::Impossible };
        if self.match_result(0, expect, &[Text::of_output(text)]) { Outcome::Ended } else { Outcome::DeadEnd }
    }
}
