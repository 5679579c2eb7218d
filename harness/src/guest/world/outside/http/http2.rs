//! Reads the requests of an HTTP/2 connection. One counts from its headers on, however its stream ends.

use std::collections::{BTreeMap, HashMap};

use axum::http::Version;
use axum::http::request::Parts;
use loona_hpack::Decoder;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::super::caller::Caller;
use super::super::carried::CarriedStream;
use super::super::exchange::Exchange;
use super::Garbled;
use super::head::{self, MAX_HEAD_BYTES};
use super::http2_answer::{DEFAULT_WINDOW, Outbox};
use super::http2_frame::{
    ACK, CONTINUATION, DATA, END_HEADERS, END_STREAM, Frame, GOAWAY, HEADERS, PING, RST_STREAM, SETTINGS,
    WINDOW_UPDATE, number,
};
use crate::contract::{Carried, Unreadable};

const SETTINGS_MAX_CONCURRENT_STREAMS: [u8; 2] = [0, 3];
const SETTINGS_INITIAL_WINDOW_SIZE: [u8; 2] = [0, 4];
const PROTOCOL_ERROR: u32 = 1;
const MAX_OPEN_STREAMS: u32 = 10_000;
const WINDOW: u32 = 1 << 20;
/// The size that a client's table of headers starts with, and may not exceed.
const HEADER_TABLE_BYTES: usize = 4096;
const QUEUED_FRAMES: usize = 16;

type Fields = Vec<(Vec<u8>, Vec<u8>)>;

struct Connection<'a> {
    caller: &'a Caller,
    outbox: Outbox,
    headers: Decoder<'static>,
    /// The requests that have not ended.
    open: BTreeMap<u32, Exchange<'a>>,
    last_stream: u32,
    answers: JoinSet<u32>,
    /// The same, by stream.
    answering: HashMap<u32, AbortHandle>,
    /// The payloads of the frames that belong to no request.
    other_frames: CarriedStream<'a>,
}

pub async fn serve(caller: &Caller, mut reader: impl AsyncRead + Unpin, mut writer: impl AsyncWrite + Unpin) {
    let (frames, mut queue) = mpsc::channel::<Vec<u8>>(QUEUED_FRAMES);
    let write = async {
        while let Some(frame) = queue.recv().await {
            let _ = writer.write_all(&frame).await;
            if queue.is_empty() {
                let _ = writer.flush().await;
            }
        }
        let _ = writer.shutdown().await;
    };
    let read = async {
        let mut connection = Connection::new(caller, Outbox::new(frames));
        let Err(Garbled(start)) = connection.read_frames(&mut reader).await;
        connection.close(!start.is_empty()).await;
        caller.search_rest((&start[..]).chain(reader), Unreadable::Malformed).await;
    };
    tokio::join!(read, write);
}

impl<'a> Connection<'a> {
    fn new(caller: &'a Caller, outbox: Outbox) -> Self {
        let mut headers = Decoder::new();
        headers.set_max_allowed_table_size(HEADER_TABLE_BYTES);
        Self {
            caller,
            outbox,
            headers,
            open: BTreeMap::new(),
            last_stream: 0,
            answers: JoinSet::new(),
            answering: HashMap::new(),
            other_frames: caller.hosts.search.stream(),
        }
    }

    /// If the connection just ends, no bytes are garbled.
    async fn read_frames(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
    ) -> Result<std::convert::Infallible, Garbled> {
        let (streams, window) = (MAX_OPEN_STREAMS.to_be_bytes(), WINDOW.to_be_bytes());
        let settings = [&SETTINGS_MAX_CONCURRENT_STREAMS[..], &streams, &SETTINGS_INITIAL_WINDOW_SIZE, &window];
        self.outbox.send(SETTINGS, 0, 0, &settings.concat()).await;
        self.outbox.send(WINDOW_UPDATE, 0, 0, &(WINDOW - DEFAULT_WINDOW).to_be_bytes()).await;
        loop {
            let frame = Frame::read(reader).await.map_err(Garbled)?;
            while let Some(answered) = self.answers.try_join_next() {
                answered.into_iter().for_each(|stream| self.forget(stream));
            }
            match frame.kind {
                HEADERS => self.headers(&frame, reader).await?,
                DATA => self.data(frame).await?,
                CONTINUATION => return Err(Garbled(frame.payload)),
                _ if frame.is_cut => return Err(Garbled(frame.payload)),
                _ => self.control(&frame).await,
            }
        }
    }

    async fn headers(&mut self, first: &Frame, reader: &mut (impl AsyncRead + Unpin)) -> Result<(), Garbled> {
        let (fields, as_sent) = self.read_fields(first, reader).await?;
        if let Some(exchange) = self.open.get_mut(&first.stream) {
            exchange.envelope.feed(&as_sent);
            fields.iter().for_each(|(name, value)| head::add_header(&mut exchange.head.headers, name, value));
        } else {
            let is_new = first.stream > self.last_stream && self.open.len() < MAX_OPEN_STREAMS as usize;
            let Some(head) = head_of(&fields).filter(|_| is_new) else { return Err(Garbled(as_sent)) };
            self.last_stream = first.stream;
            self.open.insert(first.stream, Exchange::begin(self.caller, head, &as_sent));
            self.outbox.windows.send_modify(|windows| _ = windows.streams.insert(first.stream, 0));
        }
        if first.has(END_STREAM) {
            self.answer(first.stream);
        }
        Ok(())
    }

