//! Plays a suspect again, with as little as it takes, before anyone is told of it.

use serde_json::{Map, Value};

use super::agenda::Suspect;
use super::catalogue::{Catalogue, EntryId};
use super::pack::{self, Pack};
use super::shrink;
use super::stage::{Setting, Showing, Stage};
use super::symptom::{RUN_ENDS, Symptom};
use crate::host::hunt::{self, Halt};

/// A scenario that shows a symptom.
pub struct Demonstration {
    pub entries: Vec<EntryId>,
    pub scenario: Map<String, Value>,
    pub setting: Setting,
    pub symptom: Symptom,
    pub showing: Showing,
}

pub enum Confirmation {
    Confirmed(Box<Demonstration>),
    /// The agent ends after so many turns of any kind.
    TurnLimit(usize),
    /// The agent has only so much patience with errors, which it may.
    TooManyErrors,
    /// It takes other entries too, which `confirm_in_company` can look for.
    NotAlone,
    /// By itself the entry goes wrong too, but in another way.
    OtherSymptom(Box<Showing>),
    DidNotComeBack,
}

pub struct Confirmer<'a> {
    pub stage: &'a Stage<'a>,
    pub catalogue: &'a Catalogue,
    pub setting: Setting,
}

impl Confirmer<'_> {
    /// The inner error is what the scenario showed, if it did not show the symptom.
    async fn demonstrate(
        &self,
        symptom: &str,
        entries: &[EntryId],
        scenario: Map<String, Value>,
    ) -> Result<Result<Demonstration, Showing>, Halt> {
        let label = if let [entry] = entries { &self.catalogue[*entry].name } else { "together" };
        let showing = self.stage.play(label, &scenario, &self.setting).await?;
        let Some(symptom) = showing.seen.symptoms.iter().find(|own| own.name == symptom).cloned() else {
            return Ok(Err(showing));
        };
        let (entries, setting) = (entries.to_vec(), self.setting.clone());
        Ok(Ok(Demonstration { entries, scenario, setting, symptom, showing }))
    }

    async fn show(
        &self,
        symptom: &str,
        entries: &[EntryId],
        scenario: Map<String, Value>,
    ) -> Result<Option<Demonstration>, Halt> {
        Ok(self.demonstrate(symptom, entries, scenario).await?.ok())
    }

    async fn show_entries(&self, symptom: &str, entries: &[EntryId]) -> Result<Option<Demonstration>, Halt> {
        self.show(symptom, entries, Pack::of(self.catalogue, entries).scenario).await
    }

    /// `is_news` says which other symptoms are worth following up.
    pub async fn confirm_alone(
        &self,
        Suspect { symptom, entry, company, .. }: &Suspect,
        is_news: impl Fn(&Symptom) -> bool,
    ) -> Result<Confirmation, Halt> {
        let scenario = Pack::of(self.catalogue, &[*entry]).scenario;
        let showing = match self.demonstrate(&symptom.name, &[*entry], scenario).await? {
            Ok(alone) => return Ok(Confirmation::Confirmed(Box::new(alone))),
            Err(showing) => showing,
        };
        if showing.seen.symptoms.iter().any(is_news) {
            return Ok(Confirmation::OtherSymptom(Box::new(showing)));
        }
        if company.len() < 2 {
            return Ok(Confirmation::DidNotComeBack);
        }
        if symptom.name == RUN_ENDS {
            let plain_calls = Pack::of_plain_calls(self.catalogue, pack::turns(self.catalogue, company));
            if let Some(control) = self.show(RUN_ENDS, &[], plain_calls.scenario).await? {
                return Ok(Confirmation::TurnLimit(control.showing.seen.began));
            }
        }
        Ok(Confirmation::NotAlone)
    }

    pub async fn confirm_in_company(&self, Suspect { symptom, company, .. }: &Suspect) -> Result<Confirmation, Halt> {
        let Some(together) = self.show_entries(&symptom.name, company).await? else {
            return Ok(Confirmation::DidNotComeBack);
        };
        let show = async |entries: &[EntryId]| self.show_entries(&symptom.name, entries).await;
        let fewest = hunt::shrink::fewest(company.clone(), 1, show).await?.unwrap_or(together);
        let errors = fewest.entries.iter().filter(|id| self.catalogue[**id].has_error()).count();
        Ok(if symptom.name == RUN_ENDS && errors > 1 {
            Confirmation::TooManyErrors
        } else {
            Confirmation::Confirmed(Box::new(fewest))
        })
    }

    /// The smallest scenario that still shows the symptom, if any is smaller. It stops early if time runs out.
    pub async fn shrink(
        &self,
        symptom: &str,
        entries: &[EntryId],
        scenario: &Map<String, Value>,
    ) -> Option<Demonstration> {
        let (mut best, mut next): (Option<Demonstration>, usize) = (None, 0);
        loop {
            let current = best.as_ref().map_or(scenario, |best| &best.scenario);
            let Some(smaller) = shrink::smaller(self.catalogue, current).into_iter().nth(next) else { return best };
            // Without a step, another key may no longer make sense.
            if self.stage.frame.load("smaller", super::stage::completed(smaller.clone(), &self.setting)).is_err() {
                next += 1;
                continue;
            }
            match self.show(symptom, entries, smaller).await {
                Ok(Some(shown)) => best = Some(shown),
                Ok(None) => next += 1,
                Err(_) => return best,
            }
        }
    }
}
