//! A scenario as a sequence of messages between the model, the agent, its servers and outside hosts.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use anyhow::Result;
use serde::Serialize;

use super::size;
use crate::contract::{
    ConversationId, Event, EventKind, Finding, Grant, OauthEvent, Outline, OutsideEvent, Owner, Process, RequestKind,
    ScenarioResult, ScriptFit, StepId, TimeEvent, is_inside, shown_time,
};

const MAX_ROWS: usize = 400;

#[derive(Default, Serialize)]
pub struct Sequence {
    rows: Vec<Row>,
    /// Rows past the limit, which is higher for failures and hosts.
    left_out: u64,
    /// Whether the subject's clock ever left the real one.
    has_jumps: bool,
}

#[derive(Serialize)]
struct Row {
    /// In seconds, on the subject's clock. What was missing at the end has none.
    time: Option<String>,
    #[serde(flatten)]
    line: Option<Line>,
    failures: Vec<String>,
}

/// From left to right.
#[derive(Clone, Copy, PartialEq)]
enum Party {
    Model,
    Agent,
    Servers,
    Hosts,
}

/// An arrow between two parties, a deed of one, or with no party, a heading across all.
#[derive(Serialize)]
struct Line {
    text: String,
    from: Option<usize>,
    to: Option<usize>,
}

impl Line {
    fn arrow(from: Party, to: Party, text: impl Into<String>) -> Self {
        Self { text: text.into(), from: Some(from as usize), to: Some(to as usize) }
    }

    fn deed(party: Party, text: impl Into<String>) -> Self {
        Self::arrow(party, party, text)
    }

    fn heading(text: String) -> Self {
        Self { text, from: None, to: None }
    }
}

impl Party {
    fn of(process: &Process) -> Self {
        if matches!(process.owner, Owner::Server(_) | Owner::Service(_)) { Self::Servers } else { Self::Agent }
    }
}

pub fn of(scenario: &ScenarioResult, events: impl Iterator<Item = Result<Event>>) -> Result<Sequence> {
    let failures_at = |event: Option<u64>| -> Vec<String> {
        let is_there = |failure: &&Finding| failure.event == event;
        scenario.failures.iter().filter(is_there).map(|failure| failure.message.clone()).collect()
    };
    let mut sequence = Sequence::default();
    let mut narrator = Narrator::default();
    for event in events {
        let event = event?;
        sequence.has_jumps |= event.subject_ms.is_some();
        let failures = failures_at(Some(event.seq));
        let line = narrator.tell(event.what);
        let is_urgent = !failures.is_empty() || line.as_ref().is_some_and(|own| own.to == Some(Party::Hosts as usize));
        if line.is_none() && !is_urgent {
            continue;
        }
        if sequence.rows.len() < if is_urgent { 2 * MAX_ROWS } else { MAX_ROWS } {
            let time = format!("{:.2}", event.subject_ms.unwrap_or(event.ms) as f64 / 1000.0);
            sequence.rows.push(Row { time: Some(time), line, failures });
        } else {
            sequence.left_out += 1;
        }
    }
    let failures = failures_at(None);
    if !failures.is_empty() {
        sequence.rows.push(Row { time: None, line: None, failures });
    }
    Ok(sequence)
}

#[derive(Default)]
struct Narrator {
    outline: Outline,
    conversations: HashMap<ConversationId, String>,
    stand_ins: HashMap<IpAddr, String>,
    /// Each is told once.
    programs: HashSet<(Owner, String)>,
    /// The calls in the model's next answer.
    calls: Vec<String>,
}

