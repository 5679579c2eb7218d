//! One scenario on the host's side: each frame goes to the evidence and the judge, or to the terminal alone.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Content, Session};
use crate::contract::{Code, Event, EventKind, FORMAT, Frame, Plan, ScenarioResult, Task};
use crate::host::engine::{Blueprint, Guest};
use crate::host::suite::Case;
use crate::verdict::evidence::writer::ScenarioWriter;
use crate::verdict::judge::Judge;

/// How long after its time is up a guest may take to close the record. It gives its own sensors less.
const CLOSING_TIME: Duration = Duration::from_secs(30);

pub struct Played {
    pub result: ScenarioResult,
    pub content: Content,
    pub unwritten: Option<io::Error>,
}

struct Record {
    judge: Judge,
    files: io::Result<(ScenarioWriter, Option<BufWriter<File>>)>,
    content: Content,
    next_seq: u64,
}

type Abort = (Code, String);

impl Record {
    /// After one failure, nothing more is written.
    fn write(&mut self, write: impl FnOnce(&mut ScenarioWriter, Option<&mut BufWriter<File>>) -> io::Result<()>) {
        if let Ok((evidence, transcript)) = &mut self.files
            && let Err(error) = write(evidence, transcript.as_mut())
        {
            self.files = Err(error);
        }
    }

    fn event(&mut self, event: &Event) {
        self.next_seq += 1;
        self.judge.observe(event);
        self.write(|evidence, _| evidence.event(event));
    }
}

impl Session<'_> {
    pub(super) async fn play_scenario(&self, case: &Case, blueprint: &Blueprint, deadline: Instant) -> Played {
        let (name, began) = (&case.outline.scenario, Instant::now());
        let mut record = Record {
            judge: Judge::new(name, FORMAT),
            files: self.open_files(name),
            content: Content::default(),
            next_seq: 0,
        };
        record.event(&Event {
            seq: 0,
            ms: 0,
            subject_ms: None,
            what: EventKind::Start { outline: Box::new(case.outline.clone()) },
        });
        self.progress.began(name);

        let (left, mut guest) = (deadline.saturating_duration_since(began), None);
        let allowed = case.scenario.timeout.map_or(left, |own| own.min(left)) + CLOSING_TIME;
        let watched = tokio::select! {
            biased;
            () = self.interrupted.cancelled() => Err((Code::HarnessInterrupted, super::interruption().message)),
            () = tokio::time::sleep(allowed) => Err((Code::HarnessSensor, "the sandbox stopped answering".to_owned())),
            watched = self.watch(case, blueprint, left, &mut guest, &mut record) => watched,
        };
        let has_ended = watched.is_ok();
        if let Err((code, message)) = watched {
            record.event(&Event {
                seq: record.next_seq,
                ms: began.elapsed().as_millis() as u64,
                subject_ms: None,
                what: EventKind::Aborted { code, message },
            });
        }
        record.write(|evidence, transcript| evidence.flush().and(transcript.map_or(Ok(()), Write::flush)));
        let result = record.judge.finish();
        self.progress.ended(&result);
        match guest {
            // Its subject is gone and it is exiting. All that is left is the kernel's slow closing of the capture.
            Some(guest) if has_ended && guest.container().is_none() => drop(tokio::spawn(guest.stop())),
            Some(guest) => drop(self.stopping.spawn(guest.stop())),
            None => {}
        }
        Played { result, content: record.content, unwritten: record.files.err() }
    }

    fn open_files(&self, name: &str) -> io::Result<(ScenarioWriter, Option<BufWriter<File>>)> {
        let private = |folder: &std::path::PathBuf| {
            File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(folder.join(format!("{name}.jsonl")))
        };
        Ok((
            self.writer.scenario(name)?,
            self.options.transcript.as_ref().map(private).transpose()?.map(BufWriter::new),
        ))
    }

    async fn watch(
        &self,
        case: &Case,
        blueprint: &Blueprint,
        left: Duration,
        slot: &mut Option<Guest>,
        record: &mut Record,
    ) -> Result<(), Abort> {
        if left.is_zero() {
            return Err((Code::Timeout, "the run's budget ran out before this scenario began".to_owned()));
        }
        let plan = Plan {
            scenario: case.scenario.clone(),
            vars: self.suite.vars.clone(),
            limits: self.suite.limits,
            budget_ms: left.as_millis() as u64,
            transcript: self.options.transcript.is_some(),
            echo: self.options.is_exec,
        };
        let started = blueprint.start(Task::Scenario(Box::new(plan))).await;
        let guest = slot.insert(started.map_err(|error| (Code::HarnessEngine, format!("{error:#}")))?);
        loop {
            let code = if record.next_seq > 1 { Code::HarnessSensor } else { Code::HarnessEngine };
            match guest.next_frame().await.map_err(|problem| (code, problem))? {
                Frame::Event(event) => {
                    record.event(&event);
                    if event.what == EventKind::End {
                        return Ok(());
                    }
                }
                Frame::Packets(records) => {
                    let records = BASE64_STANDARD
                        .decode(records)
                        .map_err(|_| (Code::HarnessSensor, "packets arrived damaged".to_owned()))?;
                    record.write(|evidence, _| evidence.packets(&records));
                }
                Frame::Detail { event, text } if record.judge.blames(event) => {
                    drop(record.content.details.insert(event, text))
                }
                Frame::Tail { owner, text } => drop(record.content.tails.insert(owner, text)),
                Frame::Transcript(entry) => {
                    record.write(|_, transcript| transcript.map_or(Ok(()), |file| writeln!(file, "{entry}")))
                }
                Frame::Line { text, stderr } => self.progress.agent_printed(&text, stderr),
                Frame::Har(_)
                | Frame::Cast(_)
                | Frame::Surface { .. }
                | Frame::Detail { .. }
                | Frame::SetupDone
                | Frame::Fatal(_) => {}
            }
        }
    }
}
