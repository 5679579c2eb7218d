//! Reads what programs print, in memory that does not grow with it.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::contract::{Owner, Place, TranscriptEntry};
use crate::guest::record::recorder::Recorder;
use crate::plumbing::lines::Lines;

const CHUNK_BYTES: usize = 64 << 10;

/// Reads a stream to its end: looks for secrets, keeps its tail, and hands on each chunk and then an empty one.
pub async fn watch(
    recorder: Arc<Recorder>,
    owner: Owner,
    mut stream: impl AsyncRead + Unpin,
    mut sink: impl FnMut(&[u8]),
) {
    let (mut secrets, mut buffer) = (recorder.secrets.needles.scanner(), vec![0; CHUNK_BYTES]);
    let within = format!("the output of the {owner}");
    let mut lines = recorder.wants_transcript.then(|| Lines::new(CHUNK_BYTES));
    let mut sink = |chunk: &[u8]| {
        let entry = |line: &[u8]| TranscriptEntry::Printed {
            printed_by: owner.to_string(),
            line: String::from_utf8_lossy(line).into_owned(),
        };
        lines.iter_mut().for_each(|lines| lines.feed(chunk, |line, _| recorder.transcribe(|| entry(line))));
        sink(chunk);
    };
    // A terminal ends with an error in place of end-of-file.
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        let chunk = &buffer[..length];
        recorder.secrets_seen(secrets.feed(chunk), Place::Output, &within);
        recorder.printed(&owner, chunk);
        sink(chunk);
    }
    sink(&[]);
}
