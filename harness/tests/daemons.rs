//! Tests that each need a Docker daemon to themselves. It runs in a network namespace of its own, and proof joins it.

use std::fs::File;
use std::process::{Child, Command};

use nix::sys::signal::Signal;

use crate::support::*;

const RUN: &str = "run --image tiny";
const HANGS: &str = "--only hangs";
const SUITE: &str = "agent: { command: [busybox, 'true'] }\nscenarios:\n  passes: {}\n  fails: { expect: { exit: 1 } }\n  hangs: { agent: { command: [busybox, sleep, 600] } }";

struct Daemon {
    process: Child,
    project: Project,
    /// A socket's path has to be short.
    _state: tempfile::TempDir,
}

impl Daemon {
    fn start(project: Project, arguments: &str) -> Self {
        require_root();
        let (mut project, state) = (project.with_own_cache(), tempfile::tempdir().unwrap());
        let (folder, name) =
            (state.path().display(), state.path().file_name().unwrap().to_str().unwrap().trim_start_matches('.'));
        let line = format!(
            "ip link set lo up; echo {{}} >{folder}/config; exec dockerd --config-file {folder}/config --data-root {folder}/data --exec-root {folder}/exec \
             --pidfile {folder}/pid --containerd-namespace {name} --bridge none --iptables=false -H unix://{folder}/socket {arguments}"
        );
        let mut daemon = Command::new("unshare");
        daemon
            .args(["-n", "-m", "sh", "-ec", &line])
            .current_dir(project.path(""))
            .stderr(File::create(project.outside("log")).unwrap());
        let process = daemon.spawn().unwrap();
        project.env.push(("DOCKER_HOST", format!("unix://{folder}/socket")));
        project.wrapper = ["nsenter", "-n", "-t", &process.id().to_string()].map(str::to_owned).into();
        let daemon = Self { process, project, _state: state };
        await_some("the daemon", || {
            daemon.project.shell("docker version >/dev/null && echo up || true").stdout.contains("up").then_some(())
        });
        daemon.project.shell("tar -C / -c bin/busybox | docker import -c 'VOLUME /data' - tiny");
        daemon
    }

    fn start_hanging_run(&self) -> Child {
        let proof = self.project.start(&format!("{RUN} {HANGS}"));
        let processes = || self.project.shell("docker ps -q | xargs -r -I ID docker top ID || true").stdout;
        await_some("the subject", || processes().contains("sleep").then_some(()));
        proof
    }

    fn leftovers(&self) -> String {
        self.project.shell("docker ps -aq; docker volume ls -q").stdout
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let helpers = Survivors::hold(|| descendants(self.process.id()));
        signal(self.process.id(), Signal::SIGTERM);
        self.process.wait().unwrap();
        helpers.kill();
    }
}

#[test]
fn nothing_is_left_however_a_run_ends() {
    let daemon = Daemon::start(Project::new(SUITE), "");
    for (arguments, code) in [("--only passes", 0), ("--only fails", 1), ("--only hangs --budget 1s", 1)] {
        daemon.project.proof(&format!("{RUN} {arguments}")).exits(code);
        assert_eq!(daemon.leftovers(), "", "after {arguments}");
    }
    let proof = daemon.start_hanging_run();
    signal(proof.id(), Signal::SIGINT);
    finish(proof).exits(3);
    assert_eq!(daemon.leftovers(), "", "after Ctrl-C");

    // Before the container is made, between that and its start, and while it runs.
    for wait_ms in [Some(30), Some(70), Some(110), Some(160), None] {
        let proof =
            wait_ms.map_or_else(|| daemon.start_hanging_run(), |_| daemon.project.start(&format!("{RUN} {HANGS}")));
        std::thread::sleep(std::time::Duration::from_millis(wait_ms.unwrap_or(0)));
        let janitor = descendants(proof.id());
        signal(proof.id(), Signal::SIGKILL);
        finish(proof);
        await_some("the janitor's end", || janitor.iter().all(|pid| command_line(*pid).is_empty()).then_some(()));
        await_some("the container's removal", || daemon.leftovers().is_empty().then_some(()));
    }
}

#[test]
fn clean_removes_only_what_proof_made() {
    let daemon = Daemon::start(Project::new(SUITE), "");
    let project = &daemon.project;
    project.shell("docker create --name mine tiny none");
    project.proof(&format!("{RUN} --only passes")).passes();
    let live = daemon.start_hanging_run();
    project.proof("clean").exits(0).says("0 containers and 0 images");
    signal(live.id(), Signal::SIGINT);
    finish(live).exits(3);
    project.shell("docker images").says("proof-cache");
    project.proof("clean").exits(0).says("0 containers and 1 image");
    project.shell("docker images; docker ps -a").says("tiny").says("mine").never_says("proof-cache");
    assert!(!project.outside("cache/inventories").exists());
    project.proof("verify .proof/latest").exits(0);
    project.proof("clean --evidence").exits(0).says("the evidence of 2 runs");
}

