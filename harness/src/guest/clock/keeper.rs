//! Decides when time is skipped, and how far. It runs on the tracer's thread, between the stops of the subject.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use nix::time::ClockId;
use nix::unistd::Pid;

use super::quiet::{CpuTimes, Quiet, Sleeper, Thread, processes};
use super::subject_time::LONGEST_WAIT;
use super::timers::Timers;
use super::traffic::Traffic;
use super::{Activity, BUSY_PATIENCE, Clock, Demands};
use crate::contract::{EventKind, RealTime, TimeEvent};
use crate::guest::lock;

/// The sandbox is looked at soon after it has stirred, and then ever more rarely.
const LOOK_EVERY: [Duration; 2] = [Duration::from_micros(25), Duration::from_millis(4)];
const LONGEST_REST: Duration = Duration::from_millis(100);
/// The kernel passes a terminal's bytes on in a thread of its own, which cannot be seen from here. Where there is a
/// terminal, all must have been quiet for a hundredth of a jump, or for this long.
const TERMINAL_QUIET: Duration = Duration::from_millis(20);
/// How long all must have slept with no deadline, before that is taken to be for ever.
const STUCK_AFTER: Duration = Duration::from_millis(500);
/// An `advance` stops at this many deadlines, and covers what is left in as many strides.
const EXACT_STOPS: u32 = 500;
/// The stub has 32 bits for seconds.
const MOST_SKIPPED: Duration = Duration::from_hours(100 * 365 * 24);

pub struct Keeper {
    clock: Arc<Clock>,
    pub timers: Timers,
    quiet: Quiet,
    traffic: Traffic,
    stirred: Instant,
    next_look: Instant,
    /// What had been done when all was last quiet, and since when that has been so.
    cpu_times: CpuTimes,
    quiet_since: Instant,
    stuck_since: Option<Instant>,
    noted: BTreeSet<RealTime>,
}

impl Keeper {
    /// Nothing, with real time.
    pub fn new(clock: Arc<Clock>) -> Result<Option<Self>> {
        if !clock.is_virtual {
            return Ok(None);
        }
        // Otherwise each of this thread's short rests would take 50 µs longer.
        nix::sys::prctl::set_timerslack(1)?;
        let now = Instant::now();
        Ok(Some(Self {
            timers: Timers::new()?,
            quiet: Quiet::new(clock.runtime.clone()),
            traffic: Traffic::open().context("cannot watch loopback")?,
            clock,
            stirred: now,
            next_look: now,
            cpu_times: CpuTimes::default(),
            quiet_since: now,
            stuck_since: None,
            noted: BTreeSet::new(),
        }))
    }

    /// Something has just happened, so the sandbox may be about to fall quiet.
    pub fn stir(&mut self) {
        self.stirred = Instant::now();
        self.next_look = self.stirred + LOOK_EVERY[0];
    }

    pub fn forget(&mut self, thread: Pid, has_process_ended: bool) {
        self.quiet.forget(thread);
        self.timers.forget_thread(thread);
        if has_process_ended {
            self.timers.forget_process(thread);
        }
    }

    pub fn note(&mut self, what: RealTime) {
        if self.noted.insert(what) {
            self.clock.recorder.event(EventKind::Time(TimeEvent::Real { what }));
        }
    }

    /// Ends the waits that are over, skips time if that is allowed, and says how soon it wants to be called again.
    /// `suspended` are the threads that job control has stopped.
    pub fn tick(&mut self, threads: impl Fn() -> Vec<Thread>, suspended: &HashSet<Pid>) -> Result<Duration> {
        self.fire_due();
        let demands = self.clock.demands();
        let wants_look = !self.clock.recorder.halted.is_cancelled() && (demands.allow_jumps() || demands.awaits_quiet);
        if wants_look && Instant::now() >= self.next_look {
            self.look(threads, suspended)?;
            self.next_look = Instant::now() + (self.stirred.elapsed() / 4).clamp(LOOK_EVERY[0], LOOK_EVERY[1]);
        }
        let deadline = self.timers.next_own_deadline().into_iter().chain(demands.next_wake).min();
        let until_deadline = deadline.map_or(LONGEST_REST, |deadline| deadline.saturating_sub(self.timers.time.now()));
        let until_look =
            if wants_look { self.next_look.saturating_duration_since(Instant::now()) } else { LONGEST_REST };
        Ok(until_deadline.min(until_look))
    }

    fn fire_due(&mut self) {
        self.timers.fire_due();
        lock(&self.clock.requests).wake_due(self.timers.time.now());
    }

    fn look(&mut self, threads: impl Fn() -> Vec<Thread>, suspended: &HashSet<Pid>) -> Result<()> {
        if self.quiet.is_possible(suspended)? {
            let threads = threads();
            if let Some(demands) =
                self.when_quiet(&threads, suspended).context("cannot tell whether the sandbox is quiet")?
            {
                return self.act(&demands, &threads);
            }
        }
        let demands = self.clock.demands();
        let is_overdue = |busy_since: Instant| busy_since.elapsed() > BUSY_PATIENCE && demands.allow_jumps();
        if let Some(advance) = demands.advance.filter(|advance| is_overdue(advance.last_stop)) {
            let threads = threads();
            self.timers.timerfds.refresh(processes(&threads), self.timers.time);
            self.jump(advance.until, &threads, false)?;
        }
        Ok(())
    }

