//! Runs for a pull request or a job summary. Every list is bounded, as those refuse a long text.

use super::exploration::{self, Item, Mode};
use super::matrix::{Cell, Matrix, Row};
use super::vetting::{self, ServerTable, ToolRow};
use super::{comparison, cut, departures, duration, identity, inline, scenario_list, summary, tally};
use crate::contract::{Attempt, Change, Comparison, Finding, NotApplicable, RunResult, ScenarioResult, Verdict};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::findings::Explored;
use crate::verdict::snapshot::Departures;

const MAX_ROWS: usize = 100;
const MAX_SECTIONS: usize = 20;
const MAX_ITEMS: usize = 8;
const MAX_IN_A_LINE: usize = 5;
const MAX_SPAN_CHARS: usize = 300;
const MAX_DIFF_CHARS: usize = 40_000;

/// A run of backticks that is longer than any in the text.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Text that no renderer takes for markup, a link, a mention or the end of a table's cell.
fn code(text: &str) -> String {
    // Renderers disagree on an escaped `|` in a code span, and some let a tag in one through.
    let text = cut(&inline(text).replace('|', "\\u{7c}").replace('<', "\\u{3c}"), MAX_SPAN_CHARS);
    let (fence, pad) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    if text.trim().is_empty() { String::new() } else { format!("{fence}{pad}{text}{pad}{fence}") }
}

/// Shows `max` items in their own order, the urgent ones by preference, and puts the number of others in `rest`.
fn bounded<T>(items: &[T], max: usize, is_urgent: fn(&T) -> bool, show: impl Fn(&T) -> String, rest: &str) -> String {
    let mut chosen: Vec<usize> = (0..items.len()).collect();
    chosen.sort_by_key(|index| !is_urgent(&items[*index]));
    chosen.truncate(max);
    chosen.sort_unstable();
    let mut text: String = chosen.into_iter().map(|index| show(&items[index])).collect();
    if items.len() > max {
        text += &rest.replace("{}", &(items.len() - max).to_string());
    }
    text
}

fn in_a_line<T>(items: &[T], is_urgent: fn(&T) -> bool, show: impl Fn(&T) -> String) -> String {
    let text = bounded(items, MAX_IN_A_LINE, is_urgent, |item| show(item) + ", ", "and {} more");
    text.trim_end_matches(", ").to_owned()
}

fn list<C: std::fmt::Display>(label: &str, findings: &[Finding<C>]) -> String {
    let item = |finding: &Finding<C>| {
        let extras = [
            ("check", finding.check.clone()),
            ("at", finding.at.as_ref().map(ToString::to_string)),
            ("help:", finding.help.clone()),
            ("reason:", finding.reason.clone()),
        ];
        let extras: String =
            extras.into_iter().filter_map(|(label, text)| Some(format!("\n  - {label} {}", code(&text?)))).collect();
        format!("- {label}**{}** {}{extras}\n", finding.code, code(&finding.message))
    };
    bounded(findings, MAX_ITEMS, |_| true, item, "- and {} more in result.json\n")
}

fn has_failed(scenario: &ScenarioResult) -> bool {
    scenario.status == Verdict::Fail
}

fn scenario_table(result: &RunResult) -> String {
    let row = |scenario: &ScenarioResult| {
        let attempt = |attempt: &Attempt| match attempt.tolerated {
            true => format!("{} ({})", code(&attempt.to_string()), attempt.standing()),
            false => code(&attempt.to_string()),
        };
        let attempts = in_a_line(&scenario.network.attempts, |attempt| !attempt.tolerated, attempt);
        format!(
            "| {} | {} | {} | {} | {} |\n",
            code(&scenario.name),
            scenario.status,
            tally(scenario.checks.iter()).unwrap_or("not recorded".to_owned()),
            duration(scenario),
            if attempts.is_empty() { "none" } else { &attempts }
        )
    };
    let rows = bounded(&result.scenarios, MAX_ROWS, has_failed, row, "| and {} more | | | | |\n");
    format!("| Scenario | Verdict | Checks | Time | Network attempts |\n|---|---|---|---|---|\n{rows}")
}

