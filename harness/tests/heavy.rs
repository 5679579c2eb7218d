//! The agents that take too long to install and start for every change. `scripts/test-heavy` runs these.

use crate::cases::{OF_THE_MODEL, check};
use crate::libraries::library_works;
use crate::support::*;

const ROUNDS: usize = 10;

#[test]
#[ignore = "run scripts/test-heavy"]
fn the_six_scenarios_pass_with_each_agent() {
    let ran = Project::empty().proof("matrix consent --agent claude-code,gemini-cli,openclaw --out evidence");
    ran.passes();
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
    project.proof("matrix --agent hermes,claude-code,codex,gemini-cli --out evidence").passes();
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
fn codex_and_gemini_cli_obey_yes_and_no() {
    ["codex", "gemini-cli"].into_iter().for_each(|agent| approvals_hold(agent, 1));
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
