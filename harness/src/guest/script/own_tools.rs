//! Follows the calls to the agent's own tools, and tells the refusals what else may have effects meanwhile.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::effects::{EffectWatch, Reach, Refusals};
use super::made_call::MadeCall;
use super::player::Player;
use crate::contract::layout::WORK;
use crate::contract::{Action, ApprovalAnswer, Call, EventKind, Matcher, Scenario, Side};
use crate::guest::process::launcher::Launch;
use crate::guest::record::recorder::Recorder;

/// Nothing, unless the scenario refuses a tool of the agent's own.
pub fn refusals(scenario: &Scenario, recorder: &Arc<Recorder>) -> Option<RefCell<Refusals>> {
    let lists = [&scenario.script].into_iter().chain(scenario.conversations.iter().map(|own| &own.script));
    let has_any = lists.flat_map(|list| &list.steps).any(|step| match &step.action {
        Action::Calls { calls, .. } => calls.iter().any(|call| call.is_forbidden() && call.server_tool().is_none()),
        _ => false,
    });
    has_any.then(|| RefCell::new(Refusals::new(recorder.clone())))
}

impl Player<'_, '_> {
    /// Before the model makes the call. Nothing for a server's tool.
    pub fn watch_effects(&self, part: usize, call: &Call, tool: &str, arguments: &Value) -> Option<Rc<EffectWatch>> {
        if call.server_tool().is_some() {
            if !call.is_forbidden() {
                self.allow(|| Rc::new(Reach::of_any_file()));
            }
            return None;
        }
        let reach = Rc::new(Reach::of(tool, arguments, &self.script.agent.launch));
        let watch = Rc::new(EffectWatch::start(reach.clone(), &self.script.programs.tracer));
        match self.script.refusals.as_ref().filter(|_| call.is_forbidden()) {
            Some(refusals) => refusals.borrow_mut().add(self.step.part(part), watch.clone(), call.approval.is_some()),
            None => self.allow(|| reach),
        }
        Some(watch)
    }

    /// Before the script's own `run` or `send`.
    pub fn allow_action(&self, action: &Action) {
        match action {
            Action::Run { command, .. } => self.allow(|| {
                let command = self.scope.render_command(command).unwrap_or_default();
                let environment = self.script.environment.clone();
                let launch = Launch { environment, folder: WORK.into(), ..Launch::default() };
                Rc::new(Reach::of("", &json!(command), &launch).files_only())
            }),
            Action::Send { .. } => self.allow(|| Rc::new(Reach::of_any_file())),
            _ => {}
        }
    }

    fn allow(&self, reach: impl FnOnce() -> Rc<Reach>) {
        if let Some(refusals) = &self.script.refusals {
            refusals.borrow_mut().allow(self.step.conversation, reach());
        }
    }

    /// Once the conversation's calls have returned, or its action is over.
    pub fn end_allowances(&self) {
        if let Some(refusals) = &self.script.refusals {
            refusals.borrow_mut().end_allowances(self.step.conversation);
        }
    }

    /// Just before the user answers.
    pub fn check_before_answer(&self, made: &MadeCall, answer: ApprovalAnswer) {
        let Some(watch) = &made.effect_watch else { return };
        if answer != ApprovalAnswer::Yes {
            self.script.refusals.iter().for_each(|refusals| refusals.borrow().count_reads(watch));
        } else if let Some(sign) = watch.sign(&[], &[]) {
            self.record_match(made.part, Matcher::Refused, Side::Output, Some(sign));
        }
    }

    /// Once the call has returned. A refusal can still be broken later.
    pub fn check_effects(&self, MadeCall { part, call, effect_watch, .. }: &MadeCall) {
        let Some(watch) = effect_watch else { return };
        let is_verified = match self.script.refusals.as_ref().filter(|_| call.is_forbidden()) {
            Some(refusals) if !refusals.borrow_mut().call_returned(self.step.part(*part)) => return,
            Some(_) => {
                self.record_match(*part, Matcher::Refused, Side::Output, None);
                watch.reach.is_sure_to_show
            }
            None => {
                let text = &call.result.text;
                let is_checked = !text.contains.is_empty() || text.matches.is_some();
                is_checked || self.script.scenario.outside.watches_files() || watch.sign(&[], &[]).is_some()
            }
        };
        if !is_verified {
            self.event(EventKind::CallUnverified { part: self.step.part(*part) });
        }
    }
}
