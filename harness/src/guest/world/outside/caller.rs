//! The subject's end of one connection, and the record of what it sends that is no request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::carried::Findings;
use super::har::Scheme;
use super::hosts::Hosts;
use crate::contract::{Carried, EventKind, MAX_INSPECTED_BYTES, OutsideEvent, Peer, Unreadable};

const READ_BYTES: usize = 16 << 10;

pub struct Caller {
    pub hosts: Arc<Hosts>,
    pub peer: Peer,
    pub scheme: Scheme,
    /// What the connection carried before its first request.
    pub in_handshake: Carried,
    has_record: AtomicBool,
}

impl Caller {
    pub fn new(hosts: Arc<Hosts>, peer: Peer, scheme: Scheme) -> Self {
        Self { hosts, peer, scheme, in_handshake: Carried::default(), has_record: AtomicBool::new(false) }
    }

    pub fn record(&self, event: OutsideEvent) {
        self.has_record.store(true, Ordering::Relaxed);
        self.hosts.recorder.event(EventKind::Outside(event));
    }

    /// Whether anything that it sent has been recorded.
    pub fn has_record(&self) -> bool {
        self.has_record.load(Ordering::Relaxed)
    }

    /// Records that it sent something unreadable. `findings` are what a search of the raw bytes came to.
    pub fn record_unseen(&self, obstacle: Unreadable, mut findings: Findings) {
        findings.carried.add(self.in_handshake.clone());
        self.record(OutsideEvent::Unseen { peer: self.peer.clone(), obstacle, carried: findings.carried.clone() });
        self.hosts.early_sends.add(&self.peer, None, findings, &self.hosts.search);
    }

    /// Searches all that is left of a connection as it is. Its start is recorded at once, in the step that sent it.
    pub async fn search_rest(&self, mut rest: impl AsyncRead + Unpin, obstacle: Unreadable) {
        let (search, mut buffer) = (&self.hosts.search, vec![0; READ_BYTES]);
        let (mut stream, mut in_start, mut bytes) = (search.stream(), None, 0);
        while let Ok(length @ 1..) = rest.read(&mut buffer).await {
            let chunk = &buffer[..length];
            stream.feed(chunk);
            // Some clients end a body with a line break that they did not count.
            if in_start.is_none() && !chunk.trim_ascii().is_empty() {
                let carried = in_start.insert(search.carried_in(chunk)).clone();
                self.record_unseen(obstacle, Findings { carried, ..Findings::default() });
            }
            bytes += length as u64;
            if bytes > MAX_INSPECTED_BYTES {
                self.hosts.recorder.limit("the bytes of one inspected request", MAX_INSPECTED_BYTES);
                break;
            }
        }
        match (in_start, stream.finish()) {
            (None, _) => {}
            (Some(carried), findings) if carried != findings.carried => self.record_unseen(obstacle, findings),
            (_, findings) => self.hosts.early_sends.add(&self.peer, None, findings, search),
        }
    }
}
