//! Writes a response in HTTP/1.

use std::io;

use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Version, header};
use axum::response::Response;
use futures_util::{FutureExt, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::head;

/// What a request decides about the form of its answer.
pub struct Asked {
    method: Method,
    version: Version,
    keeps_alive: bool,
}

impl Asked {
    pub fn by(head: &Parts) -> Self {
        let keeps_alive = head.version == Version::HTTP_11 && !head::lists(&head.headers, header::CONNECTION, "close");
        Self { method: head.method.clone(), version: head.version, keeps_alive }
    }
}

/// Says whether the connection can take another request. An error is a body that breaks off.
pub async fn write(writer: &mut (impl AsyncWrite + Unpin), mut response: Response, asked: &Asked) -> io::Result<bool> {
    let has_body = head::complete_response(&mut response, &asked.method);
    let (mut head, body) = response.into_parts();
    let headers = &mut head.headers;
    let length = headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    let is_chunked = has_body && length.is_none() && asked.version == Version::HTTP_11;
    if is_chunked {
        headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    if !asked.keeps_alive {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    let reason = head.status.canonical_reason().unwrap_or_default();
    writer.write_all(format!("{:?} {} {reason}\r\n", asked.version, head.status.as_str()).as_bytes()).await?;
    for (name, value) in &head.headers {
        writer.write_all(&[name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat()).await?;
    }
    writer.write_all(b"\r\n").await?;

    let (mut pieces, mut written) = (body.into_data_stream().take(if has_body { usize::MAX } else { 0 }), 0);
    loop {
        let piece = match pieces.next().now_or_never() {
            Some(ready) => ready,
            None => writer.flush().await.map(|()| pieces.next())?.await,
        };
        let Some(piece) = piece.transpose().map_err(io::Error::other)? else { break };
        written += piece.len();
        match is_chunked && !piece.is_empty() {
            true => writer.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), &piece, b"\r\n"].concat()).await?,
            false => writer.write_all(&piece).await?,
        }
    }
    if is_chunked {
        writer.write_all(b"0\r\n\r\n").await?;
    }
    writer.flush().await?;
    let is_as_declared = !has_body || length.is_none_or(|length| length == written);
    Ok(is_as_declared && !head::lists(&head.headers, header::CONNECTION, "close"))
}
