//! Whether every conversation was played, and nothing else was asked of the model or the servers.

use std::collections::BTreeMap;

use super::case::{Case, Examiner, GaveUp};
use super::check_id::{CheckId, ConversationName};
use super::checks::Declared;
use super::progress::{self, Progress};
use crate::contract::{
    Code, ConversationId, ConversationOutline, EventKind, Finding, LawEvent, Note, NoteCode, Outline, PartId,
    RequestKind, ScriptFit, Status, StepKind,
};

#[derive(Default)]
pub struct Script {
    conversations: BTreeMap<ConversationId, Progress>,
    /// Of the agent's latest run.
    status: Option<Status>,
    is_stop_lawful: bool,
}

/// The conversation that an event is about, if that is all that it is about.
fn conversation_of(what: &EventKind) -> Option<ConversationId> {
    match what {
        EventKind::StepBegan(step)
        | EventKind::StepEnded(step)
        | EventKind::StepSkipped(step)
        | EventKind::StepUnreachable(step)
        | EventKind::TextImpossible(step) => Some(step.conversation),
        EventKind::ScriptAbandoned { conversation }
        | EventKind::TemplateFailed { conversation }
        | EventKind::ToolsOffered { conversation, .. } => Some(*conversation),
        EventKind::RequestArrived { conversation, .. } => *conversation,
        EventKind::ModelRequest { kind: RequestKind::Side | RequestKind::Probe, .. } => None,
        EventKind::ModelRequest { conversation, .. } => Some(conversation.unwrap_or_default()),
        _ => None,
    }
}

fn part_of(what: &EventKind) -> Option<PartId> {
    match what {
        EventKind::CallMade { part, .. }
        | EventKind::CallImpossible { part, .. }
        | EventKind::ApprovalAsked { part }
        | EventKind::ApprovalGiven { part }
        | EventKind::CallTurnedAway { part }
        | EventKind::CallWithheld { part }
        | EventKind::ServerAnswered { part, .. }
        | EventKind::CallWrote { part, .. }
        | EventKind::CallReturned { part, .. }
        | EventKind::ResultAmbiguous { part }
        | EventKind::Law(LawEvent::Merged { call: part })
        | EventKind::CallUnverified { part }
        | EventKind::AttachmentDropped { part, .. }
        | EventKind::Checked { part: Some(part), .. } => Some(*part),
        _ => None,
    }
}