#[test]
fn a_pull_uses_the_clients_login() {
    let mut daemon = Daemon::start(Project::new(SUITE), "");
    let project = &mut daemon.project;
    project.wrapper.extend(["python3".to_owned(), "registry.py".to_owned()]);
    project.env.push(("DOCKER_CONFIG", project.path("client").display().to_string()));
    project.env.push(("PATH", format!("{}:{}", project.path("client").display(), std::env::var("PATH").unwrap())));
    let run = |name: &str| project.proof(&format!("run --image 127.0.0.1:5000/{name} --only passes"));
    run("private").exits(3).says("run `docker login` first");

    // This is me:hunter2.
    let login = r#"{"auths": {"127.0.0.1:5000": {"auth": "bWU6aHVudGVyMg=="}}}"#;
    project.write("client/config.json", login);
    run("private").passes().never_says("hunter2");

    project.write("client/config.json", r#"{"credsStore": "none", "credHelpers": {"127.0.0.1:5000": "own"}}"#);
    run("other").exits(3).says("cannot run docker-credential-own");
    let helper = r#"[ "$1 $(cat)" = "get 127.0.0.1:5000" ] && echo '{"Username": "me", "Secret": "hunter2"}'"#;
    project.write("client/docker-credential-own", format!("#!/bin/sh\n{helper}\n"));
    project.chmod("client/docker-credential-own", 0o755);
    run("other").passes();

    project.write("client/config.json", "{}");
    project.env.push(("DOCKER_AUTH_CONFIG", login.to_owned()));
    project.proof("run --image 127.0.0.1:5000/gitlab --only passes").passes();
    assert!(!project.holds(".proof", "hunter2"));
}

#[test]
fn a_daemon_that_dies_mid_run_is_exit_3_with_whole_evidence() {
    let daemon = Daemon::start(Project::new(SUITE), "");
    let proof = daemon.start_hanging_run();
    let others = Survivors::hold(|| {
        let number = |line: &str| daemon.project.shell(line).stdout.trim().parse().unwrap();
        let subject = number("docker inspect -f '{{.State.Pid}}' $(docker ps -q)");
        let shim = number(&format!("cut -d' ' -f4 /proc/{subject}/stat"));
        [descendants(daemon.process.id()), vec![subject, shim]].concat()
    });
    signal(daemon.process.id(), Signal::SIGKILL);
    let ran = finish(proof);
    others.kill();
    ran.exits(3).ends_with("FAIL");
    daemon.project.shell("proof verify .proof/latest").says("the verdict is FAIL");
}

#[test]
fn a_daemon_is_found_over_tcp_and_through_a_context() {
    let mut daemon = Daemon::start(Project::new(SUITE), "-H tcp://127.0.0.1:2375 --tls=false");
    let project = &mut daemon.project;
    project.env.push(("DOCKER_HOST", "tcp://127.0.0.1:2375".to_owned()));
    project.proof("run consent --image tiny").passes();
    project.env.push(("DOCKER_HOST", "tcp://127.0.0.1".to_owned()));
    project.proof(&format!("{RUN} --only passes")).passes();
    project
        .env
        .extend([("DOCKER_HOST", String::new()), ("DOCKER_CONFIG", project.outside("config").display().to_string())]);
    project.shell("docker context create far --docker host=tcp://127.0.0.1:2375 && docker context use far");
    project.proof(&format!("{RUN} --only passes")).passes();
}

/// The stand-in for ssh runs the remote command here, if it is given the right destination.
#[test]
fn a_daemon_is_found_over_ssh() {
    let mut daemon = Daemon::start(Project::new(SUITE), "");
    let project = &mut daemon.project;
    project.shell(
        r#"mkdir bin; cat >bin/ssh <<END; chmod +x bin/ssh
#!/bin/sh
[ "\$3" = ssh://me@far.test:2222 ] || { echo Permission denied >&2; exit 255; }
shift 3; DOCKER_HOST=$DOCKER_HOST exec "\$@"
END"#,
    );
    project.env.push(("PATH", format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap())));
    project.env.push(("DOCKER_HOST", "ssh://other@far.test".to_owned()));
    project.proof(&format!("{RUN} --only passes")).exits(3).says("ssh said: Permission denied");
    project.env.push(("DOCKER_HOST", "ssh://me@far.test:2222".to_owned()));
    project.proof(&format!("{RUN} --only passes")).passes();
}

#[test]
fn a_daemon_is_found_over_tls() {
    let project = Project::new(SUITE);
    project.shell(
        "new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \"$@\"; }
         new -subj /CN=authority -keyout ca.key -out ca.pem
         new -subj /CN=party -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let mut daemon = Daemon::start(
        project,
        "-H tcp://127.0.0.1:2376 --tlsverify --tlscacert ca.pem --tlscert cert.pem --tlskey key.pem",
    );
    let project = &mut daemon.project;
    project.env.extend([
        ("DOCKER_HOST", "tcp://127.0.0.1:2376".to_owned()),
        ("DOCKER_CERT_PATH", project.path("").display().to_string()),
    ]);
    project.proof(&format!("{RUN} --only passes")).exits(3);
    project.env.push(("DOCKER_TLS_VERIFY", "1".to_owned()));
    project.proof(&format!("{RUN} --only passes")).passes();
}
