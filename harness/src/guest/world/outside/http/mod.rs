//! HTTP as a witness reads it. A server library refuses what is irregular, and drops what a client gave up on. Here
//! every byte becomes a part of a request, or is searched as it is and recorded as unread.

mod head;
mod http1;
mod http1_answer;
mod http2;
mod http2_answer;
mod http2_frame;
mod wire;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader, BufWriter};

use super::caller::Caller;
use crate::contract::Unreadable;
pub use wire::Wire;

const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const READ_BYTES: usize = 64 << 10;

/// Bytes that were read and are no part of a request, after which the connection makes no sense.
struct Garbled(Vec<u8>);

/// Reads the connection to its end.
pub async fn serve(caller: &Caller, stream: impl AsyncRead + AsyncWrite + Unpin) {
    let mut wire = Wire::new(stream);
    let mut start = Vec::with_capacity(HTTP2_PREFACE.len());
    while start.len() < HTTP2_PREFACE.len() && HTTP2_PREFACE.starts_with(&start) {
        let Ok(1..) = wire.read_buf(&mut start).await else { break };
    }
    let (reader, writer) = tokio::io::split(&mut wire);
    let after_preface = start.strip_prefix(HTTP2_PREFACE);
    let reader = BufReader::with_capacity(READ_BYTES, after_preface.unwrap_or(&start).chain(reader));
    match after_preface {
        Some(_) => http2::serve(caller, reader, BufWriter::new(writer)).await,
        None => http1::serve(caller, reader, BufWriter::new(writer)).await,
    }
    if wire.was_corrupt {
        caller.record_unseen(Unreadable::Malformed, Default::default());
    }
}
