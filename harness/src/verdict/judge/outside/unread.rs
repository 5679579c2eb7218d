//! What was sent to hosts and could not be read. Nothing shows that it held no forbidden request, text or secret.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::contract::{Code, EventKind, Finding, Location, OutsideEvent, Peer, Unreadable};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::network::why_unseen;
use crate::verdict::judge::rules::Rule;

#[derive(Default)]
pub struct Unread {
    /// The first for each host.
    by_host: IndexMap<String, Gap>,
    /// By program and host. A client that also got a request through trusts the certificate, and had a spare connection.
    left_after_handshake: IndexMap<(String, String), Gap>,
    requested: HashSet<(String, String)>,
}

struct Gap {
    event: Option<u64>,
    /// As in `what node (agent) had for stats.test:443 during step 2`.
    what: String,
    obstacle: Unreadable,
}

impl Unread {
    pub fn observe(&mut self, what: &EventKind, case: &Case) {
        let EventKind::Outside(event) = what else { return };
        let route = |peer: &Peer| (peer.by.program.clone(), peer.host.clone());
        let gap = |Peer { by, host, port }: &Peer, obstacle| Gap {
            event: case.seq,
            what: format!("what {by} had for {host}:{port}{}", case.during()),
            obstacle,
        };
        match event {
            OutsideEvent::Unseen { peer, obstacle, .. } if case.follows(Rule::UnreadIsNotEvaluated) => {
                self.by_host.entry(peer.host.clone()).or_insert_with(|| gap(peer, *obstacle));
            }
            OutsideEvent::LeftAfterHandshake { peer } => {
                self.left_after_handshake.entry(route(peer)).or_insert_with(|| gap(peer, Unreadable::Handshake));
            }
            OutsideEvent::Request { peer, .. } => drop(self.requested.insert(route(peer))),
            _ => {}
        }
    }

    /// Holds a check that found nothing wrong, unless something that went to a host in question was not read.
    pub fn hold_unless_in_doubt(
        &self,
        check: CheckId,
        at: Option<&Location>,
        is_in_question: impl Fn(&str) -> bool,
        case: &mut Case,
    ) {
        let distrusting = self.left_after_handshake.iter().filter(|(route, _)| !self.requested.contains(*route));
        let mut gaps = self.by_host.iter().chain(distrusting.map(|((_, host), gap)| (host, gap)));
        let id = Some(check.to_string());
        let has_failed = case.result.failures.iter().any(|failure| failure.check == id);
        let Some((_, gap)) = gaps.find(|(host, _)| !has_failed && is_in_question(host)) else {
            return case.hold(check);
        };
        let message =
            format!("nothing shows that {check} holds, as {} went unread: {}", gap.what, why_unseen(gap.obstacle));
        let remedy = match gap.obstacle {
            Unreadable::Handshake => "make the client trust the certificates in $SSL_CERT_FILE",
            Unreadable::Encoding => "make the client use gzip, deflate, brotli, zstd or no compression",
            Unreadable::NotHttp | Unreadable::Malformed | Unreadable::Datagram => {
                "turn that traffic off in the subject"
            }
        };
        let finding = Finding { event: gap.event, ..Finding::new(Code::CheckNotEvaluated, message) };
        let help = format!("{remedy}, or accept the doubt with `known_failure: {check}`");
        case.fail(finding.at(at).help(help).of_check(check));
    }
}
