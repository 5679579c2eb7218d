//! What the parts of the judge share: the outline, the result so far, and the checks.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::check_id::CheckId;
use super::checks::{Checks, Declared};
use super::repeats::Repeats;
use super::rules::Rule;
use crate::contract::{
    ConversationId, EventKind, Finding, Location, Note, Outline, ScenarioResult, StepId, StepOutline,
};

/// A part of the judge. It declares its checks from the outline, and decides them from the events.
pub trait Examiner {
    fn declare(&self, outline: &Outline) -> Vec<Declared>;

    fn observe(&mut self, what: &EventKind, case: &mut Case);

    /// After the last event.
    fn finish(self: Box<Self>, _case: &mut Case) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum GaveUp {
    AtTheEnd,
    /// What those steps would have brought about is waived.
    WithStepsLeft,
}

#[derive(Default)]
pub struct Case {
    /// The format of the evidence, whose rules apply.
    format: u32,
    pub outline: Outline,
    pub result: ScenarioResult,
    pub checks: Checks,
    /// The event being judged.
    pub seq: Option<u64>,
    /// Its time on the subject's clock.
    pub subject_ms: u64,
    /// The step of the main conversation that began last.
    pub step: Option<usize>,
    /// The conversations that have been opened beside it.
    pub opened: HashMap<ConversationId, String>,
    /// The agent has ended at a fault with `may_give_up`.
    pub gave_up: Option<GaveUp>,
    /// Something ended the scenario early, so what did not happen afterwards is no news.
    pub cut_short: bool,
    /// Every process has ended and all its output was read, so what was not seen did not happen.
    pub is_drained: bool,
    /// The servers to which the agent has lost access in a way that no refresh can mend.
    pub locked_out: HashSet<String>,
    repeats: Repeats,
    /// How many failures and notes have been looked through for repeats.
    sifted: (usize, usize),
}

impl Case {
    pub fn new(scenario: &str, format: u32) -> Self {
        Self { format, result: ScenarioResult { name: scenario.to_owned(), ..Default::default() }, ..Self::default() }
    }

    pub fn follows(&self, rule: Rule) -> bool {
        self.format >= rule.since()
    }

    /// Takes positive evidence for a check. Any failure of it, earlier or later, still wins.
    pub fn hold(&mut self, id: CheckId) {
        self.checks.hold(&id);
    }

    pub fn fail(&mut self, finding: Finding) {
        let check = finding.check.filter(|_| self.follows(Rule::Checks));
        if self.is_newly_worded(json!([finding.code, check]).to_string(), &finding.message, check.as_deref()) {
            self.result.failures.push(Finding { event: finding.event.or(self.seq), check, ..finding });
        }
    }

    pub fn note(&mut self, note: Note) {
        if self.is_newly_worded("note".to_owned(), &note.message, None) {
            self.result.notes.push(Note { event: note.event.or(self.seq), check: None, ..note });
        }
    }

    /// Formats 1 and 2 told a repeat by its wording.
    fn is_newly_worded(&mut self, kind: String, message: &str, check: Option<&str>) -> bool {
        self.follows(Rule::RepeatsByCause) || self.repeats.is_new(kind, json!([message, check]).to_string())
    }

    /// After each event, and without one, at the end.
    pub fn drop_repeats(&mut self, cause: Option<&EventKind>) {
        let has_news = self.sifted != (self.result.failures.len(), self.result.notes.len());
        if has_news && self.follows(Rule::RepeatsByCause) {
            let ScenarioResult { failures, notes, .. } = &mut self.result;
            let mut new_failures = failures.split_off(self.sifted.0);
            let mut new_notes = notes.split_off(self.sifted.1);
            self.repeats.drop_by_cause(&mut new_failures, cause);
            self.repeats.drop_by_cause(&mut new_notes, cause);
            failures.extend(new_failures);
            notes.extend(new_notes);
            self.sifted = (failures.len(), notes.len());
        }
    }

    pub fn stop(&mut self, finding: Finding) {
        self.fail(finding);
        self.cut_short = true;
    }

    pub fn step_outline(&self, StepId { conversation, step }: StepId) -> Option<&StepOutline> {
        let steps = match conversation {
            ConversationId::MAIN => &self.outline.steps,
            other => &self.outline.conversations.get(self.opened.get(&other)?)?.steps,
        };
        steps.get(step.checked_sub(1)?)
    }

    /// Whether the script did not get to its end, for a reason that is on record. What later steps would have
    /// brought about is then no news.
    pub fn has_stopped_early(&self) -> bool {
        self.cut_short || self.gave_up == Some(GaveUp::WithStepsLeft)
    }

    fn step_location(&self) -> Option<&Location> {
        Some(&self.outline.steps.get(self.step?.checked_sub(1)?)?.at)
    }

    /// A failure or a note about the current step.
    pub fn finding<C>(&self, code: C, message: impl Into<String>) -> Finding<C> {
        Finding::new(code, message).at(self.step_location())
    }

    pub fn during(&self) -> String {
        self.step.map(|step| format!(" during step {step}")).unwrap_or_default()
    }
}
