//! The name of each check, as results and `known_failure` spell it.

use std::fmt;
use std::ops::RangeBounds;

use crate::contract::{Duty, FileRule, Grant, Law, Matcher, Side};

/// Results list checks in the order of these variants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckId {
    /// `place` counts the calls of a `parallel` step from 1.
    Step {
        conversation: ConversationName,
        step: usize,
        place: Option<usize>,
        check: StepCheck,
    },
    /// The agent stayed until the conversation's end, and asked for no more.
    Script(ConversationName),
    /// No server received a call that the script did not make.
    Calls,
    Faithful(Law),
    Exit,
    /// Of the agent's standard output or standard error.
    Printed(Side, Matcher),
    Tools(ToolsKey),
    MaxRequests,
    AfterRetryAfter,
    /// The real API would have taken every request.
    ValidRequests,
    Duration,
    /// An entry of `expect.requests`, from 1.
    Requests(usize),
    Files(FileRule),
    PromptOnDisk,
    Oauth(Duty),
    /// A key of `expect.oauth`.
    Grants(Grant),
    Secret(String),
    Network,
    /// No server broke down or broke the protocol.
    Servers,
    Services,
    /// Nothing outlived the agent.
    Processes,
    /// The scenario ended within its time and its resources.
    Limits,
    Sensors,
}

/// A conversation's key in the suite. The main one has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConversationName(pub Option<String>);

impl ConversationName {
    /// As in `step 2` or `step 2 of helper`.
    pub fn step_in_words(&self, step: usize) -> String {
        self.0.as_ref().map_or(format!("step {step}"), |name| format!("step {step} of {name}"))
    }
}

/// What the ids of its checks begin with.
impl fmt::Display for ConversationName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|name| write!(formatter, "{name}."))
    }
}

impl CheckId {
    /// Whether it is a check of one of these steps of a conversation.
    pub fn is_of_steps(&self, name: &ConversationName, steps: impl RangeBounds<usize>) -> bool {
        matches!(self, Self::Step { conversation, step, .. } if conversation == name && steps.contains(step))
    }
}

/// The last word of a step's check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepCheck {
    /// The check of a step that has no other.
    Played,
    Offered,
    Asked,
    Received,
    Blocked,
    Refused,
    Error,
    Forwarded,
    Matched(Matcher),
}

/// A key of `expect` about the tools that were offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ToolsKey {
    OfServers,
    Own,
    Names,
}

impl ToolsKey {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::OfServers => "tools",
            Self::Own => "own_tools",
            Self::Names => "tool_names",
        }
    }
}

impl From<Matcher> for StepCheck {
    fn from(matcher: Matcher) -> Self {
        match matcher {
            Matcher::Forwarded => Self::Forwarded,
            Matcher::Refused => Self::Refused,
            other => Self::Matched(other),
        }
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl fmt::Display for CheckId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step { conversation, step, place: None, check } => {
                write!(formatter, "{conversation}step.{step}.{check}")
            }
            Self::Step { conversation, step, place: Some(place), check } => {
                write!(formatter, "{conversation}step.{step}.{place}.{check}")
            }
            Self::Script(conversation) => write!(formatter, "{conversation}script"),
            Self::Calls => write!(formatter, "calls"),
            Self::Faithful(law) => write!(formatter, "faithful.{law}"),
            Self::Exit => write!(formatter, "expect.exit"),
            Self::Printed(Side::Stderr, matcher) => write!(formatter, "expect.stderr.{matcher}"),
            Self::Printed(_, matcher) => write!(formatter, "expect.stdout.{matcher}"),
            Self::Tools(key) => write!(formatter, "expect.{}", key.spelling()),
            Self::MaxRequests => write!(formatter, "expect.model_requests.max"),
            Self::AfterRetryAfter => write!(formatter, "expect.model_requests.after_retry_after"),
            Self::ValidRequests => write!(formatter, "model.valid"),
            Self::Duration => write!(formatter, "expect.duration"),
            Self::Requests(entry) => write!(formatter, "expect.requests.{entry}"),
            Self::Files(rule) => write!(formatter, "expect.files.{rule}"),
            Self::PromptOnDisk => write!(formatter, "expect.prompt_on_disk"),
            Self::Oauth(duty) => write!(formatter, "oauth.{duty}"),
            Self::Grants(grant) => write!(formatter, "expect.oauth.{grant}"),
            Self::Secret(name) => write!(formatter, "secret.{name}"),
            Self::Network => write!(formatter, "network"),
            Self::Servers => write!(formatter, "servers"),
            Self::Services => write!(formatter, "services"),
            Self::Processes => write!(formatter, "processes"),
            Self::Limits => write!(formatter, "limits"),
            Self::Sensors => write!(formatter, "sensors"),
        }
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl fmt::Display for StepCheck {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Played => "played",
            Self::Offered => "offered",
            Self::Asked => "asked",
            Self::Received => "received",
            Self::Blocked => "blocked",
            Self::Refused => "refused",
            Self::Error => "error",
            Self::Forwarded => "forwarded",
            Self::Matched(matcher) => return matcher.fmt(formatter),
        })
    }
}
