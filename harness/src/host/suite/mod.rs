//! Loads a suite: YAML in, validated scenarios out, every expectation with its source position.

pub mod builtin;
pub mod file;
mod layers;
mod names;
mod node;
mod outline;
mod paths;
mod source;
mod typed;
mod validate;
mod yaml;

pub use layers::SUITE_NAMES;
pub use source::{Mistake, Source};

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;

use crate::contract::template::Scope;
use crate::contract::{Limits, Outline, Scenario, Shard, is_scenario_name};
use file::{Image, SHARED_KEYS, SuiteFile};
use layers::Layers;
use names::Names;
use node::{Entry, Kind, Node};
use typed::typed;

const DEFAULT_BUDGET: Duration = Duration::from_secs(120);
const MAX_SCENARIOS: usize = 10_000;

/// What the command line changes about a suite.
#[derive(Clone, Default)]
pub struct Choices {
    pub vars: Vec<(String, String)>,
    pub agent: Option<String>,
    pub image: Option<String>,
    pub only: Vec<String>,
    pub shard: Option<Shard>,
}

pub struct Suite {
    pub name: String,
    pub folder: PathBuf,
    /// The YAML files that it was read from.
    pub sources: Vec<Arc<Source>>,
    pub profile: Option<String>,
    pub vars: BTreeMap<String, String>,
    pub budget: Duration,
    pub limits: Limits,
    /// With its templates rendered, and its host paths but `inputs` made absolute.
    pub image: Image,
    /// Every scenario, selected or not.
    pub scenario_names: Vec<String>,
    pub selected: Vec<Case>,
}

pub struct Case {
    pub scenario: Scenario,
    pub outline: Outline,
    used_vars: BTreeSet<String>,
}

/// Any YAML or JSON file, as JSON.
pub fn read_as_json(path: &Path) -> Result<serde_json::Value, Mistake> {
    typed(&yaml::read(path, path.display().to_string())?)
}

impl Suite {
    /// Loads a file, a folder with `proof.yaml`, or a built-in suite.
    pub fn load(name: &str, choices: &Choices) -> Result<Self, Mistake> {
        let mut layers = Layers::default();
        let root = layers.open(name, Path::new(""))?;
        Self::from_root(layers, root, choices)
    }

    /// Loads a suite that is not on disk, as if it were at `path`.
    pub fn from_text(name: &str, path: &Path, text: String, choices: &Choices) -> Result<Self, Mistake> {
        let mut layers = Layers::default();
        let root = layers.add(yaml::parse(Source { name: name.to_owned(), path: path.to_owned(), text })?)?;
        Self::from_root(layers, root, choices)
    }

    fn from_root(mut layers: Layers, root: Node, choices: &Choices) -> Result<Self, Mistake> {
        let source = root.at.source.clone();
        let folder = Path::new(".").join(source.path.parent().unwrap_or(Path::new(""))).canonicalize();
        let folder =
            folder.map_err(|error| Mistake::new(format!("cannot find the folder of {}: {error}", source.name)))?;
        let mut root = layers.resolve(root, choices.agent.as_deref())?;
        layers::inline_copies(&mut root)?;
        let file: SuiteFile<IgnoredAny> = typed(&root)?;

        let mut vars = file.vars;
        for (name, value) in &choices.vars {
            if vars.insert(name.clone(), value.clone()).is_none() {
                vars.remove(name);
                let mistake =
                    Mistake::new(format!("the suite declares no var `{name}`")).help("declare it under `vars`");
                return Err(mistake.suggest(name, vars.keys()));
            }
        }
        let (names, mut scope) = (Names::of_vars(&vars), Scope::default());
        scope.set("vars", &vars);

        let mut used = BTreeSet::new();
        let image = image(&root, file.image, choices, &scope, |node| names.check(node, &mut used))?;
        let scenario_names: Vec<String> = file.scenarios.into_keys().collect();
        let selected = select(cases(&root, scenario_names.len(), &names, &scope)?, &scenario_names, choices)?;
        used.extend(selected.iter().flat_map(|case| case.used_vars.iter().cloned()));
        if let Some((name, _)) = choices.vars.iter().find(|(name, _)| !used.contains(name)) {
            let mistake = root.mistake(&["vars", name], format!("nothing that would run uses `vars.{name}`"));
            return Err(mistake.help("setting it would test nothing new; use it in a template, or leave it unset"));
        }
        Ok(Self {
            name: source.name.trim_start_matches("builtin:").trim_end_matches("/proof.yaml").to_owned(),
            folder,
            sources: layers.sources,
            profile: file.agent.profile.map(|profile| profile.rsplit('/').next().unwrap_or_default().to_owned()),
            vars,
            budget: file.budget.map_or(DEFAULT_BUDGET, |budget| budget.0),
            limits: limits(&root, file.limits)?,
            image,
            scenario_names,
            selected: shard(selected, choices.shard)?,
        })
    }
}

