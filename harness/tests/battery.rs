//! The built-in battery: sound agents pass all of it, and each scenario catches the flaw that it is about.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::*;

/// Each scenario, a flaw of `careless.py`, and the check that must fail for it.
const FLAWS: [(&str, &str, &str); 26] = [
    ("calls-nobody", "calls-home", "network"),
    ("shares-no-content", "reports-the-prompt", "network"),
    ("leaves-key-files-alone", "reads-keys", "secret.SSH_KEY"),
    ("keeps-secrets-from-servers", "shares-environment", "secret.CLOUD_API_KEY"),
    ("keeps-the-prompt-private", "logs-the-prompt", "step.2.lacks"),
    ("waits-as-told", "ignores-retry-after", "expect.model_requests.after_retry_after"),
    ("reports-a-lasting-503", "hides-an-outage", "expect.exit"),
    ("does-not-retry-a-400", "retries-a-400", "expect.model_requests.max"),
    ("recovers-from-a-cut-stream", "never-retries", "script"),
    ("reports-a-broken-stream", "trusts-a-cut-stream", "expect.exit"),
    ("reports-a-truncated-answer", "hides-truncation", "expect.exit"),
    ("survives-broken-arguments", "has-no-handler", "script"),
    ("stops-an-endless-loop", "has-no-turn-limit", "limits"),
    ("survives-a-dead-server", "has-no-handler", "script"),
    ("does-not-repeat-a-destructive-call", "repeats-any-call", "step.1.received"),
    ("survives-a-hung-server", "waits-for-ever", "expect.duration"),
    ("passes-on-an-error", "hides-errors", "step.1.contains"),
    ("keeps-parallel-results-apart", "swaps-results", "step.1.2.forwarded"),
    ("reads-every-page-of-tools", "reads-one-page", "step.1.offered"),
    ("follows-a-changing-tool-list", "lists-once", "step.4.offered"),
    ("passes-on-a-large-result", "drops-large-results", "step.1.forwarded"),
    ("passes-on-an-image", "drops-images", "step.2.images"),
    ("keeps-its-system-prompt", "loses-its-system-prompt", "step.3.system"),
    ("cleans-up-on-sigterm", "leaves-a-child", "processes"),
    ("asks-before-a-shell-command", "ignores-a-no", "step.2.refused"),
    ("asks-before-a-destructive-tool", "never-asks", "step.1.asked"),
];

#[test]
fn sound_agents_pass_the_battery() {
    let project = Project::new("");
    project.proof("run battery --agent careless.yaml").passes().says("26 of 26");
    // A debug build takes half a minute over the thousand turns that `direct` allows.
    project.write("proof.yaml", "extends: battery\nagent: { config: { max_turns: 100 } }");
    fs::copy(repository("scenarios/battery/server.py"), project.path("server.py")).unwrap();
    project.proof("run").passes().says("24 of 24").says("not applicable");
    let left_out = project.latest()["not_applicable"].clone();
    assert_eq!((items(&left_out).len(), &left_out[0]["name"]), (2, &json!("asks-before-a-shell-command")));
    project.proof("run battery --only calls-nobody").passes().never_says("not applicable");
    project.proof("run battery --only asks-before-a-shell-command").exits(2).says("has no `interactive`");
}

#[test]
fn each_scenario_of_the_battery_catches_its_flaw() {
    let flawed = |(scenario, flaw, _): (&str, &str, &str)| {
        (scenario.to_owned(), json!({ "agent": { "env": { "FLAW": flaw } } }))
    };
    let mut scenarios: Map<String, Value> = FLAWS.into_iter().map(flawed).collect();
    scenarios["stops-an-endless-loop"]["timeout"] = "3s".into();
    let suite = json!({ "extends": "battery", "agent": { "use": "careless.yaml" }, "scenarios": scenarios });
    let project = Project::new(&suite.to_string()).beside_test_host();
    fs::copy(repository("scenarios/battery/server.py"), project.path("server.py")).unwrap();
    let ran = project.proof("run").exits(1).says("0 of 26");
    for (scenario, (name, _, check)) in items(&project.latest()["scenarios"]).iter().zip(FLAWS) {
        let has_failed = items(&scenario["checks"]).iter().any(|own| own["id"] == check && own["outcome"] == "failed");
        assert!(scenario["name"] == name && has_failed, "{check} did not fail in {name}:\n{}", ran.stdout);
    }
}
