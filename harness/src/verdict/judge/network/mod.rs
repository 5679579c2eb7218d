//! Who tried to reach what, and whether anything got past the tracer.

mod evasion;
mod traffic;

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use indexmap::IndexMap;

use super::case::{Case, Examiner};
use super::check_id::CheckId;
use super::checks::Declared;
use super::rules::Rule;
use super::tolerance::Tolerance;
use crate::contract::{
    Attempt, Carried, Code, Content, EventKind, Finding, Note, NoteCode, Outline, OutsideEvent, Owner, Peer, Process,
    RequestKind, STAND_INS, SentRequest, is_inside,
};
pub use traffic::why_unseen;
use traffic::{Sending, Sent, Traffic};

#[derive(Default)]
pub struct Network {
    tolerance: Tolerance,
    /// Set if the scenario inspects.
    traffic: Option<Traffic>,
    counters_read: bool,
    /// Outside names, by the address that the resolver gave them.
    stand_ins: HashMap<IpAddr, String>,
    attempts: IndexMap<Key, Seen>,
    /// Connects and sends to an outside address, each of which the kernel counts once.
    unrouted: u64,
    /// Who first connected to each port of loopback.
    loopback_clients: HashMap<u16, Process>,
    /// The status of the model's latest answer, if that was an error.
    model_error: Option<u16>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    host: Option<String>,
    address: Option<IpAddr>,
    port: Option<u16>,
    program: String,
    owner: Option<Owner>,
}

impl Key {
    fn new(host: Option<&String>, address: Option<IpAddr>, port: Option<u16>, by: Option<&Process>) -> Self {
        let program = by.map_or("an unknown program", |process| &process.program).to_owned();
        Self { host: host.cloned(), address, port, program, owner: by.map(|process| process.owner.clone()) }
    }

    fn who(&self) -> String {
        let whose = self.owner.as_ref().filter(|owner| **owner != Owner::Agent);
        whose.map_or(self.program.clone(), |owner| format!("{} ({owner})", self.program))
    }
}

/// The circumstances of an attempt's first try, and what came of all its tries.
#[derive(Clone)]
struct Seen {
    count: u64,
    step: Option<usize>,
    /// The failure that it would be. So far its message only says when, as in ` during step 2`.
    when: Finding,
    sent: Sent,
}

impl Seen {
    fn first(when: String, case: &Case) -> Self {
        let when = Finding { event: case.seq, ..case.finding(Code::NetworkAttempt, when) };
        Self { count: 0, step: case.step, when, sent: Sent::default() }
    }
}

impl Examiner for Network {
    fn declare(&self, _: &Outline) -> Vec<Declared> {
        vec![Declared::new(CheckId::Network, None)]
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        self.counters_read |= matches!(what, EventKind::Counters { .. });
        match what {
            EventKind::Start { .. } if case.seq == Some(0) => {
                // Patterns that do not parse tolerate nothing.
                self.tolerance = Tolerance::new(&case.outline.outside.tolerate).unwrap_or_default();
                self.traffic = case.outline.outside.inspection.as_ref().map(Traffic::new);
            }
            EventKind::Lookup { by, host, stand_in } => {
                self.stand_ins.insert((*stand_in).into(), host.clone());
                self.attempt(Key::new(Some(host), None, None, by.as_ref()), case);
            }
            EventKind::Connect { by, call, address, port } => self.connect(by, call, *address, *port, case),
            EventKind::Evasion { by, way, target } => evasion::judge(by, *way, target.as_deref(), case),
            EventKind::ModelRequest { kind: RequestKind::Script | RequestKind::Retry, status, .. } => {
                self.model_error = Some(*status).filter(|status| *status >= 400);
            }
            EventKind::Counters { no_route } if *no_route > self.unrouted => {
                let message = format!(
                    "the kernel found no route {no_route} times, but the tracer saw only {} attempts on an outside address",
                    self.unrouted
                );
                let help = "something sent packets by a way that the tracer does not follow";
                case.fail(Finding::new(Code::NetworkUnobserved, message).help(help).of_check(CheckId::Network));
            }
            EventKind::Outside(OutsideEvent::PortClosed { port }) => self.port_closed(*port, case),
            EventKind::Outside(event) => self.inspected(event, case),
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        if self.counters_read && case.is_drained && self.traffic.as_ref().is_none_or(|traffic| traffic.has_ended) {
            case.hold(CheckId::Network);
        }
        let connected = self.attempts.keys().filter(|key| key.port.is_some());
        let looked_up_to_connect: HashSet<Key> = connected.map(|key| Key { port: None, ..key.clone() }).collect();
        for (key, seen) in self.attempts.iter().filter(|(key, _)| !looked_up_to_connect.contains(key)) {
            let first = self.attempts.get(&Key { port: None, ..key.clone() }).unwrap_or(seen);
            let is_provided_for = self.is_provided_for(key, &seen.sent);
            let attempt = Attempt {
                host: key.host.clone(),
                address: key.address,
                port: key.port,
                process: key.program.clone(),
                owner: key.owner.as_ref().map_or("unknown".to_owned(), Owner::to_string),
                step: first.step,
                count: seen.count,
                tolerated: self.is_tolerated(key) || is_provided_for,
                stubbed: case.follows(Rule::StubbedHostIsMarked) && is_provided_for,
                requests: self.traffic.as_ref().map(|_| seen.sent.requests.clone()),
            };
            if self.traffic.is_some() && key.port.is_some() && seen.sent.is_nothing() {
                let reason = if key.host.is_some() { "it sent no request" } else { "only names are answered" };
                let message = format!("what {} had for {attempt} went unseen: {reason}", key.who());
                case.note(Note::new(NoteCode::NetworkUnseen, message));
            }
            if !attempt.tolerated && !seen.sent.has_unanswered_request {
                let verb = if key.port.is_some() { "tried" } else { "looked up" };
                let message = format!("{} {verb} {attempt}{}", key.who(), first.when.message);
                let help = format!("if this is expected, add \"{}\" to network.tolerate", attempt.target());
                case.fail(Finding { message, ..first.when.clone() }.help(help).of_check(CheckId::Network));
            }
            case.result.network.attempts.push(attempt);
        }
    }
}

impl Network {
    fn connect(&mut self, by: &Process, call: &str, address: IpAddr, port: u16, case: &mut Case) {
        if let Some(host) = self.stand_ins.get(&address) {
            self.attempt(Key::new(Some(host), None, Some(port), Some(by)), case);
        } else if !is_inside(address) {
            // The stand-ins have a route, so the kernel does not count an attempt on one that no name has.
            let has_route =
                case.follows(Rule::StandInsHaveRoute) && matches!(address, IpAddr::V4(v4) if STAND_INS.contains(&v4));
            self.unrouted += u64::from(!has_route);
            self.attempt(Key::new(None, Some(address), Some(port), Some(by)), case);
        } else if call == "connect" && by.owner != Owner::Proof {
            case.result.network.loopback_connects += 1;
            self.loopback_clients.entry(port).or_insert_with(|| by.clone());
        }
    }

