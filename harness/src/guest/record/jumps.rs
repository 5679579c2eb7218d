//! Frequent timers make thousands of jumps of the subject's clock. Those between two events are recorded as one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::contract::{EventKind, TimeEvent};
use crate::guest::record::recorder::Recorder;

/// Less than this waits for more.
const WORTH_AN_EVENT_MS: u64 = 1000;
/// After these, the rest is recorded at the end. Each event's `subject_ms` still shows when it was skipped.
const MAX_EVENTS: u64 = 500;

#[derive(Default)]
pub struct JumpLog {
    reported_ms: AtomicU64,
    events: AtomicU64,
}

impl Recorder {
    pub(super) fn report_jumps(&self, next: &EventKind) {
        let (log, skipped_ms) = (&self.jump_log, self.skipped_us.load(Relaxed) / 1000);
        let is_due =
            skipped_ms >= log.reported_ms.load(Relaxed) + WORTH_AN_EVENT_MS && log.events.load(Relaxed) < MAX_EVENTS;
        if !is_due && !matches!(next, EventKind::End) {
            return;
        }
        // Another thread may have got here first.
        if let by_ms @ 1.. = skipped_ms.saturating_sub(log.reported_ms.fetch_max(skipped_ms, Relaxed)) {
            log.events.fetch_add(1, Relaxed);
            self.event(EventKind::Time(TimeEvent::Jumped { by_ms }));
        }
    }
}
