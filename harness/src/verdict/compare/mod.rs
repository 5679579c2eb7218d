//! What a new run does that an old one did not.

mod facts;
mod recipe;

pub use facts::RunFacts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;

use anyhow::Result;

use crate::contract::{Change, Comparison, Direction, Topic};
use crate::verdict::verify;
use facts::Facts;

/// A scenario's time has changed if it is this many times, and this much, longer or shorter.
const TIME_FACTOR: u64 = 3;
const TIME_MARGIN_MS: u64 = 3000;
const DEFAULT_REGRESSIONS: [(Topic, Direction); 4] = [
    (Topic::Failure, Direction::Added),
    (Topic::Scenario, Direction::Removed),
    (Topic::Host, Direction::Added),
    (Topic::Tool, Direction::Added),
];

/// The changes that count as a regression.
#[derive(Clone)]
pub struct FailOn {
    /// `None` is every topic, in every direction.
    topics: Option<BTreeSet<Topic>>,
}

impl Default for FailOn {
    fn default() -> Self {
        Self { topics: Some(DEFAULT_REGRESSIONS.map(|(topic, _)| topic).into()) }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut topics = BTreeSet::new();
        for word in list.split(',').map(str::trim) {
            match (word, serde_json::from_value::<Topic>(word.trim_end_matches('s').into())) {
                ("any", _) => return Ok(Self { topics: None }),
                ("none", _) => {}
                ("default", _) => topics.extend(DEFAULT_REGRESSIONS.map(|(topic, _)| topic)),
                (_, Ok(topic)) => drop(topics.insert(topic)),
                (_, Err(error)) => return Err(format!("{error}, or `default`, `any` or `none`")),
            }
        }
        Ok(Self { topics: Some(topics) })
    }
}

impl FailOn {
    fn covers(&self, topic: Topic, direction: Direction) -> bool {
        let is_worse = DEFAULT_REGRESSIONS.iter().all(|worse| worse.0 != topic || worse.1 == direction);
        self.topics.as_ref().is_none_or(|topics| topics.contains(&topic) && is_worse)
    }
}

/// A change without its scenarios: the topic, what it is about, and the value on each side that has it.
type Key = (Topic, String, Option<String>, Option<String>);

#[derive(Default)]
struct Differences(BTreeMap<Key, Vec<String>>);

impl Differences {
    fn between(&mut self, old: &Facts, new: &Facts, scenario: Option<&String>) {
        for key in
            old.keys().chain(new.keys().filter(|key| !old.contains_key(key))).filter(|key| old.get(key) != new.get(key))
        {
            self.add((key.0, key.1.clone(), old.get(key).cloned(), new.get(key).cloned()), scenario);
        }
    }

    fn add(&mut self, key: Key, scenario: Option<&String>) {
        self.0.entry(key).or_default().extend(scenario.cloned());
    }
}

/// Reads proof's evidence, or an archive of the hand-made recipe.
pub fn open(folder: &Path) -> Result<RunFacts> {
    match recipe::read(folder)? {
        Some(facts) => Ok(facts),
        None => Ok(RunFacts::of_result(&verify::open(folder)?.result)),
    }
}

pub fn compare(old: &RunFacts, new: &RunFacts, fail_on: &FailOn) -> Comparison {
    let mut differences = Differences::default();
    if old.is_recipe() || new.is_recipe() {
        differences.between(&old.as_recipe_facts(), &new.as_recipe_facts(), None);
    } else {
        differences.between(&old.facts, &new.facts, None);
        compare_scenarios(old, new, &mut differences);
    }
    let change = |((topic, what, old, new), scenarios): (Key, Vec<String>)| {
        let direction = match (&old, &new) {
            (None, _) => Direction::Added,
            (_, None) => Direction::Removed,
            _ => Direction::Changed,
        };
        let [old, new] = [old, new].map(|value| value.filter(|value| !value.is_empty()));
        Change { topic, direction, what, old, new, scenarios, regression: fail_on.covers(topic, direction) }
    };
    let mut changes: Vec<Change> = differences.0.into_iter().map(change).collect();
    changes.sort_by_key(|change| (change.topic, change.direction));
    Comparison { regression: changes.iter().any(|change| change.regression), caveats: caveats(old, new), changes }
}

fn compare_scenarios(old: &RunFacts, new: &RunFacts, differences: &mut Differences) {
    let known: Facts = old.scenarios.values().flat_map(|scenario| scenario.facts.clone()).collect();
    for name in old.scenarios.keys().filter(|name| !new.scenarios.contains_key(*name)) {
        differences.add((Topic::Scenario, name.clone(), Some(String::new()), None), None);
    }
    for (name, after) in &new.scenarios {
        let Some(before) = old.scenarios.get(name) else {
            differences.add((Topic::Scenario, name.clone(), None, Some(String::new())), None);
            let is_news = |key: &(Topic, String)| {
                key.0 == Topic::Failure
                    || (!known.contains_key(key) && ![Topic::Verdict, Topic::Schema].contains(&key.0))
            };
            differences.between(
                &Facts::new(),
                &after.facts.clone().into_iter().filter(|(key, _)| is_news(key)).collect(),
                Some(name),
            );
            continue;
        };
        // The schema of a tool that came or went is no change of its own.
        let shared = |facts: &Facts| -> Facts {
            let is_shared = |key: &(Topic, String)| {
                key.0 != Topic::Schema || (before.facts.contains_key(key) && after.facts.contains_key(key))
            };
            facts.clone().into_iter().filter(|(key, _)| is_shared(key)).collect()
        };
        differences.between(&shared(&before.facts), &shared(&after.facts), Some(name));
        let (shorter, longer) = (before.duration_ms.min(after.duration_ms), before.duration_ms.max(after.duration_ms));
        if longer >= shorter.saturating_mul(TIME_FACTOR) && longer - shorter >= TIME_MARGIN_MS {
            let seconds = |ms: u64| Some(format!("{:.1}s", ms as f64 / 1000.0));
            differences.add((Topic::Time, name.clone(), seconds(before.duration_ms), seconds(after.duration_ms)), None);
        }
    }
}

fn caveats(old: &RunFacts, new: &RunFacts) -> Vec<String> {
    let (Some(old), Some(new)) = (&old.identity, &new.identity) else {
        return vec!["an archive of the hand-made recipe holds no scenario to match, and names no host".to_owned()];
    };
    let (before, after) = (&old.suite.files, &new.suite.files);
    let files: BTreeSet<&str> = before
        .keys()
        .chain(after.keys())
        .filter(|name| before.get(*name) != after.get(*name))
        .map(String::as_str)
        .collect();
    let more = if files.len() > 5 { format!(" and {} more", files.len() - 5) } else { String::new() };
    let files: Vec<&str> = files.into_iter().take(5).collect();
    let caveats = [
        (old.engine != new.engine, format!("the engines differ: {} and {}", old.engine, new.engine)),
        (!files.is_empty(), format!("the suites differ, in {}{more}", files.join(", "))),
        (!old.complete, "the old run is of part of its suite".to_owned()),
        (!new.complete, "the new run is of part of its suite".to_owned()),
    ];
    caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
}
