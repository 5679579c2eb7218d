//! Remembers what the model has been told, in a form that is the same in every run.
//!
//! A value is masked if this run could have made it (`suspects`) and nothing that the run was given holds it (`inputs`).

mod format_2;
mod inputs;
mod period;
mod shapes;
mod suspects;
#[cfg(test)]
mod tests;
mod tidy;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::secrets::Secrets;
use crate::contract::{Masking, Plan, Sandbox, SurfaceDigest, SurfaceKey, SurfaceKind};
use crate::plumbing::digest;
use inputs::Inputs;
use period::Period;
use tidy::{rewrite_texts, tidy};

/// Items wait until the scenario ends, so that the inputs are searched once and the subject is not kept waiting.
/// This much is settled sooner.
const MAX_WAITING_BYTES: usize = 16 << 20;

/// A new form of an item: its digest for the evidence, and its content for a snapshot.
pub type Form = (SurfaceDigest, Value);

pub struct SurfaceLog {
    inputs: Inputs,
    started: Timestamp,
    /// Each item before masking, by the digest of its content.
    seen: HashSet<(SurfaceKey, String)>,
    waiting: Vec<(Item, Period)>,
    waiting_bytes: usize,
    histories: HashMap<(Masking, SurfaceKey), History>,
}

struct Item {
    key: SurfaceKey,
    content: Value,
}

#[derive(Default)]
struct History {
    /// The digest of each form that the item has had.
    forms: HashSet<String>,
    /// Of all of those forms, in order.
    sha256: String,
}

impl Item {
    fn rewrite(&mut self, mut rewrite: impl FnMut(&str) -> String) {
        if self.key.kind == SurfaceKind::Resource {
            self.key.name = self.key.name.as_deref().map(&mut rewrite);
        }
        rewrite_texts(&mut self.content, &mut rewrite);
    }
}

impl SurfaceLog {
    pub fn new(plan: &Plan, sandbox: &Sandbox) -> Self {
        Self {
            inputs: Inputs::of(plan, sandbox),
            started: Timestamp::now(),
            seen: HashSet::new(),
            waiting: Vec::new(),
            waiting_bytes: 0,
            histories: HashMap::new(),
        }
    }

    /// `skipped` is how far the subject's clock is ahead. Gives the forms that cannot wait for `settle`.
    pub fn add(&mut self, key: SurfaceKey, content: Value, secrets: &Secrets, skipped: Duration) -> Vec<Form> {
        let encoded = content.to_string();
        if self.seen.insert((key.clone(), digest::of_bytes(&encoded))) {
            let mut item = Item { key, content };
            item.rewrite(|text| tidy(text, secrets));
            let to = Timestamp::now().saturating_add(skipped).expect("only calendar units can fail");
            self.waiting.push((item, Period { from: self.started, to }));
            self.waiting_bytes += encoded.len();
        }
        if self.waiting_bytes > MAX_WAITING_BYTES { self.settle() } else { Vec::new() }
    }

    /// The item as format 2 recorded it, if that is a new form.
    pub fn add_as_format_2(&mut self, key: SurfaceKey, content: Value, secrets: &Secrets) -> Option<Form> {
        let mut item = Item { key, content };
        item.rewrite(|text| format_2::mask(&tidy(text, secrets)));
        self.new_form(item, Masking::Format2)
    }

    /// Masks the items that wait, and gives those that are new forms.
    pub fn settle(&mut self) -> Vec<Form> {
        let mut waiting = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        let mut doubted = HashSet::new();
        for (item, period) in &mut waiting {
            item.rewrite(|text| {
                doubted.extend(suspects::suspects(text, *period).into_iter().map(|suspect| suspect.clues));
                text.to_owned()
            });
        }
        let is_steady = doubted.is_empty();
        let found = self.inputs.search(Vec::from_iter(doubted));
        let settle = |(mut item, period): (Item, Period)| {
            if !is_steady {
                item.rewrite(|text| suspects::mask(text, period, &found));
            }
            self.new_form(item, Masking::Current)
        };
        waiting.into_iter().filter_map(settle).collect()
    }

    /// The digest of an item's last form covers them all.
    fn new_form(&mut self, Item { key, content }: Item, masking: Masking) -> Option<Form> {
        let form = digest::of_json(content.clone());
        let history = self.histories.entry((masking, key.clone())).or_default();
        history.forms.insert(form.clone()).then(|| {
            let is_first = history.forms.len() == 1;
            history.sha256 = if is_first { form } else { digest::of_bytes(format!("{}{form}", history.sha256)) };
            (SurfaceDigest { key, sha256: history.sha256.clone(), masking }, content)
        })
    }
}
