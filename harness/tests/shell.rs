//! `proof shell`.

use crate::support::*;

on_both_engines!(the_shell_has_the_scenarios_provider_and_servers);

fn the_shell_has_the_scenarios_provider_and_servers(engine: &str) {
    let project = Project::empty().beside_test_host();
    let ran = project.shell(&format!(
        "echo 'echo $PROOF_PROMPT; start-agent; start-agent; echo >note' | proof shell consent --only refuse {engine}"
    ));
    assert_eq!(ran.stdout, "Ask the owner for the error summary.\nThe owner said no.\nOK.\n");
    ran.says("hosts tried: none").says("/sandbox/work/note").never_says("PASS");
    assert!(!project.path(".proof").exists());
    project.proof(&format!("shell consent {engine} -- getent hosts home.test")).exits(0).says("home.test  by getent");
    project.proof(&format!("shell consent {engine} -- false")).exits(1);
}

#[test]
fn the_shell_gets_the_users_terminal_and_gives_it_back() {
    Project::new("").shell(&format!("{PYTHON} shell_user.py proof shell consent --only model-503"));
}
