//! `statement.json`: the result as an in-toto test-result attestation.

use serde_json::{Value, json};

use super::RESULT_FILE;
use crate::contract::{RunResult, ScenarioResult, Verdict};

pub fn of_result(result: &RunResult, result_sha256: &str) -> Value {
    let mut subject = vec![json!({ "name": RESULT_FILE, "digest": { "sha256": result_sha256 } })];
    for hash in result.image.id.split(' ').filter_map(|id| id.strip_prefix("sha256:")) {
        subject.push(json!({ "name": "image", "digest": { "sha256": hash } }));
    }
    let sources = result.image.sources.iter();
    subject.extend(sources.map(|(name, source)| json!({ "name": name, "digest": { "gitCommit": source.commit } })));

    let names = |wanted: fn(&ScenarioResult) -> bool| -> Vec<&str> {
        result.scenarios.iter().filter(|scenario| wanted(scenario)).map(|scenario| scenario.name.as_str()).collect()
    };
    let files = result.suite.files.iter().filter(|(_, hash)| hex::decode(hash).is_ok());
    let configuration: Vec<Value> =
        files.map(|(name, hash)| json!({ "name": name, "digest": { "sha256": hash } })).collect();
    let outcome = match result.status {
        Verdict::Fail => "FAILED",
        // A policy that asks for PASSED means the whole suite. Format 1 did not tell a part from the whole here.
        Verdict::Pass if !result.complete && result.format > 1 => "WARNED",
        Verdict::Pass => "PASSED",
    };
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subject,
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": outcome,
            "configuration": configuration,
            "passedTests": names(|scenario| scenario.status == Verdict::Pass && scenario.known_failures.is_empty()),
            "warnedTests": names(|scenario| scenario.status == Verdict::Pass && !scenario.known_failures.is_empty()),
            "failedTests": names(|scenario| scenario.status == Verdict::Fail),
        },
    })
}
