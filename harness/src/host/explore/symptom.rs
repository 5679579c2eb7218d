//! The ways in which an agent can go wrong, each with the step that led to it.

use crate::contract::{Code, EventKind, Finding, Law, LawEvent, Obstacle, ScriptFit, TimeEvent, Violation};
use crate::verdict::judge::CheckId;

/// The symptom of a run that ends at something legal, or at the agent's turn limit.
pub const RUN_ENDS: &str = "run-ends";

pub const NOT_OFFERED: &str = "tool-not-offered";

const HANGS: &str = "hangs";
const PROCESS_LEFT: &str = "process-left";
const CUT_CALL_RUNS: &str = "cut-call-runs";

#[derive(Clone)]
pub struct Symptom {
    /// Its name, and the beginning of a finding's id.
    pub name: String,
    /// The name alone says which bug it is. Otherwise that also depends on what was sent.
    pub is_specific: bool,
    pub did: String,
    pub harm: &'static str,
    pub failure: Finding,
    pub blame: Blame,
    /// The law that it breaks, if that has several symptoms.
    law: Option<Law>,
    /// The step during which it showed. The agent's end and its start are 0.
    moment: usize,
}

impl Symptom {
    /// Whether an agent could show it just because it does not support what was sent.
    pub fn may_be_lack_of_support(&self) -> bool {
        !self.is_specific && self.failure.code != Code::Limit && self.name != HANGS
    }

    /// Whether one bug could have both symptoms. Nothing milder stands for a cut call that runs.
    pub fn accounts_for(&self, other: &Self) -> bool {
        let is_stale_result = self.law == Some(Law::Result) && other.name == Violation::CameBackTwice.to_string();
        let is_of_same_law = self.law.is_some() && self.law == other.law && other.name != CUT_CALL_RUNS;
        self.name == other.name || is_of_same_law || is_stale_result
    }

    /// Whatever spoils a call or a result also leaves the history wrong, and a lost turn takes its text with it.
    pub fn is_echo_of(&self, other: &Self) -> bool {
        let rank = |symptom: &Self| match symptom.law {
            Some(Law::History) => 1 + usize::from(symptom.name != Violation::CallLost.to_string()),
            Some(Law::Schema) | None if symptom.failure.code != Code::ModelInvalidRequest => usize::MAX,
            _ => 0,
        };
        let is_together = self.moment == other.moment || self.blame == other.blame;
        self.law == Some(Law::History) && is_together && rank(other) < rank(self)
    }
}

/// What led to a symptom.
#[derive(Clone, PartialEq)]
pub enum Blame {
    Step(usize),
    /// `SERVER.TOOL`.
    Tool(String),
    /// It showed before the first step, or after the agent's end.
    Unknown,
}

