//! Checks a list of steps, and makes of each what the guest plays and what the judge expects.

use std::time::Duration;

use super::call::Call;
use super::call_expect::result_expect;
use super::keys;
use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::step::{Action, Clock, Fault, Restart, Run, Say, Screen, Sees, SendLine, Step};
use super::values::{self, Matchers, TextExpect};
use crate::contract::{
    self, CommandLine, Excuse, Finish, Matcher, Part, Rounds, Said, Saying, StepKind, StepOutline, StreamBreak, Time,
};

const DEFAULT_SCREEN_WAIT: Duration = Duration::from_secs(15);

pub fn lower_all(
    steps: &[Located<Step>],
    participants: &Participants,
    agent_command: &CommandLine,
) -> Result<(Vec<contract::Step>, Vec<StepOutline>), Mistake> {
    let (mut played, mut outlines) = (Vec::new(), Vec::new());
    // A `restart` resets both.
    let (mut is_endless, mut excuse) = (false, Excuse::None);
    for step in steps {
        let lowering = Lowering { step, participants, agent_command, excuse };
        let (action, outline) = lowering.lower().map_err(|mistake| step.locate(mistake))?;
        let kind = outline.kind;
        step.require(!(is_endless && kind.needs_request()), "never reached: an earlier step answers every request")?;
        let has_answer = kind.answers_model() && kind != StepKind::Signal;
        step.require(
            step.quirks.is_empty() || has_answer,
            "`quirks` stands only beside a step that answers the model",
        )?;
        let needs_terminal = "this step needs `agent.terminal: true` or `interactive: true`";
        step.require(participants.has_terminal || !kind.is_at_terminal(), needs_terminal)?;
        is_endless = kind != StepKind::Restart && (is_endless || kind.answers_model() && outline.rounds.is_none());
        excuse = match &action {
            contract::Action::Signal(_) => Excuse::Signal,
            contract::Action::Restart { .. } => Excuse::None,
            _ if excuse == Excuse::Signal => excuse,
            contract::Action::Say { saying: Saying { finish: Finish::Stop, .. }, .. } if !is_endless => Excuse::None,
            contract::Action::Say { .. } | contract::Action::Fault { .. } => Excuse::Fault,
            _ if is_endless || outline.may_give_up => Excuse::Fault,
            _ => excuse,
        };
        played.push(contract::Step { kind, action, quirks: step.quirks.clone() });
        outlines.push(outline);
    }
    Ok((played, outlines))
}

struct Lowering<'a> {
    step: &'a Located<Step>,
    participants: &'a Participants<'a>,
    agent_command: &'a CommandLine,
    /// The reason that earlier steps have given the agent to fail.
    excuse: Excuse,
}

type Lowered = Result<(contract::Action, StepOutline), Mistake>;

