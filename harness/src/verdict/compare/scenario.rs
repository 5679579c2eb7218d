//! One scenario reduced to facts, and which of them can be held against another's.

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::{CheckOutcome, ScenarioResult, Topic};
use crate::verdict::noise::{without_ids, without_temporary};

/// Values by topic and subject. A fact that is only there or not has an empty value.
pub type Facts = BTreeMap<Subject, String>;
pub type Subject = (Topic, String);

const SHOWN_DIGEST_CHARS: usize = 12;
/// What stands for the files of a folded folder, after its name.
const FOLDED: &str = "**";
const OFFERED: &str = "offered tool ";
const HOLDS_PROMPT: &str = ", holds the prompt";

pub fn present(topic: Topic, what: impl ToString) -> (Subject, String) {
    ((topic, what.to_string()), String::new())
}

#[derive(Clone, Default)]
pub struct ScenarioFacts {
    pub facts: Facts,
    pub duration_ms: u64,
    /// The digests of the surface by format 2's rules, for a run in a later format.
    format_2_surface: Facts,
    /// Tools that format 1 would not have seen.
    indirect_tools: BTreeSet<String>,
    /// Hosts that were tried without inspection, so that nothing is known of what they would have been sent.
    unanswered_hosts: BTreeSet<String>,
}

impl ScenarioFacts {
    pub fn new(scenario: &ScenarioResult) -> Self {
        let mut facts = outcome_facts(scenario);
        facts.extend(network_facts(scenario));
        facts.extend(model_facts(scenario));
        facts.extend(scenario.programs.iter().map(|program| present(Topic::Program, without_temporary(program))));
        facts.extend(file_facts(scenario));
        Self {
            facts,
            duration_ms: scenario.duration_ms,
            format_2_surface: surface_facts(&scenario.format_2_surface),
            indirect_tools: scenario.indirect_tools.clone(),
            unanswered_hosts: unanswered_hosts(scenario).collect(),
        }
    }

    /// Whom any of the scenarios tried to reach, and with what.
    pub fn of_network(scenarios: &[ScenarioResult]) -> Self {
        Self {
            facts: scenarios.iter().flat_map(network_facts).collect(),
            unanswered_hosts: scenarios.iter().flat_map(unanswered_hosts).collect(),
            ..Self::default()
        }
    }

    /// Leaves out what format 1 never recorded, which would all look new or gone.
    pub fn reduce_to_format_1(&mut self) {
        self.facts.retain(|(topic, what), _| match topic {
            Topic::Check | Topic::Surface | Topic::Request | Topic::Carried => false,
            Topic::Tool | Topic::Schema => !self.indirect_tools.contains(what),
            _ => true,
        });
    }

    /// Takes the surface as format 2 recorded it.
    pub fn reduce_to_format_2(&mut self) {
        self.facts.retain(|(topic, what), _| *topic != Topic::Surface || what.starts_with(OFFERED));
        self.facts.append(&mut self.format_2_surface);
    }

    /// Whether a difference between the same scenario of two runs is a change of its own.
    pub fn is_change(old: &Self, new: &Self, subject: &Subject) -> bool {
        let (before, after) = (old.facts.get(subject), new.facts.get(subject));
        match subject.0 {
            // The schema of a tool that came or went is not.
            Topic::Schema => before.is_some() && after.is_some(),
            Topic::Request | Topic::Carried => {
                let host = subject.1.split(": ").next().unwrap_or_default();
                !(if before.is_none() { old } else { new }).unanswered_hosts.contains(host)
            }
            // A new tool has a topic of its own.
            Topic::Surface if subject.1.starts_with(OFFERED) => before.is_some(),
            // A new check is none, nor is one that a failure kept from being evaluated.
            Topic::Check => {
                let unevaluated = CheckOutcome::NotEvaluated.to_string();
                let follows = |side: &Self| side.has_failed() && side.facts.get(subject) == Some(&unevaluated);
                before.is_some() && !follows(old) && !follows(new)
            }
            Topic::File if before.or(after).is_some_and(|value| value.contains(HOLDS_PROMPT)) => true,
            Topic::File if before.is_none() => !old.accounts_for(&subject.1),
            Topic::File if after.is_none() => !new.accounts_for(&subject.1),
            _ => true,
        }
    }

