//! `proof explore`, on an agent that has one flaw or some harmless habits. `fixtures/flawed_verdicts.yaml` lists them.

use std::collections::HashSet;

use nix::sys::signal::Signal;
use proof::host::explore::catalogue::Catalogue;
use proof::host::explore::pack::can_follow;
use proof::host::suite::read_as_json;
use serde_json::Value;

use crate::support::*;

const FLAWED: &str = "explore --agent flawed.yaml --budget 10m";

fn verdicts(section: &str) -> impl Iterator<Item = (String, Value)> {
    let all = read_as_json(&repository("harness/tests/fixtures/flawed_verdicts.yaml")).unwrap();
    all[section].as_object().unwrap().clone().into_iter()
}

fn found(project: &Project) -> Vec<String> {
    items(&project.latest()["findings"]).iter().map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
}

fn options(case: &Value) -> String {
    let only = case["only"].as_str().map(|only| format!("--only {}", only.replace(' ', ","))).unwrap_or_default();
    format!("--set api={} {only}", case["api"].as_str().unwrap_or("chat"))
}

/// From a folder that is neither the agent's nor the saved suite's.
fn assert_saved_suite_tells_them_apart(project: &Project, id: &str) {
    project.shell("mkdir -p ../third; cd ../third; ! proof run ../bugs.yaml --budget 5m").says(id).ends_with("FAIL");
    project.shell("cd ../third; proof run ../bugs.yaml --budget 5m --set flaw=").ends_with("PASS");
}

