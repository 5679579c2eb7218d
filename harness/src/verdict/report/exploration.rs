//! An exploration in words, for each kind of report.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{counted, run_label, seconds};
use crate::contract::{Bug, Coverage, Untried};
use crate::verdict::findings::Explored;

/// A finding, and what it means for the verdict.
#[derive(Serialize)]
pub struct Item<'a> {
    /// `found`, `known` or `flaky`.
    pub standing: &'static str,
    /// Why it fails nothing, if it does not.
    pub excuse: Option<&'static str>,
    pub bug: &'a Bug,
}

/// What became of the catalogue in one mode.
#[derive(Serialize)]
pub struct Mode<'a> {
    pub name: &'a str,
    pub api: &'a str,
    /// Such as "40 passed, 2 failed, 3 untried".
    pub tally: String,
    /// The entries, by the reason in words.
    pub untried: Vec<(&'static str, Vec<&'a str>)>,
}

/// First those that are new, and last those that did not come back.
pub fn items(explored: Explored<'_>) -> Vec<Item<'_>> {
    let (known, found): (Vec<&Bug>, Vec<&Bug>) = explored.bugs.iter().partition(|bug| bug.in_baseline);
    let groups = [
        (found, "found", (!explored.exploration.fails_on_new_findings()).then_some("--fail-on none lets it pass")),
        (known, "known", Some("the baseline has it too, so it fails nothing")),
        (explored.exploration.flaky.iter().collect(), "flaky", Some("it did not come back, so it fails nothing")),
    ];
    let mut items = Vec::new();
    for (bugs, standing, excuse) in groups {
        items.extend(bugs.into_iter().map(|bug| Item { standing, excuse, bug }));
    }
    items
}

pub fn modes(explored: Explored<'_>) -> Vec<Mode<'_>> {
    explored.exploration.coverage.iter().map(|(name, coverage)| mode(name, coverage)).collect()
}

fn mode<'a>(name: &'a str, coverage: &'a Coverage) -> Mode<'a> {
    let Coverage { api, passed, failed, untried, pairs, pairs_tried } = coverage;
    let mut by_reason: BTreeMap<Untried, Vec<&str>> = BTreeMap::new();
    untried.iter().for_each(|(entry, why)| by_reason.entry(*why).or_default().push(entry));
    let mut tally = format!("{} passed, {} failed, {} untried", passed.len(), failed.len(), untried.len());
    tally.extend((*pairs > 0).then(|| format!("; {pairs_tried} of {pairs} pairs")));
    Mode {
        name,
        api: api.as_deref().unwrap_or("no API seen"),
        tally,
        untried: by_reason.into_iter().map(|(why, entries)| (why.in_words(), entries)).collect(),
    }
}

/// What was tested, what was found, and how much was tried.
pub fn summary(explored: Explored) -> String {
    let Explored { result, bugs, exploration } = explored;
    let asides = [
        (bugs.iter().filter(|bug| bug.in_baseline).count(), "of them in the baseline"),
        (exploration.baseline.as_ref().map_or(0, |gate| explored.fixed(gate).len()), "fixed"),
        (exploration.flaky.len(), "flaky"),
    ];
    let asides: String =
        asides.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect();
    let tried: usize = exploration.coverage.values().map(|own| own.tried().count()).sum();
    let untried: usize = exploration.coverage.values().map(|own| own.untried.len()).sum();
    let mut text = format!(
        "Explored {}: {}{asides}. Tried {tried} of {} entries in {} at depth {}, with {} in {} ({} engine)",
        run_label(result),
        counted(bugs.len(), "finding"),
        tried + untried,
        counted(exploration.coverage.len(), "mode"),
        exploration.depth,
        counted(result.scenarios.len(), "start"),
        seconds(result.duration_ms),
        result.engine
    );
    let gaps = gaps(explored);
    text.extend((!gaps.is_empty()).then(|| format!(". This is not the whole catalogue: {}", gaps.join("; "))));
    text
}

/// Why the run is not `complete`.
fn gaps(Explored { result, exploration, .. }: Explored) -> Vec<String> {
    let has_run_out = |own: &Coverage| own.has_run_out_of_time() || own.pairs_tried < own.pairs;
    let merged = exploration.merged.as_ref();
    let gaps = [
        result.shard.map(|shard| format!("it is shard {}/{}", shard.index, shard.count)),
        (!exploration.only.is_empty()).then(|| format!("it has only {}", exploration.only.join(", "))),
        merged.filter(|own| own.missing > 0).map(|own| format!("it lacks {} of {} shards", own.missing, own.shards)),
        exploration.has_pairs_across_shards().then(|| "entries of different shards did not meet".to_owned()),
        exploration.coverage.values().any(has_run_out).then(|| "time ran out".to_owned()),
    ];
    gaps.into_iter().flatten().collect()
}
