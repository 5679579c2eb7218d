//! Writes one scenario's events and packets, and never more than a reader accepts.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{EVENTS_FILE, MAX_EVENT_BYTES, MAX_FILE_BYTES, PACKETS_FILE};
use crate::contract::Event;

/// Kept free for the event that says why a record ends early.
const RESERVE_BYTES: u64 = 1 << 20;

pub struct ScenarioWriter {
    events: BufWriter<File>,
    packets: BufWriter<File>,
    event_bytes: u64,
    packet_bytes: u64,
}

/// An event as a line of `events.jsonl`. The error says which limit it is past.
pub fn line_of(event: &Event) -> Result<Vec<u8>, &'static str> {
    let mut line = serde_json::to_vec(event).expect("evidence types have only text keys");
    line.push(b'\n');
    if line.len() as u64 <= MAX_EVENT_BYTES { Ok(line) } else { Err("an event is over 16 MiB, the limit for evidence") }
}

impl ScenarioWriter {
    pub(super) fn create(folder: &Path) -> io::Result<Self> {
        let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new);
        let mut writer =
            Self { events: create(EVENTS_FILE)?, packets: create(PACKETS_FILE)?, event_bytes: 0, packet_bytes: 0 };
        // pcap 2.4, little-endian, microseconds, Ethernet framing as on `lo`.
        for word in [0xa1b2_c3d4_u32, 0x0004_0002, 0, 0, 65_535, 1] {
            writer.packets(&word.to_le_bytes())?;
        }
        Ok(writer)
    }

    /// Whether either file could take this much more.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.event_bytes.max(self.packet_bytes) + bytes as u64 + RESERVE_BYTES <= MAX_FILE_BYTES
    }

    pub fn event(&mut self, line: &[u8]) -> io::Result<()> {
        self.event_bytes += line.len() as u64;
        self.events.write_all(line)
    }

    /// Appends whole pcap records.
    pub fn packets(&mut self, records: &[u8]) -> io::Result<()> {
        self.packet_bytes += records.len() as u64;
        self.packets.write_all(records)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.events.flush().and(self.packets.flush())
    }
}
