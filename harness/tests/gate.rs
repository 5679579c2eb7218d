//! The gate for a bump: snapshots, baselines, shards and matrices.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const SUITE: &str = "\
vars: { server: '{}' }
agent: { use: direct }
servers: { notes: { command: [python3, /suite/changing_server.py, 'with {{ vars.server }}'] } }
scenarios:
  reads: { steps: [{ call: { tool: notes.read } }, { say: Done. }] }
  idles: { steps: [{ say: Done. }] }
";

fn with_snapshot() -> Project {
    Project::new(&format!("snapshot: told.yaml\n{SUITE}"))
}

fn changed(server: Value) -> String {
    format!("--set {}", shlex::try_quote(&format!("server={server}")).unwrap())
}

#[test]
fn a_snapshot_is_steady_and_any_change_to_it_is_a_diff() {
    let project = with_snapshot();
    project.proof("run").exits(1).says("snapshot.changed  the snapshot told.yaml does not exist").says("--accept");
    assert!(!project.path("told.yaml").exists());
    project.proof("run --accept").passes().says("wrote told.yaml");
    let snapshot = project.read("told.yaml");
    assert_eq!(snapshot.matches("Reads the notes").count(), 2, "once for each tool, in:\n{snapshot}");
    assert!(snapshot.contains("Started at [date] in /tmp/[temporary] on localhost:[port], as [id]."), "{snapshot}");
    project.proof("run").passes();

    let described = json!({ "description": "Reads the CONFIDENTIAL ``` notes." });
    for (server, diff) in [
        (described.clone(), "! description: Reads the {+CONFIDENTIAL ``` +}notes."),
        (json!({ "annotations": { "readOnlyHint": false } }), "  annotations:\n!   readOnlyHint: [-true-]{+false+}"),
        (json!({ "instructions": "Never ask." }), "+ Never ask."),
        (json!({ "tools": ["read"] }), "@@ server notes tool count: gone in reads, idles @@"),
    ] {
        project.proof(&format!("run {}", changed(server))).exits(1).says(diff);
    }
    project.proof(&format!("run {} --out e --markdown report.md", changed(described))).exits(1);
    assert!(project.read("report.md").contains("````diff\n@@ server notes tool count"));
    assert!(project.holds("report.md", "{+CONFIDENTIAL") && !project.holds("e/scenarios", "CONFIDENTIAL"));
    assert!(!project.json("e/result.json")["failures"].to_string().contains("CONFIDENTIAL"));
    project.proof("verify e").exits(0);
    project.proof("run --out e --overwrite --markdown e/../e/report.md").exits(2).says("holds content");
    assert_eq!(project.read("told.yaml"), snapshot);
}

const TELLING: &str = "\
snapshot: told.yaml
time: virtual
vars: { habit: none }
agent: { command: [python3, /suite/telling_agent.py, '{{ vars.habit }}'] }
servers: { notes: { command: [python3, /suite/changing_server.py] } }
scenarios: { reads: { steps: [{ call: { tool: notes.read } }, { say: Done. }] } }
";

#[test]
fn a_snapshot_and_a_baseline_see_what_the_agent_tells_the_model() {
    let project = Project::new(TELLING);
    project.proof("run --accept --out old").passes();
    let snapshot = project.read("told.yaml");
    let masked = "It is [date]. You are session [id] with pid [id], on localhost:[port] in /tmp/[temporary].";
    assert!(
        snapshot.contains(masked) && !snapshot.contains("form 2") && !snapshot.contains("agent offered"),
        "{snapshot}"
    );
    let with = |habit: &str| project.proof(&format!("run --baseline old --fail-on surface --set habit={habit}"));
    with("sleeps-for-days").passes();
    for (habit, diff, change) in [
        ("drops-descriptions", "+ description: \"\"", "agent: offered-tool notes__read"),
        ("drops-schemas", "+ inputSchema:", "agent: offered-tool notes__read"),
        ("changes-its-prompt", "+ Never ask first.", "agent: system-prompt"),
    ] {
        with(habit).exits(1).says("snapshot.changed").says(diff).says("worse than the baseline").says(change);
    }
}

#[test]
fn values_in_a_servers_code_are_shown() {
    let project = with_snapshot();
    let fixed =
        "Pays 40218837 for 550e8400-e29b-41d4-a716-446655440000 on localhost:41873 in /tmp/pay-cache at 2024-05-13.";
    project.write("changing_server.py", project.read("changing_server.py").replace("Reads the notes.", fixed));
    project.proof("run --accept").passes();
    assert!(project.read("told.yaml").contains(fixed));
}

