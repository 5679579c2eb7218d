//! Findings in a gate: baselines, shards, `verify`, reports, `matrix` and the Action.

use proof::contract::{RunResult, Untried, Verdict};
use serde_json::{Value, json};

use crate::archives::forge;
use crate::support::*;

const PROFILE: &str = r#"
vars: { version: sound }
command: [/usr/bin/python3, "{{ home }}/agent.py"]
files: { ~/agent.py: { copy: lossy_agent.py } }
env: { FLAWS: "{{ vars.version }}" }
"#;

/// With two shards, `two-texts` and `three-texts` are in different ones.
const CATALOGUE: &str = r#"
two-texts:
  about: A result has <b>two</b> texts | and so on.
  group: parts
  scenario:
    steps:
      - call:
          tool: notes.read_note
          result: { content: [{ type: text, text: honey shelf }, { type: text, text: mead shelf }] }
three-texts:
  about: A result has <b>three</b> texts.
  group: parts
  scenario:
    steps:
      - call:
          tool: notes.read_note
          result: { content: [{ type: text, text: lovage }, { type: text, text: sumac }, { type: text, text: tansy }] }
error:
  about: A tool fails.
  scenario:
    steps:
      - call: { tool: notes.read_note, result: { isError: true, content: [{ type: text, text: cellar flooded }] } }
"#;

/// What the flaw `parts` gives.
const LOST_PART: &str = "text-lost.parts";

fn project() -> Project {
    let project = Project::new("agent: { command: [/bin/true] }\nscenarios: { it: {} }\n");
    project.write("lossy.yaml", PROFILE);
    project.write("few.yaml", CATALOGUE);
    project
}

/// Keeps the evidence in `../NAME`.
fn explore(project: &Project, name: &str, flaws: &str, options: &str) -> Ran {
    project.proof(&format!(
        "explore --agent lossy.yaml --catalogue few.yaml --set version={flaws} --out ../{name} {LOCAL} {options}"
    ))
}

fn result(project: &Project, name: &str) -> Value {
    project.json(&format!("../{name}/result.json"))
}

fn codes(project: &Project, name: &str) -> Vec<Value> {
    items(&result(project, name)["failures"]).iter().map(|failure| failure["code"].clone()).collect()
}

fn predicate(project: &Project, name: &str) -> Value {
    project.json(&format!("../{name}/statement.json"))["predicate"].take()
}

#[test]
fn a_bump_fails_on_a_new_finding_and_shows_those_that_are_fixed() {
    let project = project();
    explore(&project, "old", "parts", "").exits(1).says(LOST_PART);
    explore(&project, "same", "parts", "--baseline ../old").passes().says(&format!("known {LOST_PART}"));
    assert_eq!(predicate(&project, "same")["warnedTests"], json!([LOST_PART]));
    assert_eq!(predicate(&project, "same")["failedTests"], json!([]));

    // A list of other topics leaves the gate on findings as it is.
    explore(&project, "new", "errors", "--baseline ../old --fail-on package").exits(1).says("FIXED").says("REGRESSION");
    assert_eq!(codes(&project, "new"), ["finding"]);
    project.proof("compare ../old ../new").exits(1).says("1 regression, 1 finding fixed");
    project.proof("compare ../old ../new --fail-on none").exits(0);
    explore(&project, "waived", "errors", "--baseline ../old --fail-on none").passes().says("found ");
    for name in ["same", "new", "waived"] {
        project.proof(&format!("verify ../{name}")).exits(0).says("1 finding");
    }
}

#[test]
fn a_finding_is_fixed_only_if_all_that_showed_it_was_tried_again() {
    let project = project();
    explore(&project, "old", "parts", "").exits(1);
    let undecided = format!("shows a fix: {LOST_PART}");
    explore(&project, "part", "sound", "--baseline ../old --only two-texts")
        .passes()
        .says(&undecided)
        .never_says("FIXED");
    project.proof("compare ../old ../part").exits(1).says("now left out");
    explore(&project, "hidden", "parts-crash", "--baseline ../old").exits(1).says(&undecided).never_says("FIXED");
    explore(&project, "dead", "dead", "--baseline ../old")
        .exits(1)
        .says(&undecided)
        .says("error, in the mode default, now untried as a simpler entry failed");
}

