//! What a new run does that an old one did not.

mod exploration;
mod facts;
mod fail_on;
mod recipe;
mod scenario;

pub use facts::RunFacts;
pub use fail_on::FailOn;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::contract::{Change, Comparison, Direction, Topic};
use crate::verdict::verify;
use scenario::{Facts, ScenarioFacts, Subject};

/// A scenario's time has changed if it is this many times, and this much, longer or shorter.
const TIME_FACTOR: u64 = 3;
const TIME_MARGIN_MS: u64 = 3000;
const MAX_CHANGES: usize = 10_000;
const MAX_NAMED_FILES: usize = 5;
pub const NEW_RUN_IS_PARTIAL: &str = "the new run is of part of its suite";
const UNFINISHED: &str = "the new run did not get through its entries, and a gate must not pass on less";

/// A change without its scenarios: the topic, what it is about, and the value on each side that has it.
type Key = (Topic, String, Option<String>, Option<String>);

#[derive(Default)]
struct Differences(BTreeMap<Key, Vec<String>>);

impl Differences {
    fn between(&mut self, old: &Facts, new: &Facts, scenario: Option<&String>, counts: impl Fn(&Subject) -> bool) {
        let subjects = old.keys().chain(new.keys().filter(|subject| !old.contains_key(subject)));
        for subject in subjects.filter(|subject| old.get(subject) != new.get(subject) && counts(subject)) {
            self.add((subject.0, subject.1.clone(), old.get(subject).cloned(), new.get(subject).cloned()), scenario);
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
        differences.between(&old.as_recipe_facts(), &new.as_recipe_facts(), None, |_| true);
    } else {
        differences.between(&old.facts, &new.facts, None, |_| true);
        if let Some((before, after)) = old.explored().zip(new.explored()) {
            exploration::compare(before, after, old.is_baseline, &mut differences);
        } else {
            let format = old.format().min(new.format());
            compare_scenarios(&old.in_format(format), &new.in_format(format), &mut differences);
        }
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
    let (mut changes, mut caveats): (Vec<Change>, _) =
        (differences.0.into_iter().map(change).collect(), caveats(old, new));
    if changes.len() > MAX_CHANGES {
        caveats.push(format!("only {MAX_CHANGES} of {} changes are kept, regressions first", changes.len()));
        changes.sort_by_key(|change| !change.regression);
        changes.truncate(MAX_CHANGES);
    }
    // Whatever `fail_on` says, and even if the old run fell as short. A run with `--baseline` fails by itself.
    if !old.is_baseline && new.explored().is_some_and(|explored| !explored.is_finished()) {
        let key = (Topic::Failure, UNFINISHED.to_owned(), None, Some(String::new()));
        changes.push(Change { regression: true, ..change((key, Vec::new())) });
    }
    changes.sort_by_key(|change| (change.topic, change.direction));
    let mut comparison = Comparison {
        regression: changes.iter().any(|change| change.regression),
        baseline: Some(old.fingerprint()),
        fail_on: Some(fail_on.to_string()),
        caveats,
        changes,
        undecided_findings: Vec::new(),
    };
    if let Some((gate, explored)) = old.gate(fail_on).zip(new.explored()) {
        explored.hold_to(&gate, &mut comparison);
    }
    comparison
}

fn compare_scenarios(old: &RunFacts, new: &RunFacts, differences: &mut Differences) {
    for name in
        old.scenarios.keys().filter(|name| !new.scenarios.contains_key(*name) && !old.unselected.contains(*name))
    {
        differences.add((Topic::Scenario, name.clone(), Some(String::new()), None), None);
    }
    for (name, after) in &new.scenarios {
        match old.scenarios.get(name) {
            Some(before) => compare_scenario(name, before, after, differences),
            None => compare_new_scenario(old, name, after, differences),
        }
    }
}

fn compare_scenario(name: &String, before: &ScenarioFacts, after: &ScenarioFacts, differences: &mut Differences) {
    let counts = |subject: &Subject| ScenarioFacts::is_change(before, after, subject);
    differences.between(&before.facts, &after.facts, Some(name), counts);
    let (shorter, longer) = (before.duration_ms.min(after.duration_ms), before.duration_ms.max(after.duration_ms));
    if longer >= shorter.saturating_mul(TIME_FACTOR) && longer - shorter >= TIME_MARGIN_MS {
        let seconds = |ms: u64| Some(format!("{:.1}s", ms as f64 / 1000.0));
        differences.add((Topic::Time, name.clone(), seconds(before.duration_ms), seconds(after.duration_ms)), None);
    }
}

/// A scenario that the old run lacks is held to all of that run's scenarios together.
fn compare_new_scenario(old: &RunFacts, name: &String, scenario: &ScenarioFacts, differences: &mut Differences) {
    differences.add((Topic::Scenario, name.clone(), None, Some(String::new())), None);
    for (subject, value) in &scenario.facts {
        let mut known = old.scenarios.values().filter_map(|other| other.facts.get(subject));
        let earlier = match subject.0 {
            Topic::Verdict | Topic::Check | Topic::Schema => continue,
            Topic::Failure => None,
            Topic::Surface if known.clone().all(|earlier| earlier != value) => known.next(),
            _ if known.next().is_some() => continue,
            _ => None,
        };
        differences.add((subject.0, subject.1.clone(), earlier.cloned(), Some(value.clone())), Some(name));
    }
}

fn caveats(old: &RunFacts, new: &RunFacts) -> Vec<String> {
    let (Some(old), Some(new)) = (&old.identity, &new.identity) else {
        return vec!["an archive of the hand-made recipe holds no scenario to match, and names no host".to_owned()];
    };
    let (before, after) = (&old.suite.files, &new.suite.files);
    let differs = |name: &&String| before.get(*name) != after.get(*name);
    let files: BTreeSet<&str> = before.keys().chain(after.keys()).filter(differs).map(String::as_str).collect();
    let more = files.len().saturating_sub(MAX_NAMED_FILES);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let files: Vec<&str> = files.into_iter().take(MAX_NAMED_FILES).collect();
    let caveats = [
        (old.engine != new.engine, format!("the engines differ: {} and {}", old.engine, new.engine)),
        (!files.is_empty(), format!("the suites differ, in {}{more}", files.join(", "))),
        (!old.complete, "the old run is of part of its suite".to_owned()),
        (!new.complete, NEW_RUN_IS_PARTIAL.to_owned()),
        (
            (old.format == 1) != (new.format == 1),
            "format 1 holds no checks, surface, requests or hosted tools, so those are not compared".to_owned(),
        ),
        (
            old.format.min(new.format) == 2 && old.format != new.format,
            "one run is in format 2, so the surface is compared by its rules, which miss tools as offered, later \
             system prompts, and fixed dates, ports and ids"
                .to_owned(),
        ),
    ];
    caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
}
