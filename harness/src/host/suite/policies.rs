//! Lays the policies that a scenario names over its agent.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::builtin::{self, Shelf};
use super::node::{Kind, Node};
use super::source::Mistake;

static OF_BUILT_IN_PROFILES: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| Shelf::Profiles.names().into_iter().flat_map(|name| names(&builtin::profile(name))).collect());

fn names(agent: &Node) -> Vec<String> {
    agent.entries_of("policies").iter().map(|policy| policy.key.clone()).collect()
}

/// Leaves only the policies that were applied, and those empty, so that nothing reads the templates of the others.
pub fn apply(scenario: &mut Node) -> Result<(), Mistake> {
    let wanted = scenario.items_of("policy").to_vec();
    let Some(agent) = scenario.get_mut("agent") else { return Ok(()) };
    let mut known = OF_BUILT_IN_PROFILES.clone();
    known.extend(names(agent));
    for item in &wanted {
        if let Some(name) = item.text().filter(|name| !known.contains(*name)) {
            let message = format!("neither this agent nor a built-in profile has the policy `{name}`");
            item.at.mistake(format!("{message}, so the scenario is not run")).suggest(name, &known).warn();
        }
    }
    let Some(mut policies) = agent.take("policies") else { return Ok(()) };
    let mut applied = Node::empty_map(&policies.at);
    for name in wanted.iter().filter_map(Node::text) {
        let Some(mut policy) = policies.value.take(name).filter(|own| !matches!(own.value.kind, Kind::Null)) else {
            continue;
        };
        check(&policy.value)?;
        agent.merge(std::mem::replace(&mut policy.value, Node::empty_map(&policy.at)));
        applied.merge_entry(policy);
    }
    policies.value = applied;
    agent.merge_entry(policies);
    Ok(())
}

fn check(policy: &Node) -> Result<(), Mistake> {
    if !matches!(policy.kind, Kind::Map(_)) {
        return Err(policy.at.mistake("a policy is a map of the agent's keys that it changes"));
    }
    match ["use", "policies"].into_iter().find_map(|key| policy.entry(key)) {
        Some(entry) => Err(entry.at.mistake(format!("a policy cannot change `{}`", entry.key))),
        None => Ok(()),
    }
}
