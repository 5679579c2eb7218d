//! Sets up what the subject talks to, and has the script played.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::contract::layout::{HOME, MCP_CONFIG, WORK};
use crate::contract::template::Scope;
use crate::contract::{Attachment, Environment, Owner, Plan};
use crate::guest::clock::Clock;
use crate::guest::process::agent::{Agent, GRACE};
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::Programs;
use crate::guest::process::services::Services;
use crate::guest::process::shell;
use crate::guest::process::terminal::Terminal;
use crate::guest::scope;
use crate::guest::script::{self, Director, Script};
use crate::guest::sensor::files::{self, Planted};
use crate::guest::sensor::working_copy::WorkingCopy;
use crate::guest::world::consent::ConsentState;
use crate::guest::world::listener::Listener;
use crate::guest::world::oauth::browser;
use crate::guest::world::outside::{Outside, Surroundings};
use crate::guest::world::provider::Provider;
use crate::guest::world::tap::{self, Ledger, Tap};

/// What outlives the subject, whether it ends or is stopped.
pub struct Stage<'a> {
    pub plan: &'a Plan,
    pub programs: &'a Arc<Programs>,
    pub clock: Arc<Clock>,
    pub outside: Option<Arc<Outside>>,
    /// Here until its output has been judged.
    pub agent: Option<Agent>,
    pub scope: Scope,
    pub prompt: String,
    pub planted: Planted,
    pub services: Services,
}

impl Stage<'_> {
    /// An error means that the agent could not be started.
    pub async fn play(&mut self) -> Result<()> {
        let (scenario, programs, recorder) = (&self.plan.scenario, self.programs, &self.programs.recorder);
        [HOME, WORK].iter().try_for_each(|folder| files::make_folder(folder.as_ref()))?;
        self.prompt = self.scope.render(&scenario.prompt).context("`prompt`")?;
        self.scope.set("prompt", &self.prompt);
        recorder.conceal(&self.prompt);
        let (provider, openings) =
            Provider::new(recorder.clone(), self.clock.clone(), &self.prompt, scenario, &self.scope)?;
        let listener = Listener::start(recorder.clone(), provider.clone()).await?;
        self.planted = Planted::new(&scenario.outside, recorder)?;
        let surroundings = Surroundings {
            plan: &scenario.outside,
            programs,
            provider: &provider,
            prompt: &self.prompt,
            scope: &self.scope,
            planted: &mut self.planted,
            clock: &self.clock,
            service_ports: self.services.ports(),
        };
        let outside = self.outside.insert(Outside::start(surroundings).await?).clone();
        let mut environment: Environment =
            programs.sandbox.base_environment().into_iter().chain(outside.trust().environment()).collect();
        if scenario.servers.values().any(|server| server.oauth.is_some()) {
            browser::install(&programs.sandbox, &mut self.planted, &mut environment)?;
        }
        scenario.services.values().try_for_each(|service| self.write_files(&service.files))?;
        if !self.services.start(programs, &scenario.services, &environment, &mut self.scope).await {
            return Ok(());
        }

        let servers = outside.trust().given_to(&scenario.servers);
        let hearer = outside.clone();
        let ledger = Ledger::new(recorder.clone(), move |text| hearer.tool_result(text));
        let consent_state = ConsentState::new(self.clock.clone());
        let (tap, servers) =
            Tap::new(programs.clone(), ledger.clone(), &consent_state, &servers, &self.scope).context("`servers`")?;
        listener.add(tap.clone());
        tap.issuers().for_each(|issuer| listener.add(issuer));
        tap::stdio::listen(tap)?;
        self.planted.write(MCP_CONFIG.into(), json!({ "mcpServers": servers }).to_string())?;
        self.scope.set("servers", servers);
        let hidden = scenario
            .servers
            .iter()
            .map(|(name, server)| Ok((name.clone(), json!(self.scope.render_all(&server.hidden)?))));
        self.scope.set("hidden_tools", hidden.collect::<Result<serde_json::Map<_, _>>>()?);
        let attachment = self.plan.attachment.clone();
        if let Some(Attachment::Exec { in_copy: true }) = attachment {
            self.planted.working_copy = WorkingCopy::make()?;
        }
        let mut launch = self.prepare_agent(environment.clone())?;
        if let Some(Attachment::Shell { command, window }) = &attachment {
            launch = shell::in_place_of(launch, command, window.is_some(), &mut self.planted)?;
        }
        let logins = self.logins()?;
        if (launch.terminal || !logins.is_empty()) && recorder.wants_transcript {
            recorder.frame(&Terminal::cast_header());
        }
        if !scenario.services.is_empty() {
            self.planted.note_files_of_services(&programs.sandbox.scratch(), recorder);
        }
        let director = Director::new(scenario, &mut launch.environment)?;
        let script = Script {
            scenario,
            programs,
            clock: &self.clock,
            prompt: &self.prompt,
            environment,
            agent: self.agent.insert(Agent::new(programs, &self.clock, launch, scenario, &self.scope, attachment)?),
            logins,
            scope: RefCell::new(&mut self.scope),
            services: Mutex::new(&mut self.services),
            provider,
            ledger,
            outside: &outside,
            planted: RefCell::new(&mut self.planted),
            consent_state,
            director,
            refusals: script::refusals(scenario, recorder),
            shared: RefCell::default(),
        };
        script::play(&script, openings).await?;
        drop(script);
        if recorder.halted.is_cancelled() {
            return Ok(());
        }
        self.agent.take().inspect(|agent| agent.judge_output(&self.scope, false));
        let _real_time = self.clock.hold();
        self.services.dismiss();
        let _ = timeout(GRACE, programs.tracer.gone(|owner| matches!(owner, Owner::Service(_)))).await;
        Ok(())
    }

    fn write_files(&mut self, files: &BTreeMap<String, String>) -> Result<()> {
        for (path, text) in files {
            let rendered =
                self.scope.render(path).and_then(|path| Ok((files::resolve(&path), self.scope.render(text)?)));
            let (path, text) = rendered.with_context(|| format!("`files.{path}`"))?;
            self.planted.write(path, text)?;
        }
        Ok(())
    }

    /// The agent's `login` for each server that has `oauth`. In `proof shell`, they are left to the user.
    fn logins(&self) -> Result<Vec<Vec<String>>> {
        let scenario = &self.plan.scenario;
        let Some(login) = scenario.agent.login.as_ref().filter(|_| self.plan.attachment.is_none()) else {
            return Ok(Vec::new());
        };
        let protected = scenario.servers.iter().filter(|(_, server)| server.oauth.is_some());
        protected
            .map(|(name, _)| self.scope.with([("server", json!(name))]).render_command(login).context("`agent.login`"))
            .collect()
    }

    fn prepare_agent(&mut self, base: Environment) -> Result<Launch> {
        let (agent, programs) = (&self.plan.scenario.agent, self.programs);
        self.scope.set("config", self.scope.render_json(&json!(agent.config)).context("`agent.config`")?);
        self.write_files(&agent.files)?;
        let scope = &self.scope;
        let mut environment = scope::agent_environment(base, self.plan, &programs.recorder.secrets, &self.prompt);
        if agent.terminal {
            environment.insert("TERM".into(), "xterm".into());
        }
        Ok(Launch {
            command: scope.render_command(&agent.command).context("`agent.command`")?,
            environment: scope.apply_env(&agent.env, environment).context("`agent.env`")?,
            folder: files::resolve(&scope.render(agent.cwd.as_deref().unwrap_or(WORK)).context("`agent.cwd`")?),
            terminal: agent.terminal,
        })
    }
}
