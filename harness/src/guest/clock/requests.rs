//! What the rest of the guest wants of the clock. The tracer's thread reads it, and answers.

use std::time::{Duration, Instant, SystemTime};

use tokio::sync::oneshot;

use super::subject_time::SubjectTime;

/// Files that are written once this much has been skipped have times that a program could find odd.
const NOTICEABLE: Duration = Duration::from_secs(1);

/// Who is running, apart from services.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Activity {
    /// Services are starting or stopping, for which proof waits in real time.
    #[default]
    Nobody,
    /// The agent, or a step's command.
    Playing,
    /// The agent has ended and left processes. Skipping time would let one that only sleeps escape being an orphan.
    Lingering,
}

#[derive(Clone, Copy, PartialEq)]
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

    pub fn jumped(&mut self, skipped: Duration) {
        self.time.skipped = skipped;
        if skipped >= NOTICEABLE {
            self.ahead_since.get_or_insert_with(SystemTime::now);
        }
        for (alarm, _) in &mut self.alarms {
            (alarm.stops, alarm.last_stop) = (alarm.stops.saturating_add(1), Instant::now());
        }
    }
}
