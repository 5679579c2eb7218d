//! Whether the agent did a client's duties at each server that is behind a sign-in.

mod duties;
mod retries;

use std::collections::BTreeMap;

use super::case::{Case, Examiner};
use super::check_id::CheckId;
use super::checks::{Declared, Needs};
use crate::contract::{Code, Duty, EventKind, Finding, Grant, Note, NoteCode, OauthEvent, OauthQuirk, Outline};
use duties::{Stage, duties, help, shortfall};
use retries::Retries;

/// The agent's sign-in at one server.
#[derive(Default)]
struct SignInState {
    stage: Stage,
    has_read_server_metadata: bool,
    has_breached: bool,
    /// It has signed in since a wider scope was demanded.
    has_stepped_up: bool,
    /// Of the latest token, on the subject's clock.
    expiry_ms: Option<u64>,
}

impl SignInState {
    fn has_expired(&self, case: &Case) -> bool {
        self.expiry_ms.is_some_and(|expiry| expiry <= case.subject_ms)
    }
}

#[derive(Default)]
pub struct Oauth {
    servers: BTreeMap<String, SignInState>,
    grants: BTreeMap<Grant, u64>,
    retries: Retries,
}

impl Oauth {
    /// An agent with no refresh token loses access when its token expires, and no event says so.
    fn lock_out_without_refresh_token(&self, case: &mut Case) {
        for (name, sign_in) in &self.servers {
            let server = case.outline.oauth.as_ref().and_then(|oauth| oauth.servers.get(name));
            if sign_in.has_expired(case) && server.is_some_and(|own| own.quirks.contains(&OauthQuirk::NoRefreshToken)) {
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
        self.retries.observe(what, case);
        let EventKind::Oauth { server, what } = what else { return };
        let Some(outlined) = case.outline.oauth.as_ref().and_then(|oauth| oauth.servers.get(server)).cloned() else {
            return case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no sign-in"));
        };
        let sign_in = self.servers.entry(server.clone()).or_default();
        let has = |quirk| outlined.quirks.contains(&quirk);
        let needs_user = match what {
            OauthEvent::RefreshRefused => true,
            OauthEvent::ScopeDemanded => has(OauthQuirk::ScopeNeverEnough) || !sign_in.has_stepped_up,
            // By now the agent can tell that the server has a new issuer.
            OauthEvent::Challenged | OauthEvent::ResourceMetadataRead => {
                has(OauthQuirk::NewIssuer) && sign_in.has_expired(case)
            }
            _ => false,
        };
        if needs_user {
            case.locked_out.insert(server.clone());
        }
        let reached = match what {
            OauthEvent::Challenged => Stage::Challenged,
            OauthEvent::ResourceMetadataRead => {
                sign_in.has_read_server_metadata = true;
                Stage::ServerKnown
            }
            OauthEvent::IssuerMetadataRead if sign_in.has_read_server_metadata => Stage::IssuerKnown,
            OauthEvent::UserAnswered { .. } => Stage::Answered,
            OauthEvent::Granted { grant } => {
                *self.grants.entry(*grant).or_default() += 1;
                sign_in.expiry_ms = Some(case.subject_ms.saturating_add(outlined.expires_in_ms));
                if *grant == Grant::SignIn && !has(OauthQuirk::ScopeNeverEnough) {
                    sign_in.has_stepped_up = sign_in.stage == Stage::ScopeDemanded;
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
                sign_in.has_breached = true;
                let finding = Finding::new(Code::OauthFailed, format!("for the server {server}, the agent {problem}"));
                return case.fail(finding.at(outlined.at.as_ref()).help(help(*duty)).of_check(CheckId::Oauth(*duty)));
            }
            OauthEvent::IssuerMetadataRead | OauthEvent::Registered { .. } | OauthEvent::RefreshRefused => return,
        };
        if reached > sign_in.stage {
            sign_in.stage = reached;
        }
    }

    fn finish(mut self: Box<Self>, case: &mut Case) {
        let Some(oauth) = case.outline.oauth.clone().filter(|_| case.is_drained) else { return };
        let mut shown: BTreeMap<Duty, bool> = BTreeMap::new();
        for (name, server) in &oauth.servers {
            let sign_in = self.servers.remove(name).unwrap_or_default();
            let mut unshown = Vec::new();
            for (duty, stage) in duties(server) {
                let is_shown = sign_in.stage >= stage && (duty != Duty::Discovery || sign_in.has_read_server_metadata);
                *shown.entry(duty).or_insert(true) &= is_shown;
                unshown.extend((!is_shown).then_some(duty));
            }
            case.checks.give_up_on(|check| unshown.iter().any(|duty| check.id == CheckId::Oauth(*duty)));
            // What stopped the scenario explains a sign-in that never began, but may itself come from one that got stuck.
            let is_stuck = sign_in.stage > Stage::Untouched && sign_in.stage < Stage::Admitted;
            if let Some(duty) = unshown.first().filter(|_| !sign_in.has_breached && (is_stuck || !case.cut_short)) {
                let (problem, help) = match sign_in.stage > Stage::Challenged && !sign_in.has_read_server_metadata {
                    true => {
                        (format!("signed in to {name} without reading that server's metadata"), help(Duty::Discovery))
                    }
                    false => shortfall(sign_in.stage, name),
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
