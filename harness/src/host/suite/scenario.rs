//! A scenario as the suite spells it. Doc comments here are what an editor shows.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::{Agent, Interactive};
use super::conversation::{self, Conversation};
use super::faithful::{self, Faithful};
use super::located::Located;
use super::outside::{ExpectedFiles, ExpectedRequest, Network, OutsideKeys, Secret};
use super::participants::Participants;
use super::provider::Provider;
use super::server::oauth::{self, OauthExpect};
use super::server::{Server, Service};
use super::source::Mistake;
use super::step::Step;
use super::values::{self, TextExpect};
use super::words::Exit;
use super::{known_failure, step_lowering};
use crate::contract::template::Scope;
use crate::contract::{self, ExpectedDuration, ExpectedExit, Location, Outline, ServerKind, Span, StepList, Time};
use crate::verdict::judge::ConversationName;

const DEFAULT_PROMPT: &str = "Use the tools that you have to do what is needed.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// One sentence on what the scenario requires, which reports show beside its name. It is not a template.
    about: Option<String>,
    /// The mode of the profile in which this scenario runs. If `--agent` names a profile that lacks it, the scenario is
    /// not run.
    pub mode: Option<String>,
    /// The text that the agent is asked, which templates see as `prompt`. The default is a fixed sentence that asks it
    /// to use its tools.
    prompt: Option<String>,
    /// The real time that this scenario may take. The suite's `budget` applies as well.
    timeout: Located<Option<Span>>,
    /// What the profile must have for this scenario to be run: `interactive`, `resume`, `interactive.resume`, `mcp`,
    /// `oauth`, `probe`, a name from its `tools` or a word from its `has`.
    requires: Vec<String>,
    /// Keys that are laid over this scenario if the agent has no MCP, such as `steps` that call its `probe`.
    pub without_mcp: Option<contract::FreeForm>,
    /// The profile's `policies` that are laid over the agent, in this order. If the profile lacks one, the scenario is
    /// not run.
    policy: Vec<String>,
    /// With `true`, proof starts the profile's interactive session, types the prompt, plays the steps and quits.
    interactive: Located<bool>,
    /// Changes to the suite's `agent` for this scenario. They cannot include `use`.
    agent: Located<Agent>,
    /// Changes to the suite's `services` for this scenario.
    services: IndexMap<String, Located<Service>>,
    /// Changes to the suite's `servers` for this scenario.
    servers: IndexMap<String, Located<Server>>,
    /// Changes to the suite's `network` for this scenario.
    network: Network,
    /// Changes to the suite's `secrets` for this scenario.
    secrets: BTreeMap<String, Located<Secret>>,
    /// Changes to the suite's `provider` for this scenario.
    provider: Provider,
    /// The clock for this scenario, in place of the suite's.
    time: Time,
    /// The snapshot file for this scenario, in place of the suite's. With `null` it has none.
    pub snapshot: Option<Located<String>>,
    /// The script: what the model answers, and what happens in between. If no step answers the model, every request
    /// gets "OK."
    steps: Vec<Located<Step>>,
    /// Scripts by name for this scenario's conversations beside the main one, such as a sub-agent's.
    conversations: IndexMap<String, Located<Conversation>>,
    /// Checks on the scenario as a whole, such as the agent's exit status and output.
    expect: ScenarioExpect,
    /// The ids of checks, or the failure codes, that are known to fail. They are shown without failing the run. If one
    /// no longer happens, the scenario fails, so that you remove the entry.
    known_failure: Located<Vec<String>>,
    /// The number of the step from which `known_failure` applies. A failure before that step begins still fails the
    /// scenario.
    known_from: Located<Option<usize>>,
    /// A text that explains the `known_failure`. Reports show it beside the failure.
    reason: Located<Option<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ScenarioExpect {
    /// The exit status that the agent must end with, or a list of those that will do. The default is 0.
    exit: Located<Vec<Exit>>,
    /// The laws that the agent must keep, which say that what goes into it comes out once and in its place. `true` is
    /// every law that the script gives something to judge.
    faithful: Located<Vec<Faithful>>,
    /// A regex for what the agent must tell its user, on standard output or standard error. It is part of the check
    /// `expect.exit`.
    exit_message: Option<Located<String>>,
    /// The most time that the agent may take to end after the last step, on the sandbox's clock. It is part of the
    /// check `expect.exit`.
    exit_within: Located<Option<Span>>,
    /// Checks on the agent's standard output.
    stdout: TextExpect,
    /// Checks on the agent's standard error. On a terminal, use `stdout` for both streams.
    stderr: Located<TextExpect>,
    /// The exact set of server tools that the model must be offered, each as `SERVER.TOOL`.
    tools: Located<Option<Vec<Located<String>>>>,
    /// The exact set of other tools that the model must be offered, over all requests. Tools that the provider hosts
    /// count too.
    own_tools: Located<Option<BTreeSet<String>>>,
    /// Names that must be among those that the model is offered, to the letter.
    tool_names: Located<BTreeSet<String>>,
    /// Checks on how often and how soon the agent asks the model.
    model_requests: Located<ModelRequests>,
    /// Bounds on the time that the scenario takes, on the sandbox's clock.
    duration: Located<Bounds>,
    /// Checks on how often the agent gets a token for the servers that have `oauth`.
    oauth: Located<OauthExpect>,
    /// Requests that outside hosts must have received, which needs inspection. An entry does not allow its request; a
    /// stub or `network.tolerate` does that.
    requests: Located<Vec<Located<ExpectedRequest>>>,
    /// Checks on the files that are left at the end. In their globs, `~/` is home, a leading `**` is anywhere, and any
    /// other relative path is in the working folder.
    files: Located<ExpectedFiles>,
    /// With `false`, no file that is left may hold the prompt. By default such files are only listed.
    prompt_on_disk: Located<Option<bool>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ModelRequests {
    /// The most requests that the agent may send for the script, retries included.
    max: Option<u64>,
    /// With `true`, no retry may come sooner than a fault's `retry_after` says.
    after_retry_after: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Bounds {
    /// The least time that the scenario must take.
    min: Option<Span>,
    /// The most time that the scenario may take. It is stopped once that has passed.
    max: Option<Span>,
}

impl Scenario {
    /// Why the scenario cannot be run with its agent, if it cannot.
    pub fn unmet_requirement(&self) -> Option<String> {
        if let Some(lacked) = self.policy.iter().find(|name| !self.agent.policies.contains_key(*name)) {
            return Some(format!("the agent's profile has no policy `{lacked}`"));
        }
        let unmet = self.requires.iter().find(|requirement| !self.agent.meets(requirement))?;
        Some(format!("the agent's profile has no `{unmet}`"))
    }

    pub fn lower(&self, name: &str, suite_size: usize, vars: &Scope) -> Result<(contract::Scenario, Outline), Mistake> {
        let (expect, session) = (&self.expect, self.session()?);
        let agent = self.agent.lower(session).map_err(|mistake| self.agent.locate(mistake))?;
        self.require_planted_secrets()?;
        let (services, servers) =
            (lower_each(&self.services, Service::lower)?, lower_each(&self.servers, Server::lower)?);
        let participants = Participants {
            agent: &self.agent,
            is_direct: agent.is_direct(),
            has_terminal: agent.terminal,
            session,
            time: self.time,
            servers: &servers,
            services: &services,
        };
        let (steps, step_outlines) = step_lowering::lower_all(&self.steps, &participants, &agent.command)?;
        let (mut conversations, mut conversation_outlines) = (Vec::new(), BTreeMap::new());
        for (name, own) in &self.conversations {
            let (planned, outline) = conversation::lower(name, own, &participants)?;
            conversations.push(planned);
            conversation_outlines.insert(name.clone(), outline);
        }
        let other_steps: Vec<_> = conversations.iter().flat_map(|own| &own.script.steps).collect();
        expect.validate(&participants, steps.iter().chain(other_steps.iter().copied()))?;
        let laws = faithful::lower(&expect.faithful, &steps, &other_steps)?;
        let has_start = expect.exit_within.is_none() || !steps.is_empty();
        expect.exit_within.require(has_start, "`exit_within` counts from a step; without one, use `duration`")?;
        let outside = OutsideKeys {
            network: &self.network,
            services: &services,
            secrets: &self.secrets,
            requests: &expect.requests,
            files: &expect.files,
            prompt_on_disk: *expect.prompt_on_disk,
        };
        let (mut outside, mut outside_outline) = outside.lower(vars)?;
        let protected = self.servers.iter().filter_map(|(name, server)| Some((name, server.oauth.as_ref()?)));
        let oauth = oauth::outline(protected, &expect.oauth)?;
        oauth::plant_tokens(oauth.as_ref(), &mut outside, &mut outside_outline);
        let is_stdio = |name: &&String| matches!(servers[*name].kind, ServerKind::Command(_));
        let mut outline = Outline {
            scenario: name.to_owned(),
            about: self.about.clone(),
            suite_size,
            steps: step_outlines,
            conversations: conversation_outlines,
            may_give_up_at_full_context: *self.provider.may_give_up,
            laws: laws.clone(),
            exit: expect.exit()?,
            has_exit_message: expect.exit_message.is_some(),
            exit_within_ms: expect.exit_within.map(|span| span.0.as_millis() as u64),
            stdout: expect.stdout.matchers(),
            stderr: expect.stderr.matchers(),
            stdio_servers: servers.keys().filter(is_stdio).cloned().collect(),
            tools: expect.tools.as_ref().map(|tools| tools.iter().map(Located::get).collect()),
            own_tools: expect.own_tools.get(),
            tool_names: expect.tool_names.get(),
            max_model_requests: expect.model_requests.max,
            after_retry_after: expect.model_requests.after_retry_after,
            time: self.time,
            duration: expect.duration()?,
            outside: outside_outline,
            oauth,
            known_failures: Vec::new(),
            known_from: None,
            snapshot_masking: contract::Masking::Current,
            locations: self.locations(),
        };
        outline.known_failures = known_failure::lower(&self.known_failure, &self.reason, &outline)?;
        outline.known_from = known_failure::first_step(&self.known_from, &outline)?;
        let may_waive_last_answer = |name: Option<&String>, steps: &[contract::Step]| {
            known_failure::may_waive_last_answer(&outline.known_failures, ConversationName(name.cloned()), steps)
        };
        for contract::Conversation { name, script, .. } in &mut conversations {
            script.may_waive_last_answer = may_waive_last_answer(Some(name), &script.steps);
        }
        let scenario = contract::Scenario {
            prompt: self.prompt.as_deref().unwrap_or(DEFAULT_PROMPT).to_owned(),
            timeout: self.timeout.map(|timeout| timeout.0),
            time: self.time,
            duration: outline.duration,
            provider: self.provider.lower()?,
            stdout: expect.stdout.lower()?,
            stderr: expect.stderr.lower()?,
            exit_message: TextExpect { matches: expect.exit_message.clone(), ..TextExpect::default() }.lower()?,
            exit_within: expect.exit_within.map(|span| span.0),
            has_known_failures: !outline.known_failures.is_empty(),
            agent,
            services,
            servers,
            outside,
            script: StepList { may_waive_last_answer: may_waive_last_answer(None, &steps), steps },
            conversations,
            laws,
        };
        Ok((scenario, outline))
    }

    fn session(&self) -> Result<Option<&Interactive>, Mistake> {
        let session = self.agent.interactive.as_ref().filter(|_| *self.interactive);
        self.interactive
            .require(session.is_some() == *self.interactive, "the agent's profile has no `interactive`")
            .map_err(|mistake| {
                mistake.help("add `requires: [interactive]` to leave the scenario out for such an agent")
            })?;
        Ok(session)
    }

    fn require_planted_secrets(&self) -> Result<(), Mistake> {
        self.secrets.keys().try_for_each(|name| {
            let value = self.agent.env.0.get(name).and_then(Option::as_ref);
            let message = format!("`{name}` is a secret, so proof chooses its value");
            self.agent.env.require(value.is_none_or(|value| value.contains("{{")), &message)
        })
    }

    fn locations(&self) -> BTreeMap<String, Location> {
        let expect = &self.expect;
        let places = [
            ("timeout", self.timeout.location()),
            ("known_failure", self.known_failure.location()),
            ("faithful", expect.faithful.location()),
            ("exit", expect.exit.location()),
            ("exit_message", expect.exit_message.as_ref().and_then(Located::location)),
            ("exit_within", expect.exit_within.location()),
            ("tools", expect.tools.location()),
            ("own_tools", expect.own_tools.location()),
            ("tool_names", expect.tool_names.location()),
            ("model_requests", expect.model_requests.location()),
            ("duration", expect.duration.location()),
            ("requests", expect.requests.location()),
            ("files", expect.files.location()),
            ("prompt_on_disk", expect.prompt_on_disk.location()),
        ];
        values::written(places.map(|(key, at)| (key.to_owned(), at)))
    }
}

fn lower_each<Typed, Planned>(
    named: &IndexMap<String, Located<Typed>>,
    lower: fn(&Typed) -> Result<Planned, Mistake>,
) -> Result<IndexMap<String, Planned>, Mistake> {
    let one = |(name, typed): (&String, &Located<Typed>)| {
        values::name(name, typed)?;
        Ok((name.clone(), lower(typed).map_err(|mistake| typed.locate(mistake))?))
    };
    named.iter().map(one).collect()
}

impl ScenarioExpect {
    fn validate<'a>(
        &self,
        participants: &Participants,
        mut steps: impl Iterator<Item = &'a contract::Step>,
    ) -> Result<(), Mistake> {
        self.tools.iter().flatten().try_for_each(|tool| participants.server_tool(tool).map(drop))?;
        values::not_empty(&self.tool_names, self.tool_names.len())?;
        values::not_empty(&self.stderr, self.stderr.matchers().len())?;
        let is_merged = self.stderr.is_written() && participants.has_terminal;
        self.stderr.require(!is_merged, "a terminal merges standard error into `stdout`, so check that")?;
        let requests = &self.model_requests;
        values::not_empty(requests, usize::from(requests.max.is_some() || requests.after_retry_after))?;
        let says_to_wait = |step: &contract::Step| {
            matches!(
                step.action,
                contract::Action::Fault { fault: contract::Fault::Error { retry_after: Some(_), .. }, .. }
            )
        };
        let can_fail = !requests.after_retry_after || steps.any(says_to_wait);
        requests.require(can_fail, "`after_retry_after` needs a `fault` with `retry_after`")
    }

    fn exit(&self) -> Result<ExpectedExit, Mistake> {
        values::not_empty(&self.exit, self.exit.len())?;
        Ok(match &self.exit[..] {
            [] => ExpectedExit::default(),
            [only] => only.0.clone(),
            several => ExpectedExit::OneOf(several.iter().map(|exit| exit.0.clone()).collect()),
        })
    }

    fn duration(&self) -> Result<Option<ExpectedDuration>, Mistake> {
        let [min_ms, max_ms] = [self.duration.min, self.duration.max].map(|span| Some(span?.0.as_millis() as u64));
        values::not_empty(&self.duration, min_ms.iter().chain(&max_ms).count())?;
        self.duration.require(max_ms.is_none() || min_ms <= max_ms, "`min` is above `max`")?;
        Ok(self.duration.is_written().then_some(ExpectedDuration { min_ms, max_ms }))
    }
}
