//! What has become of each entry in one mode, and which to play next. Nothing here runs anything.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

use super::catalogue::{Catalogue, EntryId};
use super::observation::Observation;
use super::pack::{self, Pack};
use super::pairs::Pairs;
use super::symptom::{Blame, NOT_OFFERED, RUN_ENDS, Symptom};
use crate::contract::{ApiKind, Code, Coverage, DEFAULT_MODE, StopReason, Untried};

/// Libraries stop after as few as ten turns, so this many are packed unless the profile says more.
pub const USUAL_MAX_TURNS: usize = 8;
/// Unless its profile says otherwise, an agent that stops in a longer entry may just have reached its limit.
const FEWEST_MAX_TURNS: usize = 5;
/// Beyond this a turn gets slower, and a pack that ends early wastes more.
const MOST_PACKED_TURNS: usize = 40;
/// The end of each pack is kept for entries that a correct agent may stop at.
const TURNS_FOR_ERRORS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Waiting,
    /// It is being played, or what it showed is being confirmed.
    Open,
    Passed,
    /// `blocks` if the entries that build on it would only show the same.
    Failed {
        blocks: bool,
    },
    Untried(Untried),
}

/// Where in a pack an entry belongs.
#[derive(PartialEq)]
enum PackSection {
    Harmless,
    Errors,
    FinalAnswer,
    /// It can follow no other entry.
    OnlyIfEmpty,
}

/// A symptom, and the entry that is taken to have caused it.
pub struct Suspect {
    pub symptom: Symptom,
    pub entry: EntryId,
    /// The entries of the conversation in which it showed, as far as that got.
    pub company: Vec<EntryId>,
    /// A correct agent that lacks something could show the same.
    pub is_excused: bool,
}

pub struct Agenda<'a> {
    catalogue: &'a Catalogue,
    /// The profile's name for it. The profile as it stands has none.
    pub mode: Option<String>,
    pub api: Option<ApiKind>,
    pub standings: BTreeMap<EntryId, Standing>,
    pub max_turns: usize,
    is_limit_declared: bool,
    /// How many tools of its own the agent offered in the plain entry.
    own_tools: usize,
    /// How long the plain entry took.
    pub plain_time: Option<Duration>,
    /// The symptoms that the plain entry has, which every other entry would show as well.
    pub always_shown: HashSet<String>,
    /// The halves of packs in which nothing said which entry was to blame.
    halves: VecDeque<Vec<EntryId>>,
    /// The entries at which the agent has stopped, as it may.
    stopped_at: HashSet<EntryId>,
    pub pairs: Option<Pairs>,
}

impl<'a> Agenda<'a> {
    pub fn new(catalogue: &'a Catalogue, mode: Option<String>, entries: &[EntryId], max_turns: Option<usize>) -> Self {
        Self {
            catalogue,
            mode,
            api: None,
            standings: entries.iter().map(|id| (*id, Standing::Waiting)).collect(),
            max_turns: max_turns.unwrap_or(USUAL_MAX_TURNS),
            is_limit_declared: max_turns.is_some(),
            own_tools: 0,
            plain_time: None,
            always_shown: HashSet::new(),
            halves: VecDeque::new(),
            stopped_at: HashSet::new(),
            pairs: None,
        }
    }

    pub fn mode_name(&self) -> &str {
        self.mode.as_deref().unwrap_or(DEFAULT_MODE)
    }

    /// A failure stands, whatever the entry does in another conversation.
    pub fn set(&mut self, id: EntryId, standing: Standing) {
        let own = self.standings.entry(id).or_insert(standing);
        if !matches!(own, Standing::Failed { .. }) || standing == (Standing::Failed { blocks: true }) {
            *own = standing;
        }
    }

    fn entries_with(&self, standing: Standing) -> impl Iterator<Item = EntryId> {
        self.standings.iter().filter(move |(_, own)| **own == standing).map(|(id, _)| *id)
    }

