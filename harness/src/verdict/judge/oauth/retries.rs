//! Fails a client that goes on asking for what it was refused.

use std::collections::BTreeMap;

use crate::contract::{Code, Duty, EventKind, Finding, OauthEvent};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;

/// How often a client may be refused the same thing for one call, within `REFUSAL_WINDOW_MS`.
const MAX_REFUSALS: usize = 10;
/// A client that tries again now and then through a long wait is in no loop.
const REFUSAL_WINDOW_MS: u64 = 60_000;

#[derive(Default)]
pub struct Retries {
    /// The times of the latest refusals, by server and by the duty to stop asking.
    refusals: BTreeMap<(String, Duty), Vec<u64>>,
    /// How many calls the model has just made side by side.
    open_calls: usize,
}

impl Retries {
    /// Each step, and each call of the model's, is a new reason to try.
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::CallMade { .. } => self.open_calls += 1,
            EventKind::StepBegan(_) | EventKind::CallReturned { .. } => {
                self.open_calls = 0;
                self.refusals.clear();
            }
            EventKind::Oauth { server, what } => {
                let Some((duty, deed)) = refusal(what) else { return };
                let times = self.refusals.entry((server.clone(), duty)).or_default();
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
}

/// For a refusal that asking again cannot change: the duty to stop asking, and the repeated request in words.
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
