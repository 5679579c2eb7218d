//! However a run ends, no PASS that it has not earned is on disk, and nothing of it is left running.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn signals_leave_a_whole_fail_and_no_process() {
    for (stop, code) in [(Signal::SIGINT, Some(3)), (Signal::SIGTERM, Some(3)), (Signal::SIGKILL, None)] {
        let project = Project::with_deed("await_test");
        let proof = project.start("run");
        await_guest(&proof);
        let processes = descendants(proof.id());
        signal(proof.id(), stop);
        assert_eq!(finish(proof).code, code);
        await_some("every process to end", || processes.iter().all(|pid| command_line(*pid).is_empty()).then_some(()));
        let result = project.latest();
        assert_eq!(
            (&result["status"], &result["failures"][0]["code"]),
            (&"FAIL".into(), &"harness.interrupted".into())
        );
        project.proof("report .proof/latest").exits(0).says("proof: FAIL");
    }
}

#[test]
fn a_kill_at_any_moment_leaves_only_a_pass_that_verifies() {
    let project = Project::empty();
    let began = Instant::now();
    project.proof("run consent --out earlier").passes();
    let whole_run = began.elapsed();
    for moment in 0..25 {
        let proof = project.start(&format!("run consent --out {moment}"));
        std::thread::sleep(whole_run * moment / 20);
        signal(proof.id(), Signal::SIGKILL);
        finish(proof);
        if project.path(moment.to_string()).exists()
            && project.json(&format!("{moment}/result.json"))["status"] != "FAIL"
        {
            project.proof(&format!("verify {moment}")).exits(0).says("6 of 6");
        }
    }
    project.proof("verify earlier").exits(0).says("the verdict is PASS");
}

#[test]
fn a_full_disk_is_no_pass() {
    let project = Project::empty();
    let script = "mkdir small; mount -t tmpfs -o size=24k tmpfs small; proof run consent --out small/e || echo exit $?; cat small/e/result.json";
    project
        .shell(&format!("unshare -m sh -ec '{script}'"))
        .says("exit 3")
        .says("harness.evidence")
        .says(r#""status": "FAIL""#)
        .never_says("\nPASS\n");
}

#[test]
fn the_budget_ends_a_hung_run_on_time() {
    let project = Project::new("budget: 1\nagent: { command: [sleep, 600] }\nscenarios: { first: {}, second: {} }");
    let began = Instant::now();
    project
        .proof("run --jobs 1")
        .exits(1)
        .says("the run's budget ran out after 1.0s")
        .says("before this scenario began");
    assert!(began.elapsed() < Duration::from_secs(15));
    project.proof("verify .proof/latest").exits(0);
}

#[test]
fn out_never_replaces_what_it_should_not() {
    let project = Project::empty();
    project.write("mine/notes.txt", "keep");
    project.proof("run consent --out mine --overwrite").exits(2).says("holds no evidence");
    project.proof("run consent --out e").passes();
    project.proof("run consent --out e").exits(2).says("--overwrite");
    project.proof("run consent --out e --overwrite --only accept").passes().says("only part of a suite of 6");
    assert_eq!(project.json("e/result.json")["complete"], false);
    project.proof("verify e").exits(0);
    project.write("e/notes.txt", "keep");
    project.proof("run consent --out e --overwrite").exits(2).says("notes.txt");
    assert_eq!([project.read("mine/notes.txt"), project.read("e/notes.txt")], ["keep", "keep"]);
}