impl Lowering<'_> {
    #[deny(clippy::wildcard_enum_match_arm)]
    fn lower(&self) -> Lowered {
        let (step, participants) = (self.step, self.participants);
        let (kind, lowered, matchers) = match &step.action {
            Action::Call(call) => return self.calls(StepKind::Call, std::slice::from_ref(call), call.repeat.0),
            Action::Parallel(calls) => {
                step.require(!calls.is_empty(), "`parallel` is a list of calls")?;
                for (place, Call { repeat, text, reasoning, .. }) in calls.iter().enumerate() {
                    repeat.require(repeat.0 == Rounds::ONCE, "`repeat` is not for a call in `parallel`")?;
                    for said in [text, reasoning] {
                        said.require(place == 0 || said.is_none(), "in `parallel`, only the first call has this key")?;
                    }
                }
                return self.calls(StepKind::Parallel, calls, Rounds::ONCE);
            }
            Action::Fault(fault) => return self.fault(fault),
            Action::Request(request) => {
                participants.require_direct(step, "request")?;
                let (request, mut part) = request.lower(participants)?;
                part.checks.extend(self.matcher_at_step(Matcher::Done));
                let outline = StepOutline { parts: vec![part], ..self.outline(StepKind::Request, Matchers::new()) };
                return Ok((contract::Action::Request(Box::new(request)), outline));
            }
            Action::Idle(span) => (StepKind::Idle, contract::Action::Idle(span.0), Matchers::new()),
            Action::Say(say) => return self.say(say),
            Action::Sees(sees) => return self.sees(sees),
            Action::Signal(signal) => (StepKind::Signal, contract::Action::Signal(*signal), Matchers::new()),
            Action::Restart(restart) => {
                let command = self.restart_command(restart)?;
                let excuse =
                    if restart.may_give_up && self.excuse == Excuse::None { Excuse::Fault } else { self.excuse };
                (StepKind::Restart, contract::Action::Restart { command, excuse }, self.matcher_at_step(Matcher::Done))
            }
            Action::Owner(decision) => {
                step.require(participants.has_consent(), "this step needs a server with `builtin: consent`")?;
                (StepKind::Owner, contract::Action::Owner(decision.clone()), self.matcher_at_step(Matcher::Done))
            }
            Action::Clock(Clock { advance }) => {
                let has_clock = participants.has_consent() || participants.time == Time::Virtual;
                step.require(has_clock, "this step needs `time: virtual`, or a server with `builtin: consent`")?;
                (StepKind::Clock, contract::Action::Clock(advance.0), Matchers::new())
            }
            Action::Send(SendLine { service, line, expect, capture }) => {
                if !participants.services.contains_key(&**service) {
                    let mistake = service.mistake(format!("no service is named `{}`", **service));
                    return Err(mistake.suggest(service, participants.services.keys()));
                }
                let (result, mut matchers) = result_expect(expect, capture)?;
                matchers.extend(self.matcher_at_step(Matcher::Done));
                (
                    StepKind::Send,
                    contract::Action::Send { service: service.get(), line: line.clone(), result },
                    matchers,
                )
            }
            Action::Run(Run { command, expect, capture }) => {
                let (result, mut matchers) = result_expect(expect, capture)?;
                matchers.extend(self.matcher_at_step(Matcher::Done));
                (StepKind::Run, contract::Action::Run { command: values::command(command)?, result }, matchers)
            }
            Action::Type(text) => (StepKind::Type, contract::Action::Type(text.clone()), Matchers::new()),
            Action::Press(names) => {
                values::not_empty(step, names.len())?;
                let keys = names.iter().map(keys::bytes_of).collect::<Result<_, _>>()?;
                (StepKind::Press, contract::Action::Press(keys), Matchers::new())
            }
            Action::Screen(Screen { contains, lacks, matches, within }) => {
                let expect = TextExpect { contains: contains.clone(), lacks: lacks.clone(), matches: matches.clone() }
                    .lower()?;
                values::not_empty(step, expect.matchers().count())?;
                let within = within.map_or(DEFAULT_SCREEN_WAIT, |within| within.0);
                (StepKind::Screen, contract::Action::Screen { expect, within }, self.matcher_at_step(Matcher::Screen))
            }
        };
        Ok((lowered, self.outline(kind, matchers)))
    }

    fn restart_command(&self, Restart { command, prompt, .. }: &Restart) -> Result<contract::RestartCommand, Mistake> {
        let line = match (command, prompt) {
            (Some(command), _) => values::command(command)?,
            (None, None) => self.agent_command.clone(),
            (None, Some(prompt)) => self.resume_command(prompt)?,
        };
        if let Some(prompt) = prompt {
            prompt.require(!prompt.trim().is_empty(), "the prompt is empty")?;
        }
        Ok(contract::RestartCommand { line, prompt: prompt.as_ref().map(Located::get) })
    }

    fn resume_command(&self, prompt: &Located<String>) -> Result<CommandLine, Mistake> {
        let (key, command) = match self.participants.session {
            Some(session) => ("interactive.resume", &session.resume),
            None => ("resume", &self.participants.agent.resume),
        };
        values::command(command.as_ref().ok_or_else(|| {
            let mistake = prompt.mistake(format!("the agent's profile has no `{key}`"));
            mistake.help(format!("add `requires: [{key}]` to leave the scenario out for such an agent"))
        })?)
    }

    /// A matcher that has no key of its own.
    fn matcher_at_step(&self, matcher: Matcher) -> Matchers {
        values::written([(matcher, self.step.location())])
    }

    fn outline(&self, kind: StepKind, checks: Matchers) -> StepOutline {
        StepOutline {
            kind,
            at: self.step.location().unwrap_or_default(),
            rounds: Some(1),
            may_give_up: false,
            parts: vec![Part { checks, ..Part::default() }],
        }
    }

    fn calls(&self, kind: StepKind, calls: &[Call], rounds: Rounds) -> Lowered {
        let (calls, parts): (Vec<_>, _) =
            calls.iter().map(|call| call.lower(self.participants)).collect::<Result<_, _>>()?;
        self.require_calls_to_agree(&calls)?;
        Ok((
            contract::Action::Calls { calls, rounds },
            StepOutline { rounds: rounds.count(), parts, ..self.outline(kind, Matchers::new()) },
        ))
    }

    /// Nothing tells which of the calls that a server has at once is the one that writes or asks.
    fn require_calls_to_agree(&self, calls: &[contract::Call]) -> Result<(), Mistake> {
        let server = |call: &contract::Call| call.server_tool().map(|(server, _)| server.to_owned());
        for (one, other) in calls.iter().flat_map(|one| calls.iter().map(move |other| (one, other))) {
            let is_half_checked =
                server(one) == server(other) && one.course.writes.is_some() && other.course.writes.is_none();
            self.step.require(!is_half_checked, "in `parallel`, all calls to one server have `writes`, or none has")?;
            let differ = are_at_odds(&one.client.elicit, &other.client.elicit)
                || are_at_odds(&one.client.sample, &other.client.sample);
            self.step.require(!differ, "in `parallel`, the calls cannot differ in `elicit` or `sample`")?;
        }
        Ok(())
    }

    fn say(&self, Say { text, json, reasoning, finish, repeat }: &Say) -> Lowered {
        let content = match (text, json) {
            (Some(text), None) => Said::Text(text.clone()),
            (None, Some(json)) => Said::Json(json.clone()),
            _ => return Err(self.step.mistake("`say` has either `text` or `json`")),
        };
        let saying = Saying { content, reasoning: reasoning.clone(), finish: *finish };
        let outline = StepOutline { rounds: repeat.0.count(), ..self.outline(StepKind::Say, Matchers::new()) };
        Ok((contract::Action::Say { saying, rounds: repeat.0 }, outline))
    }

    fn fault(&self, fault: &Fault) -> Lowered {
        let Fault { status, code, message, retry_after, stream, at, delay, times, may_give_up } = fault;
        at.require(at.is_none() || stream.is_some(), "`at` needs `stream`")?;
        status.require(
            status.is_none_or(|status| (400..600).contains(&status)),
            "an error's status is from 400 to 599",
        )?;
        let describes_error = code.is_some() || message.is_some() || retry_after.is_some();
        self.step.require(status.is_some() || !describes_error, "`code`, `message` and `retry_after` need `status`")?;
        let [delay, retry_after] = [delay, retry_after].map(|span| span.map(|span| span.0));
        let rounds = times.map_or(Rounds::Forever, |times| Rounds::Times(times.into()));
        let failing = |fault| (StepKind::Fault, contract::Action::Fault { fault, delay, rounds });
        let (kind, action) = match (**status, stream, delay) {
            (Some(status), None, _) => {
                failing(contract::Fault::Error { status, code: code.clone(), message: message.clone(), retry_after })
            }
            (None, Some(stream), _) => failing(contract::Fault::Stream(StreamBreak { fault: *stream, at: **at })),
            (None, None, Some(delay)) => (StepKind::Delay, contract::Action::Delay { delay, rounds }),
            _ => return Err(self.step.mistake("a fault has either `status` or `stream`, or only `delay`")),
        };
        let outline = self.outline(kind, Matchers::new());
        Ok((action, StepOutline { rounds: rounds.count(), may_give_up: *may_give_up, ..outline }))
    }

    fn sees(&self, Sees { system, same_system, history, images, json }: &Sees) -> Lowered {
        let sees = contract::Sees {
            system: system.lower()?,
            same_system: **same_system,
            history: history.lower()?,
            images: **images,
            json: json.get(),
        };
        values::not_empty(system, sees.system.matchers().count())?;
        values::not_empty(history, sees.history.matchers().count())?;
        values::not_empty(json, json.0.len())?;
        json.0.keys().try_for_each(|query| values::json_path(query, json))?;
        let matchers = values::written([
            (Matcher::System, system.location().or(same_system.location().filter(|_| **same_system))),
            (Matcher::History, history.location()),
            (Matcher::Images, images.location()),
            (Matcher::Json, json.location()),
        ]);
        values::not_empty(self.step, matchers.len())?;
        Ok((contract::Action::Sees(sees), self.outline(StepKind::Sees, matchers)))
    }
}

fn are_at_odds<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    matches!((one, other), (Some(one), Some(other)) if one != other)
}