fn assert_each_flaw_is_one_finding(section: &str) {
    let (project, mut wrong) = (Project::new(""), Vec::new());
    for (flaw, case) in verdicts(section) {
        let ran = project.proof(&format!("{FLAWED} --set flaw={flaw} {} --save ../bugs.yaml", options(&case)));
        let id = case["finds"].as_str().unwrap();
        if found(&project) != [id] || ran.code != Some(1) {
            wrong.push(format!("{flaw}: wanted {id}, found {:?}", found(&project)));
        } else if case["saved"] == true {
            assert_saved_suite_tells_them_apart(&project, id);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

macro_rules! for_each_family {
    ($($name:ident: $family:literal),*) => {
        mod a_flaw_is_one_finding {$(
            #[test]
            fn $name() {
                super::assert_each_flaw_is_one_finding($family);
            }
        )*}
    };
}

for_each_family!(
    plain: "plain",
    broken_answers: "broken-answers",
    results: "results",
    names_and_values: "names-and-values",
    answers: "answers",
    servers: "servers",
    length: "length",
    wire: "wire"
);

#[test]
fn harmless_habits_are_no_finding() {
    let project = Project::new("");
    project.write("unlimited.yaml", project.read("flawed.yaml").replace("max_turns: 50", ""));
    for (_, case) in verdicts("habits") {
        let profile = if case["declares_turns"] == false { "unlimited.yaml" } else { "flawed.yaml" };
        let habits = case["habits"].as_str().unwrap();
        project
            .proof(&format!("explore --agent {profile} --budget 10m --set 'habits={habits}' {}", options(&case)))
            .passes();
        let exploration = &project.latest()["exploration"];
        let passed = items(&exploration["coverage"]["default"]["passed"]).len() as u64;
        assert!(passed >= case["passes"].as_u64().unwrap() && items(&exploration["flaky"]).is_empty(), "{exploration}");
    }
}

#[test]
fn a_window_on_the_history_is_found_without_a_declared_limit() {
    let project = Project::new("");
    project.write("flawed.yaml", project.read("flawed.yaml").replace("max_turns: 50", ""));
    project.proof(&format!("{FLAWED} --set flaw=forgets-old-turns --only long-conversation")).exits(1);
    assert_eq!(found(&project), ["call-lost.long-conversation"]);
}

#[test]
fn a_saved_scenario_keeps_its_mode() {
    let project = Project::new("");
    let modes = "modes: { thinking: { env: { API: messages } } }\n";
    project.write("flawed.yaml", project.read("flawed.yaml") + modes);
    project
        .proof(&format!("{FLAWED} --set flaw=drops-reasoning --only reasoning-before-a-call --save ../bugs.yaml"))
        .exits(1);
    assert_eq!(project.latest()["findings"][0]["modes"], serde_json::json!(["thinking"]));
    assert_saved_suite_tells_them_apart(&project, "invalid-request");
}

#[test]
fn an_earlier_saved_suite_is_put_aside() {
    let project = Project::new("");
    project.proof(&format!("{FLAWED} --set flaw=drops-reasoning --set api=messages --only reasoning --save bugs.yaml"));
    let earlier = project.read("bugs.yaml");
    project.proof(&format!("{FLAWED} --only plain --save bugs.yaml")).passes().says("bugs.yaml.1");
    assert!(earlier.contains("invalid-request") && project.read("bugs.yaml.1") == earlier);
}

#[test]
fn trying_nothing_is_no_pass() {
    let project = Project::new("");
    project.proof(&format!("{FLAWED} --only cached-usage")).exits(1).says("none of the chosen entries applies");
    project.write("dead.yaml", "command: [sh, -c, exit 1]");
    project.proof("explore --agent dead.yaml --out before").exits(1).says("never asked the model");
    project.proof("explore --agent dead.yaml --baseline before").exits(1).says("nothing else was tried");
    project.write("empty.yaml", "{}");
    project.proof(&format!("{FLAWED} --catalogue empty.yaml")).exits(2).says("it has no entries");
}

#[test]
fn direct_has_no_finding() {
    let project = Project::empty();
    project.proof("explore --agent direct --dialects --budget 10m").passes();
    let result = project.latest();
    assert_eq!(result["complete"], true);
    assert!(items(&result["exploration"]["coverage"]["default"]["passed"]).len() >= 150);
    project.proof("verify .proof/latest").exits(0);
}

/// Each seed gets few entries, so that their pairs are reached however slow the machine is.
#[test]
fn direct_has_no_finding_in_pairs() {
    let groups = ["several-parts", "tool-error", "awkward-text", "parallel-calls", "empty-values", "references"];
    let faults = ["limit-inside-a-value", "error-after-a-text", "proxy-error-page", "notifications", "fragments"];
    let project = Project::empty();
    for seed in 0..10 {
        let only = format!("{},{}", groups[seed % groups.len()], faults[seed % faults.len()]);
        project.proof(&format!("explore --agent direct --depth 2 --seed {seed} --only {only} --budget 1m")).passes();
        assert!(project.latest()["exploration"]["coverage"]["default"]["pairs_tried"].as_u64().unwrap() > 0);
    }
}

#[test]
fn the_catalogue_is_large_and_sound() {
    let catalogue = Catalogue::read(&[]).unwrap();
    assert!(catalogue.0.len() >= 150);
    let tools = |id: usize| -> HashSet<&String> {
        let offers = catalogue[id].servers().filter_map(|(_, server)| server["offers"].as_object());
        offers.flat_map(|tools| tools.keys()).collect()
    };
    let mut servers = HashSet::new();
    for (id, entry) in catalogue.0.iter().enumerate() {
        assert!(entry.about.trim().ends_with('.') && entry.about.split(' ').count() > 5, "{}", entry.name);
        assert!(entry.servers().all(|(name, _)| servers.insert(name)), "{} has another's server", entry.name);
        for other in (0..catalogue.0.len()).filter(|other| *other != id) {
            let is_apart = tools(id).is_disjoint(&tools(other)) || !can_follow(&catalogue, &[id], other, usize::MAX);
            assert!(is_apart, "{} and {} have a tool of the same name", entry.name, catalogue[other].name);
        }
    }
    // Entries of one's own are all loaded before anything runs.
    let files = std::fs::read_dir(repository("scenarios/catalogue")).unwrap().flatten();
    let mut files: Vec<String> = files.map(|file| format!("--catalogue '{}'", file.path().display())).collect();
    files.sort();
    Project::new("").proof(&format!("{FLAWED} --only plain {}", files[1..].join(" "))).passes();
}

#[test]
fn an_interruption_keeps_what_was_found() {
    let project = Project::new("");
    let mut proof = project.start(&format!("{FLAWED} --set flaw=drops-property-descriptions --save ../bugs.yaml"));
    let mut output = std::io::BufReader::new(proof.stdout.take().unwrap());
    let mut headline = String::new();
    std::io::BufRead::read_line(&mut output, &mut headline).unwrap();
    assert!(headline.starts_with("found property-description-lost"), "{headline}");
    signal(proof.id(), Signal::SIGINT);
    finish(proof).exits(3);
    assert_eq!(found(&project), ["property-description-lost"]);
    assert_eq!(project.latest()["complete"], false);
    assert_saved_suite_tells_them_apart(&project, "property-description-lost");
}

#[test]
fn what_the_budget_leaves_out_is_untried() {
    let project = Project::new("");
    project.proof("explore --agent flawed.yaml --unpacked --jobs 1 --budget 3s").says("incomplete: time ran out");
    let result = project.latest();
    let untried = result["exploration"]["coverage"]["default"]["untried"].as_object().unwrap();
    assert!(result["complete"] == false && untried.values().any(|why| why == "no_time"), "{result}");
    assert!(found(&project).is_empty());
}

#[test]
fn explores_on_docker() {
    let project = Project::new("");
    project.proof(&format!("{FLAWED} {DOCKER} --set flaw=drops-links --only link,two-texts")).exits(1);
    assert_eq!(found(&project), ["link-lost"]);
    project.proof("verify .proof/latest").exits(0);
}
