//! `proof explore`: plays a catalogue of legal oddities to an agent, and holds it to the laws of `expect.faithful`.
//!
//! It writes suites and reads their results, and knows nothing of sandboxes.

mod agenda;
pub mod catalogue;
mod confirm;
mod findings;
mod frame;
mod observation;
pub mod pack;
mod pairs;
mod search;
mod shrink;
mod stage;
mod steps;
mod symptom;
mod without_mcp;

pub use findings::Found;
pub use frame::Target;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, json};
use tokio_util::sync::CancellationToken;

use crate::contract::{Bug, Exploration, Finding};
use crate::host::hunt::{Starts, Watcher, WrittenScenario, yaml};
use crate::host::runner::{self, Options, Player, Run};
use crate::host::suite::Suite;
use agenda::Agenda;
use catalogue::{Catalogue, EntryId};
use frame::Frame;
use pack::Pack;
use search::Search;
use stage::{Setting, Stage};

/// How much to explore.
#[derive(Clone, Default)]
pub struct Scope {
    pub depth: u8,
    pub seed: u64,
    pub dialects: bool,
    /// Files of entries, in place of the built-in ones.
    pub catalogues: Vec<PathBuf>,
    /// Names of entries, groups or families. Without any, all.
    pub only: Vec<String>,
    /// Each entry gets a start of its own, to measure what packing saves.
    pub is_unpacked: bool,
}

pub struct Explorer {
    catalogue: Catalogue,
    frame: Frame,
    /// The agent and its image, with an empty scenario.
    pub base: Suite,
    scope: Scope,
}

impl Explorer {
    pub fn new(target: Target, scope: Scope) -> Result<Self> {
        let mut catalogue = Catalogue::read(&scope.catalogues)?;
        for name in &scope.only {
            let is_known = catalogue.0.iter().any(|entry| entry.is_named(name));
            ensure!(
                is_known,
                "the catalogue has no entry, group or family `{name}`; `proof explore --list` shows the families and their entries. For a finding, name one of its entries"
            );
        }
        catalogue.0.iter_mut().for_each(|entry| entry.alone |= scope.is_unpacked);
        let (frame, base) = Frame::new(target)?;
        // A mistake in a user's own entry is bad input, and so must show before anything runs.
        let can_run = |id: &EntryId| !catalogue[*id].needs_resume() || base.profile_facts.can_resume;
        for id in (0..catalogue.0.len()).filter(|_| !scope.catalogues.is_empty()).filter(can_run) {
            let scenario =
                stage::completed(Pack::of(&catalogue, &[id]).scenario, &Setting { mode: None, plain_time: None });
            let name = &catalogue[id].name;
            frame.load(name, scenario).with_context(|| format!("the entry `{name}`, as it would be played"))?;
        }
        without_mcp::fit(&mut catalogue, &base.selected[0].scenario.agent);
        Ok(Self { catalogue, frame, base, scope })
    }

    /// The modes to explore: the one that was named, or all.
    fn modes(&self) -> Vec<Option<String>> {
        let facts = &self.base.profile_facts;
        let others = facts.modes.iter().filter(|_| facts.mode.is_none()).cloned().map(Some);
        [None].into_iter().chain(others).collect()
    }

