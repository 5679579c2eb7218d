//! Packet metadata from loopback, through libpcap.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use etherparse::{Ethernet2Header, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use pcap::{Active, Capture, Packet};
use tokio::sync::oneshot;

use crate::contract::{EventKind, Frame, Sensor};
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::addresses;
use crate::guest::sensor::closed_ports::ClosedPorts;
use crate::guest::sensor::controls::Controls;

/// Of TCP, only FIN, SYN and RST. libpcap's `tcp[]` does not look into IPv6.
const FILTER: &str = "not tcp or (ip and tcp[13] & 7 != 0) or (ip6 and ip6[53] & 7 != 0)";
const SNAP_BYTES: i32 = 128;
const BUFFER_BYTES: i32 = 4 << 20;
const BATCH_BYTES: usize = 16 << 10;
/// Past this many packets, they are left to gather for a moment: waking for each costs more than reading it.
const BUSY_PACKETS: u64 = 100;
/// The buffer holds some 20,000 packets, and loopback carries at most a tenth of that in this time.
const GATHER: Duration = Duration::from_millis(2);

pub struct PacketCapture {
    pub recorder: Arc<Recorder>,
    pub controls: Arc<Controls>,
    /// A datagram from this port is the last packet.
    pub sentinel_port: u16,
    pub max_packets: u32,
}

impl PacketCapture {
    /// Gives two signals: that the capture is open, and that it has seen the sentinel. A failure drops them.
    pub fn start(self) -> (oneshot::Receiver<()>, oneshot::Receiver<()>) {
        let ((open, is_open), (drained, is_drained)) = (oneshot::channel(), oneshot::channel());
        let work = move || {
            let captured = open_loopback().and_then(|mut capture| {
                let _ = open.send(());
                self.record(&mut capture).map(|()| capture)
            });
            match captured {
                // Closing takes the kernel some 30 ms, which nobody needs to wait for.
                Ok(_closed_last) => drop(drained.send(())),
                Err(error) => self.recorder.fault(Sensor::Capture, error),
            }
        };
        std::thread::Builder::new().name("capture".into()).spawn(work).expect("a thread");
        (is_open, is_drained)
    }

    fn record(&self, capture: &mut Capture<Active>) -> Result<()> {
        let (mut batch, mut packets, mut closed_ports) = (Vec::new(), 0_u64, ClosedPorts::default());
        loop {
            let packet = match capture.next_packet() {
                Err(pcap::Error::TimeoutExpired) => {
                    await_packets(capture, packets > BUSY_PACKETS)?;
                    continue;
                }
                packet => packet.context("cannot read a packet")?,
            };
            let (length, query_port) = LaxSlicedPacket::from_ethernet(packet.data)
                .inspect(|headers| closed_ports.observe(headers))
                .map(|headers| (header_length(&headers), dns_query_port(&headers)))
                .context("a packet has no link header")?;
            packets += 1;
            match packets > self.max_packets.into() {
                true => self.recorder.limit("limits.packets", self.max_packets),
                false => append_record(&mut batch, &packet, length),
            }
            if query_port.is_some() {
                self.controls.saw(Sensor::Capture);
            }
            let is_last = query_port == Some(self.sentinel_port);
            if is_last || batch.len() >= BATCH_BYTES {
                self.recorder.frame(&Frame::Packets(BASE64_STANDARD.encode(std::mem::take(&mut batch))));
            }
            if is_last {
                closed_ports.report(&self.recorder);
                let dropped = capture.stats().context("cannot read the drop count")?.dropped.into();
                self.recorder.event(EventKind::Capture { packets, dropped });
                return Ok(());
            }
        }
    }
}

fn open_loopback() -> Result<Capture<Active>> {
    let inactive = Capture::from_device("lo")?.snaplen(SNAP_BYTES).buffer_size(BUFFER_BYTES).immediate_mode(true);
    let mut capture = inactive.open().context("cannot open loopback")?;
    capture.filter(FILTER, true).context("cannot set the filter")?;
    Ok(capture.setnonblock()?)
}

fn await_packets(capture: &Capture<Active>, is_busy: bool) -> Result<()> {
    if is_busy {
        std::thread::sleep(GATHER);
    }
    match poll(&mut [PollFd::new(capture.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error).context("cannot wait for packets"),
    }
}

/// The port that it comes from, if the packet is a query to the resolver.
fn dns_query_port(headers: &LaxSlicedPacket) -> Option<u16> {
    let Some(TransportSlice::Udp(udp)) = &headers.transport else { return None };
    (udp.destination_port() == addresses::RESOLVER.port()).then(|| udp.source_port())
}

/// Counts only what was parsed as a header, so that an odd packet loses bytes rather than leaks them.
fn header_length(headers: &LaxSlicedPacket) -> usize {
    let net = match &headers.net {
        Some(LaxNetSlice::Ipv4(ip)) => ip.header().slice().len(),
        Some(LaxNetSlice::Ipv6(ip)) => ip.header().slice().len() + ip.extensions().slice().len(),
        _ => 0,
    };
    let transport = match &headers.transport {
        Some(TransportSlice::Udp(udp)) => udp.header_len(),
        Some(TransportSlice::Tcp(tcp)) => tcp.header_len(),
        Some(TransportSlice::Icmpv4(icmp)) => icmp.header_len(),
        Some(TransportSlice::Icmpv6(icmp)) => icmp.header_len(),
        _ => 0,
    };
    Ethernet2Header::LEN + net + transport
}

fn append_record(batch: &mut Vec<u8>, packet: &Packet, length: usize) {
    let kept = &packet.data[..length.min(packet.data.len())];
    let header =
        [packet.header.ts.tv_sec as u32, packet.header.ts.tv_usec as u32, kept.len() as u32, packet.header.len];
    batch.extend(header.into_iter().flat_map(u32::to_le_bytes));
    batch.extend_from_slice(kept);
}