    fn has_failed(&self) -> bool {
        self.facts
            .range((Topic::Failure, String::new())..)
            .next()
            .is_some_and(|((topic, _), _)| *topic == Topic::Failure)
    }

    /// One run may have folded what the other lists, or have folded it at another depth.
    fn accounts_for(&self, path: &str) -> bool {
        let is_folded = |end: usize| self.facts.contains_key(&(Topic::File, format!("{}{FOLDED}", &path[..=end])));
        let has_files_in = |folder: &str| {
            let first = self.facts.range((Topic::File, folder.to_owned())..).next();
            first.is_some_and(|((topic, listed), _)| *topic == Topic::File && listed.starts_with(folder))
        };
        path.match_indices('/').any(|(end, _)| is_folded(end)) || path.strip_suffix(FOLDED).is_some_and(has_files_in)
    }
}

fn outcome_facts(scenario: &ScenarioResult) -> Facts {
    let mut facts = Facts::from([((Topic::Verdict, "status".to_owned()), scenario.status.to_string())]);
    facts.extend(scenario.failures.iter().map(|failure| present(Topic::Failure, failure.code)));
    let known = scenario.known_failures.iter();
    facts.extend(known.map(|failure| present(Topic::Verdict, format!("known failure {}", failure.code))));
    facts.extend(scenario.checks.iter().map(|check| ((Topic::Check, check.id.clone()), check.outcome.to_string())));
    facts
}

fn network_facts(scenario: &ScenarioResult) -> Facts {
    let mut facts = Facts::new();
    for attempt in &scenario.network.attempts {
        let host = attempt.target();
        facts.extend([present(Topic::Host, &host)]);
        for request in attempt.requests.iter().flatten() {
            facts.extend([present(
                Topic::Request,
                format!("{host}: {} {}", request.method, without_ids(&request.path)),
            )]);
            facts.extend(request.carried.iter().map(|content| present(Topic::Carried, format!("{host}: {content}"))));
        }
    }
    facts
}

fn unanswered_hosts(scenario: &ScenarioResult) -> impl Iterator<Item = String> {
    scenario.network.attempts.iter().filter(|attempt| attempt.requests.is_none()).map(|attempt| attempt.target())
}

fn short(sha256: &str) -> String {
    sha256.chars().take(SHOWN_DIGEST_CHARS).collect()
}

fn surface_facts(digests: &BTreeMap<String, String>) -> Facts {
    digests.iter().map(|(what, sha256)| ((Topic::Surface, what.clone()), short(sha256))).collect()
}

fn model_facts(scenario: &ScenarioResult) -> Facts {
    let mut facts: Facts =
        scenario.endpoints.iter().map(|endpoint| present(Topic::Endpoint, without_ids(endpoint))).collect();
    for (name, schema) in &scenario.tool_schemas {
        let shape = format!("({}) {}", schema.parameters.join(", "), short(&schema.sha256));
        facts.extend([present(Topic::Tool, name), ((Topic::Schema, name.clone()), shape)]);
    }
    facts.extend(scenario.surface.iter().flat_map(surface_facts));
    // A filter can take a tool from the model while its server still lists it.
    if scenario.surface.is_some() {
        facts.extend(scenario.tools_offered.iter().map(|name| present(Topic::Surface, format!("{OFFERED}{name}"))));
    }
    facts
}

fn file_facts(scenario: &ScenarioResult) -> Facts {
    let folded = scenario.folded_files.iter();
    let mut facts: Facts =
        folded.map(|files| present(Topic::File, format!("{}/{FOLDED}", without_ids(&files.folder)))).collect();
    for file in &scenario.files {
        let prompt = if file.holds_prompt { HOLDS_PROMPT } else { "" };
        // Of files that differ only in an id, the one that says most stands for all.
        let value = facts.entry((Topic::File, without_ids(&file.path))).or_default();
        *value = value.clone().max(format!("(mode {}{prompt})", file.mode));
    }
    facts
}
