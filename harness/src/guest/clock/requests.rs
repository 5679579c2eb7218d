//! What the rest of the guest wants of the clock. The tracer's thread reads it, and answers.

use std::time::{Duration, Instant, SystemTime};

use tokio::sync::oneshot;

use super::subject_time::SubjectTime;

/// Files that are written once this much has been skipped have times that a program could find odd.
const NOTICEABLE: Duration = Duration::from_secs(1);

/// Who is running, apart from services.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activity {
    /// Services are starting or stopping, for which proof waits in real time.
    #[default]
    Nobody,
    /// The agent, or a step's command.
    Playing,
    /// The agent has ended and left processes. Skipping time would let one that only sleeps escape being an orphan.
    Lingering,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Sleep,
    Advance,
    /// No jump goes past it, but it is no reason to jump.
    Limit,
}

#[derive(Clone, Copy)]
pub struct Alarm {
    pub until: Duration,
    purpose: Purpose,
    /// How many jumps there have been on the way, and when the last one was.
    pub stops: u32,
    pub last_stop: Instant,
}

#[derive(Default)]
pub struct Requests {
    pub time: SubjectTime,
    /// When the subject's clock got noticeably ahead, on the real one.
    pub ahead_since: Option<SystemTime>,
    pub holds: usize,
    alarms: Vec<(Alarm, oneshot::Sender<()>)>,
    awaiting_quiet: Vec<oneshot::Sender<()>>,
}

/// The requests in short.
pub struct Demands {
    pub activity: Activity,
    is_held: bool,
    pub awaits_quiet: bool,
    pub has_sleep: bool,
    pub next_wake: Option<Duration>,
    pub advance: Option<Alarm>,
}

impl Demands {
    pub fn allow_jumps(&self) -> bool {
        match self.activity {
            Activity::Lingering => false,
            _ if self.advance.is_some() => true,
            Activity::Playing => !self.is_held,
            Activity::Nobody => !self.is_held && self.has_sleep,
        }
    }
}

impl Requests {
    pub fn add_alarm(&mut self, span: Duration, purpose: Purpose) -> oneshot::Receiver<()> {
        let (sender, rung) = oneshot::channel();
        let alarm = Alarm { until: self.time.deadline_in(span), purpose, stops: 0, last_stop: Instant::now() };
        self.alarms.push((alarm, sender));
        rung
    }

    pub fn await_quiet(&mut self) -> oneshot::Receiver<()> {
        let (sender, settled) = oneshot::channel();
        self.awaiting_quiet.push(sender);
        settled
    }

    pub fn demands(&mut self, activity: Activity) -> Demands {
        self.alarms.retain(|(_, sender)| !sender.is_closed());
        self.awaiting_quiet.retain(|sender| !sender.is_closed());
        let alarms = || self.alarms.iter().map(|(alarm, _)| *alarm);
        Demands {
            activity,
            is_held: self.holds > 0,
            awaits_quiet: !self.awaiting_quiet.is_empty(),
            has_sleep: alarms().any(|alarm| alarm.purpose != Purpose::Limit),
            next_wake: alarms().map(|alarm| alarm.until).min(),
            advance: alarms().find(|alarm| alarm.purpose == Purpose::Advance),
        }
    }

    pub fn wake_due(&mut self, now: Duration) {
        for (_, sender) in self.alarms.extract_if(.., |(alarm, _)| alarm.until <= now) {
            let _ = sender.send(());
        }
    }

    pub fn settle(&mut self) {
        for sender in self.awaiting_quiet.drain(..) {
            let _ = sender.send(());
        }
    }

    /// Files are stamped by a clock that is up to a tick behind. The first noticeable jump waits for that clock, so
    /// that a stamp tells on which side of the jump it was made.
    pub fn may_jump(&mut self, skipped: Duration, stamp_now: SystemTime) -> bool {
        skipped < NOTICEABLE || stamp_now >= *self.ahead_since.get_or_insert_with(SystemTime::now)
    }

    pub fn jumped(&mut self, skipped: Duration) {
        self.time.skipped = skipped;
        for (alarm, _) in &mut self.alarms {
            (alarm.stops, alarm.last_stop) = (alarm.stops.saturating_add(1), Instant::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    #[test]
    fn time_is_skipped_only_for_somebody_who_waits() {
        for (activity, alarm, holds, is_allowed) in [
            (Activity::Playing, None, 0, true),
            (Activity::Playing, Some(Purpose::Sleep), 1, false),
            (Activity::Playing, Some(Purpose::Advance), 1, true),
            (Activity::Nobody, None, 0, false),
            (Activity::Nobody, Some(Purpose::Limit), 0, false),
            (Activity::Nobody, Some(Purpose::Sleep), 0, true),
            (Activity::Nobody, Some(Purpose::Sleep), 1, false),
            (Activity::Nobody, Some(Purpose::Advance), 0, true),
            (Activity::Lingering, Some(Purpose::Sleep), 0, false),
            (Activity::Lingering, Some(Purpose::Advance), 0, false),
        ] {
            let mut requests = Requests { holds, ..Requests::default() };
            let _rung = alarm.map(|purpose| requests.add_alarm(HOUR, purpose));
            assert_eq!(requests.demands(activity).allow_jumps(), is_allowed, "{activity:?} {alarm:?} {holds}");
        }
    }

    #[test]
    fn a_noticeable_jump_waits_until_files_get_later_stamps() {
        let mut requests = Requests::default();
        let behind = SystemTime::now() - Duration::from_millis(4);
        assert!(requests.may_jump(NOTICEABLE / 2, behind) && requests.ahead_since.is_none());
        assert!(!requests.may_jump(HOUR, behind));
        assert!(requests.may_jump(HOUR, SystemTime::now()));
    }

    #[test]
    fn alarms_ring_in_order_and_one_that_nobody_awaits_is_forgotten() {
        let mut requests = Requests::default();
        let [mut late, abandoned, mut early] = [3, 1, 2].map(|hours| requests.add_alarm(HOUR * hours, Purpose::Sleep));
        drop(abandoned);
        let next = requests.demands(Activity::Playing).next_wake.unwrap();
        requests.wake_due(next - Duration::from_nanos(1));
        assert!(early.try_recv().is_err());
        requests.wake_due(next);
        assert!(early.try_recv().is_ok() && late.try_recv().is_err());
    }
}
