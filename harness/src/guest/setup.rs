//! Runs an image's `setup` lines. This is the one job with a network, and nothing of it is traced.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::lchown;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use walkdir::WalkDir;

use crate::contract::layout::{HOME, PROOF, SANDBOX, SUBJECT, SUBJECT_ID, SUITE};
use crate::contract::{Frame, Sandbox, Setup};
use crate::guest::process::launcher;
use crate::plumbing::lines::Lines;

const MAX_LINE_BYTES: usize = 4096;

pub fn run(setup: &Setup, sandbox: &Sandbox, frames: File) -> Result<()> {
    let send = |frame: Frame| (&frames).write_all(format!("{}\n", serde_json::json!(frame)).as_bytes());
    [HOME, SUBJECT].iter().try_for_each(std::fs::create_dir_all)?;
    if !setup.in_container {
        for entry in WalkDir::new(SUITE).into_iter().chain(WalkDir::new(SANDBOX)).chain(WalkDir::new(SUBJECT)) {
            lchown(entry?.path(), Some(SUBJECT_ID), Some(SUBJECT_ID))?;
        }
        launcher::drop_privileges()?;
    }
    let mut environment = sandbox.base_environment();
    environment.extend(setup.environment.clone());
    for (line, number) in setup.lines.iter().zip(1..) {
        send(Frame::Line { text: format!("$ {line}"), stderr: true })?;
        let (mut output, writer) = std::io::pipe()?;
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(SUITE).env_clear().envs(&environment).stdin(Stdio::null());
        let mut child =
            shell.stdout(writer.try_clone()?).stderr(writer).spawn().context("`setup` needs `sh` in the image")?;
        drop(shell);
        let waiter = std::thread::spawn(move || {
            let status = child.wait();
            // Whatever the line left running would hold its output open for ever.
            let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
            status
        });
        let (mut lines, mut buffer) = (Lines::new(MAX_LINE_BYTES), [0; MAX_LINE_BYTES]);
        loop {
            let length = output.read(&mut buffer)?;
            lines.feed(&buffer[..length], |text, _| {
                drop(send(Frame::Line { text: String::from_utf8_lossy(text).into(), stderr: true }))
            });
            if length == 0 {
                break;
            }
        }
        let status = waiter.join().expect("a panic ends the guest")?;
        ensure!(status.success(), "line {number} of `setup` failed ({status})");
    }
    if setup.in_container {
        // The container becomes the subject's image, which holds nothing of proof.
        std::fs::remove_dir_all(Path::new(PROOF))?;
    }
    Ok(send(Frame::SetupDone)?)
}
