//! One scenario on the host's side: starts its sandbox, and reads its frames until it ends or must be ended.

use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::passthrough::Printed;
use super::record::{Abort, Files, Played, Record};
use super::stopwatch::Stopwatch;
use super::transcript::Transcript;
use super::{Session, interruption};
use crate::contract::{Code, Event, EventKind, FORMAT, Frame, Plan, Task};
use crate::host::engine::{Blueprint, Guest};
use crate::host::suite::Case;
use crate::verdict::judge::Judge;

/// How long after its time is up a guest may take to close the record. It gives its own sensors less.
const CLOSING_TIME: Duration = Duration::from_secs(30);

pub fn start_event(case: &Case) -> Event {
    Event { seq: 0, ms: 0, subject_ms: None, what: EventKind::Start { outline: Box::new(case.outline.clone()) } }
}

impl Session<'_> {
    /// `clock` has been running since the first scenario began.
    pub(super) async fn play_scenario(&self, case: &Case, blueprint: &Blueprint, clock: &Stopwatch) -> Played {
        let (name, began) = (&case.outline.scenario, clock.elapsed());
        let mut record = Record::new(Judge::new(name, FORMAT), self.open_files(name), case.snapshot.is_some());
        record.own_event(&start_event(case));
        self.progress.began(name);

        let (left, mut guest) = (self.budget().saturating_sub(began), None);
        let allowed = case.scenario.timeout.map_or(left, |own| own.min(left));
        log::debug!("{name}: starting its sandbox, with {allowed:?} to run");
        let watch = async {
            let guest = guest.insert(self.start(case, blueprint, left).await?);
            let Some(streams) = &self.options.exec else { return self.watch(guest, &mut record, clock).await };
            // A guest that did not take its job has no input, and says why on its output.
            let input = guest.take_input().unwrap_or_else(|| Box::pin(tokio::io::sink()));
            tokio::select! {
                watched = self.watch(guest, &mut record, clock) => watched,
                never = streams.feed(input) => match never {},
            }
        };
        let watched = tokio::select! {
            biased;
            () = self.interrupted.cancelled() => Err((Code::HarnessInterrupted, interruption().message)),
            () = clock.until(began + allowed + CLOSING_TIME) => {
                Err((Code::HarnessSensor, "the sandbox stopped answering".to_owned()))
            }
            watched = watch => watched,
        };
        let (has_ended, ms) = (watched.is_ok(), (clock.elapsed() - began).as_millis() as u64);
        log::debug!("{name}: {} events in {ms} ms; closed by its guest: {has_ended}", record.next_seq);
        if let Err((code, message)) = watched {
            let what = EventKind::Aborted { code, message };
            record.own_event(&Event { seq: record.next_seq, ms, subject_ms: None, what });
        }
        let played = record.close();
        self.progress.ended(&played.result);
        match guest {
            // Its subject is gone and it is exiting. All that is left is the kernel's slow closing of the capture.
            Some(guest) if has_ended && guest.container().is_none() => drop(tokio::spawn(guest.stop())),
            Some(guest) => drop(self.stopping.spawn(guest.stop())),
            None => {}
        }
        played
    }

    fn open_files(&self, name: &str) -> io::Result<Files> {
        let transcript = self.options.transcript.as_ref().map(|folder| Transcript::create(folder, name));
        Ok(Files { evidence: self.writer.scenario(name)?, transcript: transcript.transpose()? })
    }

    async fn start(&self, case: &Case, blueprint: &Blueprint, left: Duration) -> Result<Guest, Abort> {
        if left.is_zero() {
            return Err((Code::Timeout, "the run's budget ran out before this scenario began".to_owned()));
        }
        let plan = Plan {
            scenario: case.scenario.clone(),
            vars: self.suite.vars.clone(),
            limits: self.suite.limits,
            budget_ms: left.as_micros().div_ceil(1000) as u64,
            transcript: self.options.transcript.is_some(),
            attachment: self.options.exec.as_ref().map(|streams| streams.attachment.clone()),
        };
        let started = blueprint.start(Task::Scenario(Box::new(plan))).await;
        started.map_err(|error| (Code::HarnessEngine, format!("{error:#}")))
    }

    async fn watch(&self, guest: &mut Guest, record: &mut Record, clock: &Stopwatch) -> Result<(), Abort> {
        loop {
            let code = if record.next_seq > 1 { Code::HarnessSensor } else { Code::HarnessEngine };
            match guest.next_frame().await.map_err(|problem| (code, problem))? {
                Frame::Line { text, stderr } => self.pass_on(Printed::Lines { text, on_stderr: stderr }, clock).await,
                Frame::Bytes { base64, stderr } => {
                    let bytes = BASE64_STANDARD.decode(base64).map_err(|error| (code, error.to_string()))?;
                    self.pass_on(Printed::Bytes { bytes, on_stderr: stderr }, clock).await
                }
                end @ Frame::Event(Event { what: EventKind::End, .. }) => return record.frame(end),
                frame => record.frame(frame)?,
            }
        }
    }

    /// Once the budget is spent, what nobody reads is dropped, so that the guest can go on to close the record.
    async fn pass_on(&self, printed: Printed, clock: &Stopwatch) {
        let Some(streams) = &self.options.exec else { return };
        tokio::select! {
            biased;
            _ = streams.output.send(printed) => {}
            () = clock.until(self.budget()) => {}
        }
    }
}
