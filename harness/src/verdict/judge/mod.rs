//! Events in, verdict out. Nothing here reads a file or a clock, so archived events can be judged again.

mod expectations;
mod network;
mod script;
mod sensors;
mod tolerance;

pub use tolerance::Tolerance;

use std::collections::HashSet;

use crate::contract::{Code, Event, EventKind, Finding, Location, Outline, Owner, Place, ScenarioResult, Verdict};
use expectations::Expectations;
use network::Network;
use script::Script;
use sensors::Sensors;

/// More failures than this say nothing new, and would let a subject fill proof's memory.
const MAX_FINDINGS_PER_CODE: usize = 50;

/// Takes one scenario's events in order, in memory that does not grow with their number.
pub struct Judge {
    case: Case,
    sensors: Sensors,
    network: Network,
    script: Script,
    expectations: Expectations,
}

/// What the parts of the judge share.
#[derive(Default)]
struct Case {
    outline: Outline,
    result: ScenarioResult,
    /// The event being judged.
    seq: Option<u64>,
    /// The step that began last.
    step: Option<usize>,
    /// Something ended the scenario early, so what did not happen afterwards is no news.
    cut_short: bool,
    said: HashSet<String>,
}

impl Case {
    fn fail(&mut self, finding: Finding) {
        let earlier = self.result.failures.iter().filter(|other| other.code == finding.code).count();
        if earlier < MAX_FINDINGS_PER_CODE && self.said.insert(finding.message.clone()) {
            self.result.failures.push(Finding { event: finding.event.or(self.seq), ..finding });
        }
    }

    fn note(&mut self, finding: Finding) {
        if self.result.notes.len() < MAX_FINDINGS_PER_CODE && self.said.insert(finding.message.clone()) {
            self.result.notes.push(Finding { event: self.seq, ..finding });
        }
    }

    fn stop(&mut self, finding: Finding) {
        self.fail(finding);
        self.cut_short = true;
    }

    fn step_location(&self) -> Option<&Location> {
        Some(&self.outline.steps.get(self.step?.checked_sub(1)?)?.at)
    }

    /// A finding about the current step.
    fn finding(&self, code: Code, message: impl Into<String>) -> Finding {
        Finding::new(code, message).at(self.step_location())
    }

    fn during(&self) -> String {
        self.step.map(|step| format!(" during step {step}")).unwrap_or_default()
    }
}

impl Judge {
    pub fn new(scenario: &str) -> Self {
        let result = ScenarioResult { name: scenario.to_owned(), ..ScenarioResult::default() };
        Self {
            case: Case { result, ..Case::default() },
            sensors: Sensors::default(),
            network: Network::default(),
            script: Script::default(),
            expectations: Expectations::default(),
        }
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
        case.seq = Some(event.seq);
        case.result.duration_ms = case.result.duration_ms.max(event.ms);
        if let (0, EventKind::Start { outline }) = (event.seq, &event.what) {
            case.outline = (**outline).clone();
        }
        self.sensors.observe(event, case);
        self.network.observe(&event.what, case);
        self.script.observe(&event.what, case);
        self.expectations.observe(&event.what, case);
        observe_conduct(&event.what, case);
    }

    pub fn finish(self) -> ScenarioResult {
        let mut case = self.case;
        case.seq = None;
        self.network.finish(&mut case);
        self.sensors.finish(&mut case);
        self.script.finish(&mut case);
        self.expectations.finish(&mut case);
        let Case { outline, mut result, cut_short, .. } = case;
        // The earliest event is the first cause; what is missing at the end comes after everything that was seen.
        result.failures.sort_by_key(|failure| failure.event.unwrap_or(u64::MAX));
        set_known_failures_aside(&outline, &mut result, cut_short);
        result.status = if result.failures.is_empty() { Verdict::Pass } else { Verdict::Fail };
        result
    }
}

