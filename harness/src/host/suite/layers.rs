//! Finds a suite's files and lays them over each other: profile, extended suites, the suite itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::builtin::Shelf;
use super::node::{Entry, Kind, Node};
use super::profile::{self, ProfileFacts, Reference};
use super::source::{Mistake, Source};
use super::{inheritance, neighbours, yaml};

pub const SUITE_NAMES: [&str; 3] = ["proof.yaml", "proof.yml", "proof.json"];
const MAX_EXTENDS: usize = 8;

#[derive(Default)]
pub struct Layers {
    /// Every file that was read, the suite's own first.
    pub sources: Vec<Arc<Source>>,
    /// Whether the command line has put another profile in place of the suite's agent.
    pub agent_is_replaced: bool,
    /// Which profile and mode were laid under the suite.
    pub profile: ProfileFacts,
    /// Where that profile is, unless it is a built-in one.
    profile_file: Option<PathBuf>,
}

impl Layers {
    /// Reads a suite named on the command line or in `extends`.
    pub fn open(&mut self, name: &str, from: &Path) -> Result<Node, Mistake> {
        let path = from.join(name);
        let in_folder: Vec<PathBuf> =
            SUITE_NAMES.iter().map(|file| path.join(file)).filter(|file| file.exists()).collect();
        match &in_folder[..] {
            [file] => self.read(file, None),
            [first, second, ..] => {
                Err(Mistake::new(format!("both {} and {} exist", first.display(), second.display()))
                    .help("name the one to use"))
            }
            [] if path.exists() && !path.is_dir() => self.read(&path, None),
            [] if path.is_dir() && !Shelf::Suites.names().contains(&name) => {
                Err(Mistake::new(format!("there is no proof.yaml in `{name}`"))
                    .help("start one with `proof init`, or run a built-in suite from `proof list`"))
            }
            [] => self.builtin(Shelf::Suites, "suite", name),
        }
    }

    fn builtin(&mut self, shelf: Shelf, noun: &str, name: &str) -> Result<Node, Mistake> {
        match shelf.find(name).map_err(|error| Mistake::new(error.to_string()))? {
            Some((path, label)) => self.read(&path, Some(label)),
            None => {
                Err(Mistake::new(format!("`{name}` is neither a file nor a built-in {noun}"))
                    .suggest(name, shelf.names()))
            }
        }
    }

    fn read(&mut self, path: &Path, label: Option<String>) -> Result<Node, Mistake> {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let taken = self.sources.iter().any(|source| source.name == file_name);
        let name = if taken { format!("{file_name}#{}", self.sources.len() + 1) } else { file_name.into_owned() };
        self.add(yaml::read(path, label.unwrap_or(name))?)
    }

    pub fn add(&mut self, node: Node) -> Result<Node, Mistake> {
        self.sources.push(node.at.source.clone());
        match node.kind {
            Kind::Map(_) => Ok(node),
            _ => Err(node.at.mistake("expected a map of keys, such as `agent` and `scenarios`")),
        }
    }

    /// The whole suite, with the `chosen` profile and mode in place of those that it names. `mode` overrides both.
    pub fn resolve(&mut self, suite: Node, chosen: Option<&str>, mode: Option<&str>) -> Result<Node, Mistake> {
        let source = suite.at.source.clone();
        // A suite that `explore` writes for a profile alone takes the profile's folder instead.
        let has_own_folder = source.path.exists() || suite.get("extends").is_some();
        let mut suite = self.extend(suite, 0)?;
        let named = suite.get("agent").and_then(|agent| agent.get("use")).cloned();
        let own = named.as_ref().and_then(|node| Some(Reference::parse(node.text()?, node.at.source.folder())));
        let chosen = chosen.map(|text| Reference::parse(text, Path::new("")));
        let mut whole = match (chosen, &named) {
            (Some(chosen), _) if own.is_none_or(|own| own.profile != chosen.profile) => {
                // These were written for the agent that is being replaced.
                if let Some(agent) = suite.get_mut("agent") {
                    for key in ["command", "serve", "probe", "config", "login", "resume", "max_turns", "policies"] {
                        agent.take(key);
                    }
                }
                let mut agent = Node::empty_map(&suite.at);
                agent.merge_entry(entry("use", Node::string(chosen.profile.to_owned(), &suite.at)));
                suite.merge_entry(entry("agent", agent));
                self.agent_is_replaced = true;
                self.profile(chosen.in_mode(mode), Path::new(""))?
            }
            (_, Some(node)) => {
                let own = own.ok_or_else(|| node.at.mistake("`use` names a profile or a profile file"))?;
                let profile = self.profile(chosen.unwrap_or(own).in_mode(mode), node.at.source.folder());
                profile.map_err(|mistake| if chosen.is_some() { mistake } else { mistake.or_at(&node.at) })?
            }
            _ => Node::empty_map(&suite.at),
        };
        let beside = self.profile_file.as_deref().filter(|_| has_own_folder);
        let mount = beside.and_then(|profile| neighbours::bring_along(&mut whole, profile, &source));
        inheritance::warn_of_shared_version(&whole, &suite);
        inheritance::drop_installs(&mut whole, &mut suite);
        inheritance::prepend_installs(&whole, &mut suite);
        whole.merge(suite);
        mount.into_iter().for_each(|folder| neighbours::add_mount(&mut whole, folder));
        Ok(whole)
    }

    pub fn extend(&mut self, mut suite: Node, depth: usize) -> Result<Node, Mistake> {
        let Some(Entry { value, at, .. }) = suite.take("extends") else { return Ok(suite) };
        let name = value.text().ok_or_else(|| at.mistake("`extends` names one suite"))?;
        if depth == MAX_EXTENDS {
            return Err(at.mistake(format!("`extends` goes more than {MAX_EXTENDS} deep; does a suite extend itself?")));
        }
        let base = self.open(name, at.source.folder()).map_err(|mistake| mistake.or_at(&at))?;
        let mut base = self.extend(base, depth + 1)?;
        inheritance::drop_installs(&mut base, &mut suite);
        inheritance::keep_real_time(&mut base, &suite);
        base.merge(suite);
        Ok(base)
    }

    fn profile(&mut self, reference: Reference, from: &Path) -> Result<Node, Mistake> {
        let name = reference.profile;
        let path = from.join(name);
        let is_file = path.is_file() && !Shelf::Profiles.names().contains(&name);
        let file = if is_file { self.read(&path, None) } else { self.builtin(Shelf::Profiles, "profile", name) }?;
        self.profile.reference = Some(name.to_owned());
        self.profile_file = is_file.then_some(path);
        self.profile.mode = reference.mode.map(str::to_owned);
        self.profile.modes = profile::mode_names(&file);
        profile::as_suite(&file, reference)
    }
}

fn entry(key: &str, value: Node) -> Entry {
    Entry::new(key.to_owned(), value.at.clone(), value)
}
