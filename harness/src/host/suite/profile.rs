//! Reads a profile: a file of the keys of `agent` and some of a suite's, with one of its modes laid over them.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::Path;

use super::names::Names;
use super::node::{Entry, Kind, Node};
use super::source::Mistake;
use crate::contract::{DEFAULT_MODE, is_scenario_name};

/// What a profile may hold beside the keys of `agent`.
const SUITE_KEYS: [&str; 11] =
    ["vars", "budget", "limits", "image", "agent", "services", "servers", "network", "secrets", "provider", "time"];

/// What the chosen profile says of the agent, in the chosen mode.
#[derive(Clone, Debug, Default)]
pub struct ProfileFacts {
    /// The profile without its mode, as `--agent` takes it. A suite need not use one.
    pub reference: Option<String>,
    /// The chosen mode, unless the profile is used as it stands.
    pub mode: Option<String>,
    /// All that the profile declares, in its order.
    pub modes: Vec<String>,
    pub max_turns: Option<NonZeroU32>,
    pub can_resume: bool,
}

/// `PROFILE` or `PROFILE:MODE`.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub profile: &'a str,
    pub mode: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// A file in `folder` may have a colon in its own name.
    pub fn parse(text: &'a str, folder: &Path) -> Self {
        match text.rsplit_once(':').filter(|(_, mode)| !mode.contains('/') && !folder.join(text).is_file()) {
            Some((profile, mode)) => Self { profile, mode: Some(mode) },
            None => Self { profile: text, mode: None },
        }
    }

    pub fn in_mode(self, mode: Option<&'a str>) -> Self {
        Self { mode: mode.or(self.mode), ..self }
    }
}

impl ProfileFacts {
    /// What reports call the agent: its `name`, or else its profile's file name, and then the mode.
    pub fn agent_name(&self, name: Option<String>) -> Option<String> {
        let name = name.or_else(|| Some(self.reference.as_ref()?.rsplit('/').next()?.to_owned()))?;
        Some(match &self.mode {
            Some(mode) => format!("{name}:{mode}"),
            None => name,
        })
    }
}

pub fn mode_names(file: &Node) -> Vec<String> {
    file.entries_of("modes").iter().map(|mode| mode.key.clone()).collect()
}

/// The profile in the shape of a suite.
pub fn as_suite(file: &Node, reference: Reference) -> Result<Node, Mistake> {
    let mut file = file.clone();
    let names = mode_names(&file);
    let modes = file.take("modes").map_or_else(|| Node::empty_map(&file.at), |modes| modes.value);
    if !matches!(modes.kind, Kind::Map(_)) {
        return Err(modes.at.mistake("`modes` is a map from each mode's name to the keys that it changes"));
    }
    modes.entries().iter().try_for_each(|mode| check_mode(mode, &file))?;
    let mut suite = nest_agent_keys(&file)?;
    if let Some(mode) = reference.mode.filter(|mode| *mode != DEFAULT_MODE) {
        let overlay = modes.get(mode).ok_or_else(|| {
            let help = match names.is_empty() {
                true => "it declares no `modes`".to_owned(),
                false => format!("leave the mode out, or choose one of: {}", names.join(", ")),
            };
            Mistake::new(format!("the profile `{}` has no mode `{mode}`", reference.profile)).help(help)
        })?;
        suite.merge(nest_agent_keys(overlay)?);
    }
    Ok(suite)
}

fn nest_agent_keys(keys: &Node) -> Result<Node, Mistake> {
    let (mut suite, mut agent) = (Node::empty_map(&keys.at), Node::empty_map(&keys.at));
    for key in keys.entries() {
        if SUITE_KEYS.contains(&key.key.as_str()) { &mut suite } else { &mut agent }.merge_entry(key.clone());
    }
    suite.merge_entry(Entry::new("agent".to_owned(), agent.at.clone(), agent));
    match suite.get("agent").and_then(|agent| agent.entry("use")) {
        Some(nested) => Err(nested.at.mistake("a profile cannot `use` another one")),
        None => Ok(suite),
    }
}

fn check_mode(mode: &Entry, profile: &Node) -> Result<(), Mistake> {
    if !is_scenario_name(&mode.key) {
        return Err(mode.at.mistake("a mode's name can have only letters, digits, `-`, `_` and `.`"));
    }
    if mode.key == DEFAULT_MODE {
        return Err(mode.at.mistake("`default` is the profile as it stands, so no mode can have that name"));
    }
    if !matches!(mode.value.kind, Kind::Map(_)) {
        return Err(mode.at.mistake("a mode is a map of the keys that it changes"));
    }
    let image_vars = vars_of_image(profile);
    let vars = mode.value.entries_of("vars");
    match mode.value.entry("image").or_else(|| vars.iter().find(|var| image_vars.contains(&var.key))) {
        Some(Entry { key, at, .. }) => Err(at
            .mistake(format!("a mode cannot change `{key}`, as all modes share one install"))
            .help("install what every mode needs in the profile's own `image`")),
        None => Ok(()),
    }
}

fn vars_of_image(profile: &Node) -> BTreeSet<String> {
    let vars = profile.entries_of("vars");
    let names = Names::of_vars(&vars.iter().map(|var| (var.key.clone(), String::new())).collect());
    let mut used = BTreeSet::new();
    if let Some(image) = profile.get("image") {
        // Its templates are checked later, when the suite's vars are known too.
        let _ = names.check(image, &mut used);
    }
    used
}
