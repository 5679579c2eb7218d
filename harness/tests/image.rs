//! `setup`, its cache, mounts and inventories, on both engines.

mod installed;
mod projects;

use nix::sys::signal::Signal;

use crate::support::*;

const SUITE: &str = r#"
vars: { word: one }
image:
  inputs: [in.txt]
  setup:
    - test ! -e /suite/proof.yaml && test -z "${OUTER:-}" && test -s "$SSL_CERT_FILE" && test -n "$PIP_INDEX_URL"
    - echo {{ vars.word }} $(cat in.txt) >/opt/subject/made; echo building now
agent:
  command: [sh, -ec, 'cat /opt/subject/made; test -z "$PIP_INDEX_URL$SSL_CERT_FILE"; ! touch /opt/subject/x']
scenarios:
  it: { expect: { stdout: { contains: "{{ vars.word }} " } } }
"#;

fn setup_runs_once_for_its_inputs(engine: &str) {
    let mut project = Project::new(SUITE);
    project.env.extend([("OUTER", "1".to_owned()), ("PIP_INDEX_URL", "http://me:hunter2@index.test/".to_owned())]);
    let run = |more: &str| project.proof(&format!("run {engine} {more}")).passes();
    project.write("in.txt", project.path("").display().to_string());
    run("").says("building now");
    project.write("unrelated.txt", "");
    run("").never_says("building now");
    run("--rebuild").says("building now");
    run("--set word=two").says("building now");
    project.write("in.txt", project.read("in.txt") + "changed");
    run("").says("building now");
    assert!(!project.holds(".proof", "hunter2"));
    if engine == DOCKER {
        let image = project.latest()["image"]["id"].as_str().unwrap().to_owned();
        project.shell(&format!("docker inspect {image}; docker history --no-trunc {image}")).never_says("hunter2");
        let names = format!("id=$(docker create {image} none); docker export $id | tar -t; docker rm $id");
        let names = project.shell(&names).says("opt/subject/made").stdout;
        let is_proofs = |name: &&str| name.contains(".proof") || name.starts_with("suite/in.txt");
        assert_eq!(names.lines().find(is_proofs), None);
    }
}

fn a_failed_setup_shows_its_log_and_is_not_reused(engine: &str) {
    let project = Project::new(
        "image: { setup: ['touch /opt/subject/x; echo no such wheel; false'] }\nagent: { command: ['true'] }\nscenarios: { it: {} }",
    );
    for _ in 0..2 {
        let ran = project.proof(&format!("run {engine}")).exits(3).ends_with("FAIL");
        assert!(ran.stdout.contains("harness.build") && ran.stdout.contains("| no such wheel"), "{}", ran.all());
    }
    assert!(!project.holds(".proof", "no such wheel"));
}

#[test]
fn a_killed_setup_is_not_reused_and_two_runs_share_one() {
    let suite = "image: { setup: ['echo building now; sleep 1; touch /opt/subject/x'] }\nagent: { command: [cat, /opt/subject/x] }\nscenarios: { it: {} }";
    let project = Project::new(suite).with_own_cache();
    let killed = project.start("run");
    await_some("setup", || descendants(killed.id()).into_iter().find(|pid| command_line(*pid).starts_with("sleep")));
    signal(killed.id(), Signal::SIGKILL);
    finish(killed);
    let runs = [project.start("run"), project.start("run")].map(|run| finish(run).passes());
    assert_eq!(runs.iter().filter(|ran| ran.stderr.contains("building now")).count(), 1);
}

fn private_files_and_mounts_are_readable(engine: &str) {
    let suite = "image: { mounts: [../tools] }\nagent: { command: [/suite/private/run] }\nscenarios: { it: { expect: { stdout: { contains: left-pad } } } }";
    let project = Project::new(suite);
    let tools = project.outside("tools").display().to_string();
    project.write("../tools/node_modules/left-pad/package.json", r#"{"name": "left-pad", "version": "1.3.0"}"#);
    project.write("private/run", format!("#!/bin/sh\n! touch '{tools}/x' && cat '{tools}'/*/*/package.json"));
    project.shell("chmod -R u+x,go= private ../tools .");
    project.proof(&format!("run {engine}")).passes();
    let result = project.latest();
    assert_eq!(
        (&result["image"]["mounts"][0], &result["packages"]["npm"]["left-pad"][0]),
        (&tools.into(), &"1.3.0".into())
    );
    assert!(result["packages"]["debian"]["dpkg"].is_array());
}

#[test]
fn clean_spares_the_image_that_a_run_is_using() {
    let suite = "vars: { word: idle }\nimage: { setup: ['echo {{ vars.word }} >/opt/subject/word'] }\nscenarios: { it: {} }\n\
                 agent: { command: [sh, -c, 'python3 /suite/deed.py await_test && cat /opt/subject/word'] }";
    let project = Project::new(suite).with_own_cache();
    project.write("go", "");
    project.proof("run").passes();
    project.shell("rm go");
    let live = project.start("run --set word=busy");
    await_guest(&live);
    project.shell("DOCKER_HOST=unix:///nonexistent.sock proof clean").says("but for what a run is using");
    assert_eq!(project.shell("cat ../cache/images/*/current/subject/word").stdout, "busy\n");
    project.write("go", "");
    finish(live).passes();
    project.shell("DOCKER_HOST=unix:///nonexistent.sock proof clean; test ! -e ../cache/images").never_says("but for");
}

#[test]
fn a_full_cache_names_its_path() {
    let suite = "image: { setup: ['head -c 2M /dev/zero >/opt/subject/x'] }\nagent: { command: ['true'] }\nscenarios: { it: {} }";
    let project = Project::new(suite).with_own_cache();
    let line = "mkdir ../cache; unshare -m sh -c 'mount -t tmpfs -o size=1M none ../cache; proof run; echo exit $?'";
    let named = format!("a disk is full. Images are made in the cache at {}", project.outside("cache").display());
    project.shell(line).says(&named).ends_with("exit 3");
}

#[test]
fn packages_and_node_are_checked_before_anything_runs() {
    let check = |image: &str| {
        Project::new(&format!("image: {image}\nagent: {{ command: [x] }}\nscenarios: {{ it: {{}} }}")).proof("check")
    };
    check("{ node: 22.10, pip: [six] }").exits(0);
    check("{ node: lts }").exits(2).says("a version in numbers");
    check("{ pip: [six, -r needs.txt] }").exits(2).says("is one package");
}

#[test]
fn credentials_in_a_var_stay_out_of_the_evidence() {
    let project = Project::new("vars: { url: x }\nagent: { command: [echo, '{{ vars.url }}'] }\nscenarios: { it: {} }");
    project.proof("run --set url=https://me:p@ss@git.test/a?x=1&access_token=hunter2").passes();
    assert_eq!(project.latest()["vars"]["url"], "https://git.test/a?x=1&access_token=");
}

on_both_engines!(
    setup_runs_once_for_its_inputs,
    a_failed_setup_shows_its_log_and_is_not_reused,
    private_files_and_mounts_are_readable
);
