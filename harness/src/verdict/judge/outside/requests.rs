//! `expect.requests`.

use std::collections::HashMap;

use super::unread::Unread;
use crate::contract::{Code, EventKind, Finding, Matcher, Outline, OutsideEvent, RequestOutline};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::checks::{Declared, Needs};
use crate::verdict::judge::rules::Rule;
use crate::verdict::judge::tolerance::Tolerance;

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
    is_unusable: bool,
}

impl ExpectedRequests {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        if let EventKind::Outside(OutsideEvent::BodyCheckUnusable { entry }) = what {
            self.by_entry.entry(*entry).or_default().is_unusable = true;
            fail(*entry, "a text under `body` is empty or cannot be rendered, so it would check nothing".into(), case);
        }
        let EventKind::Outside(OutsideEvent::Request { peer, method, path, expected, .. }) = what else { return };
        for fit in expected {
            let (tally, request) = (self.by_entry.entry(fit.entry).or_default(), format!("{method} {path}"));
            // One clean request does not make up for another that is not.
            if fit.unmet.contains(&Matcher::Lacks) {
                let during = if case.follows(Rule::LeakNamesItsStep) { case.during() } else { String::new() };
                let message = format!("the body of {request} to {}{during} has a text that it should lack", peer.host);
                fail(fit.entry, message, case);
            }
            match fit.unmet.iter().find(|matcher| **matcher != Matcher::Lacks) {
                Some(unmet) => drop(tally.near_miss.get_or_insert((request, *unmet))),
                None => tally.fitting += 1,
            }
        }
    }

    /// Once every request has been read.
    pub fn finish(self, unread: &Unread, case: &mut Case) {
        for (entry, expected) in entries(&case.outline.clone()) {
            let tally = self.by_entry.get(&entry).cloned().unwrap_or_default();
            let is_too_many = expected.count.is_some_and(|count| tally.fitting > count);
            if tally.is_unusable || case.cut_short && !is_too_many {
                continue;
            }
            if !is_too_many && tally.fitting >= expected.count.unwrap_or(1) {
                let says_never = expected.count == Some(0) || expected.has_lacks;
                let hosts = Tolerance::new(std::slice::from_ref(&expected.host)).unwrap_or_default();
                let is_in_question = |host: &str| says_never && hosts.covers_host(host);
                unread.hold_unless_in_doubt(CheckId::Requests(entry), expected.at.as_ref(), is_in_question, case);
                continue;
            }
            if is_too_many || !case.has_stopped_early() {
                fail(entry, mismatch(expected, &tally, case), case);
            }
        }
    }
}

fn fail(entry: usize, message: String, case: &mut Case) {
    let at = entries(&case.outline).nth(entry.wrapping_sub(1)).and_then(|(_, entry)| entry.at.as_ref());
    case.fail(Finding::new(Code::Expectation, message).at(at).of_check(CheckId::Requests(entry)));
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
