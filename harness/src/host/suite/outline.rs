//! Reduces a scenario to what the judge needs.

use std::collections::BTreeMap;

use super::node::Node;
use super::source::Mistake;
use crate::contract::template::Scope;
use crate::contract::{
    Call, Captures, KnownFailure, Location, Matcher, Outline, Part, Scenario, Step, StepOutline, TextExpect,
};
use crate::verdict::judge::Tolerance;

pub fn outline(
    name: &str,
    suite_size: usize,
    node: &Node,
    scenario: &Scenario,
    vars: &Scope,
) -> Result<Outline, Mistake> {
    let expect = &scenario.expect;
    let tolerate = vars
        .render_all(&scenario.network.tolerate)
        .and_then(|patterns| Tolerance::new(&patterns).map(|_| patterns))
        .map_err(|error| node.mistake(&["network", "tolerate"], format!("{error:#}")))?;
    let expect_keys = node.get("expect").map_or(&[][..], Node::entries).iter();
    let own_keys = ["timeout", "known_failure"].into_iter().filter_map(|key| node.entry(key));
    Ok(Outline {
        scenario: name.to_owned(),
        suite_size,
        steps: scenario.steps.iter().enumerate().map(|(index, step)| step_outline(node, index, step)).collect(),
        exit: expect.exit.0,
        stdout: checks(node, &["expect", "stdout"], &expect.stdout),
        stdio_servers: (scenario.servers.iter())
            .filter(|(_, server)| server.command.is_some())
            .map(|(name, _)| name.clone())
            .collect(),
        tools: expect.tools.clone(),
        own_tools: expect.own_tools.clone(),
        tool_names: expect.tool_names.clone(),
        max_model_requests: expect.model_requests.as_ref().map(|requests| requests.max),
        forbid_prompt_on_disk: expect.prompt_on_disk == Some(false),
        tolerate,
        nested_sandbox: scenario.network.nested_sandbox,
        secrets: scenario.secrets.iter().map(|(name, secret)| (name.clone(), secret.may_reach.clone())).collect(),
        known_failures: (scenario.known_failure.iter())
            .map(|code| KnownFailure { code: *code, reason: scenario.reason.clone() })
            .collect(),
        locations: expect_keys.chain(own_keys).map(|entry| (entry.key.clone(), entry.at.location())).collect(),
    })
}

fn step_outline(node: &Node, index: usize, step: &Step) -> StepOutline {
    let index = index.to_string();
    let path = ["steps", &index, step.key()];
    let at = node.find(&path).location();
    let action = |expect: &TextExpect, capture: &Captures| {
        let mut checks = result_checks(node, &path, expect, capture);
        checks.insert(Matcher::Done, at.clone());
        vec![Part { checks, ..Part::default() }]
    };
    let parts = match step {
        Step::Call(call) => vec![call_part(node, &path, call)],
        Step::Parallel(calls) => (calls.iter().enumerate())
            .map(|(index, call)| call_part(node, &[&path[..], &[&index.to_string()]].concat(), call))
            .collect(),
        Step::Send(send) => action(&send.expect, &send.capture),
        Step::Run(run) => action(&run.expect, &run.capture),
        Step::Owner(_) => action(&TextExpect::default(), &Captures::new()),
        Step::Say(_) | Step::Fault(_) | Step::Clock(_) => vec![Part::default()],
    };
    StepOutline { kind: step.key().to_owned(), at, rounds: step.rounds(), parts }
}

fn call_part(node: &Node, path: &[&str], call: &Call) -> Part {
    Part {
        tool: Some(call.tool.clone()),
        blocked: call.expect.blocked,
        approval: call.approval.as_ref().map(|approval| approval.answer),
        error: call.expect.error,
        checks: result_checks(node, path, &call.expect.text(), &call.capture),
    }
}

fn result_checks(node: &Node, path: &[&str], expect: &TextExpect, capture: &Captures) -> BTreeMap<Matcher, Location> {
    let mut checks = checks(node, &[path, &["expect"]].concat(), expect);
    if !capture.is_empty() {
        checks.insert(Matcher::Capture, node.find(&[path, &["capture"]].concat()).location());
    }
    checks
}

fn checks(node: &Node, path: &[&str], expect: &TextExpect) -> BTreeMap<Matcher, Location> {
    let locate = |check: Matcher| (check, node.find(&[path, &[&check.to_string()]].concat()).location());
    expect.checks().map(locate).collect()
}
