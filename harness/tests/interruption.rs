//! However a run ends, no PASS that it has not earned is on disk, and nothing of it is left running.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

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

/// A timed kill would hardly ever hit the moments that matter, so this looks at what a kill would leave at each one.
#[test]
fn a_kill_at_any_moment_leaves_only_a_pass_that_verifies() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { it: {} }");
    let run = "run --sign ../key --out ../e --overwrite";
    project.shell(&format!("ssh-keygen -q -t ed25519 -N '' -f ../key; proof {run}"));
    project.shell(&format!("python3 each_moment.py ../e ../moments '{PROOF}' {run}"));
    let moments = std::fs::read_dir(project.outside("moments")).unwrap().count();
    assert!(moments > 10, "only {moments} moments");
    for moment in (0..moments).map(|number| format!("../moments/{number}")) {
        if project.json(&format!("{moment}/result.json"))["status"] != "FAIL" {
            project.proof(&format!("verify {moment} --key ../key.pub")).exits(0).says("the verdict is PASS");
        }
    }
}

#[test]
fn an_ignored_hangup_and_a_suspension_do_not_end_a_run() {
    let mut project = Project::new("budget: 3\nagent: { command: [sleep, 0.5] }\nscenarios: { first: {}, second: {} }");
    project.wrapper = vec!["nohup".to_owned()];
    let proof = project.start("run --jobs 1");
    await_some("the subject", || {
        descendants(proof.id()).into_iter().find(|pid| command_line(*pid).starts_with("sleep"))
    });
    let to_group = |signal| killpg(Pid::from_raw(proof.id() as i32), signal).unwrap();
    to_group(Signal::SIGHUP);
    to_group(Signal::SIGTSTP);
    std::thread::sleep(Duration::from_secs(4));
    to_group(Signal::SIGCONT);
    finish(proof).passes();
}

/// `init` runs the server twice, and writes the snapshot in between.
#[test]
fn an_interrupted_init_writes_nothing() {
    for is_in_second_run in [false, true] {
        let project = Project::empty();
        project.write("server.py", std::fs::read(repository("scenarios/battery/server.py")).unwrap());
        project.write("start.sh", "sleep 2; exec python3 /suite/server.py");
        let proof = project.start("init --server -- sh /suite/start.sh");
        await_some("the server", || {
            let has_snapshot = project.path("proof.snapshot.yaml").exists();
            let is_starting = descendants(proof.id()).into_iter().any(|pid| command_line(pid).starts_with("sleep"));
            (is_starting && has_snapshot == is_in_second_run).then_some(())
        });
        signal(proof.id(), Signal::SIGINT);
        finish(proof).exits(3).says("wrote nothing, as proof was interrupted");
        project.shell("ls").never_says("proof.");
    }
}

#[test]
fn exec_obeys_signals_and_the_budget_while_nobody_reads() {
    let project = Project::empty();
    for (budget, stop, code) in [("2s", None, 1), ("10m", Some(Signal::SIGTERM), 3)] {
        let mut proof = project.start(&format!("exec --budget {budget} -- yes"));
        let is_stuck = |task: std::fs::DirEntry| {
            std::fs::read_to_string(task.path().join("wchan")).is_ok_and(|place| place.contains("pipe_write"))
        };
        let tasks = format!("/proc/{}/task", proof.id());
        if let Some(stop) = stop {
            await_some("a full pipe", || std::fs::read_dir(&tasks).ok()?.flatten().any(is_stuck).then_some(()));
            signal(proof.id(), stop);
        }
        assert_eq!(await_some("proof to end", || proof.try_wait().unwrap()).code(), Some(code));
        project.proof("verify .proof/latest").exits(0).says("the verdict is FAIL");
    }
}

#[test]
fn a_full_disk_is_no_pass() {
    require_root();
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
