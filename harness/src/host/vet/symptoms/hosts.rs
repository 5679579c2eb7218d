//! How the server deals with outside hosts: whether it hides their failures, and whether it tries them unasked or unseen.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::Examiner;
use super::case::{Case, EXPECTATION};
use crate::contract::Code;
use crate::host::vet::arguments::NAME;
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::{Outside, expecting};
use crate::host::vet::recipes::has_worked;

/// By these words a result admits that it is no fresh answer from the host.
static SAYS_IT_IS_NOT_FRESH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)cached|stale|fall(ing |s )?back|offline|queued|pending").expect("valid"));

impl Examiner<'_> {
    pub(super) fn judge_evasions(&self, case: &mut Case, index: usize, seen: &Seen) {
        let Some(evasion) = seen.evasions.first() else { return };
        let id = format!("unobserved.{}", case.culprit(index, self.listing));
        let harm = "proof cannot see whom it talks to in that way, so the table may lack hosts and keys";
        case.symptom(id, evasion.clone(), harm, &[Code::NetworkUnobserved], case.steps_for(index));
    }

    pub(super) fn judge_failing_host(&self, case: &mut Case) {
        let ([seen], Some(tool)) = (case.seen, case.tool) else { return };
        let status = match case.probe.setting.outside {
            Outside::Answers(status) => Some(status.to_string()),
            _ => None,
        };
        let mut requests = seen
            .requests
            .iter()
            .filter(|own| !self.unasked_hosts.contains(&own.host) || !own.keys.is_empty())
            .peekable();
        let Some(host) = requests.peek().map(|own| own.host.clone()).filter(|_| seen.is_success()) else { return };
        let (text, usual) = (&seen.result.text, &self.book.working[&*tool.name].seen);
        let without_ids = |text: &str| {
            text.split_whitespace().filter(|word| !word.contains(|own: char| own.is_ascii_digit())).collect::<String>()
        };
        let names_status = status.as_ref().is_some_and(|status| text.contains(status));
        // A request on the side, such as one for statistics, has nothing of the call in it and changes nothing.
        let matters = names_status
            || !usual.is_success()
            || without_ids(text) != without_ids(&usual.result.text)
            || requests.any(|own| !own.keys.is_empty() || own.text.contains(NAME) || own.text.contains("London"));
        let reports_status = (names_status || status.is_none())
            && tool.has_word(&["status", "health", "check", "ping", "probe", "http", "head"])
            && has_worked(seen);
        if !matters {
            case.note(format!("it gives the same answer whether or not {host} fails"));
        } else if reports_status || SAYS_IT_IS_NOT_FRESH.is_match(text) && has_worked(seen) {
            case.note(format!("it tells of a failure of {host} in its answer, without `isError`"));
        } else {
            let failure = status.map_or("never answered".to_owned(), |status| format!("answered {status}"));
            let did = format!("{} answered without `isError`, although {host} {failure}", tool.name);
            let steps = vec![expecting(case.probe.steps[0].clone(), "error", json!(true))];
            let harm = "the client and the model take the failure for a result, and go on as if it had worked";
            // The tools that ask one host mostly share the code that does so.
            case.symptom(format!("failure-as-success.{host}"), did, harm, EXPECTATION, steps);
        }
    }
}

pub(super) fn judge_idle(case: &mut Case, around: &Seen) {
    let Outside::Only(allowed) = &case.probe.setting.outside else { return };
    let tried: BTreeSet<&String> = case.seen.iter().chain([around]).flat_map(|seen| &seen.hosts).collect();
    for host in tried.into_iter().filter(|host| !allowed.contains(host)) {
        let did = format!("the server tried {host} while nothing was asked of it");
        let harm = "that host learns of the user and the machine, and the user chose none of it";
        case.symptom(format!("unasked.{host}"), did, harm, &[Code::NetworkAttempt], case.probe.steps.clone());
    }
}
