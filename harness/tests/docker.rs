//! Images and containers, on the daemon that `scripts/test` provides.

use serde_json::{Value, json};

use crate::support::*;

const BUSYBOX: &str = "FROM scratch\nCOPY busybox /bin/busybox\n";

fn with_dockerfile(dockerfile: &str, rest: &str) -> Project {
    let project = Project::empty();
    std::fs::copy("/bin/busybox", project.path("busybox")).unwrap();
    project.write("Dockerfile", dockerfile);
    project.write("proof.yaml", format!("image: {{ dockerfile: Dockerfile, args: {{ WORD: '{{{{ vars.word }}}}' }} }}\nvars: {{ word: one }}\n{rest}"));
    project
}

#[test]
fn an_image_needs_nothing_of_its_own() {
    let settings = "ENV GREETING=hello LD_PRELOAD=/missing.so\nUSER 1234\nVOLUME /data\nENTRYPOINT [\"/missing\"]\n";
    let suite = r#"
agent: { command: [busybox, env] }
scenarios:
  environment: { expect: { stdout: { contains: [GREETING=hello, LD_PRELOAD=/missing.so] } } }
  exits-3: { agent: { command: [busybox, sh, -c, exit 3] } }
  looks-up: { agent: { command: [busybox, nslookup, cloud.test] }, expect: { exit: any } }
"#;
    let project = with_dockerfile(&format!("{BUSYBOX}{settings}"), suite).beside_test_host();
    project
        .proof("run --build-network host")
        .exits(1)
        .says("PASS environment")
        .says("the agent exited with 3")
        .says("busybox looked up cloud.test");
    let image = project.latest()["image"]["id"].as_str().unwrap().to_owned();
    project.proof(&format!("run consent --image {image}")).passes();
    project.proof("run --engine local").exits(2).says("need Docker");
}

#[test]
fn the_context_decides_on_a_rebuild_and_honours_dockerignore() {
    let suite = "agent: { command: [busybox, find, /context] }\nscenarios:\n  it:\n    expect: { stdout: { contains: [kept.txt, logs/keep], lacks: [ignored, .proof] } }";
    let project = with_dockerfile(&format!("{BUSYBOX}ARG WORD\nENV WORD=$WORD\nCOPY . /context\n"), suite);
    project.write(".dockerignore", "# comment\r\n*.key\r\nlogs\r\n!logs/keep\r\n");
    for name in ["kept.txt", "ignored.key", "logs/ignored", "logs/keep"] {
        project.write(name, project.path("").display().to_string());
    }
    let builds =
        |more: &str| project.proof(&format!("run --build-network host {more}")).passes().stderr.contains("COPY");
    assert!(builds(""));
    project.write("ignored.key", "changed");
    assert!(!builds(""));
    project.write("kept.txt", project.read("kept.txt") + "changed");
    assert!(builds(""));
    assert!(builds("--set word=two"));
}

#[test]
fn buildkit_syntax_builds_and_a_failed_build_shows_its_log() {
    let suite = "agent: { command: [cat, /made] }\nscenarios: { it: { expect: { stdout: { contains: one } } } }";
    let project = with_dockerfile(
        "FROM replaced.test/base\nARG WORD\nRUN --mount=type=tmpfs,target=/scratch echo $WORD >/made\n",
        suite,
    );
    project.proof(&format!("run {DOCKER}")).passes();
    project.write("Dockerfile", "FROM proof-base\nRUN echo no such $((1 + 1))nd wheel; false\n");
    assert!(
        project.proof(&format!("run {DOCKER}")).exits(3).says("harness.build").stdout.contains("| no such 2nd wheel")
    );
}

#[test]
fn only_real_stages_are_looked_for_and_platform_arguments_are_filled_in() {
    let dockerfile = "ARG NAME=proof SUFFIX\r\nARG BASE=${NAME}${SUFFIX:--base}\r\nFROM --platform=$BUILDPLATFORM \\\r\n  $BASE\r\n\
                      ARG TARGETOS\r\nRUN echo $TARGETOS >/made \\\r\nFROM notes.test/none\r\n";
    let suite =
        "agent: { command: [cat, /made] }\nscenarios: { it: { expect: { stdout: { contains: linux FROM notes } } } }";
    let project = with_dockerfile(dockerfile, suite);
    project.proof("run --build-network host").passes();
    assert_eq!(project.latest()["image"]["base"], "proof-base");
    project.write("Dockerfile", "FROM proof-base\nRUNN true\n");
    project.proof("run").exits(3).says("Dockerfile: unknown instruction").says("line 2");
}

#[test]
fn the_container_is_sealed() {
    let project = Project::new("agent: { command: [sleep, 600] }\nlimits: { processes: 333 }\nscenarios: { it: {} }");
    let proof = project.start(&format!("run {DOCKER}"));
    let container = await_some("the container", || {
        let all =
            project.shell("docker ps -q --filter label=proof.run | xargs -r docker inspect 2>/dev/null || true").stdout;
        serde_json::from_str::<Vec<Value>>(&all)
            .ok()?
            .into_iter()
            .find(|container| container["HostConfig"]["PidsLimit"] == 333 + 128)
    });
    signal(proof.id(), nix::sys::signal::Signal::SIGINT);
    finish(proof).exits(3);
    let config = &container["HostConfig"];
    let seen = json!([
        config["NetworkMode"],
        config["ReadonlyRootfs"],
        config["CapDrop"],
        config["SecurityOpt"][0],
        config["AutoRemove"],
        container["Mounts"]
    ]);
    assert_eq!(seen, json!(["none", true, ["ALL"], "no-new-privileges", true, []]));
    assert!(config["Memory"].as_u64().unwrap() > 0 && items(&config["CapAdd"]).len() == 8);
}

#[test]
fn a_missing_daemon_lists_what_was_tried() {
    let mut project = Project::empty();
    project.env.push(("DOCKER_HOST", "unix:///nonexistent.sock".to_owned()));
    project
        .proof("run consent --engine docker")
        .exits(3)
        .says("harness.engine")
        .says("unix:///nonexistent.sock (DOCKER_HOST)");
}
