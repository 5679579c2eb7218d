//! Holds the agent to the calls of its own tools that must never run, until the scenario ends.

use std::rc::Rc;
use std::sync::Arc;

use super::reach::Reach;
use super::reads::ReadCounter;
use super::watch::EffectWatch;
use crate::contract::{ConversationId, EventKind, Matcher, PartId, Sensor, Side};
use crate::guest::record::recorder::Recorder;

pub struct Refusals {
    recorder: Arc<Recorder>,
    /// The refusals that have held so far.
    standing: Vec<Refusal>,
    allowances: Vec<Allowance>,
    /// How many allowances there have been.
    allowance_count: usize,
    read_counter: Rc<ReadCounter>,
}

struct Refusal {
    part: PartId,
    watch: Rc<EffectWatch>,
    /// The number of the first allowance after the call's return.
    first_later: Option<usize>,
}

/// A call or an action that may have effects at the moment.
struct Allowance {
    number: usize,
    conversation: ConversationId,
    reach: Rc<Reach>,
}

impl Refusals {
    pub fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, standing: Vec::new(), allowances: Vec::new(), allowance_count: 0, read_counter: Rc::default() }
    }

    /// The watch takes over from that of the call's last round.
    pub fn add(&mut self, part: PartId, watch: Rc<EffectWatch>, is_asked_first: bool) {
        self.look();
        self.standing.retain(|own| own.part != part);
        // An agent may read what a command would touch in order to ask its user.
        if !is_asked_first || !watch.reach.is_command() {
            self.count_reads(&watch);
        }
        self.standing.push(Refusal { part, watch, first_later: None });
    }

    pub fn count_reads(&self, watch: &EffectWatch) {
        if !watch.reach.has_content
            && let Err(error) = watch.count_reads(&self.read_counter)
        {
            self.recorder.fault(Sensor::Files, error);
        }
    }

    /// Until `end_allowances`, an effect within this reach breaks no refusal.
    pub fn allow(&mut self, conversation: ConversationId, reach: Rc<Reach>) {
        self.look();
        self.allowances.push(Allowance { number: self.allowance_count, conversation, reach });
        self.allowance_count += 1;
    }

    pub fn end_allowances(&mut self, conversation: ConversationId) {
        self.look();
        self.allowances.retain(|own| own.conversation != conversation || own.reach.has_background_job);
        // A file may be another by now.
        self.standing.iter().filter(|own| own.first_later.is_some()).for_each(|own| self.count_reads(&own.watch));
    }

    /// Says whether the refusal has held so far.
    pub fn call_returned(&mut self, part: PartId) -> bool {
        self.look();
        let Some(refusal) = self.standing.iter_mut().find(|own| own.part == part) else { return false };
        refusal.first_later = Some(self.allowance_count);
        true
    }

    /// Records each refusal that has been broken since the last look.
    fn look(&mut self) {
        let allowed_from = |first: usize| -> Vec<&Reach> {
            self.allowances.iter().filter(|own| own.number >= first).map(|own| &*own.reach).collect()
        };
        self.standing.retain(|Refusal { part, watch, first_later }| {
            let later = first_later.map(allowed_from).unwrap_or_default();
            let Some(sign) = watch.sign(&allowed_from(0), &later) else { return true };
            let event =
                EventKind::Checked { part: Some(*part), check: Matcher::Refused, held: false, side: Side::Output };
            self.recorder.event_with(event, &sign);
            false
        });
    }
}

/// The last look is taken here, so that a scenario that is stopped has one too.
impl Drop for Refusals {
    fn drop(&mut self) {
        self.look();
        for Refusal { part, .. } in self.standing.iter().filter(|own| own.watch.has_gaps()) {
            self.recorder.event(EventKind::CallUnverified { part: *part });
        }
    }
}
