//! `expect.requests`.

use std::collections::HashMap;

use crate::contract::{Code, EventKind, Finding, Matcher, Outline, OutsideEvent, RequestOutline};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::checks::{Declared, Needs};

fn entries(outline: &Outline) -> impl Iterator<Item = (usize, &RequestOutline)> {
    (1..).zip(outline.outside.inspection.iter().flat_map(|inspection| &inspection.requests))
}

pub fn declare(outline: &Outline) -> Vec<Declared> {
    let declare =
        |(entry, expected): (_, &RequestOutline)| Declared::new(CheckId::Requests(entry), expected.at.as_ref());
    entries(outline).map(|entry| declare(entry).needing(Needs::WholeRun)).collect()
}

#[derive(Default)]
pub struct ExpectedRequests {
    by_entry: HashMap<usize, Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    fitting: u64,
    /// The first that fits in all but its body.
    near_miss: Option<(String, Matcher)>,
}

impl ExpectedRequests {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        let EventKind::Outside(OutsideEvent::Request { peer, method, path, expected, .. }) = what else { return };
        for fit in expected {
            let (tally, request) = (self.by_entry.entry(fit.entry).or_default(), format!("{method} {path}"));
            // One clean request does not make up for another that is not.
            if fit.unmet.contains(&Matcher::Lacks) {
                let message = format!("the body of {request} to {} has a text that it should lack", peer.host);
                let at = entries(&case.outline).nth(fit.entry.wrapping_sub(1)).and_then(|(_, entry)| entry.at.as_ref());
                case.fail(Finding::new(Code::Expectation, message).at(at).of_check(CheckId::Requests(fit.entry)));
            }
            match fit.unmet.iter().find(|matcher| **matcher != Matcher::Lacks) {
                Some(unmet) => drop(tally.near_miss.get_or_insert((request, *unmet))),
                None => tally.fitting += 1,
            }
        }
    }

    /// Once every request has been read.
    pub fn finish(self, case: &mut Case) {
        for (entry, expected) in entries(&case.outline.clone()) {
            let tally = self.by_entry.get(&entry).cloned().unwrap_or_default();
            let is_too_many = expected.count.is_some_and(|count| tally.fitting > count);
            if case.cut_short && !is_too_many {
                continue;
            }
            if !is_too_many && tally.fitting >= expected.count.unwrap_or(1) {
                case.hold(CheckId::Requests(entry));
                continue;
            }
            let finding = Finding::new(Code::Expectation, mismatch(expected, &tally, case));
            case.fail(finding.at(expected.at.as_ref()).of_check(CheckId::Requests(entry)));
        }
    }
}

fn mismatch(expected: &RequestOutline, tally: &Tally, case: &Case) -> String {
    let method = expected.method.as_ref().map(|method| format!("{method} ")).unwrap_or_default();
    let wanted = expected.count.map_or("at least 1".to_owned(), |count| count.to_string());
    let counts = format!("{method}requests like this to {}: {}, expected {wanted}", expected.host, tally.fitting);
    let reason = match &tally.near_miss {
        _ if tally.fitting > 0 => return counts,
        Some((request, matcher)) => format!("the body of {request} fails `{matcher}`"),
        None => what_was_sent(case),
    };
    format!("{counts}; {reason}")
}

fn what_was_sent(case: &Case) -> String {
    const SHOWN: usize = 3;
    let sent = case.result.network.attempts.iter().flat_map(|attempt| {
        let requests = attempt.requests.iter().flatten();
        requests.map(|request| format!("{} {}{}", request.method, attempt.target(), request.path))
    });
    match sent.take(SHOWN + 1).collect::<Vec<_>>() {
        none if none.is_empty() => "no request was sent to any host".to_owned(),
        many if many.len() > SHOWN => format!("sent were {} and more", many[..SHOWN].join(", ")),
        all => format!("all that was sent is {}", all.join(", ")),
    }
}
