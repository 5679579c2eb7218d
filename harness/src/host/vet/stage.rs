//! Plays probes against one server, as many in each start as can share one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::frame::{Frame, Target};
use super::observation::{self, Seen};
use super::probe::{Outside, Probe};
use crate::contract::template::literal;
use crate::host::hunt::{Halt, Start, Starts};

/// Each call makes every later request to the model longer.
const MAX_PACKED_STEPS: usize = 100;
/// In real time, a scenario may take this much, and more in proportion to the server's start and to its steps.
const LEAST_TIMEOUT: Duration = Duration::from_secs(12);
const STARTS_IN_TIMEOUT: u32 = 4;
const TIMEOUT_FOR_A_STEP: Duration = Duration::from_millis(200);

pub struct Stage<'a> {
    pub starts: &'a Starts<'a>,
    pub frame: &'a Frame,
    pub target: &'a Target,
    pub jobs: usize,
    /// How long the plain scenario took. Zero until it has been played.
    pub start_time: Cell<Duration>,
    /// The host that each key belongs to, once that is known.
    pub own_hosts: RefCell<BTreeMap<String, String>>,
    /// Why nothing more is played.
    pub halt: RefCell<Option<Halt>>,
}

/// One scenario that was played, and what the server did in it.
pub struct Showing {
    pub start: Start,
    pub scenario: Map<String, Value>,
    /// The server's start and end.
    pub around: Seen,
    /// For each of the given steps that began.
    pub steps: Vec<Seen>,
}

/// What one probe of a pack came to.
pub struct Played {
    pub showing: Rc<Showing>,
    pub pack_steps: Rc<[Value]>,
    /// Where the probe's own steps begin among those, and how many they are.
    pub first: usize,
    pub count: usize,
}

impl Played {
    pub fn seen(&self) -> &[Seen] {
        &self.showing.steps[self.first..self.showing.steps.len().min(self.first + self.count)]
    }

    pub fn steps_before(&self) -> &[Value] {
        &self.pack_steps[..self.first]
    }
}

impl Stage<'_> {
    pub fn scenario(&self, outside: &Outside, steps: &[Value]) -> Map<String, Value> {
        let mut scenario = Map::new();
        if !self.start_time.get().is_zero() {
            let timeout =
                LEAST_TIMEOUT + self.start_time.get() * STARTS_IN_TIMEOUT + TIMEOUT_FOR_A_STEP * steps.len() as u32;
            scenario.insert("timeout".to_owned(), json!(timeout.as_secs()));
        }
        let others = self
            .frame
            .servers
            .iter()
            .filter(|own| own.name != self.target.name)
            .map(|own| (own.name.clone(), Value::Null));
        let secret = |key: &String| {
            let mut places = vec!["server-env", "server-calls", "output", "files"];
            let own_host = self.own_hosts.borrow().get(key).map(|host| literal(host));
            places.extend(own_host.is_none().then_some("network"));
            (key.clone(), json!({ "may_reach": places, "hosts": Vec::from_iter(own_host) }))
        };
        let keyed = [
            ("servers", others.collect::<Value>()),
            ("secrets", self.frame.keys.iter().map(secret).collect()),
            ("network", outside.network()),
        ];
        scenario
            .extend(keyed.into_iter().filter(|(_, keys)| *keys != json!({})).map(|(key, keys)| (key.to_owned(), keys)));
        let copying = self.target.folders.iter().filter_map(|folder| folder.copying());
        scenario.insert("steps".to_owned(), copying.chain(steps.to_vec()).chain([json!({ "say": "Done." })]).collect());
        scenario
    }

    pub fn is_out_of_time(&self) -> bool {
        matches!(*self.halt.borrow(), Some(Halt::NoTime))
    }

    /// Nothing, once the budget is spent or proof itself has failed.
    pub async fn play(&self, label: &str, outside: &Outside, steps: &[Value]) -> Option<Showing> {
        if self.halt.borrow().is_some() {
            return None;
        }
        match self.try_to_play(label, outside, steps).await {
            Ok(showing) => Some(showing),
            Err(halt) => {
                self.halt.replace_with(|known| {
                    known.take().filter(|known| matches!(known, Halt::Failure(_))).or(Some(halt))
                });
                None
            }
        }
    }

    async fn try_to_play(&self, label: &str, outside: &Outside, steps: &[Value]) -> Result<Showing, Halt> {
        let scenario = self.scenario(outside, steps);
        let label = format!("{}.{label}", self.target.name);
        let start = self.starts.play(&label, self.start_time.get(), |name| self.frame.load(name, &scenario)).await?;
        let seen = observation::observe(self.starts.events(&start)?, &start)?;
        start.require_sound(seen.is_cut_off)?;
        let copies = self.target.folders.iter().filter_map(|folder| folder.copying()).count();
        let mut all = seen.steps.into_iter();
        let around = all.next().unwrap_or_default();
        Ok(Showing { start, scenario, around, steps: all.skip(copies).take(steps.len()).collect() })
    }

    /// One entry for each probe. It is empty for one that was never reached.
    pub async fn play_all(&self, probes: &[Probe]) -> Vec<Option<Played>> {
        let mut packs: Vec<Vec<usize>> = Vec::new();
        for (index, probe) in probes.iter().enumerate() {
            let size = |pack: &[usize]| pack.iter().map(|own| probes[*own].steps.len()).sum::<usize>();
            match packs.iter_mut().rfind(|pack| probes[pack[0]].setting == probe.setting) {
                Some(pack) if size(pack) + probe.steps.len() <= MAX_PACKED_STEPS => pack.push(index),
                _ => packs.push(vec![index]),
            }
        }
        let played = stream::iter(packs).map(|pack| self.play_pack(probes, pack)).buffer_unordered(self.jobs);
        let mut by_probe: BTreeMap<usize, Played> = played.concat().await.into_iter().collect();
        (0..probes.len()).map(|index| by_probe.remove(&index)).collect()
    }

    /// What a scenario did not get to is played in the next.
    async fn play_pack(&self, probes: &[Probe], mut pack: Vec<usize>) -> Vec<(usize, Played)> {
        let mut played = Vec::new();
        while let Some(setting) = pack.first().map(|first| &probes[*first].setting) {
            let own = pack.iter().flat_map(|index| &probes[*index].steps);
            let steps: Rc<[Value]> = setting.filling.iter().chain(own).cloned().collect();
            let Some(showing) = self.play(setting.label, &setting.outside, &steps).await.map(Rc::new) else { break };
            let (mut first, before) = (setting.filling.len(), played.len());
            pack.retain(|index| {
                let count = probes[*index].steps.len();
                let is_reached = first < showing.steps.len();
                played.extend(
                    is_reached.then(|| {
                        (*index, Played { showing: showing.clone(), pack_steps: steps.clone(), first, count })
                    }),
                );
                first += count;
                !is_reached
            });
            if played.len() == before {
                break;
            }
        }
        played
    }
}
