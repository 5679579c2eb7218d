//! Reads the `Authorization` header.

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    after_scheme(headers, "bearer").map(str::trim)
}

/// A client's id and its secret.
pub fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(after_scheme(headers, "basic")?).ok()?).ok()?;
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    pair.split_once(':').map(|(id, secret)| (decoded(id), decoded(secret)))
}

fn after_scheme<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    let (scheme, rest) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case(wanted).then_some(rest)
}
