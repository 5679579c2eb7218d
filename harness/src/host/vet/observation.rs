//! What a server did during each step of one scenario.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::contract::layout::TAP_SOCKET;
use crate::contract::{
    Code, Event, EventKind, Finding, Matcher, OutsideEvent, Owner, Place, STAND_INS, StepId, is_inside,
};
use crate::host::hunt::{self, Start};
use crate::protocol::mcp::{self, ToolResult};

/// By these a response is the answer to a call, a read or a prompt, and not a list.
const ANSWER_KEYS: [&str; 5] = ["content", "structuredContent", "isError", "contents", "messages"];

/// How a server says that a call failed, when it does not set `isError`.
pub static FAILURE_IN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)^\W*(error|failed|invalid|unknown|no such|cannot|could not|access denied)|^.{0,60}(not found|does not exist)"#).expect("valid")
});

pub struct Observation {
    /// By number. Number 0 is the time outside any step, in which the server starts and ends.
    pub steps: Vec<Seen>,
    /// The budget or the user ended it.
    pub is_cut_off: bool,
}

/// What the server did during one step.
#[derive(Clone, Default)]
pub struct Seen {
    /// The `seq` of its first event.
    pub first_event: u64,
    pub has_ended: bool,
    /// Whether each answer was an error.
    pub answers: Vec<bool>,
    /// The result in the last answer.
    pub result: ToolResult,
    /// The client gave up waiting, or lost its connection.
    pub is_unanswered: bool,
    /// The scenario ran out of real time here.
    pub is_timed_out: bool,
    pub limit: Option<String>,
    pub breakdowns: Vec<String>,
    pub irregularities: Vec<String>,
    /// The ways out that it took and proof cannot follow, each as a sentence.
    pub evasions: Vec<String>,
    pub unmet: BTreeSet<Matcher>,
    pub hosts: BTreeSet<String>,
    pub requests: Vec<Request>,
    pub secrets_seen: Vec<(String, Place)>,
    pub written: Vec<String>,
    pub programs: BTreeSet<String>,
    /// The server had ended, so the programs of its start are among these.
    pub has_started_anew: bool,
}

#[derive(Clone)]
pub struct Request {
    pub host: String,
    pub keys: BTreeSet<String>,
    /// Its URL and its body.
    pub text: String,
}

impl Seen {
    pub fn is_success(&self) -> bool {
        !self.answers.is_empty() && !self.answers.contains(&true)
    }

    pub fn is_error(&self) -> bool {
        self.answers.contains(&true)
    }
}

pub fn observe(events: impl Iterator<Item = Result<Event>>, start: &Start) -> Result<Observation> {
    let content = &start.content;
    let (mut steps, mut is_cut_off) = (vec![Seen::default()], false);
    let (mut stand_ins, mut open_step, mut open_calls) = (HashMap::<IpAddr, String>::new(), 0, 0_usize);
    for event in events {
        let Event { seq, what, .. } = event?;
        is_cut_off |= hunt::cuts_off(&what);
        if let EventKind::StepBegan(StepId { step, .. }) = what {
            steps.resize_with(step + 1, || Seen { first_event: seq, ..Seen::default() });
            (open_step, open_calls) = (step, 0);
        }
        let seen = &mut steps[open_step];
        let is_evasion = |failure: &&Finding| failure.code == Code::NetworkUnobserved && failure.event == Some(seq);
        seen.evasions.extend(start.result.failures.iter().filter(is_evasion).map(|failure| failure.message.clone()));
        match what {
            EventKind::StepEnded(_) => {
                seen.is_unanswered |= open_calls > 0;
                seen.has_ended = true;
                open_step = 0;
            }
            EventKind::CallMade { .. } => open_calls += 1,
            EventKind::UnixConnect { path, .. } if path.ends_with(TAP_SOCKET) => seen.has_started_anew = true,
            EventKind::ServerAnswered { error, .. } => {
                seen.answers.push(error);
                open_calls = open_calls.saturating_sub(1);
            }
            EventKind::Checked { check, held: false, part: Some(_), .. } => {
                seen.is_unanswered |= check == Matcher::Done;
                seen.unmet.insert(check);
            }
            EventKind::Broke { problem, .. } | EventKind::StartFailed { problem, .. } => seen.breakdowns.push(problem),
            EventKind::ServerIrregular { problem, .. } => seen.irregularities.push(problem),
            EventKind::Lookup { host, stand_in, .. } => {
                stand_ins.insert(stand_in.into(), host.clone());
                seen.hosts.insert(host);
            }
            EventKind::Connect { address, .. } => {
                let is_stand_in = matches!(address, IpAddr::V4(own) if STAND_INS.contains(&own));
                let by_address = (!is_inside(address) && !is_stand_in).then(|| address.to_string());
                seen.hosts.extend(stand_ins.get(&address).cloned().or(by_address));
            }
            EventKind::Outside(OutsideEvent::Request { peer, carried, .. }) => {
                let entry = content
                    .to_hosts
                    .iter()
                    .find(|(before, _)| *before >= seq)
                    .map_or(&Value::Null, |(_, own)| &own["request"]);
                seen.hosts.insert(peer.host.clone());
                seen.requests.push(Request {
                    host: peer.host,
                    keys: carried.secrets,
                    text: format!("{} {}", entry["url"], entry["postData"]),
                });
            }
            EventKind::SecretSeen { secret, place, .. } => seen.secrets_seen.push((secret, place)),
            EventKind::CallWrote { paths, .. } => seen.written.extend(paths),
            // A name is cut at 15 bytes, and is the only name that a script has.
            EventKind::Exec { by, name } if matches!(by.owner, Owner::Server(_) | Owner::Service(_)) => {
                seen.programs.insert(if by.program.starts_with(&name) { by.program } else { name });
            }
            EventKind::TimedOut { budget: false, .. } => seen.is_timed_out = true,
            EventKind::LimitHit { limit, .. } => seen.limit = Some(limit),
            _ => {}
        }
    }
    for (before, message) in content.from_servers.iter().filter(|(_, message)| is_answer(message)) {
        if let Some(seen) =
            steps[1..].iter_mut().rfind(|seen| seen.first_event <= *before).filter(|seen| !seen.answers.is_empty())
        {
            seen.result = mcp::tool_result(message);
        }
    }
    Ok(Observation { steps, is_cut_off })
}

fn is_answer(message: &Value) -> bool {
    message["error"].is_object() || ANSWER_KEYS.iter().any(|key| message["result"].get(key).is_some())
}
