//! Reads the requests of an HTTP/1 connection.

use axum::http::request::Parts;
use axum::http::{HeaderMap, Version, header};
use httparse::Status;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::super::caller::Caller;
use super::super::exchange::Exchange;
use super::Garbled;
use super::head::{self, MAX_HEAD_BYTES, MAX_HEADERS};
use super::http1_answer::{self, Asked};
use crate::contract::Unreadable;

const BAD_REQUEST: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

enum Framing {
    Length(u64),
    Chunked,
}

pub async fn serve(caller: &Caller, mut reader: impl AsyncBufRead + Unpin, writer: impl AsyncWrite + Unpin) {
    // Once proof has closed its side, requests that were already on their way are still read.
    let mut writer = Some(writer);
    let Garbled(start) = loop {
        match serve_request(caller, &mut reader, &mut writer).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(garbled) => break garbled,
        }
    };
    if let Some(mut writer) = writer {
        let _ = writer.write_all(BAD_REQUEST).await;
        let _ = writer.shutdown().await;
    }
    let was_http = caller.has_record() || memchr::memmem::find(&start, b" HTTP/1.").is_some();
    let obstacle = if was_http { Unreadable::Malformed } else { Unreadable::NotHttp };
    caller.search_rest((&start[..]).chain(reader), obstacle).await;
}

/// Says whether there is more to read.
async fn serve_request(
    caller: &Caller,
    reader: &mut (impl AsyncBufRead + Unpin),
    writer: &mut Option<impl AsyncWrite + Unpin>,
) -> Result<bool, Garbled> {
    let Some((head, as_sent)) = read_head(reader).await? else { return Ok(false) };
    let Some(framing) = framing(&head.headers) else { return Err(Garbled(as_sent)) };
    if let Some(writer) = writer.as_mut().filter(|_| head::lists(&head.headers, header::EXPECT, "100-continue")) {
        let _ = writer.write_all(CONTINUE).await;
        let _ = writer.flush().await;
    }
    let asked = Asked::by(&head);
    let mut exchange = Exchange::begin(caller, head, &as_sent);
    let read = match framing {
        Framing::Length(length) => Ok(read_data(reader, length, &mut exchange).await),
        Framing::Chunked => read_chunks(reader, &mut exchange).await,
    };
    // A client may close its side and still wait for a stub's answer. A late answer is only for one that stays.
    let may_be_late = exchange.may_be_answered_late();
    let response = exchange.finish();
    if !read? {
        return Ok(false);
    }
    let Some(open) = writer else { return Ok(true) };
    let stays_open = tokio::select! {
        biased;
        stays_open = async { http1_answer::write(open, response.await, &asked).await.unwrap_or(false) } => stays_open,
        () = caller.hosts.closing.cancelled() => false,
        () = client_hangs_up(reader), if may_be_late => false,
    };
    if let Some(mut closed) = writer.take_if(|_| !stays_open) {
        let _ = closed.shutdown().await;
    }
    Ok(true)
}

/// Ends if the client closes its side without sending more.
async fn client_hangs_up(reader: &mut (impl AsyncBufRead + Unpin)) {
    if reader.fill_buf().await.is_ok_and(|more| !more.is_empty()) {
        std::future::pending().await
    }
}

