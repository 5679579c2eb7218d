//! The codes that failures carry. Doc comments here are the manual's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a scenario or a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Code {
    /// A program looked up an outside name, or connected or sent to an outside address, and the suite neither tolerates
    /// nor stubs it.
    #[serde(rename = "network.attempt")]
    NetworkAttempt,
    /// A program tried a way out that proof refuses or cannot follow, or there were packets that only the kernel's
    /// counters saw.
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    /// The prompt or a tool's result was sent to a host that is only tolerated, and `network.may_carry` does not allow
    /// that.
    #[serde(rename = "network.carried")]
    NetworkCarried,
    /// The script calls a tool that the agent did not offer to the model.
    #[serde(rename = "tool.not-offered")]
    ToolNotOffered,
    /// The model called a tool, and its server never received that call.
    #[serde(rename = "tool.not-called")]
    ToolNotCalled,
    /// A server received a call that the script did not make, or a tool ran that was blocked or not approved.
    #[serde(rename = "tool.unexpected-call")]
    ToolUnexpectedCall,
    /// The agent did not ask its user before a call that has `approval`.
    #[serde(rename = "approval.not-asked")]
    ApprovalNotAsked,
    /// The agent ended before the script did.
    #[serde(rename = "step.not-reached")]
    StepNotReached,
    /// The agent asked the model again after the script's end.
    #[serde(rename = "model.unscripted")]
    ModelUnscripted,
    /// The agent sent a request that the real API would refuse, so the scripted model refused it too.
    #[serde(rename = "model.invalid-request")]
    ModelInvalidRequest,
    /// Nothing showed that a check holds, and no other failure explains that.
    #[serde(rename = "check.not-evaluated")]
    CheckNotEvaluated,
    /// An `expect` or a `capture` did not hold, or a step such as `run` did not succeed.
    #[serde(rename = "expectation")]
    Expectation,
    /// The agent did not end as `expect.exit` says, or an agent that is a server crashed.
    #[serde(rename = "agent.exit")]
    AgentExit,
    /// An MCP server did not start, crashed, or broke a rule of the protocol that clients enforce.
    #[serde(rename = "server.failed")]
    ServerFailed,
    /// A service did not get ready, or ended with an error before the scenario was over.
    #[serde(rename = "service.failed")]
    ServiceFailed,
    /// The agent broke one of a client's duties in a sign-in, or did not get far enough to show that it keeps them.
    #[serde(rename = "oauth.failed")]
    OauthFailed,
    /// A planted secret got to a place that its `may_reach` and `hosts` do not allow.
    #[serde(rename = "secret.leaked")]
    SecretLeaked,
    /// The file in which a secret was planted was read.
    #[serde(rename = "secret.read")]
    SecretRead,
    /// The prompt was left in a file, although the scenario has `prompt_on_disk: false`.
    #[serde(rename = "residue.prompt")]
    ResiduePrompt,
    /// A process that the agent started outlived it by two seconds.
    #[serde(rename = "process.orphaned")]
    ProcessOrphaned,
    /// The scenario's `timeout` or the suite's `budget` ran out.
    #[serde(rename = "timeout")]
    Timeout,
    /// The scenario reached one of the suite's `limits`, or a fixed limit of proof's.
    #[serde(rename = "limit")]
    Limit,
    /// A failure under `known_failure` did not happen, so the entry should be removed.
    #[serde(rename = "known-failure.gone")]
    KnownFailureGone,
    /// `proof explore` or `proof vet` confirmed a bug.
    #[serde(rename = "finding")]
    Finding,
    /// The run is worse than the one that `--baseline` names.
    #[serde(rename = "regression")]
    Regression,
    /// The snapshot file is missing, or differs from the run. `proof run --accept` writes it anew.
    #[serde(rename = "snapshot.changed")]
    SnapshotChanged,
    /// proof could not prepare the image.
    #[serde(rename = "harness.build")]
    HarnessBuild,
    /// proof could not make the sandbox.
    #[serde(rename = "harness.engine")]
    HarnessEngine,
    /// proof could not start the agent.
    #[serde(rename = "harness.start")]
    HarnessStart,
    /// One of proof's sensors failed, or the record of the scenario is not whole.
    #[serde(rename = "harness.sensor")]
    HarnessSensor,
    /// The run was stopped before it had finished.
    #[serde(rename = "harness.interrupted")]
    HarnessInterrupted,
    /// proof could not write the evidence.
    #[serde(rename = "harness.evidence")]
    HarnessEvidence,
    /// The shards that were merged do not add up to one run of the suite.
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
