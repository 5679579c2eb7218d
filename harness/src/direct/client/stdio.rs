//! A server as a child process.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::ServerConfig;
use super::inbox::Inbox;

/// What a server gets of this process's environment, as from the official SDKs.
const INHERITED: [&str; 3] = ["PATH", "HOME", "LANG"];
/// How long a server gets to end after its input is closed, and again after SIGTERM.
const CLOSE_GRACE: Duration = Duration::from_secs(1);
/// How long the last words of a server may take to arrive, while a child of it holds the output open.
const LAST_WORDS: Duration = Duration::from_millis(250);

pub struct Program {
    group: Pid,
    lines: UnboundedSender<String>,
    writer: JoinHandle<()>,
    /// Ends when the server has, and its output is closed.
    watcher: JoinHandle<()>,
}

impl Program {
    pub fn start(config: &ServerConfig, inbox: Arc<Inbox>) -> Result<Self> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(&config.command);
        command.args(&config.args).env_clear().envs(inherited).envs(&config.env).process_group(0);
        // The tap keeps a server's standard error, so it need not mix with the agent's.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let group = Pid::from_raw(child.id().context("it has no id")? as i32);
        let (lines, queue) = unbounded_channel();
        let watcher = tokio::spawn(watch(child, output, inbox, lines.clone()));
        Ok(Self { group, lines, writer: tokio::spawn(write(queue, input)), watcher })
    }

    /// Never waits, as the server may have stopped reading.
    pub fn send(&self, message: &Value) {
        let _ = self.lines.send(format!("{message}\n"));
    }

    pub async fn stop(&mut self) {
        self.writer.abort();
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            if self.watcher.is_finished() || timeout(CLOSE_GRACE, &mut self.watcher).await.is_ok() {
                return;
            }
            let _ = killpg(self.group, signal);
        }
    }
}

async fn write(mut queue: UnboundedReceiver<String>, mut input: ChildStdin) {
    while let Some(line) = queue.recv().await
        && input.write_all(line.as_bytes()).await.is_ok()
    {}
}

async fn watch(mut child: Child, output: ChildStdout, inbox: Arc<Inbox>, replies: UnboundedSender<String>) {
    let read = async {
        let mut lines = BufReader::with_capacity(64 << 10, output).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await {
            for reply in inbox.receive(&line) {
                let _ = replies.send(format!("{reply}\n"));
            }
        }
        inbox.lose("it closed the connection");
    };
    tokio::pin!(read);
    tokio::select! {
        () = &mut read => drop(child.wait().await),
        _ = child.wait() => if timeout(LAST_WORDS, &mut read).await.is_err() {
            inbox.lose("it exited");
            read.await;
        }
    }
}
