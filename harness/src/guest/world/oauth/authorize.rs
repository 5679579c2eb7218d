//! The page on which the user accepts or refuses, and the answer that the browser takes back to the client.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use url::Url;

use super::metadata::STRANGER;
use super::refusal::Refusal;
use super::{Issuer, IssuerRequest, READ, WRITE};
use crate::contract::{Duty, OauthEvent, OauthQuirk, OauthQuirkKind, UserChoice};
use crate::guest::lock;
use crate::plumbing::digest;

/// How often a client may ask its user for a wider scope. MCP says "a few times".
const MAX_STEP_UPS: usize = 3;
/// An S256 `code_challenge` is a SHA-256 in base64url without padding.
const CHALLENGE_CHARS: usize = 43;

/// What a code was given for.
pub struct Code {
    pub client: String,
    pub redirect: String,
    pub challenge: String,
    pub may_write: bool,
}

impl Issuer {
    pub(super) fn authorize(&self, request: &IssuerRequest) -> Result<Response, Refusal> {
        let mut redirect = self.redirect_uri(request)?;
        let mut answer = match self.ask_user(request) {
            Ok(code) => vec![("code", code)],
            Err(refusal) => {
                self.record_refusal(&refusal);
                vec![("error", refusal.error.to_owned()), ("error_description", refusal.description())]
            }
        };
        let state =
            if self.has(OauthQuirk::WrongState) { Some("of-another-request") } else { request.parameter("state") };
        answer.extend(state.map(|state| ("state", state.to_owned())));
        answer.extend(self.iss(request).map(|iss| ("iss", iss)));
        redirect.query_pairs_mut().extend_pairs(answer);
        Ok((StatusCode::FOUND, [(header::LOCATION, redirect.as_str())]).into_response())
    }

    /// The `iss` of RFC 9207, by which the answer says which issuer it is from.
    fn iss(&self, request: &IssuerRequest) -> Option<String> {
        let own = self.addresses.issuer(request.sent_to);
        let is_about_answer = |quirk: &&OauthQuirk| quirk.row().topic == OauthQuirk::NoIss.row().topic;
        match self.plan.quirks.iter().find(is_about_answer) {
            Some(OauthQuirk::NoIss | OauthQuirk::MissingIss) => None,
            Some(OauthQuirk::WrongIss) => Some(STRANGER.to_owned()),
            Some(OauthQuirk::IssWithSlash) => Some(own + "/"),
            _ => Some(own),
        }
    }

    /// An issuer sends no browser to an address that it cannot vouch for, not even with an error.
    fn redirect_uri(&self, request: &IssuerRequest) -> Result<Url, Refusal> {
        let client = self.client(request.parameter("client_id"), request)?;
        let given = request.parameter("redirect_uri").unwrap_or_default();
        given.parse().ok().filter(|url| client.may_redirect_to(url)).ok_or_else(|| {
            Refusal::new(Duty::Request, "invalid_request", "sent no `redirect_uri` that it has registered")
                .detail(given)
        })
    }

    /// Gives the authorization code, if the request is sound and the user accepts.
    fn ask_user(&self, request: &IssuerRequest) -> Result<String, Refusal> {
        self.require_sound_metadata()?;
        if request.parameter("response_type") != Some("code") {
            return Err(Refusal::new(
                Duty::Request,
                "unsupported_response_type",
                "did not ask for `response_type=code`",
            ));
        }
        let is_s256 = request.parameter("code_challenge_method") == Some("S256");
        let Some(challenge) = request.parameter("code_challenge").filter(|own| is_s256 && own.len() == CHALLENGE_CHARS)
        else {
            return Err(Refusal::new(
                Duty::Pkce,
                "invalid_request",
                "asked for a code without an S256 `code_challenge`",
            ));
        };
        self.require_resource(request, "when it asked for a code")?;
        let may_write = self.grant_scopes(request)?;
        let accepted = self.plan.user == UserChoice::Accept;
        self.event(OauthEvent::UserAnswered { accepted });
        if !accepted {
            return Err(Refusal::blameless("access_denied", "was refused by its user"));
        }
        let text = |name| request.parameter(name).unwrap_or_default().to_owned();
        let code = Code {
            client: text("client_id"),
            redirect: text("redirect_uri"),
            challenge: challenge.to_owned(),
            may_write,
        };
        let name = digest::random(16);
        lock(&self.state).codes.insert(name.clone(), code);
        Ok(name)
    }

    fn require_sound_metadata(&self) -> Result<(), Refusal> {
        let fault = match OauthQuirk::of_kind(&self.plan.quirks, OauthQuirkKind::FaultyMetadata) {
            None => return Ok(()),
            Some(OauthQuirk::WrongResource) => "the server's metadata names another `resource`",
            Some(OauthQuirk::WrongIssuer) => "the issuer's metadata names another `issuer`",
            Some(_) => "the issuer's metadata has no `code_challenge_methods_supported`",
        };
        Err(Refusal::new(Duty::Metadata, "access_denied", format!("began a sign-in although {fault}")))
    }

    /// Says whether the user grants `write`. Everyone gets `read`, and unknown scopes are left out.
    fn grant_scopes(&self, request: &IssuerRequest) -> Result<bool, Refusal> {
        let mut state = lock(&self.state);
        let scope = request.parameter("scope").unwrap_or_default();
        let asks_for = |wanted| scope.split(' ').any(|own| own == wanted);
        state.asked_scopes.extend(scope.split(' ').map(str::to_owned));
        if !state.has_demanded_scope {
            return Ok(false);
        }
        state.step_ups += 1;
        let is_hopeless = self.has(OauthQuirk::ScopeNeverEnough) || !asks_for(WRITE);
        if state.step_ups > MAX_STEP_UPS && is_hopeless {
            let problem =
                format!("sent its user to sign in more than {MAX_STEP_UPS} times for a scope that it did not get");
            return Err(Refusal::new(Duty::Scope, "access_denied", problem));
        }
        if asks_for(WRITE) && !asks_for(READ) {
            self.breached(
                Duty::Scope,
                "asked for the wider scope without the one that it had",
                &format!("it asked for `{scope}`"),
            );
        }
        Ok(asks_for(WRITE))
    }
}
