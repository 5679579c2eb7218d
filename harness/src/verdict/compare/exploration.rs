//! Two explorations. Their scenarios depend on what they found, so their findings and coverage are compared.

use std::collections::BTreeMap;

use super::scenario::{ScenarioFacts, Subject};
use super::{Differences, compare_scenario};
use crate::contract::{Coverage, PLAIN_ENTRY, Topic, Untried};
use crate::verdict::findings::Explored;

const MAX_NAMED_ENTRIES: usize = 5;
const NETWORK: [Topic; 3] = [Topic::Host, Topic::Carried, Topic::Request];
/// The findings say these better.
const OUTCOMES: [Topic; 3] = [Topic::Verdict, Topic::Failure, Topic::Check];

/// All but the findings that are new or gone. With `is_selection`, the new run may leave out entries and modes.
pub(super) fn compare(old: Explored, new: Explored, is_selection: bool, differences: &mut Differences) {
    compare_network(old, new, differences);
    for (mode, before) in &old.exploration.coverage {
        compare_plain(old, new, mode, differences);
        compare_coverage(mode, before, new.exploration.coverage.get(mode), is_selection, differences);
    }
    compare_modes_of_findings(old, new, differences);
}

/// For the runs as a whole. A host is gone only if all that might have led to it was tried again.
fn compare_network(old: Explored, new: Explored, differences: &mut Differences) {
    let [before, after] = [old, new].map(|run| ScenarioFacts::of_network(&run.result.scenarios));
    let has_tried_as_much = old.exploration.coverage.iter().all(|(mode, own)| {
        let again = new.exploration.coverage.get(mode);
        own.tried().all(|entry| again.is_some_and(|again| again.has_tried(entry)))
    });
    let counts = |subject: &Subject| {
        (has_tried_as_much || after.facts.contains_key(subject)) && ScenarioFacts::is_change(&before, &after, subject)
    };
    differences.between(&before.facts, &after.facts, None, counts);
}

/// The one scenario that every exploration plays alike shows tools, prompts, programs and files.
fn compare_plain(old: Explored, new: Explored, mode: &str, differences: &mut Differences) {
    // An agent that has not got as far as offering a tool shows nothing of those.
    let plain = |run: Explored| {
        let scenario = run.plain_scenario(mode).filter(|scenario| !scenario.tools_offered.is_empty())?;
        let mut own = ScenarioFacts::new(scenario);
        own.facts.retain(|(topic, _), _| !NETWORK.contains(topic) && !OUTCOMES.contains(topic));
        Some(own)
    };
    if let (Some(before), Some(after)) = (plain(old), plain(new)) {
        compare_scenario(&format!("{mode}.{PLAIN_ENTRY}"), &before, &after, differences);
    }
}

/// An entry that passed and can no longer be tried is like a scenario that is gone.
fn compare_coverage(
    mode: &str,
    before: &Coverage,
    after: Option<&Coverage>,
    is_selection: bool,
    differences: &mut Differences,
) {
    let mut lost: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for entry in before.tried().filter(|entry| !after.is_some_and(|after| after.has_tried(entry))) {
        let why = match after.and_then(|after| after.untried.get(entry)) {
            Some(why @ (Untried::Blocked | Untried::Unsupported | Untried::NoArguments))
                if before.passed.contains(entry) =>
            {
                format!("untried {}", why.in_words())
            }
            None if !is_selection => "left out".to_owned(),
            _ => continue,
        };
        lost.entry(why).or_default().push(entry);
    }
    for (why, entries) in lost {
        let (named, others) = entries.split_at(entries.len().min(MAX_NAMED_ENTRIES));
        let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let what = format!("{}{more}, in the mode {mode}, now {why}", named.join(", "));
        differences.add((Topic::Scenario, what, Some(String::new()), None), None);
    }
}

/// A known finding that now shows in a mode which passed.
fn compare_modes_of_findings(old: Explored, new: Explored, differences: &mut Differences) {
    for sighting in new.sightings() {
        let Some(known) = old.bug(&sighting.id) else { continue };
        for (mode, entries) in sighting.entries.iter().filter(|(mode, _)| !known.modes.contains(*mode)) {
            if old.exploration.coverage.get(mode).is_some_and(|before| !before.passed.is_disjoint(entries)) {
                let what = format!("{}, in the mode {mode}", sighting.id);
                differences.add((Topic::Finding, what, Some("absent".to_owned()), Some("found".to_owned())), None);
            }
        }
    }
}
