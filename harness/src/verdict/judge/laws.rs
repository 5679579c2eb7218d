//! `expect.faithful`. The guest looks at content; what the steps' own events show is judged here.

use super::case::{Case, Examiner};
use super::check_id::{CheckId, ConversationName};
use super::checks::{Declared, Needs};
use crate::contract::{Code, EventKind, Finding, Law, LawEvent, Note, NoteCode, Outline, ScriptFit};

#[derive(Default)]
pub struct Laws {
    /// The events in which a server got a call from a broken answer.
    broken_calls: Vec<u64>,
    has_agent_ended: bool,
}

fn fail(law: Law, finding: Finding, case: &mut Case) {
    if case.outline.laws.contains(&law) {
        case.fail(finding.of_check(CheckId::Faithful(law)));
    }
}

impl Examiner for Laws {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let declare = |law: &Law| Declared::new(CheckId::Faithful(*law), outline.locations.get("faithful"));
        outline.laws.iter().map(|law| declare(law).needing(Needs::WholeRun)).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::Law(LawEvent::Kept { law }) => case.hold(CheckId::Faithful(*law)),
            EventKind::Law(LawEvent::Violated { how, step, tool }) => {
                let name = |id| ConversationName(case.opened.get(&id).cloned());
                let of_step = step.map(|step| format!(", at {}", name(step.conversation).step_in_words(step.step)));
                let of_step = of_step.or(tool.as_ref().map(|tool| format!(": {tool}")));
                let at = step.and_then(|step| case.step_outline(step)).map(|step| &step.at);
                let finding =
                    Finding::new(Code::Expectation, format!("{}{}", how.in_words(), of_step.unwrap_or_default()));
                fail(how.law(), finding.at(at.or(case.outline.locations.get("faithful"))), case);
            }
            EventKind::Law(LawEvent::Merged { .. }) => {
                case.note(case.finding(NoteCode::LawAllows, "the agent ran only one of two calls that are alike"));
            }
            EventKind::Law(LawEvent::ErrorTextLost { .. }) => {
                case.note(case.finding(NoteCode::LawAllows, "the text of a JSON-RPC error did not reach the model"));
            }
            EventKind::Law(LawEvent::Dispatched) if case.outline.laws.contains(&Law::Schema) => {
                case.checks.waive(|check| check.id == CheckId::Faithful(Law::Schema));
                case.note(Note::new(
                    NoteCode::LawAllows,
                    "the agent runs tools through one of its own, so their schemas were not seen",
                ));
            }
            EventKind::Law(LawEvent::Stopped { at }) if case.gave_up.is_some() => {
                case.note(Note::new(NoteCode::LawAllows, format!("the agent stopped at {}", at.in_words())));
            }
            EventKind::ServerCalled { fit: ScriptFit::Call(_), .. } => case.hold(CheckId::Faithful(Law::Arguments)),
            EventKind::ServerCalled { fit: ScriptFit::Broken, .. } => self.broken_calls.extend(case.seq),
            EventKind::AgentExited { .. } => self.has_agent_ended = true,
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        let first =
            |case: &Case, fits: &dyn Fn(&Finding) -> bool| case.result.failures.iter().find(|own| fits(own)).cloned();
        let is_of_broken_call =
            |failure: &Finding| failure.event.is_some_and(|event| self.broken_calls.contains(&event));
        if let Some(cause) = first(case, &is_of_broken_call) {
            fail(Law::Whole, Finding { message: "the agent ran a call that was cut".to_owned(), ..cause }, case);
        }
        // A call that the agent's end kept from its server has no event.
        let is_of_arguments = |failure: &Finding| {
            let is_misfit = matches!(failure.code, Code::ToolUnexpectedCall | Code::ToolNotCalled);
            is_misfit && failure.event.is_some() && !is_of_broken_call(failure)
        };
        if let Some(cause) = first(case, &is_of_arguments) {
            let message = "a call reached its server changed, twice or never".to_owned();
            fail(Law::Arguments, Finding { message, ..cause }, case);
        }
        // Where the agent's own request was refused, or it took a failure for a success, that is the news.
        let whole = Some(CheckId::Faithful(Law::Whole).to_string());
        let is_explained =
            first(case, &|failure| failure.code == Code::ModelInvalidRequest || failure.check == whole).is_some();
        let is_end = |failure: &Finding| matches!(failure.code, Code::StepNotReached | Code::AgentExit);
        match first(case, &is_end) {
            Some(cause) if !is_explained => {
                let message = format!("something legal ended the agent's run{}", case.during());
                fail(Law::Survives, Finding { event: cause.event, ..case.finding(cause.code, message) }, case);
            }
            None if self.has_agent_ended && !case.cut_short => case.hold(CheckId::Faithful(Law::Survives)),
            _ => {}
        }
        if !case.result.failures.is_empty() {
            case.checks.give_up_on(|check| matches!(check.id, CheckId::Faithful(_)));
        }
    }
}
