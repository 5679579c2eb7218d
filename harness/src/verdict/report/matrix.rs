//! Several runs side by side: a row for each scenario or finding, and a column for each run.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use serde::Serialize;

use super::{counted, inline, run_label, subject};
use crate::contract::{Code, RunResult, ScenarioResult, Verdict};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::findings::Explored;

/// The row of each run's own verdict, which no scenario can be named.
const WHOLE_RUN: &str = "(run)";

#[derive(Serialize)]
pub struct Matrix {
    /// What the rows are: `Scenario`, or `Finding` if any run is an exploration.
    pub heading: &'static str,
    pub labels: Vec<String>,
    /// For each run, as in `21 of 24 passed`.
    pub counts: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub about: Option<String>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Serialize)]
pub struct Cell {
    /// `PASS`, `FAIL`, `known`, `n/a` or `not run`. For a finding: `found`, `known`, `flaky`, `absent` or `undecided`.
    pub outcome: String,
    /// The first failure, or else the first known one.
    pub code: Option<Code>,
}

impl std::fmt::Display for Cell {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.outcome)?;
        self.code.iter().try_for_each(|code| write!(formatter, " {code}"))
    }
}

impl Cell {
    fn plain(outcome: &str) -> Self {
        Self { outcome: outcome.to_owned(), code: None }
    }

    pub fn is_bad(&self) -> bool {
        self.outcome == "FAIL" || self.outcome == "found"
    }

    /// What one of `all` says of a finding that one of them has.
    fn of_finding(id: &str, run: Explored, all: &[Explored]) -> Self {
        let is_ruled_out = |other: &Explored| {
            other.bug(id).is_none_or(|bug| match other.sighting(bug) {
                old if subject(other.result) == subject(run.result) => run.has_fixed(&old, &other.sightings()),
                old => !old.needs_several_entries && run.has_passed_entries_of(bug),
            })
        };
        Self::plain(match run.bug(id) {
            Some(bug) if bug.in_baseline => "known",
            Some(_) => "found",
            None if run.is_flaky(id) => "flaky",
            None if all.iter().all(is_ruled_out) => "absent",
            None => "undecided",
        })
    }

    fn of_scenario(scenario: &ScenarioResult) -> Self {
        let is_known = scenario.status == Verdict::Pass && !scenario.known_failures.is_empty();
        Self {
            outcome: if is_known { "known".to_owned() } else { scenario.status.to_string() },
            code: scenario.failures.first().or(scenario.known_failures.first()).map(|failure| failure.code),
        }
    }

    fn of_run(result: &RunResult) -> Self {
        let part = if result.complete || result.status == Verdict::Fail { "" } else { " in part" };
        Self { outcome: format!("{}{part}", result.status), code: result.failures.first().map(|failure| failure.code) }
    }
}

impl Matrix {
    pub fn new(runs: &[Bundle]) -> Self {
        let mut names: IndexSet<&String> = IndexSet::new();
        let mut columns: Vec<HashMap<&str, Cell>> = Vec::new();
        let explorations: Vec<Explored> = runs.iter().filter_map(|run| Explored::of(&run.result)).collect();
        let ids: BTreeSet<&String> = explorations.iter().flat_map(|run| run.bugs).map(|bug| &bug.id).collect();
        names.extend(ids.iter().copied());
        for Bundle { result, .. } in runs {
            if let Some(run) = Explored::of(result) {
                let cells = ids.iter().map(|id| (id.as_str(), Cell::of_finding(id, run, &explorations)));
                columns.push(cells.chain([(WHOLE_RUN, Cell::of_run(result))]).collect());
                continue;
            }
            let played = result.scenarios.iter().map(|scenario| (scenario.name.as_str(), Cell::of_scenario(scenario)));
            let unfit = result.not_applicable.iter().map(|scenario| (scenario.name.as_str(), Cell::plain("n/a")));
            let mut column: HashMap<&str, Cell> = played.chain(unfit).collect();
            column.insert(WHOLE_RUN, Cell::of_run(result));
            names.extend(&result.suite.scenarios);
            columns.push(column);
        }
        names.extend(runs.iter().flat_map(|run| &run.result.not_applicable).map(|scenario| &scenario.name));
        let names = names.into_iter().map(String::as_str).chain([WHOLE_RUN]);
        let row = |name: &str| Row {
            name: name.to_owned(),
            about: runs.iter().find_map(|run| about(&run.result, name)),
            cells: columns.iter().map(|column| column.get(name).cloned().unwrap_or(Cell::plain("not run"))).collect(),
        };
        let is_shown = |name: &&str| columns.iter().any(|column| column.contains_key(name));
        let heading = if explorations.is_empty() { "Scenario" } else { "Finding" };
        Self {
            heading,
            labels: labels(runs),
            counts: runs.iter().map(|run| count(&run.result)).collect(),
            rows: names.filter(is_shown).map(row).collect(),
        }
    }

    /// The rows under their titles, with those that tell the runs apart first.
    pub fn groups(&self) -> Vec<(&'static str, Vec<&Row>)> {
        let title = |row: &Row| {
            let played: Vec<&Cell> =
                row.cells.iter().filter(|cell| !["n/a", "not run"].contains(&&*cell.outcome)).collect();
            let is_faulty = |cell: &&&Cell| cell.is_bad() || cell.outcome == "known";
            match played.iter().filter(is_faulty).count() {
                _ if row.name == WHOLE_RUN => "Verdict",
                0 => "Wrong in no run",
                faulty if faulty == played.len() => "Wrong in every run that tried it",
                _ => "Wrong in some runs",
            }
        };
        let titles = ["Wrong in some runs", "Wrong in every run that tried it", "Wrong in no run", "Verdict"];
        let groups = titles.map(|own| (own, self.rows.iter().filter(|row| title(row) == own).collect::<Vec<_>>()));
        groups.into_iter().filter(|(_, rows)| !rows.is_empty()).collect()
    }

    /// For the terminal.
    pub fn text(&self) -> String {
        let mut lines =
            vec![[String::new()].into_iter().chain(self.labels.iter().map(|label| inline(label))).collect()];
        for row in &self.rows {
            lines
                .push([inline(&row.name)].into_iter().chain(row.cells.iter().map(Cell::to_string)).collect::<Vec<_>>());
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..=self.labels.len()).map(width).collect();
        let padded = |line: &Vec<String>| {
            let cells: String = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            format!("{}\n", cells.trim_end())
        };
        lines.iter().map(padded).collect()
    }
}

/// What the scenario of this name requires, or what was sent for the finding.
fn about(result: &RunResult, name: &str) -> Option<String> {
    match Explored::of(result) {
        Some(explored) => explored.bug(name).map(|bug| bug.sent.clone()),
        None => result.scenarios.iter().find(|scenario| scenario.name == name)?.about.clone(),
    }
}

fn count(result: &RunResult) -> String {
    let passed = result.scenarios.iter().filter(|scenario| scenario.status == Verdict::Pass).count();
    match Explored::of(result) {
        Some(explored) => counted(explored.bugs.len(), "finding"),
        None => format!("{passed} of {} passed", result.scenarios.len()),
    }
}

/// Each run's agent and version if that tells the runs apart, and otherwise its folder.
fn labels(runs: &[Bundle]) -> Vec<String> {
    let labels: Vec<String> = runs.iter().map(|run| run_label(&run.result)).collect();
    if BTreeSet::from_iter(&labels).len() == runs.len() {
        labels
    } else {
        runs.iter().map(|run| run.folder.display().to_string()).collect()
    }
}
