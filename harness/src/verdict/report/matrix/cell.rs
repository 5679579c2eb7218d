//! What one run says of one row of a matrix.

use std::fmt::{self, Display, Formatter};

use serde::{Serialize, Serializer};

use crate::contract::{Code, RunResult, ScenarioResult, Verdict};
use crate::verdict::findings::Explored;
use crate::verdict::report::subject;

#[derive(Clone, Copy, Serialize)]
pub struct Cell {
    pub outcome: CellOutcome,
    /// The first failure, or else the first known one.
    pub code: Option<Code>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellOutcome {
    Pass,
    /// Of a run that played only some of its suite.
    PassInPart,
    Fail,
    /// A failure that the suite declares, or a finding that the baseline has.
    Known,
    NotApplicable,
    NotRun,
    Found,
    Flaky,
    /// The finding's entries were tried, and it did not show.
    Absent,
    /// The finding's entries were not tried, or failed in another way.
    Undecided,
}

impl CellOutcome {
    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::Fail | Self::Found)
    }

    pub fn is_wrong(self) -> bool {
        self.fails_the_run() || self == Self::Known
    }

    pub fn is_right(self) -> bool {
        matches!(self, Self::Pass | Self::PassInPart | Self::Absent)
    }
}

impl Display for CellOutcome {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Pass => "PASS",
            Self::PassInPart => "PASS in part",
            Self::Fail => "FAIL",
            Self::Known => "known",
            Self::NotApplicable => "n/a",
            Self::NotRun => "not run",
            Self::Found => "found",
            Self::Flaky => "flaky",
            Self::Absent => "absent",
            Self::Undecided => "undecided",
        })
    }
}

impl Serialize for CellOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Display for Cell {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.outcome.fmt(formatter)?;
        self.code.iter().try_for_each(|code| write!(formatter, " {code}"))
    }
}

impl Cell {
    pub fn plain(outcome: CellOutcome) -> Self {
        Self { outcome, code: None }
    }

    /// What one of `all` says of a finding that one of them has.
    pub fn of_finding(id: &str, run: Explored, all: &[Explored]) -> Self {
        let is_ruled_out = |other: &Explored| {
            other.bug(id).is_none_or(|bug| match other.sighting(bug) {
                old if subject(other.result) == subject(run.result) => run.has_fixed(&old, &other.sightings()),
                old => !old.needs_several_entries && run.has_passed_entries_of(bug),
            })
        };
        Self::plain(match run.bug(id) {
            Some(bug) if bug.in_baseline => CellOutcome::Known,
            Some(_) => CellOutcome::Found,
            None if run.is_flaky(id) => CellOutcome::Flaky,
            None if all.iter().all(is_ruled_out) => CellOutcome::Absent,
            None => CellOutcome::Undecided,
        })
    }

    pub fn of_scenario(scenario: &ScenarioResult) -> Self {
        let outcome = match scenario.status {
            Verdict::Fail => CellOutcome::Fail,
            Verdict::Pass if scenario.known_failures.is_empty() => CellOutcome::Pass,
            Verdict::Pass => CellOutcome::Known,
        };
        let first_failure = scenario.failures.first().or(scenario.known_failures.first());
        Self { outcome, code: first_failure.map(|failure| failure.code) }
    }

    pub fn of_run(result: &RunResult) -> Self {
        let outcome = match result.status {
            Verdict::Fail => CellOutcome::Fail,
            Verdict::Pass if result.complete => CellOutcome::Pass,
            Verdict::Pass => CellOutcome::PassInPart,
        };
        Self { outcome, code: result.failures.first().map(|failure| failure.code) }
    }
}
