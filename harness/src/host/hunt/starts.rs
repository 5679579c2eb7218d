//! Plays scenarios one by one within the budget, and at last makes a result of them.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::BufReader;
use std::time::Duration;

use anyhow::Result;

use super::shortfall::shortfall;
use crate::contract::{Bug, Code, Event, EventKind, Exploration, Finding, Masking, RunResult, ScenarioResult};
use crate::host::runner::{Content, Player};
use crate::host::suite::Suite;
use crate::verdict::evidence::bundle::read_events;
use crate::verdict::evidence::{EVENTS_FILE, SCENARIOS_FOLDER};

const TIME_TO_CLOSE: Duration = Duration::from_secs(3);

pub struct Starts<'a> {
    player: Player<'a>,
    played: RefCell<Vec<ScenarioResult>>,
    count: Cell<usize>,
}

/// One start of the subject, with one scenario.
pub struct Start {
    pub result: ScenarioResult,
    pub content: Content,
}

/// Why nothing more can be played.
pub enum Halt {
    NoTime,
    Failure(Box<Finding>),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(Finding::new(Code::HarnessEvidence, format!("{error:#}")).into())
    }
}

/// Whether the event says that the budget or the user ended the scenario.
pub fn cuts_off(what: &EventKind) -> bool {
    matches!(
        what,
        EventKind::TimedOut { budget: true, .. }
            | EventKind::Aborted { code: Code::Timeout | Code::HarnessInterrupted, .. }
    )
}

impl Start {
    /// Halts the hunt if this start was cut off, or if proof itself failed in it.
    pub fn require_sound(&self, is_cut_off: bool) -> Result<(), Halt> {
        match self.result.failures.iter().find(|failure| failure.code.is_harness()) {
            _ if is_cut_off => Err(Halt::NoTime),
            Some(failure) => Err(Halt::Failure(Finding { at: None, event: None, ..failure.clone() }.into())),
            None => Ok(()),
        }
    }
}

impl<'a> Starts<'a> {
    pub fn new(player: &Player<'a>) -> Self {
        // The whole command is to end within the budget, so the last scenarios get time to close.
        let budget = player.budget - (player.budget / 20).min(TIME_TO_CLOSE);
        Self { player: Player { budget, ..*player }, played: RefCell::default(), count: Cell::default() }
    }

    pub fn time_left(&self) -> Duration {
        match self.player.interrupted.is_cancelled() {
            true => Duration::ZERO,
            false => self.player.budget.saturating_sub(self.player.clock.elapsed()),
        }
    }

    /// `load` makes a suite of one scenario with the name that it is given, which ends in `label`. A scenario that
    /// takes `usual_time` is not begun without half of that left.
    pub async fn play(
        &self,
        label: &str,
        usual_time: Duration,
        load: impl FnOnce(&str) -> Result<Suite>,
    ) -> Result<Start, Halt> {
        if self.time_left() <= usual_time / 2 {
            return Err(Halt::NoTime);
        }
        self.count.set(self.count.get() + 1);
        let shard = self.player.options.shard.map(|shard| format!("{}.", shard.index)).unwrap_or_default();
        let suite = load(&format!("{shard}{:03}.{label}", self.count.get()))?;
        let played = self.player.play(&suite, &suite.selected[0], Masking::Current).await;
        self.played.borrow_mut().push(played.result.clone());
        match played.unwritten {
            Some(error) => {
                Err(anyhow::Error::from(error).context("cannot write the evidence or the transcript").into())
            }
            None => Ok(Start { result: played.result, content: played.content }),
        }
    }

    pub fn events(&self, Start { result, .. }: &Start) -> Result<impl Iterator<Item = Result<Event>> + use<>> {
        let file = self.player.writer.folder().join(SCENARIOS_FOLDER).join(&result.name).join(EVENTS_FILE);
        Ok(read_events(BufReader::new(File::open(file)?)))
    }

    /// `has_failed` if proof itself has, which then explains whatever was not tried.
    pub fn conclude(&self, exploration: Exploration, bugs: Vec<Bug>, has_failed: bool, result: &mut RunResult) {
        let options = self.player.options;
        let baseline = options.baseline.as_ref().and_then(|(baseline, fail_on)| baseline.gate(fail_on));
        let exploration = Exploration { baseline, ..exploration };
        result.scenarios = self.played.take();
        result.scenarios.sort_by(|one, other| one.name.cmp(&other.name));
        result.suite.scenarios = result.scenarios.iter().map(|scenario| scenario.name.clone()).collect();
        result.complete = options.shard.is_none() && exploration.is_whole();
        result.failures.extend(exploration.failures(&bugs));
        let is_explained = has_failed || self.player.interrupted.is_cancelled();
        result.failures.extend(shortfall(&exploration, options).filter(|_| !is_explained));
        (result.findings, result.exploration) = (Some(bugs), Some(exploration));
    }
}
