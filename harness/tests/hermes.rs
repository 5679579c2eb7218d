//! The real Hermes Agent.

use serde_json::Value;

use crate::support::*;

/// Each start of Hermes takes seconds, so a test plays all six scenarios only if it is about them.
const ONE: &str = "--only agent-loop";

fn assert_clean(result: &Value, scenarios: usize) {
    assert_eq!(items(&result["scenarios"]).len(), scenarios);
    for scenario in items(&result["scenarios"]) {
        assert!(items(&scenario["network"]["attempts"]).is_empty() && scenario["network"]["dropped"] == 0);
        assert_eq!(items(&scenario["tools_offered"]).len(), 3);
    }
}

#[test]
fn passes_twice_alike_and_its_report_shows_the_residue() {
    let project = Project::empty();
    project.proof("run hermes --out first").passes();
    assert_clean(&project.json("first/result.json"), 6);
    assert!(project.read("first/python-dependencies.txt").contains("hermes-agent==0.19.0\n"));
    project.proof("run consent --agent hermes --out second").passes();
    // The machine's load may differ, and only the suite `hermes` checks the agent's own tools.
    let changes = project.proof("compare first second --format json").exits(0).stdout;
    let changes: Value = serde_json::from_str(&changes).unwrap();
    let is_expected = |change: &Value| change["topic"] == "time" || change["what"] == "expect.own_tools";
    assert!(items(&changes["changes"]).iter().all(is_expected), "{changes:#}");
    project
        .proof("report first")
        .exits(0)
        .says("`~/.hermes/logs/agent.log (mode 0644)`")
        .says("sessions/request_dump_");
}

#[test]
fn passes_for_an_ordinary_user() {
    let project = Project::empty().for_ordinary_user();
    project.proof(&format!("run hermes {ONE}")).passes();
}

#[test]
fn passes_in_docker() {
    let project = Project::empty();
    project.proof(&format!("run hermes {DOCKER}")).passes();
    assert_clean(&project.latest(), 6);
}

#[test]
fn fails_without_the_settings_that_silence_it() {
    let suite = "extends: hermes\nagent:\n  config: { security: null }\n  files: { ~/.hermes/.update_check: null }\n";
    let project = Project::new(suite);
    project
        .proof(&format!("run {ONE}"))
        .exits(1)
        .ends_with("FAIL")
        .says("tried github.com:443")
        .says("tried pypi.org:443");
}

#[test]
fn bisect_finds_the_release_that_renamed_the_tools() {
    let suite = "extends: hermes\nscenarios: { agent-loop: { expect: { tool_names: [mcp_drop_request_drop] } } }";
    let project = Project::new(suite);
    let ran = project.proof("bisect . --only agent-loop --var version=0.17.0,0.18.0,0.18.1,0.19.0");
    let ran = ran.exits(0).ends_with("first bad: 0.18.1").says("python hermes-agent: 0.18.0 -> 0.18.1");
    ran.says("+ tool     mcp__drop__request_drop").says("- tool     mcp_drop_request_drop");
}

#[test]
fn the_commit_gate_passes_on_two_commits() {
    let project = Project::empty();
    project.shell(&format!(
        "python3 {} repo 0.18.2 0.19.0",
        repository("harness/tests/fixtures/hermes_repository.py").display()
    ));
    let results = ["0.18.2", "0.19.0"].map(|tag| {
        project
            .proof(&format!("run hermes-git {DOCKER} {ONE} --set repo=repo --set commit={tag} --out {tag}"))
            .passes();
        let result = project.json(&format!("{tag}/result.json"));
        assert_clean(&result, 1);
        assert_eq!(
            result["image"]["sources"]["hermes"]["commit"],
            project.shell(&format!("git -C repo rev-parse {tag}")).stdout.trim()
        );
        assert_eq!(result["packages"]["python"]["hermes-agent"][0], tag);
        result
    });
    assert_ne!(results[0]["image"]["id"], results[1]["image"]["id"]);
}

#[test]
fn the_other_built_in_suites_pass() {
    let project = Project::empty();
    project.proof("run hermes-config").passes().says("known: ");
    project.proof("run hermes-serve").passes();
    project.proof("run filesystem").passes();
    assert!(project.latest()["packages"]["npm"]["@modelcontextprotocol/server-filesystem"].is_array());
}
