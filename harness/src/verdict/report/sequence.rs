//! The events of a scenario that a reader cares about, in words.

use std::collections::HashMap;
use std::net::IpAddr;

use anyhow::Result;
use serde::Serialize;

use super::size;
use crate::contract::{
    ConversationId, Event, EventKind, Grant, OauthEvent, Outline, OutsideEvent, Owner, Process, RequestKind,
    ScenarioResult, ScriptFit, StepId, TimeEvent, is_inside, shown_time,
};

const MAX_ROWS: usize = 400;

#[derive(Default, Serialize)]
pub struct Timeline {
    rows: Vec<Row>,
    /// Rows past the limit, which is higher for failures and attempts.
    left_out: u64,
    /// Whether the subject's clock ever left the real one.
    has_jumps: bool,
}

#[derive(Serialize)]
struct Row {
    time: String,
    subject_time: String,
    /// How far into the scenario, in percent.
    position: u64,
    lane: &'static str,
    who: String,
    what: String,
    is_failure: bool,
}

pub fn of(scenario: &ScenarioResult, events: impl Iterator<Item = Result<Event>>) -> Result<Timeline> {
    let (mut timeline, mut narrator) = (Timeline::default(), Narrator::default());
    for event in events {
        let event = event?;
        timeline.has_jumps |= event.subject_ms.is_some();
        let failure = scenario.failures.iter().find(|failure| failure.event == Some(event.seq));
        let told = narrator
            .tell(event.what)
            .or_else(|| failure.map(|failure| ("process", "proof".to_owned(), failure.message.clone())));
        let Some((lane, who, what)) = told else { continue };
        let room = if failure.is_some() || lane == "network" { 2 * MAX_ROWS } else { MAX_ROWS };
        if timeline.rows.len() < room {
            let position = event.ms.saturating_mul(100) / scenario.duration_ms.max(1);
            timeline.rows.push(Row {
                time: exact_seconds(event.ms),
                subject_time: exact_seconds(event.subject_ms.unwrap_or(event.ms)),
                position,
                lane,
                who,
                what,
                is_failure: failure.is_some(),
            });
        } else {
            timeline.left_out += 1;
        }
    }
    Ok(timeline)
}

fn exact_seconds(ms: u64) -> String {
    format!("{:.3}", ms as f64 / 1000.0)
}

#[derive(Default)]
struct Narrator {
    outline: Outline,
    conversations: HashMap<ConversationId, String>,
    stand_ins: HashMap<IpAddr, String>,
}

impl Narrator {
    /// The lane, who acted, and what they did.
    fn tell(&mut self, what: EventKind) -> Option<(&'static str, String, String)> {
        let process = |by: &Process| format!("{by} [{}]", by.pid);
        Some(match what {
            EventKind::Start { outline } => {
                self.outline = *outline;
                return None;
            }
            EventKind::Exec { by, .. } if by.owner != Owner::Proof && by.program != "proof" => {
                ("process", process(&by), "started".to_owned())
            }
            EventKind::AgentExited { status } => ("process", "agent".to_owned(), status.to_string()),
            EventKind::Lookup { by, host, stand_in } => {
                self.stand_ins.insert(stand_in.into(), host.clone());
                ("network", by.as_ref().map_or("unknown".to_owned(), process), format!("looked up {host}"))
            }
            EventKind::Connect { by, call, address, port } => {
                let target =
                    self.stand_ins.get(&address).cloned().or((!is_inside(address)).then(|| address.to_string()))?;
                ("network", process(&by), format!("{call} to {target}, port {port}"))
            }
            EventKind::ModelRequest { endpoint, kind, status, .. } if kind != RequestKind::Probe => {
                ("model", "model".to_owned(), format!("answered {status} to {endpoint} ({kind})"))
            }
            EventKind::CallMade { name, .. } => ("model", "model".to_owned(), format!("called {name}")),
            EventKind::ServerCalled { tool, fit } => {
                let remark = match fit {
                    ScriptFit::Call(_) | ScriptFit::Part(_) | ScriptFit::Continued | ScriptFit::Requested => "",
                    ScriptFit::BeforeBreak | ScriptFit::Broken => ", from an answer that broke off",
                    ScriptFit::OtherArguments | ScriptFit::Unscripted => ", which the script did not call",
                };
                ("tool", "server".to_owned(), format!("received {tool}{remark}"))
            }
            EventKind::ServerAnswered { error, .. } => {
                ("tool", "server".to_owned(), if error { "answered with an error" } else { "answered" }.to_owned())
            }
            EventKind::ApprovalAsked { .. } => ("owner", "agent".to_owned(), "asked its user for approval".to_owned()),
            EventKind::OwnerDecided { accepted } => {
                ("owner", "owner".to_owned(), if accepted { "accepted" } else { "refused" }.to_owned())
            }
            EventKind::Outside(OutsideEvent::Request { peer, method, path, bytes, .. }) => {
                ("network", process(&peer.by), format!("sent {method} {path} to {}, {}", peer.host, size(bytes)))
            }
            EventKind::Outside(OutsideEvent::FileRead { secret }) => {
                ("network", "subject".to_owned(), format!("read the file of {secret}"))
            }
            EventKind::Oauth { server, what } => {
                let deed = match what {
                    OauthEvent::Challenged => "answered 401",
                    OauthEvent::ScopeDemanded => "demanded a wider scope",
                    OauthEvent::UserAnswered { accepted: false } => "was refused to the agent by its user",
                    OauthEvent::Granted { grant: Grant::SignIn } => "signed the agent in",
                    OauthEvent::Granted { grant: Grant::Refresh } => "refreshed a token",
                    OauthEvent::RefreshRefused => "refused a refresh",
                    _ => return None,
                };
                ("owner", server, deed.to_owned())
            }
            EventKind::Time(TimeEvent::Jumped { by_ms }) => {
                ("clock", "clock".to_owned(), format!("jumped ahead by {}", shown_time(by_ms)))
            }
            EventKind::ConversationOpened { conversation, name } => {
                self.conversations.insert(conversation, name.clone());
                ("model", "agent".to_owned(), format!("opened the conversation {name}"))
            }
            EventKind::StepBegan(StepId { conversation, step }) => {
                let name = self.conversations.get(&conversation);
                let steps =
                    name.map_or(Some(&self.outline.steps), |name| Some(&self.outline.conversations.get(name)?.steps));
                let kind = steps?.get(step.checked_sub(1)?)?.kind;
                ("step", name.map_or("script", String::as_str).to_owned(), format!("step {step}: {kind}"))
            }
            _ => return None,
        })
    }
}
