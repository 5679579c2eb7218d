//! A run reduced to the facts that stay the same from one run of a thing to the next.

use std::collections::BTreeMap;

use crate::contract::{Code, RunResult, ScenarioResult, SuiteIdentity, Topic, Versions};
use crate::verdict::noise::{without_ids, without_temporary};

/// The one failure that an archive of the hand-made recipe can have.
pub const RECIPE_FAILED: &str = "the run is not a PASS";

/// Values by topic and subject. A fact that is only there or not has an empty value.
pub type Facts = BTreeMap<(Topic, String), String>;

#[derive(Clone, Default)]
pub struct RunFacts {
    pub(super) facts: Facts,
    pub(super) scenarios: BTreeMap<String, Scenario>,
    /// An archive of the hand-made recipe has none.
    pub(super) identity: Option<Identity>,
    pub python: Versions,
}

#[derive(Clone)]
pub(super) struct Scenario {
    pub facts: Facts,
    pub duration_ms: u64,
}

#[derive(Clone)]
pub(super) struct Identity {
    pub engine: String,
    pub suite: SuiteIdentity,
    pub complete: bool,
}

impl RunFacts {
    pub fn of_result(result: &RunResult) -> Self {
        let own_failures = result.failures.iter().filter(|failure| failure.code != Code::Regression);
        let mut facts: Facts = own_failures.map(|failure| present(Topic::Failure, failure.code)).collect();
        let packages = &result.packages;
        facts.extend(
            [("python", &packages.python), ("npm", &packages.npm), ("debian", &packages.debian)]
                .into_iter()
                .flat_map(package_facts),
        );
        facts.extend(result.vars.iter().map(|(name, value)| ((Topic::Var, name.clone()), value.clone())));
        facts.extend(
            [("id", &result.image.id), ("base", &result.image.base)]
                .map(|(what, value)| ((Topic::Image, what.to_owned()), value.clone())),
        );
        facts.extend(
            result
                .image
                .sources
                .iter()
                .map(|(name, source)| ((Topic::Image, format!("commit of {name}")), source.commit.clone())),
        );
        facts.extend(result.image.mounts.iter().map(|mount| present(Topic::Image, format!("mount {mount}"))));
        let scenario = |scenario: &ScenarioResult| {
            (scenario.name.clone(), Scenario { facts: scenario_facts(scenario), duration_ms: scenario.duration_ms })
        };
        let identity =
            Identity { engine: result.engine.clone(), suite: result.suite.clone(), complete: result.complete };
        Self {
            facts,
            scenarios: result.scenarios.iter().map(scenario).collect(),
            identity: Some(identity),
            python: packages.python.clone(),
        }
    }

    /// Without the scenarios that a run has left out on purpose. One that is gone from the suite stays.
    pub fn within_selection_of(&self, run: &RunResult) -> Self {
        let mut within = self.clone();
        within.scenarios.retain(|name, _| {
            !run.suite.scenarios.contains(name) || run.scenarios.iter().any(|played| played.name == *name)
        });
        within
    }

    pub(super) fn is_recipe(&self) -> bool {
        self.identity.is_none()
    }

    /// Only what the recipe's archives hold too, for the run as a whole.
    pub(super) fn as_recipe_facts(&self) -> Facts {
        let all = self.facts.iter().chain(self.scenarios.values().flat_map(|scenario| &scenario.facts));
        let reduced = all.filter_map(|((topic, what), value)| match topic {
            Topic::Failure => Some(present(Topic::Failure, RECIPE_FAILED)),
            Topic::Host | Topic::Tool => Some(present(*topic, what)),
            Topic::Endpoint => Some(present(*topic, what.rsplit(' ').next()?)),
            Topic::Package if what.starts_with("python ") => Some(((*topic, what.clone()), value.clone())),
            Topic::Image if what.starts_with("commit") => Some(((*topic, "commit".to_owned()), value.clone())),
            _ => None,
        });
        reduced.collect()
    }
}

pub(super) fn present(topic: Topic, what: impl ToString) -> ((Topic, String), String) {
    ((topic, what.to_string()), String::new())
}

pub(super) fn package_facts<'a>(
    (kind, packages): (&'a str, &'a Versions),
) -> impl Iterator<Item = ((Topic, String), String)> + 'a {
    packages.iter().map(move |(name, versions)| {
        ((Topic::Package, format!("{kind} {name}")), Vec::from_iter(versions.clone()).join(", "))
    })
}

fn scenario_facts(scenario: &ScenarioResult) -> Facts {
    let mut facts = Facts::from([((Topic::Verdict, "status".to_owned()), scenario.status.to_string())]);
    facts.extend(scenario.failures.iter().map(|failure| present(Topic::Failure, failure.code)));
    facts.extend(
        scenario
            .known_failures
            .iter()
            .map(|failure| present(Topic::Verdict, format!("known failure {}", failure.code))),
    );
    facts.extend(scenario.network.attempts.iter().map(|attempt| present(Topic::Host, attempt.target())));
    for (name, schema) in &scenario.tool_schemas {
        let hash: String = schema.sha256.chars().take(12).collect();
        facts.extend([
            present(Topic::Tool, name),
            ((Topic::Schema, name.clone()), format!("({}) {hash}", schema.parameters.join(", "))),
        ]);
    }
    facts.extend(scenario.endpoints.iter().map(|endpoint| present(Topic::Endpoint, without_ids(endpoint))));
    facts.extend(scenario.programs.iter().map(|program| present(Topic::Program, without_temporary(program))));
    for file in &scenario.files {
        let prompt = if file.holds_prompt { ", holds the prompt" } else { "" };
        // Of files that differ only in an id, the one that says most stands for all.
        let value = facts.entry((Topic::File, without_ids(&file.path))).or_default();
        *value = value.clone().max(format!("(mode {}{prompt})", file.mode));
    }
    facts
}
