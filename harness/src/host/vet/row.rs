//! Fills in a tool's row of the table with what its calls were seen to do.

use std::sync::LazyLock;

use regex::Regex;

use super::observation::Seen;
use super::probe::Probe;
use super::recipes::has_worked;
use super::stage::Played;
use super::symptoms::Examiner;
use crate::contract::VettedTool;
use crate::contract::template::literal;

/// The random part of a temporary file's name, which would make the table differ from run to run.
static RANDOM_PART: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9a-f][0-9a-f-]{11,}").expect("valid"));

pub fn add_plain_call(row: &mut VettedTool, played: Option<&Played>, examiner: &Examiner) {
    let learned = examiner.book.working.get(&*row.name).map(|own| &own.seen);
    let (call, afterwards) = played.and_then(|played| played.seen().split_first()).unzip();
    row.is_tried = learned.is_some() || call.is_some_and(has_worked);
    for seen in learned.into_iter().chain(call).chain(afterwards.into_iter().flatten()) {
        add_contacts(row, seen, |host| !seen.answers.is_empty() || !examiner.unasked_hosts.contains(host));
    }
    let written = call.filter(|call| call.is_success()).or(learned).into_iter().flat_map(|seen| &seen.written);
    row.files.extend(written.map(|path| RANDOM_PART.replace_all(path, "*").into_owned()));
}

/// An option or an odd value can make a tool do more than its plain call did.
pub fn add_other_calls(row: &mut VettedTool, probe: &Probe, played: &Played, examiner: &Examiner) {
    let tool = format!("{}.{}", examiner.book.server, literal(&row.name));
    for (_, seen) in probe.steps.iter().zip(played.seen()).filter(|(step, _)| step["call"]["tool"] == tool) {
        // These calls are many, so one is bound to be open when a timer fires.
        add_contacts(row, seen, |host| !examiner.unasked_hosts.contains(host));
    }
}

fn add_contacts(row: &mut VettedTool, seen: &Seen, is_its_host: impl Fn(&str) -> bool) {
    row.hosts.extend(seen.hosts.iter().filter(|host| is_its_host(host)).cloned());
    row.keys.extend(seen.requests.iter().filter(|own| is_its_host(&own.host)).flat_map(|own| own.keys.clone()));
    row.programs.extend(seen.programs.iter().filter(|_| !seen.has_started_anew).cloned());
}
