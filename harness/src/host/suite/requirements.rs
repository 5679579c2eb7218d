//! Finds a word in `requires` that would keep a scenario from ever being run.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::builtin::{self, Shelf};
use super::node::Node;

static OF_BUILT_IN_PROFILES: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| Shelf::Profiles.names().into_iter().flat_map(|name| features(&builtin::profile(name))).collect());

/// The words that an agent's keys let `requires` name.
fn features(agent: &Node) -> Vec<String> {
    let tools = agent.entries_of("tools").iter().map(|tool| tool.key.as_str());
    let declared = agent.items_of("has").iter().filter_map(Node::text);
    let derived = ["interactive", "resume"].into_iter().filter(|key| agent.get(key).is_some());
    let of_session = agent.get("interactive").and_then(|session| session.get("resume")).map(|_| "interactive.resume");
    tools.chain(declared).chain(derived).chain(of_session).map(str::to_owned).collect()
}

pub fn warn_of_unknown(scenario: &Node) {
    let mut known = OF_BUILT_IN_PROFILES.clone();
    known.extend(["mcp", "probe"].map(String::from));
    known.extend(scenario.get("agent").into_iter().flat_map(features));
    for item in scenario.items_of("requires") {
        if let Some(word) = item.text().filter(|word| !known.contains(*word)) {
            let message = format!("neither this agent nor a built-in profile has `{word}`, so the scenario is not run");
            item.at.mistake(message).suggest(word, &known).warn();
        }
    }
}
