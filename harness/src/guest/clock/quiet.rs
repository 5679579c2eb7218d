//! Finds out whether everything in the sandbox sleeps, proof included. Threads can only be looked at one by one, so the
//! CPU time of all is read before and after: if none has run, none has woken another.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use nix::sys::time::TimeSpec;
use nix::time::ClockId;
use nix::unistd::{Pid, gettid};
use tokio::runtime::RuntimeMetrics;

use crate::sys::trace::{self, Syscall};

/// Threads whose files stay open, of the guest's limited descriptors.
const MAX_KEPT_OPEN: usize = 128;
/// The low bits in the id of a clock that is the scheduler's count of CPU time.
const PROCESS_CLOCK: i32 = 2;
const THREAD_CLOCK: i32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub struct Thread {
    pub id: Pid,
    pub process: Pid,
}

pub struct Sleeper {
    pub thread: Pid,
    pub process: Pid,
    /// The call that it sleeps in, unless its process hides that.
    pub call: Option<Syscall>,
}

/// How much each process of the subject, and each thread of the guest, has run.
#[derive(Default, PartialEq)]
pub struct CpuTimes {
    pub subject: Vec<CpuTime>,
    guest: Vec<CpuTime>,
}

#[derive(PartialEq)]
pub struct CpuTime {
    id: Pid,
    clock: ClockId,
    time: Option<TimeSpec>,
}

impl CpuTime {
    pub fn of_process(id: Pid) -> Self {
        Self::of(id, PROCESS_CLOCK)
    }

    fn of(id: Pid, kind: i32) -> Self {
        let clock = ClockId::from_raw(!id.as_raw() << 3 | kind);
        Self { id, clock, time: clock.now().ok() }
    }
}

impl CpuTimes {
    /// A new thread needs no look, as the one that made it has run.
    pub fn is_unchanged(&self) -> bool {
        self.subject.iter().chain(&self.guest).all(|ran| ran.clock.now().ok() == ran.time)
    }
}

pub fn processes(threads: &[Thread]) -> impl Iterator<Item = Pid> {
    threads.iter().filter(|thread| thread.id == thread.process).map(|leader| leader.id)
}

struct Files {
    stat: File,
    /// Closed to an ordinary user once the process has made itself undumpable.
    syscall: Option<File>,
}

pub struct Quiet {
    runtime: RuntimeMetrics,
    files: HashMap<Pid, Files>,
    /// It is likely to be busy still, so it is looked at first.
    last_busy: Option<Thread>,
}

impl Quiet {
    pub fn new(runtime: RuntimeMetrics) -> Self {
        Self { runtime, files: HashMap::new(), last_busy: None }
    }

    pub fn forget(&mut self, thread: Pid) {
        self.files.remove(&thread);
        self.last_busy.take_if(|busy| busy.id == thread);
    }

    /// A quick look, which can only say no.
    pub fn is_possible(&mut self, suspended: &HashSet<Pid>) -> io::Result<bool> {
        let is_still_busy = match self.last_busy {
            Some(thread) => matches!(self.state(thread)?, Some(b'R' | b'D' | b't')) && !suspended.contains(&thread.id),
            None => false,
        };
        Ok(!is_still_busy && self.is_runtime_parked())
    }

    /// The guest's main thread also sleeps when it waits for the host to read, but then it has work.
    fn is_runtime_parked(&self) -> bool {
        self.runtime.worker_park_unpark_count(0) % 2 == 1
    }

    pub fn cpu_times(&self, threads: &[Thread]) -> io::Result<CpuTimes> {
        let own = fs::read_dir("/proc/self/task")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let tracer = gettid();
        let own = own.map(Pid::from_raw).filter(|id| *id != tracer);
        Ok(CpuTimes {
            subject: processes(threads).map(CpuTime::of_process).collect(),
            guest: own.map(|id| CpuTime::of(id, THREAD_CLOCK)).collect(),
        })
    }

    /// The subject's sleeping threads, if no thread of the subject or the guest is awake.
    pub fn sleepers(
        &mut self,
        threads: &[Thread],
        suspended: &HashSet<Pid>,
        cpu_times: &CpuTimes,
    ) -> io::Result<Option<Vec<Sleeper>>> {
        let guest = Pid::this();
        let own = cpu_times.guest.iter().map(|ran| Thread { id: ran.id, process: guest });
        let mut sleepers = Vec::with_capacity(threads.len());
        for thread in threads.iter().copied().chain(own) {
            let has_siblings = || threads.iter().any(|other| other.process == thread.id && other.id != thread.id);
            let is_idle = match self.state(thread)? {
                None => true,
                Some(b'S') => self.sleeper(thread).map(|sleeper| sleepers.push(sleeper)).is_some(),
                // One that has been continued stops again for the tracer, and looks the same.
                Some(b't') => suspended.contains(&thread.id) && !trace::has_report(thread.id),
                // Any other zombie has yet to be reported to its parent.
                Some(b'Z') => has_siblings(),
                Some(_) => false,
            };
            if self.files.len() > MAX_KEPT_OPEN {
                self.files.remove(&thread.id);
            }
            if !is_idle {
                self.last_busy = Some(thread);
                return Ok(None);
            }
        }
        sleepers.retain(|sleeper| sleeper.process != guest);
        // The tracer is not told when one of the guest's own threads ends.
        let is_alive =
            |id: &Pid| threads.iter().any(|it| it.id == *id) || cpu_times.guest.iter().any(|it| it.id == *id);
        if self.files.len() > threads.len() + cpu_times.guest.len() {
            self.files.retain(|id, _| is_alive(id));
        }
        Ok(self.is_runtime_parked().then_some(sleepers))
    }

    /// The letter that `ps` shows. Nothing for a thread that has gone.
    fn state(&mut self, thread: Thread) -> io::Result<Option<u8>> {
        // The id, a name of at most 15 bytes in brackets, and the state.
        let mut start = [0; 32];
        match self.files(thread).and_then(|files| files.stat.read_at(&mut start, 0)) {
            Ok(_) => Ok(start.iter().rposition(|byte| *byte == b')').and_then(|end| start.get(end + 2).copied())),
            Err(error) if error.kind() == ErrorKind::NotFound || error.raw_os_error() == Some(libc::ESRCH) => {
                self.files.remove(&thread.id);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// A thread is shown as sleeping a moment before it does, and may then find that it need not. The kernel tells its
    /// system call only once it has left the CPU for good.
    fn sleeper(&self, Thread { id, process }: Thread) -> Option<Sleeper> {
        let mut line = [0; 192];
        let length = self.files[&id].syscall.as_ref().and_then(|file| file.read_at(&mut line, 0).ok()).unwrap_or(0);
        let line = str::from_utf8(&line[..length]).unwrap_or_default();
        (!line.starts_with("running")).then(|| Sleeper { thread: id, process, call: Syscall::from_proc(line) })
    }

    fn files(&mut self, Thread { id, process }: Thread) -> io::Result<&Files> {
        let open = |name: &str| File::open(format!("/proc/{process}/task/{id}/{name}"));
        Ok(match self.files.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Files { stat: open("stat")?, syscall: open("syscall").ok() }),
        })
    }
}
