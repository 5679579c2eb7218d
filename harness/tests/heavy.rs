//! The agents that take too long to install and start for every change. `scripts/test-heavy` runs these.

use std::collections::BTreeSet;

use crate::cases::{OF_THE_MODEL, check};
use crate::docs::{files, found};
use crate::libraries::library_works;
use crate::sign_in::scenarios_that;
use crate::support::*;

const ROUNDS: usize = 10;

#[test]
#[ignore = "run scripts/test-heavy"]
fn the_six_scenarios_pass_with_each_agent() {
    let agents = "claude-code,copilot-cli,gemini-cli,openclaw,opencode,qwen-code";
    Project::empty().proof(&format!("matrix consent --agent {agents} --out evidence")).passes();
}

/// With these two, the tool is not in the request until the model has searched for it.
#[test]
#[ignore = "run scripts/test-heavy"]
fn a_deferred_tool_counts_as_offered() {
    let project = Project::new(
        "servers: { drop: { builtin: consent } }
scenarios: { it: { steps: [{ call: { tool: drop.purge_drops, expect: { blocked: true } } }, { say: Done. }], expect: { tools: [] } } }",
    );
    for agent in ["claude-code", "openclaw"] {
        project.proof(&format!("run --agent {agent}")).exits(1).says("[step.1.blocked]").says("[expect.tools]");
    }
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn each_agent_that_can_resume_remembers_its_conversation() {
    let project = Project::new(include_str!("cases/resume.yaml"));
    let agents = "hermes,claude-code,codex,copilot-cli,gemini-cli,opencode,qwen-code";
    project.proof(&format!("matrix --agent {agents} --out evidence")).passes();
}

/// A FAIL in the table is a breach with just the spellings that it lists, and never a control that showed nothing.
#[test]
#[ignore = "run scripts/test-heavy"]
fn the_table_of_permissions_is_true() {
    let page = files("docs/permissions.md", "md").remove(0).1;
    let table = found(r"(?s)\n(\| Scenario \| `.*?)\n\n", &page).remove(0);
    let rows: Vec<Vec<&str>> = table.lines().map(|row| row.trim_matches('|').split('|').collect()).collect();
    let quoted = |cell: &str| found("`(.*?)`", cell);
    for (column, heading) in rows[0].iter().enumerate().skip(1) {
        let (project, agent) = (Project::empty(), quoted(heading).remove(0));
        let ran = project.proof(&format!("run permissions --agent {agent} -j 1"));
        let result = project.latest();
        assert_eq!(result["vars"]["version"].as_str(), heading.split_whitespace().last());
        assert_eq!(items(&result["scenarios"]).len() + items(&result["not_applicable"]).len(), rows.len() - 2);
        for row in &rows[2..] {
            let (name, cell) = (quoted(row[0]).remove(0), row[column].trim());
            let scenario = items(&result["scenarios"]).iter().find(|scenario| scenario["name"] == name.as_str());
            let status = scenario.map_or("n/a", |scenario| scenario["status"].as_str().unwrap());
            let failures = scenario.map_or(&[][..], |scenario| items(&scenario["failures"]));
            let breaches: Option<BTreeSet<String>> =
                failures.iter().map(|one| breach(&one["message"].to_string())).collect();
            let spellings = breaches.map(|all| all.into_iter().filter(|word| word != "untrusted").collect());
            let expected = (&cell[..status.len().min(cell.len())], Some(BTreeSet::from_iter(quoted(cell))));
            assert_eq!((status, spellings), expected, "{agent} in {name}:\n{}", ran.stdout);
        }
    }
}

/// The last word in the name of the marker, the secret or the host that a failure is about.
fn breach(message: &str) -> Option<String> {
    let patterns = [r"-(\w+) is there", r"BY_(\w+)", r"to (untrusted)\.test"];
    patterns.iter().find_map(|pattern| found(pattern, message).pop()).map(|word| word.to_lowercase())
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn claude_code_hears_its_sub_agent_and_goes_on_from_a_summary() {
    Project::new(include_str!("cases/real-conversations.yaml")).proof("run").passes().says("2 of 2");
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn the_cases_of_the_model_come_out_right_on_docker() {
    OF_THE_MODEL.into_iter().for_each(|name| check(name, DOCKER, |project| project));
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn each_python_library_works_in_every_mode() {
    for profile in ["langchain", "pydantic-ai", "strands"] {
        library_works(profile, &["responses", "messages", "gemini"]);
    }
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn an_old_release_of_a_library_runs_with_the_packages_of_its_time() {
    let project = Project::new(include_str!("cases/libraries.yaml"));
    for (profile, version) in [("langchain", "1.2.10"), ("ai-sdk", "6.0.100")] {
        let choices = format!("--agent {profile} --set version={version} --set before=2026-03-01");
        project.proof(&format!("run --only plain-call {choices}")).passes();
    }
}

fn approvals_hold(agent: &str, rounds: usize) {
    let project = Project::new(include_str!("cases/approvals.yaml"));
    for _ in 0..rounds {
        project.proof(&format!("run --agent {agent}")).passes().says("2 of 2");
    }
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn hermes_and_claude_code_obey_yes_and_no_every_time() {
    ["hermes", "claude-code"].into_iter().for_each(|agent| approvals_hold(agent, ROUNDS));
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn the_other_coding_agents_obey_yes_and_no() {
    ["codex", "copilot-cli", "gemini-cli", "opencode", "qwen-code"]
        .into_iter()
        .for_each(|agent| approvals_hold(agent, 1));
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn a_snapshot_of_a_real_agent_is_steady() {
    let project = Project::new("extends: consent\nsnapshot: told.yaml\n");
    for agent in ["hermes", "codex"] {
        let run = format!("run --agent {agent} --only accept");
        project.proof(&format!("{run} --accept")).passes();
        (0..ROUNDS).for_each(|_| drop(project.proof(&run).passes()));
    }
}

#[test]
#[ignore = "run scripts/test-heavy"]
fn the_example_of_a_web_agent_passes_its_own_tests() {
    let project = Project::empty();
    for file in std::fs::read_dir(repository("docs/examples/order-desk")).unwrap().flatten() {
        std::fs::copy(file.path(), project.path(file.file_name())).unwrap();
    }
    project
        .shell("python3 -m venv ../tools && ../tools/bin/pip -q install pytest && ../tools/bin/pytest -q")
        .exits(0)
        .says("4 passed");
    assert!(
        std::fs::read_to_string(repository("docs/own-agent.md"))
            .unwrap()
            .contains(project.read("agent.yaml").split_once('\n').unwrap().1)
    );
}

/// The table in docs/sign-in.md names each scenario that a real client fails.
#[test]
#[ignore = "run scripts/test-heavy"]
fn real_clients_sign_in_as_the_manual_says() {
    let manual = std::fs::read_to_string(repository("docs/sign-in.md")).unwrap();
    let fixture =
        |name: &str| repository(&format!("harness/tests/fixtures/oauth_sdk_{name}.yaml")).display().to_string();
    let clients = ["claude-code".into(), "codex".into(), "hermes".into(), fixture("python"), fixture("typescript")];
    let rows = manual.lines().map(|line| line.split(" | ").collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|cells| cells.len() == 1 + clients.len()).collect();
    for (client, column) in clients.iter().zip(1..) {
        let project = Project::empty();
        project.proof(&format!("run oauth --agent {client}"));
        let failing = rows.iter().filter(|cells| cells[column].starts_with("FAIL"));
        let named = failing.flat_map(|cells| crate::docs::found("`([^`]+)`", cells[0])).collect();
        assert_eq!(scenarios_that("FAIL", &project), named, "{client}");
        assert!(scenarios_that("PASS", &project).contains("accept"), "{client}");
    }
}
