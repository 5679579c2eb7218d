//! The manual is held to the product: its examples run, and its names, links and commands exist.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use regex::Regex;

use crate::archives::misfits;
use crate::support::*;

pub fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(repository(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let chosen = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    let files: Vec<_> = chosen.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty(), "no .{extension} in {folder}");
    files
}

fn pages() -> Vec<(PathBuf, String)> {
    [files("docs", "md"), files("README.md", "md")].concat()
}

pub fn found(pattern: &str, text: &str) -> Vec<String> {
    // Compiling one takes far longer than a search, and a clone would have to learn its states anew.
    static COMPILED: Mutex<BTreeMap<String, Regex>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap();
    let regex = compiled.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).unwrap());
    regex.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// What GitHub puts after `#` in a link to this heading.
pub fn anchor(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || "-_".contains(*character);
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}

/// A block of YAML or Python names its file in its first line.
fn file_name(block: &str) -> &str {
    block.lines().next().unwrap().strip_prefix("# ").unwrap()
}

/// Saves the files of one section of the README and runs its commands. A comment gives the verdict of a run.
fn follow_walkthrough(heading: &str) -> Project {
    let (project, readme) = (Project::empty(), files("README.md", "md").remove(0).1);
    let section = found(&format!(r"(?s)\n## {heading}\n(.*?)\n## "), &readme).remove(0);
    for block in found(r"(?s)```(.*?)```", &section) {
        match block.split_once('\n').unwrap() {
            ("yaml", file) => project.write(file_name(file), file),
            (_, commands) => commands.lines().for_each(|line| {
                let ran = project.proof(line.strip_prefix("proof ").unwrap());
                match line.split_once("# ") {
                    Some((_, verdict)) => ran.exits(i32::from(verdict == "FAIL")).ends_with(verdict),
                    None => ran.exits(0),
                };
            }),
        }
    }
    project
}

#[test]
fn walkthrough_checks_an_installed_agent() {
    let report = follow_walkthrough("Check an agent").read("report.html");
    assert!(report.contains("network.carried") && report.contains("ingest"));
}

#[test]
fn walkthrough_tests_an_installed_server() {
    assert_eq!(follow_walkthrough("Test an MCP server").latest()["scenarios"][2]["name"], "converts-a-time");
}

#[test]
fn walkthrough_gates_an_installed_bump() {
    assert!(follow_walkthrough("Gate a bump").latest()["failures"].to_string().contains("snapshot.changed"));
}

#[test]
fn every_example_suite_passes_and_fits_the_editors_schema() {
    let (mut suites, read) = (Vec::new(), |path: PathBuf| proof::host::suite::read_as_json(&path).unwrap());
    for (_, page) in files("docs", "md") {
        let (project, blocks) = (Project::empty(), found(r"(?s)```(?:yaml|python)\n(.*?)```", &page));
        blocks.iter().for_each(|block| project.write(file_name(block), block));
        for suite in blocks.iter().filter(|block| block.contains("\nscenarios:")).map(|block| file_name(block)) {
            project.proof(&format!("run {suite}")).passes();
            suites.push(read(project.path(suite)));
        }
    }
    assert!(suites.len() >= 4);
    let built_in = files("scenarios", "yaml").into_iter().map(|(path, _)| path);
    suites.extend(built_in.filter(|path| path.ends_with("proof.yaml")).map(read));
    suites.extend(files("scenarios/reference", "yaml").into_iter().map(|(path, _)| read(path)));
    assert_eq!(misfits("suite", suites), "");
    assert_ne!(misfits("suite", vec![serde_json::json!({ "scenarios": { "it": { "promt": "x" } } })]), "");
}

#[test]
fn every_command_parses_and_every_link_leads_somewhere() {
    let project = Project::empty();
    for (path, page) in pages() {
        for command in found(r"(?m)^proof ([^#\n]*)", &found(r"(?s)```sh\n(.*?)```", &page).concat()) {
            project.proof(&format!("{} --help", command.split(" -- ").next().unwrap())).exits(0);
        }
        for link in found(r"\]\(([^):]+)\)", &page) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let headings = found(r"(?m)^#+ (.*)", &fs::read_to_string(&target).unwrap_or_default());
            let has_heading = heading.is_empty() || headings.iter().any(|own| anchor(own) == heading);
            assert!(target.exists() && has_heading, "{link} in {path:?}");
        }
    }
}

#[test]
fn every_guarantee_names_a_real_test() {
    let tests: String = files("harness/tests", "rs").into_iter().map(|(_, text)| text).collect();
    let promises = files("docs/guarantees.md", "md").remove(0).1.split("## Limits").next().unwrap().to_owned();
    for name in found(r"`([a-z]+(?:_[a-z0-9]+)+)`", &promises) {
        assert!(tests.contains(&format!("fn {name}(")), "{name}");
    }
    for suite in found(r"`(cases/\S+)`", &promises) {
        assert!(repository("harness/tests").join(&suite).exists(), "{suite}");
    }
}
