//! Frequent timers make thousands of jumps of the subject's clock. Those between two events are recorded as one.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::contract::{EventKind, TimeEvent};

/// Less than this waits for more.
const WORTH_AN_EVENT_MS: u64 = 1000;
/// After these, the rest is recorded at the end. Each event's `subject_ms` still shows when it was skipped.
const MAX_EVENTS: u64 = 500;

#[derive(Default)]
pub struct JumpLog {
    reported_ms: AtomicU64,
    events: AtomicU64,
}

impl JumpLog {
    /// The event to record ahead of `next`, if one is due.
    pub fn due_before(&self, next: &EventKind, skipped_ms: u64) -> Option<EventKind> {
        let is_due =
            skipped_ms >= self.reported_ms.load(Relaxed) + WORTH_AN_EVENT_MS && self.events.load(Relaxed) < MAX_EVENTS;
        if !is_due && !matches!(next, EventKind::End) {
            return None;
        }
        // Another thread may have got here first.
        let by_ms = skipped_ms.saturating_sub(self.reported_ms.fetch_max(skipped_ms, Relaxed));
        (by_ms > 0).then(|| {
            self.events.fetch_add(1, Relaxed);
            EventKind::Time(TimeEvent::Jumped { by_ms })
        })
    }
}
