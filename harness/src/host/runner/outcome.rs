//! What a run gives back to its command.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde_json::Value;

use super::surface::Surface;
use crate::contract::{Comparison, Hint, HintTopic, Owner, RunResult};
use crate::verdict::snapshot::Departures;

#[derive(Default)]
pub struct Run {
    pub result: RunResult,
    pub comparison: Option<Comparison>,
    pub folder: PathBuf,
    /// What the terminal may show and the evidence may not, by scenario.
    pub content: HashMap<String, Content>,
    pub departures: Departures,
    /// What became of the snapshot, in words.
    pub snapshot_news: Vec<String>,
    /// The end of a failed build's log.
    pub build_log: Vec<String>,
}

#[derive(Default)]
pub struct Content {
    /// The actual values behind a failure, by its event.
    pub details: HashMap<u64, String>,
    pub tails: BTreeMap<Owner, String>,
    pub hints: BTreeMap<HintTopic, Hint>,
    /// Only a scenario with a snapshot keeps these.
    pub surface: Surface,
    pub format_2_surface: Surface,
    /// With `Options::overhears`: the servers' messages, and the outside's requests as entries of an HTTP archive.
    /// Each has the `seq` of the event before it.
    pub from_servers: Vec<(u64, Value)>,
    pub to_hosts: Vec<(u64, Value)>,
}
