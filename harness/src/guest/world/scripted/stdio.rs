//! The scripted server on stdio. The agent's child holds the streams, and the guest tells it what to write.

use std::io::{self, BufRead, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::unbounded_channel;

use super::{ResultSource, Scripted};

/// What the server writes.
pub enum Output {
    Message(Value),
}

/// The guest's line to the server's process.
#[derive(Serialize, Deserialize)]
enum Dictation {
    Output(String),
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
            Dictation::Output(text) if io::stdout().write_all(text.as_bytes()).is_err() => break,
            Dictation::Output(_) => {}
        }
    }
    Ok(())
}

/// The guest's side, until the process's input has ended and every request is answered.
pub async fn dictate(
    server: &Scripted,
    results: ResultSource,
    input: impl AsyncBufRead + Unpin,
    mut process: impl AsyncWrite + Unpin,
) {
    let (output, mut outputs) = unbounded_channel();
    let read = async move {
        let mut lines = input.split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            server.receive(&serde_json::from_slice(&line).unwrap_or_default(), &results, &output);
        }
    };
    let write = async {
        while let Some(Output::Message(message)) = outputs.recv().await {
            let line = serde_json::json!(Dictation::Output(format!("{message}\n"))).to_string() + "\n";
            if process.write_all(line.as_bytes()).await.is_err() {
                break;
            }
        }
        let _ = process.shutdown().await;
    };
    tokio::join!(read, write);
}
