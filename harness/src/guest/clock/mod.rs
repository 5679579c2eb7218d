//! The subject's clock.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::contract::Scenario;
use crate::guest::record::recorder::Recorder;

pub struct Clock {
    recorder: Arc<Recorder>,
}

/// No time is skipped while this lives.
pub struct Hold;

impl Clock {
    pub fn new(recorder: Arc<Recorder>, _: &Scenario) -> Arc<Self> {
        Arc::new(Self { recorder })
    }

    /// Since the sandbox started.
    pub fn elapsed(&self) -> Duration {
        self.recorder.started.elapsed()
    }

    pub fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Moves every process's clocks, if time is virtual.
    pub async fn advance(&self, _: Duration) {}

    pub async fn sleep(&self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    /// For while proof waits for something in real time.
    pub fn hold(&self) -> Hold {
        Hold
    }

    /// Waits until the subject has done what it can without more time passing.
    pub async fn settled(&self) {}
}
