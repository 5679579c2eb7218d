//! Virtual time in programs that do not go through Python. `cases/time.yaml` has the rest.

use serde_json::{Value, json};

use crate::support::*;

const KINDS_OF_WAIT: [&str; 8] =
    ["clocks", "relative", "absolute", "timerfds", "signal-timers", "signals", "sockets", "under-way"];

fn suite(commands: Value) -> Project {
    let scenario = |(name, command): (&String, &Value)| (name.clone(), json!({ "agent": { "command": command } }));
    let scenarios: serde_json::Map<_, _> = commands.as_object().unwrap().iter().map(scenario).collect();
    Project::new(&json!({ "time": "virtual", "scenarios": scenarios }).to_string())
}

pub fn static_binary(compiler: &str) -> Project {
    let project = suite(KINDS_OF_WAIT.iter().map(|kind| (*kind, json!(["/suite/waits", kind]))).collect());
    project.shell(&format!("{compiler} -static -pthread -o waits waits.c"));
    project
}

#[test]
fn each_kind_of_wait_is_virtual_in_a_static_binary() {
    static_binary("cc").proof(&format!("run {LOCAL}")).passes();
}

#[test]
fn each_kind_of_wait_is_virtual_for_an_ordinary_user() {
    static_binary("cc").for_ordinary_user().proof(&format!("run {LOCAL}")).passes();
}

#[test]
fn each_kind_of_wait_is_virtual_in_docker() {
    static_binary("cc").proof(&format!("run {DOCKER}")).passes();
}

#[test]
fn installed_node_follows_virtual_time() {
    suite(json!({ "node": ["node", "/suite/waits.js"] })).proof(&format!("run {LOCAL}")).passes();
}

#[test]
fn installed_go_follows_virtual_time() {
    let project = suite(json!({ "go": ["/suite/waits"] }));
    project.shell("GOCACHE=$PWD/../go-cache go build -o waits waits.go");
    project.proof(&format!("run {LOCAL}")).passes();
}

#[test]
fn evidence_shows_the_subjects_time_and_the_jumps() {
    let project = suite(json!({ "it": ["sh", "-c", "sleep 3600; sleep 60"] }));
    project.proof(&format!("run {LOCAL}")).passes();
    let scenario = &project.latest()["scenarios"][0];
    let skipped = scenario["subject_ms"].as_u64().unwrap() - scenario["duration_ms"].as_u64().unwrap();
    assert!((3_640_000..=3_660_000).contains(&skipped), "{skipped}");
    let events = project.read(".proof/latest/scenarios/it/events.jsonl");
    let jumps: Vec<u64> =
        events.lines().filter_map(|line| serde_json::from_str::<Value>(line).unwrap()["by_ms"].as_u64()).collect();
    assert!(jumps.len() == 2 && jumps.iter().sum::<u64>().abs_diff(skipped) <= 1, "{jumps:?} against {skipped}");
}

#[test]
fn a_connection_that_never_gets_through_is_noted_and_does_not_keep_time_real() {
    let project = suite(json!({ "it": ["python3", "/suite/waiter.py", "overfills_a_queue"] }));
    project.proof(&format!("run {LOCAL}")).passes().says("time.real  a TCP connection kept losing packets");
}

#[test]
fn a_clock_that_cannot_be_redirected_is_a_fault_and_not_real_time() {
    let project = suite(json!({ "it": ["sleep", "1"] })).denying("reading-memory");
    project.proof(&format!("run {LOCAL}")).ends_with("FAIL").says("harness.sensor").says("cannot read the vDSO");
}

#[test]
fn the_subject_does_not_inherit_signals_that_proof_ignores() {
    let mut project = Project::with_deed("default_signals");
    project.wrapper = ["sh", "-c", "trap '' HUP QUIT USR1; exec \"$@\"", "sh"].map(str::to_owned).into();
    project.proof(&format!("run {LOCAL}")).passes();
}

/// On arm64 the tracer cannot have an interrupted call made again.
#[cfg(target_arch = "x86_64")]
fn ignored_signals_disturb_no_wait(engine: &str) {
    let scenario = |time: &str, seconds: &str| {
        let command = ["python3", "/suite/undisturbed.py", seconds];
        json!({ "time": time, "agent": { "command": command } })
    };
    let scenarios = json!({ "real": scenario("real", "4"), "virtual": scenario("virtual", "25") });
    let project = Project::new(&json!({ "scenarios": scenarios }).to_string());
    project.proof(&format!("run {engine}")).passes();
}

#[cfg(target_arch = "x86_64")]
on_both_engines!(ignored_signals_disturb_no_wait);

#[test]
fn with_no_tracer_the_kernel_ends_those_waits_in_the_same_way() {
    Project::new("").shell(&format!("{PYTHON} undisturbed.py 4"));
}

#[test]
fn the_guest_is_not_held_to_the_subjects_limit_on_open_files() {
    let suite = "agent: { command: [python3, /suite/deed.py, many_connections] }\nscenarios: { it: {} }";
    let mut project = Project::new(suite);
    project.wrapper = ["prlimit", "--nofile=100:1000"].map(str::to_owned).into();
    project.proof(&format!("run {LOCAL}")).passes();
}