    fn agenda(&self, mode: Option<String>, options: &Options) -> Result<Agenda<'_>> {
        let scenario = Map::from_iter(mode.iter().map(|mode| ("mode".to_owned(), json!(mode))));
        let suite = self.frame.load("mode", scenario)?;
        let agent = &suite.selected[0].scenario.agent;
        let is_wanted = |id: &EntryId| {
            let entry = &self.catalogue[*id];
            let is_named = self.scope.only.is_empty() || self.scope.only.iter().any(|name| entry.is_named(name));
            // An entry stays with the one that it builds on.
            let is_in_shard =
                options.shard.is_none_or(|shard| self.catalogue.root_of(*id) % shard.count == shard.index - 1);
            let can_run = !entry.needs_resume() || self.base.profile_facts.can_resume;
            let is_allowed = self.scope.dialects || !entry.is_dialect() || self.scope.only.contains(&entry.name);
            is_named && is_in_shard && can_run && is_allowed
        };
        let wanted = (0..self.catalogue.0.len()).filter(is_wanted).flat_map(|id| self.catalogue.with_its_bases(id));
        let entries: Vec<EntryId> = wanted.chain([Catalogue::PLAIN]).collect();
        let mode = mode.or(self.base.profile_facts.mode.clone());
        Ok(Agenda::new(&self.catalogue, mode, &entries, agent.max_turns.map(|turns| turns as usize)))
    }

    /// An error means that nothing ran, and no evidence was written.
    pub async fn run(
        &self,
        options: &Options,
        watcher: &dyn Watcher,
        interrupted: &CancellationToken,
    ) -> Result<(Run, Vec<Found>)> {
        let agendas = self.modes().into_iter().map(|mode| self.agenda(mode, options)).collect::<Result<_>>()?;
        let mut found = Vec::new();
        let play =
            async |player: &Player<'_>, run: &mut Run| self.search(player, agendas, watcher, run, &mut found).await;
        let run = runner::run_with(&self.base, options, watcher, interrupted, play, |_| {}).await?;
        Ok((run, found))
    }

    async fn search(
        &self,
        player: &Player<'_>,
        agendas: Vec<Agenda<'_>>,
        watcher: &dyn Watcher,
        run: &mut Run,
        found: &mut Vec<Found>,
    ) -> Result<(), Finding> {
        let (options, Scope { depth, seed, dialects, .. }) = (player.options, &self.scope);
        let starts = Starts::new(player);
        let stage = Stage { starts: &starts, frame: &self.frame };
        let mut search = Search {
            stage: &stage,
            catalogue: &self.catalogue,
            watcher,
            baseline: options.baseline.as_ref().map(|(baseline, _)| baseline),
            agendas,
            seed: (*depth > 1).then_some(*seed),
            findings: Default::default(),
            leads: Default::default(),
            confirming: Default::default(),
        };
        let searched = search.run(options.jobs()).await;
        if searched.is_err() {
            search.agendas.iter_mut().for_each(Agenda::abandon);
        }
        if let Some(seed) = search.seed {
            // So that the pairs which the budget left out are counted.
            search.agendas.iter_mut().for_each(|agenda| drop(agenda.next_pair_pack(seed)));
        }
        search.findings.confirmed.sort_keys();
        let Search { agendas, findings, .. } = search;
        let of_several_entries = findings.confirmed.iter().filter(|(_, found)| found.demonstration.entries.len() > 1);
        let exploration = Exploration {
            depth: *depth,
            seed: *seed,
            dialects: *dialects,
            only: self.scope.only.iter().cloned().chain(self.scope.catalogues.iter().map(file_name)).collect(),
            coverage: agendas.iter().map(|agenda| (agenda.mode_name().to_owned(), agenda.coverage())).collect(),
            flaky: findings.flaky.into_values().filter(|bug| !findings.confirmed.contains_key(&bug.id)).collect(),
            of_several_entries: of_several_entries.map(|(id, _)| id.clone()).collect(),
            ..Exploration::default()
        };
        found.extend(findings.confirmed.into_values());
        let bugs: Vec<Bug> = found.iter().map(|found| found.bug.clone()).collect();
        starts.conclude(exploration, bugs, searched.is_err(), &mut run.result);
        searched
    }

    /// A plain suite with the smallest scenario of each finding. Without findings, it has the plain entry.
    pub fn suite_text(&self, file: &Path, found: &[Found]) -> Result<String> {
        let of_finding = |Found { bug, demonstration, .. }: &Found| {
            WrittenScenario::of_finding(bug, stage::completed(demonstration.scenario.clone(), &demonstration.setting))
        };
        let mut scenarios: Vec<_> = found.iter().map(of_finding).collect();
        if scenarios.is_empty() {
            let plain = Pack::of(&self.catalogue, &[Catalogue::PLAIN]).scenario;
            let plain = stage::completed(plain, &Setting { mode: None, plain_time: None });
            scenarios.push(WrittenScenario::of_no_findings(plain));
        }
        self.frame.saved(file, &self.base, &scenarios)
    }
}

impl Found {
    /// The few lines that show it, as they stand in a suite, but without the plain entry's prompt and server.
    pub fn steps_text(&self) -> String {
        let mut own = self.demonstration.scenario.clone();
        if !self.bug.id.starts_with("prompt") {
            own.shift_remove("prompt");
        }
        own["servers"].as_object_mut().map(|servers| servers.shift_remove(catalogue::USUAL_SERVER));
        let filled = own.iter().filter(|(_, value)| **value != json!({}));
        filled.map(|(key, value)| yaml::entry(key, value, 0)).collect()
    }
}

fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}
