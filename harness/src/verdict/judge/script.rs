//! Whether every step was played and held.

use std::collections::{BTreeMap, BTreeSet};

use super::Case;
use crate::contract::{
    Answer, Code, EventKind, Finding, Matcher, Obstacle, Part, RequestKind, ScriptFit, Side, StepOutline,
};

#[derive(Default)]
pub struct Script {
    ended_steps: usize,
    /// The step that has begun and not ended, and what each of its parts has done.
    open: Option<(StepOutline, Vec<Tally>)>,
    abandoned: bool,
    /// The server tools that the agent offers now.
    offered: BTreeSet<String>,
}

#[derive(Default)]
struct Tally {
    round: Option<Round>,
    returned: u64,
    checked: BTreeMap<Matcher, u64>,
}

/// One call, from the model's answer to the agent's next request.
#[derive(Default)]
struct Round {
    asked: bool,
    approved: bool,
    received: bool,
    answered: bool,
    redirected: bool,
}

impl Script {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::StepBegan { step } => {
                let outline = case.outline.steps.get(self.ended_steps).filter(|_| *step == self.ended_steps + 1);
                self.open = outline.map(|step| (step.clone(), step.parts.iter().map(|_| Tally::default()).collect()));
                case.step = Some(*step);
            }
            EventKind::StepEnded { .. } => self.end_step(case),
            EventKind::ScriptAbandoned => self.abandoned = true,
            EventKind::TemplateFailed => {
                let message = format!("a template could not be rendered{}", case.during());
                case.stop(case.finding(Code::Expectation, message));
            }
            EventKind::ToolsOffered { tools } => {
                self.offered = tools.iter().filter_map(|tool| tool.server_tool.clone()).collect()
            }
            EventKind::ModelRequest { kind: RequestKind::Unscripted, .. } => case.fail(
                case.finding(Code::ModelUnscripted, "the agent asked the model again after the script's end")
                    .help("if the agent is right to ask, add a step such as `say`"),
            ),
            EventKind::ServerCalled { tool, fit } => self.server_called(tool, *fit, case),
            EventKind::CallMade { part, .. }
            | EventKind::CallImpossible { part, .. }
            | EventKind::ApprovalAsked { part }
            | EventKind::ApprovalGiven { part }
            | EventKind::ServerAnswered { part, .. }
            | EventKind::CallReturned { part, .. }
            | EventKind::Checked { part: Some(part), .. } => match self.part(*part) {
                Some((part, tally)) => observe_part(what, part, tally, case),
                None => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no step")),
            },
            _ => {}
        }
    }

    fn part(&mut self, index: usize) -> Option<(&Part, &mut Tally)> {
        let (step, tallies) = self.open.as_mut()?;
        step.parts.get(index).zip(tallies.get_mut(index))
    }

    fn server_called(&mut self, tool: &str, fit: ScriptFit, case: &mut Case) {
        let problem = match fit {
            ScriptFit::Continued => return,
            ScriptFit::OtherArguments => "with other arguments than the model gave",
            ScriptFit::Unscripted if self.is_redirect(tool) => {
                let message = format!("the agent ran {tool} in place of the blocked tool{}", case.during());
                return case.note(case.finding(Code::ToolRedirected, message));
            }
            ScriptFit::Unscripted => "although the script made no such call",
            ScriptFit::Part(index) => {
                match self.part(index).and_then(|(part, tally)| Some((part, tally.round.as_mut()?))) {
                    Some((part, round)) => match std::mem::replace(&mut round.received, true) {
                        _ if part.blocked => "although it must be blocked",
                        _ if part.approval.is_some() && !round.approved => "without the user's approval",
                        true => "a second time",
                        false => return,
                    },
                    None => "although the script made no such call",
                }
            }
        };
        case.fail(
            case.finding(Code::ToolUnexpectedCall, format!("the server received {tool} {problem}{}", case.during())),
        );
    }

    /// Whether an offered tool is being run in place of a blocked call, which each such call allows once.
    fn is_redirect(&mut self, tool: &str) -> bool {
        let Some((step, tallies)) = self.open.as_mut().filter(|_| self.offered.contains(tool)) else { return false };
        let blocked = step.parts.iter().zip(tallies).filter(|(part, _)| part.blocked);
        blocked
            .filter_map(|(_, tally)| tally.round.as_mut())
            .any(|round| !std::mem::replace(&mut round.redirected, true))
    }

    /// The guest says that the step is over. It counts only if the events before bear that out.
    fn end_step(&mut self, case: &mut Case) {
        let Some((step, tallies)) = self.open.take() else {
            return case.fail(Finding::new(Code::HarnessSensor, "a step ended that had not begun"));
        };
        self.ended_steps += 1;
        for (part, tally) in step.parts.iter().zip(&tallies) {
            // An agent may end, rather than go on, at a call that it refuses or at its own turn limit.
            let left_open = tally.round.as_ref().filter(|_| part.is_forbidden());
            left_open.into_iter().for_each(|round| require_question(part, round, case));
            let rounds = if part.tool.is_some() { step.rounds.unwrap_or(1) } else { 1 };
            let played = part.tool.is_none() || tally.returned + u64::from(left_open.is_some()) >= rounds;
            let checked =
                part.checks.keys().all(|check| tally.checked.get(check).is_some_and(|times| *times >= rounds));
            if !(played && checked) {
                case.fail(case.finding(
                    Code::HarnessSensor,
                    format!("step {} ended without all of its checks", self.ended_steps),
                ));
            }
        }
    }

    pub fn finish(self, case: &mut Case) {
        let Some(step) = case.outline.steps.get(self.ended_steps).cloned() else { return };
        if (case.cut_short || self.abandoned) && !case.result.failures.is_empty() {
            return;
        }
        if let Some((step, tallies)) = &self.open {
            for (part, round) in
                step.parts.iter().zip(tallies).filter_map(|(part, tally)| Some((part, tally.round.as_ref()?)))
            {
                require_question(part, round, case);
                require_call(part, round, case);
            }
        }
        let message = format!("the agent ended before step {} ({}) was done", self.ended_steps + 1, step.kind);
        case.fail(Finding::new(Code::StepNotReached, message).at(Some(&step.at)));
    }
}

