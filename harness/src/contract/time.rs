//! The subject's clock.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Time {
    #[default]
    Real,
    /// When everything in the sandbox only waits, its clocks jump to the next deadline.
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
    Jumped { by_ms: u64 },
}
