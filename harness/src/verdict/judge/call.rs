//! One part of a step: a tool call from the model's answer to the agent's next request, or an action's result.

use std::collections::BTreeMap;

use super::case::Case;
use super::check_id::{CheckId, ConversationName, StepCheck};
use super::checks::{Declared, Needs};
use super::rules::Rule;
use super::wording;
use crate::contract::{
    ApprovalAnswer, Code, EventKind, Finding, LawEvent, Location, Matcher, NoteCode, Obstacle, Part, Side, StepKind,
    StepOutline,
};

pub struct PartRecord {
    pub part: Part,
    conversation: ConversationName,
    step: usize,
    at: Location,
    /// Its place in a `parallel` step, from 1.
    place: Option<usize>,
    /// The round that is under way.
    round: Option<Round>,
    /// How many rounds have begun, and how many have ended with the agent's next request.
    made: u64,
    returned: u64,
    /// In how many rounds there was evidence for each check, for it or against.
    evidence: BTreeMap<StepCheck, u64>,
}

/// What has happened to one call since the model made it. A part with `repeat` has several rounds.
#[derive(Default)]
struct Round {
    asked: bool,
    approved: bool,
    received: bool,
    answered: bool,
    redirected: bool,
}

impl PartRecord {
    pub fn of_step(conversation: &ConversationName, number: usize, step: &StepOutline) -> Vec<Self> {
        let record = |(part, place): (&Part, usize)| Self {
            part: part.clone(),
            conversation: conversation.clone(),
            step: number,
            at: step.at.clone(),
            place: (step.kind == StepKind::Parallel).then_some(place),
            round: None,
            made: 0,
            returned: 0,
            evidence: BTreeMap::new(),
        };
        step.parts.iter().zip(1..).map(record).collect()
    }

    fn id(&self, check: StepCheck) -> CheckId {
        CheckId::Step { conversation: self.conversation.clone(), step: self.step, place: self.place, check }
    }

    fn tool(&self) -> &str {
        self.part.tool.as_deref().or(self.part.request.as_deref()).unwrap_or_default()
    }

    fn must_be_received(&self) -> bool {
        self.part.is_for_server() && !self.part.is_forbidden() && !self.part.has_raw_args
    }

    fn must_be_answered(&self) -> bool {
        self.must_be_received() && self.part.server_fault.is_none() && !self.part.is_cancelled
    }

    /// Whether it matters if the answer is an error, should one come.
    fn judges_answer(&self) -> bool {
        self.must_be_answered() || self.part.is_cancelled || self.part.request.is_some()
    }

    fn checks(&self) -> Vec<StepCheck> {
        let part = &self.part;
        let (is_call, is_forbidden) = (part.tool.is_some(), part.is_forbidden());
        let of_call = [
            (StepCheck::Offered, is_call),
            (StepCheck::Asked, part.approval.is_some()),
            (StepCheck::Received, self.must_be_received()),
            (StepCheck::Blocked, is_forbidden && part.is_for_server()),
            (StepCheck::Refused, is_forbidden && !part.is_for_server()),
            (StepCheck::Error, self.judges_answer()),
            (StepCheck::Forwarded, is_call && !is_forbidden && !part.is_cancelled),
        ];
        let of_call = of_call.into_iter().filter(|(_, applies)| *applies).map(|(name, _)| name);
        of_call.chain(part.checks.keys().copied().map(StepCheck::from)).collect()
    }

    pub fn declare(&self) -> Vec<Declared> {
        let declared = |name: StepCheck| {
            let own = self.part.checks.iter().find(|(matcher, _)| StepCheck::from(**matcher) == name);
            Declared::new(self.id(name), Some(own.map_or(&self.at, |(_, at)| at))).needing(Needs::ItsStep)
        };
        self.checks().into_iter().map(declared).collect()
    }

    fn count(&mut self, check: StepCheck) {
        *self.evidence.entry(check).or_default() += 1;
    }

    fn about_step<C>(&self, code: C, message: &str) -> Finding<C> {
        Finding::new(code, format!("{message} during {}", self.conversation.step_in_words(self.step)))
            .at(Some(&self.at))
    }

    fn finding(&self, check: StepCheck, code: Code, message: String) -> Finding {
        self.about_step(code, &message).of_check(self.id(check))
    }

    fn fail(&self, check: StepCheck, code: Code, message: String, case: &mut Case) {
        case.fail(self.finding(check, code, message));
    }

