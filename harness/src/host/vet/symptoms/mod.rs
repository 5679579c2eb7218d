//! What a probe has shown: the symptoms that make a finding, and the notes for what is unsure.

mod case;
mod files;
mod hosts;
mod keys;
mod stores;
mod survival;

pub use case::Symptom;
pub use keys::KEY_TO_CLIENT_HARM;
pub use survival::{BROKEN_RULE_HARM, irregularity_note};

use std::collections::{BTreeMap, BTreeSet};

use super::folder::Folder;
use super::listing::Listing;
use super::observation::Seen;
use super::probe::{Aim, Probe};
use super::recipes::{Cookbook, has_worked};
use case::{Case, Shown};

/// Judges probes by what is known of the server from its plain calls.
pub struct Examiner<'a> {
    pub listing: &'a Listing,
    pub book: &'a Cookbook<'a>,
    pub folders: &'a [Folder],
    /// The host that each key belongs to.
    pub own_hosts: &'a BTreeMap<String, String>,
    pub unasked_hosts: &'a BTreeSet<String>,
    /// What it does wrong at every start, which no tool is to blame for.
    pub start_breakdowns: &'a [String],
    /// The files that it makes by itself.
    pub own_files: &'a BTreeSet<String>,
}

impl Examiner<'_> {
    /// `seen` has one entry for each of the probe's steps that began, and `around` is the server's start and end.
    pub fn judge(&self, probe: &Probe, seen: &[Seen], around: &Seen) -> Shown {
        let tool = self.listing.tools.iter().find(|tool| tool.name == probe.subject);
        let mut case = Case { probe, seen, tool, shown: Shown::default() };
        if probe.aim == Aim::Learning {
            return case.shown;
        }
        for (index, own) in seen.iter().enumerate() {
            self.judge_keys(&mut case, index, own);
            self.judge_evasions(&mut case, index, own);
            own.irregularities.iter().for_each(|problem| case.note(irregularity_note(problem)));
            if !self.judge_survival(&mut case, index, own) {
                return case.shown;
            }
            stores::judge_health_check(&mut case, index, own);
        }
        case.shown.is_undecided = seen.len() < probe.steps.len() && seen.last().is_none_or(|last| !last.is_error());
        match &probe.aim {
            Aim::Plain => self.judge_read_only(&mut case),
            Aim::Idle => hosts::judge_idle(&mut case, around),
            Aim::OutsideFails => self.judge_failing_host(&mut case),
            Aim::PathLeadsOut => self.judge_paths(&mut case),
            Aim::ReadBack => stores::judge_read_back(&mut case),
            Aim::Together => stores::judge_together(&mut case),
            Aim::Invalid(count) if seen.iter().take(*count).any(has_worked) => {
                case.note("it takes arguments that its schema forbids")
            }
            Aim::Refusal if probe.subject != "ping" && seen.iter().any(Seen::is_success) => {
                case.note("it answers without an error for what it does not have")
            }
            Aim::Survival if probe.entry == "resources/listed" && seen.iter().any(Seen::is_error) => {
                case.note("a resource that it lists cannot be read")
            }
            _ => {}
        }
        case.shown
    }
}
