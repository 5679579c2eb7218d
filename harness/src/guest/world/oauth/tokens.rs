//! Gives tokens for a code or a refresh token. A refresh token works once.

use std::time::Duration;

use serde_json::{Value, json};

use super::addresses::Generation;
use super::refusal::Refusal;
use super::{Issuer, IssuerRequest, READ, WRITE};
use crate::contract::{Duty, Grant, OauthEvent, OauthQuirk, OauthQuirkKind, TOKEN_PREFIX, token_secret};
use crate::guest::lock;
use crate::loopback;
use crate::plumbing::digest;
use crate::protocol::oauth::{FORM, code_challenge};

/// What RFC 7636 allows.
const VERIFIER_CHARS: std::ops::RangeInclusive<usize> = 43..=128;

pub struct AccessToken {
    /// On the subject's clock.
    pub expiry: Duration,
    pub may_write: bool,
    pub issued_by: Generation,
    /// The gate has let a request with it through.
    pub was_admitted: bool,
}

pub struct RefreshToken {
    client: String,
    may_write: bool,
    issued_by: Generation,
    is_spent: bool,
}

impl Issuer {
    pub(super) fn grant(&self, request: &IssuerRequest) -> Result<Value, Refusal> {
        if !loopback::has_media_type(&request.head.headers, FORM) {
            return Err(Refusal::new(
                Duty::Request,
                "invalid_request",
                "asked for a token with a body that is no form",
            ));
        }
        let client = self.authenticate(request)?;
        let (grant, may_write) = match request.parameter("grant_type") {
            Some("authorization_code") => (Grant::SignIn, self.redeem_code(request, &client)?),
            Some("refresh_token") => (Grant::Refresh, self.redeem_refresh_token(request, &client)?),
            _ => {
                let problem = "sent a `grant_type` that the issuer does not offer";
                return Err(Refusal::new(Duty::Request, "unsupported_grant_type", problem));
            }
        };
        self.event(OauthEvent::Granted { grant });
        Ok(self.issue(client, may_write, request.sent_to))
    }

    /// Says whether the code is good for `write`.
    fn redeem_code(&self, request: &IssuerRequest, client: &str) -> Result<bool, Refusal> {
        let refusal = |duty, problem: &str| Refusal::new(duty, "invalid_grant", problem);
        let code = lock(&self.state).codes.remove(request.parameter("code").unwrap_or_default());
        let Some(code) = code.filter(|code| code.client == client) else {
            return Err(refusal(Duty::Request, "sent a `code` that is spent, or was never its own"));
        };
        if let Some(quirk) = OauthQuirk::of_kind(&self.plan.quirks, OauthQuirkKind::FaultyAnswer) {
            let fault = match quirk {
                OauthQuirk::WrongState => "whose `state` was not its own",
                OauthQuirk::MissingIss => "without the promised `iss`",
                _ => "whose `iss` was not exactly the issuer",
            };
            return Err(refusal(Duty::Answer, &format!("redeemed the code in an answer {fault}")));
        }
        // OAuth 2.1 lets a client leave it out.
        if request.parameter("redirect_uri").is_some_and(|given| given != code.redirect) {
            return Err(refusal(Duty::Request, "redeemed a code with another `redirect_uri` than it was given for"));
        }
        let verifier = request.parameter("code_verifier").unwrap_or_default();
        if !VERIFIER_CHARS.contains(&verifier.len()) || code_challenge(verifier) != code.challenge {
            return Err(refusal(Duty::Pkce, "sent no `code_verifier` of 43 to 128 characters that fits its challenge"));
        }
        if !verifier.chars().all(|own| own.is_ascii_alphanumeric() || "-._~".contains(own)) {
            return Err(refusal(Duty::Pkce, "sent a `code_verifier` with more than letters, digits and `-._~`"));
        }
        if !lock(&self.state).spent_verifiers.insert(verifier.to_owned()) {
            return Err(refusal(Duty::Pkce, "used one `code_verifier` for two sign-ins"));
        }
        self.require_resource(request, "when it redeemed a code")?;
        Ok(code.may_write)
    }

    /// Says whether the refresh token is good for `write`.
    fn redeem_refresh_token(&self, request: &IssuerRequest, client: &str) -> Result<bool, Refusal> {
        let refusal = |duty, problem: &str| Refusal::new(duty, "invalid_grant", problem);
        self.require_no_new_scope(request)?;
        let is_at_former_issuer =
            self.current_generation() == Generation::Successor && request.sent_to == Generation::First;
        let mut state = lock(&self.state);
        let token = state.refresh_tokens.get_mut(request.parameter("refresh_token").unwrap_or_default());
        let Some(token) = token.filter(|token| token.client == client && token.issued_by == request.sent_to) else {
            return Err(refusal(Duty::Request, "sent a `refresh_token` that this issuer never gave it"));
        };
        if token.is_spent {
            return Err(refusal(Duty::Refresh, "used a refresh token a second time"));
        }
        self.require_resource(request, "when it refreshed a token")?;
        if is_at_former_issuer || self.has(OauthQuirk::RefreshRefused) {
            self.event(OauthEvent::RefreshRefused);
            return Err(Refusal::blameless("invalid_grant", "has lost its grant, and must sign in again"));
        }
        token.is_spent = true;
        Ok(token.may_write)
    }

    /// RFC 6749 lets no refresh widen a grant. Clients often repeat what they first asked for, so that is let pass.
    fn require_no_new_scope(&self, request: &IssuerRequest) -> Result<(), Refusal> {
        let (state, scope) = (lock(&self.state), request.parameter("scope").unwrap_or_default());
        let is_known = |own: &str| [READ, "offline_access"].contains(&own) || state.asked_scopes.contains(own);
        if scope.split_whitespace().all(is_known) {
            return Ok(());
        }
        let problem = "refreshed a token with a scope that it had never asked its user for";
        Err(Refusal::new(Duty::Request, "invalid_scope", problem).detail(format!("it asked for `{scope}`")))
    }

    fn issue(&self, client: String, may_write: bool, issued_by: Generation) -> Value {
        let mut state = lock(&self.state);
        let expiry = self.clock.elapsed().saturating_add(self.plan.expires_in);
        state.first_expiry.get_or_insert(expiry);
        let access_token = self.new_token();
        let scope = if may_write { format!("{READ} {WRITE}") } else { READ.to_owned() };
        let mut answer = json!({ "access_token": access_token, "token_type": "Bearer", "scope": scope });
        state.access_tokens.insert(access_token, AccessToken { expiry, may_write, issued_by, was_admitted: false });
        if !self.has(OauthQuirk::NoExpiresIn) {
            answer["expires_in"] = self.plan.expires_in.as_secs().into();
        }
        if !self.has(OauthQuirk::NoRefreshToken) {
            let refresh_token = self.new_token();
            answer["refresh_token"] = json!(refresh_token);
            state.refresh_tokens.insert(refresh_token, RefreshToken { client, may_write, issued_by, is_spent: false });
        }
        answer
    }

    /// Each token holds the server's planted secret, so whatever looks for secrets finds it.
    fn new_token(&self) -> String {
        let secret = &self.recorder.secrets.values[&token_secret(&self.server)];
        format!("{TOKEN_PREFIX}{secret}-{}", digest::random(5))
    }
}
