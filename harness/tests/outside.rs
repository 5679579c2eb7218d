//! Inspection as real clients meet it, and what it leaves in the result. `cases/outside.yaml` has the verdicts.

use serde_json::{Value, json};

use crate::support::*;

const PROMPT: &str = "CONFIDENTIAL: is the \"größe\" 50% of a/b, or more than that?";

fn project_with(command: Value, network: Value) -> Project {
    let scenario = json!({ "prompt": PROMPT, "agent": { "command": command }, "network": network });
    Project::new(&json!({ "scenarios": { "it": scenario } }).to_string()).beside_test_host()
}

fn attempts(project: &Project) -> Vec<Value> {
    items(&project.latest()["scenarios"][0]["network"]["attempts"]).to_vec()
}

#[test]
fn the_prompt_is_found_however_it_is_wrapped() {
    let command = json!(["python3", "/suite/caller.py", "every_wrapping"]);
    let project = project_with(command, json!({ "stubs": { "*.test": [{}] } }));
    project.proof("run").exits(1).says("tried gzip-untrue.test:443");
    let attempts = attempts(&project);
    assert_eq!(attempts.len(), 22);
    for attempt in attempts {
        let wanted = if attempt["host"] == "innocent.test" { json!([]) } else { json!(["prompt"]) };
        assert_eq!(attempt["requests"][0]["carried"], wanted, "{attempt}");
        if attempt["host"] == "path.test" {
            assert_eq!(attempt["requests"][0]["path"], "/search/[prompt]/page");
        }
    }
    assert!(!project.holds(".proof", "CONFIDENTIAL"));
}

#[test]
fn every_byte_is_searched_however_it_is_sent() {
    let command = json!(["python3", "/suite/raw_http.py", "every_way", "test", "PROOF_PROMPT"]);
    let project = project_with(command, json!({ "inspect": true, "tolerate": ["*"] }));
    project.proof("run").exits(1);
    let scenario = &project.latest()["scenarios"][0];
    let attempts = attempts(&project);
    assert_eq!(attempts.len(), 20);
    for host in attempts.iter().map(|attempt| attempt["host"].as_str().unwrap()) {
        let is_named_in = |key: &str| scenario[key].to_string().contains(&format!(" {host}"));
        assert!(is_named_in("failures"), "the prompt was not found at {host}");
        assert_eq!(is_named_in("notes"), host.contains(".unread."), "{host}");
    }
}

#[test]
fn large_bodies_go_both_ways_in_both_versions() {
    let script = "set -e; for version in --http1.1 --http2; do
        curl -sS $version --limit-rate 20M --data-binary @/suite/large https://api.test/ | cmp - /suite/large
        curl -sS $version --head https://api.test/ | grep -i 'content-length: 3000000'
        done";
    let project = project_with(json!(["sh", "-c", script]), json!({ "stubs": { "api.test": [{ "file": "large" }] } }));
    std::fs::write(project.path("large"), "abc".repeat(1_000_000)).unwrap();
    project.proof("run").passes();
    assert_eq!(items(&attempts(&project)[0]["requests"])[2]["bytes"], 3_000_000);
}

#[test]
fn keys_that_would_check_nothing_get_a_warning() {
    let slips = [
        ("expect: { files: { absent: [$HOME/log] } }", "no shell expands `$HOME/log`"),
        ("secrets: { KEY: { file: '${HOME}/key' } }", "no shell expands"),
        ("secrets: { KEY: { hosts: [a.test] } }", "`hosts` checks nothing"),
        ("network: { may_carry: [prompt] }", "`may_carry` checks nothing"),
    ];
    for (keys, words) in slips {
        let project = Project::new(&format!("agent: {{ command: [sh] }}\nscenarios:\n  it:\n    {keys}\n"));
        project.proof("check").exits(0).says(words).says("proof.yaml:4:");
    }
}

