//! What `result.json` says of an exploration must agree with its scenarios, its baseline and itself.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::contract::{Code, Comparison, Finding, PLAIN_ENTRY, RunResult, Verdict};
use crate::verdict::evidence::COMPARISON_FILE;
use crate::verdict::findings::Explored;

pub fn check(result: &RunResult, comparison: Option<&Comparison>) -> Result<()> {
    let explored = Explored::of(result).context("result.json is of an exploration, but has no list of findings")?;
    ensure!(result.format >= 3, "format {} has no explorations", result.format);
    ensure!(result.scenarios.len() == result.suite.scenarios.len(), "result.json lacks a scenario that was played");
    ensure!(
        result.shard.is_none_or(|shard| (1..=shard.count).contains(&shard.index)),
        "result.json names a wrong shard"
    );
    check_findings(explored)?;
    check_coverage(explored)?;
    check_gate(explored, comparison)
}

/// Each finding has a scenario that shows it, and entries that failed.
fn check_findings(explored: Explored) -> Result<()> {
    let mut ids = BTreeSet::new();
    for bug in explored.bugs.iter().chain(&explored.exploration.flaky) {
        ensure!(ids.insert(&bug.id), "result.json has the finding {} twice", bug.id);
        let shown = explored.result.scenarios.iter().filter(|scenario| scenario.name == bug.scenario);
        let is_shown =
            shown.flat_map(|scenario| &scenario.failures).any(|own| (own.code, &own.check) == (bug.code, &bug.check));
        ensure!(is_shown, "{} does not show the finding {}", bug.scenario, bug.id);
    }
    for bug in explored.bugs {
        let failed = explored.sighting(bug).entries;
        let has_each_mode = failed.len() == bug.modes.len() && failed.values().all(|entries| !entries.is_empty());
        let entries: BTreeSet<String> = failed.into_values().flatten().collect();
        ensure!(
            has_each_mode && !entries.is_empty() && entries == bug.entries,
            "the finding {} names an entry or a mode that did not fail",
            bug.id
        );
    }
    Ok(())
}

/// Each entry has one outcome, each that failed has its finding, and the plain one is as its scenario says.
fn check_coverage(explored: Explored) -> Result<()> {
    let all = &explored.exploration.coverage;
    for (mode, coverage) in all {
        ensure!(
            coverage.passed.is_disjoint(&coverage.failed)
                && !coverage.untried.keys().any(|entry| coverage.has_tried(entry)),
            "an entry has two outcomes in the mode {mode}"
        );
        ensure!(coverage.pairs_tried <= coverage.pairs, "the mode {mode} has tried more pairs than there are");
        for entry in &coverage.failed {
            let has_finding = explored.bugs.iter().any(|bug| bug.modes.contains(mode) && bug.entries.contains(entry));
            ensure!(has_finding, "{entry} failed in the mode {mode}, but no finding has it");
        }
        let is_as_played = match explored.plain_scenario(mode) {
            None => coverage.tried().next().is_none(),
            Some(plain) if coverage.passed.contains(PLAIN_ENTRY) => plain.status == Verdict::Pass,
            Some(_) => coverage.failed.contains(PLAIN_ENTRY) || coverage.untried.contains_key(PLAIN_ENTRY),
        };
        ensure!(is_as_played, "result.json is wrong about the plain conversation in the mode {mode}");
    }
    ensure!(
        explored.result.status == Verdict::Fail || all.values().any(|coverage| coverage.has_tried(PLAIN_ENTRY)),
        "result.json says PASS without a plain conversation"
    );
    Ok(())
}

/// Only a baseline excuses a finding, and only a finished run passes against one.
fn check_gate(explored: Explored, comparison: Option<&Comparison>) -> Result<()> {
    let (result, exploration) = (explored.result, explored.exploration);
    let gate = exploration.baseline.as_ref();
    for bug in explored.bugs {
        let is_known = gate.is_some_and(|gate| gate.has(&bug.id));
        ensure!(bug.in_baseline == is_known, "result.json is wrong about whether the baseline has {}", bug.id);
    }
    let id = |failure: &Finding| failure.message.split(": ").next().map(str::to_owned);
    let stored = result.failures.iter().filter(|failure| failure.code == Code::Finding);
    ensure!(
        stored.map(id).eq(exploration.failures(explored.bugs).iter().map(id)),
        "result.json's findings and failures disagree"
    );
    let may_pass = match gate {
        Some(_) => comparison.is_some() && exploration.has_finished_depth_1(),
        None => comparison.is_none() && !exploration.lacks_shards(),
    };
    ensure!(may_pass || result.status == Verdict::Fail, "result.json says PASS, but its gate was not finished");
    if let (Some(gate), Some(stored)) = (gate, comparison) {
        let mut derived = stored.clone();
        explored.hold_to(gate, &mut derived);
        let [stored, derived] = [stored, &derived].map(|own| {
            let changes = own.changes.iter().map(|own| (own.topic, own.direction, &own.what, own.regression));
            (changes.collect::<BTreeSet<_>>(), &own.undecided_findings)
        });
        ensure!(stored == derived, "{COMPARISON_FILE} and result.json disagree about the findings");
    }
    Ok(())
}
