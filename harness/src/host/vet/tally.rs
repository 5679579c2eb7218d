//! What has come of one server's probes: its findings, its coverage and its table.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;

use super::confirm::{self, Confirmer, Found, Halted};
use super::probe::{Aim, Probe};
use super::stage::{Played, Stage};
use super::symptoms::{Examiner, Symptom};
use crate::contract::{Bug, Coverage, Untried, VettedServer, VettedTool};
use crate::host::hunt::Watcher;
use crate::verdict::compare::RunFacts;

/// After one of these, what follows in the same start may fail for no fault of its own.
const BREAKING: [&str; 4] = ["crash.", "hang.", "no-timeout.", "store-breaks."];

/// The findings of all the servers together.
#[derive(Default)]
pub struct Findings {
    /// By id.
    pub confirmed: IndexMap<String, Found>,
    pub flaky: IndexMap<String, Bug>,
}

pub struct Tally<'a> {
    pub stage: &'a Stage<'a>,
    pub watcher: &'a dyn Watcher,
    pub baseline: Option<&'a RunFacts>,
    pub findings: &'a RefCell<Findings>,
    pub coverage: RefCell<Coverage>,
    pub table: RefCell<VettedServer>,
}

/// A symptom where it showed first, and every entry that showed it.
struct Suspect<'a> {
    probe: &'a Probe,
    played: &'a Played,
    symptom: Symptom,
    follows_breakdown: bool,
    entries: Vec<&'a str>,
}

impl Tally<'_> {
    pub fn leave_untried(&self, entry: &str, why: Untried) {
        let mut coverage = self.coverage.borrow_mut();
        if !coverage.failed.contains(entry) {
            coverage.passed.remove(entry);
            coverage.untried.insert(entry.to_owned(), why);
        }
    }

    fn why_unplayed(&self) -> Untried {
        if self.stage.is_out_of_time() { Untried::NoTime } else { Untried::Undecided }
    }

    pub fn fill_row(&self, tool: &str, fill: impl FnMut(&mut VettedTool)) {
        self.table.borrow_mut().tools.iter_mut().filter(|row| row.name == tool).for_each(fill);
    }

    pub fn note(&self, note: String, subject: Option<&str>) {
        self.table.borrow_mut().notes.entry(note).or_default().extend(subject.map(str::to_owned));
    }

    /// Two servers can have a tool of one name, and a baseline's finding in one must not excuse the other.
    fn finding_id(&self, symptom_id: &str) -> String {
        match self.stage.frame.servers.len() {
            1 => symptom_id.to_owned(),
            _ => format!("{symptom_id}.in-{}", self.stage.target.name),
        }
    }

    pub fn add(&self, mut found: Found, entries: &[&str]) {
        found.bug.id = self.finding_id(&found.bug.id);
        found.bug.in_baseline = self.baseline.is_some_and(|baseline| baseline.has_finding(&found.bug.id));
        let id = found.bug.id.clone();
        if !self.findings.borrow().confirmed.contains_key(&id) {
            self.watcher.found(&found.bug);
            self.findings.borrow_mut().confirmed.insert(id.clone(), found);
        }
        self.blame(&id, entries);
    }

    /// Puts entries down to a confirmed finding. Gives false if none has this id.
    fn blame(&self, id: &str, entries: &[&str]) -> bool {
        let (mut findings, mut coverage) = (self.findings.borrow_mut(), self.coverage.borrow_mut());
        let Some(Found { bug, .. }) = findings.confirmed.get_mut(id) else { return false };
        bug.modes.insert(self.stage.target.name.clone());
        for entry in entries {
            bug.entries.insert((*entry).to_owned());
            coverage.passed.remove(*entry);
            coverage.untried.remove(*entry);
            coverage.failed.insert((*entry).to_owned());
        }
        true
    }

    /// Plays the probes, judges them, and confirms what they show.
    pub async fn run(&self, probes: &[Probe], examiner: &Examiner<'_>) -> Vec<Option<Played>> {
        let played = self.stage.play_all(probes).await;
        let mut suspects: IndexMap<String, Suspect> = IndexMap::new();
        let mut broken_starts = Vec::new();
        for (probe, played) in probes.iter().zip(&played).filter(|(probe, _)| probe.aim != Aim::Learning) {
            let Some(played) = played else {
                self.leave_untried(&probe.entry, self.why_unplayed());
                continue;
            };
            let shown = examiner.judge(probe, played.seen(), &played.showing.around);
            let start = &played.showing.start.result.name;
            let follows_breakdown = broken_starts.contains(&start);
            self.coverage.borrow_mut().passed.insert(probe.entry.clone());
            if shown.is_undecided {
                self.leave_untried(&probe.entry, Untried::Undecided);
            }
            shown
                .notes
                .into_iter()
                .filter(|_| !follows_breakdown)
                .for_each(|note| self.note(note, Some(&probe.subject)));
            for symptom in shown.symptoms {
                broken_starts.extend(BREAKING.iter().any(|kind| symptom.id.starts_with(kind)).then_some(start));
                let suspect = suspects.entry(symptom.id.clone()).or_insert(Suspect {
                    probe,
                    played,
                    symptom,
                    follows_breakdown,
                    entries: Vec::new(),
                });
                suspect.entries.push(&probe.entry);
            }
        }
        // If time runs out, each kind of symptom has had its turn.
        let mut kinds: Vec<String> = Vec::new();
        let mut suspects: Vec<(usize, Suspect)> = (suspects.into_iter())
            .map(|(id, suspect)| {
                let kind = kinds.push_mut(id.split('.').next().unwrap_or_default().to_owned()).clone();
                (kinds.iter().filter(|own| **own == kind).count(), suspect)
            })
            .collect();
        suspects.sort_by_key(|(place, _)| *place);
        stream::iter(suspects)
            .for_each_concurrent(self.stage.jobs, |(_, suspect)| self.confirm(suspect, examiner))
            .await;
        played
    }

    async fn confirm(
        &self,
        Suspect { probe, played, symptom, follows_breakdown, entries }: Suspect<'_>,
        examiner: &Examiner<'_>,
    ) {
        let id = self.finding_id(&symptom.id);
        if self.blame(&id, &entries) {
            return;
        }
        let confirmer = Confirmer { stage: self.stage, examiner, probe, symptom: &symptom };
        match confirmer.confirm(played, follows_breakdown).await {
            Ok(Some(found)) => return self.add(found, &entries),
            Ok(None) => entries.iter().for_each(|entry| self.leave_untried(entry, Untried::Undecided)),
            Err(Halted) => {
                entries.iter().for_each(|entry| self.leave_untried(entry, self.why_unplayed()));
                return self
                    .note(format!("it seemed to have {id}, but the run ended before that was played again"), None);
            }
        }
        if let Some(Found { bug, .. }) =
            confirm::found_in(probe, &symptom, &played.showing, 0).filter(|_| !follows_breakdown)
        {
            self.findings.borrow_mut().flaky.insert(id.clone(), Bug { id, ..bug });
        }
    }
}
