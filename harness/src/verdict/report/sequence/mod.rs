//! A scenario as a sequence of messages between the model, the agent, its servers and outside hosts.

mod narrator;

use anyhow::Result;
use serde::Serialize;

use self::narrator::{Line, Narrator};
use crate::contract::{Event, ScenarioResult};

const MAX_ROWS: usize = 400;

#[derive(Default, Serialize)]
pub struct Sequence {
    rows: Vec<Row>,
    /// Rows past the limit, which is higher for failures and hosts.
    left_out: u64,
    /// Whether the subject's clock ever left the real one.
    has_jumps: bool,
}

#[derive(Serialize)]
struct Row {
    /// In seconds, on the subject's clock. What was missing at the end has none.
    time: Option<String>,
    #[serde(flatten)]
    line: Option<Line>,
    failures: Vec<String>,
}

pub fn of(scenario: &ScenarioResult, events: impl Iterator<Item = Result<Event>>) -> Result<Sequence> {
    let failures_at = |event: Option<u64>| -> Vec<String> {
        let new = scenario.failures.iter().map(|failure| (failure, ""));
        let known = scenario.known_failures.iter().map(|failure| (failure, " (known)"));
        let there = new.chain(known).filter(|(failure, _)| failure.event == event);
        there.map(|(failure, mark)| format!("{}{mark}", failure.message)).collect()
    };
    let mut sequence = Sequence::default();
    let mut narrator = Narrator::default();
    for event in events {
        let event = event?;
        sequence.has_jumps |= event.subject_ms.is_some();
        let failures = failures_at(Some(event.seq));
        let line = narrator.tell(event.what);
        let is_urgent = !failures.is_empty() || line.as_ref().is_some_and(Line::goes_to_a_host);
        if line.is_none() && !is_urgent {
            continue;
        }
        if sequence.rows.len() < if is_urgent { 2 * MAX_ROWS } else { MAX_ROWS } {
            let time = format!("{:.2}", event.subject_ms.unwrap_or(event.ms) as f64 / 1000.0);
            sequence.rows.push(Row { time: Some(time), line, failures });
        } else {
            sequence.left_out += 1;
        }
    }
    let failures = failures_at(None);
    if !failures.is_empty() {
        sequence.rows.push(Row { time: None, line: None, failures });
    }
    Ok(sequence)
}
