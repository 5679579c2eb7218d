//! Verifying, comparing, merging and bisecting evidence.

use std::fs;

use crate::support::*;
use proof::contract::{RunResult, Verdict};
use proof::plumbing::digest;
use proof::verdict::evidence::manifest::Manifest;
use proof::verdict::evidence::{statement, to_json};
use serde_json::{Value, json};

/// From `level` 3 on it looks up a name, and from 5 on it offers a tool. At 4 it cannot be built.
const LEVELS: &str = r#"
vars: { level: 1 }
image: { setup: ["test {{ vars.level }} != 4"] }
agent:
  command: [sh, -c, "mktemp; [ {{ vars.level }} -lt 3 ] || getent hosts new.test; python3 /suite/agent.py {{ 'has-a-shell' if vars.level | int > 4 }}"]
servers: { drop: { builtin: consent } }
scenarios:
  one: { steps: [{ say: Done. }] }
  two: { steps: [{ say: Done. }] }
  three: { steps: [{ say: Done. }] }
"#;

fn files(project: &Project, folder: &str) -> Vec<String> {
    project.shell(&format!("find {folder} -type f")).stdout.lines().map(str::to_owned).collect()
}

/// Edits a result as a careful forger would, with the statement and the manifest rewritten to match.
pub fn forge(project: &Project, from: &str, edit: impl FnOnce(&mut RunResult)) {
    project.shell(&format!("rm -rf forged; cp -r {from} forged"));
    let mut result = serde_json::from_value(project.json("forged/result.json")).unwrap();
    edit(&mut result);
    project.write("forged/result.json", to_json(&result));
    project
        .write("forged/statement.json", to_json(&statement::of_result(&result, &digest::of_bytes(to_json(&result)))));
    project
        .write("forged/manifest.json", to_json(&Manifest::of_folder(&project.path("forged"), result.format).unwrap()));
}

#[test]
fn verify_notices_a_change_to_any_file() {
    let project = Project::empty();
    project.shell("ssh-keygen -q -t ed25519 -N '' -f key; proof run consent --only accept --out base; proof run consent --only accept --baseline base --sign key --out e");
    let all = files(&project, "e");
    assert_eq!(all.len(), 7, "{all:?}");
    for file in all {
        let original = fs::read(project.path(&file)).unwrap();
        let mut flipped = original.clone();
        flipped[original.len() / 2] ^= 1;
        for changed in [flipped, [&original[..], b"\n"].concat(), Vec::new()] {
            project.write(&file, changed);
            project.proof("verify e").exits(1);
        }
        fs::remove_file(project.path(&file)).unwrap();
        project.proof("verify e --key key.pub").exits(1);
        project.write(&file, original);
    }
    project.proof("verify e").exits(0).says("recomputed:").says("repeated:");
    project.write("e/extra", "");
    project.proof("verify e").exits(1).says("extra is not in the manifest");
    project.shell("rm e/extra; mv e/statement.json .; ln -s ../statement.json e/");
    project.proof("verify e").exits(1).says("is a link");
    project.proof("verify nowhere").exits(2);
}

#[test]
fn verify_notices_a_fail_edited_to_pass() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { good: {}, bad: { expect: { exit: 1 } } }");
    project.proof("run --out e").exits(1);
    forge(&project, "e", |_| {});
    project.proof("verify forged").exits(0).says("the verdict is FAIL");
    forge(&project, "e", |result| result.status = Verdict::Pass);
    project.proof("verify forged").exits(1).says("its scenarios give FAIL");
    forge(&project, "e", |result| {
        (result.status, result.scenarios[1].status, result.scenarios[1].failures) =
            (Verdict::Pass, Verdict::Pass, Vec::new())
    });
    project.proof("verify forged").exits(1).says("the events of bad give FAIL");
    project.proof("report forged").exits(1);
    forge(&project, "e", |result| drop(result.scenarios[0].checks.pop()));
    project.proof("verify forged").exits(1).says("in `checks`");
    project.shell("rm -r e/scenarios/bad");
    forge(&project, "e", |result| {
        (result.status, _, _) = (Verdict::Pass, result.scenarios.pop(), result.suite.scenarios.pop())
    });
    project.proof("verify forged").exits(1).says("a suite of another size");
    project.shell(r#"sed -i 's/"format": 3/"format": 4/' e/result.json e/manifest.json"#);
    project.proof("verify e").exits(2).says("newer format 4");
}

#[test]
fn an_event_that_no_reader_would_take_ends_its_scenario() {
    let project = Project::new(
        "provider: { strict: false }\nagent: { command: [python3, /suite/long_names.py] }\nscenarios: { it: { steps: [{ say: x }] } }",
    );
    let agent = r#"
import json, os, urllib.request as web
tools = [{"type": "function", "function": {"name": "x" * (17 << 20)}}]
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello"}], "tools": tools})
web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode())
"#;
    project.write("long_names.py", agent);
    project.proof("run --out e").says("limit  an event is over 16 MiB").ends_with("FAIL");
    project.proof("verify e").exits(0);
}

