//! The standard streams of a command that `proof exec` or `proof shell` runs.

use std::convert::Infallible;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, mpsc};

use crate::contract::Attachment;

pub struct Passthrough {
    /// Chunks for the command's standard input, which ends with the channel.
    pub input: Mutex<mpsc::Receiver<Vec<u8>>>,
    /// A full channel holds the command up, as a full pipe would.
    pub output: mpsc::Sender<Printed>,
    pub attachment: Attachment,
}

pub enum Printed {
    /// Whole lines, without the last one's ending.
    Lines { text: String, on_stderr: bool },
    /// A shell's output, which is meant to move the cursor and the like.
    Bytes { bytes: Vec<u8>, on_stderr: bool },
}

impl Passthrough {
    /// Sends each chunk after its length, and then the length 0. It never ends, as closing `guest` ends the sandbox.
    pub(super) async fn feed(&self, mut guest: impl AsyncWrite + Unpin) -> Infallible {
        let mut input = self.input.lock().await;
        loop {
            let chunk = input.recv().await.unwrap_or_default();
            let framed = [&(chunk.len() as u32).to_le_bytes()[..], &chunk].concat();
            if guest.write_all(&framed).await.is_err() || guest.flush().await.is_err() || chunk.is_empty() {
                return std::future::pending().await;
            }
        }
    }
}
