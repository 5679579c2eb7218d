//! The snapshot: what each scenario showed of its subject, in a file that is committed and reviewed.

mod document;

pub use document::FIRST_WORDS;

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::{Masking, ScenarioResult, Verdict};
use crate::verdict::noise::without_temporary;

/// As for any YAML that proof reads.
pub const MAX_BYTES: usize = 4 << 20;
const HOSTS: &str = "hosts tried";
const PROGRAMS: &str = "programs run";
const TOOLS: &str = "tools offered";

/// What one scenario showed: a text for each name, such as `server notes tool read`.
pub type Texts = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    profiles: BTreeMap<String, Profile>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Profile {
    scenarios: BTreeMap<String, Texts>,
    /// The scenarios that have not been accepted since format 2.
    in_format_2: BTreeSet<String>,
}

/// One scenario of a run, as a snapshot sees it.
pub struct Observed {
    scenario: String,
    texts: Texts,
    /// A scenario that failed may have ended before it showed everything.
    is_whole: bool,
}

/// One text that is not as the snapshot has it.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub scenarios: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Departures {
    /// Scenarios of the run for which the snapshot holds nothing.
    pub unrecorded: Vec<String>,
    pub differences: Vec<Difference>,
}

impl Observed {
    /// `texts` are those of the surface. The hosts, programs and offered tools are in the result.
    pub fn new(result: &ScenarioResult, mut texts: Texts) -> Self {
        let is_whole = result.status == Verdict::Pass;
        let hosts: BTreeSet<String> = result.network.attempts.iter().map(|attempt| attempt.target()).collect();
        let programs: BTreeSet<String> = result.programs.iter().map(|name| program_name(name)).collect();
        for (name, lines) in
            [(HOSTS, hosts), (PROGRAMS, programs), (TOOLS, result.tools_offered.iter().cloned().collect())]
        {
            if is_whole && !lines.is_empty() {
                texts.insert(name.to_owned(), Vec::from_iter(lines).join("\n"));
            }
        }
        Self { scenario: result.name.clone(), texts, is_whole }
    }
}

impl Snapshot {
    /// The rules that wrote a scenario's part.
    pub fn masking(&self, profile: &str, scenario: &str) -> Masking {
        let is_older = self.profiles.get(profile).is_some_and(|profile| profile.in_format_2.contains(scenario));
        if is_older { Masking::Format2 } else { Masking::Current }
    }

    /// How a run departs from its own part of the snapshot.
    pub fn compare(&self, profile: &str, run: &[Observed]) -> Departures {
        let mut unrecorded = Vec::new();
        let mut changed: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for observed in run {
            let Some(recorded) =
                self.profiles.get(profile).and_then(|profile| profile.scenarios.get(&observed.scenario))
            else {
                unrecorded.extend(observed.is_whole.then(|| observed.scenario.clone()));
                continue;
            };
            let mut names: BTreeSet<&String> = observed.texts.keys().collect();
            if observed.is_whole {
                names.extend(recorded.keys());
            }
            for name in names {
                let (old, new) = (recorded.get(name), observed.texts.get(name));
                if old != new {
                    changed.entry((name, old, new)).or_default().push(observed.scenario.clone());
                }
            }
        }
        let differences = changed.into_iter().map(|((name, old, new), scenarios)| Difference {
            name: name.clone(),
            old: old.cloned(),
            new: new.cloned(),
            scenarios,
        });
        Departures { unrecorded, differences: differences.collect() }
    }

    /// Replaces the run's own part. After the whole suite, that includes the scenarios which are no longer in it.
    pub fn accept(&mut self, profile: &str, run: Vec<Observed>, is_whole_suite: bool) {
        let profile = self.profiles.entry(profile.to_owned()).or_default();
        if is_whole_suite {
            *profile = Profile::default();
        }
        for observed in run {
            profile.in_format_2.remove(&observed.scenario);
            profile.scenarios.insert(observed.scenario, observed.texts);
        }
    }
}

/// Python's minor version comes with the base image, so it would tie a snapshot to one engine.
fn program_name(name: &str) -> String {
    let is_python = name.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok());
    if is_python { "python3".to_owned() } else { without_temporary(name) }
}
