//! One line of a guest's standard output.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Event, Hint, HintTopic, Masking, Owner, SurfaceKey, TranscriptEntry};

/// Only `Event` and `Packets` can become evidence. The others carry content, for the terminal and the transcript.
#[derive(Debug, Serialize, Deserialize)]
pub enum Frame {
    Event(Event),
    /// Whole pcap records, in base64.
    Packets(String),
    /// The actual values behind the event with this `seq`.
    Detail {
        event: u64,
        text: String,
    },
    /// The end of what a program printed.
    Tail {
        owner: Owner,
        text: String,
    },
    /// It replaces the earlier one on its topic, or withdraws it.
    Hint {
        topic: HintTopic,
        hint: Option<Hint>,
    },
    Transcript(TranscriptEntry),
    /// One entry of an HTTP archive, for the transcript.
    Har(Value),
    /// One line of an asciicast of the agent's terminal, for the transcript.
    Cast(Value),
    /// The content behind a digest of the surface.
    Surface {
        key: SurfaceKey,
        masking: Masking,
        content: Value,
    },
    /// A line printed by `setup`, or by the agent when its output is passed on.
    Line {
        text: String,
        stderr: bool,
    },
    /// What a shell printed, in base64.
    Bytes {
        base64: String,
        stderr: bool,
    },
    SetupDone,
    /// The guest cannot go on.
    Fatal(String),
}
