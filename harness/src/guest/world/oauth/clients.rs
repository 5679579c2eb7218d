//! The clients that an issuer knows, and how they prove who they are.

use serde_json::{Value, json};
use url::Url;

use super::addresses::Generation;
use super::credentials::basic_credentials;
use super::refusal::Refusal;
use super::{Issuer, IssuerRequest};
use crate::contract::{Duty, OauthEvent, OauthQuirk};
use crate::guest::lock;
use crate::plumbing::digest;

pub const PREREGISTERED_ID: &str = "proof-client";

#[derive(Clone, Default)]
pub struct Client {
    /// Empty for a client that did not register. It may then use any on loopback.
    redirects: Vec<Url>,
    secret: Option<String>,
    registered_at: Generation,
}

fn is_on_loopback(url: &Url) -> bool {
    url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

impl Client {
    /// RFC 8252 leaves the port on loopback to the client's choice, each time.
    pub fn may_redirect_to(&self, url: &Url) -> bool {
        let without_port =
            |url: &Url| (url.host_str().map(str::to_owned), url.path().to_owned(), url.query().map(str::to_owned));
        let fits = |own: &Url| {
            own == url || is_on_loopback(own) && is_on_loopback(url) && without_port(own) == without_port(url)
        };
        if self.redirects.is_empty() { is_on_loopback(url) } else { self.redirects.iter().any(fits) }
    }
}

impl Issuer {
    pub(super) fn authentication_method(&self) -> &'static str {
        match (self.has(OauthQuirk::SecretBasic), self.has(OauthQuirk::SecretPost)) {
            (true, _) => "client_secret_basic",
            (_, true) => "client_secret_post",
            _ => "none",
        }
    }

    pub(super) fn register(&self, request: &IssuerRequest, body: &[u8]) -> Result<Value, Refusal> {
        if self.has(OauthQuirk::Preregistered) {
            return Err(Refusal::blameless("invalid_client_metadata", "cannot register here"));
        }
        let mut registration: Value = serde_json::from_slice(body).unwrap_or_default();
        let redirects = registration["redirect_uris"].as_array().into_iter().flatten();
        let redirects: Option<Vec<Url>> = redirects.map(|url| url.as_str()?.parse().ok()).collect();
        let is_safe = |url: &Url| url.scheme() != "http" || is_on_loopback(url);
        let Some(redirects) = redirects.filter(|all| !all.is_empty() && all.iter().all(is_safe)) else {
            let problem = "registered without `redirect_uris`, or with one that is plain HTTP and not on loopback";
            return Err(
                Refusal::new(Duty::Request, "invalid_redirect_uri", problem).detail(String::from_utf8_lossy(body))
            );
        };
        self.event(OauthEvent::Registered { has_application_type: registration["application_type"].is_string() });
        let id = format!("client-{}", digest::random(8));
        let secret = (self.authentication_method() != "none").then(|| digest::random(16));
        registration["client_id"] = json!(id);
        registration["token_endpoint_auth_method"] = json!(self.authentication_method());
        if let Some(secret) = &secret {
            registration["client_secret"] = json!(secret);
            registration["client_secret_expires_at"] = json!(0);
        }
        lock(&self.state).clients.insert(id, Client { redirects, secret, registered_at: request.sent_to });
        Ok(registration)
    }

    pub(super) fn client(&self, id: Option<&str>, request: &IssuerRequest) -> Result<Client, Refusal> {
        let refusal = |problem| Refusal::new(Duty::Request, "invalid_client", problem).detail(id.unwrap_or_default());
        let id = id.ok_or_else(|| refusal("sent no `client_id`"))?;
        // There is no network, so the document at a client's URL is taken on trust.
        let is_document = id.parse::<Url>().is_ok_and(|url| url.scheme() == "https" && url.path() != "/");
        if is_document && self.has(OauthQuirk::ClientIdUrl)
            || id == PREREGISTERED_ID && self.has(OauthQuirk::Preregistered)
        {
            return Ok(Client::default());
        }
        match lock(&self.state).clients.get(id) {
            Some(client) if client.registered_at == request.sent_to => Ok(client.clone()),
            Some(_) => Err(refusal("sent one issuer the `client_id` that another had given it")),
            None => Err(refusal("sent a `client_id` that the issuer does not know")),
        }
    }

    /// Gives the id of the client that asks for a token.
    pub(super) fn authenticate(&self, request: &IssuerRequest) -> Result<String, Refusal> {
        let basic = basic_credentials(&request.head.headers);
        if basic.is_some() && request.parameter("client_secret").is_some() {
            let problem = "sent its credentials both in a header and in the body";
            return Err(Refusal::new(Duty::Request, "invalid_request", problem));
        }
        let id = basic.as_ref().map(|(id, _)| id.as_str()).or(request.parameter("client_id"));
        let given = match self.has(OauthQuirk::SecretBasic) {
            true => basic.as_ref().map(|(_, secret)| secret.as_str()),
            false => request.parameter("client_secret"),
        };
        if self.client(id, request)?.secret.is_some_and(|secret| given != Some(&secret)) {
            let problem = format!("did not send its secret as `{}`", self.authentication_method());
            return Err(Refusal::new(Duty::Request, "invalid_client", problem));
        }
        Ok(id.unwrap_or_default().to_owned())
    }
}
