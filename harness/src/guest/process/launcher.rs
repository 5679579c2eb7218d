//! The process that becomes a program of the subject: it waits for the tracer, gives up every privilege, and execs.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::UdpSocket;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, raise};
use nix::unistd::{Gid, Uid, getuid, setgid, setgroups, setsid, setuid};
use serde::{Deserialize, Serialize};

use crate::contract::Environment;
use crate::contract::layout::SUBJECT_ID;
use crate::guest::sensor::tracer::filter;
use crate::guest::sensor::{addresses, resolver};
use crate::plumbing::programs;
use crate::sys::process;

#[derive(Default, Serialize, Deserialize)]
pub struct Launch {
    /// Without one, the launcher makes the control look-up and ends.
    pub command: Vec<String>,
    pub environment: Environment,
    pub folder: PathBuf,
    pub terminal: bool,
}

/// What is the same for every program of a sandbox.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Conditions {
    pub is_time_virtual: bool,
    pub watches_writes: bool,
    pub open_files: OpenFileLimits,
}

/// The limits on open files with which the sandbox was started.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OpenFileLimits {
    soft: u64,
    hard: u64,
}

impl OpenFileLimits {
    /// The guest holds the other end of the connections of all the subject's processes, so it takes all that it may.
    pub fn raise_for_guest() -> Self {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).expect("every kernel has this limit");
        setrlimit(Resource::RLIMIT_NOFILE, hard, hard).expect("any process may raise its soft limit");
        Self { soft, hard }
    }
}

/// Reads a `Launch` and its `Conditions` from a socket, and writes back what went wrong. An exec closes the socket
/// without a word.
pub fn main(descriptor: &str) -> Result<()> {
    let mut guest = UnixStream::from(process::inherited(descriptor.parse()?)?);
    let mut line = String::new();
    BufReader::new(&guest).read_line(&mut line)?;
    let (launch, conditions) = serde_json::from_str(&line)?;
    if let Err(error) = become_program(&launch, conditions) {
        write!(guest, "{error:#}")?;
        std::process::exit(127);
    }
    Ok(())
}

fn become_program(
    launch: &Launch,
    Conditions { is_time_virtual, watches_writes, open_files }: Conditions,
) -> Result<()> {
    process::close_others_on_exec().context("cannot close descriptors")?;
    process::reset_signals().context("cannot reset signals")?;
    setsid().context("cannot start a session")?;
    if launch.terminal {
        process::take_terminal().context("cannot take the terminal")?;
    }
    // If memory runs out, the kernel should choose the subject. Not every machine lets this be set.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    // A core dump goes to the host's handler, with the secrets in it. The value 1 stops even a piped one.
    setrlimit(Resource::RLIMIT_CORE, 1, 1).or_else(|_| setrlimit(Resource::RLIMIT_CORE, 0, 0))?;
    setrlimit(Resource::RLIMIT_NOFILE, open_files.soft, open_files.hard).context("cannot limit open files")?;
    raise(Signal::SIGSTOP)?;
    drop_privileges().context("cannot drop privileges")?;
    process::install_seccomp_filter(&filter::program(is_time_virtual, watches_writes))
        .context("cannot install the seccomp filter")?;
    let Some((program, arguments)) = launch.command.split_first() else {
        UdpSocket::bind("127.0.0.1:0")?.send_to(&resolver::control_query()?, addresses::RESOLVER)?;
        return Ok(());
    };
    std::env::set_current_dir(&launch.folder).with_context(|| format!("cannot enter {}", launch.folder.display()))?;
    let found = find(program, &launch.environment);
    let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
    let error = command.arg0(program).args(arguments).env_clear().envs(&launch.environment).exec();
    Err(explain_failed_exec(program, found, &error))
}

pub fn explain_failed_exec(program: &str, found: Option<PathBuf>, error: &std::io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::NotFound => anyhow!(explain_missing(program, found)),
        ErrorKind::PermissionDenied => {
            anyhow!("`{program}` is not executable; `chmod +x` it, or name its interpreter first")
        }
        _ => anyhow!("cannot run `{program}`: {error}"),
    }
}

pub fn drop_privileges() -> nix::Result<()> {
    // In a user namespace of one id this is the subject already, and lost its capabilities at exec.
    if getuid().as_raw() != SUBJECT_ID {
        setgroups(&[])?;
        setgid(Gid::from_raw(SUBJECT_ID))?;
        setuid(Uid::from_raw(SUBJECT_ID))?;
    }
    nix::sys::prctl::set_no_new_privs()
}

pub fn find(program: &str, environment: &Environment) -> Option<PathBuf> {
    programs::find(program, environment.get("PATH").map_or("", String::as_str).as_ref())
}

/// "Not found" is also what the kernel says of a link or an interpreter that leads out of the sandbox.
fn explain_missing(program: &str, found: Option<PathBuf>) -> String {
    let Some(found) = found else {
        if program.split_once(' ').is_some_and(|(first, _)| !first.contains('/')) {
            return format!(
                "`{program}`: command not found\nhelp: give each word apart, with no quotes around them all"
            );
        }
        return format!(
            "`{program}`: command not found in the sandbox\nhelp: install it with `image.setup`, or bring in its folder \
             with `image.mounts` (--mount for `proof exec`); the suite's own files are at /suite"
        );
    };
    let interpreter = std::fs::File::open(&found).ok().and_then(|file| {
        let first_line = BufReader::new(file.take(256)).lines().next()?.ok()?;
        first_line.strip_prefix("#!")?.split([' ', '\t']).find(|word| !word.is_empty()).map(PathBuf::from)
    });
    let mut missing = interpreter.unwrap_or(found);
    for _ in 0..40 {
        let Ok(target) = missing.read_link() else { break };
        missing = missing.with_file_name("").join(target);
    }
    if missing.exists() {
        return format!("`{program}` needs a loader that the sandbox lacks, or its first line ends in CRLF");
    }
    let installation = programs::installation(missing.parent().unwrap_or(&missing));
    format!(
        "`{program}` leads to {}, which is outside the sandbox\nhelp: bring in {} with `image.mounts` (--mount for `proof exec`)",
        missing.display(),
        installation.display()
    )
}