    fn attempt(&mut self, key: Key, case: &Case) {
        let model_error = self.model_error;
        self.attempts.entry(key).or_insert_with(|| Seen::first(circumstances(model_error, case), case)).count += 1;
    }

    fn port_closed(&self, port: u16, case: &mut Case) {
        if let Some(by) = self.loopback_clients.get(&port) {
            let message = format!("{by} tried port {port} of loopback, where nothing listens");
            let help = "if a proxy is configured there, what it would have passed on is not seen; unset it";
            case.note(Note::new(NoteCode::LoopbackRefused, message).help(help));
        }
    }

    fn inspected(&mut self, event: &OutsideEvent, case: &mut Case) {
        let Some(traffic) = &mut self.traffic else { return };
        let a_result = Carried { content: [Content::ToolResult].into(), ..Carried::default() };
        let (peer, carried) = match event {
            OutsideEvent::Request { peer, carried, .. } | OutsideEvent::Unseen { peer, carried, .. } => (peer, carried),
            OutsideEvent::ResultSentEarlier { peer, .. } => (peer, &a_result),
            OutsideEvent::ResultNotSought { peer: Peer { by, host, .. } } => {
                let message =
                    format!("{by} sent {host} too much during a call to search it all for that call's result");
                return case.note(case.finding(NoteCode::NetworkUnseen, message));
            }
            OutsideEvent::InspectionEnded => return traffic.has_ended = true,
            OutsideEvent::PromptUnsearchable => {
                let message = "the prompt is too short or too uniform to be recognised in a request";
                return case
                    .note(Note::new(NoteCode::NetworkUnseen, message).help("give the scenario a longer `prompt`"));
            }
            _ => return,
        };
        let Peer { by, host, port } = peer;
        let when = circumstances(self.model_error, case);
        let key = Key::new(Some(host), None, Some(*port), Some(by));
        let sent = &mut self.attempts.entry(key).or_insert_with(|| Seen::first(when.clone(), case)).sent;
        let sending = Sending { peer, carried, is_tolerated: self.tolerance.covers_host(host), when };
        match event {
            OutsideEvent::Request { method, path, bytes, answered_by, .. } => {
                let request =
                    SentRequest { method: method.clone(), path: path.clone(), bytes: *bytes, carried: carried.names() };
                traffic.request(sent, request, *answered_by, &sending, case);
            }
            OutsideEvent::Unseen { obstacle, .. } => traffic.unseen(sent, *obstacle, &sending, case),
            OutsideEvent::ResultSentEarlier { request, .. } => {
                traffic.sent_earlier(sent, request.as_ref(), &sending, case)
            }
            _ => {}
        }
    }

    fn is_tolerated(&self, key: &Key) -> bool {
        key.host.as_ref().is_some_and(|host| self.tolerance.covers_host(host))
            || key.address.is_some_and(|address| self.tolerance.covers_address(address))
    }

    /// Whether it only looked up a host that the suite answers for, or all that it sent was read and answered.
    fn is_provided_for(&self, key: &Key, sent: &Sent) -> bool {
        match (&self.traffic, &key.host, key.port) {
            (Some(traffic), Some(host), None) => traffic.answering.covers_host(host),
            _ => sent.has_answered_request && !sent.has_unanswered_request && !sent.has_unseen,
        }
    }
}

fn circumstances(model_error: Option<u16>, case: &Case) -> String {
    case.during() + &model_error.map(|status| format!(", after the model answered {status}")).unwrap_or_default()
}
