//! The things that a scenario sets out to prove, and how each came out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// Such as `step.2.received`, `expect.exit` or `secret.API_KEY`.
    pub id: String,
    pub outcome: CheckOutcome,
    /// A check that every scenario has stands nowhere in the suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    Held,
    Failed,
    /// It failed as `known_failure` says that it would, or the agent gave up before it, as `may_give_up` allows.
    Waived,
    NotEvaluated,
}

display_as_serialized!(CheckOutcome);
