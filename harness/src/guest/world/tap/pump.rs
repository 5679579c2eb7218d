//! Carries one stream between the agent and a server, on a thread of its own. The agent's descriptors share their
//! flags with the agent, so they cannot be made non-blocking.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// More than a pipe or a socket holds.
const LEFTOVER_BYTES: usize = 1 << 20;

/// Which end of a stream went away first.
#[derive(Clone, Copy, PartialEq)]
pub enum Gone {
    Writer,
    Reader,
}

/// Sees each piece of a stream before its receiver does.
pub trait Filter: Send + 'static {
    /// Appends to `onward` what is to be passed on. An empty piece is the end of the stream.
    fn pass(&mut self, piece: &[u8], onward: &mut Vec<u8>);
    /// Takes what was written and will now never be read.
    fn left_over(&mut self, piece: &[u8]);
    /// Comes before the other end can notice.
    fn ending(&mut self, gone: Gone);
}

pub struct Pump {
    pub source: File,
    pub sink: Arc<File>,
    pub piece_bytes: usize,
}

impl Pump {
    /// The future ends when both descriptors are closed.
    pub fn start<F: Filter>(self, mut filter: F) -> io::Result<impl Future<Output = ()> + use<F>> {
        let (running, ended) = tokio::sync::oneshot::channel::<()>();
        std::thread::Builder::new().name("tap".into()).spawn(move || {
            let gone = self.carry(&mut filter);
            filter.ending(gone);
            if gone == Gone::Reader {
                self.drain(&mut filter);
            }
            drop((self, running));
        })?;
        Ok(async { drop(ended.await) })
    }

    fn carry(&self, filter: &mut impl Filter) -> Gone {
        let (mut piece, mut onward) = (vec![0; self.piece_bytes], Vec::new());
        loop {
            // With no events asked for, the sink reports only that its reader has gone.
            let mut ends = [
                PollFd::new(self.source.as_fd(), PollFlags::POLLIN),
                PollFd::new(self.sink.as_fd(), PollFlags::empty()),
            ];
            while poll(&mut ends, PollTimeout::NONE) == Err(Errno::EINTR) {}
            if ends[1].any() != Some(false) {
                return Gone::Reader;
            }
            let length = match (&self.source).read(&mut piece) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => continue,
                read => read.unwrap_or(0),
            };
            onward.clear();
            filter.pass(&piece[..length], &mut onward);
            match write_all(&self.sink, &onward) {
                Err(_) => return Gone::Reader,
                Ok(()) if length == 0 => return Gone::Writer,
                Ok(()) => {}
            }
        }
    }

    fn drain(&self, filter: &mut impl Filter) {
        if poll(&mut [PollFd::new(self.source.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1) {
            let mut rest = vec![0; LEFTOVER_BYTES];
            let length = (&self.source).read(&mut rest).unwrap_or(0);
            filter.left_over(&rest[..length]);
        }
    }
}

/// Waits for room even if the agent has made the descriptor non-blocking.
pub fn write_all(mut sink: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match sink.write(bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(sink.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
