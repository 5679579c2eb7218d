//! A run as JUnit XML.

use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::matrix::Matrix;
use super::{identity, inline, printable};
use crate::contract::{Finding, RunResult};
use crate::verdict::evidence::bundle::Bundle;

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
    if !result.failures.is_empty() {
        suite.add_test_case(case("(run)", &result.failures));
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
        let mut status = TestCaseStatus::skipped();
        status.set_message(inline(&unfit.reason));
        let mut case = TestCase::new(inline(&unfit.name), status);
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}
