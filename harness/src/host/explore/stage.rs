//! Plays one scenario for the explorer, and reads what it showed.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::frame::Frame;
use super::observation::{self, Observation};
use super::steps::{items, turns};
use crate::contract::ApiKind;
use crate::host::hunt::{Halt, Start, Starts};
use crate::host::runner::Content;
use crate::protocol::model;

/// In real time, a scenario may take this much, and more in proportion to the plain one and to its turns.
const LEAST_TIMEOUT: Duration = Duration::from_secs(15);
const PLAIN_TIMES_IN_TIMEOUT: u32 = 5;
const TIMEOUT_FOR_A_TURN: Duration = Duration::from_secs(1);
/// On the subject's clock. No wait in the catalogue comes near it.
const MAX_DURATION: &str = "2h";

pub struct Stage<'a> {
    pub starts: &'a Starts<'a>,
    pub frame: &'a Frame,
}

/// Where a scenario is played.
#[derive(Clone)]
pub struct Setting {
    pub mode: Option<String>,
    /// How long the plain entry took in that mode, once it has been played.
    pub plain_time: Option<Duration>,
}

/// One scenario that was played, and what the agent did in it.
pub struct Showing {
    pub name: String,
    pub seen: Observation,
    pub content: Content,
    pub time: Duration,
    pub api: Option<ApiKind>,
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
    /// `label` says in the scenario's name what it is.
    pub async fn play(&self, label: &str, scenario: &Map<String, Value>, setting: &Setting) -> Result<Showing, Halt> {
        let mode = setting.mode.as_ref().map(|mode| format!("{mode}.")).unwrap_or_default();
        let load = |name: &str| self.frame.load(name, completed(scenario.clone(), setting));
        let start = self.starts.play(&format!("{mode}{label}"), setting.plain_time.unwrap_or_default(), load).await?;
        let seen = observation::observe(&start.result, self.starts.events(&start)?)?;
        start.require_sound(seen.is_cut_off)?;
        let Start { result, content } = start;
        let api = result.endpoints.iter().find_map(|endpoint| model::api_at(endpoint.strip_prefix("POST ")?));
        let time = Duration::from_millis(result.duration_ms);
        Ok(Showing { name: result.name, seen, content, time, api: api.map(|api| api.kind()) })
    }
}
