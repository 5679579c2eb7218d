//! Passes a command's input and output on from threads of their own, so that a stuck pipe does not stop proof.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::output;
use crate::contract::Attachment;
use crate::host::runner::{Passthrough, Printed};
use crate::verdict::report::inline;

const QUEUED_CHUNKS: usize = 8;
const CHUNK_BYTES: usize = 64 << 10;
/// What a reader who is only a little behind gets, once there is no more time to wait.
const LAST_CHANCE: Duration = Duration::from_secs(1);

pub struct Relay {
    ending: oneshot::Sender<String>,
    written: CancellationToken,
}

impl Relay {
    pub fn start(attachment: Attachment) -> (Self, Passthrough) {
        let (output, mut printed) = mpsc::channel::<Printed>(QUEUED_CHUNKS);
        let ((ending, last_words), written) = (oneshot::channel::<String>(), CancellationToken::new());
        let on_exit = written.clone().drop_guard();
        std::thread::spawn(move || {
            while let Some(printed) = printed.blocking_recv() {
                let (bytes, on_stderr) = match printed {
                    Printed::Lines { text, on_stderr } => (set_off(&text), on_stderr),
                    Printed::Bytes { bytes, on_stderr } => (bytes, on_stderr),
                };
                let stream: &mut dyn Write = if on_stderr { &mut io::stderr() } else { &mut io::stdout() };
                let _ = stream.write_all(&bytes).and_then(|()| stream.flush());
            }
            output::print(&last_words.blocking_recv().unwrap_or_default());
            drop(on_exit);
        });
        // The command of `proof exec` has no terminal to prompt on, so none is read for it.
        let has_input = matches!(attachment, Attachment::Shell { .. }) || !io::stdin().is_terminal();
        (Self { ending, written }, Passthrough { input: read_input(has_input).into(), output, attachment })
    }

    /// Prints `ending` after all of the output, and waits for the reader until a signal comes or `patience` is up.
    /// The `Passthrough` must have been dropped.
    pub async fn finish(self, ending: String, patience: Duration, interrupted: &CancellationToken) {
        let _ = self.ending.send(ending);
        let give_up = async {
            let _ = tokio::time::timeout(patience, interrupted.cancelled()).await;
            tokio::time::sleep(LAST_CHANCE).await;
        };
        self.written.run_until_cancelled(give_up).await;
    }
}

fn read_input(has_input: bool) -> mpsc::Receiver<Vec<u8>> {
    let (chunks, input) = mpsc::channel(QUEUED_CHUNKS);
    if has_input {
        std::thread::spawn(move || {
            let mut stdin = BufReader::with_capacity(CHUNK_BYTES, io::stdin());
            while let Ok(chunk @ [_, ..]) = stdin.fill_buf() {
                let length = chunk.len();
                if chunks.blocking_send(chunk.to_vec()).is_err() {
                    return;
                }
                stdin.consume(length);
            }
        });
    }
    input
}

/// Each line behind a bar, so that none can pass for proof's own.
fn set_off(lines: &str) -> Vec<u8> {
    let mut text = Vec::with_capacity(2 * lines.len());
    for line in lines.split('\n') {
        text.extend_from_slice(b"| ");
        match line.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            true => text.extend_from_slice(line.as_bytes()),
            false => text.extend_from_slice(inline(&anstream::adapter::strip_str(line).to_string()).as_bytes()),
        }
        text.push(b'\n');
    }
    text
}
