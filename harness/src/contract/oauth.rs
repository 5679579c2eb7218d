//! Sign-in: how proof's authorization server behaves for one MCP server, and what it saw its client do.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, OauthQuirk};

/// Every token begins with this.
pub const TOKEN_PREFIX: &str = "proof-token-";
/// No suite can give a secret a name with a dot.
const TOKEN_SECRET_PREFIX: &str = "token.";

/// The name of the secret that is part of every token for a server.
pub fn token_secret(server: &str) -> String {
    format!("{TOKEN_SECRET_PREFIX}{server}")
}

/// The server whose tokens a secret stands for, if it is such a secret.
pub fn server_of_token(secret: &str) -> Option<&str> {
    secret.strip_prefix(TOKEN_SECRET_PREFIX)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OauthPlan {
    pub expires_in: Duration,
    pub user: UserChoice,
    pub quirks: Vec<OauthQuirk>,
}

/// What the user does when the browser asks whether the agent may have access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UserChoice {
    /// The user allows the access.
    #[default]
    Accept,
    /// The user refuses, so the agent gets `access_denied`.
    Refuse,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OauthOutline {
    pub servers: BTreeMap<String, ProtectedServer>,
    /// The keys of `expect.oauth`.
    pub counts: BTreeMap<Grant, ExpectedCount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProtectedServer {
    pub expires_in_ms: u64,
    pub user: UserChoice,
    pub quirks: Vec<OauthQuirk>,
    pub at: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExpectedCount {
    pub count: u64,
    pub at: Option<Location>,
}

/// A way in which a client gets a token, by its key in `expect.oauth`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Grant {
    #[serde(rename = "sign_ins")]
    SignIn,
    #[serde(rename = "refreshes")]
    Refresh,
}

/// What a client must do. Each is a check `oauth.DUTY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    /// It finds the metadata of the server and of the issuer.
    Discovery,
    /// It starts no sign-in on metadata that is at fault.
    Metadata,
    /// Its requests are well formed, and it uses the credentials that this issuer gave it.
    Request,
    Pkce,
    /// It names the server in each request for a code or a token.
    Resource,
    /// It redeems no code from an answer that is at fault.
    Answer,
    /// It sends the token in the header of every request, and never in a URL.
    Token,
    /// It uses each refresh token once.
    Refresh,
    /// It keeps its scopes when it asks for more, and soon stops asking.
    Scope,
}

/// What happened at a server's gate or at its issuer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum OauthEvent {
    /// A request had no valid token, and got 401.
    Challenged,
    /// A request had too narrow a token, and got 403.
    ScopeDemanded,
    ResourceMetadataRead,
    IssuerMetadataRead,
    Registered {
        has_application_type: bool,
    },
    /// The browser brought a sound request, and was sent back to the client.
    UserAnswered {
        accepted: bool,
    },
    Granted {
        grant: Grant,
    },
    /// A sound refresh was refused, as a quirk says.
    RefreshRefused,
    /// A token was let through for the first time.
    Admitted,
    /// `problem` is in proof's own words, and goes on from "the agent".
    Breached {
        duty: Duty,
        problem: String,
    },
}

display_as_serialized!(Duty, Grant);
