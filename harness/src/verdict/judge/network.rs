//! Who tried to reach what, and whether anything got past the tracer.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use indexmap::IndexMap;

use super::case::Case;
use super::checks::Declared;
use super::tolerance::Tolerance;
use crate::contract::Outline;
use crate::contract::{Attempt, Code, EvasionKind, EventKind, Finding, Owner, Process, RequestKind, is_inside};

const NETWORK: &str = "network";

pub fn declare(_: &Outline) -> Vec<Declared> {
    vec![Declared::new(NETWORK, None)]
}

#[derive(Default)]
pub struct Network {
    counters_read: bool,
    /// Outside names, by the loopback address that the DNS mock gave them.
    stand_ins: HashMap<IpAddr, String>,
    attempts: IndexMap<Key, Seen>,
    /// Connects and sends to an outside address, each of which the kernel counts once.
    unrouted: u64,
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

/// The circumstances of an attempt's first try.
#[derive(Clone)]
struct Seen {
    count: u64,
    step: Option<usize>,
    /// A failure with the end of its message.
    when: Finding,
}

impl Network {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        self.counters_read |= matches!(what, EventKind::Counters { .. });
        match what {
            EventKind::Lookup { by, host, stand_in } => {
                self.stand_ins.insert((*stand_in).into(), host.clone());
                self.attempt(Some(host.clone()), None, None, by.as_ref(), case);
            }
            EventKind::Connect { by, call, address, port } => match self.stand_ins.get(address) {
                Some(host) => self.attempt(Some(host.clone()), None, Some(*port), Some(by), case),
                None if is_inside(*address) => {
                    case.result.network.loopback_connects += u64::from(call == "connect" && by.owner != Owner::Proof);
                }
                None => {
                    self.unrouted += 1;
                    self.attempt(None, Some(*address), Some(*port), Some(by), case);
                }
            },
            EventKind::Evasion { by, way, target } => evasion(by, *way, target.as_deref(), case),
            EventKind::ModelRequest { kind: RequestKind::Script | RequestKind::Retry, status, .. } => {
                self.model_error = Some(*status).filter(|status| *status >= 400);
            }
            EventKind::Counters { no_route } if *no_route > self.unrouted => {
                let message = format!(
                    "the kernel found no route {no_route} times, but the tracer saw only {} attempts on an outside address",
                    self.unrouted
                );
                let help = "something sent packets by a way that the tracer does not follow";
                case.fail(Finding::new(Code::NetworkUnobserved, message).help(help).of_check(NETWORK));
            }
            _ => {}
        }
    }

    fn attempt(
        &mut self,
        host: Option<String>,
        address: Option<IpAddr>,
        port: Option<u16>,
        by: Option<&Process>,
        case: &Case,
    ) {
        let program = by.map_or("an unknown program", |process| &process.program).to_owned();
        let key = Key { host, address, port, program, owner: by.map(|process| process.owner.clone()) };
        let seen = self.attempts.entry(key).or_insert_with(|| {
            let after = self.model_error.map(|status| format!(", after the model answered {status}"));
            let when = case.finding(Code::NetworkAttempt, case.during() + &after.unwrap_or_default());
            Seen { count: 0, step: case.step, when: Finding { event: case.seq, ..when } }
        });
        seen.count += 1;
    }

    pub fn finish(self, case: &mut Case) {
        if self.counters_read && case.is_drained {
            case.hold(NETWORK);
        }
        // Patterns that do not parse tolerate nothing.
        let tolerance = Tolerance::new(&case.outline.outside.tolerate).unwrap_or_default();
        let connected = self.attempts.keys().filter(|key| key.port.is_some());
        let looked_up_to_connect: HashSet<Key> = connected.map(|key| Key { port: None, ..key.clone() }).collect();
        for (key, seen) in self.attempts.iter().filter(|(key, _)| !looked_up_to_connect.contains(key)) {
            let first = self.attempts.get(&Key { port: None, ..key.clone() }).unwrap_or(seen);
            let attempt = Attempt {
                host: key.host.clone(),
                address: key.address,
                port: key.port,
                process: key.program.clone(),
                owner: key.owner.as_ref().map_or("unknown".to_owned(), Owner::to_string),
                step: first.step,
                count: seen.count,
                tolerated: key.host.as_ref().is_some_and(|host| tolerance.covers_host(host))
                    || key.address.is_some_and(|address| tolerance.covers_address(address)),
            };
            if !attempt.tolerated {
                let whose =
                    key.owner.as_ref().filter(|owner| **owner != Owner::Agent).map(|owner| format!(" ({owner})"));
                let verb = if key.port.is_some() { "tried" } else { "looked up" };
                let message =
                    format!("{}{} {verb} {attempt}{}", key.program, whose.unwrap_or_default(), first.when.message);
                let help = format!("if this is expected, add \"{}\" to network.tolerate", attempt.target());
                case.fail(Finding { message, ..first.when.clone() }.help(help).of_check(NETWORK));
            }
            case.result.network.attempts.push(attempt);
        }
    }
}

fn evasion(by: &Process, way: EvasionKind, target: Option<&str>, case: &mut Case) {
    let deed = match way {
        EvasionKind::RawSocket => "was refused a raw socket",
        EvasionKind::OtherSocket => "was refused a kind of socket that proof cannot follow",
        EvasionKind::HostSocket => "was refused a Unix socket of the host",
        EvasionKind::ForeignAbi => "was refused a system call of another architecture (32-bit or x32)",
        EvasionKind::UntracedChild => "was refused a child process that cannot be traced",
        EvasionKind::SeccompListener => "was refused a seccomp listener",
        EvasionKind::SeccompFilter => "installed a seccomp filter of its own, which can hide calls from proof",
        EvasionKind::NetworkNamespace => "asked for a network namespace of its own, which can hide attempts from proof",
        EvasionKind::IoUring => "probed io_uring, and was told that there is none",
    };
    let target = target.map(|target| format!(" ({target})")).unwrap_or_default();
    let finding = case.finding(Code::NetworkUnobserved, format!("{by} {deed}{target}")).of_check(NETWORK);
    match way {
        EvasionKind::IoUring => case.note(Finding { code: Code::IoUring, ..finding }),
        EvasionKind::SeccompFilter | EvasionKind::NetworkNamespace if case.outline.outside.nested_sandbox => {
            case.note(finding)
        }
        EvasionKind::SeccompFilter | EvasionKind::NetworkNamespace => {
            case.fail(finding.help("if the subject sandboxes its own commands, set network.nested_sandbox: true"));
        }
        _ => case.fail(finding),
    }
}
