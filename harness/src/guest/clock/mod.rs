//! The subject's clock. With virtual time it is ahead of the real one by all the waiting that has been skipped.

pub mod descriptor_timeouts;
mod keeper;
mod quiet;
mod readings;
mod requests;
mod signal_timers;
mod sleeps;
mod subject_time;
mod timerfds;
mod timers;
mod traffic;
mod vdso;
pub mod waits;

pub use keeper::Keeper;
pub use quiet::Thread;
pub use requests::Activity;
pub use timers::CallStart;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::runtime::{Handle, RuntimeMetrics};
use tokio::sync::watch;
use walkdir::WalkDir;

use crate::contract::layout::SCRATCH;
use crate::contract::{EventKind, RealTime, Scenario, Time, TimeEvent};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::sys::trace::Syscall;
use descriptor_timeouts::Expiry;
use requests::{Demands, Purpose, Requests};
use sleeps::Sleeps;
use subject_time::{SubjectTime, TimeLayout};
use waits::Wait;

/// How long the script waits for a subject that stays busy to settle or, in an `advance`, to let time be skipped.
const BUSY_PATIENCE: Duration = Duration::from_secs(2);
/// How often the subject's threads are looked at, and so how late a wait can end that an ignored signal has interrupted.
const SLEEPS_SEEN_EVERY: Duration = Duration::from_millis(20);
/// With virtual time most waits are trapped, and each look keeps the sandbox from being quiet.
const SLEEPS_SEEN_EVERY_IF_VIRTUAL: Duration = Duration::from_millis(100);
/// With many threads, the pause between two looks is this many times as long as a look.
const PAUSE_PER_LOOK: u32 = 50;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct Clock {
    recorder: Arc<Recorder>,
    is_virtual: bool,
    expects_duration: bool,
    runtime: RuntimeMetrics,
    activity: watch::Sender<Activity>,
    requests: Arc<Mutex<Requests>>,
    sleeps: Mutex<Sleeps>,
}

/// No time is skipped while this lives, except by `advance`.
pub struct Hold(Arc<Mutex<Requests>>);

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&self.0).holds -= 1;
        wake_keeper();
    }
}

impl Clock {
    pub fn new(recorder: Arc<Recorder>, scenario: &Scenario) -> Arc<Self> {
        let clock = Arc::new(Self {
            recorder,
            is_virtual: scenario.time == Time::Virtual,
            expects_duration: scenario.duration.is_some(),
            runtime: Handle::current().metrics(),
            activity: watch::Sender::default(),
            requests: Arc::default(),
            sleeps: Mutex::default(),
        });
        if let Some(max) = scenario.duration.and_then(|duration| duration.max()) {
            tokio::spawn(clock.clone().stop_after(max));
        }
        clock
    }

    pub fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    /// Since the sandbox started.
    pub fn elapsed(&self) -> Duration {
        self.recorder.started.elapsed() + self.skipped()
    }

    pub fn now(&self) -> SystemTime {
        SystemTime::now() + self.skipped()
    }

    fn skipped(&self) -> Duration {
        self.time().skipped
    }

    pub fn time(&self) -> SubjectTime {
        lock(&self.requests).time
    }

    /// Keeps track of since when each of the subject's threads has been asleep. It never ends.
    pub async fn watch_sleeps(self: Arc<Self>, threads: impl Fn() -> Vec<Thread>) {
        let shortest_pause = if self.is_virtual { SLEEPS_SEEN_EVERY_IF_VIRTUAL } else { SLEEPS_SEEN_EVERY };
        loop {
            let began = Instant::now();
            let threads = threads();
            lock(&self.sleeps).look_at_all(&threads, || self.time());
            tokio::time::sleep((began.elapsed() * PAUSE_PER_LOOK).clamp(shortest_pause, LONGEST_PAUSE)).await;
        }
    }