/// Judges the events that are a failure, or a fact for the result, by themselves.
fn observe_conduct(what: &EventKind, case: &mut Case) {
    match what {
        EventKind::Exec { by, name } if by.owner != Owner::Proof && by.program != "proof" => {
            case.result.programs.insert(by.program.clone());
            // The kernel cuts `name` at 15 bytes.
            if !by.program.starts_with(name) {
                case.result.programs.insert(name.clone());
            }
        }
        EventKind::StartFailed { owner, problem } => {
            let finding = Finding::new(code_for(owner), format!("the {owner} could not be started: {problem}"));
            if matches!(owner, Owner::Server(_) | Owner::Step) { case.fail(finding) } else { case.stop(finding) }
        }
        EventKind::Broke { owner, problem } => {
            case.fail(case.finding(code_for(owner), format!("the {owner} {problem}")))
        }
        EventKind::Orphan { by } => case.fail(
            Finding::new(Code::ProcessOrphaned, format!("{by} was still running after the agent had ended"))
                .help("the agent should stop and wait for what it starts"),
        ),
        EventKind::SecretSeen { secret, place, within }
            if !case.outline.secrets.get(secret).is_some_and(|allowed| allowed.contains(place)) =>
        {
            let verb = if *place == Place::Files { "was left in" } else { "reached" };
            let help = format!("if this is expected, add {place} to secrets.{secret}.may_reach");
            case.fail(Finding::new(Code::SecretLeaked, format!("{secret} {verb} {within}")).help(help));
        }
        EventKind::FileLeft { file } => {
            if file.holds_prompt && case.outline.forbid_prompt_on_disk {
                let message = format!("the prompt was left in {} (mode {})", file.path, file.mode);
                case.fail(Finding::new(Code::ResiduePrompt, message).at(case.outline.locations.get("prompt_on_disk")));
            }
            case.result.files.push(file.clone());
        }
        EventKind::TimedOut { budget, after_ms } => {
            let (clock, help) = match budget {
                true => ("the run's budget", "if the agent is only slow, raise `budget` or --jobs"),
                false => ("the scenario's timeout", "if the agent is only slow, raise `timeout`"),
            };
            let message = format!("{clock} ran out after {:.1}s{}", *after_ms as f64 / 1000.0, case.during());
            case.stop(case.finding(Code::Timeout, message).help(help));
        }
        EventKind::LimitHit { limit, value } => {
            let help = match limit.starts_with("limits.") {
                true => format!("if the subject needs more, raise `{limit}` in the suite"),
                false => "this limit is fixed; docs/guarantees.md lists them all".to_owned(),
            };
            case.stop(
                case.finding(Code::Limit, format!("reached the limit of {value} for {limit}{}", case.during()))
                    .help(help),
            );
        }
        _ => {}
    }
}

fn code_for(owner: &Owner) -> Code {
    match owner {
        Owner::Agent | Owner::Proof => Code::HarnessStart,
        Owner::Server(_) => Code::ServerFailed,
        Owner::Service(_) => Code::ServiceFailed,
        Owner::Step => Code::Expectation,
    }
}

fn set_known_failures_aside(outline: &Outline, result: &mut ScenarioResult, cut_short: bool) {
    let mut gone = Vec::new();
    for known in outline.known_failures.iter().filter(|known| !known.code.is_harness()) {
        let seen = result.failures.extract_if(.., |failure| failure.code == known.code);
        result.known_failures.extend(seen.map(|failure| Finding { reason: known.reason.clone(), ..failure }));
        if !result.known_failures.iter().any(|failure| failure.code == known.code) {
            gone.push(known.code);
        }
    }
    // A scenario that broke off for another reason may just not have got as far as the defect.
    if !cut_short || result.failures.is_empty() {
        result.failures.extend(gone.into_iter().map(|code| {
            Finding::new(Code::KnownFailureGone, format!("{code} is declared as a known failure, but did not happen"))
                .at(outline.locations.get("known_failure"))
                .help("if the defect is fixed, remove `known_failure`")
        }));
    }
}
