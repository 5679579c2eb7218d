//! A run reduced to the facts that stay the same from one run of a thing to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;

use super::FailOn;
use super::scenario::{Facts, ScenarioFacts, Subject, present};
use crate::contract::{Code, Direction, Gate, RunResult, ScenarioResult, SuiteIdentity, Topic, Versions};
use crate::plumbing::digest;
use crate::verdict::findings::Explored;

/// The one failure that an archive of the hand-made recipe can have.
pub const RECIPE_FAILED: &str = "the run is not a PASS";

#[derive(Clone, Default)]
pub struct RunFacts {
    pub(super) facts: Facts,
    pub(super) scenarios: BTreeMap<String, ScenarioFacts>,
    /// Scenarios that the other run has left out on purpose.
    pub(super) unselected: BTreeSet<String>,
    /// An archive of the hand-made recipe has none.
    pub(super) identity: Option<Identity>,
    pub python: Versions,
    /// Whether the run was worse than its own baseline.
    pub has_regressed: bool,
    /// An exploration is compared from its result, and has no `scenarios` here.
    pub(super) exploration: Option<Arc<RunResult>>,
    /// Whether the other run is held to this one by `--baseline`, which lets it choose its own entries and modes.
    pub(super) is_baseline: bool,
}

#[derive(Clone)]
pub(super) struct Identity {
    pub format: u32,
    pub engine: String,
    pub suite: SuiteIdentity,
    pub complete: bool,
}

impl RunFacts {
    pub fn of_result(result: &RunResult) -> Self {
        let explored = Explored::of(result);
        // An exploration's other failures leave it unfinished, which counts whatever the old run did.
        let own_failures =
            result.failures.iter().filter(|failure| failure.code != Code::Regression && explored.is_none());
        let mut facts: Facts = own_failures.map(|failure| present(Topic::Failure, failure.code)).collect();
        let is_gate = explored.is_some_and(|explored| explored.exploration.baseline.is_some());
        let is_worse = |code| code == Code::Regression || (is_gate && code == Code::Finding);
        let (packages, image) = (&result.packages, &result.image);
        let kinds = [("python", &packages.python), ("npm", &packages.npm), ("debian", &packages.debian)];
        facts.extend(kinds.into_iter().flat_map(package_facts));
        facts.extend(result.vars.iter().map(|(name, value)| ((Topic::Var, name.clone()), value.clone())));
        let of_image = |what: &str, value: &String| ((Topic::Image, what.to_owned()), value.clone());
        facts.extend([of_image("id", &image.id), of_image("base", &image.base)]);
        facts.extend(image.sources.iter().map(|(name, source)| of_image(&format!("commit of {name}"), &source.commit)));
        facts.extend(image.mounts.iter().map(|mount| present(Topic::Image, format!("mount {mount}"))));
        let scenario = |scenario: &ScenarioResult| (scenario.name.clone(), ScenarioFacts::new(scenario));
        let identity = Identity {
            format: result.format,
            engine: result.engine.clone(),
            suite: result.suite.clone(),
            complete: result.complete,
        };
        Self {
            facts,
            scenarios: result.scenarios.iter().filter(|_| explored.is_none()).map(scenario).collect(),
            unselected: BTreeSet::new(),
            identity: Some(identity),
            exploration: explored.map(|_| Arc::new(result.clone())),
            is_baseline: false,
            python: packages.python.clone(),
            has_regressed: result.failures.iter().any(|failure| is_worse(failure.code)),
        }
    }

    /// Excuses the scenarios that a run has left out on purpose. One that is gone from the suite still counts.
    pub fn within_selection_of(&self, run: &RunResult) -> Self {
        let mut unselected: BTreeSet<String> = run.suite.scenarios.iter().cloned().collect();
        for played in &run.scenarios {
            unselected.remove(&played.name);
        }
        Self { unselected, is_baseline: true, ..self.clone() }
    }

    /// Whether it holds anything that a later run could be held to.
    pub fn has_run(&self) -> bool {
        self.is_recipe()
            || !self.scenarios.is_empty()
            || self.explored().is_some_and(|own| !own.result.scenarios.is_empty())
    }

    pub fn has_finding(&self, id: &str) -> bool {
        self.explored().is_some_and(|explored| explored.bug(id).is_some())
    }

    pub(super) fn explored(&self) -> Option<Explored<'_>> {
        Explored::of(self.exploration.as_deref()?)
    }

    /// What a later exploration is held to, if this is one.
    pub fn gate(&self, fail_on: &FailOn) -> Option<Gate> {
        let fails_on_new = fail_on.covers(Topic::Finding, Direction::Added);
        Some(Gate { findings: self.explored()?.sightings(), fails_on_new })
    }

    /// An exploration and a run of a suite have nothing to hold each other to.
    pub fn ensure_comparable(&self, with_exploration: bool) -> Result<()> {
        let kind = |is_exploration| if is_exploration { "an exploration" } else { "a run of a suite" };
        let is_exploration = self.exploration.is_some();
        ensure!(
            is_exploration == with_exploration,
            "the baseline is {}, so {} cannot be compared with it",
            kind(is_exploration),
            kind(with_exploration)
        );
        Ok(())
    }

    /// As `ensure_comparable`. A run in which nothing was played does not say which kind it is.
    pub fn ensure_comparable_with(&self, new: &Self) -> Result<()> {
        if new.has_run() { self.ensure_comparable(new.exploration.is_some()) } else { Ok(()) }
    }

    /// The same for all shards of one run, wherever they built their image.
    pub(super) fn fingerprint(&self) -> String {
        let is_shared =
            |(topic, what): &Subject| *topic != Topic::Failure && (*topic, what.as_str()) != (Topic::Image, "id");
        let facts: Vec<_> = self.facts.iter().filter(|(subject, _)| is_shared(subject)).collect();
        let identity = self.identity.as_ref().map(|identity| (identity.format, &identity.engine, &identity.suite));
        digest::of_json(json!([facts, identity]))
    }

    pub(super) fn is_recipe(&self) -> bool {
        self.identity.is_none()
    }

    /// An archive of the hand-made recipe holds no more than format 1.
    pub(super) fn format(&self) -> u32 {
        self.identity.as_ref().map_or(1, |identity| identity.format)
    }

    /// What the run would have shown in that format, which may be an older one than its own.
    pub(super) fn in_format(&self, format: u32) -> Self {
        let mut reduced = self.clone();
        match format {
            1 => reduced.scenarios.values_mut().for_each(ScenarioFacts::reduce_to_format_1),
            2 if self.format() > 2 => reduced.scenarios.values_mut().for_each(ScenarioFacts::reduce_to_format_2),
            _ => {}
        }
        reduced
    }

    /// Only what the recipe's archives hold too, for the run as a whole.
    pub(super) fn as_recipe_facts(&self) -> Facts {
        let run = self.in_format(1);
        let all = run.facts.iter().chain(run.scenarios.values().flat_map(|scenario| &scenario.facts));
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

pub(super) fn package_facts<'a>(
    (kind, packages): (&'a str, &'a Versions),
) -> impl Iterator<Item = (Subject, String)> + 'a {
    packages.iter().map(move |(name, versions)| {
        ((Topic::Package, format!("{kind} {name}")), Vec::from_iter(versions.clone()).join(", "))
    })
}
