//! Looks for secrets where a client must not put them: in a URL, or at an issuer that they do not belong to.

use axum::http::request::Parts;

use super::Issuer;
use crate::contract::{Duty, Place, token_secret};

/// RFC 6749 and RFC 7636 put these in the body of a request for a token. A URL ends up in logs.
const BODY_ONLY: [&str; 3] = ["client_secret", "code", "code_verifier"];

impl Issuer {
    /// Of all secrets, only the server's own tokens belong here, and not in a URL.
    pub(super) fn look_for_secrets(&self, head: &Parts, body: &[u8]) {
        self.look_for_token_in_url(head);
        let mut query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        if let Some((name, _)) = query.find(|(name, value)| BODY_ONLY.contains(&&**name) && !value.is_empty()) {
            self.breached(Duty::Request, &format!("put its `{name}` in a URL"), head.uri.path());
        }
        let sent = [format!("{} {:?} ", head.uri, head.headers).as_bytes(), body].concat();
        let within = format!("a request to the issuer of {}", self.server);
        self.recorder.secrets_seen(self.recorder.secrets.foreign_to(&self.server, &sent), Place::ServerCalls, &within);
    }

    pub(super) fn look_for_token_in_url(&self, head: &Parts) {
        let (secrets, url) = (&self.recorder.secrets, head.uri.to_string());
        if secrets.labels_in(url.as_bytes()).into_iter().any(|label| secrets.name(label) == token_secret(&self.server))
        {
            self.breached(Duty::Token, "put a token in a URL", &url);
        }
    }
}
