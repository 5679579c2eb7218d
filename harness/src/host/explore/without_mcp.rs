//! Fits the catalogue to an agent with no MCP. An entry that needs only some call gets one to the agent's probe.

use serde_json::{Map, Value, json};

use super::catalogue::{Catalogue, Entry, USUAL_SERVER};
use super::steps::{calls, items};
use crate::contract::Agent;

/// The keys of a call that say something about the model alone.
const KEPT: [&str; 4] = ["text", "reasoning", "raw_args", "repeat"];

pub fn fit(catalogue: &mut Catalogue, agent: &Agent) {
    let Some(probe) = agent.probe.as_ref().filter(|_| !agent.has_mcp) else { return };
    catalogue.0[Catalogue::PLAIN].scenario.shift_remove("servers");
    for entry in &mut catalogue.0 {
        entry.is_unsupported = !can_use_probe(entry, probe.args.0.len());
        entry.calls_probe = !entry.is_unsupported;
        if entry.calls_probe {
            entry.scenario["steps"] = entry.steps().iter().map(with_probe).collect();
        }
    }
}

fn can_use_probe(entry: &Entry, arguments: usize) -> bool {
    let is_any_call = |call: &Value| {
        let is_usual = call["tool"]
            .as_str()
            .and_then(|tool| tool.split_once('.'))
            .is_none_or(|(server, _)| server == USUAL_SERVER);
        let mut keys = call.as_object().into_iter().flat_map(Map::keys);
        is_usual && keys.all(|key| KEPT.contains(&key.as_str()) || key == "tool" || key == "args")
    };
    // Otherwise the oddity would not be sent, and the entry would pass for nothing.
    let fits_arguments = |step: &Value| match step["fault"]["at"].as_str() {
        Some("value") => arguments > 0,
        Some("member") => arguments > 1,
        _ => arguments == 0 || !items(&step["quirks"]).contains(&json!("empty-arguments")),
    };
    let is_possible = |step: &Value| calls(step).iter().all(is_any_call) && fits_arguments(step);
    !entry.needs_mcp && entry.servers().next().is_none() && entry.steps().iter().all(is_possible)
}

fn with_probe(step: &Value) -> Value {
    let to_probe = |call: &Value| {
        if call["tool"].as_str().is_some_and(|tool| !tool.contains('.')) {
            return call.clone();
        }
        let kept = KEPT.into_iter().filter_map(|key| Some((key, call.get(key)?.clone())));
        Value::from_iter([("tool", json!("probe"))].into_iter().chain(kept))
    };
    let mut changed = step.clone();
    match step.get("call") {
        Some(call) => changed["call"] = to_probe(call),
        None if step.get("parallel").is_some() => changed["parallel"] = calls(step).iter().map(to_probe).collect(),
        None => {}
    }
    changed
}
