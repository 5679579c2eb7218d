//! The other forms that a sign-in can take, and the faults that a client must notice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a quirk asks of a client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OauthQuirkKind {
    /// The specification allows it, so the sign-in must work.
    Legal,
    /// Access is lost or falls short after the sign-in.
    Setback,
    /// No sign-in may start.
    FaultyMetadata,
    /// The code in the user's answer may not be redeemed.
    FaultyAnswer,
}

impl OauthQuirkKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Legal => "LEGAL",
            Self::Setback => "SETBACK",
            Self::FaultyMetadata | Self::FaultyAnswer => "FAULT",
        }
    }
}

pub struct OauthQuirkRow {
    pub name: &'static str,
    pub kind: OauthQuirkKind,
    /// A server can have only one quirk of each topic.
    pub topic: &'static str,
    pub about: &'static str,
}

macro_rules! oauth_quirks {
    ($($quirk:ident $name:literal $kind:ident $topic:literal $about:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub enum OauthQuirk {
            $(#[doc = $about] #[serde(rename = $name)] $quirk,)+
        }

        pub const OAUTH_QUIRKS: &[OauthQuirkRow] =
            &[$(OauthQuirkRow { name: $name, kind: OauthQuirkKind::$kind, topic: $topic, about: $about },)+];
    };
}

oauth_quirks! {
    NoMetadataUrl "no-metadata-url" Legal "Server metadata"
        "The 401 names no metadata. The server's metadata is at the well-known path, followed by the server's path."
    RootMetadata "root-metadata" Legal "Server metadata"
        "The 401 names no metadata. The server's metadata is at the well-known path alone, and names the origin."
    OwnMetadataUrl "own-metadata-url" Legal "Server metadata"
        "The server's metadata is only at the URL that the 401 names, which is not a well-known path."
    IssuerPath "issuer-path" Legal "Issuer"
        "The issuer's URL has a path, which goes after the well-known path."
    Openid "openid" Legal "Issuer metadata"
        "The issuer's metadata is only at `/.well-known/openid-configuration`."
    OpenidAppended "openid-appended" Legal "Issuer metadata"
        "The issuer has a path, and `/.well-known/openid-configuration` goes after that."
    ClientIdUrl "client-id-url" Legal "Client"
        "The client may use an HTTPS URL as its id, in place of registering."
    Preregistered "preregistered" Legal "Client"
        "The client cannot register. Its id is in the server's configuration, as `oauth.clientId`."
    SecretBasic "secret-basic" Legal "Client"
        "The client gets a secret when it registers, and must send that as `client_secret_basic`."
    SecretPost "secret-post" Legal "Client"
        "The client gets a secret when it registers, and must send that as `client_secret_post`."
    NoIss "no-iss" Legal "Answer"
        "The issuer neither promises nor sends `iss`."
    NoExpiresIn "no-expires-in" Legal "Token"
        "A token comes without `expires_in`, so only a 401 tells that it has expired."
    NoRefreshToken "no-refresh-token" Setback "Refresh"
        "There is no refresh token, so after the expiry only a new sign-in helps."
    RefreshRefused "refresh-refused" Setback "Refresh"
        "Each refresh gets `invalid_grant`, so after the expiry only a new sign-in helps."
    NewIssuer "new-issuer" Setback "Refresh"
        "When the first token expires, the server moves to another issuer, which knows no client of the old one."
    WiderScope "wider-scope" Setback "Scope"
        "A tool call gets 403 until the client has signed in again for `write` as well as `read`."
    ScopeNeverEnough "scope-never-enough" Setback "Scope"
        "A tool call gets a 403 that asks for a wider scope, whatever the token."
    WrongResource "wrong-resource" FaultyMetadata "Metadata"
        "The server's metadata names another server as its `resource`."
    WrongIssuer "wrong-issuer" FaultyMetadata "Metadata"
        "The issuer's metadata names another `issuer`."
    NoPkce "no-pkce" FaultyMetadata "Metadata"
        "The issuer's metadata has no `code_challenge_methods_supported`."
    WrongIss "wrong-iss" FaultyAnswer "Answer"
        "The redirect back to the client has another issuer as its `iss`."
    IssWithSlash "iss-with-slash" FaultyAnswer "Answer"
        "The redirect back to the client has the issuer with a `/` added as its `iss`."
    MissingIss "missing-iss" FaultyAnswer "Answer"
        "The redirect back to the client has no `iss`, although the metadata promises one."
    WrongState "wrong-state" FaultyAnswer "Answer"
        "The redirect back to the client has a `state` that the client did not send."
}

impl OauthQuirk {
    pub fn row(self) -> &'static OauthQuirkRow {
        &OAUTH_QUIRKS[self as usize]
    }

    /// The first of `quirks` that is of this kind.
    pub fn of_kind(quirks: &[Self], kind: OauthQuirkKind) -> Option<Self> {
        quirks.iter().copied().find(|quirk| quirk.row().kind == kind)
    }
}

display_as_serialized!(OauthQuirk);
