//! Loads a suite: YAML in, a plan and an outline of each scenario out.

mod agent;
pub mod builtin;
mod call;
mod call_expect;
mod cases;
mod choices;
mod conversation;
mod copies;
mod deserializer;
pub mod examples;
mod faithful;
pub mod file;
mod hints;
pub mod image;
mod in_mode;
mod inheritance;
mod keys;
mod known_failure;
mod layers;
mod located;
mod lone_profile;
mod names;
mod neighbours;
mod node;
mod outside;
mod overlays;
mod participants;
mod paths;
mod policies;
mod profile;
mod provider;
mod ready;
mod request;
mod requirements;
pub mod scenario;
mod selection;
mod server;
mod shared_stubs;
mod source;
mod step;
mod step_lowering;
mod values;
mod versions;
mod warnings;
mod words;
pub mod written;
mod yaml;

pub use cases::Case;
pub use choices::{Choices, fits_name};
pub use layers::SUITE_NAMES;
pub use paths::{NPM_MANIFEST, PYTHON_MANIFESTS, can_be_mounted, host_path};
pub use profile::ProfileFacts;
pub use source::{Mistake, Source};

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::contract::{Limits, NotApplicable};
use cases::Cases;
use deserializer::typed;
use image::Image;
use in_mode::SuiteInMode;
use layers::Layers;
use located::Located;
use node::Node;
use selection::{select, shard};

const DEFAULT_BUDGET: Duration = Duration::from_secs(120);

pub struct Suite {
    pub name: String,
    pub folder: PathBuf,
    /// The YAML files that it was read from.
    pub sources: Vec<Arc<Source>>,
    /// What reports call the agent.
    pub profile: Option<String>,
    pub profile_facts: ProfileFacts,
    /// Whether `--agent` has put another profile in place of the suite's agent.
    pub replaces_agent: bool,
    pub vars: BTreeMap<String, String>,
    pub budget: Duration,
    pub limits: Limits,
    /// With its templates rendered, and its host paths but `inputs` made absolute.
    pub image: Image,
    pub snapshot: Option<PathBuf>,
    /// Every scenario that applies to the agent, selected or not.
    pub scenario_names: Vec<String>,
    pub selected: Vec<Case>,
    /// The selected scenarios that do not apply.
    pub not_applicable: Vec<NotApplicable>,
    /// Likely slips that change nothing.
    pub warnings: Vec<Mistake>,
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

    /// Loads a profile by itself, with a scenario for each of its modes. Nothing, if `name` is no profile.
    pub fn of_profile(name: &str, choices: &Choices) -> Option<Result<Self, Mistake>> {
        let text = lone_profile::trial_suite(name)?;
        Some(Self::from_text(name, &Path::new(name).with_file_name("profile check"), text, choices))
    }

    fn from_root(layers: Layers, root: Node, choices: &Choices) -> Result<Self, Mistake> {
        let (suite, warnings) = warnings::given_by(|| Self::lower(layers, root, choices));
        Ok(Self { warnings, ..suite? })
    }

    fn lower(mut layers: Layers, written: Node, choices: &Choices) -> Result<Self, Mistake> {
        let source = written.at.source.clone();
        let folder = Path::new(".").join(source.folder()).canonicalize();
        let folder =
            folder.map_err(|error| Mistake::new(format!("cannot find the folder of {}: {error}", source.name)))?;
        let (usual, file) = SuiteInMode::resolve(&mut layers, written.clone(), choices, None)?;
        let SuiteInMode { root, vars, names, scope, .. } = &usual;

        let mut used = BTreeSet::new();
        let mut image = image::lower(root, file.image, choices, scope, |node| names.check(node, &mut used))?;
        paths::resolve(&mut image, root)?;
        paths::resolve_project(&mut image, root, &folder)?;
        let cases = Cases::read(&usual, &usual.in_scenarios_modes(&layers, &written, choices)?, &folder)?;
        let scenario_names: Vec<String> = cases.applicable.iter().map(|case| case.outline.scenario.clone()).collect();
        let selected = select(cases.applicable, &cases.not_applicable, choices)?;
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
        let profile_facts =
            ProfileFacts { max_turns: file.agent.max_turns, can_resume: file.agent.resume.is_some(), ..layers.profile };
        Ok(Self {
            name: source.name.trim_start_matches("builtin:").trim_end_matches("/proof.yaml").to_owned(),
            snapshot: file.snapshot.map(|name| folder.join(&*name)),
            folder,
            sources: layers.sources,
            profile: profile_facts.agent_name(file.agent.name),
            profile_facts,
            vars: vars.clone(),
            replaces_agent: layers.agent_is_replaced,
            budget: file.budget.map_or(DEFAULT_BUDGET, |budget| budget.0),
            limits: limits(&file.limits)?,
            image,
            scenario_names,
            selected: shard(selected, choices.shard)?,
            not_applicable: cases.not_applicable.into_iter().filter(|unfit| choices.selects(&unfit.name)).collect(),
            warnings: Vec::new(),
        })
    }
}

fn limits(limits: &Located<Limits>) -> Result<Limits, Mistake> {
    let is_zero = [limits.processes, limits.memory_mib, limits.disk_mib, limits.events, limits.packets].contains(&0);
    limits.require(!is_zero, "a limit must be above zero").map(|()| **limits)
}
