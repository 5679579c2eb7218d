//! Runs the commands that make a layer of an image. This is the one job with a network, and nothing of it is traced.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::lchown;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use walkdir::{DirEntry, WalkDir};

use crate::contract::layout::{HOME, PROOF, SANDBOX, SUBJECT, SUBJECT_ID, SUITE};
use crate::contract::{DOWNLOADS, Frame, Sandbox, Setup};
use crate::guest::process::launcher;
use crate::plumbing::lines::Lines;

const MAX_LINE_BYTES: usize = 4096;

pub fn run(setup: &Setup, sandbox: &Sandbox, frames: File) -> Result<()> {
    let send = |frame: Frame| (&frames).write_all(format!("{}\n", serde_json::json!(frame)).as_bytes());
    [HOME, SUBJECT].iter().try_for_each(std::fs::create_dir_all)?;
    if !setup.in_container {
        // What is in the downloads is the subject's already, and other runs may be at work on it.
        let is_own = |entry: &DirEntry| entry.path().parent() != Some(DOWNLOADS.as_ref());
        for entry in [SUITE, SANDBOX, SUBJECT].iter().flat_map(|top| WalkDir::new(top).into_iter().filter_entry(is_own))
        {
            lchown(entry?.path(), Some(SUBJECT_ID), Some(SUBJECT_ID))?;
        }
        launcher::drop_privileges()?;
    }
    let mut environment = sandbox.base_environment();
    environment.extend(setup.environment.clone());
    for command in &setup.commands {
        send(Frame::Line { text: format!("$ {}", command.shown), stderr: true })?;
        let (mut output, writer) = std::io::pipe()?;
        let mut shell = Command::new("sh");
        shell.args(&command.shell_arguments).current_dir(SUITE).env_clear().envs(&environment).stdin(Stdio::null());
        let mut child = shell
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .with_context(|| format!("{} needs `sh` in the image", command.name))?;
        drop(shell);
        let waiter = std::thread::spawn(move || {
            let status = child.wait();
            // Whatever the command left running would hold its output open for ever.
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
        ensure!(status.success(), "{} failed ({status})", command.name);
    }
    if setup.in_container {
        // The container becomes the subject's image, which holds nothing of proof.
        std::fs::remove_dir_all(Path::new(PROOF))?;
    }
    Ok(send(Frame::SetupDone)?)
}
