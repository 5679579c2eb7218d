//! Puts several entries into one conversation, as starting an agent costs far more than a turn.

use serde_json::{Map, Value, json};

use super::catalogue::{Catalogue, EntryId};
use super::steps::{calls, items};

/// A scenario in the words of a suite, and which entry each part of it came from.
#[derive(Clone)]
pub struct Pack {
    pub entries: Vec<EntryId>,
    pub scenario: Map<String, Value>,
    /// By step. A step that only keeps two errors apart, or gives the last answer, is no entry's.
    owners: Vec<Option<EntryId>>,
}

impl Pack {
    pub fn of(catalogue: &Catalogue, entries: &[EntryId]) -> Self {
        let plain = &catalogue[Catalogue::PLAIN];
        let mut scenario = Map::from_iter([("prompt".to_owned(), plain.scenario["prompt"].clone())]);
        let (mut steps, mut servers) = (Vec::new(), Map::new());
        for (place, id) in entries.iter().enumerate() {
            let entry = &catalogue[*id];
            if needs_good_call(catalogue, &entries[..place], *id) {
                steps.push((None, plain.steps()[0].clone()));
            }
            steps.extend(entry.steps().iter().map(|step| (Some(*id), step.clone())));
            servers.extend(entry.servers().map(|(name, server)| (name.clone(), server.clone())));
            scenario.extend(entry.scenario.clone());
        }
        if entries.last().is_none_or(|last| !catalogue[*last].is_final()) {
            steps.extend(plain.steps().last().map(|answer| (None, answer.clone())));
        }
        let (owners, steps): (_, Vec<Value>) = steps.into_iter().unzip();
        scenario.shift_remove("steps");
        scenario.extend([("servers".to_owned(), servers.into()), ("steps".to_owned(), steps.into())]);
        Self { entries: entries.to_vec(), scenario: with_usual_tools(catalogue, scenario), owners }
    }

    /// A conversation of this many turns, with only plain calls and the last answer.
    pub fn of_plain_calls(catalogue: &Catalogue, turns: usize) -> Self {
        let mut pack = Self::of(catalogue, &[]);
        let calls = std::iter::repeat_n(catalogue[Catalogue::PLAIN].steps()[0].clone(), turns.saturating_sub(1));
        pack.scenario["steps"] = calls.chain(pack.steps().to_vec()).collect();
        Self { scenario: with_usual_tools(catalogue, pack.scenario), ..pack }
    }

    pub fn steps(&self) -> &[Value] {
        items(&self.scenario["steps"])
    }

    /// `step` counts from 1.
    pub fn owner(&self, step: usize) -> Option<EntryId> {
        *self.owners.get(step.checked_sub(1)?)?
    }

    pub fn last_step_of(&self, entry: EntryId) -> usize {
        self.owners.iter().rposition(|owner| *owner == Some(entry)).map_or(0, |index| index + 1)
    }
}

/// Whether a plain call must come before `next`, as an agent may stop at two errors in a row.
fn needs_good_call(catalogue: &Catalogue, earlier: &[EntryId], next: EntryId) -> bool {
    let ends_in_error = |last: &EntryId| {
        let entry = &catalogue[*last];
        entry.has_error() && !entry.steps().iter().any(|step| step.get("fault").is_some())
    };
    earlier.last().is_some_and(ends_in_error) && catalogue[next].has_error()
}

/// The turns that these entries take together, with the last answer.
pub fn turns(catalogue: &Catalogue, entries: &[EntryId]) -> usize {
    let of_entry = |(place, id): (usize, &EntryId)| {
        catalogue[*id].turns() + usize::from(needs_good_call(catalogue, &entries[..place], *id))
    };
    let last_answer = entries.last().is_none_or(|last| !catalogue[*last].is_final());
    entries.iter().enumerate().map(of_entry).sum::<usize>() + usize::from(last_answer)
}

/// Whether an entry can follow these in one conversation.
pub fn can_follow(catalogue: &Catalogue, entries: &[EntryId], next: EntryId, max_turns: usize) -> bool {
    let Some(first) = entries.first() else { return true };
    let own = &catalogue[next];
    let shares_server =
        |id: &EntryId| catalogue[*id].servers().any(|(name, _)| own.servers().any(|(own, _)| own == name));
    let is_in_the_way = |id: &EntryId| catalogue[*id].is_alone() || catalogue[*id].is_final() || shares_server(id);
    // If the conversation does not start, there must be no doubt whose fault that is.
    let would_share_blame = own.is_risky() || catalogue[*first].is_risky() && own.servers().next().is_some();
    !(own.is_alone() || would_share_blame || entries.iter().any(is_in_the_way))
        && turns(catalogue, &[entries, &[next]].concat()) <= max_turns
}

/// Whether an entry can come before these in one conversation.
pub fn can_precede(catalogue: &Catalogue, first: EntryId, entries: &[EntryId], max_turns: usize) -> bool {
    let all = [&[first], entries].concat();
    (1..all.len()).all(|end| can_follow(catalogue, &all[..end], all[end], max_turns))
}

/// Gives a scenario just those of the plain entry's tools that its steps call. An agent gets at least one tool.
pub fn with_usual_tools(catalogue: &Catalogue, mut scenario: Map<String, Value>) -> Map<String, Value> {
    let called: Vec<Value> =
        items(&scenario["steps"]).iter().flat_map(calls).map(|call| call["tool"].clone()).collect();
    for (name, usual) in catalogue[Catalogue::PLAIN].servers() {
        let all = usual["offers"].as_object().cloned().unwrap_or_default();
        let has_other_server = scenario["servers"].as_object().is_some_and(|all| all.keys().any(|own| own != name));
        let mut offers: Map<_, _> =
            all.clone().into_iter().filter(|(tool, _)| called.contains(&json!(format!("{name}.{tool}")))).collect();
        if offers.is_empty() && !has_other_server {
            offers.extend(all.into_iter().take(1));
        }
        if let Some(servers) = scenario["servers"].as_object_mut() {
            servers.shift_remove(name);
            servers.extend(
                (!offers.is_empty()).then(|| (name.clone(), json!({ "builtin": "scripted", "offers": offers }))),
            );
        }
    }
    scenario
}