    pub fn is_settled(&self) -> bool {
        self.entries_with(Standing::Waiting).chain(self.entries_with(Standing::Open)).next().is_none()
    }

    /// proof itself has failed, so it is not for lack of time that the rest is untried.
    pub fn abandon(&mut self) {
        let is_left = |own: &&mut Standing| {
            matches!(own, Standing::Waiting | Standing::Open | Standing::Untried(Untried::NoTime))
        };
        self.standings.values_mut().filter(is_left).for_each(|own| *own = Standing::Untried(Untried::Undecided));
    }

    /// Leaves out the entries for other APIs.
    pub fn learn_api(&mut self, api: Option<ApiKind>) {
        self.api = api;
        self.standings.retain(|id, _| api.is_none_or(|api| self.catalogue[*id].is_for(api)));
    }

    /// Whether an entry can be played now. One that never can is marked.
    fn is_ready(&mut self, id: EntryId) -> bool {
        let entry = &self.catalogue[id];
        let earlier = entry.after.as_ref().and_then(|name| self.standings.get(&self.catalogue.find(name)?));
        let why_not = match earlier {
            _ if entry.is_unsupported => Untried::Unsupported,
            Some(Standing::Waiting | Standing::Open) => return false,
            Some(Standing::Failed { blocks: true }) => Untried::Blocked,
            Some(Standing::Untried(why)) => *why,
            _ if self.is_limit_declared && pack::turns(self.catalogue, &[id]) > self.max_turns => Untried::Unsupported,
            _ => return true,
        };
        self.set(id, Standing::Untried(why_not));
        false
    }

    pub fn next_pack(&mut self) -> Option<Vec<EntryId>> {
        let pack = match self.standings[&Catalogue::PLAIN] {
            Standing::Waiting => vec![Catalogue::PLAIN],
            _ if self.plain_time.is_none() => return None,
            _ => self.halves.pop_front().unwrap_or_else(|| self.fill_pack()),
        };
        pack.iter().for_each(|id| self.set(*id, Standing::Open));
        Some(pack).filter(|pack| !pack.is_empty())
    }

    /// First what no correct agent stops at, then what one may stop at, and last a final answer. A risky entry
    /// goes in front where it can, as most starts are needed only for their ending.
    fn fill_pack(&mut self) -> Vec<EntryId> {
        let waiting: Vec<EntryId> = self.entries_with(Standing::Waiting).collect();
        let mut ready: Vec<EntryId> = waiting.into_iter().filter(|id| self.is_ready(*id)).collect();
        // Entries that explain others come first, as suspects wait for them.
        ready.sort_by_key(|id| self.catalogue[*id].explains.is_empty());
        let (catalogue, max_turns) = (self.catalogue, self.max_turns.min(MOST_PACKED_TURNS));
        let section = |id: &EntryId| match &catalogue[*id] {
            entry if entry.is_alone() || entry.is_risky() => PackSection::OnlyIfEmpty,
            entry if entry.is_final() => PackSection::FinalAnswer,
            entry if entry.has_error() => PackSection::Errors,
            _ => PackSection::Harmless,
        };
        let has_errors = ready.iter().any(|id| section(id) == PackSection::Errors);
        let kept_for_errors = if has_errors { TURNS_FOR_ERRORS } else { 0 };
        let mut pack = Vec::new();
        for (own, room) in [
            (PackSection::Harmless, max_turns.saturating_sub(kept_for_errors)),
            (PackSection::Errors, max_turns),
            (PackSection::FinalAnswer, max_turns),
            (PackSection::OnlyIfEmpty, max_turns),
        ] {
            for id in ready.iter().filter(|id| section(id) == own) {
                if pack::can_follow(catalogue, &pack, *id, room) {
                    pack.push(*id);
                }
            }
        }
        let fits_in_front = |id: &&EntryId| !pack.contains(id) && pack::can_precede(catalogue, **id, &pack, max_turns);
        // One that others build on comes soonest, so that those can still share a start.
        let is_base =
            |id: &&EntryId| catalogue.0.iter().any(|other| other.after.as_ref() == Some(&catalogue[**id].name));
        let fitting = ready.iter().filter(|id| catalogue[**id].is_risky()).filter(fits_in_front);
        let risky = fitting.min_by_key(|id| !is_base(id));
        risky.into_iter().copied().chain(pack).collect()
    }

