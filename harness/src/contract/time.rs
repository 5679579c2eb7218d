//! The subject's clock.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Time {
    /// The sandbox has the real clock.
    #[default]
    Real,
    /// When everything in the sandbox only waits, its clock jumps to the next deadline, so that an hour passes in a
    /// moment.
    Virtual,
}

/// `expect.duration`, on the subject's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpectedDuration {
    pub min_ms: Option<u64>,
    pub max_ms: Option<u64>,
}

impl ExpectedDuration {
    pub fn max(&self) -> Option<Duration> {
        self.max_ms.map(Duration::from_millis)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TimeEvent {
    /// All the jumps since the last such event.
    Jumped { by_ms: u64 },
    /// The subject has used something that still follows the real clock.
    Real { what: RealTime },
    /// The scenario was stopped, as it had passed `expect.duration.max`.
    Overran,
    /// The scenario was stopped, as every thread waited and none had a deadline.
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RealTime {
    FileTimes,
    AsynchronousIo,
    TcpRetransmission,
    /// Those of a process that an ordinary user may not look into.
    HiddenSocketTimeouts,
}

/// A time for people, such as `250ms`, `4.5s` or `1h 2m 3s`.
pub fn shown_time(ms: u64) -> String {
    match ms {
        ..1000 => format!("{ms}ms"),
        1000..60_000 => format!("{}s", (ms / 100) as f64 / 10.0),
        _ => {
            let seconds = ms / 1000;
            let parts =
                [(seconds / 86_400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
            let shown = parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}"));
            shown.collect::<Vec<_>>().join(" ")
        }
    }
}
