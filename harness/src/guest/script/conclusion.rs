//! What the laws make of a conversation once the agent has ended.

use super::player::Player;
use crate::contract::{EventKind, LawEvent, Status};

impl Player<'_, '_> {
    /// `is_finished` if every step was played.
    pub async fn conclude_laws(&mut self, is_finished: bool) {
        let Some(run) = self.agent_run().filter(|_| self.dialogue.laws.is_on()) else { return };
        let Some(status) = run.ended().await else { return };
        let (is_main, laws) = (self.is_main(), &mut self.dialogue.laws);
        let printed = self.script.agent.last_printed();
        let stop =
            laws.ending.stop_reason(&printed.errors).filter(|_| !is_finished || is_main && status != Status::Code(0));
        // Another conversation's answer is not the one to print, and its failure need not be the agent's.
        if is_main {
            for (law, violation) in laws.ending.judge(status, &printed) {
                laws.record_for_last_step(law, violation);
            }
        }
        stop.inspect(|at| self.event(EventKind::Law(LawEvent::Stopped { at: *at })));
    }
}
