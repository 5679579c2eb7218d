//! Whether every step was played, and nothing else was asked of the model or the servers.

use std::collections::BTreeSet;

use super::call::PartRecord;
use super::case::{Case, Examiner};
use super::check_id::{CheckId, StepCheck};
use super::checks::{Declared, Needs};
use super::rules::Rule;
use crate::contract::{
    Code, EventKind, Finding, NoteCode, Outline, PartId, RequestKind, ScriptFit, StepId, StepOutline,
};

fn played_id(step: usize) -> CheckId {
    CheckId::Step { step, place: None, check: StepCheck::Played }
}

#[derive(Default)]
pub struct Script {
    /// How many steps have ended or been skipped.
    passed_steps: usize,
    open: Option<OpenStep>,
    abandoned: bool,
    /// The last step that answered the model or should have, as its checks' ids begin.
    last_answer: String,
    /// The server tools that the agent offers now.
    offered: BTreeSet<String>,
}

struct OpenStep {
    outline: StepOutline,
    parts: Vec<PartRecord>,
    /// The script's requests that were answered since it began.
    requests: u64,
}

impl Examiner for Script {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let of_step = |(step, number): (&StepOutline, usize)| {
            let own: Vec<_> = PartRecord::of_step(number, step).iter().flat_map(|part| part.declare(step)).collect();
            let played = Declared::new(played_id(number), Some(&step.at)).needing(Needs::Step(number));
            if own.is_empty() { vec![played] } else { own }
        };
        let whole = (!outline.steps.is_empty()).then(|| Declared::new(CheckId::Script, None).needing(Needs::WholeRun));
        outline
            .steps
            .iter()
            .zip(1..)
            .flat_map(of_step)
            .chain(whole)
            .chain([Declared::new(CheckId::Calls, None)])
            .collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::StepBegan(StepId { step, .. }) => self.begin_step(*step, case),
            EventKind::StepEnded { .. } => self.end_step(case),
            EventKind::StepSkipped(StepId { step, .. }) | EventKind::StepUnreachable(StepId { step, .. }) => {
                self.skip_step(*step, case)
            }
            EventKind::ScriptAbandoned { .. } => self.abandoned = true,
            EventKind::TemplateFailed { .. } => {
                let finding =
                    case.finding(Code::Expectation, format!("a template could not be rendered{}", case.during()));
                if case.follows(Rule::TemplateFailureGoesOn) { case.fail(finding) } else { case.stop(finding) }
            }
            // A side request's tools are all indirect, and do not replace the script's.
            EventKind::ToolsOffered { tools } if tools.is_empty() || tools.iter().any(|tool| !tool.indirect) => {
                self.offered = tools.iter().filter_map(|tool| tool.server_tool.clone()).collect()
            }
            EventKind::ModelRequest { kind: RequestKind::Unscripted, status, .. } => self.unscripted(*status, case),
            EventKind::ModelRequest { kind: RequestKind::Script | RequestKind::Retry, .. } => {
                self.open.iter_mut().for_each(|open| open.requests += 1)
            }
            EventKind::ServerCalled { tool, fit } => self.server_called(tool, *fit, case),
            EventKind::CallMade { part, .. }
            | EventKind::CallImpossible { part, .. }
            | EventKind::ApprovalAsked { part }
            | EventKind::ApprovalGiven { part }
            | EventKind::CallTurnedAway { part }
            | EventKind::CallWithheld { part }
            | EventKind::ServerAnswered { part, .. }
            | EventKind::CallReturned { part, .. }
            | EventKind::CallUnverified { part }
            | EventKind::AttachmentDropped { part, .. }
            | EventKind::Checked { part: Some(part), .. } => match self.part(part.part) {
                Some(part) => part.observe(what, case),
                None => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no step")),
            },
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        if case.is_drained {
            case.hold(CheckId::Calls);
        }
        let Some(step) = case.outline.steps.get(self.passed_steps).cloned() else { return case.hold(CheckId::Script) };
        case.checks.give_up_on(|check| matches!(check.needs, Needs::Step(number) if number > self.passed_steps));
        if (case.cut_short || self.abandoned) && !case.result.failures.is_empty() {
            return;
        }
        self.open.iter().flat_map(|open| &open.parts).for_each(|part| part.require_question_and_call(case));
        let message = format!("the agent ended before step {} ({}) was done", self.passed_steps + 1, step.kind);
        case.fail(Finding::new(Code::StepNotReached, message).at(Some(&step.at)).of_check(CheckId::Script));
    }
}