#[test]
fn signatures_agree_with_ssh_keygen() {
    let project = Project::empty();
    project.shell("ssh-keygen -q -t ed25519 -N '' -f other; ssh-keygen -q -t ed25519 -N secret -f locked; proof run consent --only accept --out unsigned");
    for kind in ["ed25519", "ecdsa", "rsa"] {
        project.shell(&format!(
            "ssh-keygen -q -t {kind} -N '' -f {kind}; proof run consent --only accept --sign {kind} --out by-{kind}"
        ));
        let signers = format!("<(echo ci $(cat {kind}.pub))");
        project.shell(&format!(
            "ssh-keygen -Y verify -f {signers} -I ci -n proof -s by-{kind}/manifest.json.sig <by-{kind}/manifest.json"
        ));
        project.proof(&format!("verify by-{kind} --key {kind}.pub")).exits(0).says("by the given key");
        project.proof(&format!("verify by-{kind} --key other.pub")).exits(1).says("not by the given key");
    }
    project.proof("verify unsigned --key other.pub").exits(1).says("not signed");
    project.proof("run consent --sign locked").exits(2).says("passphrase");
}

#[test]
fn evidence_fits_the_schemas_and_they_fit_the_types() {
    let project = Project::new(LEVELS);
    project.shell("proof run --out old; proof run --set level=5 --baseline old --out new || true");
    let frozen = repository("evidence-schema").display().to_string();
    for (kind, pattern) in [
        ("result", "result.json"),
        ("manifest", "manifest.json"),
        ("comparison", "comparison.json"),
        ("event", "scenarios/*/events.jsonl"),
    ] {
        let documents = project.shell(&format!("cat new/{pattern} '{frozen}'/format-*/evidence/{pattern}")).stdout;
        let documents = serde_json::Deserializer::from_str(&documents).into_iter().map(Result::unwrap).collect();
        assert_eq!(misfits(kind, documents), "");
        assert_ne!(misfits(kind, vec![json!({ "format": 1 })]), "");
    }
}

/// What an independent validator finds wrong with these documents.
pub fn misfits(kind: &str, documents: Vec<Value>) -> String {
    assert!(!documents.is_empty());
    let project = Project::new("");
    project.write("schema", current_schema(kind).to_string());
    project.write("documents", Value::from(documents).to_string());
    project.shell("/usr/bin/python3 fits_schema.py schema documents").stdout
}

pub fn current_schema(kind: &str) -> Value {
    let stored = fs::read_to_string(repository(&format!("evidence-schema/{kind}.schema.json"))).unwrap();
    assert!(
        Project::empty().proof(&format!("schema {kind}")).stdout == stored,
        "run: proof schema {kind} >evidence-schema/{kind}.schema.json"
    );
    serde_json::from_str(&stored).unwrap()
}

#[test]
fn the_frozen_format_1_still_opens() {
    let project = Project::empty();
    project.shell(&format!("cp -r '{}'/* .", repository("evidence-schema/format-1").display()));
    project.proof("verify evidence --key signer.pub").exits(0).says("the verdict is FAIL");
    project.proof("report evidence --format html").exits(0).says("cloud.test");
    project.proof("run suite --out again").exits(1);
    project.proof("compare evidence again --fail-on default,verdict,check,surface").exits(0).says("format 1 holds no");
    project.proof("merge evidence again --out mixed").exits(2).says("different formats");
    project
        .proof("merge cases/shard-1 cases/shard-2 --out both")
        .exits(3)
        .says("12 of 31")
        .never_says("harness.shards");
    for format in ["html", "markdown", "junit"] {
        project.proof(&format!("report both --format {format}")).exits(0).says("hogs-memory");
    }
}

#[test]
fn the_frozen_format_2_still_opens() {
    let project = Project::empty();
    project.shell(&format!("cp -r '{}'/* .", repository("evidence-schema/format-2").display()));
    project.proof("verify evidence --key signer.pub").exits(0).says("the verdict is PASS");
    project.proof("report evidence --format html").exits(0).says("described");
    // Its snapshot still holds, and its evidence is still a baseline.
    project.proof("run suite --baseline evidence --fail-on default,verdict,check,surface").passes();
    project.proof("run suite --set about=Erases.").exits(1).says("snapshot.changed");
    project.proof("merge cases/shard-1 cases/shard-2 --out both").exits(1).says("15 of 26").never_says("harness.");
    for format in ["html", "markdown", "junit"] {
        project.proof(&format!("report both --format {format}")).exits(0).says("would-hang");
    }
}

#[test]
fn compare_tells_change_from_noise() {
    let project = Project::new(&format!("{LEVELS}network: {{ tolerate: [new.test] }}"));
    project.shell("proof run --out a; proof run --out b; proof run --set level=2 --out 2; proof run --set level=5 --out 5; proof run --only one --out part");
    assert_eq!(project.proof("compare a b --fail-on host,tool,file,program,endpoint").exits(0).stdout, "no change\n");
    project.proof("compare a 2").exits(0).says("~ var      level: 1 -> 2");
    project.proof("compare a 2 --fail-on default,var").exits(1);
    project
        .proof("compare a 5")
        .exits(1)
        .says("+ host     new.test  in one, three, two  REGRESSION")
        .says("+ tool     shell")
        .says("+ program  getent");
    project.proof("compare a 5 --fail-on failure --format markdown").exits(0).says("| host added | `new.test` |");
    project.proof("compare 5 a").exits(0).says("- host     new.test");
    project.proof("compare a part").exits(1).says("- scenario two").says("part of its suite");
    project.proof("run --only one --baseline a").passes();
    project
        .proof("run --set level=3 --baseline a")
        .exits(1)
        .says("regression  worse than the baseline: host added new.test");
    project.proof("verify .proof/latest").exits(0);
}

