//! The suites in `cases/`, on each engine. A comment beside each scenario's name says how it must come out:
//! `passes [with the note CODE]`, or `fails CODE...[: words of the first failure]` with all of its codes in order.

use std::os::unix::net::UnixListener;

use crate::support::*;

const NEVER_ASKED: &str = "model.never-asked";

pub fn project(name: &str) -> Project {
    let project =
        Project::new(&std::fs::read_to_string(repository(&format!("harness/tests/cases/{name}.yaml"))).unwrap());
    std::fs::copy("/bin/busybox", project.path("busybox")).unwrap();
    std::fs::copy(repository("scenarios/battery/server.py"), project.path("battery_server.py")).unwrap();
    project
}

pub fn check(name: &str, engine: &str, prepare: fn(Project) -> Project) {
    let project = project(name).beside_test_host();
    let host_socket = UnixListener::bind(project.path("host.sock")).unwrap();
    project.chmod("host.sock", 0o777);
    let project = prepare(project);
    assert_outcomes(&project, project.proof(&format!("run {engine} --budget 5m")).exits(1));
    host_socket.set_nonblocking(true).unwrap();
    assert!(host_socket.accept().is_err(), "the subject reached a socket of the host");
}

pub fn assert_outcomes(project: &Project, ran: Ran) {
    let ran = ran.ends_with("FAIL");
    let (suite, result, mut wrong) = (project.read("proof.yaml"), project.latest(), Vec::new());
    for scenario in items(&result["scenarios"]) {
        let name = scenario["name"].as_str().unwrap();
        let wanted = suite.lines().find_map(|line| line.strip_prefix(&format!("  {name}: # "))).unwrap();
        let (outcome, words) = wanted.split_once(": ").unwrap_or((wanted, ""));
        let codes = |key: &str| {
            let mut codes: Vec<&str> =
                items(&scenario[key]).iter().map(|finding| finding["code"].as_str().unwrap()).collect();
            // Many subjects here are no agents, so this note counts only where the comment names it.
            codes.retain(|code| *code != NEVER_ASKED || outcome.contains(NEVER_ASKED));
            codes.dedup();
            codes.join(" ")
        };
        let actual = match (scenario["status"].as_str().unwrap(), codes("notes").as_str()) {
            ("PASS", "") => "passes".to_owned(),
            ("PASS", notes) => format!("passes with the note {notes}"),
            _ => format!("fails {}", codes("failures")),
        };
        if actual != outcome || !scenario["failures"][0]["message"].as_str().unwrap_or_default().contains(words) {
            wrong.push(format!("{name}: wanted `{wanted}`, got `{actual}`: {}", scenario["failures"][0]["message"]));
        }
    }
    assert!(wrong.is_empty(), "{}\n{}", ran.stdout, wrong.join("\n"));
    assert!(!project.holds(".proof", "CONFIDENTIAL"), "content reached the evidence");
    let hex_run = regex::Regex::new(r"\b[0-9a-f]{14}\.[0-9a-f]{14}|\b[0-9a-f]{40}\b").unwrap();
    let events = project.shell("cat .proof/latest/scenarios/*/events.jsonl").stdout;
    assert_eq!(
        hex_run.find(&(events + &ran.stdout)).map(|secret| secret.as_str().to_owned()),
        None,
        "a secret was not masked"
    );
    project.proof("verify .proof/latest").exits(0);
}

macro_rules! on_each_engine {
    ($($module:ident: $file:literal),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn local() {
                check($file, LOCAL, |project| project);
            }

            #[test]
            fn local_as_an_ordinary_user() {
                check($file, LOCAL, Project::for_ordinary_user);
            }

            #[test]
            fn docker() {
                check($file, DOCKER, |project| project);
            }
        }
    )*};
}

on_each_engine!(script: "script", servers: "servers", ways_out: "ways-out", secrets: "secrets", limits: "limits");
on_each_engine!(checks: "checks", steps: "steps", refusals: "refusals", time: "time", outside: "outside");
on_each_engine!(scripted: "scripted", served: "served", requests: "requests", sign_in: "sign-in");

/// Nothing in these depends on the engine, so only `heavy.rs` runs them on Docker.
pub const OF_THE_MODEL: [&str; 5] = ["model", "laws", "conversations", "giving-up", "forwarding"];

#[test]
fn the_cases_of_the_model_come_out_right() {
    OF_THE_MODEL.into_iter().for_each(|name| check(name, LOCAL, |project| project));
}
