//! Joins the evidence of shards.

mod exploration;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::contract::{Code, Comparison, Finding, ImageIdentity, RunResult, SuiteIdentity};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::evidence::writer::BundleWriter;
use crate::verdict::findings::Explored;

/// What the merged run is, before any scenario is added.
pub fn identity(shards: &[Bundle]) -> Result<RunResult> {
    ensure!(!shards.is_empty(), "there is nothing to merge");
    let first = reference(shards);
    let is_explored_shard = |Bundle { result, .. }: &Bundle| {
        result.shard.is_some() && (result.exploration.is_some() || result.scenarios.is_empty())
    };
    ensure!(
        first.exploration.is_none() || shards.iter().all(is_explored_shard),
        "an exploration can be merged only from runs of `proof explore --shard`"
    );
    ensure!(
        shards.iter().all(|shard| shard.result.format == first.format),
        "the inputs are of different formats, which were judged by different rules; run them all with one proof"
    );
    let longest = |time: fn(&RunResult) -> u64| shards.iter().map(|shard| time(&shard.result)).max().unwrap_or(0);
    let ids: BTreeSet<&str> = shards.iter().map(|shard| shard.result.image.id.as_str()).collect();
    Ok(RunResult {
        shard: None,
        complete: false,
        scenarios: Vec::new(),
        failures: Vec::new(),
        findings: None,
        exploration: None,
        duration_ms: longest(|result| result.duration_ms),
        prepare_ms: longest(|result| result.prepare_ms),
        image: ImageIdentity { id: Vec::from_iter(ids).join(" "), ..first.image.clone() },
        ..first.clone()
    })
}

/// The shard that the others are held to. One that could not be built does not say that it is of an exploration.
fn reference(shards: &[Bundle]) -> &RunResult {
    &shards.iter().find(|shard| shard.result.exploration.is_some()).unwrap_or(&shards[0]).result
}

/// Copies the scenarios into `writer`, and completes `merged`.
pub fn merge(shards: &[Bundle], merged: &mut RunResult, writer: &BundleWriter) -> Result<Option<Comparison>> {
    let (mut problems, mut comparisons, mut seen) = (numbering_problems(shards), Vec::new(), BTreeSet::new());
    let mut explorations: Vec<Explored> = Vec::new();
    for (shard, number) in shards.iter().zip(1..) {
        merged
            .failures
            .extend(shard.result.failures.iter().filter(|failure| failure.code != Code::Regression).cloned());
        if let Some(aspect) = mismatch(reference(shards), &shard.result) {
            problems.push(format!("input {number} differs from the first in its {aspect}"));
            continue;
        }
        if let Some(explored) = Explored::of(&shard.result) {
            // A second run of a shard has other scenarios under the same names. It is among the problems.
            if explorations.iter().any(|other| other.result.shard == shard.result.shard) {
                continue;
            }
            explorations.push(explored);
        }
        // Each run with `--only` lists just those that it named.
        for unfit in &shard.result.not_applicable {
            if !merged.not_applicable.contains(unfit) {
                merged.not_applicable.push(unfit.clone());
            }
        }
        for scenario in &shard.result.scenarios {
            if seen.insert(&scenario.name) {
                writer.copy_scenario(&shard.folder, &scenario.name)?;
                merged.scenarios.push(scenario.clone());
            } else {
                problems.push(format!("{} was run more than once", scenario.name));
            }
        }
        if !shard.result.scenarios.is_empty() {
            comparisons.push(shard.comparison()?);
        }
    }
    problems.extend(unlike_comparisons(&comparisons).map(str::to_owned));
    let mut comparison = comparisons.into_iter().flatten().reduce(|mut all, own| {
        all.absorb(own);
        all
    });
    if explorations.is_empty() {
        let order = &merged.suite.scenarios;
        let missing: Vec<&str> = order.iter().filter(|name| !seen.contains(name)).map(String::as_str).collect();
        merged.complete = missing.is_empty();
        problems.extend((!merged.complete).then(|| format!("no shard ran {}", missing.join(", "))));
        merged.scenarios.sort_by_cached_key(|scenario| order.iter().position(|name| *name == scenario.name));
    } else {
        exploration::join(&explorations, merged, comparison.as_mut());
    }
    merged.failures.extend(problems.into_iter().map(|problem| Finding::new(Code::HarnessShards, problem)));
    merged.failures.extend(comparison.as_ref().and_then(Comparison::failure));
    merged.status = merged.earned();
    Ok(comparison)
}

/// The merged run passes the gate only if every shard passed the same one.
fn unlike_comparisons(all: &[Option<Comparison>]) -> Option<&'static str> {
    let made: Vec<&Comparison> = all.iter().flatten().collect();
    let first = made.first()?;
    if made.len() < all.len() {
        Some("only some of the inputs were compared with a baseline")
    } else if made.iter().any(|other| other.baseline != first.baseline) {
        Some("the inputs were compared with different baselines")
    } else if made.iter().any(|other| other.fail_on != first.fail_on) {
        Some("the inputs were compared with different --fail-on")
    } else {
        None
    }
}

fn numbering_problems(shards: &[Bundle]) -> Vec<String> {
    let numbers: Vec<usize> = shards.iter().filter_map(|shard| Some(shard.result.shard?.index)).collect();
    let first = reference(shards);
    // A shard of a suite can be empty, but each shard of an exploration plays the plain entry.
    let most = if first.exploration.is_some() { usize::MAX } else { first.suite.scenarios.len() };
    let count = first.shard.map_or(0, |shard| shard.count.min(most));
    let problem = |index: usize| match numbers.iter().filter(|number| **number == index).count() {
        0 => Some(format!("shard {index}/{count} is missing")),
        1 => None,
        _ => Some(format!("shard {index}/{count} was given more than once")),
    };
    (1..=count).filter_map(problem).collect()
}

/// Each machine builds its own image, so ids can differ. What is in the images may not.
fn mismatch(first: &RunResult, other: &RunResult) -> Option<&'static str> {
    let without_id = |result: &RunResult| ImageIdentity { id: String::new(), ..result.image.clone() };
    let explorations = first.exploration.as_ref().zip(other.exploration.as_ref());
    // An exploration's scenarios are those that it happened to play.
    let suite = |result: &RunResult| match first.exploration {
        Some(_) => SuiteIdentity { scenarios: Vec::new(), ..result.suite.clone() },
        None => result.suite.clone(),
    };
    let aspects = [
        (
            "suite",
            suite(first) == suite(other) && (first.shard.is_none() || first.not_applicable == other.not_applicable),
        ),
        ("vars", first.vars == other.vars),
        ("engine", first.engine == other.engine),
        ("version of proof", first.proof_version == other.proof_version),
        ("number of shards", first.shard.map(|shard| shard.count) == other.shard.map(|shard| shard.count)),
        ("image", without_id(first) == without_id(other)),
        ("packages", first.packages == other.packages),
        (
            "depth, seed, modes or choice of entries",
            explorations.is_none_or(|(one, other)| exploration::is_alike(one, other)),
        ),
        ("baseline or --fail-on", explorations.is_none_or(|(one, other)| one.baseline == other.baseline)),
    ];
    aspects.into_iter().find(|(_, agrees)| !agrees).map(|(aspect, _)| aspect)
}
