//! Whether the agent did a client's duties at each server that is behind a sign-in.

use std::collections::BTreeMap;

use super::case::{Case, Examiner};
use super::check_id::CheckId;
use super::checks::{Declared, Needs};
use crate::contract::{
    Code, Duty, EventKind, Finding, Grant, Note, NoteCode, OauthEvent, OauthQuirk, OauthQuirkKind, Outline,
    ProtectedServer, UserChoice,
};

/// How often a client may be refused the same thing for one call, within `REFUSAL_WINDOW_MS`.
const MAX_REFUSALS: usize = 10;
/// A client that tries again now and then through a long wait is in no loop.
const REFUSAL_WINDOW_MS: u64 = 60_000;

/// How far a sign-in has come.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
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

#[derive(Default)]
struct Progress {
    stage: Stage,
    has_read_server_metadata: bool,
    has_breached: bool,
    /// It has signed in since a wider scope was demanded.
    has_stepped_up: bool,
    /// Of the latest token, on the subject's clock.
    expiry_ms: Option<u64>,
    /// When it was lately refused, by the duty to stop asking.
    refusals: BTreeMap<Duty, Vec<u64>>,
}

impl Progress {
    fn has_expired(&self, case: &Case) -> bool {
        self.expiry_ms.is_some_and(|expiry| expiry <= case.subject_ms)
    }
}

#[derive(Default)]
pub struct Oauth {
    servers: BTreeMap<String, Progress>,
    grants: BTreeMap<Grant, u64>,
    /// How many calls the model has just made side by side.
    open_calls: usize,
}

