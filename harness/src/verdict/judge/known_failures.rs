//! Sets the failures that the suite knows of aside, and fails a scenario in which one is gone.

use super::case::Case;
use crate::contract::{Code, Finding, KnownFailure};

fn covers(known: &KnownFailure, failure: &Finding) -> bool {
    let is_named = known.code == Some(failure.code) || known.check.is_some() && known.check == failure.check;
    is_named && failure.code.may_be_known()
}

pub fn set_aside(Case { outline, result, cut_short, .. }: &mut Case) {
    let mut gone = Vec::new();
    for known in &outline.known_failures {
        let seen = result.failures.extract_if(.., |failure| covers(known, failure));
        result.known_failures.extend(seen.map(|failure| Finding { reason: known.reason.clone(), ..failure }));
        if !result.known_failures.iter().any(|failure| covers(known, failure)) {
            gone.extend(known.code.map(|code| code.to_string()).or(known.check.clone()));
        }
    }
    // A scenario that broke off for another reason may just not have got as far as the defect.
    if !*cut_short || result.failures.is_empty() {
        result.failures.extend(gone.into_iter().map(|name| {
            Finding::new(Code::KnownFailureGone, format!("{name} is declared as a known failure, but did not happen"))
                .at(outline.locations.get("known_failure"))
                .help("if the defect is fixed, remove `known_failure`")
        }));
    }
}