/// With its bytes. Nothing, if the connection has ended.
async fn read_head(reader: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<(Parts, Vec<u8>)>, Garbled> {
    let mut bytes = Vec::new();
    loop {
        let (known, more) = (bytes.len(), reader.fill_buf().await.unwrap_or_default());
        if more.is_empty() {
            return if bytes.trim_ascii().is_empty() { Ok(None) } else { Err(Garbled(bytes)) };
        }
        bytes.extend_from_slice(more);
        let mut headers = vec![httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        let status = parsed.parse(&bytes);
        if let Ok(Status::Complete(length)) = status
            && let Some(head) = head_of(&parsed)
        {
            reader.consume(length - known);
            bytes.truncate(length);
            return Ok(Some((head, bytes)));
        }
        reader.consume(bytes.len() - known);
        if status != Ok(Status::Partial) || bytes.len() > MAX_HEAD_BYTES {
            return Err(Garbled(bytes));
        }
    }
}

fn head_of(parsed: &httparse::Request) -> Option<Parts> {
    let version = if parsed.version? == 0 { Version::HTTP_10 } else { Version::HTTP_11 };
    let mut head = head::request(parsed.method?.as_bytes(), parsed.path?.as_bytes(), version)?;
    parsed.headers.iter().for_each(|header| head::add_header(&mut head.headers, header.name.as_bytes(), header.value));
    Some(head)
}

/// Nothing, if the head does not say where the body ends.
fn framing(headers: &HeaderMap) -> Option<Framing> {
    if headers.contains_key(header::TRANSFER_ENCODING) {
        return head::lists(headers, header::TRANSFER_ENCODING, "chunked").then_some(Framing::Chunked);
    }
    let mut lengths = headers.get_all(header::CONTENT_LENGTH).iter().map(|value| value.to_str().ok()?.parse().ok());
    let length = lengths.next().unwrap_or(Some(0))?;
    lengths.all(|other| other == Some(length)).then_some(Framing::Length(length))
}

/// False if the connection ended first, or the body is too large.
async fn read_data(reader: &mut (impl AsyncBufRead + Unpin), mut left: u64, exchange: &mut Exchange<'_>) -> bool {
    while left > 0 {
        let more = reader.fill_buf().await.unwrap_or_default();
        let length = more.len().min(left.try_into().unwrap_or(usize::MAX));
        exchange.body.feed(&more[..length]);
        reader.consume(length);
        left -= length as u64;
        if length == 0 || exchange.body.is_over_limit() {
            return false;
        }
        // Searching takes time, and the rest of the guest shares this thread.
        tokio::task::yield_now().await;
    }
    true
}

/// As `read_data`.
async fn read_chunks(reader: &mut (impl AsyncBufRead + Unpin), exchange: &mut Exchange<'_>) -> Result<bool, Garbled> {
    loop {
        let Some(line) = read_line(reader, exchange).await? else { return Ok(false) };
        match httparse::parse_chunk_size(&line) {
            Ok(Status::Complete((_, 0))) => break,
            Ok(Status::Complete((_, size))) if read_data(reader, size, exchange).await => {}
            Ok(Status::Complete(_)) => return Ok(false),
            _ => return Err(Garbled(line)),
        }
        match read_line(reader, exchange).await? {
            Some(rest) if !rest.trim_ascii().is_empty() => return Err(Garbled(rest)),
            Some(_) => {}
            None => return Ok(false),
        }
    }
    while let Some(trailer) = read_line(reader, exchange).await? {
        match trailer.iter().position(|byte| *byte == b':').map(|colon| trailer.split_at(colon)) {
            Some((name, rest)) => head::add_header(&mut exchange.head.headers, name, rest[1..].trim_ascii()),
            None if trailer.trim_ascii().is_empty() => return Ok(true),
            None => return Err(Garbled(trailer)),
        }
    }
    Ok(false)
}

/// A line between or after the chunks. Nothing, if the connection ends first.
async fn read_line(
    reader: &mut (impl AsyncBufRead + Unpin),
    exchange: &mut Exchange<'_>,
) -> Result<Option<Vec<u8>>, Garbled> {
    let mut line = Vec::new();
    let _ = reader.take(MAX_HEAD_BYTES as u64).read_until(b'\n', &mut line).await;
    exchange.envelope.feed(&line);
    match line.last() {
        Some(b'\n') => Ok(Some(line)),
        _ if line.len() < MAX_HEAD_BYTES => Ok(None),
        _ => Err(Garbled(line)),
    }
}
