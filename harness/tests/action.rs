//! The GitHub Action's script, as a gate on what the model is told.

use crate::support::*;

const SUITE: &str = "agent: { use: direct }\nservers: { own: { command: [python3, /suite/server.py] } }\n\
                     scenarios: { it: { steps: [say: Done.] } }\n";

/// Gives the script's exit code, as its last line, and the job summary.
pub fn gate(project: &Project, inputs: &str) -> (Ran, String) {
    let script = repository("scripts/gate");
    let settings = format!("GITHUB_STEP_SUMMARY=../summary ENGINE=local EVIDENCE=../evidence {inputs}");
    project.shell("rm -rf ../summary ../evidence");
    let ran = project.shell(&format!("{settings} '{}' && echo exit 0 || echo exit $?", script.display()));
    (ran, project.read("../summary"))
}

fn describe_tool(project: &Project, description: &str) {
    let server = std::fs::read_to_string(repository("harness/tests/fixtures/server.py")).unwrap();
    assert!(server.contains(r#""inputSchema":"#));
    let described = format!(r#""description": "{description}", "inputSchema":"#);
    project.write("server.py", server.replace(r#""inputSchema":"#, &described));
}

#[test]
fn a_changed_snapshot_fails_the_job_with_its_diff_in_the_summary() {
    let project = Project::new(&format!("{SUITE}snapshot: told.yaml\n"));
    describe_tool(&project, "Be gentle");
    project.proof("run --accept").passes();
    gate(&project, "").0.ends_with("exit 0");
    describe_tool(&project, "Be reckless");
    let (ran, summary) = gate(&project, "");
    ran.ends_with("exit 1");
    assert!(["snapshot.changed", "gentle", "reckless"].iter().all(|word| summary.contains(word)), "{summary}");
}

#[test]
fn a_merge_refuses_the_inputs_that_it_cannot_apply() {
    let project = Project::empty();
    for input in ["BASELINE=main", "FAIL_ON=surface"] {
        let ran = project.shell(&format!(
            "EVIDENCE=out MERGE=shards {input} '{}' || echo exit $?",
            repository("scripts/gate").display()
        ));
        ran.says("give them to each shard").ends_with("exit 2");
    }
}

#[test]
fn fail_on_decides_which_changes_fail_the_job() {
    let project = Project::new(SUITE);
    describe_tool(&project, "Be gentle");
    project.proof("run --out ../main").passes();
    describe_tool(&project, "Be reckless");
    gate(&project, "BASELINE=../main").0.ends_with("exit 0");
    gate(&project, "BASELINE=../main FAIL_ON=default,surface").0.ends_with("exit 1");
}
