//! The keys `without_mcp` and `silence`, which hold other keys that are merged into a scenario.

use super::node::{Entry, Kind, Node};
use super::source::Mistake;
use crate::contract::template::Scope;

/// Takes `without_mcp` out of a scenario, and lays it over the rest if the agent has no MCP.
pub fn apply_without_mcp(scenario: &mut Node) -> Result<(), Mistake> {
    let Some(Entry { value: mut overlay, at, .. }) = scenario.take("without_mcp") else { return Ok(()) };
    let has_mcp = scenario.get("agent").is_none_or(|agent| {
        let has = agent.items_of("has");
        agent.get("probe").is_none() || has.iter().any(|word| word.text() == Some("mcp"))
    });
    match overlay.kind {
        Kind::Map(_) if !has_mcp => {
            overlay.at = scenario.at.clone();
            scenario.merge(overlay);
        }
        Kind::Map(_) | Kind::Null => {}
        _ => return Err(at.mistake("`without_mcp` is a map of the keys that it changes")),
    }
    Ok(())
}

/// Lays the agent's other keys over its `silence`, or with `on_defaults` leaves that out.
pub fn apply_silence(scenario: &mut Node, vars: &Scope) -> Result<(), Mistake> {
    let Some(agent) = scenario.get_mut("agent") else { return Ok(()) };
    let on_defaults = match agent.get("on_defaults") {
        Some(switch) => (vars.render(switch.text().unwrap_or_default()).ok())
            .and_then(|text| text.to_lowercase().parse().ok())
            .ok_or_else(|| switch.at.mistake("`on_defaults` must come out as true or false"))?,
        None => false,
    };
    let Some(Entry { value: mut silenced, .. }) = agent.take("silence").filter(|_| !on_defaults) else { return Ok(()) };
    let network = silenced.take("network");
    silenced.merge(agent.clone());
    *agent = silenced;
    if let Some(network) = network {
        let own = scenario.take("network");
        [network].into_iter().chain(own).for_each(|entry| scenario.merge_entry(entry));
    }
    Ok(())
}
