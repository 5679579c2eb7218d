//! The process that the agent starts for a stdio server. It lets the guest step into its standard streams, and then
//! becomes the server, which so has the id, the environment and everything else that the agent gave.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::socket::{setsockopt, sockopt};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};
use serde::{Deserialize, Serialize};

use crate::contract::Environment;
use crate::contract::layout::TAP_SOCKET;
use crate::guest::process::launcher;
use crate::guest::world::scripted;

/// Standard error is no protocol, so its pieces may be small. It then fills up nearly as soon as without the tap.
pub const ERROR_BUFFER_BYTES: usize = 4096;

/// The relay's line to the guest.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub server: String,
    pub environment: Environment,
    pub parent: i32,
    /// The relay's descriptors of the far ends of the server's standard streams.
    pub far_ends: [RawFd; 3],
}

/// The guest's line to the relay, once it has taken the descriptors.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Become {
        program: String,
        arguments: Vec<String>,
        sandbox: Environment,
    },
    /// For a built-in server: be its process until the guest hangs up.
    StandIn,
    /// For a scripted server: keep its streams, and write what the guest says.
    TakeDictation,
}

/// One of the server's standard streams.
struct Channel {
    near: OwnedFd,
    far: OwnedFd,
}

pub fn address() -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(TAP_SOCKET)
}

pub fn main(server: &str) -> Result<()> {
    let mut guest = UnixStream::connect_addr(&address()?).context("the tap works only inside proof's sandbox")?;
    let channels =
        [channel_like(io::stdin().as_fd())?, channel_like(io::stdout().as_fd())?, channel_like(io::stderr().as_fd())?];
    let variables =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    let greeting = Greeting {
        server: server.to_owned(),
        environment: variables.collect(),
        parent: nix::unistd::getppid().as_raw(),
        far_ends: channels.each_ref().map(|channel| channel.far.as_raw_fd()),
    };
    guest.write_all(format!("{}\n", serde_json::to_string(&greeting)?).as_bytes())?;
    let (mut orders, mut line) = (BufReader::new(&guest), String::new());
    orders.read_line(&mut line)?;
    match serde_json::from_str(&line).with_context(|| format!("the tap has no stdio server {server}"))? {
        Order::StandIn => Ok(orders.read_line(&mut line).map(drop)?),
        Order::TakeDictation => {
            let [input, output, errors] = channels.map(|channel| channel.near);
            for stream in [&input, &output, &errors] {
                fcntl(stream, FcntlArg::F_SETFL(OFlag::empty()))?;
            }
            dup2_stdin(input).and(dup2_stdout(output)).and(dup2_stderr(errors))?;
            scripted::stdio::take_dictation(&guest, orders)
        }
        Order::Become { program, arguments, sandbox } => {
            let on_own_path = launcher::find(&program, &greeting.environment);
            let found = on_own_path.clone().or_else(|| launcher::find(&program, &sandbox));
            let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
            // Otherwise it gets its whole path, without which Python would not find its virtualenv.
            if on_own_path.is_some() {
                command.arg0(&program);
            }
            let [input, output, errors] = channels.map(|channel| channel.near);
            let error = command.args(arguments).stdin(input).stdout(output).stderr(errors).exec();
            write!(guest, "{:#}", launcher::explain_failed_exec(&program, found, &error))?;
            std::process::exit(127)
        }
    }
}

/// A socket for a socket, as Node gives, and a pipe for anything else.
fn channel_like(original: BorrowedFd) -> Result<Channel> {
    let is_errors = original.as_raw_fd() == libc::STDERR_FILENO;
    let channel = if File::from(original.try_clone_to_owned()?).metadata()?.file_type().is_socket() {
        let (near, far) = UnixStream::pair()?;
        if is_errors {
            setsockopt(&near, sockopt::SndBuf, &ERROR_BUFFER_BYTES)?;
        }
        Channel { near: near.into(), far: far.into() }
    } else {
        let (reader, writer) = io::pipe()?;
        if is_errors {
            fcntl(&writer, FcntlArg::F_SETPIPE_SZ(ERROR_BUFFER_BYTES as i32))?;
        }
        match original.as_raw_fd() {
            libc::STDIN_FILENO => Channel { near: reader.into(), far: writer.into() },
            _ => Channel { near: writer.into(), far: reader.into() },
        }
    };
    let flags = OFlag::from_bits_retain(fcntl(original, FcntlArg::F_GETFL)?);
    fcntl(&channel.near, FcntlArg::F_SETFL(flags & OFlag::O_NONBLOCK))?;
    Ok(channel)
}
