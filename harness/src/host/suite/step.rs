//! A scenario's steps as the suite spells them. Doc comments here are what an editor shows.

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::call::{Call, result_expect};
use super::keys;
use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::values::{self, Captures, Matchers, TextExpect};
use super::words::Repeat;
use crate::contract::{
    self, AgentSignal, BreakPoint, CommandLine, Decision, Finish, FreeForm, Matcher, Part, Span, StepKind, StepOutline,
    StreamBreak, StreamFault, Time,
};

const DEFAULT_SCREEN_WAIT: Duration = Duration::from_secs(15);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The model calls a tool.
    Call(Box<Call>),
    /// The model calls several tools in one answer.
    Parallel(Vec<Call>),
    /// The model's final answer.
    #[schemars(with = "SaySpelling")]
    Say(Say),
    /// The model's API fails, or answers late.
    Fault(Fault),
    /// Checks the request that the next answer goes to.
    Sees(Box<Sees>),
    /// The agent gets a signal while it waits for its answer.
    Signal(AgentSignal),
    /// Starts the agent again once it has ended, with the same home.
    Restart(Restart),
    /// The consent server's owner decides on a request.
    Owner(Decision),
    /// The consent server's clock moves, and with virtual time every process's.
    Clock(Clock),
    /// One line goes to a service; its next line of output is the result.
    Send(SendLine),
    /// A command runs in the sandbox and must exit 0; its output is the result.
    Run(Run),
    /// Types this on the agent's terminal, then Enter.
    Type(String),
    /// Presses keys, such as Down, Enter and Ctrl-C.
    Press(Vec<Located<String>>),
    /// Waits until the rendered screen is so.
    Screen(Screen),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    text: String,
    #[serde(default)]
    finish: Finish,
    /// For an agent that asks the model to go on after a truncated answer.
    #[serde(default)]
    repeat: Repeat,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "the deserializer takes the short form; this type only describes both to editors")]
