//! What a played scenario showed: how far the agent got, and its symptoms.

use std::collections::HashMap;

use anyhow::Result;

use super::symptom::{Symptom, drop_consequences, symptom_of};
use crate::contract::{Event, EventKind, LawEvent, ScenarioResult, StopReason};
use crate::host::hunt;

#[derive(Default)]
pub struct Observation {
    pub symptoms: Vec<Symptom>,
    /// The last step that began, and the last that ended.
    pub began: usize,
    pub ended: usize,
    pub lawful_stop: Option<StopReason>,
    /// The most tools in one request that could be traced to no server.
    pub own_tools: usize,
    /// The budget or an interruption ended it, so it shows nothing.
    pub is_cut_off: bool,
    /// Nothing failed, but not every check was seen to hold.
    pub is_undecided: bool,
}

pub fn observe(result: &ScenarioResult, events: impl Iterator<Item = Result<Event>>) -> Result<Observation> {
    let (mut seen, mut causes, mut has_agent_ended) = (Observation::default(), HashMap::new(), false);
    for event in events {
        let Event { seq, what, .. } = event?;
        seen.is_cut_off |= hunt::cuts_off(&what);
        match &what {
            EventKind::StepBegan(step) if step.conversation.is_main() => seen.began = step.step,
            EventKind::StepEnded(step) if step.conversation.is_main() => seen.ended = step.step,
            EventKind::Law(LawEvent::Stopped { at }) => seen.lawful_stop = Some(*at),
            EventKind::ToolsOffered { tools, .. } => {
                seen.own_tools = seen.own_tools.max(tools.iter().filter(|tool| tool.server_tool.is_none()).count())
            }
            _ => {}
        }
        if result.failures.iter().any(|failure| failure.event == Some(seq)) {
            causes.insert(seq, (what.clone(), if has_agent_ended { 0 } else { seen.began }));
        }
        has_agent_ended |= matches!(what, EventKind::AgentExited { .. });
    }
    for failure in &result.failures {
        let cause = failure.event.and_then(|seq| causes.get(&seq));
        let during = cause.map_or(seen.began, |(_, step)| *step);
        seen.symptoms.extend(symptom_of(failure, cause.map(|(what, _)| what), during));
    }
    drop_consequences(&mut seen.symptoms);
    seen.is_undecided = seen.symptoms.is_empty() && !result.failures.is_empty();
    Ok(seen)
}
