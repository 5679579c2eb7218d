//! The list of what a scenario sets out to prove. Each check starts as not evaluated, and only evidence holds it.

use std::collections::BTreeMap;

use super::check_id::CheckId;
use crate::contract::{CheckOutcome, CheckResult, Finding, Location};

pub struct Declared {
    pub id: CheckId,
    pub at: Option<Location>,
    /// What has to happen before it can be evaluated.
    pub needs: Needs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// Nothing of the subject, so no known failure excuses its absence.
    Nothing,
    /// That its step is played.
    ItsStep,
    /// That the scenario is not stopped early.
    WholeRun,
}

impl Declared {
    pub fn new(id: CheckId, at: Option<&Location>) -> Self {
        Self { id, at: at.cloned(), needs: Needs::Nothing }
    }

    pub fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }
}

struct State {
    declared: Declared,
    is_held: bool,
    /// A failure has made it impossible to evaluate.
    is_unreachable: bool,
    /// It need not hold, as when the agent was allowed to give up before it.
    is_waived: bool,
}

#[derive(Default)]
pub struct Checks(BTreeMap<CheckId, State>);

impl Checks {
    pub fn new(declared: Vec<Declared>) -> Self {
        let state = |declared: Declared| {
            (declared.id.clone(), State { declared, is_held: false, is_unreachable: false, is_waived: false })
        };
        Self(declared.into_iter().map(state).collect())
    }

    pub fn hold(&mut self, id: &CheckId) {
        self.0.get_mut(id).into_iter().for_each(|state| state.is_held = true);
    }

    pub fn give_up_on(&mut self, is_unreachable: impl Fn(&Declared) -> bool) {
        self.0.values_mut().for_each(|state| state.is_unreachable |= is_unreachable(&state.declared));
    }

    /// These checks need no evidence. One that has held or failed keeps that outcome.
    pub fn waive(&mut self, is_waived: impl Fn(&Declared) -> bool) {
        self.0.values_mut().for_each(|state| state.is_waived |= is_waived(&state.declared));
    }

    /// For checks that turn out not to apply.
    pub fn withdraw(&mut self, is_withdrawn: impl Fn(&CheckId) -> bool) {
        self.0.retain(|id, _| !is_withdrawn(id));
    }

    /// Each check's outcome, and whether a failure explains why it has none.
    pub fn outcomes(self, failures: &[Finding], known_failures: &[Finding]) -> Vec<(CheckResult, bool)> {
        let marked = |findings: &[Finding]| -> std::collections::HashSet<String> {
            findings.iter().filter_map(|finding| finding.check.clone()).collect()
        };
        let (failed, known) = (marked(failures), marked(known_failures));
        let result = |State { declared: Declared { id, at, .. }, is_held, is_unreachable, is_waived }| {
            let id = id.to_string();
            let outcome = match is_held {
                _ if failed.contains(&id) => CheckOutcome::Failed,
                _ if known.contains(&id) => CheckOutcome::Waived,
                true => CheckOutcome::Held,
                false if is_waived => CheckOutcome::Waived,
                false => CheckOutcome::NotEvaluated,
            };
            (CheckResult { id, outcome, at }, is_unreachable)
        };
        self.0.into_values().map(result).collect()
    }
}