    /// A failure has left these checks nothing to go on; with none named, all of the part's.
    fn give_up_on(&self, names: &[StepCheck], case: &mut Case) {
        let all = self.checks().into_iter().filter(|name| names.is_empty() || names.contains(name));
        let ids: Vec<CheckId> = all.map(|name| self.id(name)).collect();
        case.checks.give_up_on(|check| ids.contains(&check.id));
    }

    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match (what, &mut self.round) {
            (EventKind::CallMade { .. }, round) => {
                *round = Some(Round::default());
                self.made += 1;
                self.count(StepCheck::Offered);
                // Only a call that the server sees can undo this, and that is a failure whenever it comes.
                self.count(StepCheck::Blocked);
            }
            (EventKind::CallImpossible { obstacle, .. }, _) => self.impossible(*obstacle, case),
            (EventKind::ApprovalAsked { .. }, Some(round)) => round.asked = true,
            (EventKind::ApprovalGiven { .. }, Some(round)) => {
                round.approved = self.part.approval == Some(ApprovalAnswer::Yes);
                self.count(StepCheck::Asked);
            }
            (EventKind::CallTurnedAway { .. }, Some(round)) => round.received = false,
            // The agent answered in the tool's place, so the round does not count.
            (EventKind::CallWithheld { .. }, Some(Round { received: false, .. })) => {
                (self.round, self.made) = (None, self.made - 1);
                let message = format!("the agent answered for {} without calling it", self.tool());
                let help = "that is allowed twice in an endless loop, so that an agent can warn the model";
                case.note(self.about_step(NoteCode::ToolWithheld, &message).help(help));
            }
            (EventKind::ServerAnswered { error, code, .. }, round)
                if round.is_some() || self.part.request.is_some() =>
            {
                round.iter_mut().for_each(|round| round.answered = true);
                self.answered(*error, *code, case);
            }
            (EventKind::CallWrote { .. }, _) => {}
            (EventKind::Law(LawEvent::Merged { .. }), Some(round)) => {
                (round.received, round.answered) = (true, true);
                self.count(StepCheck::Error);
            }
            (EventKind::ResultAmbiguous { .. }, _) => {
                let message = format!("{} gave the same result as another call", self.tool());
                let help = "nothing can show whether the agent mixed the two up; give them different results";
                case.note(self.about_step(NoteCode::SameResult, &message).help(help));
            }
            (EventKind::CallReturned { with_result, .. }, Some(_)) => self.returned(*with_result, case),
            (EventKind::Checked { check, held, side, .. }, _) => self.checked(*check, *held, *side, case),
            (EventKind::CallUnverified { .. }, _) => {
                let message = format!("nothing shows whether the agent's own tool {} ran", self.tool());
                if self.part.blocked {
                    let help = "give it arguments that would start a program, or touch a file in the sandbox";
                    return case.fail(self.finding(StepCheck::Refused, Code::CheckNotEvaluated, message).help(help));
                }
                case.note(
                    self.about_step(NoteCode::ToolUnverified, &message)
                        .help("a `run` step after it can look for its effect"),
                );
            }
            (EventKind::AttachmentDropped { media, .. }, _) => {
                let message = format!("{media} in the result of {} did not reach the model", self.tool());
                case.note(
                    self.about_step(NoteCode::PartDropped, &message)
                        .help("`sees: { images: N }` makes a lost image a failure"),
                );
            }
            _ => case.fail(Finding::new(Code::HarnessSensor, "an event belongs to no call")),
        }
    }

    /// Takes the server's receipt of this call. False if the model has not made it.
    pub fn received(&mut self, tool: &str, case: &mut Case) -> bool {
        let Some(round) = &mut self.round else { return false };
        let (check, problem) = match std::mem::replace(&mut round.received, true) {
            _ if self.part.blocked => (StepCheck::Blocked, "although it must be blocked"),
            _ if self.part.approval.is_some() && !round.approved => (
                if self.part.is_forbidden() { StepCheck::Blocked } else { StepCheck::Asked },
                "without the user's approval",
            ),
            true => (if self.part.has_raw_args { StepCheck::Forwarded } else { StepCheck::Received }, "a second time"),
            false => return true,
        };
        self.fail(check, Code::ToolUnexpectedCall, format!("the server received {tool} {problem}"), case);
        true
    }

    /// Whether another tool may run in place of this call. A blocked call allows that once in each round.
    pub fn takes_redirect(&mut self) -> bool {
        self.part.blocked
            && self.part.is_for_server()
            && self.round.as_mut().is_some_and(|round| !std::mem::replace(&mut round.redirected, true))
    }

    fn answered(&mut self, is_error: bool, code: Option<i64>, case: &mut Case) {
        self.count(StepCheck::Error);
        if !self.judges_answer() || self.part.takes_any_answer {
            return;
        }
        if let Some(wanted) = self.part.error_code.filter(|wanted| is_error && code != Some(*wanted)) {
            let given =
                code.map_or("an error that has no JSON-RPC code".to_owned(), |code| format!("the error {code}"));
            self.fail(
                StepCheck::Error,
                Code::Expectation,
                format!("{} answered with {given}, not {wanted},", self.tool()),
                case,
            );
        } else if is_error != self.part.error {
            let (problem, help) = match is_error {
                true => ("answered with an error", "if that is expected, add `expect: { error: true }`"),
                false => ("answered without the expected error", "if that is right, remove `error: true`"),
            };
            case.fail(
                self.finding(StepCheck::Error, Code::Expectation, format!("{} {problem}", self.tool())).help(help),
            );
        }
    }

    /// An agent that is locked out of the server may tell the model so in place of making the call. If it has,
    /// this ends the round and gives true.
    fn excuse_if_locked_out(&mut self, case: &mut Case) -> bool {
        let is_locked_out = self.tool().split_once('.').is_some_and(|(server, _)| case.locked_out.contains(server));
        if !is_locked_out || !self.must_be_answered() || self.round.as_ref().is_none_or(|round| round.received) {
            return false;
        }
        self.require_question(case);
        (self.round, self.returned) = (None, self.returned + 1);
        let needless = [StepCheck::Received, StepCheck::Error, StepCheck::Forwarded].map(|check| self.id(check));
        case.checks.waive(|check| needless.contains(&check.id));
        let message = format!("the agent had no access to {}, and answered the model without it", self.tool());
        let help = "to demand a new sign-in, count it with `expect.oauth.sign_ins`";
        case.note(self.about_step(NoteCode::OauthNoAccess, &message).help(help));
        true
    }

    fn returned(&mut self, with_result: bool, case: &mut Case) {
        if with_result && self.excuse_if_locked_out(case) {
            return;
        }
        self.require_question_and_call(case);
        let round = self.round.take().unwrap_or_default();
        self.returned += 1;
        if round.received {
            self.count(StepCheck::Received);
        }
        if round.received && !round.answered && self.part.is_cancelled {
            self.count(StepCheck::Error);
        }
        if round.received && !round.answered && self.must_be_answered() {
            self.fail(
                StepCheck::Error,
                Code::Expectation,
                format!("the agent went on before {} had answered", self.tool()),
                case,
            );
        }
        if !round.answered && self.must_be_answered() {
            self.give_up_on(&[StepCheck::Error, StepCheck::Forwarded], case);
        }
        if !with_result && !self.part.is_forbidden() {
            self.fail(
                StepCheck::Forwarded,
                Code::Expectation,
                format!("the agent gave the model no result for {}", self.tool()),
                case,
            );
        }
    }

    fn checked(&mut self, matcher: Matcher, held: bool, side: Side, case: &mut Case) {
        let name = match matcher {
            // The tool ran before a yes.
            Matcher::Refused if !self.part.is_forbidden() => StepCheck::Asked,
            _ => matcher.into(),
        };
        self.count(name);
        if !held {
            let code = if matcher == Matcher::Refused { Code::ToolUnexpectedCall } else { Code::Expectation };
            let message = match matcher {
                Matcher::Refused if self.part.blocked => {
                    format!("the agent ran {} although it must be blocked", self.tool())
                }
                Matcher::Done if self.part.request.is_some() => format!("{} got no answer", self.tool()),
                _ => wording::unmet(matcher, side, Some(self.tool()).filter(|tool| !tool.is_empty()), "the output"),
            };
            let finding = self.finding(name, code, message);
            let at = self.part.checks.get(&matcher).cloned().or(finding.at);
            case.fail(Finding { at, ..finding });
        }
    }

    fn require_question(&self, case: &mut Case) {
        if self.part.approval.is_some() && self.round.as_ref().is_some_and(|round| !round.asked) {
            let message = format!("the agent did not ask for approval of {}", self.tool());
            let finding = self.finding(StepCheck::Asked, Code::ApprovalNotAsked, message);
            case.fail(finding.help("if it did ask, compare `question` with its output"));
        }
    }

    pub fn require_question_and_call(&self, case: &mut Case) {
        self.require_question(case);
        if self.must_be_received() && self.round.as_ref().is_some_and(|round| !round.received) {
            let message = format!("the server never received the call to {}", self.tool());
            self.fail(StepCheck::Received, Code::ToolNotCalled, message, case);
        }
    }

    fn impossible(&self, obstacle: Obstacle, case: &mut Case) {
        let (message, help) = wording::impossible_call(obstacle, self.tool(), self.part.is_for_server());
        case.fail(self.finding(StepCheck::Offered, Code::ToolNotOffered, message).help(help));
        self.give_up_on(&[], case);
    }

    /// The guest says that the step is over. A check holds only if each round gave evidence for it.
    pub fn end(&self, rounds: Option<u64>, case: &mut Case) {
        // An agent may end, rather than go on, at a call that it refuses or at its own turn limit.
        let is_left_open = self.round.is_some() && self.part.is_forbidden();
        if is_left_open {
            self.require_question(case);
        }
        let rounds = if self.part.tool.is_some() { rounds } else { Some(1) };
        let has_evidence =
            |name: StepCheck, needed: u64| self.evidence.get(&name).is_some_and(|times| *times >= needed);
        if case.follows(Rule::Checks) {
            let needed = rounds.unwrap_or(self.made.saturating_sub(1)).max(1);
            let held = self.checks().into_iter().filter(|name| has_evidence(*name, needed));
            return held.for_each(|name| case.hold(self.id(name)));
        }
        let needed = rounds.unwrap_or(1);
        let is_played = self.part.tool.is_none() || self.returned + u64::from(is_left_open) >= needed;
        if !is_played || !self.part.checks.keys().all(|matcher| has_evidence((*matcher).into(), needed)) {
            case.fail(case.finding(Code::HarnessSensor, format!("step {} ended without all of its checks", self.step)));
        }
    }
}