    /// What proof wanted at a moment when all was quiet, if it is. Every deadline is then up to date.
    fn when_quiet(&mut self, threads: &[Thread], suspended: &HashSet<Pid>) -> Result<Option<Demands>> {
        let (cpu_times, time) = (self.quiet.cpu_times(threads)?, self.timers.time);
        // Whatever the kernel has delivered or fired by now has woken a thread, so the threads come last.
        if self.traffic.has_moved()?
            && (self.quiet.sleepers(threads, suspended, &cpu_times)?.is_none() || self.traffic.is_under_way()?)
        {
            return Ok(None);
        }
        if self.traffic.has_stalled {
            self.note(RealTime::TcpRetransmission);
        }
        if !self.timers.timerfds.refresh(processes(threads), time) {
            return Ok(None);
        }
        let Some(sleepers) = self.quiet.sleepers(threads, suspended, &cpu_times)? else { return Ok(None) };
        if self.timers.descriptors.are_in_use {
            self.find_descriptor_timeouts(&sleepers);
        }
        let demands = self.clock.demands();
        if self.clock.recorder.is_writing() || !cpu_times.is_unchanged() {
            return Ok(None);
        }
        if cpu_times.subject != self.cpu_times.subject {
            self.stuck_since = None;
        }
        if cpu_times != self.cpu_times {
            (self.cpu_times, self.quiet_since) = (cpu_times, Instant::now());
        }
        Ok(Some(demands))
    }

    fn find_descriptor_timeouts(&mut self, sleepers: &[Sleeper]) {
        let unknown: Vec<_> = sleepers.iter().filter(|sleeper| !self.timers.waits.includes(sleeper.thread)).collect();
        self.timers.descriptors.find(&unknown, &mut lock(&self.clock.sleeps), self.timers.time);
        if unknown.iter().any(|sleeper| sleeper.call.is_none()) {
            self.note(RealTime::HiddenSocketTimeouts);
        }
    }

    fn act(&mut self, demands: &Demands, threads: &[Thread]) -> Result<()> {
        let now = self.timers.time.now();
        let subjects = self.timers.next_own_deadline().into_iter().chain(self.timers.timerfds.next_deadline()).min();
        let subjects = subjects.filter(|deadline| *deadline < now + LONGEST_WAIT);
        if demands.awaits_quiet {
            if subjects.is_none_or(|deadline| deadline > now) && self.are_terminals_quiet(TERMINAL_QUIET) {
                lock(&self.clock.requests).settle();
            }
            return Ok(());
        }
        if !demands.allow_jumps() || subjects.is_some() || demands.has_sleep {
            self.stuck_since = None;
        } else {
            self.report_if_stuck(demands);
            return Ok(());
        }
        let Some(mut target) = subjects.into_iter().chain(demands.next_wake).min().filter(|_| demands.allow_jumps())
        else {
            return Ok(());
        };
        if let Some(advance) = demands.advance.filter(|advance| advance.stops >= EXACT_STOPS) {
            let strides_left = (2 * EXACT_STOPS).saturating_sub(advance.stops).max(1);
            target = target.max(now + advance.until.saturating_sub(now) / strides_left);
        }
        if target > now && self.are_terminals_quiet(((target - now) / 100).min(TERMINAL_QUIET)) {
            self.jump(target, threads, true)?;
        }
        Ok(())
    }

    fn are_terminals_quiet(&self, needed: Duration) -> bool {
        let terminals = || std::fs::read_dir("/dev/pts").into_iter().flatten().flatten();
        self.quiet_since.elapsed() >= needed || terminals().all(|entry| entry.file_name() == "ptmx")
    }

    fn report_if_stuck(&mut self, demands: &Demands) {
        let since = *self.stuck_since.get_or_insert_with(Instant::now);
        // What waits in real time may yet wake.
        let is_certain = self.noted.is_empty() && since.elapsed() > STUCK_AFTER;
        if is_certain && self.clock.expects_duration && demands.activity == Activity::Playing {
            self.clock.recorder.halt(EventKind::Time(TimeEvent::Stuck));
        }
    }

    fn jump(&mut self, target: Duration, threads: &[Thread], is_quiet: bool) -> Result<()> {
        // In whole microseconds, so that `gettimeofday` agrees with the other clocks.
        let nanoseconds = target.saturating_sub(self.timers.time.now()).as_nanos();
        let span = Duration::from_nanos_u128(nanoseconds.next_multiple_of(1000));
        if self.timers.time.skipped.saturating_add(span) > MOST_SKIPPED {
            self.clock.recorder.limit("the years of skipped time", MOST_SKIPPED.as_secs() / (365 * 24 * 3600));
            return Ok(());
        }
        let skipped = self.timers.time.skipped + span;
        let stamp_now = UNIX_EPOCH + Duration::from(ClockId::CLOCK_REALTIME_COARSE.now()?);
        if !lock(&self.clock.requests).may_jump(skipped, stamp_now) {
            return Ok(());
        }
        // Before anything wakes, so that what it then does is recorded at the new time.
        lock(&self.clock.requests).jumped(skipped);
        self.clock.recorder.skipped_us.store(skipped.as_micros() as u64, Ordering::Relaxed);
        self.timers.skip(span, threads, is_quiet)?;
        self.fire_due();
        self.stir();
        Ok(())
    }
}
