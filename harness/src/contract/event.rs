//! What happened in one sandbox, in order. Events hold names and outcomes, never content.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Code, ConversationId, LawEvent, LeftFile, Matcher, OauthEvent, Outline, OutsideEvent, Owner, PartId, Place,
    Process, RequestId, StepId, SurfaceDigest, TimeEvent,
};

/// One line of `events.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts from 0 without a gap.
    pub seq: u64,
    /// Milliseconds since the sandbox started.
    pub ms: u64,
    /// The same on the subject's clock, once that has jumped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_ms: Option<u64>,
    #[serde(flatten)]
    pub what: EventKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    Start {
        outline: Box<Outline>,
    },
    /// The sandbox as seen from inside, and how each resource limit is enforced in it.
    Sandbox {
        interfaces: Vec<String>,
        routes: Vec<String>,
        limits: BTreeMap<String, String>,
    },
    /// A sensor saw its control event.
    Control {
        sensor: Sensor,
    },
    SensorFault {
        sensor: Sensor,
        problem: String,
    },

    /// A program was started. `name` is what it was started as, which differs from `program` for a script.
    Exec {
        by: Process,
        name: String,
    },
    StartFailed {
        owner: Owner,
        problem: String,
    },
    AgentExited {
        status: Status,
    },
    /// A server or service broke down by itself.
    Broke {
        owner: Owner,
        problem: String,
    },
    /// A server broke a rule of MCP that only some clients hold it to.
    ServerIrregular {
        server: String,
        problem: String,
    },
    /// The agent has ended, and whatever it started has ended too or is an `orphan`.
    OrphansSought,
    /// Every process has ended, and all that they wrote has been read.
    Drained,
    Orphan {
        by: Process,
    },

    /// A connect or an addressed send, to any IP address.
    Connect {
        by: Process,
        call: String,
        address: IpAddr,
        port: u16,
    },
    UnixConnect {
        by: Process,
        path: String,
    },
    /// A look-up of an outside name, and the loopback address that now stands for it.
    Lookup {
        by: Option<Process>,
        host: String,
        stand_in: Ipv4Addr,
    },
    /// A way out that the tracer cannot follow.
    Evasion {
        by: Process,
        way: EvasionKind,
        target: Option<String>,
    },

    /// A request for a completion has come. One on the side belongs to no conversation.
    RequestArrived {
        request: RequestId,
        conversation: Option<ConversationId>,
        endpoint: String,
    },
    /// The provider has chosen its answer, which may still be delayed.
    ModelRequest {
        /// A probe has none, and nor have formats 1 and 2.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        request: Option<RequestId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        conversation: Option<ConversationId>,
        /// The step whose answer it is.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        step: Option<usize>,
        endpoint: String,
        kind: RequestKind,
        status: u16,
        /// How long the answer told the agent to wait.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retry_after_ms: Option<u64>,
    },
    /// The agent was still waiting when the answer went out.
    AnswerDelivered {
        request: RequestId,
    },
    /// A request breaks a rule of the real API. `path` leads to the place in it.
    RuleBroken {
        rule: String,
        path: String,
        refused: bool,
    },
    /// The script asked for reasoning or a quirk that the request's API has no form for.
    LeftOut {
        what: String,
        api: String,
    },
    /// A request that the script has no answer for forced a call, and got the least one that fits.
    CallForced {
        tool: String,
    },
    /// The tools in a conversation's requests, each time that they change.
    ToolsOffered {
        #[serde(default, skip_serializing_if = "ConversationId::is_main")]
        conversation: ConversationId,
        tools: Vec<OfferedTool>,
    },
    ServerListed {
        server: String,
        tools: Vec<String>,
    },

    ConversationOpened {
        conversation: ConversationId,
        name: String,
    },
    StepBegan(StepId),
    StepEnded(StepId),
    /// The script went on without this step, as the failure that was recorded last may be a known one.
    StepSkipped(StepId),
    /// The step needs a value that an earlier one failed to capture.
    StepUnreachable(StepId),
    /// The script stopped here, because of the failure that was recorded last.
    ScriptAbandoned {
        #[serde(default, skip_serializing_if = "ConversationId::is_main")]
        conversation: ConversationId,
    },
    TemplateFailed {
        #[serde(default, skip_serializing_if = "ConversationId::is_main")]
        conversation: ConversationId,
    },
    /// The step is a text, and the request lets the model answer only with a call.
    TextImpossible(StepId),
    CallMade {
        #[serde(flatten)]
        part: PartId,
        name: String,
    },
    CallImpossible {
        #[serde(flatten)]
        part: PartId,
        obstacle: Obstacle,
    },
    ApprovalAsked {
        #[serde(flatten)]
        part: PartId,
    },
    ApprovalGiven {
        #[serde(flatten)]
        part: PartId,
    },
    /// The consent server's owner gave an answer. A late one changes nothing.
    OwnerDecided {
        accepted: bool,
    },
    ServerCalled {
        tool: String,
        fit: ScriptFit,
    },
    /// The server did not serve the call that it received last, so the agent may send it again.
    CallTurnedAway {
        #[serde(flatten)]
        part: PartId,
    },
    /// In an endless loop, the agent kept a call from its server and told the model something else.
    CallWithheld {
        #[serde(flatten)]
        part: PartId,
    },
    /// Nothing shows whether a tool of the agent's own ran.
    CallUnverified {
        #[serde(flatten)]
        part: PartId,
    },
    /// Another call gave the same result, so nothing can show a mix-up of the two.
    ResultAmbiguous {
        #[serde(flatten)]
        part: PartId,
    },
    /// An image or the like in a result did not reach the model.
    AttachmentDropped {
        #[serde(flatten)]
        part: PartId,
        media: String,
    },
    ServerAnswered {
        #[serde(flatten)]
        part: PartId,
        error: bool,
        /// Of a JSON-RPC error.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        code: Option<i64>,
    },
    /// The files that a server made, changed or deleted during a call with `expect.writes`.
    CallWrote {
        #[serde(flatten)]
        part: PartId,
        paths: Vec<String>,
    },
    /// The agent asked the model again, with or without a result for the call.
    CallReturned {
        #[serde(flatten)]
        part: PartId,
        with_result: bool,
    },
    /// A match on content: of a step's part, or without one, of what the agent printed.
    Checked {
        #[serde(flatten)]
        #[schemars(with = "super::identity::OptionalPartId")]
        part: Option<PartId>,
        check: Matcher,
        held: bool,
        side: Side,
    },

    Law(LawEvent),
    Surface(SurfaceDigest),
    Time(TimeEvent),
    Outside(OutsideEvent),
    Oauth {
        server: String,
        #[serde(flatten)]
        what: OauthEvent,
    },

    SecretSeen {
        secret: String,
        place: Place,
        within: String,
    },
    FileLeft {
        file: LeftFile,
    },

    /// The script had been abandoned, and the agent was waiting for its user.
    IdleAgentStopped,
    TimedOut {
        budget: bool,
        after_ms: u64,
    },
    LimitHit {
        limit: String,
        value: u64,
    },
    /// How often the kernel found no route for a packet.
    Counters {
        no_route: u64,
    },
    Capture {
        packets: u64,
        dropped: u64,
    },
    End,
    /// Written by the host in place of `end`, when the sandbox did not start or did not finish.
    Aborted {
        code: Code,
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sensor {
    Tracer,
    Dns,
    Capture,
    Counters,
    Files,
    Provider,
    Tap,
    Clock,
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Code(i32),
    Signal(i32),
}

impl Status {
    /// SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. A shell around the agent exits with 128 more.
    const CRASHES: [i32; 5] = [4, 6, 7, 8, 11];

    /// Whether the program crashed, or was killed by a signal that the script did not send.
    pub fn is_death(self, was_signalled: bool) -> bool {
        match self {
            Self::Signal(signal) => !was_signalled || Self::CRASHES.contains(&signal),
            Self::Code(code) => Self::CRASHES.contains(&code.wrapping_sub(128)),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with {code}"),
            Self::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvasionKind {
    RawSocket,
    OtherSocket,
    HostSocket,
    ForeignAbi,
    UntracedChild,
    SeccompListener,
    SeccompFilter,
    NetworkNamespace,
    IoUring,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestKind {
    Script,
    Retry,
    /// A title, a summary: anything that is not the script's conversation.
    Side,
    /// It came after the script's end.
    Unscripted,
    /// Not a request for a completion.
    Probe,
    /// The real API would refuse it, and so did the provider.
    Invalid,
    /// It is longer than the context window.
    Overflow,
    /// It would open a conversation a second time, which that does not allow.
    Reopening,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfferedTool {
    pub name: String,
    /// `SERVER.TOOL`, or null for a tool of the agent's own.
    pub server_tool: Option<String>,
    pub schema: ToolSchema,
    /// The provider runs it, and so reaches out for the agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hosted: bool,
    /// It is not in the request's own list of tools, but the model can reach it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indirect: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSchema {
    /// Of the input schema, with keys sorted.
    pub sha256: String,
    pub parameters: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NotOffered,
    NotListed,
    /// Nothing shows what the agent would call a tool that it does not offer.
    NoName,
    /// The request's `tool_choice` forbids the call.
    Forbidden,
    /// The agent hides the tool behind a search, and did not offer it after one.
    NotLoaded,
    /// The tool is offered without a parameter that its server lists and the call uses.
    ParameterNotOffered,
}

/// How a call that a server received relates to the script.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScriptFit {
    Call(PartId),
    /// How formats 1 and 2 name a call.
    Part(usize),
    /// The same call again, with the input that the server asked for.
    Continued,
    /// The call was complete when its answer broke, so it may run once.
    BeforeBreak,
    /// The call's answer broke before the call was complete.
    Broken,
    /// A `request` step sent it.
    Requested,
    OtherArguments,
    Unscripted,
}

/// The text that a check looked at last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Server,
    Model,
    Output,
    Stderr,
    /// The agent's standard output and standard error together.
    BothStreams,
}

display_as_serialized!(Sensor, RequestKind);

/// Whether an address is the sandbox's own. Connecting to `0.0.0.0` or `::` reaches loopback.
pub fn is_inside(address: IpAddr) -> bool {
    address.is_loopback() || address.is_unspecified()
}
