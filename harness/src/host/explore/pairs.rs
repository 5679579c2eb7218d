//! Depth 2: conversations in which every two entries meet, in an order that the seed picks.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::catalogue::{Catalogue, EntryId};
use super::pack::{can_follow, can_precede};

pub struct Pairs {
    /// In the seed's order.
    entries: Vec<EntryId>,
    /// The entries that the agent has stopped at, as it may. Nothing can follow those.
    last_only: HashSet<EntryId>,
    /// The pairs that no pack has yet, and those that no pack has been played for.
    open: HashSet<(EntryId, EntryId)>,
    unmet: HashSet<(EntryId, EntryId)>,
    pub total: u64,
}

fn pair(one: EntryId, other: EntryId) -> (EntryId, EntryId) {
    (one.min(other), one.max(other))
}

fn pairs_in(entries: &[EntryId]) -> impl Iterator<Item = (EntryId, EntryId)> {
    entries.iter().enumerate().flat_map(|(place, one)| entries[..place].iter().map(|other| pair(*one, *other)))
}

impl Pairs {
    pub fn new(
        catalogue: &Catalogue,
        mut entries: Vec<EntryId>,
        last_only: HashSet<EntryId>,
        max_turns: usize,
        seed: u64,
    ) -> Self {
        entries.sort_by_cached_key(|id| Sha256::digest(format!("{seed} {}", catalogue[*id].name)).to_vec());
        let mut pairs = Self { entries, last_only, open: HashSet::new(), unmet: HashSet::new(), total: 0 };
        let can_meet = |(one, other): &(EntryId, EntryId)| pairs.in_order(catalogue, *one, *other, max_turns).is_some();
        pairs.open = pairs_in(&pairs.entries).filter(can_meet).collect();
        pairs.unmet = pairs.open.clone();
        pairs.total = pairs.open.len() as u64;
        pairs
    }

    fn can_follow(&self, catalogue: &Catalogue, pack: &[EntryId], next: EntryId, max_turns: usize) -> bool {
        pack.last().is_none_or(|last| !self.last_only.contains(last)) && can_follow(catalogue, pack, next, max_turns)
    }

    fn in_order(&self, catalogue: &Catalogue, one: EntryId, other: EntryId, max_turns: usize) -> Option<Vec<EntryId>> {
        let orders = [[one, other], [other, one]];
        orders
            .into_iter()
            .find(|[first, second]| self.can_follow(catalogue, &[*first], *second, max_turns))
            .map(Vec::from)
    }

    /// A pair that has not met, and before it whichever entries meet the most others for the first time.
    pub fn next_pack(&mut self, catalogue: &Catalogue, max_turns: usize) -> Option<Vec<EntryId>> {
        let is_open = |one: &EntryId, other: &EntryId| self.open.contains(&pair(*one, *other));
        let (one, other) = self
            .entries
            .iter()
            .find_map(|one| Some((*one, *self.entries.iter().find(|other| is_open(one, other))?)))?;
        let mut pack = self.in_order(catalogue, one, other, usize::MAX)?;
        loop {
            let fits = |first: &&EntryId| {
                !pack.contains(first)
                    && !self.last_only.contains(first)
                    && can_precede(catalogue, **first, &pack, max_turns)
            };
            let news = |first: &&EntryId| pack.iter().filter(|own| is_open(first, own)).count();
            let mut candidates: Vec<&EntryId> = self.entries.iter().filter(|first| news(first) > 0).collect();
            candidates.sort_by_cached_key(|first| std::cmp::Reverse(news(first)));
            let Some(first) = candidates.into_iter().find(fits) else { break };
            pack.insert(0, *first);
        }
        pairs_in(&pack).for_each(|pair| _ = self.open.remove(&pair));
        Some(pack)
    }

    /// Takes the entries of a pack that the agent has got through.
    pub fn have_met(&mut self, entries: &[EntryId]) {
        pairs_in(entries).for_each(|pair| _ = self.unmet.remove(&pair));
    }

    pub fn tried(&self) -> u64 {
        self.total - self.unmet.len() as u64
    }

    /// The pairs of a pack that did not meet, as the agent stopped early, get another conversation.
    pub fn reopen(&mut self, pack: &[EntryId]) {
        self.open.extend(pairs_in(pack).filter(|pair| self.unmet.contains(pair)));
    }
}
