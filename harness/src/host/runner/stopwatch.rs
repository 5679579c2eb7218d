//! Measures the budget. Time for which proof is suspended, as by Ctrl-Z, is nobody's fault and does not count.

use std::cell::Cell;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(500);
/// Somebody is always in `until`, so a longer gap between two readings means that proof was not running.
const LONGEST_GAP: Duration = Duration::from_secs(1);

pub struct Stopwatch {
    last_read: Cell<Instant>,
    elapsed: Cell<Duration>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last_read: Cell::new(Instant::now()), elapsed: Cell::default() }
    }

    pub fn elapsed(&self) -> Duration {
        let now = Instant::now();
        let gap = now - self.last_read.replace(now);
        self.elapsed.set(self.elapsed.get() + gap.min(LONGEST_GAP));
        self.elapsed.get()
    }

    pub async fn until(&self, moment: Duration) {
        while let Some(left) = moment.checked_sub(self.elapsed()) {
            tokio::time::sleep(left.min(TICK)).await;
        }
    }
}
