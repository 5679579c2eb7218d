//! One probe while it is judged, and the symptoms and notes that it has shown so far.

use serde_json::Value;

use crate::contract::Code;
use crate::contract::template::literal;
use crate::host::vet::listing::{Listing, Tool};
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::{Aim, Probe, is_health_check};

pub const EXPECTATION: &[Code] = &[Code::Expectation];

#[derive(Clone)]
pub struct Symptom {
    /// The id of the finding that it becomes. Its first part is the kind of symptom.
    pub id: String,
    pub did: String,
    pub harm: &'static str,
    /// A scenario that shows it fails with one of these codes.
    pub codes: &'static [Code],
    /// The probe's steps that it takes, with the check that fails.
    pub steps: Vec<Value>,
}

#[derive(Default)]
pub struct Shown {
    pub symptoms: Vec<Symptom>,
    pub notes: Vec<String>,
    /// A limit or the clock ended it, and nothing can be said.
    pub is_undecided: bool,
}

/// One probe being judged.
pub struct Case<'a> {
    pub probe: &'a Probe,
    pub seen: &'a [Seen],
    pub tool: Option<&'a Tool>,
    pub shown: Shown,
}

impl Case<'_> {
    pub fn symptom(&mut self, id: String, did: String, harm: &'static str, codes: &'static [Code], steps: Vec<Value>) {
        let id: String = id
            .chars()
            .map(|own| if own.is_ascii_alphanumeric() || "-_.".contains(own) { own } else { '_' })
            .take(120)
            .collect();
        if self.shown.symptoms.iter().all(|known| known.id != id) {
            self.shown.symptoms.push(Symptom { id, did, harm, codes, steps });
        }
    }

    /// A symptom that is named after the probe's subject.
    pub fn of_subject(
        &mut self,
        kind: &str,
        deed: &str,
        harm: &'static str,
        codes: &'static [Code],
        steps: Vec<Value>,
    ) {
        let subject = &self.probe.subject;
        self.symptom(format!("{kind}.{subject}"), format!("{subject} {deed}"), harm, codes, steps);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.shown.notes.push(note.into());
    }

    /// The tool that the step at `index` calls, which in a probe of several tools need not be its subject.
    pub fn culprit(&self, index: usize, listing: &Listing) -> String {
        let called = self.probe.steps[index]["call"]["tool"].as_str().and_then(|own| own.split_once('.'));
        let tool = listing.tools.iter().find(|tool| called.is_some_and(|(_, name)| name == literal(&tool.name)));
        tool.map_or(&self.probe.subject, |tool| &tool.name).clone()
    }

    /// The steps without which the one at `index` makes no sense.
    pub fn steps_for(&self, index: usize) -> Vec<Value> {
        let stands_alone = !matches!(self.probe.aim, Aim::ReadBack | Aim::Together | Aim::Plain)
            && !is_health_check(&self.probe.steps[index]);
        self.probe.steps[if stands_alone { index } else { 0 }..=index].to_vec()
    }
}
