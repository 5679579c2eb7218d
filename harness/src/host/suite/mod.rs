//! Loads a suite: YAML in, a plan and an outline of each scenario out.

mod agent;
pub mod builtin;
mod call;
mod choices;
mod deserializer;
pub mod file;
mod hints;
pub mod image;
mod keys;
mod known_failure;
mod layers;
mod located;
mod names;
mod node;
mod outside;
mod participants;
mod paths;
mod provider;
pub mod scenario;
mod server;
mod source;
mod step;
mod values;
mod warnings;
mod words;
mod yaml;

pub use choices::Choices;
pub use layers::SUITE_NAMES;
pub use paths::{can_be_mounted, host_path};
pub use source::{Mistake, Source};

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;

use crate::contract::template::Scope;
use crate::contract::{Limits, NotApplicable, Outline, Scenario, Shard, is_scenario_name};
use deserializer::typed;
use file::{SHARED_KEYS, SuiteFile};
use image::Image;
use layers::Layers;
use located::Located;
use names::Names;
use node::{Entry, Kind, Node};

const DEFAULT_BUDGET: Duration = Duration::from_secs(120);
const MAX_SCENARIOS: usize = 10_000;

pub struct Suite {
    pub name: String,
    pub folder: PathBuf,
    /// The YAML files that it was read from.
    pub sources: Vec<Arc<Source>>,
    /// What reports call the agent.
    pub profile: Option<String>,
    pub vars: BTreeMap<String, String>,
    pub budget: Duration,
    pub limits: Limits,
    /// With its templates rendered, and its host paths but `inputs` made absolute.
    pub image: Image,
    pub snapshot: Option<PathBuf>,
    /// Every scenario that applies to the agent, selected or not.
    pub scenario_names: Vec<String>,
    pub selected: Vec<Case>,
    /// Every scenario that does not.
    pub not_applicable: Vec<NotApplicable>,
    /// Likely slips that change nothing.
    pub warnings: Vec<Mistake>,
}

pub struct Case {
    pub scenario: Scenario,
    pub outline: Outline,
    /// The suite's snapshot file, unless the scenario names another or deletes it.
    pub snapshot: Option<PathBuf>,
    used_vars: BTreeSet<String>,
    /// The scenario's own `agent.command`, which no profile replaces.
    own_command: Option<source::Position>,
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

    fn from_root(layers: Layers, root: Node, choices: &Choices) -> Result<Self, Mistake> {
        let (suite, warnings) = warnings::given_by(|| Self::lower(layers, root, choices));
        Ok(Self { warnings, ..suite? })
    }

    fn lower(mut layers: Layers, root: Node, choices: &Choices) -> Result<Self, Mistake> {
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
        let mut image = image::lower(&root, file.image, choices, &scope, |node| names.check(node, &mut used))?;
        paths::resolve(&mut image, &root)?;
        let scenarios = Scenarios::read(&root, &folder, &names, &scope)?;
        let scenario_names: Vec<String> = scenarios.cases.iter().map(|case| case.outline.scenario.clone()).collect();
        let selected = select(scenarios.cases, &scenarios.not_applicable, choices)?;
        if let Some(at) =
            selected.iter().find_map(|case| case.own_command.as_ref()).filter(|_| layers.agent_is_replaced)
        {
            let mistake =
                at.mistake("this scenario has a command of its own, so it would not run the agent of --agent");
            return Err(mistake.help("remove the command, or leave the scenario out with --only"));
        }
        used.extend(selected.iter().flat_map(|case| case.used_vars.iter().cloned()));
        if let Some((name, _)) = choices.vars.iter().find(|(name, _)| !used.contains(name)) {
            let mistake = root.mistake(&["vars", name], format!("nothing that would run uses `vars.{name}`"));
            return Err(mistake.help("setting it would test nothing new; use it in a template, or leave it unset"));
        }
        let profile_file = file.agent.profile.map(|profile| profile.rsplit('/').next().unwrap_or_default().to_owned());
        Ok(Self {
            name: source.name.trim_start_matches("builtin:").trim_end_matches("/proof.yaml").to_owned(),
            snapshot: file.snapshot.map(|name| folder.join(&*name)),
            folder,
            sources: layers.sources,
            profile: file.agent.name.or(profile_file),
            vars,
            budget: file.budget.map_or(DEFAULT_BUDGET, |budget| budget.0),
            limits: limits(&file.limits)?,
            image,
            scenario_names,
            selected: shard(selected, choices.shard)?,
            not_applicable: if choices.only.is_empty() { scenarios.not_applicable } else { Vec::new() },
            warnings: Vec::new(),
        })
    }
}

fn limits(limits: &Located<Limits>) -> Result<Limits, Mistake> {
    let is_zero = [limits.processes, limits.memory_mib, limits.disk_mib, limits.events, limits.packets].contains(&0);
    limits.require(!is_zero, "a limit must be above zero").map(|()| **limits)
}

#[derive(Default)]
struct Scenarios {
    cases: Vec<Case>,
    not_applicable: Vec<NotApplicable>,
}