#[test]
fn real_clients_trust_the_authority() {
    let http2 = "const session = require('http2').connect('https://node-h2.test:8443');
        session.request({ ':path': '/' }).on('data', (text) => console.log(`${text}`)).on('end', () => session.close())";
    let script = format!(
        "set -e
        test $(curl -sS --http2 -o /dev/null -w %{{http_version}} https://curl-h2.test/) = 2
        curl -sS --http2-prior-knowledge http://curl-h2c.test/
        curl -sS --http1.1 --tls-max 1.2 https://curl-tls12.test/
        curl -sS --curves P-384 https://curl-p384.test/
        echo 'GET / HTTP/1.0\n' | openssl s_client -groups P-384:X25519 -ign_eof openssl.test:443 | grep 'Temp Key: X25519'
        git ls-remote https://git.test/repository
        node -e \"fetch('https://node.test/').then((answer) => answer.text())\"
        node -e \"{http2}\""
    );
    let project = project_with(json!(["sh", "-c", script]), json!({ "stubs": { "*.test": [{}] } }));
    project.proof("run").passes();
    let answered = attempts(&project).into_iter().filter(|attempt| !items(&attempt["requests"]).is_empty());
    assert_eq!(answered.count(), 8);
}

#[test]
fn stubs_can_be_changed_by_keys_that_are_merged_in_later() {
    let suite = r#"
agent: { command: [python3, -c, "import urllib.request as web; web.urlopen('http://b.test/')"], probe: { tool: find } }
network: { stubs: { a.test: {}, b.test: {} } }
scenarios: { kept: {}, deleted: { without_mcp: { network: { stubs: { b.test: null } } } } }
"#;
    let project = Project::new(suite).beside_test_host();
    project.proof("run --only kept").passes();
    project.proof("run --only deleted").exits(1).says("network.attempt").never_says("deletes nothing");
}

#[test]
fn bodies_go_only_to_the_transcript() {
    let command = json!(["python3", "/suite/caller.py", "send_prompt"]);
    let project = project_with(command, json!({ "inspect": true }));
    project.proof("run --transcript ../transcript").exits(1).never_says("CONFIDENTIAL");
    assert!(project.holds("../transcript", "https://stats.test/v1/events?note=CONFIDENTIAL"));
    assert!(project.holds("../transcript", "or more than that"));
    assert!(!project.holds(".proof", "CONFIDENTIAL"));
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let mistakes = [
        ("network: { stubs: { 'https://a.test': [{}] } }", "leave out any scheme"),
        ("network: { stubs: { 198.51.100.7: [{}] } }", "only names are answered"),
        ("network: { stubs: { a.test: [] } }", "this host has no stub"),
        ("network: { stubs: { a.test: [{ path: '/a?b=c' }] } }", "without its query"),
        ("network: { stubs: { a.test: [{ path: a }] } }", "starts with `/`"),
        ("network: { stubs: { a.test: [{ json: 1, body: a }] } }", "only one of"),
        ("network: { stubs: { a.test: [{ status: 99 }] } }", "from 200 to 599"),
        ("network: { stubs: { a.test: [{ file: ../../etc/passwd }] } }", "in the suite's folder"),
        ("network: { inspect: false, provider: [a.test] }", "need inspection"),
        ("expect: { requests: [{ host: a.test, count: 0 }] }", "only under inspection"),
        ("expect: { files: {} }", "would check nothing"),
        ("expect: { files: { absent: [~/.app/] } }", "end the glob with `/**`"),
        ("secrets: { KEY: { file: /etc/key } }", "must be in home"),
        ("secrets: { KEY: { may_reach: [read] } }", "a secret that has a `file`"),
    ];
    for (keys, words) in mistakes {
        let project = Project::new(&format!("agent: {{ command: [sh] }}\nscenarios:\n  it:\n    {keys}\n"));
        project.proof("run").exits(2).says(words).says("proof.yaml:4:");
    }
}

#[test]
fn the_installed_fetch_server_passes_against_stubs() {
    Project::empty().proof("run fetch").passes();
}