enum SaySpelling {
    Text(String),
    Whole(Say),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    /// An HTTP status from 400 to 599, sent with the API's own error body.
    status: Located<Option<u16>>,
    /// The error's code, such as context_length_exceeded.
    code: Option<String>,
    message: Option<String>,
    /// Sent as `Retry-After`.
    retry_after: Option<Span>,
    /// The next answer breaks in this way.
    stream: Option<StreamFault>,
    /// Where it breaks. The default is half-way.
    at: Located<Option<BreakPoint>>,
    /// The answer comes this late. Alone, it delays the answers of the steps that follow.
    delay: Option<Span>,
    /// For this many requests; without it, from here on.
    times: Option<NonZeroU64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sees {
    /// The system and developer messages.
    system: Located<TextExpect>,
    /// Everything else in the conversation.
    history: Located<TextExpect>,
    /// How many images the conversation holds.
    images: Located<Option<u64>>,
    /// The value at each JSONPath in the request's body.
    json: Located<FreeForm>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Restart {
    /// The default is the agent's own.
    command: Option<Located<CommandLine>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    advance: Span,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendLine {
    service: Located<String>,
    line: String,
    #[serde(default)]
    expect: TextExpect,
    #[serde(default)]
    capture: Captures,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    command: Located<CommandLine>,
    #[serde(default)]
    expect: TextExpect,
    #[serde(default)]
    capture: Captures,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    contains: Located<Vec<String>>,
    lacks: Located<Vec<String>>,
    matches: Option<Located<String>>,
    /// How long to wait. The default is 15s.
    within: Option<Span>,
}

/// Each step for the guest, and for the judge.
pub fn lower_all(
    steps: &[Located<Step>],
    participants: &Participants,
    agent_command: &CommandLine,
) -> Result<(Vec<contract::Step>, Vec<StepOutline>), Mistake> {
    let (mut played, mut outlines) = (Vec::new(), Vec::new());
    // Both are about the agent's current run.
    let (mut is_endless, mut was_upset) = (false, false);
    for step in steps {
        let lowering = Lowering { step, participants, agent_command, was_upset };
        let (lowered, outline) = lowering.lower().map_err(|mistake| step.locate(mistake))?;
        step.require(!(is_endless && lowered.needs_request()), "never reached: an earlier step answers every request")?;
        (is_endless, was_upset) = match lowered {
            contract::Step::Restart { .. } => (false, false),
            contract::Step::Calls { rounds: None, .. }
            | contract::Step::Say { rounds: None, .. }
            | contract::Step::Fault { times: None, .. } => (true, true),
            contract::Step::Say { finish: Finish::Length | Finish::ContentFilter, .. }
            | contract::Step::Fault { .. }
            | contract::Step::Signal(_) => (is_endless, true),
            _ => (is_endless, was_upset),
        };
        played.push(lowered);
        outlines.push(outline);
    }
    Ok((played, outlines))
}

struct Lowering<'a> {
    step: &'a Located<Step>,
    participants: &'a Participants<'a>,
    agent_command: &'a CommandLine,
    /// An earlier step has given the agent a reason to fail.
    was_upset: bool,
}

type Lowered = Result<(contract::Step, StepOutline), Mistake>;

impl Lowering<'_> {
    fn lower(&self) -> Lowered {
        let (step, participants) = (self.step, self.participants);
        let (kind, lowered, matchers) = match &**step {
            Step::Call(call) => return self.calls(StepKind::Call, std::slice::from_ref(call), call.repeat.0),
            Step::Parallel(calls) => {
                step.require(!calls.is_empty(), "`parallel` is a list of calls")?;
                for Call { repeat, .. } in calls {
                    repeat.require(repeat.0 == Some(1), "`repeat` is not for a call in `parallel`")?;
                }
                return self.calls(StepKind::Parallel, calls, Some(1));
            }
            Step::Fault(fault) => {
                let lowered = self.fault(fault)?;
                let outline = self
                    .outline(if lowered.answers_model() { StepKind::Fault } else { StepKind::Delay }, Matchers::new());
                return Ok((lowered, StepOutline { rounds: fault.times.map(u64::from), ..outline }));
            }
            Step::Say(Say { text, finish, repeat: Repeat(rounds) }) => {
                let outline = StepOutline { rounds: *rounds, ..self.outline(StepKind::Say, Matchers::new()) };
                return Ok((contract::Step::Say { text: text.clone(), finish: *finish, rounds: *rounds }, outline));
            }
            Step::Sees(sees) => return self.sees(sees),
            Step::Signal(signal) => (StepKind::Signal, contract::Step::Signal(*signal), Matchers::new()),
            Step::Restart(Restart { command }) => {
                let command = command.as_ref().map_or_else(|| Ok(self.agent_command.clone()), values::command)?;
                (
                    StepKind::Restart,
                    contract::Step::Restart { command, may_have_failed: self.was_upset },
                    self.at(Matcher::Done),
                )
            }
            Step::Owner(decision) => {
                step.require(participants.has_consent(), "this step needs a server with `builtin: consent`")?;
                (StepKind::Owner, contract::Step::Owner(decision.clone()), self.at(Matcher::Done))
            }
            Step::Clock(Clock { advance }) => {
                let has_clock = participants.has_consent() || participants.time == Time::Virtual;
                step.require(has_clock, "this step needs `time: virtual`, or a server with `builtin: consent`")?;
                (StepKind::Clock, contract::Step::Clock(advance.0), Matchers::new())
            }
            Step::Send(SendLine { service, line, expect, capture }) => {
                if !participants.services.contains_key(&**service) {
                    let mistake = service.mistake(format!("no service is named `{}`", **service));
                    return Err(mistake.suggest(service, participants.services.keys()));
                }
                let (result, mut matchers) = result_expect(expect, capture)?;
                matchers.extend(self.at(Matcher::Done));
                (StepKind::Send, contract::Step::Send { service: service.get(), line: line.clone(), result }, matchers)
            }
            Step::Run(Run { command, expect, capture }) => {
                let (result, mut matchers) = result_expect(expect, capture)?;
                matchers.extend(self.at(Matcher::Done));
                (StepKind::Run, contract::Step::Run { command: values::command(command)?, result }, matchers)
            }
            Step::Type(text) => (StepKind::Type, contract::Step::Type(text.clone()), Matchers::new()),
            Step::Press(names) => {
                values::not_empty(step, names.len())?;
                let keys = names.iter().map(keys::bytes_of).collect::<Result<_, _>>()?;
                (StepKind::Press, contract::Step::Press(keys), Matchers::new())
            }
            Step::Screen(Screen { contains, lacks, matches, within }) => {
                let expect = TextExpect { contains: contains.clone(), lacks: lacks.clone(), matches: matches.clone() }
                    .lower()?;
                values::not_empty(step, expect.matchers().count())?;
                let within = within.map_or(DEFAULT_SCREEN_WAIT, |within| within.0);
                (StepKind::Screen, contract::Step::Screen { expect, within }, self.at(Matcher::Screen))
            }
        };
        let needs_terminal = "this step needs `agent.terminal: true` or `interactive: true`";
        step.require(participants.has_terminal || !lowered.is_at_terminal(), needs_terminal)?;
        Ok((lowered, self.outline(kind, matchers)))
    }

    /// A matcher that has no key of its own.
    fn at(&self, matcher: Matcher) -> Matchers {
        values::written([(matcher, self.step.location())])
    }

    fn outline(&self, kind: StepKind, checks: Matchers) -> StepOutline {
        StepOutline {
            kind,
            at: self.step.location().unwrap_or_default(),
            rounds: Some(1),
            parts: vec![Part { checks, ..Part::default() }],
        }
    }

    fn calls(&self, kind: StepKind, calls: &[Call], rounds: Option<u64>) -> Lowered {
        let (calls, parts) = calls.iter().map(|call| call.lower(self.participants)).collect::<Result<_, _>>()?;
        Ok((
            contract::Step::Calls { calls, rounds },
            StepOutline { rounds, parts, ..self.outline(kind, Matchers::new()) },
        ))
    }

    fn fault(&self, fault: &Fault) -> Result<contract::Step, Mistake> {
        let Fault { status, code, message, retry_after, stream, at, delay, times } = fault;
        at.require(at.is_none() || stream.is_some(), "`at` needs `stream`")?;
        status.require(
            status.is_none_or(|status| (400..600).contains(&status)),
            "an error's status is from 400 to 599",
        )?;
        let describes_error = code.is_some() || message.is_some() || retry_after.is_some();
        self.step.require(status.is_some() || !describes_error, "`code`, `message` and `retry_after` need `status`")?;
        let (delay, times, retry_after) =
            (delay.map(|span| span.0), times.map(u64::from), retry_after.map(|span| span.0));
        let fault = match (**status, stream, delay) {
            (Some(status), None, _) => {
                contract::Fault::Error { status, code: code.clone(), message: message.clone(), retry_after }
            }
            (None, Some(stream), _) => contract::Fault::Stream(StreamBreak { fault: *stream, at: **at }),
            (None, None, Some(delay)) => return Ok(contract::Step::Delay { delay, times }),
            _ => return Err(self.step.mistake("a fault has either `status` or `stream`, or only `delay`")),
        };
        Ok(contract::Step::Fault { fault, delay, times })
    }

    fn sees(&self, Sees { system, history, images, json }: &Sees) -> Lowered {
        let sees =
            contract::Sees { system: system.lower()?, history: history.lower()?, images: **images, json: json.get() };
        values::not_empty(system, sees.system.matchers().count())?;
        values::not_empty(history, sees.history.matchers().count())?;
        values::not_empty(json, json.0.len())?;
        json.0.keys().try_for_each(|query| values::json_path(query, json))?;
        let matchers = values::written([
            (Matcher::System, system.location()),
            (Matcher::History, history.location()),
            (Matcher::Images, images.location()),
            (Matcher::Json, json.location()),
        ]);
        values::not_empty(self.step, matchers.len())?;
        Ok((contract::Step::Sees(sees), self.outline(StepKind::Sees, matchers)))
    }
}
