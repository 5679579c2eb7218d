//! Signs in to an HTTP server with OAuth, and keeps its token fresh. Tokens stay in memory.

mod browser;
mod challenge;
mod discovery;
mod issuer;
mod web;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};
use axum::http::HeaderValue;
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

use browser::Callback;
pub use challenge::Challenge;
use discovery::Discovered;
use issuer::{Credentials, Tokens};

/// The key `oauth` of a server's configuration.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OauthConfig {
    /// Given beforehand.
    client_id: Option<String>,
    client_secret: Option<String>,
    /// The id to use at an issuer that takes a URL for one.
    client_metadata_url: Option<String>,
}

pub struct SignIn {
    server: Url,
    config: OauthConfig,
    /// It is held while a token is renewed, so that calls that overlap renew it once.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Session>,
    /// Why a sign-in failed. The user is not asked again.
    failure: Option<String>,
}

/// What one issuer has given.
struct Session {
    issuer: String,
    credentials: Credentials,
    /// Those that the user was asked for.
    scopes: BTreeSet<String>,
    tokens: Tokens,
}

impl State {
    fn authorization(&self) -> Option<HeaderValue> {
        self.session.as_ref().map(|session| session.tokens.authorization.clone())
    }
}

impl SignIn {
    pub fn new(server: &str, config: OauthConfig) -> Result<Self> {
        Ok(Self { server: server.parse()?, config, state: Mutex::default() })
    }

    /// For the header of the next request.
    pub async fn authorization(&self) -> Option<HeaderValue> {
        self.state.lock().await.authorization()
    }

    /// Gets a better token than the one that was `refused`. False if there is none to be had.
    pub async fn renew(&self, challenge: &Challenge, refused: Option<HeaderValue>) -> Result<bool> {
        let mut state = self.state.lock().await;
        if state.authorization() != refused {
            return Ok(true);
        }
        let has_asked = |session: &Session| challenge.scopes.is_subset(&session.scopes);
        if challenge.wants_wider_scope && state.session.as_ref().is_some_and(has_asked) {
            return Ok(false);
        }
        if state.failure.is_none() {
            state.failure =
                self.refresh_or_sign_in(challenge, &mut state.session).await.err().map(|error| format!("{error:#}"));
        }
        state.failure.as_ref().map_or(Ok(true), |failure| Err(anyhow!("cannot sign in: {failure}")))
    }

    async fn refresh_or_sign_in(&self, challenge: &Challenge, session: &mut Option<Session>) -> Result<()> {
        let found = discovery::discover(&self.server, challenge).await?;
        let known = session.as_mut().filter(|session| session.issuer == found.issuer.issuer);
        let mut scopes = if challenge.scopes.is_empty() { found.scopes.clone() } else { challenge.scopes.clone() };
        let mut credentials = None;
        if let Some(known) = known {
            if !challenge.wants_wider_scope
                && let Ok(tokens) = issuer::refresh(&found, &known.credentials, &known.tokens).await
            {
                known.tokens = tokens;
                return Ok(());
            }
            scopes.extend(known.scopes.clone());
            credentials = Some(known.credentials.clone());
        }
        *session = Some(self.sign_in(&found, credentials, scopes).await?);
        Ok(())
    }

    async fn sign_in(
        &self,
        found: &Discovered,
        known: Option<Credentials>,
        mut scopes: BTreeSet<String>,
    ) -> Result<Session> {
        let callback = Callback::listen().await?;
        let credentials = match known {
            Some(credentials) => credentials,
            None => issuer::identify(found, &self.config, &callback.url).await.context("cannot register")?,
        };
        // Some issuers give a refresh token only for this scope.
        scopes.extend(found.issuer.scopes_supported.get("offline_access").cloned());
        let code = callback.ask_user(found, &credentials.id, &scopes).await?;
        let tokens = issuer::redeem(found, &credentials, &code).await?;
        Ok(Session { issuer: found.issuer.issuer.clone(), credentials, scopes, tokens })
    }
}