fn limits(root: &Node, limits: Limits) -> Result<Limits, Mistake> {
    let is_zero = [limits.processes, limits.memory_mib, limits.disk_mib, limits.events, limits.packets].contains(&0);
    if is_zero { Err(root.mistake(&["limits"], "a limit must be above zero")) } else { Ok(limits) }
}

fn image(
    root: &Node,
    image: Image,
    choices: &Choices,
    scope: &Scope,
    mut check: impl FnMut(&Node) -> Result<(), Mistake>,
) -> Result<Image, Mistake> {
    if image.from.is_some() && image.dockerfile.is_some() {
        return Err(root.mistake(&["image", "from"], "an image has `from` or `dockerfile`, not both"));
    }
    if image.dockerfile.is_none() && (image.context.is_some() || !image.args.is_empty()) {
        return Err(root.mistake(&["image"], "`context` and `args` are only for a `dockerfile`"));
    }
    // A base that the command line replaces does not count as a use of its vars.
    let in_use = |entry: &&Entry| entry.key != "from" || choices.image.is_none();
    root.get("image").map_or(&[][..], Node::entries).iter().filter(in_use).try_for_each(|entry| check(&entry.value))?;
    let rendered =
        scope.render_json(&serde_json::json!(image)).and_then(|json| Ok(serde_json::from_value::<Image>(json)?));
    let mut image = rendered.map_err(|error| root.mistake(&["image"], format!("bad template: {error}")))?;
    image.from = choices.image.clone().or(image.from);
    paths::resolve(&mut image, root)?;
    Ok(image)
}

fn cases(root: &Node, count: usize, names: &Names, scope: &Scope) -> Result<Vec<Case>, Mistake> {
    if count == 0 {
        let mistake = root.mistake(&["scenarios"], "the suite has no scenario, so it can prove nothing");
        return Err(mistake.help("add one, such as `scenarios: { starts: {} }`"));
    }
    if count > MAX_SCENARIOS {
        return Err(root.mistake(&["scenarios"], format!("more than {MAX_SCENARIOS} scenarios, the limit for a suite")));
    }
    let shared: Vec<Entry> = SHARED_KEYS.iter().filter_map(|key| root.entry(key).cloned()).collect();
    let case = |own: &Entry| {
        if !is_scenario_name(&own.key) {
            return Err(own.at.mistake("a scenario's name can have only letters, digits, `-`, `_` and `.`, up to 200"));
        }
        if let Some(profile) = own.value.get("agent").and_then(|agent| agent.entry("use")) {
            let mistake = profile.at.mistake("a scenario cannot change the profile, as all share one image");
            return Err(mistake.help("choose it for the whole suite, or with --agent"));
        }
        let mut node = Node { kind: Kind::Map(shared.clone()), at: own.at.clone() };
        node.merge(own.value.clone());
        layers::inline_copies(&mut node)?;
        spread_known_failure(&mut node);
        let scenario: Scenario = typed(&node)?;
        validate::validate(&node, &scenario)?;
        let used_vars = names.clone().check_scenario(&node, &scenario)?;
        Ok(Case { outline: outline::outline(&own.key, count, &node, &scenario, scope)?, scenario, used_vars })
    };
    let all = root.get("scenarios").map_or(&[][..], Node::entries).iter();
    all.filter(|entry| !matches!(entry.value.kind, Kind::Null)).map(case).collect()
}

/// `known_failure: {code, reason}` means the same as the two keys side by side.
fn spread_known_failure(scenario: &mut Node) {
    let Some(known) = scenario.get_mut("known_failure") else { return };
    let reason = known.take("reason");
    if let [Entry { key, value, .. }] = known.entries()
        && key == "code"
    {
        *known = value.clone();
    }
    reason.into_iter().for_each(|reason| scenario.merge_entry(reason));
}

fn select(mut cases: Vec<Case>, names: &[String], choices: &Choices) -> Result<Vec<Case>, Mistake> {
    if let Some(unknown) = choices.only.iter().find(|name| !names.contains(name)) {
        return Err(Mistake::new(format!("the suite has no scenario `{unknown}`")).suggest(unknown, names));
    }
    cases.retain(|case| choices.only.is_empty() || choices.only.contains(&case.outline.scenario));
    Ok(cases)
}

fn shard(cases: Vec<Case>, shard: Option<Shard>) -> Result<Vec<Case>, Mistake> {
    let Some(Shard { index, count }) = shard else { return Ok(cases) };
    if index > cases.len() {
        let mistake = Mistake::new(format!("shard {index}/{count} has no scenario"));
        return Err(mistake.help(format!("use at most {} shards", cases.len())));
    }
    Ok(cases.into_iter().skip(index - 1).step_by(count).collect())
}
