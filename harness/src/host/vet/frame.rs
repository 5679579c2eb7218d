//! What every scenario of one `proof vet` has in common, and the suite that is saved.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::folder::Folder;
use super::folder_finder::FolderFinder;
use crate::contract::template::literal;
use crate::host::hunt::{self, WrittenScenario, yaml};
use crate::host::suite::{Choices, Suite};

const NAME: &str = "vet";
/// A server that waits longer than this has no timeout.
const PATIENCE_SECONDS: u64 = 600;

pub struct Frame {
    /// The suite's keys, but for its scenarios.
    top: Map<String, Value>,
    /// What the sandbox has at /suite.
    suite_folder: PathBuf,
    choices: Choices,
    pub servers: Vec<Target>,
    /// The names of the secrets that the servers are given.
    pub keys: Vec<String>,
}

/// One server to vet.
pub struct Target {
    pub name: String,
    /// The folders that it is given to work in.
    pub folders: Vec<Folder>,
}

impl Frame {
    /// Takes what it needs of a suite's keys, as they are `written`.
    pub fn new(mut written: Value, suite_folder: &Path, choices: Choices) -> Result<Self> {
        let suite_folder = suite_folder.canonicalize()?;
        let mut servers = written["servers"].as_object().cloned().unwrap_or_default();
        servers.retain(|_, server| server.is_object() && server["builtin"].is_null());
        ensure!(!servers.is_empty(), "the suite has no server with a `command` or a `url` under its own `servers`");
        let (mut targets, mut finder) = (Vec::new(), FolderFinder::new(&written["agent"]["files"], &suite_folder));
        for (name, server) in &mut servers {
            // A filter would hide tools that the server has all the same.
            server.as_object_mut().map(|keys| keys.shift_remove("tools"));
            let folders = match written["services"].as_object_mut().filter(|_| server["url"].is_string()) {
                Some(services) => services
                    .values_mut()
                    .map(|service| finder.take_folders(service, true))
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
                None => finder.take_folders(server, false)?,
            };
            targets.push(Target { name: name.clone(), folders });
        }
        let mounts: Vec<Value> =
            listed(&written["image"]["mounts"]).into_iter().chain(finder.mounts(&written["image"]["mounts"])).collect();
        if !mounts.is_empty() {
            written["image"]["mounts"] = mounts.into();
        }
        let mut agent = json!({ "use": "direct", "config": { "tool_timeout": PATIENCE_SECONDS, "elicit": "accept" } });
        if !finder.files.is_empty() {
            agent["files"] = finder.files.into();
        }
        let kept = ["vars", "image", "services"].into_iter().filter(|key| written[key].is_object());
        let mut top: Map<_, _> = kept.map(|key| (key.to_owned(), written[key].clone())).collect();
        top.extend(
            [
                ("agent", agent),
                ("servers", servers.into()),
                ("provider", json!({ "strict": false })),
                ("time", json!("virtual")),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        let is_used = |name: &&String| json!(top).to_string().contains(&format!("secrets.{name}"));
        let keys = written["secrets"].as_object().into_iter().flat_map(Map::keys).filter(is_used).cloned().collect();
        Ok(Self { top, suite_folder, choices, servers: targets, keys })
    }

    /// A suite of one scenario that has every server, so that a `--set` which none of them uses is a mistake.
    pub fn load_base(&self, name: &str, scenario: &Map<String, Value>) -> Result<Suite> {
        self.load_with(&self.top, &self.choices, name, scenario)
    }

    /// A suite of one scenario, which may leave out the server that uses a var.
    pub fn load(&self, name: &str, scenario: &Map<String, Value>) -> Result<Suite> {
        let choices = Choices { vars: Vec::new(), ..self.choices.clone() };
        self.load_with(&self.top_with_chosen_vars(), &choices, name, scenario)
    }

    fn load_with(
        &self,
        top: &Map<String, Value>,
        choices: &Choices,
        name: &str,
        scenario: &Map<String, Value>,
    ) -> Result<Suite> {
        let text = yaml::suite(top, &[], &[WrittenScenario::without_comment(name, scenario.clone())]);
        Ok(Suite::from_text(NAME, &self.suite_folder.join(NAME), text, choices)?)
    }

    fn top_with_chosen_vars(&self) -> Map<String, Value> {
        let mut top = self.top.clone();
        for (name, value) in &self.choices.vars {
            top.entry("vars").or_insert(Value::Null)[name] = json!(value);
        }
        top
    }

    /// A suite to keep at `file`, which needs nothing from the command line.
    pub fn saved(&self, file: &Path, base: &Suite, scenarios: &[WrittenScenario]) -> Result<String> {
        let folder = hunt::folder_of_saved(file)?;
        let mut top = json!(self.top_with_chosen_vars());
        self.choices.image.iter().for_each(|name| top["image"]["from"] = json!(name));
        let mut scenarios = json!(scenarios);
        if folder != self.suite_folder {
            ensure!(
                base.image.inputs.is_empty(),
                "`image.inputs` must be beside it, so save it in the suite's own folder"
            );
            let resolved = json!(base.image);
            for key in ["mounts", "dockerfile", "context", "project"] {
                if !top["image"][key].is_null() {
                    top["image"][key] = resolved[key].clone();
                }
            }
            // /suite will be the saved suite's folder, so the server's own is brought in beside it.
            let own = literal(&self.suite_folder.display().to_string());
            if hunt::move_out_of_suite(&mut top, &own) | hunt::move_out_of_suite(&mut scenarios, &own) {
                top["image"]["mounts"] = listed(&top["image"]["mounts"]).into_iter().chain([own.into()]).collect();
            }
        }
        top["image"].as_object_mut().into_iter().for_each(|image| image.retain(|_, value| !value.is_null()));
        let (mut top, scenarios): (Map<_, _>, Vec<_>) =
            (serde_json::from_value(top)?, serde_json::from_value(scenarios)?);
        top.retain(|_, value| !value.is_null());
        Ok(yaml::heading(NAME) + &yaml::suite(&top, &[], &scenarios))
    }
}

/// One value stands for a list of one.
fn listed(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_else(|| value.as_str().map(Value::from).into_iter().collect())
}
