//! The codes that notes carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is worth knowing about a scenario, and fails nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum NoteCode {
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    #[serde(rename = "network.io-uring")]
    IoUring,
    #[serde(rename = "network.unseen")]
    NetworkUnseen,
    #[serde(rename = "network.loopback-refused")]
    LoopbackRefused,
    #[serde(rename = "tool.redirected")]
    ToolRedirected,
    #[serde(rename = "tool.unverified")]
    ToolUnverified,
    #[serde(rename = "tool.withheld")]
    ToolWithheld,
    #[serde(rename = "tool.hosted")]
    ToolHosted,
    #[serde(rename = "tool.part-dropped")]
    PartDropped,
    #[serde(rename = "tool.same-result")]
    SameResult,
    #[serde(rename = "faithful.allowed")]
    LawAllows,
    #[serde(rename = "model.may-refuse")]
    ModelMayRefuse,
    #[serde(rename = "model.left-out")]
    ModelLeftOut,
    #[serde(rename = "model.forced-call")]
    ModelForcedCall,
    #[serde(rename = "model.never-asked")]
    ModelNeverAsked,
    #[serde(rename = "agent.gave-up")]
    AgentGaveUp,
    #[serde(rename = "server.unused")]
    ServerUnused,
    #[serde(rename = "server.irregular")]
    ServerIrregular,
    #[serde(rename = "oauth.application-type")]
    OauthApplicationType,
    #[serde(rename = "oauth.no-access")]
    OauthNoAccess,
    #[serde(rename = "snapshot.older")]
    SnapshotOlder,
    #[serde(rename = "time.real")]
    TimeReal,
    #[serde(rename = "expectation")]
    Expectation,
}

display_as_serialized!(NoteCode);
