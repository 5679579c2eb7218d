//! The findings so far. One bug is one finding, however many entries and modes show it.

use indexmap::IndexMap;

use super::catalogue::{Catalogue, EntryId};
use super::confirm::Demonstration;
use super::symptom::Symptom;
use crate::contract::Bug;

pub struct Found {
    pub bug: Bug,
    pub demonstration: Demonstration,
    pub is_shrunk: bool,
}

#[derive(Default)]
pub struct Findings {
    /// By id, in the order in which they were confirmed.
    pub confirmed: IndexMap<String, Found>,
    pub flaky: IndexMap<String, Bug>,
}

/// Stands in an id for more than two groups, and is also the group of the entries that are only long.
const LONG: &str = "long-conversation";

/// A finding's id rests on what was sent and on how the agent went wrong, and not on the order of anything.
pub fn id_of(catalogue: &Catalogue, symptom: &Symptom, entries: &[EntryId]) -> String {
    let mut groups: Vec<&str> = entries.iter().map(|id| catalogue[*id].group()).collect();
    groups.sort_unstable();
    groups.dedup();
    match groups.len() {
        _ if symptom.is_specific => symptom.name.clone(),
        1 | 2 => format!("{}.{}", symptom.name, groups.join(".")),
        _ => format!("{}.{LONG}", symptom.name),
    }
}

pub fn describe(catalogue: &Catalogue, symptom: &Symptom, entries: &[EntryId], scenario: &str) -> Bug {
    let sent: Vec<&str> = entries.iter().map(|id| catalogue[*id].about.trim()).collect();
    Bug {
        id: id_of(catalogue, symptom, entries),
        code: symptom.failure.code,
        check: symptom.failure.check.clone(),
        sent: sent.join(" "),
        did: symptom.did.clone(),
        harm: symptom.harm.to_owned(),
        entries: entries.iter().map(|id| catalogue[*id].name.clone()).collect(),
        modes: Default::default(),
        scenario: scenario.to_owned(),
        in_baseline: false,
    }
}

impl Findings {
    /// The id of a finding that an entry has shown: of the same kind as the symptom, if one is given.
    pub fn shown_by(&self, entry: &str, symptom: Option<&Symptom>) -> Option<String> {
        let fits = |found: &&Found| {
            found.bug.entries.contains(entry) && symptom.is_none_or(|own| found.demonstration.symptom.accounts_for(own))
        };
        self.confirmed.values().find(fits).map(|found| found.bug.id.clone())
    }

    /// Whether the agent is known to go wrong in this way in any long conversation.
    pub fn comes_of_length(&self, symptom: &Symptom, mode: &str) -> bool {
        self.confirmed.values().any(|Found { bug, demonstration, .. }| {
            bug.id.ends_with(LONG) && bug.modes.contains(mode) && demonstration.symptom.accounts_for(symptom)
        })
    }

    /// The id of a finding with this symptom that takes several entries to show.
    pub fn needing_company(&self, symptom: &Symptom) -> Option<String> {
        let fits = |Found { demonstration, .. }: &&Found| {
            demonstration.entries.len() > 1 && demonstration.symptom.name == symptom.name
        };
        self.confirmed.values().find(fits).map(|found| found.bug.id.clone())
    }
}

impl Found {
    pub fn shrink_to(&mut self, smaller: Demonstration) {
        self.bug.scenario.clone_from(&smaller.showing.name);
        self.bug.code = smaller.symptom.failure.code;
        self.bug.check.clone_from(&smaller.symptom.failure.check);
        self.bug.did.clone_from(&smaller.symptom.did);
        self.demonstration = smaller;
    }
}
