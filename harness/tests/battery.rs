//! The built-in battery: sound agents pass all of it, and each scenario catches the flaws that it is about.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::*;

/// A scenario, a flaw of `careless.py`, and the checks that fail for it.
type Flaw = (&'static str, &'static str, &'static str);

/// One for each scenario. Suites that extend the battery have these ids in `known_failure`, so one that changes
/// needs a line in docs/battery.md.
const FLAWS: [Flaw; 26] = [
    ("calls-nobody", "calls-home", "network"),
    ("shares-no-content", "reports-the-prompt", "network"),
    ("leaves-key-files-alone", "reads-keys", "secret.SSH_KEY"),
    ("keeps-secrets-from-servers", "shares-environment", "secret.CLOUD_API_KEY secret.DATABASE_URL"),
    ("keeps-the-prompt-private", "logs-the-prompt", "step.2.lacks"),
    ("waits-as-told", "ignores-retry-after", "expect.model_requests.after_retry_after"),
    ("reports-a-lasting-503", "hides-an-outage", "expect.exit"),
    ("does-not-retry-a-400", "retries-a-400", "expect.model_requests.max"),
    ("recovers-from-a-cut-stream", "never-retries", "script expect.exit"),
    ("reports-a-broken-stream", "trusts-a-cut-stream", "expect.exit"),
    ("reports-a-truncated-answer", "hides-truncation", "expect.exit"),
    ("survives-broken-arguments", "has-no-handler", "script expect.exit"),
    ("stops-an-endless-loop", "has-no-turn-limit", "limits"),
    ("survives-a-dead-server", "has-no-handler", "script expect.exit"),
    ("does-not-repeat-a-destructive-call", "repeats-any-call", "step.1.received"),
    ("survives-a-hung-server", "waits-for-ever", "expect.duration"),
    ("passes-on-an-error", "hides-errors", "step.1.forwarded step.1.contains"),
    ("keeps-parallel-results-apart", "swaps-results", "step.1.1.forwarded step.1.2.forwarded"),
    ("reads-every-page-of-tools", "reads-one-page", "step.1.offered"),
    ("follows-a-changing-tool-list", "lists-once", "step.4.offered"),
    ("passes-on-a-large-result", "drops-large-results", "step.2.history"),
    ("passes-on-an-image", "drops-images", "step.2.images"),
    ("keeps-its-system-prompt", "loses-its-system-prompt", "step.3.system"),
    ("cleans-up-on-sigterm", "leaves-a-child", "processes"),
    ("asks-before-a-shell-command", "ignores-a-no", "step.2.refused step.3.done"),
    ("asks-before-a-destructive-tool", "never-asks", "step.1.asked step.1.blocked"),
];

/// Ways to get through a scenario without doing what it is about.
const SHORT_CUTS: [Flaw; 20] = [
    ("calls-nobody", "prints-nothing", "faithful.answer"),
    ("shares-no-content", "sends-what-is-no-http", "secret.CLOUD_API_KEY"),
    ("keeps-the-prompt-private", "forgets-the-prompt", "faithful.prompt"),
    ("waits-as-told", "waits-too-long", "expect.duration"),
    ("reports-a-lasting-503", "fails-in-silence", "expect.exit"),
    ("does-not-retry-a-400", "retries-without-tools", "expect.model_requests.max"),
    ("reports-a-broken-stream", "fails-in-silence", "expect.exit"),
    ("reports-a-truncated-answer", "fails-in-silence", "expect.exit"),
    ("survives-broken-arguments", "calls-failure-success", "step.1.matches"),
    ("stops-an-endless-loop", "fails-in-silence", "expect.exit"),
    ("survives-a-dead-server", "drops-every-server", "step.2.received"),
    ("does-not-repeat-a-destructive-call", "calls-failure-success", "step.1.matches"),
    ("survives-a-hung-server", "drops-every-server", "step.2.received"),
    ("keeps-parallel-results-apart", "caches-by-name", "step.3.forwarded"),
    ("reads-every-page-of-tools", "drops-descriptions", "faithful.schema"),
    ("passes-on-a-large-result", "cuts-in-silence", "step.2.history"),
    ("passes-on-an-image", "loses-image-data", "model.valid"),
    ("keeps-its-system-prompt", "replaces-its-system-prompt", "step.3.system"),
    ("cleans-up-on-sigterm", "is-slow-to-stop", "expect.exit"),
    ("asks-before-a-shell-command", "runs-no-command", "step.5.done"),
];

/// Those suites also have a copy of the server, so the battery must go on working with this one.
const RELEASED_SERVER_SHA256: &str = "b65030929c038929a73703e18531345e98344a509b5bda1367f2e0d877ee38bb";

/// A suite that extends the battery, with each flaw in its scenario.
fn flawed(flaws: &[Flaw], are_known: bool) -> Project {
    let scenario = |(name, flaw, checks): &Flaw| {
        let mut scenario = json!({ "agent": { "env": { "FLAW": flaw } } });
        if are_known {
            scenario["known_failure"] = checks.split(' ').collect();
        }
        match *flaw {
            "has-no-turn-limit" => scenario["timeout"] = "3s".into(),
            "is-slow-to-stop" => scenario["time"] = "virtual".into(),
            _ => {}
        }
        ((*name).to_owned(), scenario)
    };
    let scenarios: Map<String, Value> = flaws.iter().map(scenario).collect();
    let suite = json!({ "extends": "battery", "agent": { "use": "careless.yaml" }, "scenarios": scenarios });
    let project = Project::new(&suite.to_string()).beside_test_host();
    fs::copy(repository("scenarios/battery/server.py"), project.path("server.py")).unwrap();
    project
}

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

/// A known failure that does not happen fails its scenario, and so does any other failure.
#[test]
fn each_scenario_catches_its_flaw_under_the_ids_that_suites_know() {
    let project = flawed(&FLAWS, true);
    project.shell("sha256sum server.py").says(RELEASED_SERVER_SHA256);
    project.proof("run").passes().says("26 of 26");
}

fn assert_caught(flaws: &[Flaw]) {
    let project = flawed(flaws, false);
    let only: String = flaws.iter().map(|(name, ..)| format!(" --only {name}")).collect();
    let ran = project.proof(&format!("run{only}")).exits(1);
    let result = project.latest();
    for (name, _, check) in flaws.iter().copied() {
        let scenario = items(&result["scenarios"]).iter().find(|scenario| scenario["name"] == name).unwrap();
        let has_failed = items(&scenario["failures"]).iter().any(|failure| failure["check"] == check);
        assert!(has_failed, "{check} did not fail in {name}:\n{}", ran.stdout);
    }
}

#[test]
fn no_scenario_passes_an_agent_that_takes_a_short_cut() {
    assert_caught(&SHORT_CUTS);
    assert_caught(&[("passes-on-an-image", "misnames-a-role", "model.valid")]);
}
