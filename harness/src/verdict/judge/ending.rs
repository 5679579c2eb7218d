//! How the agent ended: its exit status, what it printed, and the servers that it never started.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{Case, Examiner, GaveUp};
use super::check_id::CheckId;
use super::checks::{Declared, Needs};
use super::rules::Rule;
use super::wording;
use crate::contract::{
    Code, EventKind, ExpectedExit, Finding, Location, Matcher, Note, NoteCode, Outline, Owner, Process, Side, Status,
    StepKind, shown_time,
};

/// A stream's name in messages, and its matchers.
fn stream(outline: &Outline, side: Side) -> (&'static str, &BTreeMap<Matcher, Location>) {
    match side {
        Side::Stderr => ("the agent's standard error", &outline.stderr),
        _ => ("the agent's output", &outline.stdout),
    }
}

#[derive(Default)]
pub struct Ending {
    exit: Option<(Status, Option<u64>)>,
    output_matchers_checked: BTreeSet<Matcher>,
    started_servers: BTreeSet<String>,
    abandoned: bool,
    /// The script has sent a signal to this run of the agent.
    is_signalled: bool,
    /// Whether the agent printed `exit_message`, and the event that says so.
    message: Option<(bool, Option<u64>)>,
    /// On the subject's clock.
    last_step_ms: u64,
    /// From the last step to the agent's end.
    lingered_ms: u64,
}

impl Examiner for Ending {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let of_stream = |side| {
            let (_, matchers) = stream(outline, side);
            matchers.iter().map(move |(matcher, at)| Declared::new(CheckId::Printed(side, *matcher), Some(at)))
        };
        let exit = Declared::new(CheckId::Exit, outline.locations.get("exit"));
        let all = [exit].into_iter().chain([Side::Output, Side::Stderr].into_iter().flat_map(of_stream));
        all.map(|check| check.needing(Needs::WholeRun)).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        if let EventKind::StepBegan(_) | EventKind::StepEnded(_) = what {
            self.last_step_ms = case.subject_ms;
        }
        match what {
            EventKind::AgentExited { status } => {
                self.exit = Some((*status, case.seq));
                self.lingered_ms = case.subject_ms.saturating_sub(self.last_step_ms);
            }
            EventKind::Exec { by: Process { owner: Owner::Server(name), .. }, .. }
            | EventKind::StartFailed { owner: Owner::Server(name), .. } => {
                self.started_servers.insert(name.clone());
            }
            EventKind::ScriptAbandoned { .. } => self.abandoned = true,
            EventKind::StepEnded(step) => match case.step_outline(*step).map(|step| step.kind) {
                Some(StepKind::Signal) => self.is_signalled = true,
                Some(StepKind::Restart) => (self.exit, self.is_signalled) = (None, false),
                _ => {}
            },
            EventKind::Checked { part: None, held, side: Side::BothStreams, .. } => {
                self.message = Some((*held, case.seq))
            }
            EventKind::Checked { part: None, check, held, side } => self.output_checked(*check, *held, *side, case),
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        if case.cut_short {
            return;
        }
        self.judge_exit(case);
        for server in &case.outline.stdio_servers - &self.started_servers {
            let message = format!("the agent never started the server {server}, so this shows nothing about it");
            case.note(Note::new(NoteCode::ServerUnused, message));
        }
    }
}

impl Ending {
    fn output_checked(&mut self, matcher: Matcher, held: bool, side: Side, case: &mut Case) {
        self.output_matchers_checked.insert(matcher);
        let (name, matchers) = stream(&case.outline, side);
        let id = CheckId::Printed(side, matcher);
        // The answer that the output should hold is never given once the script is abandoned or given up.
        let is_unplayed =
            self.abandoned && !case.result.failures.is_empty() || case.gave_up == Some(GaveUp::WithStepsLeft);
        let is_explained = matcher != Matcher::Lacks && is_unplayed;
        if held {
            case.hold(id);
        } else if !is_explained {
            let finding = Finding::new(Code::Expectation, wording::unmet(matcher, side, None, name));
            case.fail(finding.at(matchers.get(&matcher)).of_check(id));
        }
    }

    fn judge_exit(&self, case: &mut Case) {
        let all_checked = case.follows(Rule::Checks)
            || case.outline.stdout.keys().all(|check| self.output_matchers_checked.contains(check));
        let Some((status, event)) = self.exit.filter(|_| all_checked) else {
            return case.fail(Finding::new(Code::HarnessSensor, "the agent's end was not recorded"));
        };
        let has_died = status.is_death(self.is_signalled) && case.follows(Rule::CrashIsNoReport);
        if is_met(&case.outline.exit, status, has_died) {
            return self.judge_manner_of_exit(event, case);
        }
        if case.gave_up.is_some() {
            return case.checks.waive(|check| check.id == CheckId::Exit);
        }
        let wanted = match is_met(&case.outline.exit, status, false) {
            true => "it to report the error, not to crash".to_owned(),
            false => in_words(&case.outline.exit),
        };
        let finding =
            Finding::new(Code::AgentExit, format!("the agent {status}; expected {wanted}")).of_check(CheckId::Exit);
        case.fail(Finding { event, ..finding }.at(case.outline.locations.get("exit")));
    }

    fn judge_manner_of_exit(&self, exited: Option<u64>, case: &mut Case) {
        let overdue = case.outline.exit_within_ms.filter(|within| self.lingered_ms > *within);
        let (key, event, message) = match (overdue, self.message) {
            (Some(within), _) => {
                let (taken, within) = (shown_time(self.lingered_ms), shown_time(within));
                (
                    "exit_within",
                    exited,
                    format!("the agent ended {taken} after its last step; expected within {within}"),
                )
            }
            (None, Some((false, checked))) => {
                ("exit_message", checked, "the agent ended without telling its user why".to_owned())
            }
            (None, None) if case.outline.has_exit_message => return,
            (None, _) => return case.hold(CheckId::Exit),
        };
        let finding = Finding::new(Code::AgentExit, message).of_check(CheckId::Exit);
        case.fail(Finding { event, ..finding }.at(case.outline.locations.get(key)));
    }
}

fn is_met(expected: &ExpectedExit, status: Status, has_died: bool) -> bool {
    match expected {
        ExpectedExit::Code(code) => status == Status::Code((*code).into()),
        ExpectedExit::Nonzero => status != Status::Code(0) && !has_died,
        ExpectedExit::Any => true,
        ExpectedExit::OneOf(all) => all.iter().any(|expected| is_met(expected, status, has_died)),
    }
}

fn in_words(expected: &ExpectedExit) -> String {
    match expected {
        ExpectedExit::Code(code) => code.to_string(),
        ExpectedExit::Nonzero => "a non-zero status".to_owned(),
        ExpectedExit::Any => "any status".to_owned(),
        ExpectedExit::OneOf(all) => all.iter().map(in_words).collect::<Vec<_>>().join(" or "),
    }
}
