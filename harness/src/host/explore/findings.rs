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

/// It rests on what was sent and on how the agent went wrong, and not on the order of anything.
pub fn id_of(catalogue: &Catalogue, symptom: &Symptom, entries: &[EntryId]) -> String {
    let mut groups: Vec<&str> = entries.iter().map(|id| catalogue[*id].group()).collect();
    groups.sort_unstable();
    groups.dedup();
    match groups.len() {
        _ if symptom.is_specific => symptom.name.clone(),
        1 | 2 => format!("{}.{}", symptom.name, groups.join(".")),
        _ => format!("{}.long-conversation", symptom.name),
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

impl Found {
    pub fn shrink_to(&mut self, smaller: Demonstration) {
        self.bug.scenario.clone_from(&smaller.showing.name);
        self.bug.code = smaller.symptom.failure.code;
        self.bug.check.clone_from(&smaller.symptom.failure.check);
        self.bug.did.clone_from(&smaller.symptom.did);
        self.demonstration = smaller;
    }
}
