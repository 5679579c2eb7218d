//! Plays one scenario for the explorer, and reads what it showed.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::BufReader;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::catalogue::{items, turns};
use super::document::Frame;
use super::symptom::{self, Observation};
use crate::contract::{ApiKind, Code, Finding, Masking, ScenarioResult};
use crate::host::runner::{Content, Player};
use crate::protocol::model;
use crate::verdict::evidence::bundle::read_events;
use crate::verdict::evidence::{EVENTS_FILE, SCENARIOS_FOLDER};

/// In real time, a scenario may take this much, and more in proportion to the plain one and to its turns.
const LEAST_TIMEOUT: Duration = Duration::from_secs(15);
const PLAIN_TIMES_IN_TIMEOUT: u32 = 5;
const TIMEOUT_FOR_A_TURN: Duration = Duration::from_secs(1);
/// On the subject's clock. No wait in the catalogue comes near it.
const MAX_DURATION: &str = "2h";

pub struct Stage<'a> {
    pub player: &'a Player<'a>,
    pub frame: &'a Frame,
    /// Keeps the names of a shard's scenarios apart from those of the others.
    pub prefix: String,
    pub played: RefCell<Vec<ScenarioResult>>,
    pub count: Cell<usize>,
}

/// Where a scenario is played.
#[derive(Clone)]
pub struct Setting {
    pub mode: Option<String>,
    /// How long the plain entry took in that mode, once it has been played.
    pub plain_time: Option<Duration>,
}

pub struct Showing {
    pub name: String,
    pub seen: Observation,
    pub content: Content,
    pub time: Duration,
    pub api: Option<ApiKind>,
}

/// Why nothing more can be played.
pub enum Halt {
    NoTime,
    Failure(Finding),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(Finding::new(Code::HarnessEvidence, format!("{error:#}")))
    }
}

/// A scenario with all that the explorer holds every scenario to.
pub fn completed(mut scenario: Map<String, Value>, setting: &Setting) -> Map<String, Value> {
    let turns: usize = items(&scenario["steps"]).iter().map(turns).sum();
    let timeout = setting
        .plain_time
        .map(|plain| LEAST_TIMEOUT + plain * PLAIN_TIMES_IN_TIMEOUT + TIMEOUT_FOR_A_TURN * turns as u32);
    let mut expect = scenario.shift_remove("expect").unwrap_or_else(|| json!({}));
    (expect["faithful"], expect["duration"]) = (json!(true), json!({ "max": MAX_DURATION }));
    let mut whole = Map::from_iter(setting.mode.iter().map(|mode| ("mode".to_owned(), json!(mode))));
    whole.insert("time".to_owned(), json!("virtual"));
    whole.extend(timeout.map(|timeout| ("timeout".to_owned(), json!(timeout.as_secs()))));
    whole.extend(scenario);
    whole.insert("expect".to_owned(), expect);
    whole
}

impl Stage<'_> {
    pub fn time_left(&self) -> Duration {
        match self.player.interrupted.is_cancelled() {
            true => Duration::ZERO,
            false => self.player.budget.saturating_sub(self.player.clock.elapsed()),
        }
    }

    /// `label` says in the scenario's name what it is.
    pub async fn play(&self, label: &str, scenario: &Map<String, Value>, setting: &Setting) -> Result<Showing, Halt> {
        if self.time_left() <= setting.plain_time.unwrap_or_default() / 2 {
            return Err(Halt::NoTime);
        }
        self.count.set(self.count.get() + 1);
        let mode = setting.mode.as_ref().map(|mode| format!("{mode}.")).unwrap_or_default();
        let name = format!("{}{:03}.{mode}{label}", self.prefix, self.count.get());
        let suite = self.frame.load(&name, completed(scenario.clone(), setting))?;
        let played = self.player.play(&suite, &suite.selected[0], Masking::Current).await;
        let result = played.result;
        self.played.borrow_mut().push(result.clone());
        if let Some(error) = played.unwritten {
            return Err(anyhow::Error::from(error).context("cannot write the evidence or the transcript").into());
        }
        let seen = self.observe(&result)?;
        match result.failures.iter().find(|failure| failure.code.is_harness()) {
            _ if seen.is_cut_off => return Err(Halt::NoTime),
            Some(failure) => return Err(Halt::Failure(Finding { at: None, event: None, ..failure.clone() })),
            None => {}
        }
        let api = result.endpoints.iter().find_map(|endpoint| model::api_at(endpoint.strip_prefix("POST ")?));
        let time = Duration::from_millis(result.duration_ms);
        Ok(Showing { name, seen, content: played.content, time, api: api.map(|api| api.kind()) })
    }

    fn observe(&self, result: &ScenarioResult) -> Result<Observation> {
        let file = self.player.writer.folder().join(SCENARIOS_FOLDER).join(&result.name).join(EVENTS_FILE);
        symptom::observe(result, read_events(BufReader::new(File::open(file)?)))
    }
}
