//! What lies outside the sandbox, the secrets that must not get there, and the files that stay behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutsidePlan {
    /// Where each planted secret may go.
    pub secrets: BTreeMap<String, BTreeSet<Place>>,
}

/// Its fields stand beside the outline's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideOutline {
    pub forbid_prompt_on_disk: bool,
    pub tolerate: Vec<String>,
    pub nested_sandbox: bool,
    /// Where each planted secret may go.
    pub secrets: BTreeMap<String, BTreeSet<Place>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum OutsideEvent {
    /// Every file that the subject left has been searched.
    FilesSurveyed,
}

/// Somewhere that a secret can end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Model,
    ServerEnv,
    ServerCalls,
    Output,
    Files,
    Network,
}

/// All of one program's tries at one destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub host: Option<String>,
    pub address: Option<IpAddr>,
    pub port: Option<u16>,
    pub process: String,
    /// Whose process it was: `agent`, `server NAME`, `service NAME` or `run step`.
    pub owner: String,
    /// The step during which it first happened.
    pub step: Option<usize>,
    pub count: u64,
    pub tolerated: bool,
}

impl Attempt {
    /// The host or address, without the port.
    pub fn target(&self) -> String {
        self.host.clone().or(self.address.map(|address| address.to_string())).unwrap_or_default()
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.address, self.port) {
            (Some(IpAddr::V6(address)), Some(port)) => write!(formatter, "[{address}]:{port}"),
            (_, Some(port)) => write!(formatter, "{}:{port}", self.target()),
            (_, None) => write!(formatter, "{}", self.target()),
        }
    }
}

display_as_serialized!(Place);
