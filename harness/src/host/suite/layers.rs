//! Finds a suite's files and lays them over each other: profile, extended suites, the suite itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::builtin::Shelf;
use super::node::{Entry, Kind, Node};
use super::profile::{self, ProfileFacts, Reference};
use super::source::{Mistake, Position, Source};
use super::{neighbours, yaml};
use crate::contract::template::{self, Scope};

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
        let own = named.as_ref().and_then(|node| Some(Reference::parse(node.text()?, folder_of(&node.at))));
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
                let profile = self.profile(chosen.unwrap_or(own).in_mode(mode), folder_of(&node.at));
                profile.map_err(|mistake| if chosen.is_some() { mistake } else { mistake.or_at(&node.at) })?
            }
            _ => Node::empty_map(&suite.at),
        };
        let beside = self.profile_file.as_deref().filter(|_| has_own_folder);
        let mount = beside.and_then(|profile| neighbours::bring_along(&mut whole, profile, &source));
        warn_of_shared_version(&whole, &suite);
        drop_installs(&mut whole, &mut suite);
        prepend_installs(&whole, &mut suite);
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
        let base = self.open(name, folder_of(&at)).map_err(|mistake| mistake.or_at(&at))?;
        let mut base = self.extend(base, depth + 1)?;
        drop_installs(&mut base, &mut suite);
        keep_real_time(&mut base, &suite);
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

fn folder_of(at: &Position) -> &Path {
    at.source.path.parent().unwrap_or(Path::new(""))
}

/// A profile and a suite share their vars, so a suite that means a server's version by it would also change the agent's.
fn warn_of_shared_version(profile: &Node, suite: &Node) {
    let declared = |file: &Node| Some(file.get("vars")?.entry("version")?.at.clone());
    let reads_it = |file: &Node| file.texts().iter().any(|text| text.contains("vars.version"));
    let keeps_install = suite
        .get("image")
        .and_then(|image| image.entry("setup"))
        .is_none_or(|setup| !matches!(setup.value.kind, Kind::Null));
    if let Some(at) =
        declared(profile).and(declared(suite)).filter(|_| reads_it(profile) && reads_it(suite) && keeps_install)
    {
        let slip =
            at.mistake("this `version` also sets the version of the agent, as its profile has a var of that name");
        slip.help("if it is the version of something else, give it another name, such as `server_version`").warn();
    }
}

/// What a profile installs comes before what the suite does.
fn prepend_installs(profile: &Node, suite: &mut Node) {
    for key in ["pip", "npm", "setup"] {
        let first = profile.get("image").and_then(|image| image.get(key));
        if let (Some(first), Some(own)) = (first, suite.get_mut("image").and_then(|image| image.get_mut(key)))
            && !matches!(own.kind, Kind::Null | Kind::Blank)
        {
            own.kind = Kind::List([first.items(), own.items()].concat());
        }
    }
}

/// `setup: null` drops all that `base` installs, as it did when `setup` was the only way to.
fn drop_installs(base: &mut Node, suite: &mut Node) {
    let setup =
        suite.get_mut("image").and_then(|image| image.entries_mut().iter_mut().find(|entry| entry.key == "setup"));
    if let (Some(image), Some(setup)) = (base.get_mut("image"), setup)
        && matches!(setup.value.kind, Kind::Null)
    {
        for key in ["pip", "npm", "node", "project", "scripts"] {
            setup.overrides |= image.take(key).is_some();
        }
    }
}

/// With real time, profiles cut an agent's retries short. A bound on the requests of a built-in scenario was written for
/// that, unless `time` stands beside it.
fn keep_real_time(base: &mut Node, suite: &Node) {
    let scenarios = suite.get("scenarios").filter(|_| suite.entry("time").is_none()).map_or(&[][..], Node::entries);
    for own in scenarios
        .iter()
        .filter(|own| own.value.get("expect").is_some_and(|expect| expect.get("model_requests").is_some()))
    {
        let inherited = base.get_mut("scenarios").and_then(|all| all.get_mut(&own.key));
        let has_no_bound =
            |scenario: &&mut Node| scenario.get("expect").is_none_or(|expect| expect.get("model_requests").is_none());
        let is_built_in = |scenario: &&mut Node| {
            scenario.entry("time").is_some_and(|time| time.at.source.name.starts_with("builtin:consent/"))
        };
        inherited.filter(has_no_bound).filter(is_built_in).map(|scenario| scenario.take("time"));
    }
}

/// Takes `without_mcp` out of a scenario, and lays it over the rest if the agent has no MCP.
pub fn apply_without_mcp(scenario: &mut Node) -> Result<(), Mistake> {
    let Some(Entry { value: mut overlay, at, .. }) = scenario.take("without_mcp") else { return Ok(()) };
    let has_mcp = scenario.get("agent").is_none_or(|agent| {
        let has = agent.get("has").map_or(&[][..], Node::items);
        agent.get("probe").is_none() || has.iter().any(|word| word.text() == Some("mcp"))
    });
    match overlay.kind {
        Kind::Map(_) if !has_mcp => {
            overlay.at = scenario.at.clone();
            scenario.merge(overlay);
        }
        Kind::Map(_) | Kind::Null => {}
        _ => return Err(at.mistake("`without_mcp` is a map of the keys that it changes")),
    }
    Ok(())
}

/// Lays the agent's other keys over its `silence`, or with `on_defaults` leaves that out.
pub fn apply_silence(scenario: &mut Node, vars: &Scope) -> Result<(), Mistake> {
    let Some(agent) = scenario.get_mut("agent") else { return Ok(()) };
    let on_defaults = match agent.get("on_defaults") {
        Some(switch) => (vars.render(switch.text().unwrap_or_default()).ok())
            .and_then(|text| text.to_lowercase().parse().ok())
            .ok_or_else(|| switch.at.mistake("`on_defaults` must come out as true or false"))?,
        None => false,
    };
    let Some(Entry { value: mut silenced, .. }) = agent.take("silence").filter(|_| !on_defaults) else { return Ok(()) };
    let network = silenced.take("network");
    silenced.merge(agent.clone());
    *agent = silenced;
    if let Some(network) = network {
        let own = scenario.take("network");
        [network].into_iter().chain(own).for_each(|entry| scenario.merge_entry(entry));
    }
    Ok(())
}

/// Turns each `{copy: PATH}` among the files of the agent and the services into that file's text.
pub fn inline_copies(holder: &mut Node) -> Result<(), Mistake> {
    holder.get_mut("agent").map_or(Ok(()), inline_copies_of)?;
    let services = holder.get_mut("services").map_or(&mut [][..], Node::entries_mut);
    services.iter_mut().try_for_each(|service| inline_copies_of(&mut service.value))
}

fn inline_copies_of(program: &mut Node) -> Result<(), Mistake> {
    let Some(files) = program.get_mut("files") else { return Ok(()) };
    for file in files.entries_mut() {
        if let [copy] = file.value.entries()
            && let ("copy", Some(name)) = (copy.key.as_str(), copy.value.text())
        {
            let text = yaml::read_text(&folder_of(&copy.at).join(name)).map_err(|mistake| mistake.or_at(&copy.at))?;
            file.value = Node::string(template::literal(&text), &copy.at);
        }
    }
    Ok(())
}
