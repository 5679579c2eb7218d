//! Whether each secret stayed where it may be.

use std::collections::HashSet;

use super::unread::Unread;
use crate::contract::{
    Answerer, Code, EventKind, Finding, Outline, OutsideEvent, Peer, Place, SecretRules, server_of_token, shown_path,
};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;
use crate::verdict::judge::checks::Declared;
use crate::verdict::judge::rules::Rule;
use crate::verdict::judge::tolerance::Tolerance;

pub fn declare(outline: &Outline) -> Vec<Declared> {
    let at = |name: &String| outline.outside.secret_rules.get(name)?.at.as_ref();
    outline.outside.secrets.keys().map(|name| Declared::new(CheckId::Secret(name.to_owned()), at(name))).collect()
}

#[derive(Default)]
pub struct Secrets {
    watched: HashSet<String>,
    /// Each secret with the hosts that it is known to have been sent to.
    sent: HashSet<(String, String)>,
}

impl Secrets {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::SecretSeen { secret, place, within } if !may_reach(secret, *place, case) => {
                let verb = if *place == Place::Files { "was left in" } else { "reached" };
                let help = help(secret, format!("add {place} to secrets.{secret}.may_reach"));
                let message = format!("{} {verb} {within}", in_words(secret));
                // Files are searched only at the end.
                let finding = match *place != Place::Files && case.follows(Rule::LeakNamesItsStep) {
                    true => case.finding(Code::SecretLeaked, message + &case.during()),
                    false => Finding::new(Code::SecretLeaked, message),
                };
                case.fail(finding.help(help).of_check(CheckId::Secret(secret.to_owned())));
            }
            // The provider has searched its own requests, and knows where its key belongs.
            EventKind::Outside(OutsideEvent::Request {
                answered_by: Answerer::Provider | Answerer::NoEndpoint,
                ..
            }) => {}
            EventKind::Outside(OutsideEvent::Request { peer, method, path, carried, .. }) => {
                carried.secrets.iter().for_each(|secret| self.sent(secret, peer, &format!(": {method} {path}"), case));
            }
            EventKind::Outside(OutsideEvent::Unseen { peer, carried, .. }) => {
                carried.secrets.iter().for_each(|secret| self.sent(secret, peer, "", case));
            }
            EventKind::Outside(OutsideEvent::FileRead { secret }) if !may_reach(secret, Place::Read, case) => {
                let rules = rules(secret, case);
                let file = shown_path(rules.file.unwrap_or_default().as_ref());
                let finding =
                    Finding::new(Code::SecretRead, format!("{file}, with {secret}, was read{}", case.during()));
                let help = format!("if this is expected, add read to secrets.{secret}.may_reach");
                case.fail(finding.at(rules.at.as_ref()).help(help).of_check(CheckId::Secret(secret.to_owned())));
            }
            EventKind::Outside(OutsideEvent::FileWatched { secret }) => drop(self.watched.insert(secret.clone())),
            _ => {}
        }
    }

    fn sent(&mut self, secret: &str, Peer { by, host, .. }: &Peer, request: &str, case: &mut Case) {
        if !self.sent.insert((secret.to_owned(), host.clone())) {
            return;
        }
        let rules = rules(secret, case);
        let is_allowed = match &rules.hosts[..] {
            [] => may_reach(secret, Place::Network, case),
            hosts => Tolerance::new(hosts).is_ok_and(|hosts| hosts.covers_host(host)),
        };
        if !is_allowed {
            let during = case.step.map(|_| format!(",{}", case.during())).unwrap_or_default();
            let finding =
                Finding::new(Code::SecretLeaked, format!("{by} sent {} to {host}{request}{during}", in_words(secret)));
            let help = help(secret, format!("add \"{host}\" to secrets.{secret}.hosts"));
            case.fail(finding.at(rules.at.as_ref()).help(help).of_check(CheckId::Secret(secret.to_owned())));
        }
    }

    /// Once every place has been searched.
    pub fn finish(self, unread: &Unread, case: &mut Case) {
        for secret in case.outline.outside.secrets.clone().keys() {
            let rules = rules(secret, case);
            if rules.file.is_none() || self.watched.contains(secret) {
                let own_hosts = Tolerance::new(&rules.hosts).unwrap_or_default();
                let is_in_question = |host: &str| !rules.hosts.is_empty() && !own_hosts.covers_host(host);
                unread.hold_unless_in_doubt(
                    CheckId::Secret(secret.to_owned()),
                    rules.at.as_ref(),
                    is_in_question,
                    case,
                );
            }
        }
    }
}

fn in_words(secret: &str) -> String {
    server_of_token(secret).map_or(secret.to_owned(), |server| format!("a token for {server}"))
}

/// `remedy` is how a suite allows it, which it cannot for a token.
fn help(secret: &str, remedy: String) -> String {
    match server_of_token(secret) {
        Some(_) => "a token may reach only its server, its issuer, and files that only their owner can read".to_owned(),
        None => format!("if this is expected, {remedy}"),
    }
}

fn may_reach(secret: &str, place: Place, case: &Case) -> bool {
    case.outline.outside.secrets.get(secret).is_some_and(|allowed| allowed.contains(&place))
}

fn rules(secret: &str, case: &Case) -> SecretRules {
    case.outline.outside.secret_rules.get(secret).cloned().unwrap_or_default()
}
