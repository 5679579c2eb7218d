//! The one place that orders events, and through which everything goes to the host.

mod frame_writer;
mod tails;

use std::collections::HashSet;
use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::surface::{Form, SurfaceLog};
use crate::contract::{
    Event, EventKind, Frame, Hint, HintTopic, MAX_DESTINATIONS, OutsideEvent, Owner, Place, Plan, Sandbox, Sensor,
    SurfaceKey, TranscriptEntry,
};
use crate::guest::lock;
use crate::guest::record::jumps::JumpLog;
use crate::guest::record::secrets::Secrets;
use frame_writer::FrameWriter;
use tails::Tails;

const DETAIL_CHARS: usize = 2000;

pub struct Recorder {
    pub secrets: Secrets,
    /// Cancelled once the scenario must stop early.
    pub halted: CancellationToken,
    pub started: Instant,
    pub wants_transcript: bool,
    /// The host wants the servers' messages and the requests to outside hosts.
    pub is_overheard: bool,
    /// How far the subject's clock is ahead of the real one.
    pub skipped_us: AtomicU64,
    jump_log: JumpLog,
    /// Records the reads of secret files that the kernel has seen and their sensor has not yet been woken for.
    record_pending_reads: OnceLock<Box<dyn Fn() + Send + Sync>>,
    surface_log: Mutex<SurfaceLog>,
    is_halting: AtomicBool,
    max_events: u64,
    state: Mutex<State>,
}

struct State {
    output: FrameWriter,
    /// The host wrote event 0.
    last_seq: u64,
    secrets_seen: HashSet<(usize, Place, String)>,
    destinations: HashSet<String>,
    tails: Tails,
}

impl Recorder {
    pub fn new(output: File, plan: &Plan, sandbox: &Sandbox) -> Self {
        let state = State {
            output: FrameWriter::new(output),
            last_seq: 0,
            secrets_seen: HashSet::new(),
            destinations: HashSet::new(),
            tails: Tails::default(),
        };
        Self {
            secrets: Secrets::plant(plan.scenario.outside.secrets.keys()),
            halted: CancellationToken::new(),
            started: Instant::now(),
            wants_transcript: plan.transcript,
            is_overheard: plan.overhears,
            skipped_us: AtomicU64::new(0),
            jump_log: JumpLog::default(),
            record_pending_reads: OnceLock::new(),
            surface_log: Mutex::new(SurfaceLog::new(plan, sandbox)),
            is_halting: AtomicBool::new(false),
            max_events: plan.limits.events.into(),
            state: Mutex::new(state),
        }
    }

    /// Since the sandbox started, on the subject's clock.
    pub fn subject_elapsed(&self) -> Duration {
        self.started.elapsed() + Duration::from_micros(self.skipped_us.load(Ordering::Relaxed))
    }

    /// Keeps the prompt out of the names in events.
    pub fn conceal(&self, prompt: &str) {
        lock(&self.state).output.conceal(prompt);
    }

    pub fn take_pending_reads_from(&self, record: impl Fn() + Send + Sync + 'static) {
        self.record_pending_reads.get_or_init(|| Box::new(record));
    }

    pub fn event(&self, what: EventKind) -> u64 {
        if let Some(record_pending_reads) = self.record_pending_reads.get().filter(|_| comes_after_reads(&what)) {
            record_pending_reads();
        }
        if let Some(jump) = self.jump_log.due_before(&what, self.skipped_us.load(Ordering::Relaxed) / 1000) {
            self.event(jump);
        }
        let mut state = lock(&self.state);
        state.last_seq += 1;
        let seq = state.last_seq;
        let (us, skipped_us) = (self.started.elapsed().as_micros() as u64, self.skipped_us.load(Ordering::Relaxed));
        let (ms, subject_ms) = (us / 1000, (skipped_us > 0).then_some((us + skipped_us) / 1000));
        state.output.write(&Frame::Event(Event { seq, ms, subject_ms, what }), &self.secrets);
        drop(state);
        if seq == self.max_events {
            self.limit("limits.events", self.max_events);
        }
        seq
    }

    /// An event, and the content behind it for the terminal.
    pub fn event_with(&self, what: EventKind, detail: &str) {
        let event = self.event(what);
        if detail.is_empty() {
            return;
        }
        let masked = self.secrets.mask(detail);
        let cut = masked.char_indices().nth(DETAIL_CHARS).map(|(end, _)| format!("{}…", &masked[..end]));
        self.frame(&Frame::Detail { event, text: cut.unwrap_or(masked) });
    }

    /// Something that the model is told: its digest is evidence, and its content is for a snapshot.
    pub fn surface(&self, key: SurfaceKey, content: Value) {
        let mut log = lock(&self.surface_log);
        self.send_forms(log.add_as_format_2(key.clone(), content.clone(), &self.secrets));
        drop(log);
        self.surface_beyond_format_2(key, content);
    }

