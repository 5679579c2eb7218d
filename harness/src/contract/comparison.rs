//! `comparison.json`: what changed against a baseline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Finding};

const MAX_NAMED_REGRESSIONS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub regression: bool,
    /// A digest of what the baseline is a run of: its suite, vars, engine, image and packages. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The topics that counted. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fail_on: Option<String>,
    /// Why the two sides are not like for like, if they are not.
    pub caveats: Vec<String>,
    pub changes: Vec<Change>,
    /// The ids of the baseline's findings that the new run has neither shown nor ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undecided_findings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub topic: Topic,
    pub direction: Direction,
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Empty when the change belongs to the run as a whole.
    pub scenarios: Vec<String>,
    pub regression: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Verdict,
    Failure,
    Finding,
    Check,
    Scenario,
    Host,
    Carried,
    Request,
    Tool,
    Schema,
    Surface,
    Endpoint,
    Program,
    File,
    Package,
    Image,
    Var,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Added,
    Removed,
    Changed,
}

impl Comparison {
    /// Adds a change, or only its scenarios if it is there already.
    fn add(&mut self, change: Change) {
        let is_same = |other: &&mut Change| {
            (other.topic, &other.what, &other.old, &other.new, other.direction)
                == (change.topic, &change.what, &change.old, &change.new, change.direction)
        };
        self.regression |= change.regression;
        match self.changes.iter_mut().find(is_same) {
            Some(known) => {
                known.regression |= change.regression;
                known.scenarios.extend(change.scenarios);
            }
            None => self.changes.push(change),
        }
    }

    /// Takes in another shard's comparison with the same baseline.
    pub fn absorb(&mut self, other: Self) {
        other.changes.into_iter().for_each(|change| self.add(change));
        let new: Vec<String> = other.caveats.into_iter().filter(|caveat| !self.caveats.contains(caveat)).collect();
        self.caveats.extend(new);
    }

    /// The failure that a regression gives the run. A new finding has one of its own.
    pub fn failure(&self) -> Option<Finding> {
        let counts = |change: &&Change| {
            change.regression && (change.topic, change.direction) != (Topic::Finding, Direction::Added)
        };
        let worse: Vec<String> = self.changes.iter().filter(counts).map(Change::summary).collect();
        let (named, others) = worse.split_at(worse.len().min(MAX_NAMED_REGRESSIONS));
        let more = if others.is_empty() { String::new() } else { format!("; and {} more", others.len()) };
        let message = format!("worse than the baseline: {}{more}", named.join("; "));
        (!worse.is_empty()).then(|| Finding::new(Code::Regression, message))
    }
}

impl Change {
    pub fn is_fix(&self) -> bool {
        (self.topic, self.direction) == (Topic::Finding, Direction::Removed)
    }

    /// What changed, with its values.
    pub fn description(&self) -> String {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => format!("{}: {old} -> {new}", self.what),
            (Some(value), None) | (None, Some(value)) => format!("{} {value}", self.what),
            (None, None) => self.what.clone(),
        }
    }

    fn summary(&self) -> String {
        format!("{} {} {}", self.topic, self.direction, self.description())
    }
}

display_as_serialized!(Topic, Direction);