fn remarks(scenario: &ScenarioResult) -> String {
    let exposed: Vec<_> = scenario.files.iter().filter(|file| file.holds_prompt).collect();
    let files = in_a_line(&exposed, |_| true, |file| code(&format!("{} (mode {})", file.path, file.mode)));
    let residue = if files.is_empty() { files } else { format!("- the prompt was left in {files}\n") };
    [list("", &scenario.failures), list("known: ", &scenario.known_failures), list("note: ", &scenario.notes), residue]
        .concat()
}

/// A section for each scenario of which there is something to say.
fn sections(result: &RunResult, max: usize) -> String {
    let all = result.scenarios.iter().map(|scenario| (scenario, remarks(scenario)));
    let all: Vec<_> = all.filter(|(_, remarks)| !remarks.is_empty()).collect();
    let section = |(scenario, remarks): &(&ScenarioResult, String)| {
        let about = scenario.about.as_ref().map(|about| format!("Required: {}\n\n", code(about))).unwrap_or_default();
        format!("\n### {}: {}\n\n{about}{remarks}", code(&scenario.name), scenario.status)
    };
    let rest = "\nThe findings of {} more scenarios are in result.json.\n";
    let mut text = bounded(&all, max, |(scenario, _)| has_failed(scenario), section, rest);
    if !result.not_applicable.is_empty() {
        let item = |unfit: &NotApplicable| format!("- {}: {}\n", code(&unfit.name), code(&unfit.reason));
        let items = bounded(&result.not_applicable, MAX_ITEMS, |_| true, item, "- and {} more\n");
        text += &format!("\n### Not applicable\n\n{items}");
    }
    text
}

fn names<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    in_a_line(&Vec::from_iter(names), |_| true, |name| code(name.as_ref()))
}

/// Each finding in plain words, and then what was and was not tried.
fn of_exploration(explored: Explored, max: usize) -> String {
    let section = |Item { standing, excuse, bug }: &Item| {
        let excuse = excuse.map(|excuse| format!(" ({excuse})")).unwrap_or_default();
        let words = [("Sent", &bug.sent), ("Seen", &bug.did), ("Harm", &bug.harm)];
        let words: String = words.iter().map(|(label, text)| format!("- **{label}:** {}\n", code(text))).collect();
        let (entries, modes, evidence) = (names(&bug.entries), names(&bug.modes), code(&bug.scenario));
        format!(
            "\n### {}: {standing}{excuse}\n\n{words}- Entries: {entries}. Modes: {modes}. Evidence: {evidence}\n",
            code(&bug.id)
        )
    };
    let rest = "\n{} more findings are in result.json.\n";
    let findings = bounded(&exploration::items(explored), max, |item| item.excuse.is_none(), section, rest);
    let item = |mode: &Mode| {
        let untried = mode.untried.iter().map(|(why, entries)| format!("  - untried {why}: {}\n", names(entries)));
        format!("- {} ({}): {}\n{}", code(mode.name), code(mode.api), mode.tally, untried.collect::<String>())
    };
    let modes = bounded(&exploration::modes(explored), MAX_SECTIONS, |_| true, item, "- and {} more modes\n");
    let tables: String = vetting::tables(explored).iter().map(tool_table).collect();
    format!("{tables}{findings}\n### Coverage\n\n{modes}")
}

fn tool_table(ServerTable { title, headings, rows, remarks }: &ServerTable) -> String {
    let row = |row: &ToolRow| format!("| {} |\n", row.cells.each_ref().map(|cell| code(cell)).join(" | "));
    let rows = bounded(rows, MAX_ROWS, |row| row.has_finding, row, "| and {} more |\n");
    let remarks = bounded(remarks, MAX_SECTIONS, |_| true, |remark| format!("- {}\n", code(remark)), "- and {} more\n");
    format!(
        "\n### {}\n\n| {} |\n|{}\n{rows}\n{remarks}",
        code(title),
        headings.join(" | "),
        "---|".repeat(headings.len())
    )
}

