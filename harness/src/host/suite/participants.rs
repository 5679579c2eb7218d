//! Who takes part in a scenario, which is what its steps may refer to.

use indexmap::IndexMap;

use super::agent::{Agent, Interactive};
use super::located::Located;
use super::source::Mistake;
use crate::contract::{Server, ServerKind, Service, Time, ToolName};

pub struct Participants<'a> {
    pub agent: &'a Agent,
    pub is_direct: bool,
    pub has_terminal: bool,
    /// The agent's session, if the scenario is interactive.
    pub session: Option<&'a Interactive>,
    pub time: Time,
    pub servers: &'a IndexMap<String, Server>,
    pub services: &'a IndexMap<String, Service>,
}

impl Participants<'_> {
    /// For a key that proof can carry out only as the client.
    pub fn require_direct<T>(&self, written: &Located<T>, key: &str) -> Result<(), Mistake> {
        let message = format!("`{key}` needs the agent `direct`");
        written.require(self.is_direct, &message).map_err(|mistake| mistake.help("write `agent: { use: direct }`"))
    }

    pub fn has_consent(&self) -> bool {
        self.servers.values().any(|server| matches!(server.kind, ServerKind::Consent(_)))
    }

    pub fn server_tool(&self, tool: &Located<String>) -> Result<ToolName, Mistake> {
        match tool.split_once('.') {
            Some((server, name)) if self.servers.contains_key(server) => {
                Ok(ToolName::OfServer { server: server.to_owned(), name: name.to_owned() })
            }
            split => {
                let mistake = tool.mistake(format!("`{}` is not SERVER.TOOL for any server here", **tool));
                Err(mistake.suggest(split.map_or(tool, |(server, _)| server), self.servers.keys()))
            }
        }
    }
}
