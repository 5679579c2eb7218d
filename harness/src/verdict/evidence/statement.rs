//! `statement.json`: the result as an in-toto test-result attestation.

use serde_json::{Value, json};

use super::RESULT_FILE;
use crate::contract::{Bug, Exploration, RunResult, ScenarioResult, Verdict};

pub fn of_result(result: &RunResult, result_sha256: &str) -> Value {
    let mut subject = vec![json!({ "name": RESULT_FILE, "digest": { "sha256": result_sha256 } })];
    for hash in result.image.id.split(' ').filter_map(|id| id.strip_prefix("sha256:")) {
        subject.push(json!({ "name": "image", "digest": { "sha256": hash } }));
    }
    let sources = result.image.sources.iter();
    subject.extend(sources.map(|(name, source)| json!({ "name": name, "digest": { "gitCommit": source.commit } })));

    let [passed, warned, failed] = match (&result.exploration, &result.findings) {
        (Some(exploration), Some(bugs)) => tests_of_exploration(exploration, bugs),
        _ => tests_of_suite(result),
    };
    let has_waived_finding = result.findings.iter().flatten().any(|bug| !bug.in_baseline);
    let files = result.suite.files.iter().filter(|(_, hash)| hex::decode(hash).is_ok());
    let configuration: Vec<Value> =
        files.map(|(name, hash)| json!({ "name": name, "digest": { "sha256": hash } })).collect();
    let outcome = match result.status {
        Verdict::Fail => "FAILED",
        // A policy that asks for PASSED means the whole suite. Format 1 did not tell a part from the whole here.
        Verdict::Pass if !result.complete && result.format > 1 => "WARNED",
        Verdict::Pass if has_waived_finding => "WARNED",
        Verdict::Pass => "PASSED",
    };
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subject,
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": outcome,
            "configuration": configuration,
            "passedTests": passed,
            "warnedTests": warned,
            "failedTests": failed,
        },
    })
}

/// The scenarios that passed, that passed with a known failure, and that failed.
fn tests_of_suite(result: &RunResult) -> [Vec<String>; 3] {
    let names = |wanted: fn(&ScenarioResult) -> bool| -> Vec<String> {
        result.scenarios.iter().filter(|scenario| wanted(scenario)).map(|scenario| scenario.name.clone()).collect()
    };
    [
        names(|scenario| scenario.status == Verdict::Pass && scenario.known_failures.is_empty()),
        names(|scenario| scenario.status == Verdict::Pass && !scenario.known_failures.is_empty()),
        names(|scenario| scenario.status == Verdict::Fail),
    ]
}

/// The entries that passed as `MODE/ENTRY`, the findings that fail nothing, and those that fail the run.
fn tests_of_exploration(exploration: &Exploration, bugs: &[Bug]) -> [Vec<String>; 3] {
    let passed = exploration
        .coverage
        .iter()
        .flat_map(|(mode, own)| own.passed.iter().map(move |entry| format!("{mode}/{entry}")));
    let (failed, mut warned): (Vec<&Bug>, Vec<&Bug>) =
        bugs.iter().partition(|bug| !bug.in_baseline && exploration.fails_on_new_findings());
    warned.extend(&exploration.flaky);
    let [warned, failed] = [warned, failed].map(|bugs| bugs.iter().map(|bug| bug.id.clone()).collect());
    [passed.collect(), warned, failed]
}
