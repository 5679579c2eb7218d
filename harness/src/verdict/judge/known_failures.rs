//! Sets the failures that the suite knows of aside, and fails a scenario in which one is gone.

use super::case::Case;
use crate::contract::{Code, Finding, KnownFailure};

fn names(known: &KnownFailure, failure: &Finding) -> bool {
    let is_of_check = known.check.is_some() && known.check == failure.check;
    known.code == Some(failure.code) && failure.code.may_be_known() || is_of_check && !failure.code.is_harness()
}

/// `since` is the event with which the step `known_from` began, if it did.
pub fn set_aside(Case { outline, result, cut_short, .. }: &mut Case, since: Option<u64>) {
    let is_in_time = |failure: &Finding| {
        outline.known_from.is_none() || since.is_some_and(|since| failure.event.is_none_or(|event| event >= since))
    };
    let mut gone = Vec::new();
    for known in &outline.known_failures {
        let seen = result.failures.extract_if(.., |failure| names(known, failure) && is_in_time(failure));
        result.known_failures.extend(seen.map(|failure| Finding { reason: known.reason.clone(), ..failure }));
        for early in result.failures.iter_mut().filter(|failure| names(known, failure)) {
            early.help =
                outline.known_from.map(|step| format!("this is known only from step {step} on, and came before it"));
        }
        if !result.known_failures.iter().chain(&result.failures).any(|failure| names(known, failure)) {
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
