//! The process that the agent starts in place of a stdio server. It only copies bytes to and from the guest.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::contract::Environment;
use crate::contract::layout::TAP_SOCKET;

/// The relay's first line: how the agent started it, and so how the real server is to be started.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub server: String,
    pub environment: Environment,
    pub folder: PathBuf,
}

pub fn address() -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(TAP_SOCKET)
}

pub fn main(server: &str) -> Result<()> {
    let guest = UnixStream::connect_addr(&address()?).context("the tap works only inside proof's sandbox")?;
    let variables =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    let greeting =
        Greeting { server: server.to_owned(), environment: variables.collect(), folder: std::env::current_dir()? };
    (&guest).write_all(format!("{}\n", serde_json::to_string(&greeting)?).as_bytes())?;
    let to_guest = guest.try_clone()?;
    std::thread::spawn(move || {
        let _ = copy(io::stdin(), &to_guest);
        to_guest.shutdown(Shutdown::Write)
    });
    // Either side going away is the ordinary end.
    let _ = copy(&guest, io::stdout());
    Ok(())
}

/// `io::copy` would splice, which holds a pipe's lock while it waits for the socket.
fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
        to.flush()?;
    }
    Ok(())
}
