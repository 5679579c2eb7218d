//! The laws of `expect.faithful`: what goes in comes out, once and in its place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PartId, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Law {
    /// The prompt is in each request of its conversation, once.
    Prompt,
    /// An offered tool has the properties, descriptions and definitions that its server lists.
    Schema,
    /// A call's arguments reach its server unchanged, once.
    Arguments,
    /// Each text, embedded text and link of a result reaches the model with its own call.
    Result,
    /// A result that is only `structuredContent` reaches the model.
    Structure,
    /// The model's texts, calls and signed reasoning come back to it, and nothing comes back twice.
    History,
    /// The final answer is printed, and a refusal is printed or is an error status.
    Answer,
    /// A call that was cut does not run, and a broken answer does not end in status 0.
    Whole,
    /// Nothing that the model's API or MCP allows makes the agent end its run.
    Survives,
}

impl Law {
    pub const ALL: [Self; 9] = [
        Self::Prompt,
        Self::Schema,
        Self::Arguments,
        Self::Result,
        Self::Structure,
        Self::History,
        Self::Answer,
        Self::Whole,
        Self::Survives,
    ];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LawEvent {
    /// Something was held to the law, and kept it.
    Kept { law: Law },
    /// `step` is the one that gave what was lost. The law `schema` names a `tool` instead, as `SERVER.TOOL`.
    Violated { how: Violation, step: Option<StepId>, tool: Option<String> },
    /// The call is like another of its answer, and the agent ran only one of the two.
    Merged { call: PartId },
    /// The text of a JSON-RPC error did not reach the model.
    ErrorTextLost { call: PartId },
    /// A call went through the agent's dispatch tool, so no request had to hold its schema.
    Dispatched,
    /// The agent has ended at something that the laws let it stop at.
    Stopped { at: StopReason },
}

/// A way to break a law that only content shows. The judge tells the others from the steps' events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Violation {
    PromptMissing,
    PromptTwice,
    PropertyLost,
    DescriptionLost,
    PropertyDescriptionLost,
    DefinitionLost,
    TextLost,
    EmbeddedTextLost,
    LinkLost,
    ErrorTextLost,
    CutInSilence,
    StructureLost,
    ModelTextLost,
    CallLost,
    ReasoningLost,
    CameBackTwice,
    AnswerNotPrinted,
    OlderTextPrinted,
    RefusalUnreported,
    BrokenAnswerSucceeds,
    ErrorSucceeds,
}

impl Violation {
    pub fn law(self) -> Law {
        match self {
            Self::PromptMissing | Self::PromptTwice => Law::Prompt,
            Self::PropertyLost | Self::DescriptionLost | Self::PropertyDescriptionLost | Self::DefinitionLost => {
                Law::Schema
            }
            Self::TextLost | Self::EmbeddedTextLost | Self::LinkLost | Self::ErrorTextLost | Self::CutInSilence => {
                Law::Result
            }
            Self::StructureLost => Law::Structure,
            Self::ModelTextLost | Self::CallLost | Self::ReasoningLost | Self::CameBackTwice => Law::History,
            Self::AnswerNotPrinted | Self::OlderTextPrinted | Self::RefusalUnreported => Law::Answer,
            Self::BrokenAnswerSucceeds | Self::ErrorSucceeds => Law::Whole,
        }
    }

    /// What the agent did.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::PromptMissing => "a request to the model lacks the prompt",
            Self::PromptTwice => "a request to the model has the prompt twice",
            Self::PropertyLost => "a tool was offered without a property that its server lists",
            Self::DescriptionLost => "a tool was offered without the description that its server gives",
            Self::PropertyDescriptionLost => "a tool was offered without the description of one of its properties",
            Self::DefinitionLost => "a tool was offered without a definition that its schema refers to",
            Self::TextLost => "a text of the result did not reach the model with its call",
            Self::EmbeddedTextLost => "the text of an embedded resource did not reach the model with its call",
            Self::LinkLost => "the URI of a link in the result did not reach the model with its call",
            Self::ErrorTextLost => "the text of the tool's error did not reach the model with its call",
            Self::CutInSilence => "a large result was shortened, and the model was not told so",
            Self::StructureLost => "a result that is only `structuredContent` did not reach the model",
            Self::ModelTextLost => "a text that the model said is missing from a later request",
            Self::CallLost => "a call that the model made is missing from a later request, or has lost arguments",
            Self::ReasoningLost => "the model's signed reasoning did not come back with its call",
            Self::CameBackTwice => "a text, a call or a result came back to the model twice",
            Self::AnswerNotPrinted => "the final answer was not printed",
            Self::OlderTextPrinted => {
                "the final answer was empty, and an older text was printed as if it were the answer"
            }
            Self::RefusalUnreported => {
                "the model refused or was stopped, and the agent neither printed that nor failed"
            }
            Self::BrokenAnswerSucceeds => {
                "the model's answer broke off, and the agent exited with 0 without the whole one"
            }
            Self::ErrorSucceeds => "the model's API gave an error, and the agent exited with 0 without an answer",
        }
    }
}

/// What the laws let an agent stop at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    BrokenAnswer,
    ApiError,
    FullContext,
    Refusal,
    ErrorsInARow,
    ProtocolError,
    InvalidArguments,
    Dialect,
    TurnLimit,
    /// The agent took a text for the answer that the token limit cut, or that lacks only its proper ending.
    CutText,
    EmptyAnswer,
}

impl StopReason {
    /// A law that is about something else is no leave to stop.
    pub fn is_allowed_by(self, law: Law) -> bool {
        matches!((law, self), (Law::Survives | Law::Whole, _) | (Law::Answer, Self::Refusal | Self::EmptyAnswer))
    }

    /// Otherwise the agent has to exit with an error status.
    pub fn allows_success(self) -> bool {
        matches!(self, Self::TurnLimit | Self::CutText | Self::EmptyAnswer)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::BrokenAnswer => "a broken answer",
            Self::ApiError => "an error of the model's API",
            Self::FullContext => "a full context",
            Self::Refusal => "an answer that was refused, filtered or cut",
            Self::ErrorsInARow => "tool errors in a row",
            Self::ProtocolError => "a JSON-RPC error or a broken server",
            Self::InvalidArguments => "arguments that may not be valid",
            Self::Dialect => "a dialect",
            Self::TurnLimit => "its turn limit",
            Self::CutText => "a text that was cut, and took that for the answer",
            Self::EmptyAnswer => "an empty answer",
        }
    }
}

display_as_serialized!(Law, Violation);
