//! Lays each scenario over the keys that the suite has for all, and lowers those that apply to the agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::deserializer::typed;
use super::file::SHARED_KEYS;
use super::in_mode::SuiteInMode;
use super::node::{Entry, Kind, Node};
use super::shared_stubs::SharedStubs;
use super::source::{Mistake, Position};
use super::{copies, known_failure, overlays, policies, requirements, scenario};
use crate::contract::template::Scope;
use crate::contract::{NotApplicable, Outline, Scenario, is_scenario_name};

const MAX_SCENARIOS: usize = 10_000;

pub struct Case {
    pub scenario: Scenario,
    pub outline: Outline,
    /// The suite's, in the scenario's mode.
    pub vars: BTreeMap<String, String>,
    /// The suite's snapshot file, unless the scenario names another or deletes it.
    pub snapshot: Option<PathBuf>,
    pub(super) used_vars: BTreeSet<String>,
    /// The scenario's own `agent.command`, which no profile replaces.
    pub(super) own_command: Option<Position>,
}

#[derive(Default)]
pub struct Cases {
    pub applicable: Vec<Case>,
    pub not_applicable: Vec<NotApplicable>,
}

impl Cases {
    pub fn read(usual: &SuiteInMode, by_mode: &BTreeMap<String, SuiteInMode>, folder: &Path) -> Result<Self, Mistake> {
        let root = &usual.root;
        let (mut cases, mut applicable) = (Self::default(), Vec::new());
        let entries = root.entries_of("scenarios");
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
            let suite = own.value.get("mode").and_then(|mode| by_mode.get(mode.text()?)).unwrap_or(usual);
            let stubs = suite.shared_stubs.as_ref().and_then(|stubs| stubs.inherited_by(&own.value));
            let node = with_shared_keys(stubs.map_or(&suite.root, SharedStubs::lean_root), own, &suite.scope)?;
            warn_of_idle_nulls(node.idle_nulls());
            let scenario: scenario::Scenario = typed(&node)?;
            let lacked_mode = scenario.mode.as_ref().filter(|mode| !by_mode.contains_key(*mode));
            let lacked_mode = lacked_mode.map(|mode| format!("the agent's profile has no mode `{mode}`"));
            match lacked_mode.or(scenario.unmet_requirement()) {
                Some(reason) => {
                    requirements::warn_of_unknown(&node);
                    cases.not_applicable.push(NotApplicable { name: own.key.clone(), reason });
                }
                None => applicable.push((own, node, scenario, suite, stubs)),
            }
        }
        for (own, node, typed, suite, stubs) in &applicable {
            let (mut scenario, mut outline) =
                typed.lower(&own.key, applicable.len(), &suite.scope).map_err(|mistake| mistake.or_at(&own.at))?;
            stubs.inspect(|stubs| stubs.restore(&mut scenario, &mut outline));
            let own_command = own.value.get("agent").and_then(|agent| agent.entry("command"));
            cases.applicable.push(Case {
                scenario,
                outline,
                vars: suite.vars.clone(),
                snapshot: typed.snapshot.as_ref().map(|name| folder.join(&**name)),
                used_vars: suite.names.clone().check_scenario(node)?,
                own_command: own_command.map(|command| command.at.clone()),
            });
        }
        if cases.applicable.is_empty() && cases.not_applicable.is_empty() {
            let mistake = root.mistake(&["scenarios"], "the suite has no scenario, so it can prove nothing");
            return Err(mistake.help("add one, such as `scenarios: { starts: {} }`"));
        }
        Ok(cases)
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
    overlays::apply_without_mcp(&mut node)?;
    policies::apply(&mut node)?;
    overlays::apply_silence(&mut node, vars)?;
    copies::inline(&mut node)?;
    known_failure::spread(&mut node);
    Ok(node)
}
