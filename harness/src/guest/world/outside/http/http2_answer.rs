//! Writes responses in HTTP/2, no faster than the client allows.

use std::collections::HashMap;

use axum::http::{Method, header};
use axum::response::Response;
use futures_util::StreamExt;
use loona_hpack::encoder::encode_integer;
use tokio::sync::{mpsc, watch};

use super::head;
use super::http2_frame::{CONTINUATION, DATA, END_HEADERS, END_STREAM, HEADERS, MAX_PAYLOAD_BYTES, RST_STREAM, encode};

pub const DEFAULT_WINDOW: u32 = 65_535;
const INTERNAL_ERROR: u32 = 2;

/// How many bytes of data the client is ready for.
pub struct Windows {
    pub connection: i64,
    /// What each stream starts with. A change counts for the open ones too.
    pub initial: i64,
    /// For each open stream, what it was given since, less what it has sent.
    pub streams: HashMap<u32, i64>,
}

impl Windows {
    fn room(&self, stream: u32) -> usize {
        let own = self.streams.get(&stream).map_or(0, |change| self.initial + change);
        own.min(self.connection).clamp(0, MAX_PAYLOAD_BYTES as i64) as usize
    }

    /// Stream 0 is the connection.
    pub fn change(&mut self, stream: u32, by: i64) {
        let window = if stream == 0 { Some(&mut self.connection) } else { self.streams.get_mut(&stream) };
        window.into_iter().for_each(|window| *window += by);
    }
}

/// The way to the client, which all streams of a connection share.
#[derive(Clone)]
pub struct Outbox {
    frames: mpsc::Sender<Vec<u8>>,
    pub windows: watch::Sender<Windows>,
}

impl Outbox {
    pub fn new(frames: mpsc::Sender<Vec<u8>>) -> Self {
        let window = DEFAULT_WINDOW.into();
        Self {
            frames,
            windows: watch::Sender::new(Windows { connection: window, initial: window, streams: HashMap::new() }),
        }
    }

    pub async fn send(&self, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
        let _ = self.frames.send(encode(kind, flags, stream, payload)).await;
    }

    pub async fn answer(&self, stream: u32, mut response: Response, method: &Method) {
        let has_body = head::complete_response(&mut response, method);
        let _ = self.frames.send(header_frames(stream, &response, has_body)).await;
        if !has_body {
            return;
        }
        let mut pieces = response.into_body().into_data_stream();
        while let Some(piece) = pieces.next().await {
            match piece {
                Ok(piece) => self.send_data(stream, &piece).await,
                Err(_) => return self.send(RST_STREAM, 0, stream, &INTERNAL_ERROR.to_be_bytes()).await,
            }
        }
        self.send(DATA, END_STREAM, stream, &[]).await;
    }

    async fn send_data(&self, stream: u32, mut data: &[u8]) {
        while !data.is_empty() {
            let _ = self.windows.subscribe().wait_for(|windows| windows.room(stream) > 0).await;
            // Nothing is awaited between taking room and using it, so a stream that is reset wastes none.
            let Ok(place) = self.frames.reserve().await else { return };
            let (now, later) = data.split_at(data.len().min(self.windows.borrow().room(stream)));
            let used = -(now.len() as i64);
            self.windows.send_modify(|windows| [0, stream].into_iter().for_each(|window| windows.change(window, used)));
            if !now.is_empty() {
                place.send(encode(DATA, 0, stream, now));
            }
            data = later;
        }
    }
}

/// Each field is a literal that is not indexed (RFC 7541, section 6.2.2), so that the streams share no table.
fn header_frames(stream: u32, response: &Response, has_body: bool) -> Vec<u8> {
    let only_for_http1 = [header::CONNECTION, header::TRANSFER_ENCODING, header::UPGRADE];
    let headers = response.headers().iter().filter(|(name, _)| !only_for_http1.contains(name) && *name != "keep-alive");
    let status = response.status();
    let fields = headers.map(|(name, value)| (name.as_str(), value.as_bytes()));
    let literal = |text: &[u8]| [&encode_integer(text.len(), 7), text].concat();
    let block: Vec<u8> = [(":status", status.as_str().as_bytes())]
        .into_iter()
        .chain(fields)
        .flat_map(|(name, value)| [vec![0], literal(name.as_bytes()), literal(value)].concat())
        .collect();
    let last = (block.len() - 1) / MAX_PAYLOAD_BYTES;
    let frame = |(index, part): (usize, &[u8])| {
        let ends_stream = if index == 0 && !has_body { END_STREAM } else { 0 };
        let ends_headers = if index == last { END_HEADERS } else { 0 };
        encode(if index == 0 { HEADERS } else { CONTINUATION }, ends_stream | ends_headers, stream, part)
    };
    block.chunks(MAX_PAYLOAD_BYTES).enumerate().flat_map(frame).collect()
}
