//! Passes the agent's standard streams to and from the host, for `proof exec` and `proof shell`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::programs::pipe;
use crate::contract::{Attachment, Frame};
use crate::guest::record::recorder::Recorder;
use crate::plumbing::lines::Lines;

const MAX_LINE_BYTES: usize = 64 << 10;

/// The agent's standard input. After the job, the host sends each chunk behind its length, and last the length 0.
pub fn input() -> Result<OwnedFd> {
    let (reader, writer) = pipe()?;
    std::thread::spawn(move || -> io::Result<()> {
        let (mut host, mut agent, mut length) = (io::stdin().lock(), File::from(writer), [0; 4]);
        loop {
            host.read_exact(&mut length)?;
            let mut chunk = vec![0; u32::from_le_bytes(length) as usize];
            if chunk.is_empty() {
                return Ok(());
            }
            host.read_exact(&mut chunk)?;
            agent.write_all(&chunk)?;
        }
    });
    Ok(reader)
}

/// Returns once the host has closed the guest's standard input, whatever is still unread in it.
pub fn await_hangup() {
    let stdin = io::stdin();
    let shut_down = PollFlags::from_bits_retain(libc::POLLRDHUP);
    while poll(&mut [PollFd::new(stdin.as_fd(), shut_down)], PollTimeout::NONE) == Err(Errno::EINTR) {}
}

/// Takes the chunks of one stream. A shell's go on as they are; otherwise all the lines that a chunk ends go in one frame.
pub fn output(recorder: Arc<Recorder>, to: &Attachment, stderr: bool) -> impl FnMut(&[u8]) + Send + use<> {
    let is_shell = matches!(to, Attachment::Shell { .. });
    let (mut lines, mut batch) = (Lines::new(MAX_LINE_BYTES), Vec::new());
    move |chunk| {
        if is_shell {
            recorder.frame(&Frame::Bytes { base64: BASE64_STANDARD.encode(chunk), stderr });
            return recorder.flush();
        }
        lines.feed(chunk, |line, _| {
            batch.extend_from_slice(line);
            batch.push(b'\n');
        });
        if batch.pop().is_some() {
            recorder.frame(&Frame::Line { text: String::from_utf8_lossy(&batch).into(), stderr });
            recorder.flush();
            batch.clear();
        }
    }
}
