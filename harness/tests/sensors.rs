//! Each sensor is really broken from outside, and the run must end with exit 3, never with a PASS.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use crate::support::*;

fn assert_broken(project: &Project, ran: Ran, words: &str) {
    ran.exits(3).ends_with("FAIL").says(words);
    assert_eq!(project.latest()["scenarios"][0]["failures"][0]["code"], "harness.sensor");
}

#[test]
fn a_blind_sensor_keeps_the_subject_from_starting() {
    let broken = [
        ("ptrace", "the tracer sensor failed"),
        ("reading-memory", "cannot read an address"),
        ("packet-sockets", "the capture sensor failed"),
        ("receiving-queries", "the dns sensor failed"),
    ];
    for (denied, words) in broken {
        let project = Project::with_deed("innocent").denying(denied);
        assert_broken(&project, project.proof("run"), words);
        assert!(items(&project.latest()["scenarios"][0]["programs"]).is_empty());
    }
}

fn what_cannot_be_read_is_no_pass(engine: &str) {
    for (deed, words) in [("bad_pointer", "cannot read an address"), ("deep_folders", "the files sensor failed")] {
        let project = Project::with_deed(deed);
        assert_broken(&project, project.proof(&format!("run {engine}")), words);
    }
}

#[test]
fn a_capture_that_falls_behind_drops_packets() {
    require_root();
    let project = Project::new(
        "agent: { command: [python3, /suite/deed.py, await_test], env: { DATAGRAMS: 60000 } }\nscenarios: { it: {} }",
    );
    let proof = project.start("run");
    let guest = await_guest(&proof);
    let thread = project.shell(&format!("grep -l capture /proc/{guest}/task/*/comm | cut -d/ -f5")).stdout;
    let mut freezer = Command::new(PYTHON);
    freezer
        .arg(project.path("saboteur.py"))
        .args(["freeze", thread.trim()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut freezer = freezer.spawn().unwrap();
    BufReader::new(freezer.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    project.write("go", "");
    await_some("the subject's end", || descendants(guest).is_empty().then_some(()));
    freezer.wait().unwrap();
    // The last packet is lost too, unless the capture is back before it is sent.
    assert_broken(&project, finish(proof), "the capture ");
}

#[test]
fn unreadable_counters() {
    require_root();
    let project = Project::with_deed("await_test");
    let proof = project.start("run");
    project.shell(&format!("nsenter -t {} -m -p mount -n -t tmpfs none /proc/1/net", await_guest(&proof)));
    project.write("go", "");
    assert_broken(&project, finish(proof), "the counters sensor failed");
}

#[test]
fn the_counters_catch_what_the_tracer_does_not_see() {
    let project = Project::with_deed("await_test").beside_test_host();
    let proof = project.start("run");
    project.shell(&format!("nsenter -t {} -n python3 deed.py sendto", await_guest(&proof)));
    project.write("go", "");
    finish(proof).exits(1).says("network.unobserved").says("the kernel found no route 1 times");
}

#[test]
fn a_guest_that_dies_leaves_no_end() {
    let project = Project::with_deed("await_test");
    let proof = project.start("run");
    signal(await_guest(&proof), Signal::SIGKILL);
    finish(proof).exits(3).ends_with("FAIL").says("the sandbox ended before its work did");
    project.proof("verify .proof/latest").exits(0).says("the verdict is FAIL");
}

#[test]
fn without_namespaces_nothing_runs_unisolated() {
    let project = Project::with_deed("innocent").denying("namespaces");
    project.proof("run --engine local").exits(3).says("harness.engine").says("apparmor_restrict_unprivileged_userns");
}

#[test]
fn without_namespaces_docker_is_used() {
    let mut project = Project::with_deed("innocent").denying("namespaces");
    project.env.push(("PROOF_BASE_IMAGE", "proof-base".to_owned()));
    project.proof("run").passes().says("so proof uses Docker");
    project.proof("doctor").exits(0).says("FAILED  local namespaces").says("the Docker engine works");
}

#[test]
fn doctor_tries_docker_too() {
    Project::empty().proof("doctor --image proof-base").exits(0).says("both engines work");
}

#[test]
fn doctor_names_what_is_broken() {
    let mut project = Project::empty().denying("ptrace");
    project.env.push(("DOCKER_HOST", "unix:///nonexistent.sock".to_owned()));
    project.proof("doctor").exits(3).says("FAILED  local tracing").says("ptrace_scope").says("nonexistent.sock");
}

#[test]
fn packets_are_headers_only_and_open_in_tcpdump() {
    let project = Project::with_deed("innocent");
    project.proof("run").passes();
    let listing = project.shell("tcpdump -nr - <.proof/latest/scenarios/it/packets.pcap").stdout;
    assert_eq!(project.latest()["scenarios"][0]["network"]["packets"], listing.lines().count());
    assert!(listing.contains("::1.80: Flags [S]") && listing.contains("127.0.0.1.9: UDP"), "{listing}");
    assert!(!project.holds(".proof", "CONFIDENTIAL"));
}

on_both_engines!(what_cannot_be_read_is_no_pass);
