//! `image.pip`, `image.npm` and `image.node`, with small packages from the real registries.

use crate::support::*;

/// Python says `code object from ...pyc` only of bytecode that fits its source.
const PYTHON: &str = r#"
vars: { word: one }
image:
  pip: [six==1.16.0]
  setup:
    - python3 -m venv /opt/subject
    - pip install idna==3.7
    - echo {{ vars.word }} >/opt/subject/word
agent: { command: [sh, -ec, "python -v -c 'import six, idna' 2>&1 | grep 'code object from .*six.*pyc'; cat /opt/subject/word"] }
scenarios: { it: { expect: { stdout: { contains: "{{ vars.word }}" } } } }
"#;

const NODE: &str = r#"
image: { node: "22.11", npm: [semver@7.6.3, ./tool], inputs: [tool] }
agent: { command: [sh, -ec, "node --version; semver 1.2.3; greeter"] }
scenarios: { it: { expect: { stdout: { contains: [v22.11.0, 1.2.3, made after the install] } } } }
"#;

fn with_npm_tool(suite: &str) -> Project {
    let project = Project::new(suite);
    let manifest = serde_json::json!({
        "name": "@team/greeter",
        "version": "1.0.0",
        "bin": { "greet": "greet.js" },
        "scripts": { "postinstall": "echo made after the install >made" },
    });
    project.write("tool/package.json", manifest.to_string());
    project.write(
        "tool/greet.js",
        "#!/usr/bin/env node\nconsole.log(require('fs').readFileSync(__dirname + '/made', 'utf8'))",
    );
    project
}

fn check_python(project: Project, engine: &str) {
    project.proof(&format!("run {engine}")).passes();
    let python = &project.latest()["packages"]["python"];
    assert_eq!([&python["six"][0], &python["idna"][0]], ["1.16.0", "3.7"]);
    assert!(python.get("uv").is_none());
}

fn another_setup_line_keeps_the_python_packages(engine: &str) {
    check_python(Project::new(PYTHON), engine);
    let project = Project::new(&PYTHON.replace("    - python3 -m venv /opt/subject\n", ""));
    let word = project.outside("").file_name().unwrap().to_str().unwrap().replace(' ', "-");
    project.proof(&format!("run {engine} --set word={word}")).passes().says("$ echo").never_says("six==");
}

/// The local engine has the system's npm to fetch Node with, and the Docker base has only Python.
fn node_is_brought_and_install_scripts_run(engine: &str) {
    let project = with_npm_tool(NODE);
    project.proof(&format!("run {engine}")).passes();
    assert_eq!(project.latest()["packages"]["npm"]["@team/greeter"][0], "1.0.0");
}

fn downloads_and_bytecode_are_shared_but_not_what_setup_does_to_them(engine: &str) {
    let suite = |image: &str, check: &str| {
        Project::new(&format!(
            "image: {image}\nagent: {{ command: [python, -c, '{check}'] }}\nscenarios: {{ it: {{}} }}"
        ))
    };
    let spoil = "echo spoilt = 1 >>$(ls /opt/subject/lib/*/site-packages/iniconfig/__init__.py)";
    suite(&format!("{{ pip: [iniconfig==2.0.0], setup: ['{spoil}'] }}"), "from iniconfig import spoilt")
        .proof(&format!("run {engine} --rebuild"))
        .passes();
    let other = format!("{{ pip: [iniconfig==2.0.0, 'iniconfig!=0.{}'] }}", std::process::id());
    suite(&other, "import iniconfig as own; assert \"spoilt\" not in dir(own)")
        .shell(&format!("PROOF_LOG=debug proof run {engine}"))
        .says("Installed 1 package")
        .never_says("Prepared 1 package");
}

on_both_engines!(
    another_setup_line_keeps_the_python_packages,
    node_is_brought_and_install_scripts_run,
    downloads_and_bytecode_are_shared_but_not_what_setup_does_to_them,
);

#[test]
fn an_ordinary_user_installs_from_both_registries() {
    let suite = "image: { pip: [six==1.16.0], npm: [./tool], inputs: [tool], setup: [greeter] }\n\
                 agent: { command: [python, -c, import six] }\nscenarios: { it: {} }";
    with_npm_tool(suite).for_ordinary_user().proof("run").passes().says("made after the install");
}

#[test]
fn what_cannot_be_installed_says_why_in_docker() {
    let fails = |image: &str| {
        let project =
            Project::new(&format!("image: {image}\nagent: {{ command: ['true'] }}\nscenarios: {{ it: {{}} }}"));
        project.proof(&format!("run {DOCKER}")).exits(3).says("harness.build")
    };
    fails("{ npm: [semver] }").says("`image.npm` failed").says("bring one with `image.node`");
    fails("{ node: '22.999' }").says("the registry has no version 22.999");
    fails("{ pip: ['six==1.16.0; touch x'] }").says("`image.pip` failed");
}

