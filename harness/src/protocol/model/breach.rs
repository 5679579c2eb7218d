//! The rules of a real API that a request breaks.

use std::fmt::Arguments;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::conversation::ApiError;

#[derive(Debug)]
pub struct Breach {
    pub rule: &'static str,
    pub path: String,
    /// Otherwise it is about a schema or the request's shape, or only some models refuse it.
    pub is_always_refused: bool,
    pub code: Option<&'static str>,
    pub status: u16,
    /// What the real API says in place of the rule, where clients go by its words.
    pub wording: Option<String>,
}

impl Breach {
    pub fn new(rule: &'static str, path: String) -> Self {
        Self { rule, path, is_always_refused: true, code: None, status: 400, wording: None }
    }

    pub(super) fn item_not_found(rule: &'static str, path: String, id: &str) -> Self {
        Self { status: 404, wording: Some(format!("Item with id '{id}' not found.")), ..Self::new(rule, path) }
    }

    pub fn error(&self) -> ApiError {
        let message = self.wording.clone().unwrap_or_else(|| format!("{}: {}", self.path, self.rule));
        let param = self.path.split(' ').next().map(str::to_owned);
        ApiError { code: self.code.map(str::to_owned), param, ..ApiError::new(self.status, &message) }
    }
}

#[derive(Default)]
pub struct Breaches(pub Vec<Breach>);

impl Breaches {
    pub fn require(&mut self, holds: bool, rule: &'static str, path: Arguments) {
        self.require_coded(holds, rule, None, path);
    }

    pub fn require_coded(&mut self, holds: bool, rule: &'static str, code: Option<&'static str>, path: Arguments) {
        if !holds {
            self.0.push(Breach { code, ..Breach::new(rule, path.to_string()) });
        }
    }

    /// For a rule that only a strict provider enforces, as are those of the `advise_` methods below.
    pub fn advise(&mut self, holds: bool, rule: &'static str, path: Arguments) {
        if !holds {
            self.0.push(Breach { is_always_refused: false, ..Breach::new(rule, path.to_string()) });
        }
    }

    pub fn advise_model(&mut self, body: &Value) {
        self.advise(body["model"].is_string(), "a request must name its model", format_args!("model"));
    }

    pub fn advise_role(&mut self, role: &Value, known: &[&str], path: Arguments) {
        self.advise(known.iter().any(|known| role == known), "a role must be one that the API has", path);
    }

    pub fn advise_part(&mut self, is_known: bool, path: Arguments) {
        self.advise(is_known, "a part must be of a type that the API has here, with that type's fields", path);
    }

    pub fn advise_tool(&mut self, has_shape: bool, path: Arguments) {
        self.advise(has_shape, "a tool must have the API's own shape", path);
    }

    pub fn advise_image(&mut self, base64: &str, path: Arguments) {
        self.advise(is_image(base64), "an image must be the base64 of a picture", path);
    }

    /// Only a `data:` URL can be looked into.
    pub fn advise_image_url(&mut self, url: &str, path: Arguments) {
        if !url.starts_with("http") {
            let data = url.strip_prefix("data:image/").and_then(|rest| rest.split_once(";base64,"));
            self.advise_image(data.map_or("", |(_, base64)| base64), path);
        }
    }
}

/// By its first bytes: PNG, JPEG, GIF, WebP, or the container of HEIC.
fn is_image(base64: &str) -> bool {
    let start: Vec<u8> = base64.bytes().take(12).map(standard_alphabet).collect();
    let start = BASE64_STANDARD.decode(start).unwrap_or_default();
    [&b"\x89PNG"[..], b"\xff\xd8\xff", b"GIF8", b"RIFF"].iter().any(|magic| start.starts_with(magic))
        || start.get(4..8) == Some(b"ftyp")
}

/// Google's clients write the alphabet for URLs.
fn standard_alphabet(digit: u8) -> u8 {
    match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    }
}
