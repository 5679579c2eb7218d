//! The codes that notes carry. Doc comments here are the manual's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is worth knowing about a scenario, and fails nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum NoteCode {
    /// A program made a sandbox of its own, as `network.nested_sandbox` allows. proof may not have seen all that it
    /// tried.
    #[serde(rename = "network.unobserved")]
    NetworkUnobserved,
    /// A program probed io_uring, and was told that there is none.
    #[serde(rename = "network.io-uring")]
    IoUring,
    /// Something that was sent to an outside host could not be read or searched.
    #[serde(rename = "network.unseen")]
    NetworkUnseen,
    /// A program tried a loopback port where nothing listens, as it would for a configured proxy.
    #[serde(rename = "network.loopback-refused")]
    LoopbackRefused,
    /// The agent ran another tool in place of a blocked one.
    #[serde(rename = "tool.redirected")]
    ToolRedirected,
    /// Nothing shows whether a tool of the agent's own ran.
    #[serde(rename = "tool.unverified")]
    ToolUnverified,
    /// Under `repeat: forever`, the agent answered the model itself in place of making the call.
    #[serde(rename = "tool.withheld")]
    ToolWithheld,
    /// The agent offers a tool that the provider would run, out of the sandbox's sight.
    #[serde(rename = "tool.hosted")]
    ToolHosted,
    /// A part of a result, such as an image, did not reach the model.
    #[serde(rename = "tool.part-dropped")]
    PartDropped,
    /// Two calls gave the same result, so nothing can show a mix-up of the two.
    #[serde(rename = "tool.same-result")]
    SameResult,
    /// The agent did something that the laws of `expect.faithful` allow, and that a step's own checks would not.
    #[serde(rename = "faithful.allowed")]
    LawAllows,
    /// The real API may refuse a request, such as for a tool's schema. `provider.strict: true` makes that a failure.
    #[serde(rename = "model.may-refuse")]
    ModelMayRefuse,
    /// The script asked for reasoning or a quirk that the agent's API has no form for, so it was left out.
    #[serde(rename = "model.left-out")]
    ModelLeftOut,
    /// A request outside the script forced a tool, and got the least call that fits the tool's schema.
    #[serde(rename = "model.forced-call")]
    ModelForcedCall,
    /// The agent never asked the model, so the scenario says little about it.
    #[serde(rename = "model.never-asked")]
    ModelNeverAsked,
    /// The agent ended with an error where `may_give_up` allows that.
    #[serde(rename = "agent.gave-up")]
    AgentGaveUp,
    /// The agent never started one of the servers.
    #[serde(rename = "server.unused")]
    ServerUnused,
    /// A server broke a rule of MCP that only some clients enforce.
    #[serde(rename = "server.irregular")]
    ServerIrregular,
    /// The agent registered with an authorization server without an `application_type`.
    #[serde(rename = "oauth.application-type")]
    OauthApplicationType,
    /// The agent had lost its access to a server, and answered the model without making the call.
    #[serde(rename = "oauth.no-access")]
    OauthNoAccess,
    /// The snapshot was written by an older version of proof, and is compared by that version's rules.
    #[serde(rename = "snapshot.older")]
    SnapshotOlder,
    /// Under virtual time, a program used something that follows the real clock.
    #[serde(rename = "time.real")]
    TimeReal,
    /// A glob under `expect.files.private` matched nothing, so it checked nothing.
    #[serde(rename = "expectation")]
    Expectation,
}

display_as_serialized!(NoteCode);