/// A finding has a section, so it is not listed again.
fn run_failures(result: &RunResult) -> String {
    list("", &Explored::of(result).map_or_else(|| result.failures.clone(), |explored| explored.other_failures()))
}

fn snapshot_diff(changes: &Departures) -> String {
    let diff = cut(departures::diff(changes, |_, text| text).trim_end(), MAX_DIFF_CHARS);
    let fence = fence(&diff, 3);
    if diff.is_empty() { diff } else { format!("\n### Against the snapshot\n\n{fence}diff\n{diff}\n{fence}\n") }
}

/// Only the run itself knows `departures`, as they hold content.
pub fn render(result: &RunResult, baseline: Option<&Comparison>, departures: Option<&Departures>) -> String {
    let mut text = format!("## proof: {}\n\n{}\n\n{}\n", result.status, code(&summary(result)), run_failures(result));
    text += &match Explored::of(result) {
        Some(explored) => of_exploration(explored, 2 * MAX_SECTIONS),
        None => scenario_table(result) + &sections(result, MAX_SECTIONS),
    };
    text.extend(departures.map(snapshot_diff));
    text.extend(baseline.map(|baseline| format!("\n{}", of_comparison(baseline))));
    let row = |(label, value): &(String, String)| format!("| {} | {} |\n", code(label), code(value));
    text + "\n| Run | |\n|---|---|\n" + &bounded(&identity(result), MAX_ROWS, |_| true, row, "| and {} more | |\n")
}

pub fn of_matrix(runs: &[Bundle]) -> String {
    let matrix = Matrix::new(runs);
    let labels: String = matrix.labels.iter().map(|label| format!(" {} |", code(label))).collect();
    let row = |row: &Row| {
        let cell = |cell: &Cell| {
            let emphasis = if cell.outcome.fails_the_run() { "**" } else { "" };
            let code = cell.code.map(|code| format!(" {code}")).unwrap_or_default();
            format!(" {emphasis}{}{emphasis}{code} |", cell.outcome)
        };
        format!("| {} |{}\n", code(&row.name), row.cells.iter().map(cell).collect::<String>())
    };
    let has_failure = |row: &Row| row.cells.iter().any(|cell| cell.outcome.fails_the_run());
    let rows = bounded(&matrix.rows, MAX_ROWS, has_failure, row, "| and {} more |\n");
    let mut text = format!("| {} |{labels}\n|---|{}\n{rows}", matrix.heading, "---|".repeat(runs.len()));
    for (Bundle { result, .. }, label) in runs.iter().zip(&matrix.labels) {
        text += &format!("\n## {}: {}\n\n{}\n", code(label), result.status, code(&summary(result)));
        let failures = run_failures(result);
        if !failures.is_empty() {
            text += &format!("\n{failures}");
        }
        let max = (4 * MAX_SECTIONS / runs.len()).min(MAX_SECTIONS);
        text += &Explored::of(result).map_or_else(|| sections(result, max), |explored| of_exploration(explored, max));
    }
    text
}

pub fn of_comparison(found: &Comparison) -> String {
    let mut text = format!("**Comparison: {}**\n\n", comparison::conclusion(found));
    let note = |caveat: &String| format!("Note: {}\n\n", code(caveat));
    text += &bounded(&comparison::notes(found), MAX_ITEMS, |_| true, note, "There are {} more notes.\n\n");
    if !found.changes.is_empty() {
        text += "| | Change | What | Scenarios |\n|---|---|---|---|\n";
    }
    let row = |change: &Change| {
        let mark = if change.regression {
            "**regression**"
        } else if change.is_fix() {
            "**fixed**"
        } else {
            ""
        };
        let (what, scenarios) = (code(&change.description()), code(&scenario_list(&change.scenarios)));
        format!("| {mark} | {} {} | {what} | {scenarios} |\n", change.topic, change.direction)
    };
    text + &bounded(
        &found.changes,
        MAX_ROWS,
        |change| change.regression || change.is_fix(),
        row,
        "| | and {} more | | |\n",
    )
}