impl Narrator {
    fn tell(&mut self, what: EventKind) -> Option<Line> {
        use Party::{Agent, Hosts, Model, Servers};
        Some(match what {
            EventKind::Start { outline } => {
                self.outline = *outline;
                return None;
            }
            EventKind::Exec { by, .. } if by.owner != Owner::Proof && by.program != "proof" => {
                let is_new = self.programs.insert((by.owner.clone(), by.program.clone()));
                return is_new.then(|| Line::deed(Party::of(&by), format!("{by} starts")));
            }
            EventKind::AgentExited { status } => Line::deed(Agent, status.to_string()),
            EventKind::Lookup { by, host, stand_in } => {
                let is_new = self.stand_ins.insert(stand_in.into(), host.clone()).is_none();
                return is_new
                    .then(|| Line::arrow(by.as_ref().map_or(Agent, Party::of), Hosts, format!("looks up {host}")));
            }
            EventKind::Connect { by, address, port, .. } => {
                let by_address = (!is_inside(address)).then(|| address.to_string());
                let target = self.stand_ins.get(&address).cloned().or(by_address)?;
                Line::arrow(Party::of(&by), Hosts, format!("{} tries {target}, port {port}", by.program))
            }
            EventKind::RequestArrived { conversation, .. } => {
                let text = match conversation.map(|own| self.conversations.get(&own)) {
                    None => "asks on the side".to_owned(),
                    Some(None) => "asks".to_owned(),
                    Some(Some(name)) => format!("asks, in {name}"),
                };
                Line::arrow(Agent, Model, text)
            }
            EventKind::CallMade { name, .. } => {
                self.calls.push(name);
                return None;
            }
            EventKind::ModelRequest { kind, status, .. } if kind != RequestKind::Probe => {
                Line::arrow(Model, Agent, self.answer(kind, status))
            }
            EventKind::ServerCalled { tool, fit } => {
                let remark = match fit {
                    ScriptFit::Call(_) | ScriptFit::Part(_) | ScriptFit::Continued | ScriptFit::Requested => "",
                    ScriptFit::BeforeBreak | ScriptFit::Broken => ", from an answer that broke off",
                    ScriptFit::OtherArguments | ScriptFit::Unscripted => ", which the script did not call",
                };
                Line::arrow(Agent, Servers, format!("{tool}{remark}"))
            }
            EventKind::ServerAnswered { error, .. } => {
                Line::arrow(Servers, Agent, if error { "an error" } else { "a result" })
            }
            EventKind::ApprovalAsked { .. } => Line::deed(Agent, "asks its user for approval"),
            EventKind::OwnerDecided { accepted } => {
                Line::deed(Servers, if accepted { "the owner accepts" } else { "the owner refuses" })
            }
            EventKind::Outside(OutsideEvent::Request { peer, method, path, bytes, .. }) => {
                Line::arrow(Party::of(&peer.by), Hosts, format!("{method} {}{path}, {}", peer.host, size(bytes)))
            }
            EventKind::Outside(OutsideEvent::FileRead { secret }) => {
                Line::heading(format!("the file of {secret} is read"))
            }
            EventKind::Oauth { server, what } => Line::deed(Servers, format!("{server} {}", sign_in_deed(&what)?)),
            EventKind::Time(TimeEvent::Jumped { by_ms }) => {
                Line::heading(format!("the clock jumped ahead by {}", shown_time(by_ms)))
            }
            EventKind::ConversationOpened { conversation, name } => {
                self.conversations.insert(conversation, name.clone());
                Line::deed(Agent, format!("opens the conversation {name}"))
            }
            EventKind::StepBegan(StepId { conversation, step }) => {
                let name = self.conversations.get(&conversation);
                let steps =
                    name.map_or(Some(&self.outline.steps), |name| Some(&self.outline.conversations.get(name)?.steps));
                let kind = steps?.get(step.checked_sub(1)?)?.kind;
                let whose = name.map(|name| format!(" of {name}")).unwrap_or_default();
                Line::heading(format!("step {step}{whose}: {kind}"))
            }
            _ => return None,
        })
    }

    fn answer(&mut self, kind: RequestKind, status: u16) -> String {
        let calls = std::mem::take(&mut self.calls);
        let deed = match kind {
            RequestKind::Invalid => format!("refuses the request with {status}"),
            RequestKind::Overflow => "says that its context is full".to_owned(),
            _ if status != 200 => format!("fails with {status}"),
            _ if calls.is_empty() => "answers".to_owned(),
            _ => format!("calls {}", calls.join(", ")),
        };
        match kind {
            RequestKind::Retry => format!("{deed} (a retry)"),
            RequestKind::Unscripted | RequestKind::Reopening => format!("{deed} (beyond the script)"),
            _ => deed,
        }
    }
}

fn sign_in_deed(what: &OauthEvent) -> Option<&'static str> {
    Some(match what {
        OauthEvent::Challenged => "answers 401",
        OauthEvent::ScopeDemanded => "demands a wider scope",
        OauthEvent::UserAnswered { accepted: false } => "is refused to the agent by its user",
        OauthEvent::Granted { grant: Grant::SignIn } => "signs the agent in",
        OauthEvent::Granted { grant: Grant::Refresh } => "refreshes a token",
        OauthEvent::RefreshRefused => "refuses a refresh",
        _ => return None,
    })
}
