//! Where one scenario's frames go: to the evidence and the judge, or to the terminal and the transcript alone.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::outcome::Content;
use super::transcript::Transcript;
use crate::contract::{Code, Event, Frame, Masking, ScenarioResult, TranscriptEntry};
use crate::verdict::evidence::scenario_writer::{ScenarioWriter, line_of};
use crate::verdict::judge::Judge;

/// Why the host ends a scenario.
pub type Abort = (Code, String);

pub struct Files {
    pub evidence: ScenarioWriter,
    pub transcript: Option<Transcript>,
}

pub struct Record {
    judge: Judge,
    /// After one failure, nothing more is written.
    files: io::Result<Files>,
    content: Content,
    keeps_surface: bool,
    /// See `Options::overhears`.
    pub overhears: bool,
    pub next_seq: u64,
}

pub struct Played {
    pub result: ScenarioResult,
    pub content: Content,
    pub unwritten: Option<io::Error>,
}

impl Record {
    pub fn new(judge: Judge, files: io::Result<Files>, keeps_surface: bool) -> Self {
        Self { judge, files, content: Content::default(), keeps_surface, overhears: false, next_seq: 0 }
    }

    pub fn frame(&mut self, frame: Frame) -> Result<(), Abort> {
        match frame {
            Frame::Event(event) => {
                let line = line_of(&event).map_err(|limit| (Code::Limit, limit.to_owned()))?;
                self.demand_room(line.len())?;
                self.keep(&event, &line);
            }
            Frame::Packets(records) => {
                let damaged = |_| (Code::HarnessSensor, "packets arrived damaged".to_owned());
                let records = BASE64_STANDARD.decode(records).map_err(damaged)?;
                self.demand_room(records.len())?;
                self.write(|files| files.evidence.packets(&records));
            }
            Frame::Detail { event, text } if self.judge.blames(event) => drop(self.content.details.insert(event, text)),
            Frame::Hint { topic, hint: Some(hint) } => drop(self.content.hints.insert(topic, hint)),
            Frame::Hint { topic, hint: None } => drop(self.content.hints.remove(&topic)),
            Frame::Tail { owner, text } => drop(self.content.tails.insert(owner, text)),
            Frame::Surface { key, masking, content } if self.keeps_surface => match masking {
                Masking::Current => self.content.surface.add(key, content),
                Masking::Format2 => self.content.format_2_surface.add(key, content),
            },
            Frame::Transcript(entry) => {
                self.transcribe(|transcript| transcript.entry(&entry));
                if let (true, TranscriptEntry::FromServer { message, .. }) = (self.overhears, entry) {
                    self.content.from_servers.push((self.next_seq - 1, message));
                }
            }
            Frame::Har(entry) => {
                self.transcribe(|transcript| transcript.har_entry(&entry));
                self.content.to_hosts.extend(self.overhears.then_some((self.next_seq - 1, entry)));
            }
            Frame::Cast(line) => self.transcribe(|transcript| transcript.cast_line(&line)),
            Frame::Detail { .. }
            | Frame::Surface { .. }
            | Frame::Line { .. }
            | Frame::Bytes { .. }
            | Frame::SetupDone
            | Frame::Fatal(_) => {}
        }
        Ok(())
    }

    /// An event of the host's own, for which there is always room.
    pub fn own_event(&mut self, event: &Event) {
        if let Ok(line) = line_of(event) {
            self.keep(event, &line);
        }
    }

    pub fn close(mut self) -> Played {
        self.write(|files| files.evidence.flush());
        self.transcribe(Transcript::close);
        Played { result: self.judge.finish(), content: self.content, unwritten: self.files.err() }
    }

    fn keep(&mut self, event: &Event, line: &[u8]) {
        self.next_seq += 1;
        self.judge.observe(event);
        self.write(|files| files.evidence.event(line));
    }

    fn demand_room(&self, bytes: usize) -> Result<(), Abort> {
        match &self.files {
            Ok(files) if !files.evidence.has_room_for(bytes) => {
                Err((Code::Limit, "the events or packets came to 2 GiB, the limit for evidence".to_owned()))
            }
            _ => Ok(()),
        }
    }

    fn write(&mut self, write: impl FnOnce(&mut Files) -> io::Result<()>) {
        if let Ok(files) = &mut self.files
            && let Err(error) = write(files)
        {
            self.files = Err(error);
        }
    }

    fn transcribe(&mut self, write: impl FnOnce(&mut Transcript) -> io::Result<()>) {
        self.write(|files| files.transcript.as_mut().map_or(Ok(()), write));
    }
}
