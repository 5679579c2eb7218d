//! The codes that failures and notes carry.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a scenario or a run failed, or what is worth knowing about one that did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Code {
    #[serde(rename = "network.attempt")]
    NetworkAttempt,
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    #[serde(rename = "network.io-uring")]
    IoUring,
    #[serde(rename = "network.carried")]
    NetworkCarried,
    #[serde(rename = "network.unseen")]
    NetworkUnseen,
    #[serde(rename = "network.loopback-refused")]
    LoopbackRefused,
    #[serde(rename = "tool.not-offered")]
    ToolNotOffered,
    #[serde(rename = "tool.not-called")]
    ToolNotCalled,
    #[serde(rename = "tool.unexpected-call")]
    ToolUnexpectedCall,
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
    #[serde(rename = "approval.not-asked")]
    ApprovalNotAsked,
    #[serde(rename = "step.not-reached")]
    StepNotReached,
    #[serde(rename = "model.unscripted")]
    ModelUnscripted,
    #[serde(rename = "model.invalid-request")]
    ModelInvalidRequest,
    #[serde(rename = "model.may-refuse")]
    ModelMayRefuse,
    #[serde(rename = "check.not-evaluated")]
    CheckNotEvaluated,
    #[serde(rename = "expectation")]
    Expectation,
    #[serde(rename = "agent.exit")]
    AgentExit,
    #[serde(rename = "server.failed")]
    ServerFailed,
    #[serde(rename = "server.unused")]
    ServerUnused,
    #[serde(rename = "server.irregular")]
    ServerIrregular,
    #[serde(rename = "service.failed")]
    ServiceFailed,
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
    #[serde(rename = "time.real")]
    TimeReal,
    #[serde(rename = "limit")]
    Limit,
    #[serde(rename = "known-failure.gone")]
    KnownFailureGone,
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

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
