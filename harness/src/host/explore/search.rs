//! Keeps every core busy: first confirming what has shown, then new packs, then shrinking, and last the pairs.
//!
//! A suspect waits for the entries that could explain it, so that what is reported does not depend on timing.

use std::collections::{HashSet, VecDeque};

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;

use super::agenda::{Agenda, Standing, Suspect};
use super::catalogue::{Catalogue, EntryId};
use super::confirm::{Confirmation, Confirmer, Demonstration};
use super::findings::{self, Findings, Found};
use super::pack::Pack;
use super::stage::{Setting, Showing, Stage};
use super::symptom::Symptom;
use crate::contract::{Finding, Untried};
use crate::host::hunt::{Halt, Watcher};
use crate::verdict::compare::RunFacts;

pub struct Search<'a> {
    pub stage: &'a Stage<'a>,
    pub catalogue: &'a Catalogue,
    pub watcher: &'a dyn Watcher,
    pub baseline: Option<&'a RunFacts>,
    /// One for each mode.
    pub agendas: Vec<Agenda<'a>>,
    /// At depth 2.
    pub seed: Option<u64>,
    pub findings: Findings,
    pub leads: VecDeque<Lead>,
    /// The keys of the leads that are being confirmed.
    pub confirming: HashSet<String>,
}

/// A suspect, its mode's place among the agendas, and the scenario in which it showed.
pub struct Lead {
    mode: usize,
    suspect: Suspect,
    scenario: String,
    /// Its entry has passed by itself.
    needs_company: bool,
    /// It showed while another symptom of its entry was played again. A third is not followed up, so that this ends.
    is_from_replay: bool,
}

/// What to do about a lead.
enum Move {
    Wait,
    /// Its entry has this standing, and no finding.
    Settle(Standing),
    /// It shows the finding with this id.
    Attribute(String),
    /// No other lead with this key is confirmed meanwhile.
    Confirm(String),
}

/// Something that has been played.
enum Done {
    Pack { mode: usize, pack: Pack, is_of_pairs: bool, showing: Box<Showing> },
    Confirmation { lead: Box<Lead>, key: String, outcome: Confirmation },
    Shrinking { id: String, smaller: Option<Box<Demonstration>> },
}

type Task<'a> = LocalBoxFuture<'a, Result<Done, Halt>>;

impl<'a> Search<'a> {
    /// An error is a failure of proof's own.
    pub async fn run(&mut self, jobs: usize) -> Result<(), Finding> {
        let (mut running, mut halt) = (FuturesUnordered::new(), None);
        loop {
            while halt.is_none() && running.len() < jobs {
                let Some(task) = self.next_task(running.is_empty()) else { break };
                running.push(task);
            }
            match running.next().await {
                Some(Ok(done)) => self.take(done),
                Some(Err(Halt::NoTime)) => halt = halt.or(Some(Ok(()))),
                Some(Err(Halt::Failure(failure))) => halt = Some(Err(*failure)),
                None => break,
            }
            self.report_progress();
        }
        for Lead { mode, suspect, .. } in self.leads.drain(..) {
            self.agendas[mode].set(suspect.entry, Standing::Untried(Untried::NoTime));
        }
        halt.unwrap_or(Ok(()))
    }

    fn report_progress(&self) {
        let standings = || self.agendas.iter().flat_map(|agenda| agenda.standings.values());
        let done = standings().filter(|standing| !matches!(standing, Standing::Waiting | Standing::Open)).count();
        let pairs: u64 = self.agendas.iter().flat_map(|agenda| &agenda.pairs).map(|pairs| pairs.tried()).sum();
        let pairs = if pairs > 0 { format!(", {pairs} pairs") } else { String::new() };
        self.watcher.progress(&format!(
            "{done}/{} entries{pairs}, {} found",
            standings().count(),
            self.findings.confirmed.len()
        ));
    }

    fn setting(&self, mode: usize) -> Setting {
        Setting { mode: self.agendas[mode].mode.clone(), plain_time: self.agendas[mode].plain_time }
    }

