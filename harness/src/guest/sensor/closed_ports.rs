//! Ports of loopback at which every connect was refused, as at a proxy that is configured but not there.

use std::collections::{BTreeSet, HashSet};

use etherparse::{LaxSlicedPacket, TransportSlice};

use crate::contract::{EventKind, OutsideEvent};
use crate::guest::record::recorder::Recorder;

/// A scan of all ports says no more than a few of them.
const MAX_REPORTED: usize = 20;

#[derive(Default)]
pub struct ClosedPorts {
    refusing: BTreeSet<u16>,
    /// A client may have tried before its server was up, or IPv6 before IPv4.
    accepting: HashSet<u16>,
}

impl ClosedPorts {
    pub fn observe(&mut self, packet: &LaxSlicedPacket) {
        let Some(TransportSlice::Tcp(tcp)) = &packet.transport else { return };
        if tcp.syn() && tcp.ack() {
            self.accepting.insert(tcp.source_port());
        } else if tcp.rst() && tcp.ack() && tcp.sequence_number() == 0 {
            self.refusing.insert(tcp.source_port());
        }
    }

    pub fn report(&self, recorder: &Recorder) {
        for port in self.refusing.iter().filter(|port| !self.accepting.contains(port)).take(MAX_REPORTED) {
            recorder.event(EventKind::Outside(OutsideEvent::PortClosed { port: *port }));
        }
    }
}
