//! Process 1 of a sandbox. It takes a job on standard input and answers with frames on standard output.

mod clock;
mod model;
pub mod process;
mod record;
mod scenario;
mod scope;
mod script;
mod sensor;
mod setup;
mod stage;
pub mod world;

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::stat::{Mode, umask};

use crate::contract::{Frame, Job, Task};

pub fn main() -> Result<()> {
    // Only there does killing "every process" end at the sandbox's walls.
    ensure!(std::process::id() == 1, "the guest runs only as process 1 of a sandbox");
    // Otherwise the subject could write events through /proc/1/fd.
    nix::sys::prctl::set_dumpable(false)?;
    umask(Mode::from_bits_truncate(0o022));
    std::panic::set_hook(Box::new(|panic| die(&panic.to_string())));

    let job = read_job().context("cannot read the job")?;
    if matches!(job.task, Task::Scenario(_)) {
        // Before there is another thread, so that none takes this signal from the tracer's.
        SigSet::from(Signal::SIGCHLD).thread_block()?;
        sensor::addresses::claim_stand_ins().unwrap_or_else(|error| die(&format!("{error:#}")));
    }
    sensor::addresses::give_up_changing_the_network()?;
    let has_input = matches!(&job.task, Task::Scenario(plan) if plan.attachment.is_some());
    std::thread::spawn(move || {
        // The host holds standard input open for as long as it wants the sandbox.
        match has_input {
            true => process::passthrough::await_hangup(),
            false => drop(io::copy(&mut io::stdin(), &mut io::sink())),
        }
        std::process::exit(1);
    });
    let frames = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let done = match job.task {
        Task::Setup(setup) => setup::run(&setup, &job.sandbox, frames),
        Task::Scenario(plan) => crate::plumbing::runtime()?.block_on(scenario::run(*plan, job.sandbox, frames)),
    };
    done.map_or_else(|error| die(&format!("{error:#}")), |()| std::process::exit(0))
}

fn read_job() -> Result<Job> {
    let (mut input, mut line) = (io::stdin().lock(), String::new());
    input.read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line)?;
    if job.archive_bytes > 0 {
        let mut archive = tar::Archive::new(input.take(job.archive_bytes));
        archive.unpack("/")?;
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
    }
    Ok(job)
}

fn die(problem: &str) -> ! {
    let _ = writeln!(io::stdout(), "\n{}", serde_json::json!(Frame::Fatal(problem.to_owned())));
    std::process::exit(1)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the guest")
}