#[test]
fn a_baseline_from_the_local_engine_serves_for_docker() {
    let project = Project::empty();
    project.proof("run consent --only accept --out a").passes();
    let ran = project.proof(&format!("run consent --only accept {DOCKER} --baseline a"));
    ran.passes().says("the engines differ: local and docker");
}

#[test]
fn an_archive_of_the_recipe_can_be_either_side() {
    let project = Project::empty();
    project.proof("run consent --out new").passes();
    let mut recipe = json!({
        "hermes_commit": "abc123", "scenarios": ["allow_once", "deny"], "status": "PASS",
        "tools": ["drop__list_capabilities", "drop__request_drop", "drop__get_drop_result"],
        "model_requests": [{ "path": "/api/show", "tools": [], "failed": false }, { "path": "/v1/chat/completions", "tools": [], "failed": false }],
        "network": { "ipv4_connect_destinations": ["127.0.0.1"], "packet_lines": 356, "kernel_drops": 0, "routes": [] },
    });
    project.write("old/result.json", recipe.to_string());
    project.write(
        "old/python-dependencies.txt",
        "# a comment\r\nPyYAML==6.0\r\n-e git+https://git.test/h.git@abc123#egg=hermes_agent\r\n",
    );
    let ran = project.proof("compare old new").exits(0).never_says("deny").never_says("completions");
    ran.says("- package  python hermes-agent abc123").says("- package  python pyyaml 6.0").says("- endpoint /api/show");
    recipe["network"]["ipv4_connect_destinations"][0] = "198.51.100.7".into();
    project.write("old/result.json", recipe.to_string());
    project.proof("compare new old").exits(1).says("+ host     198.51.100.7");
}

#[test]
fn only_a_whole_set_of_shards_merges_to_a_pass() {
    let project = Project::new(LEVELS);
    project.shell("proof run --shard 1/2 --out 1; proof run --shard 2/2 --out 2; proof run --shard 2/2 --set level=2 --out other; proof run --out whole");
    assert_eq!(project.json("1/result.json")["complete"], false);
    project.proof("merge 2 1 --out all").passes();
    assert_eq!(project.json("all/result.json")["complete"], true);
    project.proof("compare whole all --fail-on scenario,verdict,tool,image").exits(0);
    for (shards, problem) in [("1", "shard 2/2 is missing"), ("1 1 2", "more than once"), ("1 other", "in its vars")] {
        project.proof(&format!("merge {shards} --out bad --overwrite")).exits(3).ends_with("FAIL").says(problem);
        project.proof("verify bad").exits(0).says("the verdict is FAIL");
    }
    project.proof("run --shard 4/4").exits(2).says("has no scenario");
}

#[test]
fn bisect_checks_both_ends_and_skips_what_cannot_be_built() {
    let project = Project::new(LEVELS);
    let bisect = |values: &str| project.proof(&format!("bisect . --only one --var level={values}"));
    bisect("0,1,2,3,4,5,6").exits(0).says("+ host     new.test").ends_with("first bad: 3");
    bisect("1,4,5").exits(0).says("level=4: skipped").says("cannot be built: 4").ends_with("first bad: 5");
    bisect("3,5").exits(1).says("already fails");
    bisect("1,2").exits(1).says("the last value passes");
    project.proof("bisect . --var other=1,2").exits(2);
}

#[test]
fn bisect_walks_a_repository_and_a_moved_branch_is_built_anew() {
    let suite = "vars: { commit: main }\nimage:\n  sources: { app: { repo: 'file://REPO', commit: '{{ vars.commit }}' } }\n  setup: [cp app/status /opt/subject]\n\
                 agent: { command: [sh, /opt/subject/status] }\nscenarios: { it: {} }";
    let project = Project::empty();
    project.write("proof.yaml", suite.replace("REPO", &project.outside("repo").display().to_string()));
    let commit = |status: u8| {
        let line = format!(
            "git init -qb main ../repo; cd ../repo; echo exit {status} >status; git add .; git -c user.name=t -c user.email=t@t.test commit -q --allow-empty -m m; git rev-parse HEAD"
        );
        project.shell(&line).stdout.trim().to_owned()
    };
    let good = commit(0);
    project.proof("run").passes();
    let commits = [0, 0, 1, 1].map(commit);
    project.proof("run").exits(1);
    project
        .proof(&format!("bisect . --git ../repo --good {good} --bad main"))
        .exits(0)
        .ends_with(&format!("first bad: {}", commits[2]));
}