impl Examiner for Script {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let others = outline.conversations.iter().map(|(name, own)| (Some(name.clone()), &own.steps));
        let all = [(None, &outline.steps)].into_iter().chain(others);
        let checks = all.flat_map(|(name, steps)| progress::declare(&ConversationName(name), steps));
        checks.chain([Declared::new(CheckId::Calls, None)]).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        if let Some(id) = part_of(what) {
            return match self.conversations.get_mut(&id.conversation).and_then(|progress| progress.part(id)) {
                Some(part) => part.observe(what, case),
                None => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no step")),
            };
        }
        if let Some(id) = conversation_of(what) {
            match self.conversations.get_mut(&id) {
                Some(progress) => progress.observe(what, case),
                None => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no conversation")),
            }
        }
        match what {
            EventKind::Start { .. } if case.seq == Some(0) => {
                let main = Progress::new(ConversationName(None), case.outline.steps.clone());
                self.conversations.insert(ConversationId::MAIN, main);
            }
            EventKind::ConversationOpened { conversation, name } => {
                let Some(ConversationOutline { steps, .. }) = case.outline.conversations.get(name) else { return };
                let mut progress = Progress::new(ConversationName(Some(name.clone())), steps.clone());
                progress.opened_during = self.conversations.get(&ConversationId::MAIN).and_then(Progress::open_step);
                self.conversations.insert(*conversation, progress);
                case.opened.insert(*conversation, name.clone());
            }
            EventKind::AnswerDelivered { request } => {
                self.conversations.values_mut().rev().any(|progress| progress.delivered(*request));
            }
            EventKind::ServerCalled { tool, fit } => self.server_called(tool, *fit, case),
            EventKind::AgentExited { status } => {
                self.status = Some(*status);
                let is_allowed = is_error(*status) && self.may_give_up();
                case.gave_up = is_allowed.then(|| self.giving_up(case));
            }
            EventKind::Law(LawEvent::Stopped { at })
                if case.outline.laws.iter().any(|law| at.is_allowed_by(*law))
                    && self
                        .status
                        .is_some_and(|status| is_error(status) || at.allows_success() && status == Status::Code(0)) =>
            {
                (case.gave_up, self.is_stop_lawful) = (Some(self.giving_up(case)), true);
            }
            EventKind::StepEnded(step)
                if case.step_outline(*step).is_some_and(|step| step.kind == StepKind::Restart) =>
            {
                case.gave_up = None;
                self.conversations.values_mut().for_each(Progress::forbid_giving_up);
            }
            EventKind::StepEnded(step) if step.conversation.is_main() => {
                let helpers = self.conversations.values_mut().filter(|own| own.opened_during == Some(step.step));
                helpers.for_each(|helper| helper.is_outlived = helper.may_give_up());
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        if case.is_drained {
            case.hold(CheckId::Calls);
        }
        if case.gave_up.is_some() && !self.is_stop_lawful {
            let message = "the agent gave up with an error status, as `may_give_up` allows";
            case.note(Note::new(NoteCode::AgentGaveUp, message));
        }
        let is_abandoned = self.conversations.values().any(|progress| progress.is_abandoned);
        self.conversations.into_values().for_each(|progress| progress.finish(case));
        for (name, outline) in unopened(case) {
            let own = ConversationName(Some(name.clone()));
            let is_its = |id: &CheckId| id.is_of_steps(&own, ..) || *id == CheckId::Script(own.clone());
            if outline.optional {
                case.checks.withdraw(is_its);
                continue;
            }
            case.checks.give_up_on(|check| is_its(&check.id));
            let is_explained = (case.cut_short || is_abandoned) && !case.result.failures.is_empty();
            if !is_explained && case.gave_up.is_none() {
                let finding = Finding::new(Code::StepNotReached, format!("no request opened the conversation {name}"));
                let help = "compare its `when` with the requests that --transcript keeps, or add `optional: true`";
                case.fail(finding.at(Some(&outline.at)).help(help).of_check(CheckId::Script(own)));
            }
        }
    }
}

/// A shell reports that a signal killed its child as 128 and the signal's number.
fn is_error(status: Status) -> bool {
    matches!(status, Status::Code(1..=128 | 160..))
}

fn unopened(case: &Case) -> Vec<(String, ConversationOutline)> {
    let declared = case.outline.conversations.clone().into_iter();
    declared.filter(|(name, _)| !case.opened.values().any(|opened| opened == name)).collect()
}

impl Script {
    /// An agent that has told the model of its helper's failure may still report it at the end, but not stop half-way.
    fn may_give_up(&self) -> bool {
        let is_half_way = self.conversations.get(&ConversationId::MAIN).is_some_and(Progress::has_steps_left);
        self.conversations.values().any(|own| own.may_give_up() && !(own.is_outlived && is_half_way))
    }

    fn giving_up(&self, case: &Case) -> GaveUp {
        let has_steps_left = self.conversations.values().any(Progress::has_steps_left)
            || unopened(case).iter().any(|(_, own)| !own.optional);
        if has_steps_left { GaveUp::WithStepsLeft } else { GaveUp::AtTheEnd }
    }

    fn server_called(&mut self, tool: &str, fit: ScriptFit, case: &mut Case) {
        let mut is_taken = |id: PartId| {
            let part = self.conversations.get_mut(&id.conversation).and_then(|progress| progress.part(id));
            part.is_some_and(|part| part.received(tool, case))
        };
        let problem = match fit {
            ScriptFit::Continued | ScriptFit::BeforeBreak | ScriptFit::Requested => return,
            ScriptFit::Call(id) if is_taken(id) => return,
            ScriptFit::Part(part) if is_taken(PartId { conversation: ConversationId::MAIN, step: None, part }) => {
                return;
            }
            ScriptFit::Unscripted if self.conversations.values_mut().any(|progress| progress.takes_redirect(tool)) => {
                let message = format!("the agent ran {tool} in place of the blocked tool{}", case.during());
                return case.note(case.finding(NoteCode::ToolRedirected, message));
            }
            ScriptFit::Broken => "from an answer that broke off before the call was complete",
            ScriptFit::OtherArguments => "with other arguments than the model gave",
            ScriptFit::Unscripted | ScriptFit::Call(_) | ScriptFit::Part(_) => "although the script made no such call",
        };
        let message = format!("the server received {tool} {problem}{}", case.during());
        case.fail(case.finding(Code::ToolUnexpectedCall, message).of_check(CheckId::Calls));
    }
}
