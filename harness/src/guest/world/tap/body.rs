//! Reads a copy of an HTTP server's response, each piece before it goes on to the agent.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use brotli_decompressor::DecompressorWriter;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use super::connection::TappedConnection;
use crate::contract::MAX_MESSAGE_BYTES;
use crate::guest::lock;
use crate::plumbing::lines::Lines;
use crate::protocol::mcp::framing::{EventReader, Partial};
use crate::protocol::mcp::{ENDPOINT_EVENT, Party};

/// The content codings that can be undone piece by piece.
pub const CODINGS: [&str; 4] = ["identity", "gzip", "deflate", "br"];
const BROTLI_BUFFER_BYTES: usize = 16 << 10;

/// Takes a body's decoded pieces, and then an empty one.
pub type Reader = Box<dyn FnMut(&[u8]) + Send>;

pub fn event_reader(connection: Arc<TappedConnection>) -> Reader {
    let (mut lines, mut events) = (Lines::new(MAX_MESSAGE_BYTES), EventReader::default());
    Box::new(move |piece| {
        lines.feed(piece, |line, is_whole| {
            if !is_whole || events.pending_bytes() > MAX_MESSAGE_BYTES {
                events = EventReader::default();
                return connection.too_large();
            }
            // Comments and events of other types reach the client too.
            connection.look_for_secrets(Party::Server, line);
            match events.line(line) {
                Some(event) if event.name == ENDPOINT_EVENT.as_bytes() => connection.broke(
                    "speaks the older HTTP+SSE transport, which proof does not follow; give the `url` of a Streamable \
                     HTTP endpoint, or start it over stdio",
                    "",
                ),
                // Clients skip events of any other type.
                Some(event) if matches!(&event.name[..], b"" | b"message") => connection.read_server(&event.data),
                _ => {}
            }
        })
    })
}

/// Hands on the JSON once it is whole, and whatever else the body holds at its end.
pub fn json_reader(connection: Arc<TappedConnection>) -> Reader {
    let mut partial = Partial::default();
    Box::new(move |piece| {
        partial.bytes.extend_from_slice(piece);
        if partial.bytes.len() > MAX_MESSAGE_BYTES {
            partial.take();
            connection.too_large();
        } else if piece.is_empty() || partial.holds_a_value() {
            connection.read_server(&partial.take());
        }
    })
}

/// The same response, which `cut` can break off.
pub fn watched(
    response: Response,
    connection: Arc<TappedConnection>,
    reader: Reader,
    cut: CancellationToken,
) -> Response {
    let (head, body) = response.into_parts();
    let copy = BodyCopy::new(&head.headers, connection, reader);
    // The rest of a body is not asked for once its declared length has been sent.
    let length = head.headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    let pieces =
        futures_util::stream::unfold((body.into_data_stream(), copy, length), move |(mut body, mut copy, left)| {
            let cut = cut.clone();
            async move {
                let piece = match cut.run_until_cancelled(body.next()).await {
                    Some(Some(Ok(piece))) => piece,
                    Some(None) => {
                        copy.end();
                        return None;
                    }
                    _ => {
                        // Lets what came before go out before the connection is dropped.
                        tokio::task::yield_now().await;
                        return Some((Err(io::Error::other("cut")), (body, copy, left)));
                    }
                };
                copy.add(&piece);
                let left = left.map(|left| left.saturating_sub(piece.len()));
                if left == Some(0) {
                    copy.end();
                }
                Some((Ok(piece), (body, copy, left)))
            }
        });
    Response::from_parts(head, Body::from_stream(pieces))
}

/// A whole body with its content coding undone, as far as it can be.
pub fn decoded(headers: &HeaderMap, body: &[u8], connection: Arc<TappedConnection>) -> Vec<u8> {
    let plain = Arc::new(Mutex::new(Vec::new()));
    let own = plain.clone();
    let reader = move |piece: &[u8]| {
        let mut plain = lock(&own);
        if plain.len() < MAX_MESSAGE_BYTES {
            plain.extend_from_slice(piece);
        }
    };
    let mut copy = BodyCopy::new(headers, connection, Box::new(reader));
    copy.add(body);
    copy.end();
    std::mem::take(&mut lock(&plain))
}

struct BodyCopy {
    connection: Arc<TappedConnection>,
    /// None once the body has ended or cannot be decoded.
    decoder: Option<Box<dyn Write + Send>>,
    plain: Plain,
}

#[derive(Clone)]
struct Plain(Arc<Mutex<Reader>>);

impl Write for Plain {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if !piece.is_empty() {
            lock(&self.0)(piece);
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl BodyCopy {
    fn new(headers: &HeaderMap, connection: Arc<TappedConnection>, reader: Reader) -> Self {
        let plain = Plain(Arc::new(Mutex::new(reader)));
        let coding = headers.get(header::CONTENT_ENCODING).map(|coding| coding.as_bytes().to_ascii_lowercase());
        let decoder: Box<dyn Write + Send> = match coding.as_deref() {
            Some(b"gzip") => Box::new(MultiGzDecoder::new(plain.clone())),
            Some(b"deflate") => Box::new(ZlibDecoder::new(plain.clone())),
            Some(b"br") => Box::new(DecompressorWriter::new(plain.clone(), BROTLI_BUFFER_BYTES)),
            _ => Box::new(plain.clone()),
        };
        Self { connection, decoder: Some(decoder), plain }
    }

    fn add(&mut self, piece: &[u8]) {
        let Some(decoder) = &mut self.decoder else { return };
        if let Err(error) = decoder.write_all(piece).and_then(|()| decoder.flush()) {
            self.connection.broke("sent a body that does not fit its `Content-Encoding`", &error.to_string());
            self.decoder = None;
        }
    }

    fn end(&mut self) {
        if self.decoder.take().is_some() {
            lock(&self.plain.0)(&[]);
        }
    }
}