fn observe_part(what: &EventKind, part: &Part, tally: &mut Tally, case: &mut Case) {
    let (tool, during) = (part.tool.as_deref().unwrap_or_default(), case.during());
    match (what, &mut tally.round) {
        (EventKind::CallMade { .. }, round) => *round = Some(Round::default()),
        (EventKind::CallImpossible { obstacle, .. }, _) => case.fail(impossible(*obstacle, tool, case)),
        (EventKind::ApprovalAsked { .. }, Some(round)) => round.asked = true,
        (EventKind::ApprovalGiven { .. }, Some(round)) => round.approved = part.approval == Some(Answer::Yes),
        (EventKind::ServerAnswered { error, .. }, Some(round)) => {
            round.answered = true;
            if *error != part.error && !part.is_forbidden() {
                let (message, help) = match error {
                    true => ("answered with an error", "if that is expected, add `expect: { error: true }`"),
                    false => ("answered without the expected error", "if that is right, remove `error: true`"),
                };
                case.fail(case.finding(Code::Expectation, format!("{tool} {message}{during}")).help(help));
            }
        }
        (EventKind::CallReturned { with_result, .. }, round @ Some(_)) => {
            let round = round.take().unwrap_or_default();
            tally.returned += 1;
            require_question(part, &round, case);
            require_call(part, &round, case);
            if round.received && !round.answered && !part.is_forbidden() {
                case.fail(
                    case.finding(Code::Expectation, format!("the agent went on before {tool} had answered{during}")),
                );
            }
            if !with_result && !part.is_forbidden() {
                case.fail(
                    case.finding(Code::Expectation, format!("the agent gave the model no result for {tool}{during}")),
                );
            }
        }
        (EventKind::Checked { check, held, side, .. }, _) => {
            *tally.checked.entry(*check).or_default() += 1;
            if !held {
                let message = format!("{}{during}", unmet(*check, *side, part.tool.as_deref()));
                case.fail(Finding::new(Code::Expectation, message).at(part.checks.get(check)));
            }
        }
        _ => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no call")),
    }
}

fn require_question(part: &Part, round: &Round, case: &mut Case) {
    if part.approval.is_some() && !round.asked {
        let message = format!(
            "the agent did not ask for approval of {}{}",
            part.tool.as_deref().unwrap_or_default(),
            case.during()
        );
        case.fail(
            case.finding(Code::ApprovalNotAsked, message).help("if it did ask, compare `question` with its output"),
        );
    }
}

fn require_call(part: &Part, round: &Round, case: &mut Case) {
    if part.is_for_server() && !part.is_forbidden() && !round.received {
        let tool = part.tool.as_deref().unwrap_or_default();
        case.fail(
            case.finding(Code::ToolNotCalled, format!("the server never received the call to {tool}{}", case.during())),
        );
    }
}

fn impossible(obstacle: Obstacle, tool: &str, case: &Case) -> Finding {
    let (message, help) = match obstacle {
        Obstacle::NotOffered => (
            format!("the agent did not offer {tool} to the model"),
            "check the tool's name, the server's `tools` filter, and that the agent waits for its servers",
        ),
        Obstacle::NotListed => (
            format!("the server never listed {tool}, so blocking it would prove nothing"),
            "check the tool's name, and that the agent starts the server",
        ),
        Obstacle::NoName => (
            format!("proof could not tell what the agent would call {tool}"),
            "offer another tool of that server to form the name from, or give the rule as `agent.tool_name`",
        ),
    };
    case.finding(Code::ToolNotOffered, message + &case.during()).help(help)
}

/// Words for a check that did not hold.
pub fn unmet(check: Matcher, side: Side, tool: Option<&str>) -> String {
    let text = match (side, tool) {
        (Side::Server, Some(tool)) => format!("the result of {tool}"),
        (Side::Model, Some(tool)) => format!("what the agent told the model about {tool}"),
        _ => "the output".to_owned(),
    };
    match check {
        Matcher::Contains => format!("{text} lacks text that it must contain"),
        Matcher::Lacks => format!("{text} contains text that it must lack"),
        Matcher::Matches => format!("{text} does not match the regex"),
        Matcher::Capture => format!("{text} does not hold the value to capture"),
        Matcher::Done => "the step's action did not succeed".to_owned(),
    }
}
