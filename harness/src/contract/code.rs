//! The codes that failures carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a scenario or a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Code {
    #[serde(rename = "network.attempt")]
    NetworkAttempt,
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    #[serde(rename = "network.carried")]
    NetworkCarried,
    #[serde(rename = "tool.not-offered")]
    ToolNotOffered,
    #[serde(rename = "tool.not-called")]
    ToolNotCalled,
    #[serde(rename = "tool.unexpected-call")]
    ToolUnexpectedCall,
    #[serde(rename = "approval.not-asked")]
    ApprovalNotAsked,
    #[serde(rename = "step.not-reached")]
    StepNotReached,
    #[serde(rename = "model.unscripted")]
    ModelUnscripted,
    #[serde(rename = "model.invalid-request")]
    ModelInvalidRequest,
    #[serde(rename = "check.not-evaluated")]
    CheckNotEvaluated,
    #[serde(rename = "expectation")]
    Expectation,
    #[serde(rename = "agent.exit")]
    AgentExit,
    #[serde(rename = "server.failed")]
    ServerFailed,
    #[serde(rename = "service.failed")]
    ServiceFailed,
    #[serde(rename = "oauth.failed")]
    OauthFailed,
    #[serde(rename = "secret.leaked")]
    SecretLeaked,
    #[serde(rename = "secret.read")]
    SecretRead,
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
    #[serde(rename = "finding")]
    Finding,
    #[serde(rename = "regression")]
    Regression,
    #[serde(rename = "snapshot.changed")]
    SnapshotChanged,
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
    /// Whether a suite can declare it a known failure.
    pub fn may_be_known(self) -> bool {
        !self.is_harness() && self != Self::CheckNotEvaluated
    }

    /// Whether proof, not the subject, is at fault.
    pub fn is_harness(self) -> bool {
        self.to_string().starts_with("harness.")
    }
}

display_as_serialized!(Code);