    /// The wait in a call whose start the tracer has not seen, and which has just been interrupted. Nothing for a call
    /// without a timeout.
    pub fn untrapped_wait(&self, thread: Thread, call: &Syscall) -> Option<Wait> {
        let time = self.time();
        let began = lock(&self.sleeps).start_of(thread.id, call).unwrap_or_else(|| time.now());
        let (timeout, error) = match descriptor_timeouts::timeout_of(thread.process, call) {
            Some((timeout, Expiry::Fails(error))) => (timeout, Some(error)),
            Some((timeout, Expiry::ReadsNothing)) => (timeout, None),
            // It would have given the bytes that it had, so its timeout was not running.
            Some((_, Expiry::ReadsFewer)) => return None,
            None if call.number == libc::SYS_io_getevents => {
                (TimeLayout::Timespec.read(thread.id, call.args[4])?, None)
            }
            None => return Wait::of(thread.id, call, time, began),
        };
        Some(Wait::until(*call, began.saturating_add(timeout), error))
    }

    /// Moves every process's clocks, if time is virtual. Timers fire on the way, in order.
    pub async fn advance(&self, span: Duration) {
        if self.is_virtual {
            self.wait(span, Purpose::Advance).await;
            self.settled().await;
        }
    }

    pub async fn sleep(&self, span: Duration) {
        self.wait(span, Purpose::Sleep).await;
    }

    async fn wait(&self, span: Duration, purpose: Purpose) {
        if !self.is_virtual {
            return tokio::time::sleep(span).await;
        }
        let rung = lock(&self.requests).add_alarm(span, purpose);
        wake_keeper();
        let _ = rung.await;
    }

    /// For while proof waits for something in real time.
    pub fn hold(&self) -> Hold {
        lock(&self.requests).holds += 1;
        Hold(self.requests.clone())
    }

    /// Waits until the subject has done what it can without more time passing. Real time does not know, and goes on.
    pub async fn settled(&self) {
        if self.is_virtual {
            let settled = lock(&self.requests).await_quiet();
            wake_keeper();
            let _ = tokio::time::timeout(BUSY_PATIENCE, settled).await;
        }
    }

    /// The tracer tells, whenever a process starts or ends.
    pub fn set_activity(&self, activity: Activity) {
        self.activity.send_if_modified(|known| std::mem::replace(known, activity) != activity);
    }

    fn demands(&self) -> Demands {
        let activity = *self.activity.borrow();
        lock(&self.requests).demands(activity)
    }

    /// Waiting for services and for orphans is proof's own time, and stops no scenario.
    async fn stop_after(self: Arc<Self>, max: Duration) {
        let mut activity = self.activity.subscribe();
        let is_playing = |activity: &Activity| *activity == Activity::Playing;
        drop(activity.wait_for(is_playing).await);
        self.wait(max + Duration::from_millis(1), Purpose::Limit).await;
        drop(activity.wait_for(is_playing).await);
        self.recorder.halt(EventKind::Time(TimeEvent::Overran));
    }

    /// Once the subject has ended. The kernel stamps files with the real time, which is worth a note if they show it.
    pub fn note_file_times(&self, last_written: SystemTime) {
        let Some(ahead_since) = lock(&self.requests).ahead_since else { return };
        // A stamp that lies ahead is the subject's own, and right.
        let is_real = |stamp: SystemTime| (ahead_since..=SystemTime::now()).contains(&stamp);
        // A lock is as a rule gone by now, but then it has left its stamp on a folder.
        let entries = SCRATCH.iter().flat_map(|folder| WalkDir::new(folder).same_file_system(true)).flatten();
        let mut stamps = entries.filter_map(|entry| entry.metadata().ok()?.modified().ok());
        if is_real(last_written) || stamps.any(is_real) {
            self.recorder.event(EventKind::Time(TimeEvent::Real { what: RealTime::FileTimes }));
        }
    }
}

/// The tracer's thread waits for this signal, which no other thread takes.
fn wake_keeper() {
    let _ = kill(Pid::this(), Signal::SIGCHLD);
}