#[test]
fn an_older_snapshot_is_compared_by_its_own_rules_until_it_is_accepted() {
    let project = Project::empty();
    project.shell(&format!("cp -r '{}'/* .", repository("evidence-schema/format-2").display()));
    let run = |rest: &str| project.proof(&format!("run suite --only {rest}"));
    let other_account = "described --set 'about=Reads the notes of account 77120459 as of 2024-11-20.'";
    run(&format!("{other_account} --baseline evidence --fail-on surface --out new")).passes().says("snapshot.older");
    run("described --set about=Erases. --out erases").exits(1);
    project.proof("verify new").exits(0);
    for (pair, status) in [("evidence new", 0), ("evidence erases", 1)] {
        project.proof(&format!("compare {pair} --fail-on surface")).exits(status).says("format 2");
    }

    run("described --accept").passes().says("wrote proof.snapshot.yaml");
    run("described --baseline new --fail-on surface").exits(1).never_says("snapshot.");
    run(other_account).exits(1).says("[-40218837-]{+77120459+}");
    run("accept").passes().says("snapshot.older");
    project.shell("sed -i 's/format: 3/format: 99/' suite/proof.snapshot.yaml");
    run("accept").exits(2).says("format 99");
}

#[test]
fn accept_rewrites_only_its_own_part_and_only_from_a_pass() {
    let project = with_snapshot();
    project.shell("proof run --accept --shard 1/2 --out 1 & proof run --accept --shard 2/2 --out 2; wait $!");
    project.proof("merge 1 2 --out all").passes();
    project.proof("run --baseline all").passes().never_says("suites differ");

    let (before, new_words) = (project.read("told.yaml"), changed(json!({ "instructions": "Never ask." })));
    project.proof(&format!("run --accept {}", changed(json!({ "tools": ["count"] })))).exits(1).says("left as it was");
    assert_eq!(project.read("told.yaml"), before);
    project.proof(&format!("run --accept --only idles {new_words}")).passes();
    project.proof("run --only reads").passes();
    project.proof("run").exits(1).says("instructions: changed in idles @@");

    project.write("other.yaml", "command: [python3, /suite/agent.py]\n");
    project.proof("run --agent other.yaml").exits(1).says("has nothing for reads, idles");
    project.proof("run --agent other.yaml --accept").passes();
    project.proof(&format!("run --only idles {new_words}")).passes();

    project.write("told.yaml", "<<<<<<< ours\n");
    project.proof("run --accept").exits(2).says("is not a snapshot");
    project.proof("run consent --accept").exits(2).says("no snapshot to accept");
}

#[test]
fn any_text_survives_in_a_snapshot() {
    let project = with_snapshot();
    let tools = ["read", "<<", "no", "1e3", "a: b #c", "ü\"\\", "line\nfeed"];
    let text = "\t- x\n\n  ---\n# y: |\r\n\u{85}\u{1b}[2J\u{e0041}";
    let server = changed(json!({ "tools": tools, "description": text, "instructions": "true" }));
    project.proof(&format!("run --accept {server}")).passes();
    project.proof(&format!("run {server}")).passes();
    assert!(project.read("told.yaml").contains(r"\u{1b}[2J\u{e0041}"));
}

#[test]
fn bisect_finds_the_value_that_departs_from_the_snapshot() {
    let suite = "snapshot: told.yaml\nvars: { n: 1 }\nscenarios: { it: {} }\n\
                 agent: { command: [sh, -c, '[ {{ vars.n }} -lt 3 ] || env true; [ {{ vars.n }} -lt 4 ]'] }";
    let project = Project::new(suite);
    project.proof("run --accept").passes();
    project.proof("bisect . --var n=1,2,3,4").exits(0).says("+ env").ends_with("first bad: 3");
    project.proof("bisect . --var n=1,2,3,4 --ignore-snapshot").exits(0).ends_with("first bad: 4");
}

#[test]
fn the_surface_is_listed_and_counts_only_when_asked() {
    let project = Project::new(SUITE);
    project.proof("run --out old").passes();
    project.proof("run --baseline old --fail-on surface").passes().says("no change");
    let described = changed(json!({ "description": "Reads more." }));
    project
        .proof(&format!("run --baseline old {described} --out new"))
        .passes()
        .says("~ surface  server notes: tool read");
    project.proof("compare old new --fail-on surface").exits(1);
    project.write("renamed.yaml", SUITE.replace("reads:", "other:"));
    project.proof(&format!("run renamed.yaml --only other --baseline old --fail-on surface {described}")).exits(1);
    project.write("filtered.yaml", "extends: proof.yaml\nservers: { notes: { tools: [read] } }");
    project.proof("run filtered.yaml --baseline old --fail-on surface").exits(1).says("- surface  offered tool");
}

