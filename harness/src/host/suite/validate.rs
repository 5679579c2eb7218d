//! The rules of a scenario that its types cannot express.

use super::node::Node;
use super::source::Mistake;
use crate::contract::{Call, Captures, CommandLine, Fault, Scenario, Server, Step, TextExpect, Transport};

pub fn validate(node: &Node, scenario: &Scenario) -> Result<(), Mistake> {
    let rules = Rules { node, scenario };
    rules.agent()?;
    rules.services()?;
    scenario.servers.iter().try_for_each(|(name, server)| rules.server(name, server))?;
    rules.steps()?;
    rules.expectations()
}

struct Rules<'a> {
    node: &'a Node,
    scenario: &'a Scenario,
}

fn under<'a>(path: &[&'a str], key: &'a str) -> Vec<&'a str> {
    [path, &[key]].concat()
}

impl Rules<'_> {
    fn require(&self, holds: bool, path: &[&str], message: &str) -> Result<(), Mistake> {
        if holds { Ok(()) } else { Err(self.node.mistake(path, message)) }
    }

    fn command(&self, command: &CommandLine, path: &[&str]) -> Result<(), Mistake> {
        self.require(
            !command.0.is_empty(),
            &under(path, "command"),
            "a `command` is needed here, such as [python3, /suite/main.py]",
        )
    }

    fn name(&self, name: &str, path: &[&str]) -> Result<(), Mistake> {
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        self.require(is_word, path, "this name can have only letters, digits, `-` and `_`")
    }

    fn variables<'a>(&self, mut names: impl Iterator<Item = &'a String>, path: &[&str]) -> Result<(), Mistake> {
        names.try_for_each(|name| {
            let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
            self.require(is_valid, &under(path, name), "this cannot be the name of an environment variable")
        })
    }

    fn regex(&self, pattern: Option<&String>, path: &[&str]) -> Result<(), Mistake> {
        // A template's value is not known yet; the guest compiles the result.
        match pattern.filter(|pattern| !pattern.contains("{{")).map(|pattern| regex::Regex::new(pattern)) {
            Some(Err(error)) => {
                let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                Err(self.node.mistake(path, format!("bad regex: {cause}")))
            }
            _ => Ok(()),
        }
    }

    fn captures(&self, captures: &Captures, path: &[&str]) -> Result<(), Mistake> {
        for (name, query) in captures.iter().filter(|(_, query)| !query.contains("{{")) {
            if let Err(error) = serde_json_path::JsonPath::parse(query) {
                let mistake = self.node.mistake(&[path, &["capture", name]].concat(), format!("bad JSONPath: {error}"));
                return Err(mistake.help("a path starts at `$`, as in $.items[0].id"));
            }
        }
        Ok(())
    }

    fn text(&self, expect: &TextExpect, path: &[&str]) -> Result<(), Mistake> {
        for (key, texts) in [("contains", &expect.contains), ("lacks", &expect.lacks)] {
            self.require(!texts.iter().any(String::is_empty), &under(path, key), "every text contains the empty text")?;
        }
        self.regex(expect.matches.as_ref(), &under(path, "matches"))
    }

    fn agent(&self) -> Result<(), Mistake> {
        let agent = &self.scenario.agent;
        self.command(&agent.command, &["agent"])
            .map_err(|mistake| mistake.help("give `agent.command`, or `agent.use` with a profile from `proof list`"))?;
        for (key, patterns) in [("side_requests", &agent.side_requests), ("script_requests", &agent.script_requests)] {
            patterns.iter().try_for_each(|pattern| self.regex(Some(pattern), &["agent", key]))?;
        }
        self.variables(agent.env.0.keys(), &["agent", "env"])?;
        self.variables(self.scenario.secrets.keys(), &["secrets"])?;
        for name in self.scenario.secrets.keys() {
            let value = agent.env.0.get(name).and_then(Option::as_ref);
            let message = "this variable is a secret, so proof chooses its value";
            self.require(value.is_none_or(|value| value.contains("{{")), &["agent", "env", name], message)?;
        }
        Ok(())
    }

    fn services(&self) -> Result<(), Mistake> {
        for (name, service) in &self.scenario.services {
            let (path, ready) = (["services", name], ["services", name, "ready"]);
            self.name(name, &path)?;
            self.command(&service.command, &path)?;
            self.variables(service.env.0.keys(), &under(&path, "env"))?;
            self.regex(service.ready.line.as_ref(), &under(&ready, "line"))?;
            self.captures(&service.ready.capture, &ready)?;
            let has_source = service.ready.capture.is_empty() || service.ready.line.is_some();
            self.require(has_source, &under(&ready, "capture"), "`capture` needs a `line` to capture from")?;
            let is_port = |port: &String| port.contains("{{") || port.parse::<u16>().is_ok();
            self.require(
                service.ready.port.iter().all(is_port),
                &under(&ready, "port"),
                "a port is a number up to 65535",
            )?;
        }
        Ok(())
    }

    fn server(&self, name: &str, server: &Server) -> Result<(), Mistake> {
        let path = ["servers", name];
        self.name(name, &path)?;
        let is_builtin = server.builtin.is_some();
        let kinds = [is_builtin, server.command.is_some(), server.url.is_some()];
        let one_kind = "a server has exactly one of `builtin`, `command` and `url`; delete an inherited one with null";
        self.require(kinds.iter().filter(|kind| **kind).count() == 1, &path, one_kind)?;
        server.command.iter().try_for_each(|command| self.command(command, &path))?;
        self.variables(server.env.0.keys(), &under(&path, "env"))?;
        let builtin_http = is_builtin && server.transport == Some(Transport::Http);
        let rules = [
            ("transport", server.transport.is_none() || is_builtin, "a `builtin` server"),
            ("start_delay", server.start_delay.is_none() || is_builtin, "a `builtin` server"),
            ("elicit", !server.elicit || is_builtin, "a `builtin` server"),
            ("token", server.token.is_none() || builtin_http, "a `builtin` server with `transport: http`"),
            ("headers", server.headers.is_empty() || server.is_http(), "an HTTP server"),
            ("env", server.env.0.is_empty() || !server.is_http(), "a stdio server"),
        ];
        for (key, holds, kind) in rules {
            self.require(holds, &under(&path, key), &format!("`{key}` is only for {kind}"))?;
        }
        let is_plain_http = server.url.iter().all(|url| url.starts_with("http://") || url.starts_with("{{"));
        self.require(is_plain_http, &under(&path, "url"), "`url` starts with http:// and names a service on loopback")
    }

    fn steps(&self) -> Result<(), Mistake> {
        let mut endless = false;
        for (index, step) in self.scenario.steps.iter().enumerate() {
            let index = index.to_string();
            let path = ["steps", &index, step.key()];
            self.require(
                !(endless && step.answers_model()),
                &path,
                "never reached: an earlier step answers every request",
            )?;
            endless |= step.rounds().is_none();
            match step {
                Step::Call(call) => self.call(call, &path)?,
                Step::Parallel(calls) => self.parallel(calls, &path)?,
                Step::Say(_) => {}
                Step::Fault(fault) => self.fault(fault, &path)?,
                Step::Owner(_) | Step::Clock(_) => {
                    let has_consent = self.scenario.servers.values().any(|server| server.builtin.is_some());
                    self.require(has_consent, &path, "this step needs a server with `builtin: consent`")?;
                }
                Step::Send(send) => {
                    if !self.scenario.services.contains_key(&send.service) {
                        let mistake = self
                            .node
                            .mistake(&under(&path, "service"), format!("no service is named `{}`", send.service));
                        return Err(mistake.suggest(&send.service, self.scenario.services.keys()));
                    }
                    self.text(&send.expect, &under(&path, "expect"))?;
                    self.captures(&send.capture, &path)?;
                }
                Step::Run(run) => {
                    self.command(&run.command, &path)?;
                    self.text(&run.expect, &under(&path, "expect"))?;
                    self.captures(&run.capture, &path)?;
                }
            }
        }
        Ok(())
    }

    fn fault(&self, fault: &Fault, path: &[&str]) -> Result<(), Mistake> {
        self.require(
            fault.status.is_some() != fault.stream.is_some(),
            path,
            "a fault has either `status` or `stream`",
        )?;
        let is_error = fault.status.is_none_or(|status| (400..600).contains(&status));
        self.require(is_error, &under(path, "status"), "an error's status is from 400 to 599")?;
        self.require(fault.retry_after.is_none() || fault.status.is_some(), path, "`retry_after` needs `status`")
    }

    fn parallel(&self, calls: &[Call], path: &[&str]) -> Result<(), Mistake> {
        self.require(!calls.is_empty(), path, "`parallel` is a list of calls")?;
        for (index, call) in calls.iter().enumerate() {
            let index = index.to_string();
            let path = under(path, &index);
            let is_simple = call.repeat.0 == Some(1) && call.approval.is_none();
            self.require(is_simple, &path, "`repeat` and `approval` are not for a call in `parallel`")?;
            self.call(call, &path)?;
        }
        Ok(())
    }

    fn server_tool(&self, tool: &str, path: &[&str]) -> Result<(), Mistake> {
        let server = tool.split_once('.').map_or(tool, |(server, _)| server);
        if tool.contains('.') && self.scenario.servers.contains_key(server) {
            return Ok(());
        }
        let mistake = self.node.mistake(path, format!("`{tool}` is not SERVER.TOOL for any server here"));
        Err(mistake.suggest(server, self.scenario.servers.keys()))
    }

    fn call(&self, call: &Call, path: &[&str]) -> Result<(), Mistake> {
        let expect = under(path, "expect");
        if call.server_tool().is_some() {
            self.server_tool(&call.tool, &under(path, "tool"))?;
        } else {
            let unseen = "`blocked` and `error` are seen at a server, so they need a tool written as SERVER.TOOL";
            self.require(!call.expect.blocked && !call.expect.error, &expect, unseen)?;
        }
        let has_result = !call.is_forbidden() || (call.capture.is_empty() && !call.expect.error);
        self.require(
            has_result,
            path,
            "a call that must not reach its server has no `error` and nothing to `capture`",
        )?;
        if let Some(approval) = &call.approval {
            self.require(
                self.scenario.agent.terminal,
                &under(path, "approval"),
                "`approval` needs `agent.terminal: true`",
            )?;
            self.regex(Some(&approval.question), &[path, &["approval", "question"]].concat())?;
        }
        self.text(&call.expect.text(), &expect)?;
        self.captures(&call.capture, path)
    }

    fn expectations(&self) -> Result<(), Mistake> {
        let scenario = self.scenario;
        self.text(&scenario.expect.stdout, &["expect", "stdout"])?;
        scenario.expect.tools.iter().flatten().try_for_each(|tool| self.server_tool(tool, &["expect", "tools"]))?;
        let is_subjects = !scenario.known_failure.iter().any(|code| code.is_harness());
        self.require(
            is_subjects,
            &["known_failure"],
            "a failure of proof itself (`harness.*`) cannot be declared known",
        )?;
        let is_explained = scenario.reason.is_none() || !scenario.known_failure.is_empty();
        self.require(is_explained, &["reason"], "`reason` explains a `known_failure`, and there is none")
    }
}
