//! The heads of requests and responses, in what both versions of HTTP share.

use axum::body::HttpBody;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri, Version, header};
use axum::response::Response;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

pub const MAX_HEAD_BYTES: usize = 512 << 10;
pub const MAX_HEADERS: usize = 1000;
/// Clients send these as they are and common servers take them, but `Uri` does not.
const UNSAFE_IN_A_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
/// The most that `Uri` holds. The rest is still searched, in the head as it was sent.
const MAX_URI_BYTES: usize = u16::MAX as usize - 1;

/// Without headers. Nothing, if this is no request.
pub fn request(method: &[u8], target: &[u8], version: Version) -> Option<Parts> {
    let mut target = percent_encode(target, UNSAFE_IN_A_URI).to_string();
    target.truncate(MAX_URI_BYTES);
    let (mut head, ()) = Request::new(()).into_parts();
    head.method = Method::from_bytes(method).ok()?;
    head.uri = Uri::try_from(target).ok()?;
    head.version = version;
    Some(head)
}

/// One that is not valid, or one too many, means nothing to a stub or the provider, and is left out.
pub fn add_header(headers: &mut HeaderMap, name: &[u8], value: &[u8]) {
    if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name), HeaderValue::from_bytes(value))
        && headers.len() < MAX_HEADERS
    {
        headers.append(name, value);
    }
}

/// Whether a header that is a list has this item.
pub fn lists(headers: &HeaderMap, name: HeaderName, item: &str) -> bool {
    let mut items = headers.get_all(name).into_iter().flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    items.any(|listed| listed.trim_ascii().eq_ignore_ascii_case(item.as_bytes()))
}

/// Gives a response its `Content-Length` if that is known, and says whether its body is to be sent.
pub fn complete_response(response: &mut Response, method: &Method) -> bool {
    let can_have_body = ![StatusCode::NO_CONTENT, StatusCode::NOT_MODIFIED].contains(&response.status());
    if let Some(length) = response.body().size_hint().exact()
        && can_have_body
        && !response.headers().contains_key(header::TRANSFER_ENCODING)
    {
        response.headers_mut().entry(header::CONTENT_LENGTH).or_insert(length.into());
    }
    can_have_body && method != Method::HEAD
}
