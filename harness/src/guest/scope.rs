//! The names that templates start with, and the environment that the agent starts with.

use serde_json::json;

use crate::contract::layout::{HOME, KEY_VARIABLES, MCP_CONFIG, MOCK_PORT, WORK};
use crate::contract::template::Scope;
use crate::contract::{Environment, Plan, Sandbox, server_of_token};
use crate::guest::record::secrets::Secrets;
use crate::protocol::model::MODEL;

const UNWATCHED_KEY: &str = "sk-proof-scripted-provider";

fn origin() -> String {
    format!("http://127.0.0.1:{MOCK_PORT}")
}

pub fn initial(plan: &Plan, sandbox: &Sandbox, secrets: &Secrets) -> Scope {
    let key = KEY_VARIABLES.iter().find_map(|name| secrets.values.get(*name)).map_or(UNWATCHED_KEY, String::as_str);
    let mut scope = Scope::default();
    scope.set("vars", &plan.vars);
    scope.set("home", HOME);
    scope.set("time", plan.scenario.time);
    scope.set("work", WORK);
    scope.set("now", jiff::Timestamp::now().as_second());
    scope.set("proof", &sandbox.proof);
    scope.set("provider", json!({ "url": origin() + "/v1", "origin": origin(), "key": key, "model": MODEL }));
    scope.set("secrets", &secrets.values);
    scope
}

pub fn agent_environment(mut environment: Environment, plan: &Plan, secrets: &Secrets, prompt: &str) -> Environment {
    let own = [
        ("OPENAI_BASE_URL", origin() + "/v1"),
        ("ANTHROPIC_BASE_URL", origin()),
        ("PROOF_PROMPT", prompt.to_owned()),
        ("PROOF_MCP_CONFIG", MCP_CONFIG.to_owned()),
    ];
    let keys = KEY_VARIABLES.map(|name| (name, UNWATCHED_KEY.to_owned()));
    environment.extend(own.into_iter().chain(keys).map(|(name, value)| (name.to_owned(), value)));
    let is_variable = |(name, _): &(String, String)| {
        plan.scenario.outside.secrets[name].file.is_none() && server_of_token(name).is_none()
    };
    environment.extend(secrets.values.clone().into_iter().filter(is_variable));
    environment
}
