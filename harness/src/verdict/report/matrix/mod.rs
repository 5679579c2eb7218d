//! Several runs side by side: a row for each scenario or finding, and a column for each run.

mod cell;

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use serde::Serialize;

pub use self::cell::Cell;
use self::cell::CellOutcome;
use super::{counted, inline, run_label};
use crate::contract::RunResult;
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

#[derive(Clone, Copy, PartialEq)]
enum RowGroup {
    SometimesWrong,
    AlwaysWrong,
    NeverWrong,
    NeverTried,
    WholeRun,
}

const GROUP_TITLES: [(RowGroup, &str); 5] = [
    (RowGroup::SometimesWrong, "Wrong in some runs"),
    (RowGroup::AlwaysWrong, "Wrong in every run that decided it"),
    (RowGroup::NeverWrong, "Wrong in no run"),
    (RowGroup::NeverTried, "Tried in no run"),
    (RowGroup::WholeRun, "Verdict"),
];

impl Row {
    fn group(&self) -> RowGroup {
        let has = |is_so: fn(CellOutcome) -> bool| self.cells.iter().any(|cell| is_so(cell.outcome));
        match (has(CellOutcome::is_wrong), has(CellOutcome::is_right)) {
            _ if self.name == WHOLE_RUN => RowGroup::WholeRun,
            (true, true) => RowGroup::SometimesWrong,
            (true, false) => RowGroup::AlwaysWrong,
            (false, true) => RowGroup::NeverWrong,
            (false, false) => RowGroup::NeverTried,
        }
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
            let unfit = result
                .not_applicable
                .iter()
                .map(|scenario| (scenario.name.as_str(), Cell::plain(CellOutcome::NotApplicable)));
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
            cells: columns
                .iter()
                .map(|column| column.get(name).copied().unwrap_or(Cell::plain(CellOutcome::NotRun)))
                .collect(),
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
        let rows_of = |group| self.rows.iter().filter(|row| row.group() == group).collect::<Vec<_>>();
        let groups = GROUP_TITLES.map(|(group, title)| (title, rows_of(group)));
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
    if let Some(explored) = Explored::of(result) {
        return counted(explored.bugs.len(), "finding");
    }
    let with = |outcome| result.scenarios.iter().filter(|own| Cell::of_scenario(own).outcome == outcome).count();
    let known = with(CellOutcome::Known);
    let passed = format!("{} of {} passed", with(CellOutcome::Pass) + known, result.scenarios.len());
    if known == 0 { passed } else { format!("{passed}, {known} with a known failure") }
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
