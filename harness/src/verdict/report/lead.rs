//! The sentences that a page begins with: what was tested, what came of it, and what was not tested.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{counted, subject};
use crate::contract::{CheckOutcome, NoteCode, RunResult, ScenarioResult, Verdict};

#[derive(Serialize)]
pub struct Lead<'a> {
    tested: String,
    outcome: String,
    hosts: Hosts,
    /// Whether the evidence is enough to say so, if `hosts` is empty.
    has_tried_no_host: bool,
    /// The scenarios of the suite that were not chosen or not reached.
    left_out: Vec<&'a String>,
    /// The scenarios that were played, but have checks that were waived or not evaluated, and how many.
    unchecked: Vec<(&'a String, String)>,
    /// The scenarios in which the agent never asked the model.
    never_asked: Vec<&'a String>,
}

/// The outside hosts that were tried, with what the suite said of each.
type Hosts = BTreeMap<String, BTreeSet<&'static str>>;

pub fn hosts(result: &RunResult) -> Hosts {
    let mut hosts = Hosts::new();
    for attempt in result.scenarios.iter().flat_map(|scenario| &scenario.network.attempts) {
        hosts.entry(attempt.target()).or_default().insert(attempt.standing());
    }
    hosts
}

pub fn of(result: &RunResult) -> Lead<'_> {
    let played: BTreeSet<&String> = result.scenarios.iter().map(|scenario| &scenario.name).collect();
    let left_out = result.suite.scenarios.iter().filter(|name| !played.contains(name)).collect();
    let never_asked = result.scenarios.iter().filter(|scenario| has_note(scenario, &[NoteCode::ModelNeverAsked]));
    Lead {
        tested: tested(result),
        outcome: outcome(result),
        hosts: hosts(result),
        has_tried_no_host: !result.scenarios.is_empty() && result.scenarios.iter().all(is_network_settled),
        left_out,
        unchecked: result.scenarios.iter().filter_map(unchecked).collect(),
        never_asked: never_asked.map(|scenario| &scenario.name).collect(),
    }
}

fn has_note(scenario: &ScenarioResult, codes: &[NoteCode]) -> bool {
    scenario.notes.iter().any(|note| codes.contains(&note.code))
}

/// Whether the subject was started, and watched in a way that leaves no doubt of where it tried to go.
fn is_network_settled(scenario: &ScenarioResult) -> bool {
    let doubts = [NoteCode::NetworkUnobserved, NoteCode::LoopbackRefused];
    let has_held = scenario.checks.iter().any(|check| check.id == "network" && check.outcome == CheckOutcome::Held);
    let is_spoilt = scenario.failures.iter().any(|failure| failure.code.is_harness());
    has_held && !is_spoilt && !has_note(scenario, &doubts)
}

fn unchecked(scenario: &ScenarioResult) -> Option<(&String, String)> {
    let open = [CheckOutcome::Waived, CheckOutcome::NotEvaluated];
    let count = scenario.checks.iter().filter(|check| open.contains(&check.outcome)).count();
    (count > 0).then(|| (&scenario.name, counted(count, "check")))
}

fn tested(result: &RunResult) -> String {
    let version = result.vars.get("version").map(|version| format!(" {version}")).unwrap_or_default();
    let suite = match result.vars.get("version") {
        Some(version) => format!("the suite {} at version {version}", result.suite.name),
        None => format!("the suite {}", result.suite.name),
    };
    let what = match result.suite.agent.as_deref() {
        _ if result.scenarios.is_empty() => format!("was to run {suite}"),
        None => format!("ran {suite}"),
        Some("direct") => format!("ran {suite} with the built-in profile direct,"),
        Some(_) => format!("tested {}{version} with the suite {},", subject(result), result.suite.name),
    };
    let day = result.started.split('T').next().unwrap_or_default();
    format!("On {day}, proof {what} in a sandbox with no network and a scripted model.")
}

fn outcome(result: &RunResult) -> String {
    let count = |is_so: fn(&&ScenarioResult) -> bool| result.scenarios.iter().filter(is_so).count();
    let failed = count(|scenario| scenario.status == Verdict::Fail);
    let known = count(|scenario| scenario.status == Verdict::Pass && !scenario.known_failures.is_empty());
    let all = counted(result.scenarios.len(), "scenario");
    let mut text = match (result.scenarios.len(), failed) {
        (0, _) => "No scenario was played.".to_owned(),
        (1, 0) => "The one scenario passed.".to_owned(),
        (1, _) => "The one scenario failed.".to_owned(),
        (_, 0) => format!("All {all} passed."),
        _ => format!("{failed} of {all} failed."),
    };
    if known > 0 {
        text += &format!(" {} passed only because the suite declares a failure known.", counted(known, "scenario"));
    }
    if !result.failures.is_empty() {
        text += " The run as a whole failed, for the reason below.";
    }
    text
}
