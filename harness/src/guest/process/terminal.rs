//! The agent's terminal: a pseudo-terminal with an emulator behind it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use anyhow::Result;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::pty::{Winsize, openpty};
use regex::Regex;
use serde_json::json;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::screen::{COLUMNS, ROWS, Screen};
use crate::contract::layout::SUBJECT_ID;
use crate::contract::{Frame, Window};
use crate::guest::record::recorder::Recorder;

/// How long typing waits for an agent that has stopped reading. What is left then waits in line, as in a real terminal.
const READER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Terminal {
    master: Arc<AsyncFd<File>>,
    /// Keeps keys in order while they wait for the agent to read.
    keyboard: Arc<Mutex<()>>,
    screen: Arc<watch::Sender<Screen>>,
    recorder: Arc<Recorder>,
    /// For the asciicast, the first bytes of a character whose rest has yet to come.
    torn: Vec<u8>,
    /// The user's own terminal shows the output, and answers a program's questions about it.
    is_users: bool,
}

impl Terminal {
    /// The terminal, and the agent's side of it.
    pub fn open(recorder: Arc<Recorder>, users: Option<Window>) -> Result<(Self, OwnedFd)> {
        let Window { rows, columns } = users.unwrap_or(Window { rows: ROWS.get(), columns: COLUMNS.get() });
        let pair = openpty(&Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }, None)?;
        for side in [&pair.master, &pair.slave] {
            fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        fcntl(&pair.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        std::os::unix::fs::fchown(&pair.slave, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
        let master = Arc::new(crate::sys::pollable(pair.master)?);
        Ok((
            Self {
                master,
                keyboard: Arc::default(),
                screen: Arc::default(),
                recorder,
                torn: Vec::new(),
                is_users: users.is_some(),
            },
            pair.slave,
        ))
    }

    /// The asciicast's first line.
    pub fn cast_header() -> Frame {
        Frame::Cast(json!({ "version": 2, "width": COLUMNS, "height": ROWS }))
    }

    pub fn text(&self) -> String {
        self.screen.borrow().text()
    }

    /// Forgets what was drawn so far, so that an old question cannot pass for a new one.
    pub fn mark(&self) {
        self.screen.send_modify(Screen::mark);
    }

    /// Waits until one of the questions has been drawn since the mark, and gives its place in the list.
    pub async fn asks(&self, questions: &[&Regex]) -> usize {
        let mut asked = None;
        self.until(|screen| {
            asked = screen.first_drawn(questions);
            asked.is_some()
        })
        .await;
        asked.unwrap_or_default()
    }

    pub async fn shows(&self, mut is_wanted: impl FnMut(&str) -> bool) {
        self.until(|screen| is_wanted(&screen.text())).await;
    }

    async fn until(&self, is_wanted: impl FnMut(&Screen) -> bool) {
        let _ = self.screen.subscribe().wait_for(is_wanted).await;
    }

    /// Waits until nothing has been drawn for `pause`. An animation never ends, so `at_most` bounds the wait.
    pub async fn quiet_for(&self, pause: Duration, at_most: Duration) {
        let mut drawn = self.screen.subscribe();
        let _ = timeout(at_most, async { while timeout(pause, drawn.changed()).await.is_ok() {} }).await;
    }

    pub async fn type_keys(&self, keys: &str) {
        let keys = self.screen.borrow().as_expected(keys);
        self.cast("i", &keys);
        let terminal = self.clone();
        let (progress, mut progress_seen) = watch::channel(());
        tokio::spawn(async move { terminal.write(keys.as_bytes(), || progress.send_replace(())).await });
        while let Ok(Ok(())) = timeout(READER_PATIENCE, progress_seen.changed()).await {}
    }

    /// Passes on what the user types.
    pub async fn take_keys(self, mut keys: impl AsyncRead + Unpin) {
        let mut typed = [0; 4096];
        while let Ok(length @ 1..) = keys.read(&mut typed).await {
            self.write(&typed[..length], || {}).await;
        }
    }

    /// Drops what the agent has gone without reading.
    async fn write(&self, mut rest: &[u8], on_progress: impl Fn()) {
        let _turn = self.keyboard.lock().await;
        while !rest.is_empty() {
            let Ok(mut readiness) = self.master.writable().await else { return };
            // A terminal that has hung up stays ready for ever, even when it is full.
            let has_hung_up = readiness.ready().is_write_closed();
            match readiness.try_io(|master| master.get_ref().write(rest)) {
                Ok(Ok(written)) => {
                    rest = &rest[written..];
                    on_progress();
                }
                Err(_would_block) if !has_hung_up => {}
                _ => return,
            }
        }
    }

    fn cast(&self, kind: &str, text: &str) {
        if self.recorder.wants_transcript {
            self.recorder.frame(&Frame::Cast(json!([self.recorder.started.elapsed().as_secs_f64(), kind, text])));
        }
    }

    fn draw(&mut self, chunk: &[u8]) {
        let mut answers = String::new();
        self.screen.send_modify(|screen| answers = screen.draw(chunk));
        let _ = self.master.get_ref().write_all(answers.as_bytes());
        if self.recorder.wants_transcript {
            self.torn.extend_from_slice(chunk);
            let torn = self.torn.utf8_chunks().last().map_or(0, |last| last.invalid().len());
            let whole: Vec<u8> = self.torn.drain(..self.torn.len() - torn).collect();
            self.cast("o", &String::from_utf8_lossy(&whole));
        }
    }
}

impl AsyncRead for Terminal {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let space = buffer.initialize_unfilled();
        let length = loop {
            if let Ok(read) =
                ready!(self.master.poll_read_ready(context))?.try_io(|master| master.get_ref().read(space))
            {
                break read?;
            }
        };
        if !self.is_users {
            self.draw(&space[..length]);
        }
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}

/// Takes out the carriage return that a terminal puts before each line feed.
#[derive(Default)]
pub struct LineEnds {
    is_after_return: bool,
}

impl LineEnds {
    /// An empty chunk is the end of the stream.
    pub fn as_on_pipe(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut plain = Vec::with_capacity(chunk.len() + 1);
        for byte in chunk.iter().map(Some).chain(chunk.is_empty().then_some(None)) {
            if std::mem::replace(&mut self.is_after_return, byte == Some(&b'\r')) && byte != Some(&b'\n') {
                plain.push(b'\r');
            }
            plain.extend(byte.filter(|byte| **byte != b'\r'));
        }
        plain
    }
}
