//! Events in, verdict out. Nothing here reads a file or a clock, so archived events can be judged again.

mod call;
mod case;
mod check_id;
mod checks;
mod conduct;
mod doubts;
mod ending;
mod known_failures;
mod laws;
mod model;
mod network;
mod oauth;
mod outside;
mod progress;
mod repeats;
mod rules;
mod script;
mod sensors;
mod surface;
mod time;
mod tolerance;
mod wording;

pub use check_id::{CheckId, ConversationName};
pub use tolerance::Tolerance;

use crate::contract::{
    CheckOutcome, Code, ConversationId, Event, EventKind, Finding, Outline, ScenarioResult, StepId, Verdict,
};
use crate::verdict::fold::fold_files;
use case::{Case, Examiner, GaveUp};
use checks::{Checks, Needs};
use rules::Rule;

/// The parts of the judge. One that finishes later can tell what an earlier one has found.
fn examiners() -> Vec<Box<dyn Examiner + Send>> {
    vec![
        Box::<network::Network>::default(),
        Box::<outside::Outside>::default(),
        Box::<time::Timekeeper>::default(),
        Box::<sensors::Sensors>::default(),
        Box::<oauth::Oauth>::default(),
        Box::<script::Script>::default(),
        Box::<model::Model>::default(),
        Box::<surface::Surface>::default(),
        Box::<ending::Ending>::default(),
        Box::<laws::Laws>::default(),
        Box::new(conduct::Conduct),
    ]
}

/// The ids that `known_failure` can name.
pub fn waivable_checks(outline: &Outline) -> Vec<String> {
    let declared = examiners().into_iter().flat_map(|examiner| examiner.declare(outline));
    declared.filter(|check| check.id != CheckId::Sensors).map(|check| check.id.to_string()).collect()
}

/// Takes one scenario's events in order, in memory that does not grow with their number.
pub struct Judge {
    case: Case,
    examiners: Vec<Box<dyn Examiner + Send>>,
    /// The event with which the step `known_from` began.
    known_since: Option<u64>,
}

impl Judge {
    /// Judges by the rules of one format of evidence.
    pub fn new(scenario: &str, format: u32) -> Self {
        Self { case: Case::new(scenario, format), examiners: examiners(), known_since: None }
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
            case.result.about.clone_from(&outline.about);
            if case.follows(Rule::Checks) {
                case.checks = Checks::new(self.examiners.iter().flat_map(|part| part.declare(outline)).collect());
            }
        }
        if let EventKind::StepBegan(StepId { conversation: ConversationId::MAIN, step }) = event.what
            && case.outline.known_from.is_some_and(|first| step >= first)
        {
            self.known_since.get_or_insert(event.seq);
        }
        self.examiners.iter_mut().for_each(|examiner| examiner.observe(&event.what, case));
        case.drop_repeats(Some(&event.what));
    }

    pub fn finish(self) -> ScenarioResult {
        let mut case = self.case;
        case.seq = None;
        self.examiners.into_iter().for_each(|examiner| examiner.finish(&mut case));
        case.drop_repeats(None);
        // The earliest event is the first cause; what is missing at the end comes after everything that was seen.
        case.result.failures.sort_by_key(|failure| failure.event.unwrap_or(u64::MAX));
        known_failures::set_aside(&mut case, self.known_since);
        if case.follows(Rule::FullerResult) {
            fold_files(&mut case.result);
        }
        conclude(case)
    }
}

/// A check with no outcome is a failure too, unless another failure explains it.
fn conclude(Case { mut checks, mut result, cut_short, gave_up, .. }: Case) -> ScenarioResult {
    checks.waive(|check| gave_up == Some(GaveUp::WithStepsLeft) && check.needs != Needs::Nothing);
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
