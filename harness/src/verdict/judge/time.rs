//! How long the scenario took on the subject's clock.

use super::case::{Case, Examiner};
use super::check_id::CheckId;
use super::checks::{Declared, Needs};
use super::rules::Rule;
use crate::contract::{
    Code, EventKind, Finding, Note, NoteCode, Outline, Owner, Process, RealTime, TimeEvent, shown_time,
};

#[derive(Default)]
pub struct Timekeeper {
    subject_ms: u64,
    /// The duration runs from the first step or the agent's start, to the last step's end or the agent's. That leaves
    /// out proof's own waiting for services and orphans.
    began_ms: Option<u64>,
    ended_ms: u64,
    has_agent_ended: bool,
}

impl Examiner for Timekeeper {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let check = Declared::new(CheckId::Duration, outline.locations.get("duration")).needing(Needs::WholeRun);
        outline.duration.map(|_| check).into_iter().collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        self.subject_ms = self.subject_ms.max(case.subject_ms);
        match what {
            EventKind::StepBegan { .. } | EventKind::Exec { by: Process { owner: Owner::Agent, .. }, .. } => {
                self.began_ms.get_or_insert(case.subject_ms);
            }
            EventKind::StepEnded { .. } => self.ended_ms = case.subject_ms,
            EventKind::AgentExited { .. } => (self.ended_ms, self.has_agent_ended) = (case.subject_ms, true),
            EventKind::Time(TimeEvent::Real { what }) => case.note(still_real(*what)),
            EventKind::Time(TimeEvent::Overran) => {
                let max = shown_time(case.outline.duration.and_then(|duration| duration.max_ms).unwrap_or(0));
                let message = format!("still running after {max} on the subject's clock{}", case.during());
                let help =
                    "the agent should give up or finish sooner; if it may take longer, raise `expect.duration.max`";
                case.stop(unmet(message, case).help(help));
            }
            EventKind::Time(TimeEvent::Stuck) => {
                let message =
                    format!("would hang for ever{}: every process waits, and none has a timeout", case.during());
                let help = "the agent needs a timeout on what it waits for; the timeline shows what it did last";
                case.stop(unmet(message, case).help(help));
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        case.result.subject_ms = case.follows(Rule::FullerResult).then_some(self.subject_ms);
        let Some((expected, began_ms)) = case.outline.duration.zip(self.began_ms) else { return };
        if case.cut_short || !self.has_agent_ended {
            return;
        }
        let taken_ms = self.ended_ms.saturating_sub(began_ms);
        let too_short = expected.min_ms.filter(|min| taken_ms < *min).map(|min| ("at least", min));
        if too_short.is_some() && case.has_stopped_early() {
            return;
        }
        match too_short.or(expected.max_ms.filter(|max| taken_ms > *max).map(|max| ("at most", max))) {
            Some((side, bound)) => {
                let (taken, bound) = (shown_time(taken_ms), shown_time(bound));
                case.fail(unmet(format!("took {taken} on the subject's clock, but should take {side} {bound}"), case));
            }
            None => case.hold(CheckId::Duration),
        }
    }
}

fn unmet(message: String, case: &Case) -> Finding {
    Finding::new(Code::Expectation, message).at(case.outline.locations.get("duration")).of_check(CheckId::Duration)
}

fn still_real(what: RealTime) -> Note {
    let message = match what {
        RealTime::FileTimes => "files written after a jump carry the real time, so they look older than they are",
        RealTime::AsynchronousIo => "the subject waited in io_getevents, whose timeout runs in real time",
        RealTime::TcpRetransmission => "a TCP connection kept losing packets, and its retries run in real time",
        RealTime::HiddenSocketTimeouts => {
            "a process is undumpable, so its sockets' timeouts run in real time; as root or with Docker they are virtual"
        }
    };
    Note::new(NoteCode::TimeReal, message)
}