#[test]
fn a_new_host_or_tool_is_a_regression_beside_a_known_finding() {
    let project = project();
    explore(&project, "old", "stats", "").exits(1);
    explore(&project, "same", "stats", "--baseline ../old").passes();
    explore(&project, "new", "stats-phone-shell", "--baseline ../old").exits(1).says("known host-tried");
    let comparison = project.json("../new/comparison.json");
    let worse = items(&comparison["changes"]).iter().filter(|change| change["regression"] == true);
    assert_eq!(worse.map(|change| &change["what"]).collect::<Vec<_>>(), ["errors.test", "shell"]);
}

#[test]
fn a_gate_does_not_pass_on_an_unfinished_run_or_one_of_another_kind() {
    let project = project();
    explore(&project, "old", "sound", "").passes();
    explore(&project, "late", "sound", "--baseline ../old --budget 1ms --fail-on none").exits(1);
    assert_eq!(codes(&project, "late"), ["timeout"]);
    // As the budget leaves a run without a baseline, which is no failure there.
    forge(&project, "../old", |result| {
        let coverage = result.exploration.as_mut().unwrap().coverage.get_mut("default").unwrap();
        coverage.passed.remove("error");
        coverage.untried.insert("error".to_owned(), Untried::NoTime);
    });
    project.proof("verify forged").exits(0).says("time ran out");
    for old in ["../old", "forged"] {
        project.proof(&format!("compare {old} forged --fail-on none")).exits(1).says("must not pass on less");
    }

    project.proof("run --out ../plain").passes();
    for command in [
        "compare ../old ../plain",
        "compare ../plain ../old",
        "run --baseline ../old",
        "report ../old --baseline ../plain",
    ] {
        project.proof(command).exits(2).says("cannot be compared");
    }
    explore(&project, "refused", "sound", "--baseline ../plain").exits(2).says("cannot be compared");
    project.proof("merge ../old ../plain --out ../mixed").exits(2).says("explore --shard");
}

#[test]
fn shards_merge_to_the_findings_and_coverage_of_a_whole_run() {
    let project = project();
    explore(&project, "whole", "parts", "").exits(1);
    for index in [1, 2] {
        explore(&project, &format!("bad-{index}"), "parts", &format!("--shard {index}/2")).exits(1);
        explore(&project, &format!("good-{index}"), "sound", &format!("--shard {index}/2 --baseline ../whole"))
            .passes()
            .never_says("FIXED");
    }
    project.proof("merge ../bad-2 ../bad-1 --out ../bad").exits(1).says(LOST_PART);
    let (merged, whole) = (result(&project, "bad"), result(&project, "whole"));
    assert_eq!(merged["exploration"]["coverage"], whole["exploration"]["coverage"]);
    assert_eq!(merged["findings"][0]["entries"], json!(["three-texts", "two-texts"]));
    assert_eq!(codes(&project, "bad"), ["finding"]);
    assert_eq!(predicate(&project, "bad")["failedTests"], json!([LOST_PART]));
    assert_eq!(predicate(&project, "bad")["passedTests"], json!(["default/error", "default/plain"]));

    project.proof("merge ../good-1 ../good-2 --out ../good").passes().says("1 fixed");
    project.proof("report ../good").says("**fixed**");
    project.proof("merge ../good-1 --out ../half").exits(3).says("shard 2/2 is missing");
    project.proof("merge ../good-1 ../good-1 --out ../twice").exits(3).says("more than once");
    project.proof("compare ../whole ../half --fail-on none").exits(1);
    explore(&project, "ungated", "sound", "--shard 2/2").passes();
    project.proof("merge ../good-1 ../ungated --out ../unlike").exits(3).says("baseline");
    for name in ["bad", "good", "half", "twice", "unlike"] {
        project.proof(&format!("verify ../{name}")).exits(0);
    }
}