impl Scenarios {
    fn read(root: &Node, folder: &Path, names: &Names, scope: &Scope) -> Result<Self, Mistake> {
        let (mut scenarios, mut applicable) = (Self::default(), Vec::new());
        let entries = root.get("scenarios").map_or(&[][..], Node::entries);
        if entries.len() > MAX_SCENARIOS {
            return Err(
                root.mistake(&["scenarios"], format!("more than {MAX_SCENARIOS} scenarios, the limit for a suite"))
            );
        }
        // A null among the shared keys is judged in each scenario, where it may delete some of the profile's `silence`.
        let unshared = root.entries().iter().filter(|entry| !SHARED_KEYS.contains(&entry.key.as_str())).cloned();
        warn_of_idle_nulls(Node { kind: Kind::Map(unshared.collect()), at: root.at.clone() }.idle_nulls());
        warn_of_idle_nulls(entries.iter().filter(|own| own.is_idle_null()));
        for own in entries.iter().filter(|entry| !matches!(entry.value.kind, Kind::Null)) {
            let node = with_shared_keys(root, own, scope)?;
            warn_of_idle_nulls(node.idle_nulls());
            let scenario: scenario::Scenario = typed(&node)?;
            match scenario.unmet_requirement() {
                Some(reason) => scenarios.not_applicable.push(NotApplicable { name: own.key.clone(), reason }),
                None => applicable.push((own, node, scenario)),
            }
        }
        for (own, node, typed) in &applicable {
            let (scenario, outline) =
                typed.lower(&own.key, applicable.len(), scope).map_err(|mistake| mistake.or_at(&own.at))?;
            let own_command = own.value.get("agent").and_then(|agent| agent.entry("command"));
            scenarios.cases.push(Case {
                scenario,
                outline,
                snapshot: typed.snapshot.as_ref().map(|name| folder.join(&**name)),
                used_vars: names.clone().check_scenario(node)?,
                own_command: own_command.map(|command| command.at.clone()),
            });
        }
        if scenarios.cases.is_empty() && scenarios.not_applicable.is_empty() {
            let mistake = root.mistake(&["scenarios"], "the suite has no scenario, so it can prove nothing");
            return Err(mistake.help("add one, such as `scenarios: { starts: {} }`"));
        }
        Ok(scenarios)
    }
}

fn warn_of_idle_nulls<'a>(idle_nulls: impl IntoIterator<Item = &'a Entry>) {
    for Entry { key, at, .. } in idle_nulls {
        let slip = at.mistake(format!("`{key}: null` deletes nothing, as no `{key}` is inherited here"));
        slip.help("check its spelling and indentation, or remove it").warn();
    }
}

/// A scenario, laid over the keys that the suite has for all.
fn with_shared_keys(root: &Node, own: &Entry, vars: &Scope) -> Result<Node, Mistake> {
    if !is_scenario_name(&own.key) {
        return Err(own.at.mistake("a scenario's name can have only letters, digits, `-`, `_` and `.`, up to 200"));
    }
    if let Some(profile) = own.value.get("agent").and_then(|agent| agent.entry("use")) {
        let mistake = profile.at.mistake("a scenario cannot change the profile, as all share one image");
        return Err(mistake.help("choose it for the whole suite, or with --agent"));
    }
    let shared = SHARED_KEYS.iter().filter_map(|key| root.entry(key).cloned()).collect();
    let mut node = Node { kind: Kind::Map(shared), at: own.at.clone() };
    node.merge(own.value.clone());
    layers::apply_silence(&mut node, vars)?;
    layers::inline_copies(&mut node)?;
    known_failure::spread(&mut node);
    Ok(node)
}

fn select(mut cases: Vec<Case>, not_applicable: &[NotApplicable], choices: &Choices) -> Result<Vec<Case>, Mistake> {
    let names = cases.iter().map(|case| &case.outline.scenario).chain(not_applicable.iter().map(|left| &left.name));
    if let Some(unknown) = choices.only.iter().find(|name| names.clone().all(|known| known != *name)) {
        return Err(Mistake::new(format!("the suite has no scenario `{unknown}`")).suggest(unknown, names));
    }
    let is_chosen = |name: &String| choices.only.is_empty() || choices.only.contains(name);
    cases.retain(|case| is_chosen(&case.outline.scenario));
    match not_applicable.iter().find(|left| is_chosen(&left.name)) {
        Some(NotApplicable { name, reason }) if cases.is_empty() => {
            Err(Mistake::new(format!("no scenario applies to this agent; for {name}, {reason}")))
        }
        _ => Ok(cases),
    }
}

fn shard(cases: Vec<Case>, shard: Option<Shard>) -> Result<Vec<Case>, Mistake> {
    let Some(Shard { index, count }) = shard else { return Ok(cases) };
    if index > cases.len() {
        let mistake = Mistake::new(format!("shard {index}/{count} has no scenario"));
        return Err(mistake.help(format!("use at most {} shards", cases.len())));
    }
    Ok(cases.into_iter().skip(index - 1).step_by(count).collect())
}
