//! Plays a symptom again, with as little as it takes, before anyone is told of it.

use serde_json::{Map, Value};

use super::probe::{Aim, Probe};
use super::stage::{Played, Showing, Stage};
use super::symptoms::{Examiner, Symptom};
use crate::contract::{Bug, Code, Finding, Owner};
use crate::host::hunt::shrink;

/// A race does not show every time.
const TRIES_OF_A_RACE: usize = 3;

/// A finding, and the smallest scenario that shows it.
pub struct Found {
    pub bug: Bug,
    pub scenario: Map<String, Value>,
    /// The actual values behind the failure.
    pub detail: Option<String>,
    /// The end of what the server printed.
    pub tail: Option<String>,
}

impl Found {
    pub fn new(id: &str, sent: &str, did: &str, harm: &str, failure: &Finding, showing: &Showing) -> Self {
        let content = &showing.start.content;
        let bug = Bug {
            id: id.to_owned(),
            code: failure.code,
            check: failure.check.clone(),
            sent: sent.to_owned(),
            did: did.to_owned(),
            harm: harm.to_owned(),
            entries: Default::default(),
            modes: Default::default(),
            scenario: showing.start.result.name.clone(),
            in_baseline: false,
        };
        // The client says why it gave up on the server.
        let of_client = content.tails.get(&Owner::Agent).filter(|_| failure.code == Code::AgentExit);
        let of_server = content.tails.iter().find(|(owner, _)| matches!(owner, Owner::Server(_) | Owner::Service(_)));
        Self {
            bug,
            scenario: showing.scenario.clone(),
            detail: of_client.or(failure.event.and_then(|event| content.details.get(&event))).cloned(),
            tail: of_server.map(|(_, tail)| tail.clone()),
        }
    }
}

pub struct Confirmer<'a> {
    pub stage: &'a Stage<'a>,
    pub examiner: &'a Examiner<'a>,
    pub probe: &'a Probe,
    pub symptom: &'a Symptom,
}

/// Nothing more can be played.
pub struct Halted;

impl Confirmer<'_> {
    /// `follows_breakdown` if an earlier probe of its pack had broken the server, so that only the probe alone counts.
    pub async fn confirm(&self, first: &Played, follows_breakdown: bool) -> Result<Option<Found>, Halted> {
        let Probe { needs, setting, aim, steps, .. } = self.probe;
        let mut ways = vec![needs.clone(); if *aim == Aim::Together { TRIES_OF_A_RACE } else { 1 }];
        let own_earlier = &steps[..steps.iter().rposition(|own| *own == self.symptom.steps[0]).unwrap_or(0)];
        let longer = [[&setting.filling, own_earlier].concat(), [first.steps_before(), own_earlier].concat()];
        for way in longer.into_iter().take(if follows_breakdown { 1 } else { 2 }) {
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        for before in ways {
            if let Some(found) = self.show(&before).await? {
                if before == *needs && *aim != Aim::Idle {
                    return Ok(Some(found));
                }
                // The larger scenario shows it too, if time runs out.
                return Ok(Some(
                    shrink::fewest(before, 0, async |fewer| self.show(fewer).await)
                        .await
                        .ok()
                        .flatten()
                        .unwrap_or(found),
                ));
            }
        }
        Ok(None)
    }

    async fn show(&self, before: &[Value]) -> Result<Option<Found>, Halted> {
        let (stage, Symptom { id, steps, .. }) = (self.stage, self.symptom);
        let (all, outside) = ([before, steps].concat(), &self.probe.setting.outside);
        // Without a step, a later one may lack a value that it captured.
        if stage.frame.load("smaller", &stage.scenario(outside, &all)).is_err() {
            return Ok(None);
        }
        let showing = stage.play(id, outside, &all).await.ok_or(Halted)?;
        let seen = showing.steps.get(before.len()..).unwrap_or_default();
        let shown = self.examiner.judge(&Probe { steps: steps.clone(), ..self.probe.clone() }, seen, &showing.around);
        let from_event = seen.first().map_or(0, |own| own.first_event);
        Ok(shown
            .symptoms
            .iter()
            .find(|own| own.id == *id)
            .and_then(|again| found_in(self.probe, again, &showing, from_event)))
    }
}

/// Nothing, unless the scenario has failed as the symptom says that it must.
pub fn found_in(probe: &Probe, symptom: &Symptom, showing: &Showing, from_event: u64) -> Option<Found> {
    let failures = showing.start.result.failures.iter().filter(|failure| symptom.codes.contains(&failure.code));
    let failure = failures.min_by_key(|failure| failure.event.is_none_or(|event| event < from_event))?;
    Some(Found::new(&symptom.id, &probe.about, &symptom.did, symptom.harm, failure, showing))
}
