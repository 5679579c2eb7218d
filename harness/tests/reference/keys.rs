//! Makes the page of keys from the suite's schema. It panics at a key that lacks a description or an example.

use indexmap::IndexMap;
use proof::host::hunt::yaml;
use proof::host::suite::read_as_json;
use serde_json::Value;

use super::{description, table, variants, words};
use crate::docs::{anchor, files, found};
use crate::support::repository;

const INTRODUCTION: &str = "# Keys of a suite

This page lists every key of a suite file. A profile holds the keys of [`agent`](#agent). An editor shows the same
sentences and examples if you give it the schema that `proof schema suite` prints.

`NAME` stands for a name that you choose. `steps` and `expect` are keys of a scenario, so `expect.exit` is short for
`scenarios.NAME.expect.exit`. A time is a number of seconds or has a unit, as in `500ms`, `90s`, `2m` or `1h`. One value can
stand for a list of one, and `null` deletes a key that is inherited.

The examples come from [a few small suites](../../scenarios/reference), which the tests run. Those in the folder `sketches`
would install something, need Docker or use an agent that is made up, so the tests only validate them with `proof check`.
";

/// A type that has keys or words of its own.
struct Section<'a> {
    schema: &'a Value,
    /// Where a suite can have it, such as `steps.call`. The shortest path is the heading.
    paths: Vec<String>,
}

impl Section<'_> {
    fn heading(&self) -> &str {
        self.paths.iter().min_by_key(|path| path.matches('.').count()).unwrap()
    }

    /// A sentence, if there are any. The steps of a conversation and of `parallel` go without saying.
    fn other_places(&self) -> String {
        let is_obvious =
            |path: &str| path.starts_with("conversations.NAME.steps.") || path.starts_with("steps.parallel.");
        let others = self.paths.iter().filter(|path| *path != self.heading() && !is_obvious(path));
        let others: Vec<_> = others.map(|path| format!("`{path}`")).collect();
        if others.is_empty() { String::new() } else { format!("This also applies to {}.\n\n", others.join(", ")) }
    }
}

pub fn page(root: &Value) -> String {
    let mut places = Vec::new();
    find_places(root, root, "", &mut places);
    let mut sections: IndexMap<&str, Section> = IndexMap::new();
    for (path, name) in &places {
        let section = sections.entry(name).or_insert(Section { schema: &root["definitions"][name], paths: Vec::new() });
        if !section.paths.contains(path) {
            section.paths.push(path.clone());
        }
    }
    sections.retain(|_, section| !keys(section.schema).is_empty() || !words(section.schema).is_empty());
    sections.sort_by_cached_key(|_, section| places.iter().position(|(path, _)| path == section.heading()));

    let mut page = format!("{INTRODUCTION}\n## The top level\n\n{}", table_of_keys(root, "", &sections));
    for (_, section) in sections.iter().filter(|(name, _)| !is_quirk(name)) {
        let heading = section.heading();
        let is_inner = heading.trim_end_matches(".NAME").contains('.');
        page += &format!("\n{} `{heading}`\n\n", if is_inner { "###" } else { "##" });
        page += &section.other_places();
        page += &match words(section.schema) {
            words if words.is_empty() => table_of_keys(section.schema, heading, &sections),
            words => table(["Value", "Meaning"], words),
        };
    }
    page + "\n## `agent.config` of `direct`\n\nThe built-in agent `direct` has these settings.\n\n" + &table_of_direct()
}

/// Quirks have a page of their own.
fn is_quirk(definition: &str) -> bool {
    definition.ends_with("Quirk")
}

/// Lists each path at which a suite can have one of the definitions, with that definition's name.
fn find_places(root: &Value, schema: &Value, path: &str, places: &mut Vec<(String, String)>) {
    let below = |key: &str| match path {
        "" | "scenarios.NAME" => key.to_owned(),
        _ => format!("{path}.{key}"),
    };
    if let Some(name) = definition(schema) {
        places.push((path.to_owned(), name.to_owned()));
        find_places(root, &root["definitions"][name], path, places);
    }
    for inner in variants(schema).chain(schema.get("items")) {
        find_places(root, inner, path, places);
    }
    for (key, member) in schema["properties"].as_object().into_iter().flatten() {
        find_places(root, member, &below(key), places);
    }
    if let Some(member) = schema.get("additionalProperties") {
        find_places(root, member, &below("NAME"), places);
    }
}

fn definition(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/definitions/")
}

/// Each variant of a step repeats the step's own keys without their schemas, so the step's own come last and win.
fn keys(schema: &Value) -> IndexMap<&String, &Value> {
    let mut all: IndexMap<_, _> = variants(schema).flat_map(keys).collect();
    for (key, member) in schema["properties"].as_object().into_iter().flatten() {
        all.shift_remove(key);
        all.insert(key, member);
    }
    all
}

fn table_of_keys(schema: &Value, path: &str, sections: &IndexMap<&str, Section>) -> String {
    let row = |(key, member): (&String, &Value)| {
        let full_name = format!("{path}.{key}");
        let name = match link(member, &full_name, sections) {
            Some(target) => format!("[`{key}`]({target})"),
            None => format!("`{key}`"),
        };
        let is_required = schema["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
        let meaning = description(member, &full_name) + if is_required { " This key is required." } else { "" };
        [name, meaning, example(key, &member["examples"][0], &full_name)]
    };
    table(["Key", "Meaning", "Example"], keys(schema).into_iter().map(row))
}

/// To the section that describes what a key holds.
fn link(member: &Value, path: &str, sections: &IndexMap<&str, Section>) -> Option<String> {
    match definition(member) {
        Some(name) if is_quirk(name) => Some("quirks.md".to_owned()),
        Some(name) => {
            // A short form such as that of `say` has no section, but its long form has one at the same path.
            let at_path = || sections.values().find(|section| section.heading() == path);
            sections.get(name).or_else(at_path).map(|section| format!("#{}", anchor(section.heading())))
        }
        None => {
            let members = ["items", "additionalProperties"].into_iter().filter_map(|keyword| member.get(keyword));
            variants(member).chain(members).find_map(|inner| link(inner, path, sections))
        }
    }
}

fn example(key: &str, value: &Value, path: &str) -> String {
    assert!(!value.is_null(), "`{path}` has no example; use it in a suite in scenarios/reference");
    format!("`{key}: {}`", yaml::flow(value))
}

/// To the schema, `config` is free-form. So its keys are described by the comments in the profile.
fn table_of_direct() -> String {
    let (path, profile) = files("scenarios/agents/direct", "yaml").remove(0);
    let defaults = read_as_json(&path).unwrap();
    let examples = read_as_json(&repository("scenarios/reference/direct.yaml")).unwrap();
    let row = |(key, default): (&String, &Value)| {
        let path = format!("agent.config.{key}");
        let meaning = found(&format!(r"\n  # (.*)\n  {key}:"), &profile).pop();
        let meaning = meaning.unwrap_or_else(|| panic!("`{path}` has no description; put a comment above it"));
        let example = example(key, &examples["agent"]["config"][key], &path);
        [format!("`{key}`"), format!("{meaning} The default is `{}`.", yaml::flow(default)), example]
    };
    table(["Key", "Meaning", "Example"], defaults["config"].as_object().unwrap().iter().map(row))
}
