//! Joins what the shards of an exploration found and tried.

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::{Bug, Code, Comparison, Coverage, Exploration, Merger, RunResult};
use crate::verdict::compare::NEW_RUN_IS_PARTIAL;
use crate::verdict::findings::Explored;

/// Whether two shards set out to do the same.
pub fn is_alike(one: &Exploration, other: &Exploration) -> bool {
    (one.depth, one.seed, one.dialects, &one.only) == (other.depth, other.seed, other.dialects, &other.only)
        && one.coverage.keys().eq(other.coverage.keys())
}

/// Completes `merged`, which has the scenarios of these shards, and the comparison of them all.
pub fn join(shards: &[Explored], merged: &mut RunResult, comparison: Option<&mut Comparison>) {
    let Some(first) = shards.first() else { return };
    let mut bugs = by_id(shards.iter().flat_map(|shard| shard.bugs));
    let gate = first.exploration.baseline.as_ref();
    bugs.iter_mut().for_each(|bug| bug.in_baseline = gate.is_some_and(|gate| gate.has(&bug.id)));
    let all = || shards.iter().map(|shard| shard.exploration);
    let mut coverage: BTreeMap<String, Coverage> = BTreeMap::new();
    for (mode, own) in all().flat_map(|exploration| &exploration.coverage) {
        absorb(coverage.entry(mode.clone()).or_default(), own);
    }
    let is_unconfirmed = |flaky: &&Bug| bugs.iter().all(|bug| bug.id != flaky.id);
    let count = first.result.shard.map_or(1, |shard| shard.count);
    let mut servers = first.exploration.servers.clone();
    for other in all().flat_map(|exploration| &exploration.servers) {
        for own in servers.iter_mut().filter(|own| own.name == other.name) {
            other
                .notes
                .iter()
                .for_each(|(note, tools)| own.notes.entry(note.clone()).or_default().extend(tools.clone()));
            for (tool, same) in own.tools.iter_mut().zip(&other.tools).filter(|(tool, same)| tool.name == same.name) {
                tool.hosts.extend(same.hosts.clone());
                tool.keys.extend(same.keys.clone());
                tool.programs.extend(same.programs.clone());
            }
        }
    }
    let exploration = Exploration {
        servers,
        coverage,
        flaky: by_id(all().flat_map(|exploration| &exploration.flaky).filter(is_unconfirmed)),
        of_several_entries: all().flat_map(|exploration| exploration.of_several_entries.clone()).collect(),
        merged: Some(Merger { shards: count, missing: count.saturating_sub(shards.len()) }),
        ..first.exploration.clone()
    };
    merged.scenarios.sort_by(|one, other| one.name.cmp(&other.name));
    merged.suite.scenarios = merged.scenarios.iter().map(|scenario| scenario.name.clone()).collect();
    merged.complete = exploration.is_whole();
    merged.failures.retain(|failure| failure.code != Code::Finding);
    merged.failures.splice(..0, exploration.failures(&bugs));
    (merged.findings, merged.exploration) = (Some(bugs), Some(exploration));
    if let (Some(explored), Some(gate), Some(comparison)) = (Explored::of(merged), gate, comparison) {
        // It can take the entries of several shards to show that a finding is fixed.
        explored.hold_to(gate, comparison);
        comparison.caveats.retain(|caveat| !merged.complete || caveat != NEW_RUN_IS_PARTIAL);
    }
}

/// The first shard that has a finding gives its words and its scenario.
fn by_id<'a>(bugs: impl Iterator<Item = &'a Bug>) -> Vec<Bug> {
    let mut joined: BTreeMap<&str, Bug> = BTreeMap::new();
    for bug in bugs {
        let own = joined.entry(&bug.id).or_insert_with(|| bug.clone());
        own.entries.extend(bug.entries.iter().cloned());
        own.modes.extend(bug.modes.iter().cloned());
    }
    joined.into_values().collect()
}

/// Each shard plays the plain entry, which has passed only if it did so in all of them.
fn absorb(all: &mut Coverage, own: &Coverage) {
    all.api = all.api.take().or(own.api.clone());
    all.failed.extend(own.failed.iter().cloned());
    all.untried.extend(own.untried.clone());
    all.untried.retain(|entry, _| !all.failed.contains(entry));
    let passed: BTreeSet<String> = &all.passed | &own.passed;
    all.passed =
        passed.into_iter().filter(|entry| !all.failed.contains(entry) && !all.untried.contains_key(entry)).collect();
    all.pairs += own.pairs;
    all.pairs_tried += own.pairs_tried;
}
