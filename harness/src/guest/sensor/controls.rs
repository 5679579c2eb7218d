//! Before the subject starts, each sensor must see one look-up that proof makes as the subject would.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::contract::{EventKind, Sensor};
use crate::guest::record::recorder::Recorder;

/// How long a sensor may take to see a packet on loopback, on a machine that is very busy.
pub const PATIENCE: Duration = Duration::from_secs(10);
const CONTROLLED: [Sensor; 3] = [Sensor::Tracer, Sensor::Dns, Sensor::Capture];

pub struct Controls {
    recorder: Arc<Recorder>,
    seen: watch::Sender<BTreeSet<Sensor>>,
}

impl Controls {
    pub fn new(recorder: Arc<Recorder>) -> Arc<Self> {
        Arc::new(Self { recorder, seen: watch::Sender::default() })
    }

    pub fn saw(&self, sensor: Sensor) {
        self.seen.send_if_modified(|seen| {
            let is_new = seen.insert(sensor);
            if is_new {
                self.recorder.event(EventKind::Control { sensor });
            }
            is_new
        });
    }

    /// Waits for every sensor, and halts the scenario if one stays blind.
    pub async fn await_all(&self) {
        let mut seen = self.seen.subscribe();
        let all = tokio::time::timeout(PATIENCE, seen.wait_for(|seen| seen.len() == CONTROLLED.len()));
        if self.recorder.halted.run_until_cancelled(all).await.is_some_and(|waited| waited.is_err()) {
            let blind = CONTROLLED.into_iter().find(|sensor| !self.seen.borrow().contains(sensor));
            blind.into_iter().for_each(|sensor| self.recorder.fault(sensor, "it did not see its control event"));
        }
    }
}
