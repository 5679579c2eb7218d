//! How the subject's processes behaved, whatever the script.

use super::case::{Case, Examiner};
use super::check_id::{CheckId, ConversationName, StepCheck};
use super::checks::{Declared, Needs};
use crate::contract::{Code, EventKind, Finding, Matcher, NoteCode, Outline, Owner};

pub struct Conduct;

impl Examiner for Conduct {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        vec![
            Declared::new(CheckId::Servers, None),
            Declared::new(CheckId::Services, None),
            Declared::new(CheckId::Processes, None).needing(Needs::WholeRun),
            Declared::new(CheckId::Limits, outline.locations.get("timeout")),
        ]
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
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
            EventKind::Broke { owner: Owner::Agent, problem } => {
                let finding = case.finding(Code::AgentExit, format!("the agent's server {problem}"));
                case.stop(finding.of_check(CheckId::Services));
            }
            EventKind::Broke { owner, problem } => {
                let Finding { code, message, check, .. } = breakdown(owner, format!("the {owner} {problem}"), case);
                case.fail(Finding { check, ..case.finding(code, message) });
            }
            EventKind::Orphan { by } => case.fail(
                Finding::new(Code::ProcessOrphaned, format!("{by} was still running after the agent had ended"))
                    .help("the agent should stop and wait for what it starts")
                    .of_check(CheckId::Processes),
            ),
            EventKind::ServerIrregular { server, problem } => {
                case.note(case.finding(NoteCode::ServerIrregular, format!("the server {server} {problem}")));
            }
            EventKind::OrphansSought => case.hold(CheckId::Processes),
            EventKind::Drained => {
                case.is_drained = true;
                [CheckId::Servers, CheckId::Services, CheckId::Limits].into_iter().for_each(|id| case.hold(id));
            }
            EventKind::IdleAgentStopped => case.cut_short = true,
            EventKind::TimedOut { budget, after_ms } => {
                let (clock, help) = match budget {
                    true => ("the run's budget", "if the agent is only slow, raise `budget` or --jobs"),
                    false => ("the scenario's timeout", "if the agent is only slow, raise `timeout`"),
                };
                let message = format!("{clock} ran out after {:.1}s{}", *after_ms as f64 / 1000.0, case.during());
                case.stop(case.finding(Code::Timeout, message).help(help).of_check(CheckId::Limits));
            }
            EventKind::LimitHit { limit, value } => {
                let help = match limit.starts_with("limits.") {
                    true => format!("if the subject needs more, raise `{limit}` in the suite"),
                    false => "this limit is fixed; docs/guarantees.md lists them all".to_owned(),
                };
                case.stop(
                    case.finding(Code::Limit, format!("reached the limit of {value} for {limit}{}", case.during()))
                        .help(help)
                        .of_check(CheckId::Limits),
                );
            }
            _ => {}
        }
    }
}

fn breakdown(owner: &Owner, message: String, case: &Case) -> Finding {
    match owner {
        Owner::Agent | Owner::Proof => Finding::new(Code::HarnessStart, message),
        Owner::Server(_) => Finding::new(Code::ServerFailed, message).of_check(CheckId::Servers),
        Owner::Service(_) => Finding::new(Code::ServiceFailed, message).of_check(CheckId::Services),
        Owner::Step => {
            let check = StepCheck::Matched(Matcher::Done);
            Finding::new(Code::Expectation, message).of_check(CheckId::Step {
                conversation: ConversationName::default(),
                step: case.step.unwrap_or(0),
                place: None,
                check,
            })
        }
    }
}
