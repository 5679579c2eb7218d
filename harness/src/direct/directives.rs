//! Carries out what the script directs while the agent waits for the model.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use anyhow::{Context, Result};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

use super::toolbox::Toolbox;
use crate::contract::{BRIEFING_VARIABLE, Briefing, DIRECTIVES_SOCKET, Directive, Report};

#[derive(Default)]
pub struct Directives {
    pub briefing: Briefing,
    /// Without one, the script has no directives.
    socket: Option<Lines<BufReader<UnixStream>>>,
}

impl Directives {
    pub fn connect() -> Result<Self> {
        let Ok(briefing) = std::env::var(BRIEFING_VARIABLE) else { return Ok(Self::default()) };
        let stream = std::os::unix::net::UnixStream::connect_addr(&SocketAddr::from_abstract_name(DIRECTIVES_SOCKET)?)?;
        stream.set_nonblocking(true)?;
        let socket = BufReader::new(UnixStream::from_std(stream)?).lines();
        Ok(Self { briefing: serde_json::from_str(&briefing)?, socket: Some(socket) })
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Directive> {
        let Some(socket) = &mut self.socket else { return std::future::pending().await };
        Ok(serde_json::from_str(&socket.next_line().await?.context("the script has hung up")?)?)
    }

    pub async fn follow(&mut self, directive: Directive, toolbox: &mut Toolbox) -> Result<()> {
        let mut report = Report::default();
        match directive {
            Directive::NextCalls(conduct) => toolbox.next_conduct = conduct,
            Directive::Request(request) => report = toolbox.request(&request).await,
            Directive::Idle(time) => tokio::time::sleep(time).await,
        }
        let socket = self.socket.as_mut().context("there is no line to the script")?;
        Ok(socket.get_mut().write_all(format!("{}\n", json!(report)).as_bytes()).await?)
    }
}
