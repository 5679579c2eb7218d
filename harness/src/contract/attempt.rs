//! A try at an outside host, as the result gives it.

use std::fmt;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Whether `network.tolerate` covers it, or stubs or the provider answered all of it.
    pub tolerated: bool,
    /// Whether stubs or the provider answered all of it. Formats 1 and 2 do not say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stubbed: bool,
    /// What was asked of the host, in order. Null unless the scenario inspects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<Vec<SentRequest>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentRequest {
    pub method: String,
    /// Without the query. A part that holds content is masked.
    pub path: String,
    /// Of the body, as it was sent.
    pub bytes: u64,
    /// `prompt`, `tool-result` and the names of secrets.
    pub carried: Vec<String>,
}

impl Attempt {
    /// What the suite says of it, in a word or two.
    pub fn standing(&self) -> &'static str {
        match self {
            Self { stubbed: true, .. } => "stubbed",
            Self { tolerated: true, .. } => "tolerated",
            _ => "not allowed",
        }
    }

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

/// As in `POST /v1/events, 225 kB`.
impl fmt::Display for SentRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.path)?;
        match self.bytes {
            0 => Ok(()),
            bytes @ ..1_000 => write!(formatter, ", {bytes} B"),
            bytes @ ..1_000_000 => write!(formatter, ", {} kB", bytes / 1_000),
            bytes => write!(formatter, ", {} MB", bytes / 1_000_000),
        }
    }
}
