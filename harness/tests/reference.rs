//! The pages in `docs/reference` are made from the product, and their examples run.
//! `PROOF_WRITE_REFERENCE=1 cargo test reference::` writes them anew.

mod keys;

use std::fs;

use proof::contract::{Code, MODEL_QUIRKS, NoteCode, OAUTH_QUIRKS, SERVER_QUIRKS};
use serde_json::Value;

use crate::docs::files;
use crate::support::*;

const WRITE: &str = "PROOF_WRITE_REFERENCE";

#[track_caller]
fn hold_page(name: &str, text: &str) {
    let path = repository("docs/reference").join(name);
    let page = format!("<!-- Generated from the source by `{WRITE}=1 cargo test reference::`. -->\n\n{text}");
    if std::env::var_os(WRITE).is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "{name} is stale; run `{WRITE}=1 cargo test reference::`");
}

fn table<const COLUMNS: usize>(head: [&str; COLUMNS], rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let line = |cells: [String; COLUMNS]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let body: String = rows.into_iter().map(line).collect();
    format!("{}{}|\n{body}", line(head.map(str::to_owned)), "|---".repeat(COLUMNS))
}

#[track_caller]
fn description(schema: &Value, of: &str) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    assert!(!text.is_empty(), "`{of}` has no description; give it a doc comment");
    text.replace('\n', " ")
}

/// The alternatives that a schema lists.
fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

/// Each word that a schema allows, with its meaning.
fn words(schema: &Value) -> Vec<[String; 2]> {
    // That is where schemars puts the variants that have no comment.
    assert!(schema["enum"].is_null(), "{} have no description; give each a doc comment", schema["enum"]);
    let own = schema["const"].as_str().map(|word| [format!("`{word}`"), description(schema, word)]);
    own.into_iter().chain(variants(schema).flat_map(words)).collect()
}

fn suite_schema() -> Value {
    serde_json::from_str(&Project::empty().proof("schema suite").exits(0).stdout).unwrap()
}

#[test]
fn the_page_of_keys_describes_each_with_an_example() {
    hold_page("keys.md", &keys::page(&suite_schema()));
}

#[test]
fn a_gap_in_the_schema_is_named() {
    for (pointer, complaint) in [
        ("/definitions/Network/properties/tolerate/description", "`network.tolerate` has no description"),
        ("/definitions/Step/oneOf/0/properties/call/examples", "`steps.call` has no example"),
        ("/definitions/Place/oneOf/0/description", "`model` has no description"),
    ] {
        let mut schema = suite_schema();
        schema.pointer_mut(pointer).unwrap().take();
        let panic = std::panic::catch_unwind(|| keys::page(&schema)).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().starts_with(complaint), "{complaint}");
    }
}

#[test]
fn the_page_of_codes_explains_each() {
    let failures = table(["Code", "What happened"], words(schemars::schema_for!(Code).as_value()));
    let notes = table(["Code", "What happened"], words(schemars::schema_for!(NoteCode).as_value()));
    let page = format!(
        "# Codes

Each failure and each note has a code, which the terminal, the reports and `result.json` show.

## Failures

A scenario can declare a code in `known_failure`, unless it is `check.not-evaluated` or begins with `harness.`. A code that
begins with `harness.` means that proof itself could not do its work, and makes the exit code 3.

{failures}
## Notes

A note is worth knowing, and fails nothing.

{notes}"
    );
    hold_page("codes.md", &page);
}

#[test]
fn the_page_of_quirks_explains_each() {
    let row = |name, kind: &str, scope, about: &str| [format!("`{name}`"), kind.to_owned(), scope, about.to_owned()];
    let model = MODEL_QUIRKS.iter().map(|own| row(own.name, own.legality.name(), own.api_names(), own.about));
    let server = SERVER_QUIRKS.iter().map(|own| row(own.name, own.legality.name(), own.needs(), own.about));
    let sign_in = OAUTH_QUIRKS.iter().map(|own| row(own.name, own.kind.name(), own.topic.to_owned(), own.about));
    let page = format!(
        "# Quirks

A quirk is a named way in which a real provider or server differs from the plainest one. `proof list` shows them too.

| Kind | Meaning |
|---|---|
| LEGAL | The official API or specification allows it, so every correct client must cope |
| DIALECT | Only some providers or servers do it |
| SETBACK | After a sign-in, the access is lost or falls short |
| FAULT | The sign-in is not safe, so the client must not complete it |

## The model

`provider: {{ quirks: [crlf] }}` applies a quirk to every answer, and `quirks` beside a step's key to that step's answers.

{}
## A scripted server

These go on a server with `builtin: scripted`, as in `quirks: [notifications]`.

{}
## A sign-in

These go under a server's `oauth`, as in `oauth: {{ quirks: [issuer-path] }}`. A server can have one quirk of each topic.

{}",
        table(["Quirk", "Kind", "APIs", "What happens"], model),
        table(["Quirk", "Kind", "Needs", "What the server does"], server),
        table(["Quirk", "Kind", "Topic", "What happens"], sign_in),
    );
    hold_page("quirks.md", &page);
}

#[test]
fn the_examples_pass_and_the_sketches_are_valid() {
    let project = Project::empty();
    project.shell(&format!("cp -r '{}'/* .", repository("scenarios/reference").display()));
    for (path, text) in files("scenarios/reference", "yaml") {
        let suite = path.strip_prefix(repository("scenarios/reference")).unwrap().to_str().unwrap();
        if suite.starts_with("sketches/") {
            project.proof(&format!("check {suite}")).exits(0).never_says("warning");
        } else {
            let accept = if text.contains("\nsnapshot:") { "--accept" } else { "" };
            project.proof(&format!("run {suite} {accept}")).passes().never_says("warning");
            assert!(project.latest()["not_applicable"].as_array().is_none_or(Vec::is_empty), "{suite}");
        }
    }
}
