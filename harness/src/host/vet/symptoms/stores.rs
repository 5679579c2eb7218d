//! Whether what the server stores can be read back whole.

use std::sync::LazyLock;

use regex::Regex;

use super::case::{Case, EXPECTATION};
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::is_health_check;
use crate::host::vet::recipes::has_worked;

static SAYS_IT_IS_CUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)…|\.\.\.|truncat|preview|excerpt|next_?(cursor|offset)|more (char|line|byte)|not shown|omitted")
        .expect("valid")
});

pub(super) fn judge_health_check(case: &mut Case, index: usize, seen: &Seen) {
    if is_health_check(&case.probe.steps[index]) && seen.is_error() {
        let deed = "left the server unable to read its own store";
        case.of_subject(
            "store-breaks",
            deed,
            "one call makes what the user stored before unreadable",
            EXPECTATION,
            case.steps_for(index),
        );
    }
}

pub(super) fn judge_read_back(case: &mut Case) {
    let ([write, reads @ ..], steps) = (case.seen, &case.probe.steps) else { return };
    let Some(first) =
        reads.first().filter(|_| has_worked(write) && reads.iter().all(|own| !own.unmet.is_empty() || own.is_error()))
    else {
        return;
    };
    let (reader, shown_by) = (steps[1]["call"]["tool"].as_str().unwrap_or_default(), steps[..2].to_vec());
    let reader = reader.split_once('.').map_or(reader, |(_, tool)| tool);
    let written = steps[1]["call"]["expect"]["contains"].as_str().unwrap_or_default();
    let words = |text: &str| text.replace("\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let first_word = written.split(|own: char| !own.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    if reads.iter().any(|own| words(&own.result.text).contains(&words(written))) {
        case.note("it changes the white space in a text that it stores");
    } else if reads.iter().any(|own| written.lines().all(|line| own.result.text.contains(line))) {
        case.note("it shows a stored text with something between its lines");
    } else if reads.iter().all(Seen::is_error) {
        // An id that was taken from a sentence may have moved with the text.
        if !steps[1].to_string().contains("| split") {
            let deed = format!("stored a text that {reader} then failed to read");
            case.of_subject(
                "store-breaks",
                &deed,
                "the user is told that it was saved, and cannot get it back",
                EXPECTATION,
                shown_by,
            );
        }
    } else if SAYS_IT_IS_CUT.is_match(&write.result.text)
        || reads.iter().any(|own| SAYS_IT_IS_CUT.is_match(&own.result.text))
    {
        case.note("a long text comes back cut, with a sign of that");
    } else if first.result.text.to_lowercase().contains(&first_word.to_lowercase()) {
        let deed = format!("stored a text that {reader} gave back changed");
        case.of_subject("text-changes", &deed, "the user's text is damaged, and nobody is told", EXPECTATION, shown_by);
    } else {
        case.note("a text that it took could not be found again");
    }
}

pub(super) fn judge_together(case: &mut Case) {
    let ([writes, reads @ ..], steps) = (case.seen, case.probe.steps.clone()) else { return };
    if !reads.is_empty() && reads.iter().all(Seen::is_error) {
        let deed = "left a store that no longer reads, when it was called several times at once";
        case.of_subject(
            "store-breaks",
            deed,
            "parallel calls, which models often make, lose what the user stored",
            EXPECTATION,
            steps,
        );
    } else if writes.is_success() && reads.iter().any(|own| own.is_error() || !own.unmet.is_empty()) {
        let deed = "reported each of several writes at once as done, and lost some";
        case.of_subject(
            "lost-write",
            deed,
            "parallel calls, which models often make, lose data, and nobody is told",
            EXPECTATION,
            steps,
        );
    } else if writes.is_error() {
        case.note("it refuses some of several calls at once");
    }
}
