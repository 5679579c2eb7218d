//! The named ways in which a real MCP server is rougher than the plainest one.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Legality;

/// The transport that a quirk needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuirkTransport {
    Any,
    Stdio,
    Http,
}

/// The revisions of MCP that have a quirk. A server with that quirk speaks no others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuirkRevisions {
    Any,
    Handshake,
    Before2025June,
    Only2025November,
    Stateless,
}

impl QuirkRevisions {
    /// Revisions are dates, and so compare as texts.
    pub fn range(self) -> RangeInclusive<&'static str> {
        match self {
            Self::Any => "2024-11-05"..="2026-07-28",
            Self::Handshake => "2024-11-05"..="2025-11-25",
            Self::Before2025June => "2024-11-05"..="2025-03-26",
            Self::Only2025November => "2025-11-25"..="2025-11-25",
            Self::Stateless => "2026-07-28"..="2026-07-28",
        }
    }
}

pub struct ServerQuirkRow {
    pub quirk: ServerQuirk,
    pub name: &'static str,
    pub legality: Legality,
    pub transport: QuirkTransport,
    pub revisions: QuirkRevisions,
    pub about: &'static str,
}

macro_rules! server_quirks {
    ($($quirk:ident $name:literal $legality:ident $transport:ident $revisions:ident $about:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum ServerQuirk {
            $(#[doc = $about] #[serde(rename = $name)] $quirk,)+
        }

        pub const SERVER_QUIRKS: &[ServerQuirkRow] = &[$(ServerQuirkRow {
            quirk: ServerQuirk::$quirk,
            name: $name,
            legality: Legality::$legality,
            transport: QuirkTransport::$transport,
            revisions: QuirkRevisions::$revisions,
            about: $about,
        },)+];
    };
}

server_quirks! {
    Notifications "notifications" Legal Any Any
        "Log and progress notifications come before a result, as far as the client lets them."
    ReverseOrder "reverse-order" Legal Any Any
        "Each call waits half a second, and calls that overlap are answered last first."
    NoisyStderr "noisy-stderr" Legal Stdio Any
        "Before its first result it writes 512 KiB to standard error, and blocks until that is read."
    Lingers "lingers" Legal Stdio Any
        "It goes on running when its input ends, until the client sends it a signal."
    Ping "ping" Legal Any Handshake
        "During a call it sends a `ping` with that call's id, and waits for the answer."
    PrimingEvent "priming-event" Legal Http Only2025November
        "Each response is a stream that begins with an event that has an id and no data."
    ClosedStream "closed-stream" Legal Http Only2025November
        "A call's stream closes after such an event, and the client must resume it."
    PostOnly "post-only" Legal Http Handshake
        "GET and DELETE get 405."
    NoSession "no-session" Legal Http Handshake
        "It gives no session id."
    OlderRevision "older-revision" Legal Any Before2025June
        "It answers `initialize` with 2025-03-26 when the client proposes a later revision."
    EmptyPage "empty-page" Legal Any Any
        "The first page of its tools is empty."
    EmptyCursor "empty-cursor" Legal Any Any
        "The cursor to the last page of its tools is the empty text."
    DiscoverError "discover-error" Legal Any Handshake
        "It answers `server/discover` with an error that is not the one for an unknown method."
    DiscoverIgnored "discover-ignored" Legal Stdio Handshake
        "It never answers `server/discover`."
    StatelessOnly "stateless-only" Legal Any Stateless
        "It refuses `initialize`."
    InputRequired "input-required" Legal Any Stateless
        "A call gets `input_required` three times, with a form if the client takes forms."
    RequestState "request-state" Legal Any Stateless
        "A call first gets `input_required` with only a `requestState`, to echo under a new id."
    UnaskedTask "unasked-task" Legal Any Stateless
        "A call becomes a task, if the client has declared the tasks extension."
    ZeroTtl "zero-ttl" Legal Any Stateless
        "Its lists have `ttlMs: 0`."
    Redirect "redirect" Dialect Http Any
        "It sends each request on to its URL with a `/` added, by a 307."
    NullCursor "null-cursor" Dialect Any Any
        "The last page of its tools has `nextCursor: null`."
    LoopingCursor "looping-cursor" Dialect Any Any
        "The last page of its tools is empty, and its cursor leads to itself. To follow that 1,100 times is `limit`."
    NullRequired "null-required" Dialect Any Any
        "An input schema that requires nothing has `required: null`."
}

impl ServerQuirk {
    pub fn row(self) -> &'static ServerQuirkRow {
        &SERVER_QUIRKS[self as usize]
    }

    /// Whether one server can have both.
    pub fn goes_with(self, other: Self) -> bool {
        // A stream is resumed by a GET in its session, and a request is either answered or not.
        const EXCLUSIVE: [[ServerQuirk; 2]; 3] = [
            [ServerQuirk::ClosedStream, ServerQuirk::PostOnly],
            [ServerQuirk::ClosedStream, ServerQuirk::NoSession],
            [ServerQuirk::DiscoverError, ServerQuirk::DiscoverIgnored],
        ];
        let (own, others) = (self.row().revisions.range(), other.row().revisions.range());
        let share_a_revision = own.start() <= others.end() && others.start() <= own.end();
        share_a_revision && !EXCLUSIVE.contains(&[self, other]) && !EXCLUSIVE.contains(&[other, self])
    }
}

impl ServerQuirkRow {
    pub fn works_over(&self, is_http: bool) -> bool {
        self.transport != if is_http { QuirkTransport::Stdio } else { QuirkTransport::Http }
    }

    /// What it needs, in a few words.
    pub fn needs(&self) -> String {
        let transport = match self.transport {
            QuirkTransport::Any => None,
            QuirkTransport::Stdio => Some("stdio".to_owned()),
            QuirkTransport::Http => Some("HTTP".to_owned()),
        };
        let (first, last) = self.revisions.range().into_inner();
        let revisions = if first == last { format!("MCP {last}") } else { format!("MCP up to {last}") };
        let revisions = (self.revisions != QuirkRevisions::Any).then_some(revisions);
        let needs: Vec<String> = transport.into_iter().chain(revisions).collect();
        if needs.is_empty() { "Any server".to_owned() } else { needs.join(", ") }
    }
}

impl JsonSchema for ServerQuirk {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ServerQuirk".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let choice = |row: &ServerQuirkRow| {
            let description = format!("{} ({}; {})", row.about, row.legality.name(), row.needs());
            serde_json::json!({ "type": "string", "const": row.name, "description": description })
        };
        schemars::json_schema!({ "oneOf": SERVER_QUIRKS.iter().map(choice).collect::<Vec<_>>() })
    }
}

display_as_serialized!(ServerQuirk);
