//! What the model is told of the agent and its servers, which a snapshot shows and evidence holds digests of.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Owner;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SurfaceKey {
    pub owner: Owner,
    pub kind: SurfaceKind,
    /// Of a tool, a resource or a prompt.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SurfaceKind {
    SystemPrompt,
    Instructions,
    Tool,
    HostedTool,
    Resource,
    ResourceTemplate,
    Prompt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SurfaceDigest {
    pub key: SurfaceKey,
    pub sha256: String,
}

display_as_serialized!(SurfaceKind);

impl fmt::Display for SurfaceKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.owner, self.kind)?;
        self.name.iter().try_for_each(|name| write!(formatter, " {name}"))
    }
}