    pub fn next_pair_pack(&mut self, seed: u64) -> Option<Vec<EntryId>> {
        let max_turns = self.max_turns.min(MOST_PACKED_TURNS);
        if self.pairs.is_none() {
            let passed = self.entries_with(Standing::Passed).filter(|id| *id != Catalogue::PLAIN).collect();
            self.pairs = Some(Pairs::new(self.catalogue, passed, self.stopped_at.clone(), max_turns, seed));
        }
        self.pairs.as_mut()?.next_pack(self.catalogue, max_turns)
    }

    /// The symptoms that the plain entry did not have, and that do not just follow from another.
    fn new_symptoms<'s>(&self, seen: &'s Observation) -> impl Iterator<Item = &'s Symptom> {
        let new = seen.symptoms.iter().filter(|symptom| !self.always_shown.contains(&symptom.name));
        new.clone().filter(move |own| !new.clone().any(|other| own.is_echo_of(other)))
    }

    /// Everything else is played only if the agent gets through the plain entry.
    pub fn take_plain(&mut self, pack: &Pack, seen: &Observation, time: Duration) -> Vec<Suspect> {
        self.own_tools = seen.own_tools;
        let suspects = self.take(pack, seen);
        self.always_shown = seen.symptoms.iter().map(|symptom| symptom.name.clone()).collect();
        match seen.ended == pack.steps().len() {
            true => self.plain_time = Some(time),
            false => self
                .entries_with(Standing::Waiting)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| self.set(id, Standing::Untried(Untried::Blocked))),
        }
        suspects
    }

    /// Settles the entries of a pack as far as the agent got, and gives what is to be confirmed.
    pub fn take(&mut self, pack: &Pack, seen: &Observation) -> Vec<Suspect> {
        let reached = self.reached(pack, seen);
        let (mut suspects, mut unclear) = (Vec::new(), Vec::new());
        for symptom in self.new_symptoms(seen) {
            match self.candidates(pack, symptom, &reached)[..] {
                [entry] => suspects.push(self.suspect(symptom, entry, pack, seen)),
                ref several => unclear = several.to_vec(),
            }
        }
        let is_stuck = reached.is_empty() && suspects.is_empty() && unclear.is_empty() || seen.is_undecided;
        if is_stuck && pack.entries.len() > 1 {
            unclear.clone_from(&pack.entries);
        }
        for id in &pack.entries {
            let standing = match reached.contains(id) {
                _ if unclear.contains(id) || suspects.iter().any(|suspect| suspect.entry == *id) => Standing::Open,
                _ if is_stuck => Standing::Untried(Untried::Undecided),
                true => Standing::Passed,
                false => Standing::Waiting,
            };
            self.set(*id, standing);
        }
        self.stopped_at.extend(reached.last().filter(|_| seen.lawful_stop.is_some()));
        unclear.retain(|id| suspects.iter().all(|suspect| suspect.entry != *id));
        self.halves.extend(unclear.chunks(unclear.len().div_ceil(2).max(1)).map(<[EntryId]>::to_vec));
        suspects
    }

    /// Each of these entries has passed by itself, so only their meeting is new.
    pub fn take_pairs(&mut self, pack: &Pack, seen: &Observation) -> Vec<Suspect> {
        let reached = self.reached(pack, seen);
        let suspect =
            |symptom| Some(self.suspect(symptom, *self.candidates(pack, symptom, &reached).last()?, pack, seen));
        let suspects: Vec<Suspect> = self.new_symptoms(seen).filter_map(suspect).collect();
        if let Some(pairs) = &mut self.pairs {
            // The entry at which it stopped has been met as well, and so each pack settles a pair.
            pairs.have_met(&pack.entries[..(reached.len() + 1).max(2).min(pack.entries.len())]);
            pairs.reopen(&pack.entries);
        }
        suspects
    }

    fn suspect(&self, symptom: &Symptom, entry: EntryId, pack: &Pack, seen: &Observation) -> Suspect {
        let company = if matches!(symptom.blame, Blame::Step(_)) {
            &pack.entries[..pack.entries.len().min(self.reached(pack, seen).len() + 1)]
        } else {
            &pack.entries
        };
        let own = &self.catalogue[entry];
        // The same call again and again may look like a loop.
        let may_be_at_limit = (!self.is_limit_declared || own.calls_probe)
            && pack::turns(self.catalogue, &[entry]) > FEWEST_MAX_TURNS
            && seen.ended < pack.steps().len()
            && symptom.failure.code != Code::ModelInvalidRequest;
        // A tool that is renamed and has no description cannot be told from one of the agent's own.
        let may_be_renamed = symptom.name == NOT_OFFERED && seen.own_tools > self.own_tools;
        let is_excused = may_be_at_limit
            || may_be_renamed
            || own.optional && symptom.may_be_lack_of_support()
            || own.may_refuse && symptom.name == RUN_ENDS;
        Suspect { symptom: symptom.clone(), entry, company: company.to_vec(), is_excused }
    }

    /// The entries that the agent got through, or stopped at as it may.
    fn reached(&self, pack: &Pack, seen: &Observation) -> Vec<EntryId> {
        // These reasons come from the entries before, so the one at which it stopped gets another try.
        let is_of_company =
            matches!(seen.lawful_stop, Some(StopReason::TurnLimit | StopReason::ErrorsInARow | StopReason::Dialect));
        let stopped_at = pack
            .owner(seen.began)
            .filter(|id| seen.lawful_stop.is_some() && (!is_of_company || *id == pack.entries[0]));
        let is_reached = |id: &EntryId| pack.last_step_of(*id) <= seen.ended || Some(*id) == stopped_at;
        pack.entries.iter().copied().take_while(is_reached).collect()
    }

    /// The entries that may have caused a symptom.
    fn candidates(&self, pack: &Pack, symptom: &Symptom, reached: &[EntryId]) -> Vec<EntryId> {
        let with_server = |is_its: &dyn Fn(&str) -> bool| -> Vec<EntryId> {
            pack.entries
                .iter()
                .copied()
                .filter(|id| self.catalogue[*id].servers().any(|(name, _)| is_its(name)))
                .collect()
        };
        let found = match &symptom.blame {
            Blame::Step(step) => Vec::from_iter(pack.owner(*step)),
            Blame::Tool(tool) => with_server(&|name| tool.split('.').next() == Some(name)),
            Blame::Unknown if self.catalogue[pack.entries[0]].is_risky() => vec![pack.entries[0]],
            Blame::Unknown => with_server(&|_| true),
        };
        if found.is_empty() { Vec::from_iter(reached.last().or(pack.entries.first()).copied()) } else { found }
    }

    pub fn coverage(&self) -> Coverage {
        let pairs = self.pairs.as_ref().map_or((0, 0), |pairs| (pairs.total, pairs.tried()));
        let api = self.api.map(|api| api.name().to_owned());
        let mut coverage = Coverage { api, pairs: pairs.0, pairs_tried: pairs.1, ..Coverage::default() };
        for (id, standing) in &self.standings {
            let name = self.catalogue[*id].name.clone();
            match standing {
                Standing::Passed => _ = coverage.passed.insert(name),
                Standing::Failed { .. } => _ = coverage.failed.insert(name),
                Standing::Untried(why) => _ = coverage.untried.insert(name, *why),
                Standing::Waiting | Standing::Open => _ = coverage.untried.insert(name, Untried::NoTime),
            }
        }
        coverage
    }
}
