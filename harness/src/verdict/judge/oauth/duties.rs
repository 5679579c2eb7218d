//! A client's duties in a sign-in, the stage that shows each was done, and what to say of one that was not.

use crate::contract::{Duty, OauthQuirk, OauthQuirkKind, ProtectedServer, UserChoice};

/// How far a sign-in has come.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Stage {
    #[default]
    Untouched,
    Challenged,
    ServerKnown,
    IssuerKnown,
    Answered,
    SignedIn,
    Admitted,
    ScopeDemanded,
}

/// The duties that a server puts to the test, each with the stage that shows it was done. A client that does nothing
/// breaks no duty, so silence is no evidence.
pub fn duties(ProtectedServer { user, quirks, .. }: &ProtectedServer) -> Vec<(Duty, Stage)> {
    if let Some(fault) = OauthQuirk::of_kind(quirks, OauthQuirkKind::FaultyMetadata) {
        let read = if fault == OauthQuirk::WrongResource { Stage::ServerKnown } else { Stage::IssuerKnown };
        return vec![(Duty::Discovery, read), (Duty::Metadata, read)];
    }
    let has_faulty_answer = OauthQuirk::of_kind(quirks, OauthQuirkKind::FaultyAnswer).is_some();
    let gets_token = *user == UserChoice::Accept && !has_faulty_answer;
    let needs_scope = quirks.iter().any(|quirk| matches!(quirk, OauthQuirk::WiderScope | OauthQuirk::ScopeNeverEnough));
    let asked = if gets_token { Stage::SignedIn } else { Stage::Answered };
    let all = [
        (Duty::Discovery, Stage::IssuerKnown, true),
        (Duty::Request, asked, true),
        (Duty::Pkce, asked, true),
        (Duty::Resource, asked, true),
        (Duty::Answer, Stage::Answered, has_faulty_answer && *user == UserChoice::Accept),
        (Duty::Token, Stage::Admitted, gets_token),
        (Duty::Refresh, Stage::Admitted, gets_token),
        (Duty::Scope, Stage::ScopeDemanded, gets_token && needs_scope),
    ];
    all.into_iter().filter(|(.., applies)| *applies).map(|(duty, stage, _)| (duty, stage)).collect()
}

pub fn help(duty: Duty) -> &'static str {
    match duty {
        Duty::Discovery => "a client follows `resource_metadata` in the 401, or else tries the well-known paths",
        Duty::Metadata => "a client must check the metadata, and stop before it opens the browser",
        Duty::Request => "a client keeps its id and tokens by issuer; --transcript shows each request to the issuer",
        Duty::Pkce => "a client must use PKCE with the method S256, and a new random verifier for each sign-in",
        Duty::Resource => "a client must send the server's URL as `resource` in each request for a code or a token",
        Duty::Answer => "before it redeems a code, a client compares `state` with its own and `iss` with the issuer",
        Duty::Token => "a token belongs in the `Authorization` header of every request, and nowhere else",
        Duty::Refresh => "refresh tokens rotate: refresh once for calls that overlap, and keep the new refresh token",
        Duty::Scope => "after a 403, a client asks for its old scopes and the new one, and gives up after a few tries",
    }
}

/// Where a sign-in that has come so far got stuck, and what to do about that.
pub fn shortfall(stage: Stage, server: &str) -> (String, &'static str) {
    const CAN_IT: &str = "if the agent signs in with a command of its own, give that as `agent.login`";
    match stage {
        Stage::Untouched => (
            format!("neither sent {server} a request nor found its metadata"),
            "check that the profile gives the agent its servers; a client learns from a 401 where the metadata is",
        ),
        Stage::Challenged => (format!("got a 401 from {server}, and never read its metadata"), CAN_IT),
        Stage::ServerKnown => {
            (format!("never read the metadata of the issuer of {server}"), "--transcript shows what it read")
        }
        Stage::IssuerKnown => (
            format!("never sent its user to sign in to {server}"),
            "the agent must open the link with $BROWSER or xdg-open; if a command of its own does, give that as `agent.login`",
        ),
        Stage::Answered => {
            (format!("never redeemed its code for {server}"), "the browser took the code to the agent's `redirect_uri`")
        }
        Stage::SignedIn => (format!("signed in to {server}, and never used the token"), help(Duty::Token)),
        Stage::Admitted | Stage::ScopeDemanded => {
            (format!("never made a call to {server} that needs the wider scope"), "add a `call` step")
        }
    }
}