    /// A block of headers, and the same as text.
    async fn read_fields(
        &mut self,
        first: &Frame,
        reader: &mut (impl AsyncRead + Unpin),
    ) -> Result<(Fields, Vec<u8>), Garbled> {
        let (content, padding) = first.content().ok_or_else(|| Garbled(first.payload.clone()))?;
        self.other_frames.feed(padding);
        let (mut block, mut is_whole) = (content.to_vec(), first.has(END_HEADERS) && !first.is_cut);
        while !is_whole && block.len() <= MAX_HEAD_BYTES {
            let Ok(next) = Frame::read(reader).await else { break };
            block.extend(&next.payload);
            if next.kind != CONTINUATION || next.is_cut {
                break;
            }
            is_whole = next.has(END_HEADERS);
        }
        let (mut fields, mut as_sent) = (Fields::new(), Vec::new());
        let decoded = self.headers.decode_with_cb(&block, |name, value| {
            if as_sent.len() <= MAX_HEAD_BYTES {
                as_sent.extend([&name[..], b": ", &value, b"\n"].concat());
                fields.push((name.into_owned(), value.into_owned()));
            }
        });
        match is_whole && decoded.is_ok() && as_sent.len() <= MAX_HEAD_BYTES {
            true => Ok((fields, as_sent)),
            false => Err(Garbled([as_sent, block].concat())),
        }
    }

    async fn data(&mut self, frame: Frame) -> Result<(), Garbled> {
        let (Some(exchange), Some((data, padding))) = (self.open.get_mut(&frame.stream), frame.content()) else {
            return Err(Garbled(frame.payload));
        };
        exchange.body.feed(data);
        exchange.envelope.feed(padding);
        let has_ended = frame.has(END_STREAM) || exchange.body.is_over_limit();
        if has_ended {
            self.answer(frame.stream);
        }
        let used = (frame.payload.len() as u32).to_be_bytes();
        for window in [0].into_iter().chain((!has_ended).then_some(frame.stream)).filter(|_| used != [0; 4]) {
            self.outbox.send(WINDOW_UPDATE, 0, window, &used).await;
        }
        Ok(())
    }

    async fn control(&mut self, frame: &Frame) {
        self.other_frames.feed(&frame.payload);
        match frame.kind {
            SETTINGS if !frame.has(ACK) => {
                for size in frame.payload.chunks(6).filter_map(|pair| pair.strip_prefix(&SETTINGS_INITIAL_WINDOW_SIZE))
                {
                    self.outbox.windows.send_modify(|windows| windows.initial = number(size).into());
                }
                self.outbox.send(SETTINGS, ACK, 0, &[]).await;
            }
            PING if !frame.has(ACK) => self.outbox.send(PING, ACK, 0, &frame.payload).await,
            WINDOW_UPDATE => {
                self.outbox.windows.send_modify(|windows| windows.change(frame.stream, number(&frame.payload).into()));
            }
            RST_STREAM => {
                drop(self.open.remove(&frame.stream).map(Exchange::finish));
                self.forget(frame.stream);
            }
            _ => {}
        }
    }

    fn answer(&mut self, stream: u32) {
        let Some(exchange) = self.open.remove(&stream) else { return };
        let (method, outbox) = (exchange.head.method.clone(), self.outbox.clone());
        let response = exchange.finish();
        let task = self.answers.spawn(async move {
            outbox.answer(stream, response.await, &method).await;
            stream
        });
        self.answering.insert(stream, task);
    }

    fn forget(&mut self, stream: u32) {
        self.answering.remove(&stream).inspect(|task| task.abort());
        self.outbox.windows.send_modify(|windows| _ = windows.streams.remove(&stream));
    }

    /// Records what has not ended, and gives up the answers that are under way.
    async fn close(self, is_garbled: bool) {
        self.open.into_values().for_each(|exchange| drop(exchange.finish()));
        let findings = self.other_frames.finish();
        if findings.carried != Carried::default() {
            self.caller.record_unseen(Unreadable::Malformed, findings);
        }
        if is_garbled {
            self.outbox.send(GOAWAY, 0, 0, &[self.last_stream, PROTOCOL_ERROR].map(u32::to_be_bytes).concat()).await;
        }
    }
}

fn head_of(fields: &Fields) -> Option<Parts> {
    let field = |wanted: &[u8]| fields.iter().find(|(name, _)| name == wanted).map(|(_, value)| &value[..]);
    // `CONNECT` has no path.
    let mut head = head::request(field(b":method")?, field(b":path").or(field(b":authority"))?, Version::HTTP_2)?;
    for (name, value) in fields {
        head::add_header(&mut head.headers, if name == b":authority" { b"host" } else { name }, value);
    }
    Some(head)
}
