//! The catalogue: each entry is a few steps with one legal oddity, in the words of a suite.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::steps::{calls, items, turns};
use crate::contract::{ApiKind, Legality, ModelQuirk, ServerQuirk, is_scenario_name};
use crate::host::suite::{builtin, fits_name, read_as_json};

/// The plain entry's server.
pub const USUAL_SERVER: &str = "notes";

/// An entry's place in the catalogue.
pub type EntryId = usize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(skip)]
    pub name: String,
    /// The name of its file.
    #[serde(skip)]
    pub family: String,
    /// What it is, and why that is legal.
    pub about: String,
    /// Entries of one group that end in the same way show one bug. The default is the entry's name.
    #[serde(default)]
    group: Option<String>,
    /// The model APIs that it is for, beyond what its quirks say.
    #[serde(default)]
    apis: Option<Vec<ApiName>>,
    /// Whether it is played only with `--dialects`. The default is what its quirks say.
    #[serde(default)]
    dialect: Option<bool>,
    /// It can keep a conversation from starting, so it comes first in one whose other entries have no servers.
    #[serde(default)]
    risky: bool,
    /// It changes what comes of any other entry, so it gets a conversation of its own.
    #[serde(default)]
    pub alone: bool,
    /// A correct agent need not support this. If it fails in good time, it is untried, and so are the entries `after` it.
    #[serde(default)]
    pub optional: bool,
    /// A simpler entry that it builds on, so that one bug is not found twice.
    #[serde(default)]
    pub after: Option<String>,
    /// A correct agent may end its run at this with an error, but must not go on wrongly.
    #[serde(default)]
    pub may_refuse: bool,
    /// The entries, groups and families that have this one's oddity among others. If they break the same law as this
    /// one, that is this one's bug.
    #[serde(default)]
    pub explains: Vec<String>,
    /// Its oddity is in the arguments or the tools that it names, so the probe of an agent with no MCP cannot stand in.
    #[serde(default)]
    pub needs_mcp: bool,
    /// The agent has no MCP, and its probe cannot stand in.
    #[serde(skip)]
    pub is_unsupported: bool,
    /// The agent has no MCP, so the calls go to its probe.
    #[serde(skip)]
    pub calls_probe: bool,
    pub scenario: Map<String, Value>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ApiName {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

fn quirks_of<Quirk: serde::de::DeserializeOwned>(holder: &Value) -> impl Iterator<Item = Quirk> {
    items(&holder["quirks"]).iter().filter_map(|name| serde_json::from_value(name.clone()).ok())
}

impl Entry {
    fn key(&self, name: &str) -> &Value {
        self.scenario.get(name).unwrap_or(&Value::Null)
    }

    pub fn group(&self) -> &str {
        self.group.as_ref().unwrap_or(&self.name)
    }

    /// Whether this name or glob fits its own name, its group's or its family's.
    pub fn is_named(&self, pattern: &str) -> bool {
        [&*self.name, self.group(), &self.family].iter().any(|name| fits_name(pattern, name))
    }

    pub fn steps(&self) -> &[Value] {
        items(self.key("steps"))
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.key("servers").as_object().into_iter().flatten()
    }

    pub fn turns(&self) -> usize {
        self.steps().iter().map(turns).sum()
    }

    /// Whether it needs a conversation of its own, as it does if it has a key that would affect other entries.
    pub fn is_alone(&self) -> bool {
        self.alone
            || self.scenario.keys().any(|key| !["steps", "servers", "prompt", "requires"].contains(&key.as_str()))
    }

    pub fn is_risky(&self) -> bool {
        self.risky || self.scenario.contains_key("prompt")
    }

    /// Whether nothing can follow it: it gives the final answer, or answers every request from there on.
    pub fn is_final(&self) -> bool {
        let is_endless = |fault: &Value| fault.get("times").is_none();
        self.steps().last().is_some_and(|last| last.get("say").is_some() || last.get("fault").is_some_and(is_endless))
    }

    /// Whether the model or a tool fails in it, at which a correct agent may stop.
    pub fn has_error(&self) -> bool {
        let fails = |call: &Value| {
            let is_broken = ["raw_args", "server"].iter().any(|key| call.get(key).is_some());
            is_broken || call["result"]["isError"] == true || call["result"].get("error").is_some()
        };
        self.steps().iter().any(|step| step.get("fault").is_some() || calls(step).iter().any(fails))
    }

    pub fn needs_resume(&self) -> bool {
        items(self.key("requires")).iter().any(|word| word == "resume")
    }

    fn model_quirks(&self) -> impl Iterator<Item = ModelQuirk> {
        self.steps().iter().chain([self.key("provider")]).flat_map(quirks_of)
    }

    pub fn is_dialect(&self) -> bool {
        let of_servers =
            self.servers().flat_map(|(_, server)| quirks_of::<ServerQuirk>(server)).map(|quirk| quirk.row().legality);
        self.dialect.unwrap_or_else(|| {
            self.model_quirks().map(|quirk| quirk.row().legality).chain(of_servers).any(|own| own == Legality::Dialect)
        })
    }

    pub fn is_for(&self, api: ApiKind) -> bool {
        let is_named =
            self.apis.as_ref().is_none_or(|names| names.iter().any(|name| ApiKind::ALL[*name as usize] == api));
        is_named && self.model_quirks().all(|quirk| quirk.row().apis.contains(&api))
    }
}

/// The plain entry is the first. The others take their prompt, their last answer and their usual tools from it.
pub struct Catalogue(pub Vec<Entry>);

impl Catalogue {
    pub const PLAIN: EntryId = 0;

    /// Each file is a family. The built-in ones are played in the order of their names, which begin with a number.
    /// With `own_files`, their entries take the place of all built-in ones but the plain one.
    pub fn read(own_files: &[PathBuf]) -> Result<Self> {
        let folder = std::fs::read_dir(builtin::catalogue()?)?;
        let mut files: Vec<_> = folder.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
        files.sort();
        if !own_files.is_empty() {
            files.splice(1.., own_files.iter().cloned());
        }
        let mut catalogue = Self(Vec::new());
        for file in files {
            catalogue.add_family(&file).with_context(|| format!("in the catalogue {}", file.display()))?;
        }
        for entry in &catalogue.0 {
            let unknown = entry.explains.iter().find(|name| !catalogue.0.iter().any(|other| other.is_named(name)));
            ensure!(unknown.is_none(), "`explains` in `{}` must name entries, groups or families", entry.name);
        }
        Ok(catalogue)
    }

    fn add_family(&mut self, file: &Path) -> Result<()> {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let family = stem.trim_start_matches(|character: char| character.is_ascii_digit() || character == '-');
        let named: IndexMap<String, Value> = serde_json::from_value(read_as_json(file)?)?;
        ensure!(!named.is_empty(), "it has no entries");
        for (name, keys) in named {
            let entry: Entry = serde_json::from_value(keys).with_context(|| format!("the entry `{name}`"))?;
            let are_names = is_scenario_name(&name) && entry.group.as_deref().is_none_or(is_scenario_name);
            ensure!(are_names, "`{name}` and its group can have only letters, digits, `-`, `_` and `.`");
            ensure!(self.find(&name).is_none(), "there are two entries `{name}`");
            ensure!(!entry.steps().is_empty(), "the entry `{name}` has no `scenario.steps`");
            let lacked = entry.after.as_ref().filter(|base| self.find(base).is_none());
            ensure!(lacked.is_none(), "`after` in `{name}` must name an earlier entry");
            self.0.push(Entry { name, family: family.to_owned(), ..entry });
        }
        Ok(())
    }

    /// An entry, the one that it builds on, and so on.
    pub fn with_its_bases(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(Some(id), |id| self.find(self[*id].after.as_ref()?).filter(|base| base < id))
    }

    pub fn explaining(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        let explains = move |other: &EntryId| self[*other].explains.iter().any(|name| self[id].is_named(name));
        (0..self.0.len()).filter(move |other| *other != id).filter(explains)
    }

    pub fn root_of(&self, id: EntryId) -> EntryId {
        self.with_its_bases(id).last().unwrap_or(id)
    }

    pub fn find(&self, name: &str) -> Option<EntryId> {
        self.0.iter().position(|entry| entry.name == name)
    }
}

impl std::ops::Index<EntryId> for Catalogue {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.0[id]
    }
}
