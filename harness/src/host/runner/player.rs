//! One scenario on the host's side: starts its sandbox, and reads its frames until it ends or must be ended.

use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::options::Options;
use super::passthrough::Printed;
use super::progress::{Progress, interruption};
use super::record::{Abort, Files, Played, Record};
use super::stopwatch::Stopwatch;
use super::transcript::Transcript;
use crate::contract::{Code, Event, EventKind, FORMAT, Frame, Masking, Outline, Plan, Task};
use crate::host::engine::{Blueprint, Guest};
use crate::host::suite::{Case, Suite};
use crate::verdict::evidence::writer::BundleWriter;
use crate::verdict::judge::Judge;

/// How long after its time is up a guest may take to close the record. It gives its own sensors less.
const CLOSING_TIME: Duration = Duration::from_secs(30);

pub fn start_event(case: &Case, snapshot_masking: Masking) -> Event {
    let outline = Box::new(Outline { snapshot_masking, ..case.outline.clone() });
    Event { seq: 0, ms: 0, subject_ms: None, what: EventKind::Start { outline } }
}

/// Plays scenarios against one prepared image, within one budget, into one folder of evidence.
pub struct Player<'a> {
    pub blueprint: &'a Blueprint,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    pub interrupted: &'a CancellationToken,
    pub writer: &'a BundleWriter,
    pub budget: Duration,
    /// How much of the budget is spent.
    pub clock: &'a Stopwatch,
    /// Taking a sandbox down is mostly waiting, so the next scenario and the sealing go ahead meanwhile.
    pub stopping: &'a TaskTracker,
}

impl Player<'_> {
    /// `suite` is the one that holds `case`. It need not be the one that the image was prepared from.
    pub async fn play(&self, suite: &Suite, case: &Case, snapshot_masking: Masking) -> Played {
        let clock = self.clock;
        let (name, began) = (&case.outline.scenario, clock.elapsed());
        let mut record = Record::new(Judge::new(name, FORMAT), self.open_files(name), case.snapshot.is_some());
        record.overhears = self.options.overhears;
        record.own_event(&start_event(case, snapshot_masking));
        self.progress.began(name);

        let (left, mut guest) = (self.budget.saturating_sub(began), None);
        let allowed = case.scenario.timeout.map_or(left, |own| own.min(left));
        log::debug!("{name}: starting its sandbox, with {allowed:?} to run");
        let watch = async {
            let guest = guest.insert(self.start(suite, case, left).await?);
            let Some(streams) = &self.options.exec else { return self.watch(guest, &mut record).await };
            // A guest that did not take its job has no input, and says why on its output.
            let input = guest.take_input().unwrap_or_else(|| Box::pin(tokio::io::sink()));
            tokio::select! {
                watched = self.watch(guest, &mut record) => watched,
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

    async fn start(&self, suite: &Suite, case: &Case, left: Duration) -> Result<Guest, Abort> {
        if left.is_zero() {
            return Err((Code::Timeout, "the run's budget ran out before this scenario began".to_owned()));
        }
        let plan = Plan {
            scenario: case.scenario.clone(),
            vars: case.vars.clone(),
            limits: suite.limits,
            budget_ms: left.as_micros().div_ceil(1000) as u64,
            transcript: self.options.transcript.is_some(),
            overhears: self.options.overhears,
            attachment: self.options.exec.as_ref().map(|streams| streams.attachment.clone()),
        };
        let started = self.blueprint.start(Task::Scenario(Box::new(plan))).await;
        started.map_err(|error| (Code::HarnessEngine, format!("{error:#}")))
    }

    async fn watch(&self, guest: &mut Guest, record: &mut Record) -> Result<(), Abort> {
        loop {
            let code = if record.next_seq > 1 { Code::HarnessSensor } else { Code::HarnessEngine };
            match guest.next_frame().await.map_err(|problem| (code, problem))? {
                Frame::Line { text, stderr } => self.pass_on(Printed::Lines { text, on_stderr: stderr }).await,
                Frame::Bytes { base64, stderr } => {
                    let bytes = BASE64_STANDARD.decode(base64).map_err(|error| (code, error.to_string()))?;
                    self.pass_on(Printed::Bytes { bytes, on_stderr: stderr }).await
                }
                end @ Frame::Event(Event { what: EventKind::End, .. }) => return record.frame(end),
                frame => record.frame(frame)?,
            }
        }
    }

    /// Once the budget is spent, what nobody reads is dropped, so that the guest can go on to close the record.
    async fn pass_on(&self, printed: Printed) {
        let Some(streams) = &self.options.exec else { return };
        tokio::select! {
            biased;
            _ = streams.output.send(printed) => {}
            () = self.clock.until(self.budget) => {}
        }
    }
}
