//! The subject's clocks, and times as system calls write them. A deadline is a reading of its monotonic clock.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;

use crate::sys::cpu::WALL_CLOCKS;
use crate::sys::memory::{self, field};

/// A longer wait is a program's way of saying "for ever".
pub const LONGEST_WAIT: Duration = Duration::from_hours(10 * 365 * 24);

/// Every clock of the subject is the real one plus the time skipped.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SubjectTime {
    pub skipped: Duration,
}

impl SubjectTime {
    pub fn now(self) -> Duration {
        real(libc::CLOCK_MONOTONIC).expect("every kernel has this clock") + self.skipped
    }

    /// Nothing for a clock that does not exist, or counts CPU time.
    pub fn read(self, clock: i32) -> Option<Duration> {
        Some(real(clock).filter(|_| is_wall_clock(clock))? + self.skipped)
    }

    /// When `clock` will show `time`.
    pub fn deadline_at(self, clock: i32, time: Duration) -> Option<Duration> {
        if clock == libc::CLOCK_MONOTONIC {
            return Some(time);
        }
        // In this order, a pause between the readings cannot make the deadline early.
        let (shown, now) = (self.read(clock)?, self.now());
        Some(now.saturating_add(time).saturating_sub(shown))
    }

    pub fn deadline_in(self, span: Duration) -> Duration {
        self.now().saturating_add(span)
    }
}

fn real(clock: i32) -> Option<Duration> {
    clock_gettime(ClockId::from_raw(clock)).ok().map(Duration::from)
}

pub fn is_wall_clock(clock: i32) -> bool {
    WALL_CLOCKS.checked_shr(clock as u32).is_some_and(|bits| bits & 1 == 1)
}

/// The two structures in which the kernel takes seconds and a fraction.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeLayout {
    Timespec,
    Timeval,
}

impl TimeLayout {
    const BYTES: usize = 16;

    fn nanoseconds_per_unit(self) -> u32 {
        if self == Self::Timespec { 1 } else { 1000 }
    }

    /// Nothing for a null pointer, or for what the kernel will reject.
    pub fn read(self, thread: Pid, pointer: u64) -> Option<Duration> {
        self.parse(&memory::read(thread, Some(pointer).filter(|pointer| *pointer != 0)?, Self::BYTES).ok()?)
    }

    /// A timer's setting: the time to its first expiry, and its interval.
    pub fn read_setting(self, thread: Pid, pointer: u64) -> Option<(Duration, Duration)> {
        let bytes = memory::read(thread, pointer, 2 * Self::BYTES).ok()?;
        Some((self.parse(&bytes[Self::BYTES..])?, self.parse(&bytes)?))
    }

    fn parse(self, bytes: &[u8]) -> Option<Duration> {
        let number = |offset| u64::try_from(i64::from_ne_bytes(field(bytes, offset)?)).ok();
        let nanoseconds = number(8)?.checked_mul(self.nanoseconds_per_unit().into())?;
        // Only `select` takes more than a second in the fraction, and the other calls fail without waiting.
        let is_valid = self == Self::Timeval || nanoseconds < 1_000_000_000;
        is_valid.then_some(Duration::from_secs(number(0)?) + Duration::from_nanos(nanoseconds))
    }

    /// Writes times one after another, unless the pointer is null.
    pub fn write(self, thread: Pid, pointer: u64, times: &[Duration]) -> nix::Result<()> {
        if pointer == 0 {
            return Ok(());
        }
        let parts = |time: &Duration| [time.as_secs(), (time.subsec_nanos() / self.nanoseconds_per_unit()).into()];
        memory::write(thread, pointer, &times.iter().flat_map(parts).flat_map(u64::to_ne_bytes).collect::<Vec<_>>())
    }
}

/// How often a timer has expired by `now`, and when it next will.
pub fn expirations(deadline: Duration, interval: Duration, now: Duration) -> (u64, Option<Duration>) {
    match now.checked_sub(deadline) {
        None => (0, Some(deadline)),
        Some(_) if interval.is_zero() => (1, None),
        Some(late) => {
            let since_last = Duration::from_nanos_u128(late.as_nanos() % interval.as_nanos());
            ((late.as_nanos() / interval.as_nanos()) as u64 + 1, Some((now - since_last).saturating_add(interval)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_counts_its_expirations() {
        let seconds = Duration::from_secs;
        for (interval, now, count, next) in [
            (0, 9, 0, Some(10)),
            (0, 10, 1, None),
            (0, 99, 1, None),
            (3, 9, 0, Some(10)),
            (3, 10, 1, Some(13)),
            (3, 12, 1, Some(13)),
            (3, 13, 2, Some(16)),
            (3, 41, 11, Some(43)),
        ] {
            let found = expirations(seconds(10), seconds(interval), seconds(now));
            assert_eq!(found, (count, next.map(seconds)), "every {interval}s, at {now}s");
        }
    }

    #[test]
    fn times_are_read_as_the_kernel_reads_them() {
        for (layout, fields, nanoseconds) in [
            (TimeLayout::Timespec, [2, 5], Some(2_000_000_005)),
            (TimeLayout::Timespec, [0, 999_999_999], Some(999_999_999)),
            (TimeLayout::Timespec, [0, 1_000_000_000], None),
            (TimeLayout::Timespec, [-1, 0], None),
            (TimeLayout::Timespec, [1, -1], None),
            (TimeLayout::Timeval, [2, 5], Some(2_000_005_000)),
            (TimeLayout::Timeval, [1, 1_500_000], Some(2_500_000_000)),
            (TimeLayout::Timeval, [0, i64::MAX], None),
        ] {
            let bytes = fields.map(i64::to_ne_bytes).concat();
            assert_eq!(layout.parse(&bytes), nanoseconds.map(Duration::from_nanos), "{fields:?}");
        }
    }

    #[test]
    fn only_clocks_that_tell_the_time_are_moved() {
        let day = Duration::from_hours(24);
        for (clock, is_moved) in [
            (libc::CLOCK_REALTIME, true),
            (libc::CLOCK_MONOTONIC_COARSE, true),
            (libc::CLOCK_BOOTTIME, true),
            (libc::CLOCK_TAI, true),
            (libc::CLOCK_PROCESS_CPUTIME_ID, false),
            (libc::CLOCK_THREAD_CPUTIME_ID, false),
            (-6, false),
            (99, false),
        ] {
            let before = real(clock);
            let ahead =
                SubjectTime { skipped: day }.read(clock).map(|shown| (shown - before.unwrap()).as_secs() / 3600);
            assert_eq!(ahead, is_moved.then_some(24), "clock {clock}");
        }
    }
}
