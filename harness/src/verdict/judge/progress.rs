//! How far one conversation has come through its steps.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::call::PartRecord;
use super::case::Case;
use super::check_id::{CheckId, ConversationName, StepCheck};
use super::checks::{Declared, Needs};
use super::rules::Rule;
use crate::contract::{Code, EventKind, Finding, PartId, RequestId, RequestKind, StepId, StepKind, StepOutline};

/// An agent may have this many requests of one conversation under way.
const MAX_UNDELIVERED: usize = 256;

fn played_id(conversation: &ConversationName, step: usize) -> CheckId {
    CheckId::Step { conversation: conversation.clone(), step, place: None, check: StepCheck::Played }
}

pub fn declare(name: &ConversationName, steps: &[StepOutline]) -> Vec<Declared> {
    let of_step = |(step, number): (&StepOutline, usize)| {
        let own: Vec<_> = PartRecord::of_step(name, number, step).iter().flat_map(PartRecord::declare).collect();
        let played = Declared::new(played_id(name, number), Some(&step.at)).needing(Needs::ItsStep);
        if own.is_empty() { vec![played] } else { own }
    };
    let whole = Declared::new(CheckId::Script(name.clone()), None).needing(Needs::WholeRun);
    steps.iter().zip(1..).flat_map(of_step).chain((!steps.is_empty()).then_some(whole)).collect()
}

pub struct Progress {
    name: ConversationName,
    steps: Vec<StepOutline>,
    /// The steps that have begun, by number. A call's effect can show after its step.
    begun: HashMap<usize, StepRecord>,
    /// How many steps have ended or been skipped.
    steps_done: usize,
    /// Whether the one after those has begun.
    is_open: bool,
    /// The step that began last.
    latest: Option<usize>,
    pub is_abandoned: bool,
    /// The last step that answered the model or should have, as its checks' ids begin.
    last_answer: String,
    /// The server tools that the agent offers now.
    offered: BTreeSet<String>,
    /// The latest answers, each with its step, until they have reached the agent.
    undelivered: VecDeque<(RequestId, Option<usize>)>,
    last_answered: Option<RequestId>,
    /// The latest answer was a fault, or a full context, at which the agent may give up.
    may_give_up_at_answer: bool,
    /// A `fault` with only `delay` has `may_give_up`.
    may_give_up_waiting: bool,
    /// The step of the main conversation that was under way when this one was opened.
    pub opened_during: Option<usize>,
    /// The agent has gone on from that step, after a fault of this conversation's.
    pub is_outlived: bool,
    /// The latest request was too long.
    is_context_full: bool,
}

#[derive(Default)]
struct StepRecord {
    parts: Vec<PartRecord>,
    /// The requests that it answered, and how many of those answers the agent was still waiting for.
    answered: u64,
    delivered: u64,
    /// The event of its last answer.
    answered_at: Option<u64>,
    has_ended: bool,
}

impl Progress {
    pub fn new(name: ConversationName, steps: Vec<StepOutline>) -> Self {
        Self {
            name,
            steps,
            begun: HashMap::new(),
            steps_done: 0,
            is_open: false,
            latest: None,
            is_abandoned: false,
            last_answer: String::new(),
            offered: BTreeSet::new(),
            undelivered: VecDeque::new(),
            last_answered: None,
            may_give_up_at_answer: false,
            may_give_up_waiting: false,
            opened_during: None,
            is_outlived: false,
            is_context_full: false,
        }
    }

    pub fn open_step(&self) -> Option<usize> {
        self.is_open.then_some(self.steps_done + 1)
    }

    fn outline(&self, number: usize) -> Option<&StepOutline> {
        self.steps.get(number.checked_sub(1)?)
    }

    pub fn part(&mut self, id: PartId) -> Option<&mut PartRecord> {
        let step = id.step.or(self.open_step())?;
        self.begun.get_mut(&step)?.parts.get_mut(id.part)
    }