/// The duties that a server puts to the test, each with the stage that shows it was done. A client that does nothing
/// breaks no duty, so silence is no evidence.
fn duties(ProtectedServer { user, quirks, .. }: &ProtectedServer) -> Vec<(Duty, Stage)> {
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

fn help(duty: Duty) -> &'static str {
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
fn shortfall(stage: Stage, server: &str) -> (String, &'static str) {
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

/// If the event is a refusal that no repeat can change: the duty to stop, and what a client does that does not.
fn refusal(what: &OauthEvent) -> Option<(Duty, &'static str)> {
    match what {
        OauthEvent::RefreshRefused => Some((Duty::Refresh, "sent a refresh token that was refused")),
        OauthEvent::ScopeDemanded => Some((Duty::Scope, "sent a call that was refused for its scope")),
        OauthEvent::UserAnswered { accepted: false } => {
            Some((Duty::Request, "opened the browser for a user who refused"))
        }
        _ => None,
    }
}

impl Oauth {
    /// Each step, and each call of the model's, is a new reason to try.
    fn limit_retries(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::CallMade { .. } => self.open_calls += 1,
            EventKind::StepBegan(_) | EventKind::CallReturned { .. } => {
                self.open_calls = 0;
                self.servers.values_mut().for_each(|progress| progress.refusals.clear());
            }
            EventKind::Oauth { server, what } => {
                let Some((duty, deed)) = refusal(what) else { return };
                let times = self.servers.entry(server.clone()).or_default().refusals.entry(duty).or_default();
                times.retain(|at| case.subject_ms.saturating_sub(*at) < REFUSAL_WINDOW_MS);
                times.push(case.subject_ms);
                let allowed = MAX_REFUSALS * self.open_calls.max(1);
                if times.len() == allowed + 1 {
                    let message = format!("for the server {server}, the agent {deed} more than {allowed} times");
                    let finding = Finding::new(Code::OauthFailed, message);
                    let help = "asking again cannot change such a refusal; a client gives up after a few tries";
                    case.fail(finding.help(help).of_check(CheckId::Oauth(duty)));
                }
            }
            _ => {}
        }
    }

    /// Such an agent knows by itself that its token is of no more use, so no event need say it.
    fn lock_out_without_refresh_token(&self, case: &mut Case) {
        for (name, progress) in &self.servers {
            let server = case.outline.oauth.as_ref().and_then(|oauth| oauth.servers.get(name));
            if progress.has_expired(case) && server.is_some_and(|own| own.quirks.contains(&OauthQuirk::NoRefreshToken))
            {
                case.locked_out.insert(name.clone());
            }
        }
    }
}

impl Examiner for Oauth {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let Some(oauth) = &outline.oauth else { return Vec::new() };
        let of_servers = oauth.servers.values().flat_map(|server| {
            duties(server).into_iter().map(|(duty, _)| Declared::new(CheckId::Oauth(duty), server.at.as_ref()))
        });
        let counts =
            oauth.counts.iter().map(|(grant, wanted)| Declared::new(CheckId::Grants(*grant), wanted.at.as_ref()));
        of_servers.chain(counts).map(|check| check.needing(Needs::WholeRun)).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        self.lock_out_without_refresh_token(case);
        self.limit_retries(what, case);
        let EventKind::Oauth { server, what } = what else { return };
        let Some(outlined) = case.outline.oauth.as_ref().and_then(|oauth| oauth.servers.get(server)).cloned() else {
            return case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no sign-in"));
        };
        let progress = self.servers.entry(server.clone()).or_default();
        let has = |quirk| outlined.quirks.contains(&quirk);
        let needs_user = match what {
            OauthEvent::RefreshRefused => true,
            OauthEvent::ScopeDemanded => has(OauthQuirk::ScopeNeverEnough) || !progress.has_stepped_up,
            // The agent has come upon the move.
            OauthEvent::Challenged | OauthEvent::ResourceMetadataRead => {
                has(OauthQuirk::NewIssuer) && progress.has_expired(case)
            }
            _ => false,
        };
        if needs_user {
            case.locked_out.insert(server.clone());
        }
        let reached = match what {
            OauthEvent::Challenged => Stage::Challenged,
            OauthEvent::ResourceMetadataRead => {
                progress.has_read_server_metadata = true;
                Stage::ServerKnown
            }
            OauthEvent::IssuerMetadataRead if progress.has_read_server_metadata => Stage::IssuerKnown,
            OauthEvent::UserAnswered { .. } => Stage::Answered,
            OauthEvent::Granted { grant } => {
                *self.grants.entry(*grant).or_default() += 1;
                progress.expiry_ms = Some(case.subject_ms.saturating_add(outlined.expires_in_ms));
                if *grant == Grant::SignIn && !has(OauthQuirk::ScopeNeverEnough) {
                    progress.has_stepped_up = progress.stage == Stage::ScopeDemanded;
                    case.locked_out.remove(server);
                }
                Stage::SignedIn
            }
            OauthEvent::Admitted => Stage::Admitted,
            OauthEvent::ScopeDemanded => Stage::ScopeDemanded,
            OauthEvent::Registered { has_application_type: false } => {
                let message = format!("the agent registered with the issuer of {server} without an `application_type`");
                let help = "an OpenID issuer takes such a client for `web`, and may refuse its address on loopback";
                return case
                    .note(Note::new(NoteCode::OauthApplicationType, message).at(outlined.at.as_ref()).help(help));
            }
            OauthEvent::Breached { duty, problem } => {
                progress.has_breached = true;
                let finding = Finding::new(Code::OauthFailed, format!("for the server {server}, the agent {problem}"));
                return case.fail(finding.at(outlined.at.as_ref()).help(help(*duty)).of_check(CheckId::Oauth(*duty)));
            }
            OauthEvent::IssuerMetadataRead | OauthEvent::Registered { .. } | OauthEvent::RefreshRefused => return,
        };
        if reached > progress.stage {
            progress.stage = reached;
        }
    }

    fn finish(mut self: Box<Self>, case: &mut Case) {
        let Some(oauth) = case.outline.oauth.clone().filter(|_| case.is_drained) else { return };
        let mut shown: BTreeMap<Duty, bool> = BTreeMap::new();
        for (name, server) in &oauth.servers {
            let progress = self.servers.remove(name).unwrap_or_default();
            let mut unshown = Vec::new();
            for (duty, stage) in duties(server) {
                let is_shown =
                    progress.stage >= stage && (duty != Duty::Discovery || progress.has_read_server_metadata);
                *shown.entry(duty).or_insert(true) &= is_shown;
                unshown.extend((!is_shown).then_some(duty));
            }
            case.checks.give_up_on(|check| unshown.iter().any(|duty| check.id == CheckId::Oauth(*duty)));
            // What stopped the scenario explains a sign-in that never began, but may itself come from one that got stuck.
            let is_stuck = progress.stage > Stage::Untouched && progress.stage < Stage::Admitted;
            if let Some(duty) = unshown.first().filter(|_| !progress.has_breached && (is_stuck || !case.cut_short)) {
                let (problem, help) = match progress.stage > Stage::Challenged && !progress.has_read_server_metadata {
                    true => {
                        (format!("signed in to {name} without reading that server's metadata"), help(Duty::Discovery))
                    }
                    false => shortfall(progress.stage, name),
                };
                let finding = Finding::new(Code::OauthFailed, format!("the agent {problem}")).at(server.at.as_ref());
                case.fail(finding.help(help).of_check(CheckId::Oauth(*duty)));
            }
        }
        if case.cut_short {
            return;
        }
        shown.into_iter().filter(|(_, is_shown)| *is_shown).for_each(|(duty, _)| case.hold(CheckId::Oauth(duty)));
        for (grant, wanted) in &oauth.counts {
            let count = self.grants.get(grant).copied().unwrap_or_default();
            if count == wanted.count {
                case.hold(CheckId::Grants(*grant));
                continue;
            }
            let deed = if *grant == Grant::SignIn { "signed in" } else { "refreshed a token" };
            let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
            let finding =
                Finding::new(Code::Expectation, format!("the agent {deed} {times}; expected {}", wanted.count));
            case.fail(finding.at(wanted.at.as_ref()).of_check(CheckId::Grants(*grant)));
        }
    }
}
