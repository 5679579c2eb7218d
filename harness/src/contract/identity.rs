//! How events name a conversation, a request, a step and a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// 0 is the main conversation. The others count in the order in which they were opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ConversationId(pub usize);

impl ConversationId {
    pub const MAIN: Self = Self(0);

    pub fn is_main(&self) -> bool {
        *self == Self::MAIN
    }
}

/// Requests for a completion count from 1, in the order in which they arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct RequestId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct StepId {
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    /// From 1.
    pub step: usize,
}

/// One call of a step, or all of a step that makes no call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct PartId {
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    /// From 1. Formats 1 and 2 leave it out, and mean the step that has begun and not yet ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// From 0.
    pub part: usize,
}

// For the schema alone, as formats 1 and 2 write `part: null` where there is none.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes")]
pub(super) struct OptionalPartId {
    conversation: Option<ConversationId>,
    step: Option<usize>,
    part: Option<usize>,
}

impl StepId {
    pub fn part(self, part: usize) -> PartId {
        PartId { conversation: self.conversation, step: Some(self.step), part }
    }
}