#[test]
fn the_index_in_pip_conf_is_used_with_or_without_uv() {
    let suite = "image: { pip: [proof-test-tool] }\nagent: { command: [proof-test-tool] }\n\
                 scenarios: { it: { expect: { stdout: { contains: private index } } } }";
    for (setting, words) in [("extra-index-url", "Installed 1 package"), ("index-url", "could not be fetched")] {
        let mut project = Project::new(suite).with_own_cache();
        project.wrapper = vec!["python3".to_owned(), "package_index.py".to_owned()];
        project.env.extend([("INDEX_SETTING", setting.to_owned()), ("PROOF_LOG", "debug".to_owned())]);
        project.proof("run").exits(0).says(words).never_says("hunter2");
        assert!(!project.holds("../cache", "hunter2"));
    }
}

#[test]
fn an_install_is_one_line_and_its_failure_shows_the_log() {
    let suite =
        |packages| format!("image: {{ pip: [{packages}] }}\nagent: {{ command: ['true'] }}\nscenarios: {{ it: {{}} }}");
    let project = Project::new(&suite(format!("six==1.16.0, idna==3.7, 'six!=0.{}'", std::process::id())));
    let ran = project.proof("run").passes();
    assert_eq!(ran.all().matches("image: ").count() - ran.all().matches("image: waiting").count(), 1, "{}", ran.all());
    project.write("proof.yaml", suite("six==1.16.0, six==1.15.0".to_owned()));
    project.proof("run").exits(3).says("the end of the log").says("unsatisfiable");
}

#[test]
fn npm_packages_share_a_peer_and_can_be_kept_from_their_scripts() {
    let suite = r#"
vars: { peer: 2.1.2 }
image: { npm: [./tool, "ms@{{ vars.peer }}"], inputs: [tool], scripts: false }
agent: { command: [greeter] }
scenarios: { it: { expect: { stdout: { contains: "ms 2.1.2, script false" } } } }
"#;
    let project = with_npm_tool(suite);
    let mut manifest = project.json("tool/package.json");
    manifest["peerDependencies"] = serde_json::json!({ "ms": "^2.1.0" });
    project.write("tool/package.json", manifest.to_string());
    let facts = "`ms ${require('ms/package.json').version}, script ${require('fs').existsSync(__dirname + '/made')}`";
    project.write("tool/greet.js", format!("#!/usr/bin/env node\nconsole.log({facts})"));
    project.proof("run").passes();
    project.proof("run --set peer=1.0.0 --rebuild").exits(1).says("each gets a copy of its own").says("ms 2.1.3");
}

#[test]
fn the_hosts_logins_and_wheels_are_lent() {
    let suite = "image: { setup: ['cat $NPM_CONFIG_USERCONFIG $NETRC $PIP_FIND_LINKS/*; echo $UV_INDEX_OWN_PASSWORD'] }\n\
                 agent: { command: ['true'] }\nscenarios: { it: {} }";
    let project = Project::new(suite).with_own_cache();
    project.write("../home/.npmrc", "//npm.test/:_authToken=${NODE_AUTH_TOKEN}${UNSET?}\n");
    project.write(
        "../home/.netrc",
        "machine bank.test login me password private\nmachine index.test\n login me\n password lent\n",
    );
    project.write("../wheels/own.whl", "a wheel\n");
    let settings =
        "HOME=../home NODE_AUTH_TOKEN=filled PIP_INDEX_URL=https://index.test/simple PIP_FIND_LINKS=../wheels";
    let ran =
        project.shell(&format!("unset NETRC NPM_CONFIG_USERCONFIG; {settings} UV_INDEX_OWN_PASSWORD=for-uv proof run"));
    ran.says("_authToken=filled\n").says("password lent").never_says("private").says("a wheel").says("image: for-uv");
}

#[test]
fn node_is_checked_against_a_registry_that_gives_only_a_shasum() {
    let project = Project::empty();
    let script = r#"
import hashlib, pathlib, fetch_node
digest = hashlib.sha1(b"node").hexdigest()
for content in b"node", b"other":
    pathlib.Path("node.tgz").write_bytes(content)
    kept = fetch_node.tarball({"name": "node", "dist": {"shasum": digest, "tarball": pathlib.Path("node.tgz").resolve().as_uri()}}, {})
    print("took", kept.read_text())
    kept.unlink()
"#;
    project.write("fetch.py", script);
    let installers = repository("harness/src/host/image/installers");
    let ran = project
        .shell(&format!("PROOF_DOWNLOADS=kept PYTHONPATH='{}' python3 -B fetch.py || true", installers.display()));
    ran.says("took node").never_says("took other").says("does not have the digest");
}

#[test]
fn locked_reproduces_the_python_packages_or_fails() {
    let images = ["{ pip: [six WANT] }", "{ pip: [iniconfig==2.0.0], setup: [pip install six WANT] }"];
    for image in images {
        let suite = |want: &str| {
            let image = image.replace(" WANT", want);
            format!("image: {image}\nagent: {{ command: [python, -c, import six] }}\nscenarios: {{ it: {{}} }}")
        };
        let project = Project::new(&suite("==1.16.0"));
        project.proof("run --out old").passes();
        project.write("proof.yaml", suite(""));
        project.proof("run --locked old --out new").passes();
        assert!(project.read("new/python-dependencies.txt").contains("six==1.16.0\n"));
        project.write("proof.yaml", suite("").replace("pip: [", "pip: [idna, "));
        project.proof("run --locked old").exits(3).says("differ from those of --locked: idna is");
    }
}
