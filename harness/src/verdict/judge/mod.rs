//! Events in, verdict out. Nothing here reads a file or a clock, so archived events can be judged again.
//!
//! Each part declares its checks from the outline, and decides them from the events.

mod call;
mod case;
mod checks;
mod conduct;
mod ending;
mod known_failures;
mod model;
mod network;
mod outside;
mod script;
mod sensors;
mod time;
mod tolerance;
mod wording;

pub use ending::EXIT_CHECK;
pub use tolerance::Tolerance;

use crate::contract::{CheckOutcome, Code, Event, EventKind, Finding, Outline, ScenarioResult, Verdict};
use crate::verdict::fold::fold_files;
use case::Case;
use checks::{Checks, Declared, Needs};

/// Takes one scenario's events in order, in memory that does not grow with their number.
pub struct Judge {
    case: Case,
    sensors: sensors::Sensors,
    network: network::Network,
    outside: outside::Outside,
    script: script::Script,
    model: model::Model,
    ending: ending::Ending,
    time: time::Timekeeper,
}

/// The checks that the subject can fail, in the order in which results list them.
fn subjects_checks(outline: &Outline) -> impl Iterator<Item = Declared> {
    let parts = [
        script::declare,
        ending::declare,
        model::declare,
        time::declare,
        outside::declare,
        network::declare,
        conduct::declare,
    ];
    parts.into_iter().flat_map(|declare| declare(outline))
}

/// The ids that `known_failure` can name.
pub fn waivable_checks(outline: &Outline) -> Vec<String> {
    subjects_checks(outline).map(|check| check.id).collect()
}

impl Judge {
    /// Judges by the rules of one format of evidence.
    pub fn new(scenario: &str, format: u32) -> Self {
        let (sensors, network, outside, script, model, ending, time) = Default::default();
        Self { case: Case::new(scenario, format), sensors, network, outside, script, model, ending, time }
    }

    /// The size of the suite that the events say they are part of.
    pub fn suite_size(&self) -> usize {
        self.case.outline.suite_size
    }

    /// Whether an event has turned out to be a failure.
    pub fn blames(&self, seq: u64) -> bool {
        self.case.result.failures.iter().rev().any(|failure| failure.event == Some(seq))
    }

    pub fn observe(&mut self, event: &Event) {
        let case = &mut self.case;
        (case.seq, case.subject_ms) = (Some(event.seq), event.subject_ms.unwrap_or(event.ms));
        case.result.duration_ms = case.result.duration_ms.max(event.ms);
        if let (0, EventKind::Start { outline }) = (event.seq, &event.what) {
            case.outline = (**outline).clone();
            if case.has_checks() {
                case.checks = Checks::new(subjects_checks(outline).chain(sensors::declare()).collect());
            }
        }
        self.sensors.observe(event, case);
        self.network.observe(&event.what, case);
        self.outside.observe(&event.what, case);
        self.script.observe(&event.what, case);
        self.model.observe(&event.what, case);
        self.ending.observe(&event.what, case);
        self.time.observe(&event.what, case);
        conduct::observe(&event.what, case);
    }

    pub fn finish(self) -> ScenarioResult {
        let mut case = self.case;
        case.seq = None;
        self.network.finish(&mut case);
        self.outside.finish(&mut case);
        self.time.finish(&mut case);
        self.sensors.finish(&mut case);
        self.script.finish(&mut case);
        self.model.finish(&mut case);
        self.ending.finish(&mut case);
        // The earliest event is the first cause; what is missing at the end comes after everything that was seen.
        case.result.failures.sort_by_key(|failure| failure.event.unwrap_or(u64::MAX));
        known_failures::set_aside(&mut case);
        if case.has_checks() {
            fold_files(&mut case.result);
        }
        conclude(case)
    }
}

/// A check with no outcome is a failure too, unless another failure explains it.
fn conclude(Case { mut checks, mut result, cut_short, .. }: Case) -> ScenarioResult {
    checks.give_up_on(|check| cut_short && check.needs == Needs::WholeRun);
    let needs_reason = result.failures.is_empty();
    for (check, is_unreachable) in checks.outcomes(&result.failures, &result.known_failures) {
        let is_excused = is_unreachable && !result.known_failures.is_empty();
        if check.outcome == CheckOutcome::NotEvaluated && needs_reason && !is_excused {
            let finding = Finding::new(Code::CheckNotEvaluated, format!("nothing showed that {} holds", check.id));
            let help = "a PASS needs evidence for every check; --transcript shows what happened";
            result.failures.push(finding.at(check.at.as_ref()).of_check(&check.id).help(help));
        }
        result.checks.push(check);
    }
    result.status = if result.failures.is_empty() { Verdict::Pass } else { Verdict::Fail };
    result
}