#[test]
fn verify_notices_findings_that_were_edited_away() {
    let project = project();
    explore(&project, "e", "parts-stats", "").exits(1);
    let refuses = |edit: fn(&mut RunResult), words: &str| {
        forge(&project, "../e", |result| {
            result.failures.clear();
            result.status = Verdict::Pass;
            edit(result);
        });
        project.proof("verify forged").exits(1).says(words);
    };
    refuses(|_| {}, "findings and failures disagree");
    refuses(|result| result.findings = Some(Vec::new()), "no finding has it");
    refuses(
        |result| result.findings.iter_mut().flatten().for_each(|bug| bug.in_baseline = true),
        "whether the baseline has",
    );
    refuses(|result| result.findings.as_mut().unwrap()[0].scenario = "none".to_owned(), "does not show");
    refuses(
        |result| {
            result.findings = Some(Vec::new());
            let coverage = result.exploration.as_mut().unwrap().coverage.get_mut("default").unwrap();
            coverage.passed.append(&mut coverage.failed);
        },
        "wrong about the plain conversation",
    );
    refuses(
        |result| {
            (result.findings, result.exploration, result.complete) = (Some(vec![]), Some(Default::default()), true)
        },
        "without a plain conversation",
    );
}

#[test]
fn reports_tell_of_findings_and_not_of_the_scenarios_that_led_to_them() {
    let project = project();
    explore(&project, "old", "parts", "").exits(1);
    explore(&project, "new", "parts-errors", "--baseline ../old").exits(1);
    let report = |format: &str| project.proof(&format!("report ../new --format {format}")).exits(0).stdout;
    let (page, markdown, junit) = (report("html"), report("markdown"), report("junit"));
    for text in [&page, &markdown, &junit] {
        assert!(text.contains("A tool fails.") && text.contains("1 passed, 3 failed, 0 untried"), "{text}");
        assert!(!text.contains("<b>t") && !text.contains("honey shelf") && !text.contains(".pack"), "{text}");
    }
    assert!(markdown.contains("2 findings, 1 of them in the baseline"), "{markdown}");
    assert!(markdown.find(": found").unwrap() < markdown.find(": known").unwrap(), "{markdown}");
    assert_eq!(page.matches(r#"class="FAIL""#).count(), 1);
    assert_eq!(["<testcase ", "<failure ", "<skipped"].map(|tag| junit.matches(tag).count()), [3, 1, 1], "{junit}");
}

/// The agent knows only the server `notes`: it overlooks a second one, and crashes if that is the only one.
#[test]
fn an_entry_that_fails_in_another_way_by_itself_is_found_and_not_flaky() {
    let project = project();
    project.proof(&format!("explore --agent lossy.yaml --only argument-named-self --only two-texts {LOCAL}")).exits(1);
    let result = project.latest();
    assert_eq!(result["findings"][0]["id"], "run-ends.argument-named-self");
    assert!(items(&result["exploration"]["flaky"]).is_empty(), "{result}");
}

#[test]
fn a_matrix_explores_each_version_and_holds_it_to_its_baseline() {
    let project = project();
    let matrix = |rest: &str| project.proof(&format!("matrix --explore --catalogue few.yaml {LOCAL} {rest}"));
    matrix("--agent lossy.yaml@parts --out ../old").exits(1);
    let ran =
        matrix("--agent lossy.yaml@parts,lossy.yaml@sound,lossy.yaml@crash --baseline ../old --out ../new").exits(1);
    let row = |id: &str| ran.stdout.lines().rfind(|line| line.starts_with(id)).unwrap().split_whitespace().skip(1);
    assert_eq!(Vec::from_iter(row(LOST_PART)), ["known", "absent", "undecided"]);
    assert_eq!(Vec::from_iter(row("run-ends.parts")), ["undecided", "absent", "found"]);
    project.proof("report ../new").says("| Finding |").says("**found**");
    project.proof("report ../new --format html").says("Findings by run");
    matrix("--agent direct --baseline ../old --out ../other").exits(2).says("none is its baseline");
    project.proof("matrix --agent direct --depth 2 --out ../other").exits(2).says("--explore");
}

#[test]
fn the_action_explores_and_fails_the_job_only_on_a_new_finding() {
    let project = project();
    explore(&project, "main", "parts", "").exits(1);
    let gate = |flaws: &str| {
        let inputs = "EXPLORE=true AGENT=lossy.yaml CATALOGUE=few.yaml BUDGET=100s BASELINE=../main";
        crate::action::gate(&project, &format!("{inputs} VARS=version={flaws}"))
    };
    gate("parts").0.ends_with("exit 0");
    let (ran, summary) = gate("errors");
    ran.ends_with("exit 1");
    assert!(summary.contains("A tool fails.") && summary.contains("**fixed**"), "{summary}");
}
