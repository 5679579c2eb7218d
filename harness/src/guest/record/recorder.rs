//! The one place that orders events, takes secrets out of everything, and writes to the host.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::surface::SurfaceLog;
use crate::contract::{Event, EventKind, Frame, MAX_DESTINATIONS, Owner, Place, Plan, Sensor, SurfaceKey};
use crate::guest::lock;
use crate::guest::record::jumps::JumpLog;
use crate::guest::record::secrets::Secrets;

const TAIL_BYTES: usize = 4096;
const DETAIL_CHARS: usize = 2000;
/// A shorter prompt, or a single word, could be a tool's or a host's name by chance.
const MIN_MASKED_PROMPT: usize = 12;

pub struct Recorder {
    pub secrets: Secrets,
    /// Cancelled once the scenario must stop early.
    pub halted: CancellationToken,
    pub started: Instant,
    pub wants_transcript: bool,
    /// How far the subject's clock is ahead of the real one.
    pub skipped_us: AtomicU64,
    jump_log: JumpLog,
    surface_log: SurfaceLog,
    is_halting: AtomicBool,
    max_events: u64,
    state: Mutex<State>,
}

struct State {
    output: BufWriter<File>,
    /// The host wrote event 0.
    last_seq: u64,
    prompt: Option<String>,
    secrets_seen: HashSet<(usize, Place, String)>,
    destinations: HashSet<String>,
    tails: BTreeMap<Owner, Vec<u8>>,
}

impl Recorder {
    pub fn new(output: File, plan: &Plan) -> Self {
        let state = State {
            output: BufWriter::with_capacity(1 << 16, output),
            last_seq: 0,
            prompt: None,
            secrets_seen: HashSet::new(),
            destinations: HashSet::new(),
            tails: BTreeMap::new(),
        };
        Self {
            secrets: Secrets::plant(plan.scenario.outside.secrets.keys()),
            halted: CancellationToken::new(),
            started: Instant::now(),
            wants_transcript: plan.transcript,
            skipped_us: AtomicU64::new(0),
            jump_log: JumpLog::default(),
            surface_log: SurfaceLog::default(),
            is_halting: AtomicBool::new(false),
            max_events: plan.limits.events.into(),
            state: Mutex::new(state),
        }
    }

    /// Keeps the prompt out of the names in events.
    pub fn conceal(&self, prompt: &str) {
        let is_distinct = prompt.len() >= MIN_MASKED_PROMPT && prompt.contains(' ');
        lock(&self.state).prompt = is_distinct.then(|| escaped(prompt));
    }

    pub fn event(&self, what: EventKind) -> u64 {
        if let Some(jump) = self.jump_log.due_before(&what, self.skipped_us.load(Ordering::Relaxed) / 1000) {
            self.event(jump);
        }
        let mut state = lock(&self.state);
        state.last_seq += 1;
        let seq = state.last_seq;
        let (us, skipped_us) = (self.started.elapsed().as_micros() as u64, self.skipped_us.load(Ordering::Relaxed));
        let (ms, subject_ms) = (us / 1000, (skipped_us > 0).then_some((us + skipped_us) / 1000));
        let mut line = encode(&Frame::Event(Event { seq, ms, subject_ms, what }));
        if let Some(prompt) = state.prompt.as_ref().filter(|prompt| line.contains(prompt.as_str())) {
            line = line.replace(prompt, "[prompt]");
        }
        self.write(&mut state, line);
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
        self.surface_log.add(key, content, &self.secrets, |digest, content| {
            let key = digest.key.clone();
            self.event(EventKind::Surface(digest));
            self.frame(&Frame::Surface { key, content });
        });
    }

    pub fn frame(&self, frame: &Frame) {
        self.write(&mut lock(&self.state), encode(frame));
    }

    fn write(&self, state: &mut State, mut line: String) {
        if self.secrets.needles.occur_in(line.as_bytes()) {
            let mut frame: Value = serde_json::from_str(&line).expect("just encoded");
            self.mask_strings(&mut frame);
            line = frame.to_string();
        }
        line.push('\n');
        state.output.write_all(line.as_bytes()).expect("the host reads for as long as it wants the sandbox");
    }

    fn mask_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.secrets.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Value::Object(map) => {
                map.values_mut().for_each(|item| self.mask_strings(item));
                *map = std::mem::take(map).into_iter().map(|(key, item)| (self.secrets.mask(&key), item)).collect();
            }
            _ => {}
        }
    }

    pub fn flush(&self) {
        lock(&self.state).output.flush().expect("the host reads for as long as it wants the sandbox");
    }

    pub fn transcribe(&self, entry: impl FnOnce() -> Value) {
        if self.wants_transcript {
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
        let mut state = lock(&self.state);
        let tail = state.tails.entry(owner.clone()).or_default();
        tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }

    /// For a program on a terminal, whose last screen says more than its last bytes.
    pub fn replace_tail(&self, owner: Owner, screen: &str) {
        let lines: Vec<&str> = screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        lock(&self.state).tails.insert(owner, lines.join("\n").into_bytes());
    }

    pub fn send_tails(&self) {
        let tails = std::mem::take(&mut lock(&self.state).tails);
        for (owner, tail) in tails {
            self.frame(&Frame::Tail { owner, text: String::from_utf8_lossy(&tail).into_owned() });
        }
    }
}

fn encode(frame: &Frame) -> String {
    serde_json::to_string(frame).expect("frames have only text keys")
}

/// A text as it stands inside a JSON string.
pub fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
