//! The codes that failures and notes carry.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a scenario or a run failed, or what is worth knowing about one that did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Code {
    #[serde(rename = "network.attempt")]
    NetworkAttempt,
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    #[serde(rename = "network.io-uring")]
    IoUring,
    #[serde(rename = "tool.not-offered")]
    ToolNotOffered,
    #[serde(rename = "tool.not-called")]
    ToolNotCalled,
    #[serde(rename = "tool.unexpected-call")]
    ToolUnexpectedCall,
    #[serde(rename = "tool.redirected")]
    ToolRedirected,
    #[serde(rename = "approval.not-asked")]
    ApprovalNotAsked,
    #[serde(rename = "step.not-reached")]
    StepNotReached,
    #[serde(rename = "model.unscripted")]
    ModelUnscripted,
    #[serde(rename = "expectation")]
    Expectation,
    #[serde(rename = "agent.exit")]
    AgentExit,
    #[serde(rename = "server.failed")]
    ServerFailed,
    #[serde(rename = "server.unused")]
    ServerUnused,
    #[serde(rename = "service.failed")]
    ServiceFailed,
    #[serde(rename = "secret.leaked")]
    SecretLeaked,
    #[serde(rename = "residue.prompt")]
    ResiduePrompt,
    #[serde(rename = "process.orphaned")]
    ProcessOrphaned,
    #[serde(rename = "timeout")]
    Timeout,
    #[serde(rename = "limit")]
    Limit,
    #[serde(rename = "known-failure.gone")]
    KnownFailureGone,
    #[serde(rename = "regression")]
    Regression,
    #[serde(rename = "harness.build")]
    HarnessBuild,
    #[serde(rename = "harness.engine")]
    HarnessEngine,
    #[serde(rename = "harness.start")]
    HarnessStart,
    #[serde(rename = "harness.sensor")]
    HarnessSensor,
    #[serde(rename = "harness.interrupted")]
    HarnessInterrupted,
    #[serde(rename = "harness.evidence")]
    HarnessEvidence,
    #[serde(rename = "harness.shards")]
    HarnessShards,
}

impl Code {
    /// Whether proof, not the subject, is at fault.
    pub fn is_harness(self) -> bool {
        self.to_string().starts_with("harness.")
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
