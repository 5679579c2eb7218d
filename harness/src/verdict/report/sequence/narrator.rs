//! Puts each event of a scenario into words, as one line of its sequence.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use serde::Serialize;

use crate::contract::{
    ConversationId, EventKind, Grant, OauthEvent, Outline, OutsideEvent, Owner, Part, PartId, Process, RequestKind,
    ScriptFit, ServerFault, StepId, StepKind, StepOutline, TimeEvent, is_inside, shown_time,
};
use crate::verdict::report::size;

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
pub struct Line {
    text: String,
    from: Option<usize>,
    to: Option<usize>,
}

impl Line {
    pub fn goes_to_a_host(&self) -> bool {
        self.to == Some(Party::Hosts as usize)
    }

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

#[derive(Default)]
pub struct Narrator {
    outline: Outline,
    conversations: HashMap<ConversationId, String>,
    stand_ins: HashMap<IpAddr, String>,
    /// Each is told once.
    programs: HashSet<(Owner, String)>,
    /// The calls in the model's next answer.
    calls: Vec<String>,
    /// The conversations in which a step has delayed the model's next answer.
    delayed: HashSet<ConversationId>,
}

impl Narrator {
    pub fn tell(&mut self, what: EventKind) -> Option<Line> {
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
            EventKind::ModelRequest { kind, status, conversation, step, .. } if kind != RequestKind::Probe => {
                let step = conversation.zip(step).map(|(conversation, step)| StepId { conversation, step });
                Line::arrow(Model, Agent, self.answer(kind, status, step))
            }
            EventKind::ServerCalled { tool, fit } => {
                let remark = match fit {
                    ScriptFit::Call(part) => {
                        self.part(part).and_then(|part| part.server_fault).map_or("", server_fault_remark)
                    }
                    ScriptFit::Part(_) | ScriptFit::Continued | ScriptFit::Requested => "",
                    ScriptFit::BeforeBreak | ScriptFit::Broken => ", from an answer that broke off",
                    ScriptFit::OtherArguments | ScriptFit::Unscripted => ", which the script did not call",
                };
                Line::arrow(Agent, Servers, format!("{tool}{remark}"))
            }
            EventKind::ServerAnswered { part, error, .. } => {
                let asked = self.part(part).and_then(|part| part.request.as_ref().or(part.tool.as_ref()));
                let asked = asked.map(|asked| format!(" for {asked}")).unwrap_or_default();
                Line::arrow(Servers, Agent, format!("{}{asked}", if error { "an error" } else { "a result" }))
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
            EventKind::StepBegan(id @ StepId { conversation, step }) => {
                let kind = self.step(id)?.kind;
                self.delayed.extend((kind == StepKind::Delay).then_some(conversation));
                let whose = self.conversations.get(&conversation).map(|name| format!(" of {name}")).unwrap_or_default();
                Line::heading(format!("step {step}{whose}: {kind}"))
            }
            _ => return None,
        })
    }

    fn step(&self, StepId { conversation, step }: StepId) -> Option<&StepOutline> {
        let steps = match self.conversations.get(&conversation) {
            Some(name) => &self.outline.conversations.get(name)?.steps,
            None => &self.outline.steps,
        };
        steps.get(step.checked_sub(1)?)
    }

    fn part(&self, PartId { conversation, step, part }: PartId) -> Option<&Part> {
        self.step(StepId { conversation, step: step? })?.parts.get(part)
    }

    fn answer(&mut self, kind: RequestKind, status: u16, step: Option<StepId>) -> String {
        let calls = std::mem::take(&mut self.calls);
        let is_fault = step.and_then(|step| self.step(step)).is_some_and(|step| step.kind == StepKind::Fault);
        let is_delayed = step.is_some_and(|step| self.delayed.remove(&step.conversation));
        let deed = match kind {
            RequestKind::Invalid => format!("refuses the request with {status}"),
            RequestKind::Overflow => "says that its context is full".to_owned(),
            _ if status != 200 => format!("fails with {status}"),
            _ if is_fault => "begins an answer that breaks or stalls".to_owned(),
            _ if calls.is_empty() => "answers".to_owned(),
            _ => format!("calls {}", calls.join(", ")),
        };
        let deed = if is_delayed { format!("{deed}, but only after a delay") } else { deed };
        match kind {
            RequestKind::Retry => format!("{deed} (a retry)"),
            RequestKind::Unscripted | RequestKind::Reopening => format!("{deed} (beyond the script)"),
            _ => deed,
        }
    }
}

fn server_fault_remark(fault: ServerFault) -> &'static str {
    match fault {
        ServerFault::Exit => ", at which the server is made to exit",
        ServerFault::Hang => ", which the server is made not to answer",
        ServerFault::Garbage => ", which the server is made to answer with garbage",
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
