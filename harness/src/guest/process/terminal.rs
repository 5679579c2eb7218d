//! A pseudo-terminal for an agent that asks its user before it acts.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, ready};

use anyhow::Result;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{OutputFlags, SetArg, tcgetattr, tcsetattr};
use regex::Regex;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::watch;

use crate::contract::layout::SUBJECT_ID;

/// How much of the latest output a question is looked for in.
const SCREEN_BYTES: usize = 64 << 10;
/// Full-screen programs wait for an answer to this query for the cursor's position.
const CURSOR_QUERY: &[u8] = b"\x1b[6n";

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])|\r").expect("a valid regex")
});

#[derive(Clone)]
pub struct Terminal {
    master: Arc<AsyncFd<File>>,
    screen: Arc<watch::Sender<Vec<u8>>>,
}

impl Terminal {
    /// The terminal, and the agent's side of it.
    pub fn open() -> Result<(Self, OwnedFd)> {
        let pair = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None)?;
        for side in [&pair.master, &pair.slave] {
            fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        fcntl(&pair.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        std::os::unix::fs::fchown(&pair.slave, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
        // So that `expect.stdout` sees the same line ends as on a pipe.
        let mut settings = tcgetattr(&pair.slave)?;
        settings.output_flags.remove(OutputFlags::ONLCR);
        tcsetattr(&pair.slave, SetArg::TCSANOW, &settings)?;
        Ok((Self { master: Arc::new(crate::sys::pollable(pair.master)?), screen: Arc::default() }, pair.slave))
    }

    /// Forgets what was printed, so that an old question cannot pass for a new one.
    pub fn clear(&self) {
        self.screen.send_replace(Vec::new());
    }

    pub async fn shows(&self, question: &Regex) {
        let is_shown = |screen: &Vec<u8>| question.is_match(&ESCAPES.replace_all(&String::from_utf8_lossy(screen), ""));
        let _ = self.screen.subscribe().wait_for(is_shown).await;
    }

    pub fn type_keys(&self, keys: &str) {
        // The agent may have gone.
        let _ = self.master.get_ref().write_all(keys.as_bytes());
    }
}

impl AsyncRead for Terminal {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let space = buffer.initialize_unfilled();
        let length = loop {
            if let Ok(read) =
                ready!(self.master.poll_read_ready(context))?.try_io(|master| master.get_ref().read(space))
            {
                break read?;
            }
        };
        let chunk = &space[..length];
        if memchr::memmem::find(chunk, CURSOR_QUERY).is_some() {
            self.type_keys("\x1b[1;1R");
        }
        self.screen.send_modify(|screen| {
            screen.extend_from_slice(chunk);
            screen.drain(..screen.len().saturating_sub(SCREEN_BYTES));
        });
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}
