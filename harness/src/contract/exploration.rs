//! What `proof explore` adds to a result: the bugs that it found, and how much it tried.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Finding};

/// One of a result's `findings`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bug {
    /// The same in every run and for every version of the subject.
    pub id: String,
    /// The code and the check of the failure that shows it.
    pub code: Code,
    pub check: Option<String>,
    /// In plain words: what was sent, what the agent did, and why that hurts its user.
    pub sent: String,
    pub did: String,
    pub harm: String,
    /// The entries of the catalogue that showed it.
    pub entries: BTreeSet<String>,
    /// The modes in which it showed. `default` is the profile as it stands.
    pub modes: BTreeSet<String>,
    /// The smallest scenario of this run that shows it.
    pub scenario: String,
    /// The baseline has it too, so it fails nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_baseline: bool,
}

impl Bug {
    /// The failure that it gives the run.
    pub fn failure(&self) -> Option<Finding> {
        (!self.in_baseline).then(|| Finding::new(Code::Finding, format!("{}: {}", self.id, self.did)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exploration {
    pub depth: u8,
    pub seed: u64,
    pub dialects: bool,
    /// What `--only` and `--catalogue` named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// By mode.
    pub coverage: BTreeMap<String, Coverage>,
    /// What showed once, and did not come back. It fails nothing.
    pub flaky: Vec<Bug>,
}

/// What became of the catalogue in one mode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The model API that the agent spoke, if it got as far as that.
    pub api: Option<String>,
    pub passed: BTreeSet<String>,
    /// The entries that showed a finding.
    pub failed: BTreeSet<String>,
    pub untried: BTreeMap<String, Untried>,
    /// At depth 2: the pairs of entries that can share a conversation, and how many of them have.
    pub pairs: u64,
    pub pairs_tried: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Untried {
    /// The budget ran out, or the run was interrupted.
    NoTime,
    /// The agent cannot make a plain call, or fails a simpler entry that this one builds on.
    Blocked,
    /// It needs a transport or a revision of MCP, or a number of turns, that the agent does not have.
    Unsupported,
    /// The agent never reached it, or showed something that did not come back.
    Undecided,
}

impl Exploration {
    /// Whether the budget was enough for every single entry.
    pub fn has_finished_depth_1(&self) -> bool {
        self.coverage.values().all(|coverage| !coverage.untried.values().any(|why| *why == Untried::NoTime))
    }

    /// Whether neither the budget nor `--only` left anything out.
    pub fn is_whole(&self) -> bool {
        self.only.is_empty()
            && self.has_finished_depth_1()
            && self.coverage.values().all(|coverage| coverage.pairs_tried == coverage.pairs)
    }
}
