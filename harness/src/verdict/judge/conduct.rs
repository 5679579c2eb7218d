//! How the subject's processes behaved, whatever the script.

use super::case::Case;
use super::checks::{Declared, Needs};
use crate::contract::{Code, EventKind, Finding, Outline, Owner};

/// No server broke down or broke the protocol.
const SERVERS: &str = "servers";
const SERVICES: &str = "services";
/// Nothing outlived the agent.
const PROCESSES: &str = "processes";
/// The scenario ended within its time and its resources.
const LIMITS: &str = "limits";

pub fn declare(outline: &Outline) -> Vec<Declared> {
    vec![
        Declared::new(SERVERS, None),
        Declared::new(SERVICES, None),
        Declared::new(PROCESSES, None).needing(Needs::WholeRun),
        Declared::new(LIMITS, outline.locations.get("timeout")),
    ]
}

pub fn observe(what: &EventKind, case: &mut Case) {
    match what {
        EventKind::Exec { by, name } if by.owner != Owner::Proof && by.program != "proof" => {
            case.result.programs.insert(by.program.clone());
            // The kernel cuts `name` at 15 bytes.
            if !by.program.starts_with(name) {
                case.result.programs.insert(name.clone());
            }
        }
        EventKind::StartFailed { owner, problem } => {
            let finding = breakdown(owner, format!("the {owner} could not be started: {problem}"), case);
            if matches!(owner, Owner::Server(_) | Owner::Step) { case.fail(finding) } else { case.stop(finding) }
        }
        EventKind::Broke { owner, problem } => {
            let Finding { code, message, check, .. } = breakdown(owner, format!("the {owner} {problem}"), case);
            case.fail(Finding { check, ..case.finding(code, message) });
        }
        EventKind::Orphan { by } => case.fail(
            Finding::new(Code::ProcessOrphaned, format!("{by} was still running after the agent had ended"))
                .help("the agent should stop and wait for what it starts")
                .of_check(PROCESSES),
        ),
        EventKind::ServerIrregular { server, problem } => {
            case.note(case.finding(Code::ServerIrregular, format!("the server {server} {problem}")));
        }
        EventKind::OrphansSought => case.hold(PROCESSES),
        EventKind::Drained => {
            case.is_drained = true;
            [SERVERS, SERVICES, LIMITS].into_iter().for_each(|id| case.hold(id));
        }
        EventKind::TimedOut { budget, after_ms } => {
            let (clock, help) = match budget {
                true => ("the run's budget", "if the agent is only slow, raise `budget` or --jobs"),
                false => ("the scenario's timeout", "if the agent is only slow, raise `timeout`"),
            };
            let message = format!("{clock} ran out after {:.1}s{}", *after_ms as f64 / 1000.0, case.during());
            case.stop(case.finding(Code::Timeout, message).help(help).of_check(LIMITS));
        }
        EventKind::LimitHit { limit, value } => {
            let help = match limit.starts_with("limits.") {
                true => format!("if the subject needs more, raise `{limit}` in the suite"),
                false => "this limit is fixed; docs/guarantees.md lists them all".to_owned(),
            };
            case.stop(
                case.finding(Code::Limit, format!("reached the limit of {value} for {limit}{}", case.during()))
                    .help(help)
                    .of_check(LIMITS),
            );
        }
        _ => {}
    }
}

fn breakdown(owner: &Owner, message: String, case: &Case) -> Finding {
    match owner {
        Owner::Agent | Owner::Proof => Finding::new(Code::HarnessStart, message),
        Owner::Server(_) => Finding::new(Code::ServerFailed, message).of_check(SERVERS),
        Owner::Service(_) => Finding::new(Code::ServiceFailed, message).of_check(SERVICES),
        Owner::Step => {
            Finding::new(Code::Expectation, message).of_check(format!("step.{}.done", case.step.unwrap_or(0)))
        }
    }
}
