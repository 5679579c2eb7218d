//! `setup`, its cache, mounts and inventories, on both engines.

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

#[test]
fn setup_runs_once_for_its_inputs() {
    for engine in [LOCAL, DOCKER] {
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
            let inspect = format!(
                "docker inspect {image}; docker history --no-trunc {image}; docker run --rm --network none {image} find /.proof /sandbox -type f || true"
            );
            project
                .shell(&inspect)
                .never_says("hunter2")
                .never_says("certificates.pem")
                .never_says("/.proof/lib/libpcap");
        }
    }
}

#[test]
fn a_failed_setup_shows_its_log_and_is_not_reused() {
    for engine in [LOCAL, DOCKER] {
        let project = Project::new(
            "image: { setup: ['touch /opt/subject/x; echo no such wheel; false'] }\nagent: { command: ['true'] }\nscenarios: { it: {} }",
        );
        for _ in 0..2 {
            let ran = project.proof(&format!("run {engine}")).exits(3).ends_with("FAIL");
            assert!(ran.stdout.contains("harness.build") && ran.stdout.contains("| no such wheel"), "{}", ran.all());
        }
        assert!(!project.holds(".proof", "no such wheel"));
    }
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

#[test]
fn private_files_and_mounts_are_readable() {
    for engine in [LOCAL, DOCKER] {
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
}

#[test]
fn locked_reproduces_the_python_packages_or_fails() {
    let suite = "vars: { want: six==1.16.0 }\nimage: { setup: [python3 -m venv /opt/subject, 'pip install {{ vars.want }}'] }\n\
                 agent: { command: [python, -c, import six] }\nscenarios: { it: {} }";
    let project = Project::new(suite);
    project.proof("run --out old").passes();
    project.proof("run --set want=six --locked old --out new").passes();
    assert!(project.read("new/python-dependencies.txt").contains("six==1.16.0\n"));
    project.proof("run --set 'want=six idna' --locked old").exits(3).says("differ from those of --locked: idna is");
}

#[test]
fn credentials_in_a_var_stay_out_of_the_evidence() {
    let project = Project::new("vars: { url: x }\nagent: { command: [echo, '{{ vars.url }}'] }\nscenarios: { it: {} }");
    project.proof("run --set url=https://me:p@ss@git.test/a?x=1&access_token=hunter2").passes();
    assert_eq!(project.latest()["vars"]["url"], "https://git.test/a?x=1&access_token=");
}
