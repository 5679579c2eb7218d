//! The profiles for libraries. Those that are slow to install and start are in `heavy.rs`.

use crate::support::*;

/// Modes share all of a program but the model, so one scenario is enough for each.
pub fn library_works(profile: &str, modes: &[&str]) {
    let project = Project::new(include_str!("cases/libraries.yaml"));
    project.proof(&format!("run consent --agent {profile}")).passes().says("6 of 6 scenarios passed");
    project.proof(&format!("run --agent {profile}")).passes();
    for mode in modes {
        project.proof(&format!("run --only plain-call --agent {profile}:{mode}")).passes();
    }
}

#[test]
fn the_javascript_libraries_work_in_every_mode() {
    library_works("ai-sdk", &["responses", "messages", "gemini"]);
    library_works("openai-agents-js", &["responses", "no-stream"]);
}

#[test]
fn the_openai_agents_sdk_works_in_its_streaming_modes() {
    let project = Project::new(include_str!("cases/libraries.yaml"));
    project.proof("run --agent openai-agents:chat").passes();
    project.proof("run --only plain-call --agent openai-agents:responses").passes();
}
