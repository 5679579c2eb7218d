//! What happened in one sandbox, in order. Events hold names and outcomes, never content.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Matcher, Outline, Place};

/// One line of `events.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts from 0 without a gap.
    pub seq: u64,
    /// Milliseconds since the sandbox started.
    pub ms: u64,
    #[serde(flatten)]
    pub what: EventKind,
}

/// Steps count from 1, and the parts of a step from 0.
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

    ModelRequest {
        endpoint: String,
        kind: RequestKind,
        status: u16,
    },
    /// The tools in the script's model requests, each time that they change.
    ToolsOffered {
        tools: Vec<OfferedTool>,
    },
    ServerListed {
        server: String,
        tools: Vec<String>,
    },

    StepBegan {
        step: usize,
    },
    StepEnded {
        step: usize,
    },
    /// The script stopped here, because of the failure that was recorded last.
    ScriptAbandoned,
    TemplateFailed,
    CallMade {
        part: usize,
        name: String,
    },
    CallImpossible {
        part: usize,
        obstacle: Obstacle,
    },
    ApprovalAsked {
        part: usize,
    },
    ApprovalGiven {
        part: usize,
    },
    /// The consent server's owner gave an answer. A late one changes nothing.
    OwnerDecided {
        accepted: bool,
    },
    ServerCalled {
        tool: String,
        fit: ScriptFit,
    },
    ServerAnswered {
        part: usize,
        error: bool,
    },
    /// The agent asked the model again, with or without a result for the call.
    CallReturned {
        part: usize,
        with_result: bool,
    },
    /// A match on content: of the current step's part, or without one, of the agent's standard output.
    Checked {
        part: Option<usize>,
        check: Matcher,
        held: bool,
        side: Side,
    },

    SecretSeen {
        secret: String,
        place: Place,
        within: String,
    },
    FileLeft {
        file: LeftFile,
    },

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
}

/// Which part of the scenario a process descends from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Agent,
    Server(String),
    Service(String),
    Step,
    /// Proof's own control process.
    Proof,
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent => write!(formatter, "agent"),
            Self::Server(name) => write!(formatter, "server {name}"),
            Self::Service(name) => write!(formatter, "service {name}"),
            Self::Step => write!(formatter, "run step"),
            Self::Proof => write!(formatter, "proof"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub pid: i32,
    pub program: String,
    pub owner: Owner,
}

impl fmt::Display for Process {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.owner {
            Owner::Agent => write!(formatter, "{}", self.program),
            _ => write!(formatter, "{} ({})", self.program, self.owner),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Code(i32),
    Signal(i32),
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfferedTool {
    pub name: String,
    /// `SERVER.TOOL`, or null for a tool of the agent's own.
    pub server_tool: Option<String>,
    pub schema: ToolSchema,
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
}

/// How a call that a server received relates to the script.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScriptFit {
    Part(usize),
    /// The same call again, with the input that the server asked for.
    Continued,
    OtherArguments,
    Unscripted,
}

/// The text that a check looked at last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Server,
    Model,
    Output,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeftFile {
    pub path: String,
    pub size: u64,
    /// Permission bits, in octal.
    pub mode: String,
    pub holds_prompt: bool,
}

display_as_serialized!(Sensor, RequestKind);

/// Whether an address is the sandbox's own. Connecting to `0.0.0.0` or `::` reaches loopback.
pub fn is_inside(address: IpAddr) -> bool {
    address.is_loopback() || address.is_unspecified()
}
