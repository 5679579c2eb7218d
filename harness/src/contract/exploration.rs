//! What `proof explore` and `proof vet` add to a result: the bugs that it found, and how much it tried.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, VettedServer};

/// The entry that each mode and each shard plays first.
pub const PLAIN_ENTRY: &str = "plain";
/// The name of the profile as it stands.
pub const DEFAULT_MODE: &str = "default";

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
    /// The ids of the findings that no entry shows alone.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub of_several_entries: BTreeSet<String>,
    /// What `--baseline` held the findings to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Gate>,
    /// Only `proof merge` writes this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<Merger>,
    /// Only `proof vet` writes these. Its entries are what it tried on each tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<VettedServer>,
}

/// A baseline's findings, from which follows which are new, known and fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub findings: Vec<Sighting>,
    /// False with `--fail-on none`.
    pub fails_on_new: bool,
}

impl Gate {
    pub fn has(&self, id: &str) -> bool {
        self.findings.iter().any(|known| known.id == id)
    }
}

/// Where a finding showed, and so what must be tried again before it counts as fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    pub id: String,
    pub did: String,
    /// By mode.
    pub entries: BTreeMap<String, BTreeSet<String>>,
    pub needs_several_entries: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Merger {
    /// How many shards the catalogue was split into, and how many of them are not in this result.
    pub shards: usize,
    pub missing: usize,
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
    /// It needs MCP, a transport or a revision of it, or a number of turns, that the agent does not have.
    Unsupported,
    /// The agent never reached it, or showed something that did not come back.
    Undecided,
    /// No made-up arguments got past the tool's validation.
    NoArguments,
}

impl Untried {
    /// What follows the word "untried".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::NoTime => "for lack of time",
            Self::Blocked => "as a simpler entry failed",
            Self::Unsupported => "as the agent does not support it",
            Self::NoArguments => "as the tool took none of the made-up arguments",
            Self::Undecided => "as nothing was decided",
        }
    }
}

impl Coverage {
    pub fn tried(&self) -> impl Iterator<Item = &String> {
        self.passed.iter().chain(&self.failed)
    }

    pub fn has_tried(&self, entry: &str) -> bool {
        self.passed.contains(entry) || self.failed.contains(entry)
    }

    pub fn has_run_out_of_time(&self) -> bool {
        self.untried.values().any(|why| *why == Untried::NoTime)
    }
}

impl Exploration {
    pub fn fails_on_new_findings(&self) -> bool {
        self.baseline.as_ref().is_none_or(|gate| gate.fails_on_new)
    }

    pub fn lacks_shards(&self) -> bool {
        self.merged.as_ref().is_some_and(|merged| merged.missing > 0)
    }

    /// Such pairs are neither counted nor played.
    pub fn has_pairs_across_shards(&self) -> bool {
        self.depth > 1 && self.merged.as_ref().is_some_and(|merged| merged.shards > 1)
    }

    /// Whether the budget was enough for every single entry, and no shard is missing.
    pub fn has_finished_depth_1(&self) -> bool {
        !self.lacks_shards() && !self.coverage.values().any(Coverage::has_run_out_of_time)
    }

    /// Whether neither the budget, `--only` nor a merge left anything out.
    pub fn is_whole(&self) -> bool {
        self.only.is_empty()
            && self.has_finished_depth_1()
            && !self.has_pairs_across_shards()
            && self.coverage.values().all(|coverage| coverage.pairs_tried == coverage.pairs)
    }
}
