//! The frames of HTTP/2 (RFC 9113, sections 4 and 6).

use tokio::io::{AsyncRead, AsyncReadExt};

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const WINDOW_UPDATE: u8 = 8;
pub const CONTINUATION: u8 = 9;

pub const ACK: u8 = 0x01;
pub const END_STREAM: u8 = 0x01;
pub const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;

/// What every peer must take.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 14;
const HEAD_BYTES: usize = 9;
const PRIORITY_BYTES: usize = 5;

pub struct Frame {
    pub kind: u8,
    flags: u8,
    pub stream: u32,
    pub payload: Vec<u8>,
    /// The connection ended inside it.
    pub is_cut: bool,
}

impl Frame {
    /// The error is the bytes that came in place of a frame's head, of which there are none at the connection's end.
    pub async fn read(reader: &mut (impl AsyncRead + Unpin)) -> Result<Self, Vec<u8>> {
        let head = read_up_to(reader, HEAD_BYTES).await;
        let [high, middle, low, kind, flags, _, _, _, _] = head[..] else { return Err(head) };
        let length = u32::from_be_bytes([0, high, middle, low]) as usize;
        let payload = read_up_to(reader, length).await;
        Ok(Self { kind, flags, stream: number(&head[5..]), is_cut: payload.len() < length, payload })
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The data or the headers that it holds, and its padding. Nothing, if these do not fit into it.
    pub fn content(&self) -> Option<(&[u8], &[u8])> {
        let is_padded = self.kind != CONTINUATION && self.has(PADDED);
        let priority = if self.kind == HEADERS && self.has(PRIORITY) { PRIORITY_BYTES } else { 0 };
        let padding = if is_padded && !self.is_cut { *self.payload.first()? } else { 0 };
        let rest = self.payload.get(usize::from(is_padded) + priority..)?;
        Some(rest.split_at(rest.len().checked_sub(padding.into())?))
    }
}

async fn read_up_to(reader: &mut (impl AsyncRead + Unpin), count: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(count.min(MAX_PAYLOAD_BYTES));
    let _ = reader.take(count as u64).read_to_end(&mut bytes).await;
    bytes
}

/// A number of 31 bits, or 0 if these are not four bytes.
pub fn number(bytes: &[u8]) -> u32 {
    bytes.try_into().map_or(0, u32::from_be_bytes) & (u32::MAX >> 1)
}

pub fn encode(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}
