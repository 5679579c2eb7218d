//! What an exploration says of a finding: that it is there, that it is gone, or nothing.

use std::collections::BTreeSet;

use crate::contract::{
    Bug, Change, Code, Comparison, Coverage, DEFAULT_MODE, Direction, Exploration, Finding, Gate, PLAIN_ENTRY,
    RunResult, ScenarioResult, Sighting, Topic,
};

/// The result of a run that is an exploration.
#[derive(Clone, Copy)]
pub struct Explored<'a> {
    pub result: &'a RunResult,
    pub bugs: &'a [Bug],
    pub exploration: &'a Exploration,
}

impl<'a> Explored<'a> {
    pub fn of(result: &'a RunResult) -> Option<Self> {
        Some(Self { result, bugs: result.findings.as_deref()?, exploration: result.exploration.as_ref()? })
    }

    pub fn bug(&self, id: &str) -> Option<&'a Bug> {
        self.bugs.iter().find(|bug| bug.id == id)
    }

    pub fn is_flaky(&self, id: &str) -> bool {
        self.exploration.flaky.iter().any(|bug| bug.id == id)
    }

    /// The run's failures but for those that repeat a finding.
    pub fn other_failures(&self) -> Vec<Finding> {
        self.result.failures.iter().filter(|failure| failure.code != Code::Finding).cloned().collect()
    }

    /// Whether it got to the end of each entry that it set out to try.
    pub fn is_finished(&self) -> bool {
        let has_only_verdicts = self.other_failures().iter().all(|failure| failure.code == Code::Regression);
        has_only_verdicts && self.exploration.has_finished_depth_1()
    }

    /// The first start in a mode. A scenario's name is its number, its mode if it has one, and what it plays.
    pub fn plain_scenario(&self, mode: &str) -> Option<&'a ScenarioResult> {
        let is_number = |text: &str| text.split('.').all(|part| part.parse::<usize>().is_ok());
        self.result.scenarios.iter().find(|scenario| {
            let Some(start) = scenario.name.strip_suffix(&format!(".{PLAIN_ENTRY}")) else { return false };
            start.strip_suffix(&format!(".{mode}")).is_some_and(is_number) || (mode == DEFAULT_MODE && is_number(start))
        })
    }

    pub fn sighting(&self, bug: &Bug) -> Sighting {
        let in_mode = |mode: &String| {
            let failed = &self.exploration.coverage.get(mode)?.failed;
            Some((mode.clone(), failed & &bug.entries))
        };
        Sighting {
            id: bug.id.clone(),
            did: bug.did.clone(),
            entries: bug.modes.iter().filter_map(in_mode).collect(),
            needs_several_entries: self.exploration.of_several_entries.contains(&bug.id),
        }
    }

    pub fn sightings(&self) -> Vec<Sighting> {
        self.bugs.iter().map(|bug| self.sighting(bug)).collect()
    }

    /// Whether this run played all that showed one of `earlier` in another run of the agent, and it did not show.
    pub fn has_fixed(&self, old: &Sighting, earlier: &[Sighting]) -> bool {
        let now = self.sightings();
        let ids_at = |all: &[Sighting], mode: &str, entry: &str| -> BTreeSet<String> {
            let is_there = |own: &&Sighting| own.entries.get(mode).is_some_and(|entries| entries.contains(entry));
            all.iter().filter(is_there).map(|own| own.id.clone()).collect()
        };
        // A new finding can hide an old one: in its own entry or, if that is the plain one, in any.
        let is_clear = |mode: &str, entry: &str| {
            self.exploration.coverage.get(mode).is_some_and(|coverage| coverage.has_tried(entry))
                && ids_at(&now, mode, entry).is_subset(&ids_at(earlier, mode, entry))
        };
        // No two runs need put the same entries into one conversation.
        !old.needs_several_entries
            && self.bug(&old.id).is_none()
            && !self.is_flaky(&old.id)
            && old
                .entries
                .iter()
                .all(|(mode, entries)| is_clear(mode, PLAIN_ENTRY) && entries.iter().all(|entry| is_clear(mode, entry)))
    }

    /// Whether this run passed the entries of another agent's finding, in each of its own modes that has them.
    pub fn has_passed_entries_of(&self, other: &Bug) -> bool {
        let has_passed = |entry: &String| {
            let has_it = |own: &&Coverage| own.has_tried(entry) || own.untried.contains_key(entry);
            let mut modes = self.exploration.coverage.values().filter(has_it).peekable();
            modes.peek().is_some() && modes.all(|coverage| coverage.passed.contains(entry))
        };
        // What the plain entry breaks is left out from then on.
        let hides_it =
            |own: &Bug| own.entries.contains(PLAIN_ENTRY) && (own.code, &own.check) == (other.code, &other.check);
        other.entries.iter().all(has_passed) && !self.bugs.iter().any(hides_it)
    }

    /// Those of the baseline's findings that are shown to be gone.
    pub fn fixed<'g>(&self, gate: &'g Gate) -> Vec<&'g Sighting> {
        gate.findings.iter().filter(|old| self.has_fixed(old, &gate.findings)).collect()
    }

    /// Puts the findings that are new, fixed or undecided into a comparison, in place of any that it has.
    pub fn hold_to(&self, gate: &Gate, comparison: &mut Comparison) {
        let change = |direction, id: &String, did: &String| {
            let (is_new, did) = (direction == Direction::Added, format!("({did})"));
            Change {
                topic: Topic::Finding,
                direction,
                what: id.clone(),
                old: (!is_new).then(|| did.clone()),
                new: is_new.then_some(did),
                scenarios: Vec::new(),
                regression: is_new && gate.fails_on_new,
            }
        };
        let (new, fixed) = (self.bugs.iter().filter(|bug| !gate.has(&bug.id)), self.fixed(gate));
        let changes = &mut comparison.changes;
        changes.retain(|change| change.topic != Topic::Finding || change.direction == Direction::Changed);
        changes.extend(new.map(|bug| change(Direction::Added, &bug.id, &bug.did)));
        changes.extend(fixed.iter().map(|old| change(Direction::Removed, &old.id, &old.did)));
        changes.sort_by_key(|change| (change.topic, change.direction));
        comparison.regression = changes.iter().any(|change| change.regression);
        let undecided = gate.findings.iter().filter(|old| self.bug(&old.id).is_none() && !fixed.contains(old));
        comparison.undecided_findings = undecided.map(|old| old.id.clone()).collect();
    }
}