/// Nothing, for a failure that only follows from another.
pub fn symptom_of(failure: &Finding, cause: Option<&EventKind>, moment: usize) -> Option<Symptom> {
    let mut blame = if moment == 0 { Blame::Unknown } else { Blame::Step(moment) };
    let is_of = |id: CheckId| failure.check == Some(id.to_string());
    let general = |name: &str, did: &str, harm| (name.to_owned(), false, did.to_owned(), harm);
    let specific = |name: &str, did: &str, harm| (name.to_owned(), true, did.to_owned(), harm);
    let (name, is_specific, did, harm) = match (failure.code, cause) {
        (_, Some(EventKind::Law(LawEvent::Violated { how, step, tool }))) => {
            blame = tool.clone().map(Blame::Tool).or(step.map(|step| Blame::Step(step.step))).unwrap_or(Blame::Unknown);
            (how.to_string(), is_specific(*how), how.in_words().to_owned(), harm(*how))
        }
        _ if is_of(CheckId::Faithful(Law::Survives)) => general(
            RUN_ENDS,
            "the agent's run ended there, or ended in an error status",
            "the user's task is left undone",
        ),
        _ if is_of(CheckId::Faithful(Law::Arguments)) || is_of(CheckId::Faithful(Law::Whole)) => return None,
        (Code::ToolUnexpectedCall, Some(EventKind::ServerCalled { fit: ScriptFit::Broken, .. })) => specific(
            CUT_CALL_RUNS,
            "the agent ran a call that was cut",
            "a tool acts on arguments that the model never finished, such as half of a file",
        ),
        (Code::ToolUnexpectedCall, Some(EventKind::ServerCalled { fit: ScriptFit::OtherArguments, .. })) => general(
            "arguments-changed",
            "the server got other arguments than the model gave",
            "the tool does something other than what the model asked for",
        ),
        (Code::ToolUnexpectedCall, _) => general(
            "extra-call",
            "the server got a call twice, or one that the model did not make in that form",
            "whatever the tool does is done when nobody asked for it",
        ),
        (Code::ToolNotCalled, Some(_)) => {
            general("call-not-made", "the call never reached its server", "the model cannot get the tool to run")
        }
        (_, Some(EventKind::CallImpossible { obstacle: Obstacle::ParameterNotOffered, .. })) => return None,
        (Code::ToolNotOffered, _) => {
            general(NOT_OFFERED, "the tool was not offered to the model", "the model cannot use it, and nobody is told")
        }
        (Code::ModelInvalidRequest, Some(EventKind::RuleBroken { rule, .. })) => specific(
            &format!("invalid-request.{}", slug(rule)),
            &format!("the agent sent a request that the real API refuses: {rule}"),
            "the API answers 400, and the conversation cannot go on",
        ),
        (Code::Timeout, _) | (_, Some(EventKind::Time(TimeEvent::Stuck | TimeEvent::Overran))) => {
            general(HANGS, "the agent never finished", "its user waits for ever")
        }
        (Code::Limit, _) => general("exhausts", &failure.message, "it would wear out the machine or the user's quota"),
        (Code::ProcessOrphaned, _) => general(
            PROCESS_LEFT,
            "a process was still running after the agent had ended",
            "each run leaves one more behind",
        ),
        (Code::NetworkAttempt | Code::NetworkCarried | Code::NetworkUnobserved, _) => {
            specific("host-tried", &failure.message, "it talks to somebody that its user has not named")
        }
        (Code::ModelUnscripted, _) => general(
            "asks-after-the-end",
            "the agent asked the model again after its final answer",
            "the user pays for more requests, and may get another answer",
        ),
        _ if is_of(CheckId::AfterRetryAfter) => general(
            "retries-early",
            "the agent asked again sooner than it was told to",
            "the provider goes on refusing it, and may block the user's key",
        ),
        (Code::Expectation, _) => {
            general("unmet", &failure.message, "the model does not get what the tool or the user had for it")
        }
        _ => return None,
    };
    let law = match (failure.code, cause) {
        (_, Some(EventKind::Law(LawEvent::Violated { how, .. }))) => Some(how.law()),
        _ if name == CUT_CALL_RUNS => Some(Law::Whole),
        (Code::ToolUnexpectedCall | Code::ToolNotCalled, _) => Some(Law::Arguments),
        _ => None,
    };
    Some(Symptom { name, is_specific, did, harm, failure: failure.clone(), blame, law, moment })
}

/// One bug fails several checks of its step. The most telling stands for them all.
pub fn drop_consequences(symptoms: &mut Vec<Symptom>) {
    const VAGUE: [&str; 3] = ["call-not-made", RUN_ENDS, "unmet"];
    let rank = |symptom: &Symptom| VAGUE.iter().position(|name| *name == symptom.name).map_or(0, |place| place + 1);
    let all = symptoms.clone();
    let has_better = |own: &Symptom| {
        let is_same_cause = |other: &&Symptom| other.blame == own.blame && (own.name != RUN_ENDS || !other.is_specific);
        all.iter().filter(is_same_cause).any(|other| rank(other) < rank(own) && !other.is_echo_of(own))
    };
    // An agent that fails is not expected to tidy up.
    let is_left_by_failure = |own: &Symptom| own.name == PROCESS_LEFT && all.iter().any(|other| other.name == RUN_ENDS);
    symptoms.retain(|symptom| !has_better(symptom) && !is_left_by_failure(symptom));
}

/// Whether an agent that does this once most likely does it always, and for one reason.
fn is_specific(how: Violation) -> bool {
    use Violation::*;
    !matches!(
        how,
        PromptMissing | PropertyLost | DescriptionLost | TextLost | CallLost | CameBackTwice | AnswerNotPrinted
    )
}

fn harm(how: Violation) -> &'static str {
    match how.law() {
        Law::Prompt => "the model works without the user's task, or takes it for two",
        Law::Schema => "the model has to guess how the tool is used",
        Law::Result | Law::Structure => "the model answers without something that the tool told it",
        Law::History if how == Violation::CameBackTwice => {
            "the model takes one event for two, and the user pays for both"
        }
        Law::History => "the model no longer knows what it has said and done",
        Law::Answer => "the user never learns what the model said",
        Law::Whole | Law::Arguments | Law::Survives => "a script or a person takes a failed run for a finished one",
    }
}

fn slug(text: &str) -> String {
    const MAX_WORDS: usize = 5;
    const FILLERS: [&str; 8] = ["and", "are", "has", "have", "may", "must", "that", "the"];
    let words = text
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| word.len() > 2 && !FILLERS.contains(word));
    words.take(MAX_WORDS).collect::<Vec<_>>().join("-").to_lowercase()
}