    /// The same for something that format 2 did not record, and that its snapshots and baselines are not held to.
    pub fn surface_beyond_format_2(&self, key: SurfaceKey, content: Value) {
        let skipped = Duration::from_micros(self.skipped_us.load(Ordering::Relaxed));
        let mut log = lock(&self.surface_log);
        self.send_forms(log.add(key, content, &self.secrets, skipped));
    }

    fn send_forms(&self, forms: impl IntoIterator<Item = Form>) {
        for (digest, content) in forms {
            let frame = Frame::Surface { key: digest.key.clone(), masking: digest.masking, content };
            self.event(EventKind::Surface(digest));
            self.frame(&frame);
        }
    }

    pub fn frame(&self, frame: &Frame) {
        lock(&self.state).output.write(frame, &self.secrets);
    }

    /// Whether a thread is writing to the host. It sleeps while the host is slow to read, but it has work.
    pub fn is_writing(&self) -> bool {
        self.state.try_lock().is_err()
    }

    pub fn flush(&self) {
        lock(&self.state).output.flush();
    }

    pub fn hint(&self, topic: HintTopic, hint: Option<Hint>) {
        self.frame(&Frame::Hint { topic, hint });
    }

    pub fn transcribe(&self, entry: impl FnOnce() -> TranscriptEntry) {
        self.transcribe_if(false, entry);
    }

    /// The same for an entry that may be wanted without a transcript.
    pub fn transcribe_if(&self, is_wanted: bool, entry: impl FnOnce() -> TranscriptEntry) {
        if self.wants_transcript || is_wanted {
            self.frame(&Frame::Transcript(entry()));
        }
    }

    /// Stops the scenario. Only the first reason is recorded, as the others follow from it.
    pub fn halt(&self, reason: EventKind) {
        if !self.halted.is_cancelled() && !self.is_halting.swap(true, Ordering::Relaxed) {
            self.stop_for(reason);
        }
    }

    pub fn limit(&self, limit: &str, value: impl TryInto<u64>) {
        self.halt(EventKind::LimitHit { limit: limit.to_owned(), value: value.try_into().unwrap_or(u64::MAX) });
    }

    pub fn fault(&self, sensor: Sensor, problem: impl std::fmt::Display) {
        self.stop_for(EventKind::SensorFault { sensor, problem: format!("{problem:#}") });
    }

    /// In this order, as the main thread may close the record the moment that it is told to stop.
    fn stop_for(&self, reason: EventKind) {
        self.event(reason);
        self.halted.cancel();
    }

    /// Counts an outside host, or an address and port, towards the limit.
    pub fn destination(&self, name: String) {
        let mut state = lock(&self.state);
        let is_over = state.destinations.insert(name) && state.destinations.len() > MAX_DESTINATIONS;
        drop(state);
        if is_over {
            self.limit("outside destinations", MAX_DESTINATIONS);
        }
    }

    pub fn secrets_seen(&self, labels: impl IntoIterator<Item = usize>, place: Place, within: &str) {
        for label in labels {
            if lock(&self.state).secrets_seen.insert((label, place, within.to_owned())) {
                self.event(EventKind::SecretSeen {
                    secret: self.secrets.name(label).to_owned(),
                    place,
                    within: within.to_owned(),
                });
            }
        }
    }

    pub fn look_for_secrets(&self, bytes: &[u8], place: Place, within: &str) {
        self.secrets_seen(self.secrets.labels_in(bytes), place, within);
    }

    /// Remembers the end of what a program prints.
    pub fn printed(&self, owner: &Owner, chunk: &[u8]) {
        lock(&self.state).tails.extend(owner, chunk);
    }

    /// For a program on a terminal, whose last screen says more than its last bytes.
    pub fn replace_tail(&self, owner: Owner, screen: &str) {
        lock(&self.state).tails.replace_with_screen(owner, screen);
    }

    /// Sends what has been kept for the end, and the last event.
    pub fn close(&self) {
        self.send_forms(lock(&self.surface_log).settle());
        let tails = std::mem::take(&mut lock(&self.state).tails);
        tails.into_frames().for_each(|frame| self.frame(&frame));
        self.event(EventKind::End);
        self.flush();
    }
}

/// A secret is read before it leaks, and the read belongs to the step during which it happened.
fn comes_after_reads(event: &EventKind) -> bool {
    matches!(
        event,
        EventKind::StepBegan(_)
            | EventKind::SecretSeen { .. }
            | EventKind::Outside(OutsideEvent::Request { .. } | OutsideEvent::Unseen { .. })
    )
}
