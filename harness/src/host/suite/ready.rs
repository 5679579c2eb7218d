//! The key `ready`, of a service or of an agent that is a server. Doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::source::Mistake;
use super::values::{self, Captures};
use crate::contract;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ready {
    /// A regex for standard output. The program is ready at the first line that matches it.
    line: Option<Located<String>>,
    /// Values to take from that line, which must be JSON. Each has a JSONPath and a name for later templates. Only a
    /// service can have this key.
    capture: Captures,
    /// A loopback port. The program is ready once the port takes connections.
    port: Located<Option<String>>,
}

impl Ready {
    pub fn lower(&self) -> Result<contract::Ready, Mistake> {
        let Self { line, capture, port } = self;
        capture.require(capture.is_empty() || line.is_some(), "`capture` needs a `line` to capture from")?;
        let is_port = |port: &String| port.contains("{{") || port.parse::<u16>().is_ok();
        port.require(port.iter().all(is_port), "a port is a number up to 65535")?;
        Ok(contract::Ready {
            line: line.as_ref().map(values::regex).transpose()?,
            capture: values::captures(capture)?,
            port: port.get(),
        })
    }
}
