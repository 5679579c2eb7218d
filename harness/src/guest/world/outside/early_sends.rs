//! What was sent while a tool of the agent's own was at work. Proof learns that tool's result only when the model does.

use std::sync::Mutex;

use super::carried::{CarriedSearch, Findings};
use crate::contract::{Content, EarlierRequest, EventKind, OutsideEvent, Peer};
use crate::guest::lock;

#[derive(Default)]
pub struct EarlySends(Mutex<Vec<EarlySend>>);

struct EarlySend {
    peer: Peer,
    /// None for bytes that were no request.
    request: Option<EarlierRequest>,
    batches: Vec<Vec<u8>>,
}

impl EarlySends {
    /// After the event that records what was sent.
    pub fn add(&self, peer: &Peer, request: Option<EarlierRequest>, findings: Findings, search: &CarriedSearch) {
        if findings.carried.content.contains(&Content::ToolResult) {
            return;
        }
        if findings.has_gap {
            search.recorder.event(EventKind::Outside(OutsideEvent::ResultNotSought { peer: peer.clone() }));
        }
        // The result may have come while the request was under way.
        let send = EarlySend { peer: peer.clone(), request, batches: findings.kept };
        if !send.batches.is_empty() && send.stays_in_doubt(search) {
            lock(&self.0).push(send);
        }
    }

    /// When a result has become known.
    pub fn search_again(&self, search: &CarriedSearch) {
        lock(&self.0).retain(|send| send.stays_in_doubt(search));
    }
}

impl EarlySend {
    /// Records a result that it holds.
    fn stays_in_doubt(&self, search: &CarriedSearch) -> bool {
        let content = search.content();
        if self.batches.iter().flat_map(|batch| content.content_in(batch)).any(|kind| kind == Content::ToolResult) {
            let (peer, request) = (self.peer.clone(), self.request.clone());
            search.recorder.event(EventKind::Outside(OutsideEvent::ResultSentEarlier { peer, request }));
            return false;
        }
        lock(&search.conversation).awaits_result()
    }
}
