//! Several runs side by side: a row for each scenario, and a column for each run.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use serde::Serialize;

use super::inline;
use crate::contract::{Code, RunResult, ScenarioResult, Verdict};
use crate::verdict::evidence::bundle::Bundle;

/// The row of each run's own verdict, which no scenario can be named.
const WHOLE_RUN: &str = "(run)";

#[derive(Serialize)]
pub struct Matrix {
    pub labels: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub scenario: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Serialize)]
pub struct Cell {
    /// `PASS`, `FAIL`, `known`, `n/a` or `not run`.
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
        let (mut names, mut columns) = (IndexSet::new(), Vec::new());
        for Bundle { result, .. } in runs {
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
            scenario: name.to_owned(),
            cells: columns.iter().map(|column| column.get(name).cloned().unwrap_or(Cell::plain("not run"))).collect(),
        };
        let is_shown = |name: &&str| columns.iter().any(|column| column.contains_key(name));
        Self { labels: labels(runs), rows: names.filter(is_shown).map(row).collect() }
    }

    /// For the terminal.
    pub fn text(&self) -> String {
        let mut lines =
            vec![[String::new()].into_iter().chain(self.labels.iter().map(|label| inline(label))).collect()];
        for row in &self.rows {
            lines.push(
                [inline(&row.scenario)].into_iter().chain(row.cells.iter().map(Cell::to_string)).collect::<Vec<_>>(),
            );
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

/// Each run's agent and version if that tells the runs apart, and otherwise its folder.
fn labels(runs: &[Bundle]) -> Vec<String> {
    let label = |Bundle { result, .. }: &Bundle| {
        let version = result.vars.get("version").map(|version| format!("@{version}"));
        format!("{}{}", result.suite.agent.as_ref().unwrap_or(&result.suite.name), version.unwrap_or_default())
    };
    let labels: Vec<String> = runs.iter().map(label).collect();
    if BTreeSet::from_iter(&labels).len() == runs.len() {
        labels
    } else {
        runs.iter().map(|run| run.folder.display().to_string()).collect()
    }
}
