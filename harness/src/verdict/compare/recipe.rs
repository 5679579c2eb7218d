//! Archives of the hand-made recipe that proof replaces.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::facts::{RECIPE_FAILED, RunFacts, package_facts};
use super::scenario::{Facts, present};
use crate::contract::{Packages, Topic, Versions, is_inside};
use crate::verdict::evidence::bundle::{read_file, read_json};
use crate::verdict::evidence::{MANIFEST_FILE, PYTHON_FILE, RESULT_FILE};
use crate::verdict::noise::without_ids;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Recipe {
    hermes_commit: Option<String>,
    scenarios: Vec<Value>,
    tools: Vec<String>,
    model_requests: Vec<Request>,
    network: Option<Network>,
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    path: String,
    tools: Vec<String>,
}

#[derive(Deserialize)]
struct Network {
    ipv4_connect_destinations: Vec<String>,
}

/// Nothing, if the folder is not such an archive.
pub fn read(folder: &Path) -> Result<Option<RunFacts>> {
    let is_recipes = |result: &Value| {
        result.get("format").is_none() && result.get("status").is_some() && !result["scenarios"][0].is_object()
    };
    let Some(result) =
        read_json(folder, RESULT_FILE).ok().filter(|result| is_recipes(result) && !folder.join(MANIFEST_FILE).exists())
    else {
        return Ok(None);
    };
    let recipe: Recipe =
        serde_json::from_value(result).context("result.json is neither proof's nor the hand-made recipe's")?;
    // What a stub leaves out would otherwise read as "nothing new".
    let shows_a_run = !recipe.scenarios.is_empty() && !recipe.model_requests.is_empty();
    let Some(network) = recipe.network.filter(|_| shows_a_run) else {
        bail!(
            "result.json names no format, and lacks the hand-made recipe's `scenarios`, `model_requests` or `network`"
        );
    };
    let freeze = if folder.join(PYTHON_FILE).exists() {
        String::from_utf8(read_file(folder, PYTHON_FILE)?)?
    } else {
        String::new()
    };
    let python = frozen_packages(&freeze);

    let mut facts: Facts = package_facts(("python", &python)).collect();
    facts.extend(recipe.hermes_commit.map(|commit| ((Topic::Image, "commit".to_owned()), commit)));
    facts.extend((recipe.status != "PASS").then(|| present(Topic::Failure, RECIPE_FAILED)));
    let tools = recipe.tools.iter().chain(recipe.model_requests.iter().flat_map(|request| &request.tools));
    facts.extend(tools.map(|tool| present(Topic::Tool, tool)));
    facts.extend(recipe.model_requests.iter().map(|request| present(Topic::Endpoint, without_ids(&request.path))));
    let outside = network.ipv4_connect_destinations.iter().filter(|address| !address.parse().is_ok_and(is_inside));
    facts.extend(outside.map(|address| present(Topic::Host, address)));
    Ok(Some(RunFacts { facts, python, ..RunFacts::default() }))
}

/// Reads `pip freeze`. A package from a URL has its commit, or the URL, for a version.
fn frozen_packages(freeze: &str) -> Versions {
    fn package(line: &str) -> Option<(&str, &str)> {
        let line = line.split(" #").next()?.trim();
        match (line.split_once("#egg="), line.split_once(" @ ")) {
            _ if line.starts_with('#') => None,
            (Some((url, name)), _) => Some((name.split(['&', '[']).next()?, url.rsplit('@').next()?)),
            (_, Some((name, url))) => Some((name, url.rsplit('@').next()?)),
            _ => line.split_once("=="),
        }
    }

    let mut packages = Versions::new();
    for (name, version) in freeze.trim_start_matches('\u{feff}').lines().filter_map(package) {
        packages.entry(Packages::python_name(name)).or_default().insert(version.trim().to_owned());
    }
    packages
}
