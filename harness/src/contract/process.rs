//! A process, and the part of the scenario that it belongs to.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Environment = BTreeMap<String, String>;

/// Which part of the scenario a process descends from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Agent,
    Server(String),
    Service(String),
    Step,
    /// Proof's own control process.
    Proof,
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent => write!(formatter, "agent"),
            Self::Server(name) => write!(formatter, "server {name}"),
            Self::Service(name) => write!(formatter, "service {name}"),
            Self::Step => write!(formatter, "run step"),
            Self::Proof => write!(formatter, "proof"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub pid: i32,
    pub program: String,
    pub owner: Owner,
}

impl fmt::Display for Process {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.owner {
            Owner::Agent => write!(formatter, "{}", self.program),
            _ => write!(formatter, "{} ({})", self.program, self.owner),
        }
    }
}
