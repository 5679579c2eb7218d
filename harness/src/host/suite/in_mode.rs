//! A suite laid over its profile in one mode, with the vars that it then has.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::choices::Choices;
use super::copies;
use super::deserializer::typed;
use super::file::SuiteFile;
use super::layers::Layers;
use super::names::Names;
use super::node::Node;
use super::shared_stubs::SharedStubs;
use super::source::Mistake;
use crate::contract::DEFAULT_MODE;
use crate::contract::template::Scope;

pub struct SuiteInMode {
    pub root: Node,
    pub vars: BTreeMap<String, String>,
    pub names: Names,
    pub scope: Scope,
    pub shared_stubs: Option<SharedStubs>,
}

impl SuiteInMode {
    /// Without a `mode`, it is the one that the suite or the command line names.
    pub fn resolve(
        layers: &mut Layers,
        suite: Node,
        choices: &Choices,
        mode: Option<&str>,
    ) -> Result<(Self, SuiteFile<IgnoredAny>), Mistake> {
        let mut root = layers.resolve(suite, choices.agent.as_deref(), mode)?;
        copies::inline(&mut root)?;
        let file: SuiteFile<IgnoredAny> = typed(&root)?;
        let mut vars = file.vars.clone();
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
        Ok((Self { shared_stubs: SharedStubs::of(&root, &scope), root, vars, names, scope }, file))
    }

    /// The same suite in each mode that a scenario names, by that name. One that the profile lacks is left out.
    pub fn in_scenarios_modes(
        &self,
        layers: &Layers,
        suite: &Node,
        choices: &Choices,
    ) -> Result<BTreeMap<String, Self>, Mistake> {
        let scenarios = self.root.entries_of("scenarios");
        let mut by_mode = BTreeMap::new();
        for named in scenarios.iter().filter_map(|scenario| scenario.value.get("mode")) {
            let Some(mode) = named.text().filter(|mode| !by_mode.contains_key(*mode)) else { continue };
            if mode == DEFAULT_MODE || layers.profile.modes.iter().any(|own| own == mode) {
                let (in_mode, _) = Self::resolve(&mut Layers::default(), suite.clone(), choices, Some(mode))?;
                by_mode.insert(mode.to_owned(), in_mode);
            } else if !layers.agent_is_replaced {
                let mistake = named.at.mistake(format!("the agent's profile has no mode `{mode}`"));
                return Err(mistake.suggest(mode, &layers.profile.modes));
            }
        }
        Ok(by_mode)
    }
}