    /// A finding about the step that began last.
    fn finding(&self, code: Code, message: impl Into<String>) -> Finding {
        Finding::new(code, message).at(self.latest.and_then(|number| self.outline(number)).map(|step| &step.at))
    }

    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::StepBegan(StepId { step, .. }) => self.begin_step(*step, case),
            EventKind::StepEnded(_) => self.end_step(case),
            EventKind::StepSkipped(StepId { step, .. }) | EventKind::StepUnreachable(StepId { step, .. }) => {
                self.skip_step(*step, case)
            }
            EventKind::TextImpossible(StepId { step, .. }) => {
                let step_in_words = self.name.step_in_words(*step);
                let message = format!(
                    "the request's `tool_choice` demands a call, so no model could give the text of {step_in_words}"
                );
                let help =
                    "if the agent takes its answer through a tool, use `say: { json: … }` or `agent.final_answer`";
                case.fail(self.finding(Code::Expectation, message).help(help).of_check(played_id(&self.name, *step)));
            }
            EventKind::ScriptAbandoned { .. } => self.is_abandoned = true,
            EventKind::TemplateFailed { .. } => {
                let during = self.latest.map(|step| format!(" during {}", self.name.step_in_words(step)));
                let message = format!("a template could not be rendered{}", during.unwrap_or_default());
                let finding = self.finding(Code::Expectation, message);
                if case.follows(Rule::TemplateFailureGoesOn) { case.fail(finding) } else { case.stop(finding) }
            }
            // A side request's tools are all indirect, and do not replace the conversation's.
            EventKind::ToolsOffered { tools, .. } if tools.is_empty() || tools.iter().any(|tool| !tool.indirect) => {
                self.offered = tools.iter().filter_map(|tool| tool.server_tool.clone()).collect()
            }
            // An agent that asks again has not given up.
            EventKind::RequestArrived { .. } => self.may_give_up_at_answer = false,
            EventKind::ModelRequest { request, step, kind, status, .. } => {
                self.answered(*request, *step, *kind, *status, case)
            }
            _ => {}
        }
    }

    fn answered(
        &mut self,
        request: Option<RequestId>,
        step: Option<usize>,
        kind: RequestKind,
        status: u16,
        case: &mut Case,
    ) {
        self.may_give_up_at_answer = match kind {
            RequestKind::Overflow => case.outline.may_give_up_at_full_context,
            _ => step.and_then(|step| self.outline(step)).is_some_and(|step| step.may_give_up),
        };
        (self.last_answered, self.is_outlived) = (request, false);
        self.is_context_full = kind == RequestKind::Overflow;
        self.undelivered.truncate(MAX_UNDELIVERED);
        request.inspect(|request| self.undelivered.push_front((*request, step)));
        match kind {
            RequestKind::Script | RequestKind::Retry => {
                // Formats 1 and 2 name no request and no step, and take every answer for delivered.
                let step = if request.is_some() { step } else { self.open_step() };
                if let Some(record) = step.and_then(|step| self.begun.get_mut(&step)) {
                    record.answered += 1;
                    record.answered_at = case.seq;
                    record.delivered += u64::from(request.is_none());
                }
            }
            RequestKind::Unscripted if case.cut_short && case.follows(Rule::StopExplainsLateRequest) => {}
            RequestKind::Unscripted => self.unscripted(status, case),
            RequestKind::Reopening => {
                let name = self.name.0.as_deref().unwrap_or_default();
                let finding =
                    self.finding(Code::ModelUnscripted, format!("a second request opened the conversation {name}"));
                let help = "if the agent is right to do that, add `repeat: true` to the conversation";
                case.fail(finding.help(help).of_check(CheckId::Script(self.name.clone())));
            }
            RequestKind::Side | RequestKind::Probe | RequestKind::Invalid | RequestKind::Overflow => {}
        }
    }

    /// Says whether the request was this conversation's.
    pub fn delivered(&mut self, request: RequestId) -> bool {
        let place = self.undelivered.iter().position(|(own, _)| *own == request);
        let Some((_, step)) = place.and_then(|place| self.undelivered.remove(place)) else { return false };
        step.and_then(|step| self.begun.get_mut(&step)).into_iter().for_each(|record| record.delivered += 1);
        true
    }

    /// The last answer and its step, if it has not reached the agent.
    fn awaited(&self) -> Option<&(RequestId, Option<usize>)> {
        self.undelivered.front().filter(|(request, _)| Some(*request) == self.last_answered)
    }

    pub fn may_give_up(&self) -> bool {
        self.may_give_up_at_answer || self.may_give_up_waiting && self.awaited().is_some()
    }

    pub fn forbid_giving_up(&mut self) {
        (self.may_give_up_at_answer, self.last_answered) = (false, None);
    }

    /// A `fault` step that is under way does not count, as it has no effect to wait for.
    pub fn has_steps_left(&self) -> bool {
        let is_at_fault =
            self.open_step().and_then(|step| self.outline(step)).is_some_and(|step| step.kind == StepKind::Fault);
        self.steps_done + usize::from(is_at_fault) < self.steps.len()
            || self.awaited().is_some_and(|(_, step)| step.is_some())
    }

    fn begin_step(&mut self, number: usize, case: &mut Case) {
        let outline = self.steps.get(self.steps_done).filter(|_| number == self.steps_done + 1);
        self.is_open = outline.is_some();
        if let Some(step) = outline {
            let parts = PartRecord::of_step(&self.name, number, step);
            self.begun.insert(number, StepRecord { parts, ..StepRecord::default() });
            if step.kind == StepKind::Delay {
                self.may_give_up_waiting = step.may_give_up;
            }
            if step.kind.answers_model() {
                self.last_answer = format!("{}step.{number}.", self.name);
            }
        }
        self.latest = Some(number);
        if self.name.0.is_none() {
            case.step = Some(number);
        }
    }

    fn end_step(&mut self, case: &mut Case) {
        let Some(record) = self.open_step().and_then(|number| self.begun.get_mut(&number)) else {
            return case.fail(Finding::new(Code::HarnessSensor, "a step ended that had not begun"));
        };
        record.parts.iter().for_each(|part| part.end(self.steps[self.steps_done].rounds, case));
        record.has_ended = true;
        (self.steps_done, self.is_open) = (self.steps_done + 1, false);
    }

    fn skip_step(&mut self, number: usize, case: &mut Case) {
        if number != self.steps_done + 1 || case.result.failures.is_empty() {
            return case.fail(Finding::new(Code::HarnessSensor, "a step was skipped for no reason"));
        }
        if !self.is_open && self.outline(number).is_some_and(|step| step.kind.answers_model()) {
            // Whatever failure took its values away stands for it.
            self.last_answer = format!("{}step.", self.name);
        }
        (self.steps_done, self.is_open) = (number, false);
        case.checks.give_up_on(|check| check.id.is_of_steps(&self.name, number..=number));
    }

    /// A plain answer after a last step that has failed is part of that failure.
    fn unscripted(&self, status: u16, case: &mut Case) {
        let is_of_last_answer =
            |failure: &Finding| failure.check.as_ref().is_some_and(|id| id.starts_with(&self.last_answer));
        if status != 200 || !case.result.failures.iter().any(is_of_last_answer) {
            let end = self.name.0.as_ref().map_or("the script's end".to_owned(), |name| format!("the end of {name}"));
            let finding = self.finding(Code::ModelUnscripted, format!("the agent asked the model again after {end}"));
            let help = "if the agent is right to ask, add a step such as `say`";
            case.fail(finding.help(help).of_check(CheckId::Script(self.name.clone())));
        }
    }

    /// Whether an offered tool is being run in place of a blocked call.
    pub fn takes_redirect(&mut self, tool: &str) -> bool {
        let open = self.open_step().and_then(|step| self.begun.get_mut(&step));
        self.offered.contains(tool) && open.into_iter().flat_map(|step| &mut step.parts).any(PartRecord::takes_redirect)
    }

    /// Only at the end is it known whether an answer reached the agent.
    fn judge_played(&self, step: &StepOutline, number: usize, case: &mut Case) {
        let Some(record) = self.begun.get(&number).filter(|record| record.has_ended) else { return };
        let (id, rounds) = (played_id(&self.name, number), step.rounds.unwrap_or(1));
        let is_played = match step.kind {
            StepKind::Say => record.delivered >= rounds,
            StepKind::Signal => true,
            kind => !kind.answers_model() || record.answered >= rounds,
        };
        if is_played {
            case.hold(id);
        } else if step.kind == StepKind::Say && record.answered >= rounds {
            case.checks.give_up_on(|check| check.id == id);
            if !case.has_stopped_early() {
                let message =
                    format!("the agent hung up before the answer of {} came", self.name.step_in_words(number));
                let help = "if it may give up on a late answer, add `may_give_up: true` to the fault that delays it";
                let finding = Finding::new(Code::StepNotReached, message).at(Some(&step.at)).help(help).of_check(id);
                case.fail(Finding { event: record.answered_at, ..finding });
            }
        }
    }

    pub fn finish(self, case: &mut Case) {
        self.steps.iter().zip(1..).for_each(|(step, number)| self.judge_played(step, number, case));
        let (whole, next) = (CheckId::Script(self.name.clone()), self.steps_done + 1);
        let Some(step) = self.outline(next) else { return case.hold(whole) };
        case.checks.give_up_on(|check| check.id.is_of_steps(&self.name, next..));
        if case.gave_up.is_some() {
            return case.checks.waive(|check| check.id.is_of_steps(&self.name, next..) || check.id == whole);
        }
        if (case.cut_short || self.is_abandoned) && !case.result.failures.is_empty() {
            return;
        }
        let open = self.open_step().and_then(|step| self.begun.get(&step));
        open.iter().flat_map(|step| &step.parts).for_each(|part| part.require_question_and_call(case));
        let message = format!("the agent ended before {} ({}) was done", self.name.step_in_words(next), step.kind);
        let mut finding = Finding::new(Code::StepNotReached, message).at(Some(&step.at)).of_check(whole);
        if self.is_context_full {
            finding = finding.help(
                "its context was full; raise `provider.context_window`, or allow this with `provider.may_give_up`",
            );
        }
        case.fail(finding);
    }
}
