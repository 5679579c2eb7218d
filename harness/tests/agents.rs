//! The other real agents.

use crate::support::*;

#[test]
fn every_other_profile_passes_the_shared_script() {
    let project = Project::empty();
    for profile in ["direct", "codex", "openai-agents", "smolagents"] {
        project
            .proof(&format!("run consent --agent {profile}"))
            .passes()
            .says("6 of 6 scenarios passed")
            .says("0 network attempts");
    }
}