impl Script {
    fn part(&mut self, index: usize) -> Option<&mut PartRecord> {
        self.open.as_mut()?.parts.get_mut(index)
    }

    fn begin_step(&mut self, number: usize, case: &mut Case) {
        let outline = case.outline.steps.get(self.passed_steps).filter(|_| number == self.passed_steps + 1);
        self.open = outline.map(|step| OpenStep {
            outline: step.clone(),
            parts: PartRecord::of_step(number, step),
            requests: 0,
        });
        if outline.is_some_and(|step| step.kind.answers_model()) {
            self.last_answer = format!("step.{number}.");
        }
        case.step = Some(number);
    }

    fn end_step(&mut self, case: &mut Case) {
        let Some(OpenStep { outline, parts, requests }) = self.open.take() else {
            return case.fail(Finding::new(Code::HarnessSensor, "a step ended that had not begun"));
        };
        self.passed_steps += 1;
        parts.iter().for_each(|part| part.end(outline.rounds, case));
        if !outline.kind.answers_model() || requests >= outline.rounds.unwrap_or(1) {
            case.hold(played_id(self.passed_steps));
        }
    }

    fn skip_step(&mut self, number: usize, case: &mut Case) {
        if number != self.passed_steps + 1 || case.result.failures.is_empty() {
            return case.fail(Finding::new(Code::HarnessSensor, "a step was skipped for no reason"));
        }
        if self.open.take().is_none()
            && case.outline.steps.get(self.passed_steps).is_some_and(|step| step.kind.answers_model())
        {
            // Whatever failure took its values away stands for it.
            self.last_answer = "step.".to_owned();
        }
        self.passed_steps += 1;
        case.checks.give_up_on(|check| check.needs == Needs::Step(number));
    }

    /// A plain answer after a last step that has failed is part of that failure.
    fn unscripted(&self, status: u16, case: &mut Case) {
        let is_of_last_answer =
            |failure: &Finding| failure.check.as_ref().is_some_and(|id| id.starts_with(&self.last_answer));
        if status != 200 || !case.result.failures.iter().any(is_of_last_answer) {
            let finding = case.finding(Code::ModelUnscripted, "the agent asked the model again after the script's end");
            case.fail(finding.help("if the agent is right to ask, add a step such as `say`").of_check(CheckId::Script));
        }
    }

    fn server_called(&mut self, tool: &str, fit: ScriptFit, case: &mut Case) {
        let problem = match fit {
            ScriptFit::Continued => return,
            ScriptFit::Part(index) | ScriptFit::Call(PartId { part: index, .. })
                if self.part(index).is_some_and(|part| part.received(tool, case)) =>
            {
                return;
            }
            ScriptFit::Unscripted if self.is_redirect(tool) => {
                let message = format!("the agent ran {tool} in place of the blocked tool{}", case.during());
                return case.note(case.finding(NoteCode::ToolRedirected, message));
            }
            ScriptFit::OtherArguments => "with other arguments than the model gave",
            ScriptFit::Unscripted | ScriptFit::Part(_) | ScriptFit::Call(_) => "although the script made no such call",
        };
        let message = format!("the server received {tool} {problem}{}", case.during());
        case.fail(case.finding(Code::ToolUnexpectedCall, message).of_check(CheckId::Calls));
    }

    /// Whether an offered tool is being run in place of a blocked call.
    fn is_redirect(&mut self, tool: &str) -> bool {
        let mut parts = self.open.iter_mut().flat_map(|open| &mut open.parts);
        self.offered.contains(tool) && parts.any(PartRecord::takes_redirect)
    }
}
