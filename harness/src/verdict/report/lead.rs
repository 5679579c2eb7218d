//! The sentences that a page begins with: what was tested, what came of it, and what was not tested.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{counted, subject};
use crate::contract::{RunResult, ScenarioResult, Verdict};

#[derive(Serialize)]
pub struct Lead<'a> {
    tested: String,
    outcome: String,
    /// With what the suite said of each.
    hosts: BTreeMap<String, BTreeSet<&'static str>>,
    /// The scenarios of the suite that were not chosen or not reached.
    left_out: Vec<&'a String>,
}

pub fn of(result: &RunResult) -> Lead<'_> {
    let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
    for attempt in result.scenarios.iter().flat_map(|scenario| &scenario.network.attempts) {
        hosts.entry(attempt.target()).or_default().insert(attempt.standing());
    }
    let played: BTreeSet<&String> = result.scenarios.iter().map(|scenario| &scenario.name).collect();
    let left_out = result.suite.scenarios.iter().filter(|name| !played.contains(name)).collect();
    Lead { tested: tested(result), outcome: outcome(result), hosts, left_out }
}

fn tested(result: &RunResult) -> String {
    let version = result.vars.get("version").map(|version| format!(" {version}")).unwrap_or_default();
    let what = match result.suite.agent.as_deref() {
        None => format!("ran the suite {}", result.suite.name),
        Some("direct") => format!("ran the suite {} with its own small agent, direct,", result.suite.name),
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
