//! The scripted server on stdio. The agent's child holds the streams, and the guest tells it what to write.

use std::io::{self, BufRead, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::unbounded_channel;

use super::request::{Output, Peer};
use super::{ResultSource, Scripted};
use crate::contract::ServerQuirk;
use crate::protocol::mcp::json;

/// The guest's line to the server's process.
#[derive(Serialize, Deserialize)]
enum Dictation {
    StandardOutput(String),
    StandardError(String),
}

/// The server's process. It passes its input to the guest, and ends when the guest has nothing more to say.
pub fn take_dictation(guest: &UnixStream, dictations: impl BufRead) -> Result<()> {
    let mut to_guest = guest.try_clone()?;
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(piece @ [_, ..]) = input.fill_buf()
            && to_guest.write_all(piece).is_ok()
        {
            let length = piece.len();
            input.consume(length);
        }
        to_guest.shutdown(Shutdown::Write)
    });
    for line in dictations.lines() {
        match serde_json::from_str(&line?)? {
            Dictation::StandardOutput(text) if io::stdout().write_all(text.as_bytes()).is_err() => break,
            Dictation::StandardOutput(_) => {}
            Dictation::StandardError(text) => drop(io::stderr().write_all(text.as_bytes())),
        }
    }
    Ok(())
}

/// The guest's side, until the process's input has ended and every request is answered.
pub async fn dictate(
    server: &Arc<Scripted>,
    results: ResultSource,
    input: impl AsyncBufRead + Unpin,
    mut process: impl AsyncWrite + Unpin,
) {
    let (output, mut outputs) = unbounded_channel();
    let read = async move {
        let peer = Arc::new(Peer::default());
        let mut lines = input.split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            server.receive(&json::parse_or_null(&line), &peer, &results, output.clone());
        }
        peer.hang_up();
    };
    let write = async {
        while let Some(output) = outputs.recv().await {
            let dictation = match output {
                Output::Message(message) => Dictation::StandardOutput(format!("{message}\n")),
                Output::StandardError(text) => Dictation::StandardError(text),
            };
            let line = format!("{}\n", serde_json::json!(dictation));
            if process.write_all(line.as_bytes()).await.is_err() {
                break;
            }
        }
        if server.has(ServerQuirk::Lingers) {
            std::future::pending::<()>().await;
        }
        let _ = process.shutdown().await;
    };
    tokio::join!(read, write);
}