    fn confirmer(&self, setting: Setting) -> Confirmer<'a> {
        Confirmer { stage: self.stage, catalogue: self.catalogue, setting }
    }

    fn next_task(&mut self, is_idle: bool) -> Option<Task<'a>> {
        let modes = 0..self.agendas.len();
        self.next_confirmation(true)
            .or_else(|| modes.clone().find_map(|mode| self.next_pack(mode)))
            .or_else(|| self.next_shrinking())
            // Entries that explain each other would wait for ever.
            .or_else(|| is_idle.then(|| self.next_confirmation(false)).flatten())
            .or_else(|| self.next_pair_pack())
    }

    fn next_pack(&mut self, mode: usize) -> Option<Task<'a>> {
        let entries = self.agendas[mode].next_pack()?;
        Some(self.play(mode, &entries, false))
    }

    /// In the mode that has had the fewest.
    fn next_pair_pack(&mut self) -> Option<Task<'a>> {
        let seed = self.seed.filter(|_| self.agendas.iter().all(Agenda::is_settled))?;
        let mut modes: Vec<usize> = (0..self.agendas.len()).collect();
        modes.sort_by_key(|mode| self.agendas[*mode].pairs.as_ref().map(|pairs| pairs.tried()));
        let (mode, entries) =
            modes.into_iter().find_map(|mode| Some((mode, self.agendas[mode].next_pair_pack(seed)?)))?;
        Some(self.play(mode, &entries, true))
    }

    fn play(&self, mode: usize, entries: &[EntryId], is_of_pairs: bool) -> Task<'a> {
        let (stage, setting, pack) = (self.stage, self.setting(mode), Pack::of(self.catalogue, entries));
        let label = if let [entry] = entries { &self.catalogue[*entry].name } else { "pack" };
        Box::pin(async move {
            let showing = Box::new(stage.play(label, &pack.scenario, &setting).await?);
            Ok(Done::Pack { mode, pack, is_of_pairs, showing })
        })
    }

    fn next_move(&self, Lead { mode, suspect, needs_company, .. }: &Lead, may_wait: bool) -> Move {
        let (agenda, Suspect { symptom, entry, company, .. }) = (&self.agendas[*mode], suspect);
        if suspect.is_excused {
            return Move::Settle(Standing::Untried(Untried::Unsupported));
        }
        // A symptom that takes several entries to show is put down to any finding of a simpler entry, of whatever kind.
        let like = Some(symptom).filter(|_| !needs_company);
        for simpler in self.catalogue.explaining(*entry) {
            match (agenda.standings.get(&simpler), self.findings.shown_by(&self.catalogue[simpler].name, like)) {
                (Some(Standing::Waiting | Standing::Open), _) if may_wait => return Move::Wait,
                (Some(Standing::Failed { .. }), Some(id)) => return Move::Attribute(id),
                _ => {}
            }
        }
        let id = findings::id_of(self.catalogue, symptom, &[*entry]);
        let key = if *needs_company { format!("{} in company", symptom.name) } else { id.clone() };
        match self.findings.needing_company(symptom).filter(|_| *needs_company) {
            _ if self.findings.confirmed.contains_key(&id) => Move::Attribute(id),
            _ if company.len() > 1 && self.findings.comes_of_length(symptom, agenda.mode_name()) => {
                Move::Settle(Standing::Passed)
            }
            Some(known) => Move::Attribute(known),
            // It takes many starts to find the company, and a single entry may yet show the same.
            None if *needs_company && may_wait && !agenda.is_settled() => Move::Wait,
            None if self.confirming.contains(&key) => Move::Wait,
            None => Move::Confirm(key),
        }
    }

    fn next_confirmation(&mut self, may_wait: bool) -> Option<Task<'a>> {
        let mut place = 0;
        while let Some(lead) = self.leads.get(place) {
            let (mode, entry) = (lead.mode, lead.suspect.entry);
            match self.next_move(lead, may_wait) {
                Move::Wait => {
                    place += 1;
                    continue;
                }
                Move::Settle(standing) => self.agendas[mode].set(entry, standing),
                Move::Attribute(id) => self.attribute(&id, mode, &[entry]),
                Move::Confirm(key) => {
                    let lead = self.leads.remove(place)?;
                    return Some(self.confirm(lead, key));
                }
            }
            self.leads.remove(place);
            // An earlier lead may have waited for this one.
            place = 0;
        }
        None
    }

    fn confirm(&mut self, lead: Lead, key: String) -> Task<'a> {
        let confirmer = self.confirmer(self.setting(lead.mode));
        self.confirming.insert(key.clone());
        if lead.needs_company {
            self.agendas[lead.mode].set(lead.suspect.entry, Standing::Open);
        }
        let always_shown = self.agendas[lead.mode].always_shown.clone();
        let may_follow_up = !lead.is_from_replay && lead.suspect.entry != Catalogue::PLAIN;
        let is_news = move |symptom: &Symptom| may_follow_up && !always_shown.contains(&symptom.name);
        Box::pin(async move {
            let outcome = match lead.needs_company {
                true => confirmer.confirm_in_company(&lead.suspect).await?,
                false => confirmer.confirm_alone(&lead.suspect, is_news).await?,
            };
            Ok(Done::Confirmation { lead: Box::new(lead), key, outcome })
        })
    }

    fn next_shrinking(&mut self) -> Option<Task<'a>> {
        let (id, found) = self.findings.confirmed.iter_mut().find(|(_, found)| !found.is_shrunk)?;
        found.is_shrunk = true;
        let Demonstration { entries, scenario, setting, symptom, .. } = &found.demonstration;
        let (id, entries, scenario, setting, symptom) =
            (id.clone(), entries.clone(), scenario.clone(), setting.clone(), symptom.name.clone());
        let confirmer = self.confirmer(setting);
        Some(Box::pin(async move {
            Ok(Done::Shrinking { id, smaller: confirmer.shrink(&symptom, &entries, &scenario).await.map(Box::new) })
        }))
    }

    fn take(&mut self, done: Done) {
        match done {
            Done::Pack { mode, pack, is_of_pairs, showing } => {
                let agenda = &mut self.agendas[mode];
                let suspects = match pack.entries[..] {
                    [Catalogue::PLAIN] => {
                        agenda.learn_api(showing.api);
                        agenda.take_plain(&pack, &showing.seen, showing.time)
                    }
                    _ if is_of_pairs => agenda.take_pairs(&pack, &showing.seen),
                    _ => agenda.take(&pack, &showing.seen),
                };
                self.leads.extend(suspects.into_iter().map(|suspect| Lead {
                    mode,
                    suspect,
                    scenario: showing.name.clone(),
                    needs_company: false,
                    is_from_replay: false,
                }));
            }
            Done::Confirmation { lead, key, outcome } => {
                self.confirming.remove(&key);
                self.take_confirmation(*lead, outcome);
            }
            Done::Shrinking { id, smaller } => {
                smaller.into_iter().for_each(|smaller| self.findings.confirmed[&id].shrink_to(*smaller))
            }
        }
    }

    fn take_confirmation(&mut self, Lead { mode, suspect, scenario, .. }: Lead, outcome: Confirmation) {
        let agenda = &mut self.agendas[mode];
        let demonstration = match outcome {
            Confirmation::Confirmed(demonstration) => *demonstration,
            Confirmation::TurnLimit(turns) => {
                agenda.max_turns = agenda.max_turns.min(turns);
                return agenda.set(suspect.entry, Standing::Passed);
            }
            Confirmation::TooManyErrors => return agenda.set(suspect.entry, Standing::Passed),
            Confirmation::NotAlone => {
                agenda.set(suspect.entry, Standing::Passed);
                return self.leads.push_back(Lead {
                    mode,
                    suspect,
                    scenario,
                    needs_company: true,
                    is_from_replay: false,
                });
            }
            Confirmation::OtherSymptom(alone) => {
                let suspects = agenda.take(&Pack::of(self.catalogue, &[suspect.entry]), &alone.seen);
                let lead = |suspect| Lead {
                    mode,
                    suspect,
                    scenario: alone.name.clone(),
                    needs_company: false,
                    is_from_replay: true,
                };
                return self.leads.extend(suspects.into_iter().map(lead));
            }
            Confirmation::DidNotComeBack => {
                let mut bug = findings::describe(self.catalogue, &suspect.symptom, &[suspect.entry], &scenario);
                bug.modes.insert(agenda.mode_name().to_owned());
                self.findings.flaky.entry(bug.id.clone()).or_insert(bug);
                return agenda.set(suspect.entry, Standing::Untried(Untried::Undecided));
            }
        };
        agenda.set(suspect.entry, Standing::Passed);
        let Demonstration { entries, symptom, showing, .. } = &demonstration;
        let mut bug = findings::describe(self.catalogue, symptom, entries, &showing.name);
        bug.in_baseline = self.baseline.is_some_and(|baseline| baseline.has_finding(&bug.id));
        let (id, entries, is_new) = (bug.id.clone(), entries.clone(), !self.findings.confirmed.contains_key(&bug.id));
        self.findings.confirmed.entry(id.clone()).or_insert(Found { bug, demonstration, is_shrunk: false });
        self.attribute(&id, mode, &entries);
        if is_new {
            self.watcher.found(&self.findings.confirmed[&id].bug);
        }
    }

    /// Puts entries down to a finding that is confirmed.
    fn attribute(&mut self, id: &str, mode: usize, entries: &[EntryId]) {
        let (found, agenda) = (&mut self.findings.confirmed[id], &mut self.agendas[mode]);
        found.bug.modes.insert(agenda.mode_name().to_owned());
        for entry in entries {
            found.bug.entries.insert(self.catalogue[*entry].name.clone());
            agenda.set(*entry, Standing::Failed { blocks: !found.demonstration.symptom.is_specific });
        }
    }
}
