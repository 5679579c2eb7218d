//! Writes suites as text. Each scenario that is played is first written and loaded, so what is saved is what was run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::contract::Action;

use crate::host::hunt::{self, WrittenScenario, yaml};
use crate::host::suite::{Choices, Suite, builtin};

const NAME: &str = "explore";

/// The agent to explore, as the command line names it.
pub struct Target {
    /// A suite to take the agent, its image and its settings from.
    pub suite: Option<String>,
    pub choices: Choices,
}

/// The top of every suite that is written for one target.
pub struct Frame {
    /// What the sandbox has at /suite.
    folder: PathBuf,
    /// The suite that is extended: a file, or the name of a built-in one.
    extends: Option<Origin>,
    profile: Option<(Origin, String)>,
    /// The keys and scenarios of the extended suite that are left out.
    deleted: Vec<&'static str>,
    deleted_scenarios: Vec<String>,
    choices: Choices,
}

enum Origin {
    BuiltIn(String),
    File(PathBuf),
}

impl Origin {
    fn seen_from(&self, folder: &Path) -> String {
        match self {
            Self::BuiltIn(name) => name.clone(),
            Self::File(path) => relative(path, folder).display().to_string(),
        }
    }
}

/// Both are absolute.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(own, other)| own == other).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

impl Frame {
    /// Also gives a suite with the agent, its image and one empty scenario.
    pub fn new(Target { suite, choices }: Target) -> Result<(Self, Suite)> {
        let (folder, extends, deleted_scenarios) = match &suite {
            Some(name) => {
                let loaded = Suite::load(name, &Choices { vars: Vec::new(), ..choices.clone() })?;
                let names = loaded.scenario_names.iter().chain(loaded.not_applicable.iter().map(|unfit| &unfit.name));
                let origin = match loaded.sources[0].name.starts_with("builtin:") {
                    true => Origin::BuiltIn(name.clone()),
                    false => Origin::File(loaded.sources[0].path.canonicalize()?),
                };
                (loaded.folder.clone(), Some(origin), names.cloned().collect())
            }
            None => (builtin::catalogue()?, None, Vec::new()),
        };
        let mut frame = Self { folder, extends, profile: None, deleted: Vec::new(), deleted_scenarios, choices };
        let mut base = frame.load(NAME, Map::new())?;
        if let Some((named, reference)) = frame.choices.agent.as_ref().zip(base.profile_facts.reference.as_ref()) {
            let file = Path::new(reference)
                .canonicalize()
                .ok()
                .filter(|_| !builtin::Shelf::Profiles.names().contains(&&**reference));
            let origin = file.map_or(Origin::BuiltIn(reference.clone()), Origin::File);
            frame.profile = Some((origin, named.strip_prefix(reference).unwrap_or_default().to_owned()));
        }
        if let (None, Some((Origin::File(file), _)), true) = (&frame.extends, &frame.profile, uses_suite_folder(&base))
        {
            frame.folder = file.with_file_name("");
        }
        let inherited =
            [("servers", !base.selected[0].scenario.servers.is_empty()), ("snapshot", base.snapshot.is_some())];
        frame.deleted = inherited.into_iter().filter(|(_, is_there)| *is_there).map(|(key, _)| key).collect();
        base = frame.load(NAME, Map::new())?;
        Ok((frame, base))
    }

    fn top(&self, folder: &Path) -> Map<String, Value> {
        let extends = self.extends.iter().map(|origin| ("extends".to_owned(), origin.seen_from(folder).into()));
        extends.chain(self.deleted.iter().map(|key| ((*key).to_owned(), Value::Null))).collect()
    }

    /// A suite of one scenario.
    pub fn load(&self, name: &str, scenario: Map<String, Value>) -> Result<Suite> {
        let text = yaml::suite(
            &self.top(&self.folder),
            &self.deleted_scenarios,
            &[WrittenScenario::without_comment(name, scenario)],
        );
        Ok(Suite::from_text(NAME, &self.folder.join(NAME), text, &self.choices)?)
    }

    /// A suite to keep at `file`, which needs nothing from the command line.
    pub fn saved(&self, file: &Path, base: &Suite, scenarios: &[WrittenScenario]) -> Result<String> {
        let folder = hunt::folder_of_saved(file)?;
        let mut top = self.top(&folder);
        let mut agent = Map::new();
        if let Some((origin, mode)) = &self.profile {
            agent.insert("use".to_owned(), format!("{}{mode}", origin.seen_from(&folder)).into());
            // As with --agent, the suite's own were written for another agent.
            if self.extends.is_some() && base.replaces_agent {
                let own = &base.selected[0].scenario.agent;
                agent.extend([("command".to_owned(), json!(own.command)), ("config".to_owned(), json!(own.config))]);
            }
        }
        let mut image = Map::from_iter(self.choices.image.iter().map(|name| ("from".to_owned(), json!(name))));
        let mut scenarios = scenarios.to_vec();
        // /suite will be the saved suite's folder, so the agent's own is brought in beside it.
        if uses_suite_folder(base) && folder != self.folder.canonicalize()? {
            let own = self.folder.display().to_string();
            for WrittenScenario { name, keys, .. } in &mut scenarios {
                let moved = moved_out_of_suite(&self.load(name, keys.clone())?, own.trim_end_matches('/'));
                keys.insert("agent".to_owned(), moved);
            }
            image.insert("mounts".to_owned(), base.image.mounts.iter().cloned().chain([own]).collect());
        }
        let vars: Map<_, _> = self.choices.vars.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        let filled =
            [("vars", vars), ("image", image), ("agent", agent)].into_iter().filter(|(_, keys)| !keys.is_empty());
        top.extend(filled.map(|(key, keys)| (key.to_owned(), keys.into())));
        Ok(yaml::heading(NAME) + &yaml::suite(&top, &self.deleted_scenarios, &scenarios))
    }
}

fn uses_suite_folder(suite: &Suite) -> bool {
    let agent = &suite.selected[0].scenario.agent;
    hunt::move_out_of_suite(&mut json!([agent.command, agent.serve, agent.env, agent.cwd]), "")
}

/// The keys of a scenario's agent that name /suite, with `folder` in its place. They can differ from mode to mode.
fn moved_out_of_suite(suite: &Suite, folder: &str) -> Value {
    let scenario = &suite.selected[0].scenario;
    let resume = scenario.script.steps.iter().find_map(|step| match &step.action {
        Action::Restart { command, .. } if command.prompt.is_some() => Some(&command.line),
        _ => None,
    });
    let keys = [
        ("command", json!(scenario.agent.command)),
        ("resume", json!(resume)),
        ("env", json!(scenario.agent.env)),
        ("cwd", json!(scenario.agent.cwd)),
        ("serve", json!({ "command": scenario.agent.serve.as_ref().map(|serve| &serve.command) })),
    ];
    let moved =
        |(key, mut value): (&str, Value)| hunt::move_out_of_suite(&mut value, folder).then(|| (key.to_owned(), value));
    keys.into_iter().filter_map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_from_the_saved_suites_folder() {
        assert_eq!(relative("/a/b/agent.yaml".as_ref(), "/a/c".as_ref()), Path::new("../b/agent.yaml"));
        assert_eq!(relative("/a/agent.yaml".as_ref(), "/a".as_ref()), Path::new("agent.yaml"));
    }
}
