//! What the parts of the judge share: the outline, the result so far, and the checks.

use std::collections::{HashMap, HashSet};

use super::checks::Checks;
use crate::contract::{Code, Finding, Location, Outline, ScenarioResult};

/// More failures than this say nothing new, and would let a subject fill proof's memory.
const MAX_FINDINGS_PER_CODE: usize = 50;

#[derive(Default)]
pub struct Case {
    /// The format of the evidence, whose rules apply. Format 1 has no checks.
    pub format: u32,
    pub outline: Outline,
    pub result: ScenarioResult,
    pub checks: Checks,
    /// The event being judged.
    pub seq: Option<u64>,
    /// Its time on the subject's clock.
    pub subject_ms: u64,
    /// The step that began last.
    pub step: Option<usize>,
    /// Something ended the scenario early, so what did not happen afterwards is no news.
    pub cut_short: bool,
    /// Every process has ended and all its output was read, so what was not seen did not happen.
    pub is_drained: bool,
    said: HashSet<(String, Option<String>)>,
    /// Counted for each check apart, so that a flood of known failures cannot crowd out another.
    counts: HashMap<(Code, Option<String>), usize>,
}

impl Case {
    pub fn new(scenario: &str, format: u32) -> Self {
        Self { format, result: ScenarioResult { name: scenario.to_owned(), ..Default::default() }, ..Self::default() }
    }

    pub fn has_checks(&self) -> bool {
        self.format > 1
    }

    /// Takes positive evidence for a check. Any failure of it, earlier or later, still wins.
    pub fn hold(&mut self, id: &str) {
        self.checks.hold(id);
    }

    pub fn fail(&mut self, finding: Finding) {
        let check = finding.check.filter(|_| self.has_checks());
        let earlier = self.counts.entry((finding.code, check.clone())).or_default();
        if *earlier < MAX_FINDINGS_PER_CODE && self.said.insert((finding.message.clone(), check.clone())) {
            *earlier += 1;
            self.result.failures.push(Finding { event: finding.event.or(self.seq), check, ..finding });
        }
    }

    pub fn note(&mut self, finding: Finding) {
        if self.result.notes.len() < MAX_FINDINGS_PER_CODE && self.said.insert((finding.message.clone(), None)) {
            self.result.notes.push(Finding { event: self.seq, check: None, ..finding });
        }
    }

    pub fn stop(&mut self, finding: Finding) {
        self.fail(finding);
        self.cut_short = true;
    }

    fn step_location(&self) -> Option<&Location> {
        Some(&self.outline.steps.get(self.step?.checked_sub(1)?)?.at)
    }

    /// A finding about the current step.
    pub fn finding(&self, code: Code, message: impl Into<String>) -> Finding {
        Finding::new(code, message).at(self.step_location())
    }

    pub fn during(&self) -> String {
        self.step.map(|step| format!(" during step {step}")).unwrap_or_default()
    }
}
