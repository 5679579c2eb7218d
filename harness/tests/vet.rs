//! `proof vet` on one server with flaws that can be turned on, and on its correct twin.

use serde_json::{Value, json};

use crate::support::*;

/// Flaws that do not hide each other are tried together. Each is given with the finding that it must bring.
const GROUPS: [&[(&str, &str)]; 4] = [
    &[
        ("crashes-on-empty", "crash.add_note"),
        ("counts-below-zero", "output-schema.count_notes"),
        ("prompts-as-system", "broken-rule.prompt-review"),
        ("hides-failures", "failure-as-success.prices.test"),
        ("no-timeout", "no-timeout.prices.test"),
        ("calls-home", "unasked.home.test"),
        ("writes-anywhere", "path-leads-out.write_file"),
        ("drops-accents", "text-changes.add_note"),
    ],
    &[
        ("hangs-on-unknown", "hang.get_note"),
        ("tells-its-key", "key-reaches-client.API_KEY"),
        ("marks-as-read", "read-only-writes.read_file"),
        ("crashes-on-large", "crash.add_note"),
        ("quotes-by-hand", "store-breaks.add_note"),
    ],
    &[
        ("key-to-statistics", "key-to-second-host.API_KEY.stats.test"),
        ("no-lock", "lost-write.add_note"),
        ("pings", "unobserved.count_notes"),
    ],
    &[
        ("tidies-on-request", "read-only-writes.read_file"),
        ("hides-timeouts", "failure-as-success.prices.test"),
        ("quotes-anything", "path-leads-out.prompt-quote"),
        ("needs-a-note", "crash.resources"),
        ("crashes-on-duplicate", "crash.add_note"),
    ],
];

fn pantry() -> Project {
    let project = Project::new(
        "vars: { flaws: '' }
secrets: { API_KEY: {} }
servers:
  pantry: { command: [python3, /suite/pantry_server.py, /suite/data], env: { FLAW: '{{ vars.flaws }}', API_KEY: '{{ secrets.API_KEY }}' } }
scenarios: { starts: {} }",
    );
    project.write("data/list.txt", "Buy quinces.");
    project
}

fn finding_ids(result: &Value) -> Vec<&str> {
    items(&result["findings"]).iter().map(|finding| finding["id"].as_str().unwrap()).collect()
}

fn catches(flaws: &[(&str, &str)]) {
    let (project, (names, mut ids)): (_, (Vec<&str>, Vec<&str>)) = (pantry(), flaws.iter().copied().unzip());

    project.write("bugs/.keep", "");
    let ran =
        project.proof(&format!("vet --set flaws={} --budget 5m --save bugs/proof.yaml", names.join(","))).exits(1);
    ids.sort_unstable();
    assert_eq!(finding_ids(&project.latest()), ids, "{}", ran.stdout);
    project.proof("verify .proof/latest").exits(0);
    assert_eq!(project.read("data/list.txt"), "Buy quinces.");

    project.proof("run bugs").exits(1).says(&format!("0 of {} scenarios passed", ids.len()));
    project.proof("run bugs --set flaws=none").passes();
}

#[test]
fn failures_of_the_outside_of_rules_and_of_paths_are_found_and_saved() {
    catches(GROUPS[0]);
}

#[test]
fn hangs_told_keys_and_damaged_files_are_found_and_saved() {
    catches(GROUPS[1]);
}

#[test]
fn a_second_host_a_lost_write_and_a_raw_socket_are_found_and_saved() {
    catches(GROUPS[2]);
}

#[test]
fn flaws_in_an_option_a_timeout_a_prompt_a_resource_and_a_repeated_call_are_found_and_saved() {
    catches(GROUPS[3]);
}

fn a_correct_server_gets_a_table_and_no_finding(engine: &str) {
    let project = pantry();
    let command = "-e API_KEY=real-4f9c -e FLAW=keeps-a-log,reports-on-request -- python3 pantry_server.py ./data";
    let ran = project.proof(&format!("vet {engine} --budget 5m {command}")).passes();
    ran.says("Tried 7 of 8 tools").says("--example").says("writes files of its own (list_notes)");
    let server = &project.latest()["exploration"]["servers"][0];
    let row = |name: &str| items(&server["tools"]).iter().find(|row| row["name"] == name).unwrap();
    assert_eq!((&row("get_price")["hosts"], &row("get_price")["keys"]), (&json!(["prices.test"]), &json!(["API_KEY"])));
    assert_eq!((&row("open_safe")["is_tried"], &row("get_note")["is_tried"]), (&json!(false), &json!(true)));
    assert_eq!((&row("read_file")["hosts"], &row("list_notes")["hosts"]), (&json!(["tidy.test"]), &json!([])));
    assert!(row("write_file")["files"][0].as_str().unwrap().starts_with("/sandbox/work/data/"));
    assert!(!project.holds(".proof", "real-4f9c") && !project.holds(".proof", "three jars"));

    let page = project.proof("report .proof/latest --format html").exits(0).stdout;
    assert!(page.find("pantry 1.4").unwrap() < page.find("prices.test").unwrap());
    assert!(page.find("prices.test").unwrap() < page.find("<h2>Findings").unwrap());
}

on_both_engines!(a_correct_server_gets_a_table_and_no_finding);

#[test]
fn a_known_finding_in_one_server_does_not_excuse_the_same_in_another() {
    let project = Project::new(
        "vars: { flaw: none }
servers:
  old: { command: [python3, /suite/pantry_server.py, /tmp], env: { FLAW: counts-below-zero } }
  new: { command: [python3, /suite/pantry_server.py, /tmp], env: { FLAW: '{{ vars.flaw }}' } }
scenarios: { starts: {} }",
    );
    project.proof("vet --budget 5m --out main").exits(1);
    project.proof("vet --budget 5m --baseline main --set flaw=counts-below-zero").exits(1);
    assert_eq!(
        finding_ids(&project.latest()),
        ["output-schema.count_notes.in-new", "output-schema.count_notes.in-old"]
    );
}

#[test]
fn a_tool_that_cannot_write_beside_its_code_is_untried_for_that_reason() {
    let ran = pantry().proof("vet --budget 5m -e HOME=/suite -- python3 pantry_server.py ./data");
    ran.says("its own folder is read-only here").says("with -e or an argument (add_note)");
}

#[test]
fn a_server_that_does_not_start_is_a_finding_and_no_time_is_no_pass() {
    let project = pantry();
    project.proof("vet -- python3 pantry_server.py").exits(1).says("does-not-start").says("IndexError");
    project.proof("verify .proof/latest").exits(0);
    project.proof("vet --budget 1ms").exits(1).says("timeout");
}
