//! A run as JUnit XML.

use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::exploration::{self, Item};
use super::matrix::Matrix;
use super::{identity, inline, printable};
use crate::contract::{Finding, RunResult};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::findings::Explored;

fn lines<'a, C: Display + 'a>(findings: impl IntoIterator<Item = &'a Finding<C>>) -> String {
    let line = |finding: &Finding<C>| {
        let extras = [
            finding.check.as_ref().map(|id| format!("check {id}")),
            finding.at.as_ref().map(|at| format!("at {at}")),
            finding.help.clone(),
            finding.reason.clone(),
        ];
        format!(
            "{}: {}\n{}",
            finding.code,
            finding.message,
            extras.into_iter().flatten().map(|extra| format!("  {extra}\n")).collect::<String>()
        )
    };
    printable(&findings.into_iter().map(line).collect::<String>())
}

fn case(name: &str, failures: &[Finding]) -> TestCase {
    let Some(first) = failures.first() else { return TestCase::new(inline(name), TestCaseStatus::success()) };
    let is_proofs = failures.iter().any(|failure| failure.code.is_harness());
    let mut status =
        TestCaseStatus::non_success(if is_proofs { NonSuccessKind::Error } else { NonSuccessKind::Failure });
    status.set_type(first.code.to_string()).set_message(inline(&first.message)).set_description(lines(failures));
    TestCase::new(inline(name), status)
}

fn skipped(name: &str, reason: &str) -> TestCase {
    let mut status = TestCaseStatus::skipped();
    status.set_message(inline(reason));
    TestCase::new(inline(name), status)
}

fn finding_case(Item { standing, excuse, bug }: &Item) -> TestCase {
    let [entries, modes] = [&bug.entries, &bug.modes].map(|names| Vec::from_iter(names.clone()).join(", "));
    let story = printable(&format!(
        "sent: {}\nseen: {}\nharm: {}\nentries: {entries}\nmodes: {modes}\nevidence: {}\n",
        bug.sent, bug.did, bug.harm, bug.scenario
    ));
    let mut status = match excuse {
        Some(_) => TestCaseStatus::skipped(),
        None => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let message = excuse.map_or(bug.did.clone(), |excuse| format!("{standing}: {}; {excuse}", bug.did));
    status.set_type(bug.code.to_string()).set_message(inline(&message)).set_description(story);
    TestCase::new(inline(&bug.id), status)
}

/// A case for each finding, each fix and each mode. The scenarios have none, as many are meant to fail.
fn exploration_cases(explored: Explored) -> Vec<TestCase> {
    let mut cases: Vec<TestCase> = exploration::items(explored).iter().map(finding_case).collect();
    let passed = |name: &str, output: String| {
        let mut case = case(name, &[]);
        case.set_system_out(inline(&output));
        case
    };
    let fixed = explored.exploration.baseline.iter().flat_map(|gate| explored.fixed(gate));
    cases.extend(fixed.map(|old| passed(&old.id, format!("fixed: {}", old.did))));
    for mode in exploration::modes(explored) {
        cases.push(passed(&format!("(coverage of {})", mode.name), format!("{}: {}", mode.api, mode.tally)));
        for (why, entries) in &mode.untried {
            cases.push(skipped(&format!("(untried in {} {why})", mode.name), &entries.join(", ")));
        }
    }
    cases
}

/// A test suite for each run.
pub fn render(runs: &[Bundle]) -> Result<String> {
    let names = match runs {
        [only] => vec![only.result.suite.name.clone()],
        _ => Matrix::new(runs).labels,
    };
    let time = runs.iter().map(|run| Duration::from_millis(run.result.duration_ms)).sum();
    let suites = runs.iter().zip(names).map(|(run, name)| suite(&run.result, &inline(&name)));
    Ok(Report::new("proof").set_time(time).add_test_suites(suites).to_string()?)
}

fn suite(result: &RunResult, name: &str) -> TestSuite {
    let mut suite = TestSuite::new(name);
    let properties = identity(result).into_iter().chain([("complete".to_owned(), result.complete.to_string())]);
    suite.set_time(Duration::from_millis(result.duration_ms));
    suite.add_properties(properties.map(|(label, value)| (inline(&label), inline(&value))));
    // Without a case of its own, a failed build would show as no failure at all.
    let explored = Explored::of(result);
    let failures = explored.map_or_else(|| result.failures.clone(), |explored| explored.other_failures());
    if !failures.is_empty() {
        suite.add_test_case(case("(run)", &failures));
    }
    if let Some(explored) = explored {
        for mut case in exploration_cases(explored) {
            case.set_classname(name);
            suite.add_test_case(case);
        }
        return suite;
    }
    for scenario in &result.scenarios {
        let mut case = case(&scenario.name, &scenario.failures);
        case.set_classname(name).set_time(Duration::from_millis(scenario.duration_ms));
        let checks = scenario.checks.iter();
        case.add_properties(checks.map(|check| (format!("check.{}", inline(&check.id)), check.outcome.to_string())));
        if !scenario.checks.is_empty() {
            case.set_assertions(scenario.checks.len());
        }
        let remarks = lines(&scenario.known_failures) + &lines(&scenario.notes);
        if !remarks.is_empty() {
            case.set_system_out(remarks);
        }
        suite.add_test_case(case);
    }
    for unfit in &result.not_applicable {
        let mut case = skipped(&unfit.name, &unfit.reason);
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}
