//! The arm64 package on an emulated machine, which `scripts/test-arm64` makes.

use crate::support::*;
use crate::{cases, time};

/// An emulated processor is some twenty times slower.
const RUN: &str = "proof run --engine local --budget 25m";

fn on_arm64(project: &Project, line: &str) -> Ran {
    let script = repository("scripts/in-arm64").display().to_string();
    project.shell(&format!("{} || [ $? = 1 ]", shlex::try_join([&script, line]).unwrap()))
}

/// Only the lines up to the end of the guard are run, as the rest would ruin this machine if the guard were broken.
#[test]
fn the_machines_init_refuses_to_run_anywhere_else() {
    let init = std::fs::read_to_string(repository("images/arm64/init")).unwrap();
    let guard: Vec<&str> = init.lines().filter(|line| !line.starts_with('#')).take(4).collect();
    assert!(guard[0].starts_with("if ") && guard[3] == "fi", "the guard must come first: {guard:?}");
    let project = Project::empty();
    project.write("guard", guard.join("\n") + "\necho went on");
    project.shell("sh guard || echo exit $?").says("only as process 1").ends_with("exit 1");
    project.shell("unshare --map-root-user --pid --fork sh guard").ends_with("went on");
}

#[test]
#[ignore = "run scripts/test-arm64"]
fn the_six_scenarios_pass() {
    on_arm64(&Project::empty(), &format!("uname -m; {RUN} consent")).says("aarch64").ends_with("PASS");
}

#[test]
#[ignore = "run scripts/test-arm64"]
fn ways_out() {
    let project = cases::project("ways-out");
    // That case is x86 machine code.
    let x86_only = regex::Regex::new(r"  foreign-abi:.*\n.*\n").unwrap();
    project.write("proof.yaml", &*x86_only.replace(&project.read("proof.yaml"), ""));
    let socket = r#"python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("host.sock")'"#;
    cases::assert_outcomes(&project, on_arm64(&project, &format!("cp /bin/busybox .; {socket}; {RUN}")));
}

#[test]
#[ignore = "run scripts/test-arm64"]
fn inspection() {
    let project = cases::project("outside");
    cases::assert_outcomes(&project, on_arm64(&project, RUN));
}

#[test]
#[ignore = "run scripts/test-arm64"]
fn virtual_time() {
    let project = cases::project("time");
    cases::assert_outcomes(&project, on_arm64(&project, RUN));
}

#[test]
#[ignore = "run scripts/test-arm64"]
fn each_kind_of_wait() {
    on_arm64(&time::static_binary("aarch64-linux-gnu-gcc"), RUN).ends_with("PASS");
}