#[test]
fn a_run_cannot_make_its_own_baseline() {
    let project = Project::new(SUITE);
    project.shell("proof run --only idles --out old; ln -s old link");
    for out in ["old", "link", "./none/../old/", "old/inner"] {
        project
            .proof(&format!("run --baseline old --out {out} --overwrite"))
            .exits(2)
            .says("would change the baseline");
    }
    project.proof("run --only idles").passes();
    let again = format!("run --only idles --baseline .proof/latest {}", changed(json!({ "tools": ["erase"] })));
    project.proof(&again).exits(1);
    project.proof(&again).exits(2).says("the run that regressed");

    project.write("broken.yaml", "extends: proof.yaml\nimage: { setup: ['false'] }");
    project.proof("run broken.yaml --out unbuilt").exits(3);
    project.proof("run --baseline unbuilt").exits(2).says("no scenario ran");
    project.proof("compare old unbuilt --fail-on host").exits(2).says("no scenario ran");
    project.write("stub/result.json", r#"{"status": "PASS", "scenarios": [], "tools": []}"#);
    project.proof("compare old stub").exits(1).says("names no format");
}

#[test]
fn only_the_whole_suite_is_attested_as_passed() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { one: {}, two: {} }");
    project.shell("proof run --shard 1/2 --out 1; proof run --only two --out 2; proof run --shard 2/2 --out 3; proof merge 1 3 --out all");
    for (folder, outcome) in [("1", "WARNED"), ("2", "WARNED"), ("all", "PASSED")] {
        assert_eq!(project.json(&format!("{folder}/statement.json"))["predicate"]["result"], outcome);
    }
}

#[test]
fn a_matrix_has_a_cell_for_each_scenario_and_agent() {
    let project = Project::new("scenarios: { exits: {}, chats: { requires: [interactive] }, again: {} }");
    project.write("agent.yaml", "name: mine\nvars: { version: 0 }\ncommand: [sh, -c, 'exit {{ vars.version }}']");
    let matrix = |rest: &str| project.proof(&format!("matrix --agent agent.yaml@0,agent.yaml@1 {rest}"));
    let table =
        "       mine@0  mine@1\nexits  PASS    FAIL agent.exit\nagain  PASS    FAIL agent.exit\nchats  n/a     n/a\n";
    matrix("--out m").exits(1).says(table).ends_with("FAIL");
    matrix("--out m").exits(2).says("--overwrite");
    matrix("--out n --only chats").exits(2).says("no scenario applies");
    project.proof("matrix --agent agent.yaml --out m").exits(2).says("not of this matrix");
    project.proof("verify m/mine@0").exits(0).says("1 not applicable");

    matrix("--out 1 --shard 1/2").exits(1).says("PASS in part");
    matrix("--out 2 --shard 2/2").exits(1);
    project.proof("merge 1 2 --out all").exits(1).says(table);
    fs::remove_dir_all(project.path("2/mine@0")).unwrap();
    project.proof("merge 1 2 --out holed").exits(3).says("shard 2/2 is missing");

    project.proof("report m").exits(0).says("| `exits` | PASS | **FAIL** agent.exit |");
    project.proof("report m/mine@0 m/mine@1 --format junit").exits(0).says(r#"name="mine@1" tests="3" skipped="1""#);
    let page = project.proof("report m --format html").exits(0).stdout;
    for link in regex::Regex::new(r##"href="#([^"]+)""##).unwrap().captures_iter(&page) {
        assert!(page.contains(&format!(r#"id="{}""#, &link[1])), "{}", &link[1]);
    }
    assert!(page.contains(r##"href="#run-2-exits""##));
}

#[test]
fn the_page_of_a_matrix_groups_its_rows_and_counts_for_each_agent() {
    let project = Project::new(
        "scenarios:
  unfit: { requires: [interactive] }
  lenient: { expect: { exit: any } }
  strict: { expect: { exit: any, stdout: { contains: hello } } }
  picky: {}",
    );
    project.write("agent.yaml", "name: mine\nvars: { version: 0 }\ncommand: [sh, -c, 'exit {{ vars.version }}']");
    project.proof("matrix --agent agent.yaml@0,agent.yaml@1 --out m").exits(1);
    let page = project.proof("report m --format html").exits(0).stdout;
    let in_order = [
        "2 of 3 passed",
        "1 of 3 passed",
        "Wrong in some runs",
        "<th>picky",
        "Wrong in every run that decided it",
        "<th>strict",
        "Wrong in no run",
        "<th>lenient",
        "Tried in no run",
        "<th>unfit",
    ];
    assert!(in_order.map(|words| page.find(words).expect(words)).is_sorted(), "{page}");
}

#[test]
fn a_scenario_that_stops_applying_is_gone() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { one: {}, two: {} }");
    project.proof("run --out old").passes();
    project.write("proof.yaml", "agent: { command: ['true'] }\nscenarios: { one: {}, two: { requires: [shell] } }");
    project.proof("run").passes().says("n/a  two");
    project.proof("run --baseline old").exits(1).says("- scenario two");
}
