//! Starts the agent, and holds its standard output to the scenario's `expect`.

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::Result;
use regex::bytes::Regex;
use tokio::io::AsyncRead;
use tokio::net::unix::pipe::Receiver;
use tokio::sync::oneshot;

use crate::contract::template::Scope;
use crate::contract::{EventKind, Frame, MAX_MATCHED_OUTPUT_BYTES, Matcher, Owner, Side, TextExpect};
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::{Programs, Running, pipe};
use crate::guest::process::terminal::Terminal;
use crate::guest::record::needles::{Needles, Scanner};
use crate::guest::record::output;
use crate::guest::record::recorder::Recorder;
use crate::plumbing::lines::Lines;

const MAX_ECHOED_LINE_BYTES: usize = 64 << 10;

pub struct Agent {
    pub running: Running,
    /// Arrives once nothing holds the agent's standard output open.
    pub stdout: oneshot::Receiver<Stdout>,
}

pub async fn start(
    programs: &Programs,
    launch: &Launch,
    terminal: Option<(Terminal, OwnedFd)>,
    mut checks: Stdout,
    echo: bool,
) -> Result<Agent> {
    let recorder = programs.recorder.clone();
    let (stdio, stream): ([Stdio; 3], Box<dyn AsyncRead + Unpin + Send>) = match terminal {
        Some((terminal, side)) => {
            ([side.try_clone()?.into(), side.try_clone()?.into(), side.into()], Box::new(terminal))
        }
        None => {
            let ((output, stdout), (errors, stderr)) = (pipe()?, pipe()?);
            let pass_on = echoing(recorder.clone(), echo, true);
            programs.read(output::watch(recorder.clone(), Owner::Agent, Receiver::from_owned_fd(errors)?, pass_on));
            ([Stdio::null(), stdout.into(), stderr.into()], Box::new(Receiver::from_owned_fd(output)?))
        }
    };
    let running = programs.spawn(&Owner::Agent, stdio)?.start(launch).await?;
    let (done, stdout) = oneshot::channel();
    programs.read(async move {
        let mut pass_on = echoing(recorder.clone(), echo, false);
        let sink = |chunk: &[u8]| {
            checks.feed(chunk, &recorder);
            pass_on(chunk);
        };
        output::watch(recorder.clone(), Owner::Agent, stream, sink).await;
        let _ = done.send(checks);
    });
    Ok(Agent { running, stdout })
}

fn echoing(recorder: Arc<Recorder>, echo: bool, stderr: bool) -> impl FnMut(&[u8]) + Send {
    let mut lines = Lines::new(MAX_ECHOED_LINE_BYTES);
    move |chunk| {
        if echo {
            lines.feed(chunk, |line, _| {
                recorder.frame(&Frame::Line { text: String::from_utf8_lossy(line).into(), stderr })
            });
            recorder.flush();
        }
    }
}

/// The checks on standard output, made as it streams by.
pub struct Stdout {
    expect: TextExpect,
    /// Over `contains`, then `lacks`.
    scanner: Scanner,
    /// All of the output, if a regex or a template needs it.
    kept: Option<Vec<u8>>,
}

impl Stdout {
    /// A template can name a value that is yet to be captured, so only fixed texts are searched for on the way.
    pub fn new(expect: &TextExpect, scope: &Scope) -> Self {
        let texts = expect.contains.iter().chain(&expect.lacks).enumerate();
        let known = texts
            .filter(|(_, text)| is_fixed(text))
            .filter_map(|(label, text)| Some((label, scope.render(text).ok()?)));
        let keeps = expect.matches.is_some() || !expect.contains.iter().chain(&expect.lacks).all(|text| is_fixed(text));
        Self { expect: expect.clone(), scanner: Needles::new(known, false).scanner(), kept: keeps.then(Vec::new) }
    }

    fn feed(&mut self, chunk: &[u8], recorder: &Recorder) {
        self.scanner.feed(chunk);
        match &mut self.kept {
            Some(kept) if kept.len() + chunk.len() <= MAX_MATCHED_OUTPUT_BYTES => kept.extend_from_slice(chunk),
            Some(_) => recorder.limit("the bytes of output under `matches` or a template", MAX_MATCHED_OUTPUT_BYTES),
            None => {}
        }
    }

    pub fn judge(&self, scope: &Scope, recorder: &Recorder) -> Result<()> {
        let texts = scope.render_all(&[&self.expect.contains[..], &self.expect.lacks].concat())?;
        let kept = self.kept.as_deref().unwrap_or_default();
        let is_there = |label: usize| {
            self.scanner.found.contains(&label) || memchr::memmem::find(kept, texts[label].as_bytes()).is_some()
        };
        let first_lacked = self.expect.contains.len();
        for check in self.expect.matchers() {
            let unmet = match (check, &self.expect.matches) {
                (Matcher::Matches, Some(pattern)) => {
                    let pattern = scope.render(pattern)?;
                    (!Regex::new(&pattern)?.is_match(kept)).then(|| format!("no match for {pattern}"))
                }
                (Matcher::Contains, _) => {
                    (0..first_lacked).find(|label| !is_there(*label)).map(|label| format!("missing {:?}", texts[label]))
                }
                _ => (first_lacked..texts.len())
                    .find(|label| is_there(*label))
                    .map(|label| format!("found {:?}", texts[label])),
            };
            let event = EventKind::Checked { part: None, check, held: unmet.is_none(), side: Side::Output };
            recorder.event_with(event, &unmet.unwrap_or_default());
        }
        Ok(())
    }
}

fn is_fixed(template: &str) -> bool {
    crate::contract::template::names(template).is_ok_and(|names| names.is_empty())
}
