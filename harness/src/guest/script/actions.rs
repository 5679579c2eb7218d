//! The steps that act by themselves while the agent waits.

use anyhow::Result;

use super::checks::{self, Text};
use super::{Outcome, Script};
use crate::contract::layout::WORK;
use crate::contract::{
    Captures, CommandLine, Decision, EventKind, MAX_MESSAGE_BYTES, Matcher, Owner, ResultExpect, Side, Status,
    TextExpect,
};
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::Piped;
use crate::guest::record::output;

impl Script<'_> {
    pub(super) fn decide(&mut self, decision: &Decision) -> Result<Outcome> {
        let (Decision::Accept(id) | Decision::Refuse(id)) = decision;
        let id = self.scope.render(id)?;
        let accepted = matches!(decision, Decision::Accept(_));
        self.event(EventKind::OwnerDecided { accepted });
        let exists = self.consent_state.decide(&id, accepted);
        let outcome = if exists { Ok(String::new()) } else { Err(format!("the consent server has no request {id:?}")) };
        self.conclude(outcome, &TextExpect::default(), &Captures::new())
    }

    pub(super) async fn send(&mut self, service: &str, line: &str, result: &ResultExpect) -> Result<Outcome> {
        let reply = self.services.send(service, &self.scope.render(line)?).await;
        self.conclude(
            reply.ok_or_else(|| format!("the service {} ended without a reply", service)),
            &result.text,
            &result.capture,
        )
    }

    pub(super) async fn run(&mut self, command: &CommandLine, result: &ResultExpect) -> Result<Outcome> {
        let (programs, recorder) = (self.programs, &self.programs.recorder);
        let command = self.scope.render_command(command)?;
        let launch =
            Launch { command, environment: programs.sandbox.base_environment(), folder: WORK.into(), terminal: false };
        let Piped { running, input, output } = match programs.start_piped(&Owner::Step, &launch).await {
            Ok(piped) => piped,
            Err(error) => {
                programs.report_failed_start(&Owner::Step, &error);
                return Ok(Outcome::Impossible);
            }
        };
        drop(input);
        let (mut printed, is_needed) = (Vec::new(), !result.is_empty());
        let keep = |chunk: &[u8]| match printed.len() + chunk.len() {
            _ if !is_needed => {}
            ..=MAX_MESSAGE_BYTES => printed.extend_from_slice(chunk),
            _ => recorder.limit("the bytes of a `run` step's output", MAX_MESSAGE_BYTES),
        };
        output::watch(recorder.clone(), Owner::Step, output, keep).await;
        let outcome = match running.exit.await? {
            Status::Code(0) => Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned()),
            status => Err(format!("`{}` {status}", launch.command[0])),
        };
        self.conclude(outcome, &result.text, &result.capture)
    }

    /// Takes an action's output, or why it failed.
    fn conclude(
        &mut self,
        outcome: Result<String, String>,
        expect: &TextExpect,
        captures: &Captures,
    ) -> Result<Outcome> {
        let recorder = &self.programs.recorder;
        let done =
            EventKind::Checked { part: Some(0), check: Matcher::Done, held: outcome.is_ok(), side: Side::Output };
        recorder.event_with(done, outcome.as_ref().err().map_or("", String::as_str));
        let Ok(text) = outcome else { return Ok(Outcome::Impossible) };
        let captured = checks::apply(
            0,
            expect,
            captures,
            &[Text { side: Side::Output, text, structured: None }],
            self.scope,
            recorder,
        )?;
        Ok(if captured { Outcome::Ended } else { Outcome::Spoiled })
    }
}
