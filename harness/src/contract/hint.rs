//! Advice on a profile, from what the agent was seen to do. It holds content, and is no part of the evidence.

use serde::{Deserialize, Serialize};

use super::Code;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub cause: String,
    /// One line of YAML for the profile.
    pub line: String,
}

impl Hint {
    pub fn new(cause: impl Into<String>, line: impl Into<String>) -> Self {
        Self { cause: cause.into(), line: line.into() }
    }
}

/// A scenario has at most one hint on each. They are in the order in which one can cause the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HintTopic {
    Serve,
    Endpoint,
    SideRequests,
    SubAgent,
    HiddenTools,
    Probe,
    FinalAnswer,
    Session,
}

impl HintTopic {
    /// Whether such a slip in a profile can cause this failure.
    pub fn can_cause(self, code: Code) -> bool {
        use Code::*;
        match self {
            Self::Serve | Self::Session => code == Timeout,
            Self::Endpoint => matches!(code, StepNotReached | AgentExit | Timeout),
            Self::SideRequests | Self::SubAgent => {
                matches!(code, ToolNotOffered | ToolNotCalled | ModelUnscripted | StepNotReached | Expectation)
            }
            Self::HiddenTools | Self::Probe => code == ToolNotOffered,
            Self::FinalAnswer => matches!(code, Expectation | AgentExit | ModelUnscripted),
        }
    }
}
