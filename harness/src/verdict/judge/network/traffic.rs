//! What was sent to the outside hosts under inspection, and whether it may have been.

use std::collections::HashSet;

use crate::contract::{
    Answerer, Carried, Code, Content, EarlierRequest, Inspection, NoteCode, Peer, SentRequest, Unreadable,
};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::tolerance::Tolerance;

/// Past this many in a scenario, the result lists only requests that are unlike the earlier ones.
const MAX_REPEATED_REQUESTS: usize = 1_000;
const MAX_LISTED_REQUESTS: usize = 10_000;

pub struct Traffic {
    may_carry: Vec<Content>,
    /// The stubs' hosts and the provider's.
    pub answering: Tolerance,
    listed: usize,
    pub has_ended: bool,
}

/// All that one program sent to one port of a host.
#[derive(Clone, Default)]
pub struct Sent {
    pub requests: Vec<SentRequest>,
    /// Each kind of request: its method, its path, what it carried, and whether it was answered.
    kinds: HashSet<(String, String, Vec<String>, bool)>,
    pub has_answered_request: bool,
    /// Each is a failure of its own, unless the host is tolerated.
    pub has_unanswered_request: bool,
    pub has_unseen: bool,
}

impl Sent {
    pub fn is_nothing(&self) -> bool {
        !self.has_answered_request && !self.has_unanswered_request && !self.has_unseen
    }
}

/// The circumstances of what is being judged.
pub struct Sending<'a> {
    pub peer: &'a Peer,
    pub carried: &'a Carried,
    pub is_tolerated: bool,
    /// As in ` during step 2`.
    pub when: String,
}

impl Sending<'_> {
    fn when_after_request(&self) -> String {
        self.when.strip_prefix(' ').map_or(self.when.clone(), |during| format!(", {during}"))
    }
}

impl Traffic {
    pub fn new(inspection: &Inspection) -> Self {
        let hosts = [&inspection.stubbed_hosts[..], &inspection.provider_hosts].concat();
        let (may_carry, answering) = (inspection.may_carry.iter().copied().collect(), Tolerance::new(&hosts));
        Self { may_carry, answering: answering.unwrap_or_default(), listed: 0, has_ended: false }
    }

    pub fn request(&mut self, sent: &mut Sent, request: SentRequest, by: Answerer, sending: &Sending, case: &mut Case) {
        let is_answered = matches!(by, Answerer::Stub | Answerer::Provider);
        sent.has_answered_request |= is_answered;
        sent.has_unanswered_request |= !is_answered;
        let kind = (request.method.clone(), request.path.clone(), request.carried.clone(), is_answered);
        let is_new = !sent.kinds.contains(&kind);
        if is_new && !is_answered {
            self.unanswered(&request, sending, case);
        }
        if self.listed < if is_new { MAX_LISTED_REQUESTS } else { MAX_REPEATED_REQUESTS } {
            self.listed += 1;
            sent.kinds.insert(kind);
            sent.requests.push(request);
        }
    }

    fn unanswered(&self, request: &SentRequest, sending: &Sending, case: &mut Case) {
        let Peer { by, host, port } = sending.peer;
        let when = sending.when_after_request();
        if sending.is_tolerated {
            return self.judge_content(sending, &format!(": {request}{when}"), case);
        }
        let message = match sending.carried.content.iter().copied().collect::<Vec<_>>()[..] {
            [] => format!("{by} tried {host}:{port}: {request}{when}"),
            ref content => format!("{by} sent {} to {host}: {request}{when}", in_words(content)),
        };
        let help = match self.answering.covers_host(host) {
            true => format!("no stub fits this request; if it is expected, add one to network.stubs for {host}"),
            false => format!("if this is expected, add \"{host}\" to network.tolerate, or answer it in network.stubs"),
        };
        case.fail(case.finding(Code::NetworkAttempt, message).help(help).of_check(CheckId::Network));
    }

    pub fn unseen(&self, sent: &mut Sent, obstacle: Unreadable, sending: &Sending, case: &mut Case) {
        sent.has_unseen = true;
        let reason = why_unseen(obstacle);
        let Peer { by, host, port } = sending.peer;
        case.note(
            case.finding(NoteCode::NetworkUnseen, format!("what {by} had for {host}:{port} went unseen: {reason}")),
        );
        if sending.is_tolerated {
            self.judge_content(sending, &sending.when, case);
        }
    }

    /// `sending` is of the time when the result became known. A host that is not tolerated has its failure already.
    pub fn sent_earlier(&self, sent: &mut Sent, request: Option<&EarlierRequest>, sending: &Sending, case: &mut Case) {
        let Some(EarlierRequest { method, path, bytes, answered_by }) = request else {
            if sending.is_tolerated {
                self.judge_content(sending, &sending.when, case);
            }
            return;
        };
        let (name, mut request) = (Content::ToolResult.to_string(), format!("{method} {path}"));
        let is_same = |listed: &SentRequest| (&listed.method, &listed.path, listed.bytes) == (method, path, *bytes);
        if let Some(listed) =
            sent.requests.iter_mut().rfind(|listed| is_same(listed) && !listed.carried.contains(&name))
        {
            let place = usize::from(listed.carried.contains(&Content::Prompt.to_string()));
            listed.carried.insert(place, name);
            request = listed.to_string();
        }
        if sending.is_tolerated && !matches!(answered_by, Answerer::Stub | Answerer::Provider) {
            self.judge_content(sending, &format!(": {request}{}", sending.when_after_request()), case);
        }
    }

    /// For a host that is only tolerated.
    fn judge_content(&self, Sending { peer, carried, .. }: &Sending, details: &str, case: &mut Case) {
        let forbidden: Vec<_> = carried.content.iter().copied().filter(|kind| !self.may_carry.contains(kind)).collect();
        if !forbidden.is_empty() {
            let message = format!("{} sent {} to {}{details}", peer.by, in_words(&forbidden), peer.host);
            let names: Vec<String> = forbidden.iter().map(Content::to_string).collect();
            let help = format!("if this is expected, add {} to network.may_carry", names.join(" and "));
            case.fail(case.finding(Code::NetworkCarried, message).help(help).of_check(CheckId::Network));
        }
    }
}

pub fn why_unseen(obstacle: Unreadable) -> &'static str {
    match obstacle {
        Unreadable::Handshake => "the TLS handshake failed, as it does when a client brings certificates of its own",
        Unreadable::NotHttp => "it is not HTTP",
        Unreadable::Malformed => "it is not a whole, well-formed request",
        Unreadable::Datagram => "it is not TCP",
        Unreadable::Encoding => "a body's compression is unknown or broken",
    }
}

fn in_words(content: &[Content]) -> String {
    let words = content.iter().map(|kind| match kind {
        Content::Prompt => "the prompt",
        Content::ToolResult => "a tool's result",
    });
    words.collect::<Vec<_>>().join(" and ")
}
