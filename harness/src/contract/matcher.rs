//! What is asked of content.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A match on content. It is made in the sandbox, and only its outcome is evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matcher {
    Contains,
    Lacks,
    Matches,
    Capture,
    /// The owner decided on a request that exists, the service replied, or the command exited 0.
    Done,
    /// Something of the call's own result reached the model.
    Forwarded,
    /// A refused tool of the agent's own left no sign of having run.
    Refused,
    System,
    History,
    Images,
    Json,
    Screen,
    /// The time to a server's answer.
    Within,
    Progress,
    /// The files that a server changed during a call.
    Writes,
    /// Of an HTTP response.
    Status,
    Headers,
}

display_as_serialized!(Matcher);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TextExpect {
    pub contains: Vec<String>,
    pub lacks: Vec<String>,
    pub matches: Option<String>,
}

impl TextExpect {
    pub fn matchers(&self) -> impl Iterator<Item = Matcher> + use<> {
        let asked = [!self.contains.is_empty(), !self.lacks.is_empty(), self.matches.is_some()];
        [Matcher::Contains, Matcher::Lacks, Matcher::Matches]
            .into_iter()
            .zip(asked)
            .filter_map(|(matcher, asked)| asked.then_some(matcher))
    }

    pub fn is_empty(&self) -> bool {
        self.matchers().next().is_none()
    }
}
