//! The `direct` agent: the least that can carry a script to an MCP server, with nothing to install.

mod client;
mod model;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, bail};
use clap::{Parser, ValueEnum};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::mcp;
use client::{Client, ServerConfig};

#[derive(Parser)]
struct Options {
    /// Ask on the terminal before each call.
    #[arg(long, action = clap::ArgAction::Set, default_value_t = false, ignore_case = true)]
    ask: bool,
    /// What to answer when a server asks the user.
    #[arg(long, value_enum, default_value_t = Elicit::Decline)]
    elicit: Elicit,
    #[arg(long, default_value_t = 1000)]
    max_turns: u32,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Elicit {
    Accept,
    Decline,
    Cancel,
}

#[derive(Deserialize)]
struct Config {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, ServerConfig>,
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

pub fn main(arguments: &[String]) -> Result<()> {
    let options = Options::try_parse_from(arguments)?;
    let config: Config = serde_json::from_slice(&std::fs::read(variable("PROOF_MCP_CONFIG")?)?)?;
    crate::plumbing::runtime()?.block_on(async {
        let mut toolbox = Toolbox::default();
        for (name, server) in config.servers {
            toolbox.add(&name, server, options.elicit).await.with_context(|| format!("the server {name} failed"))?;
        }
        let outcome = converse(&mut toolbox, &options).await;
        for client in toolbox.clients {
            client.close().await;
        }
        outcome
    })
}

#[derive(Default)]
struct Toolbox {
    clients: Vec<Client>,
    definitions: Vec<Value>,
    /// The client and its name for the tool, by the name that the model sees.
    routes: BTreeMap<String, (usize, String)>,
}

impl Toolbox {
    async fn add(&mut self, server: &str, config: ServerConfig, elicit: Elicit) -> Result<()> {
        let mut client = Client::open(&config, elicit).await?;
        for tool in client.list_tools().await? {
            if config.tools.as_ref().is_none_or(|filter| filter.contains(&tool.name)) {
                let name = format!("{server}__{}", tool.name);
                let function = json!({ "name": name, "description": tool.description, "parameters": tool.schema });
                self.definitions.push(json!({ "type": "function", "function": function }));
                self.routes.insert(name, (self.clients.len(), tool.name));
            }
        }
        self.clients.push(client);
        Ok(())
    }

    async fn call(&mut self, function: &Value, ask: bool) -> Result<String> {
        let name = function["name"].as_str().unwrap_or_default();
        let Some((client, tool)) = self.routes.get(name) else { return Ok(format!("There is no tool {name}.")) };
        if ask && !is_approved(name)? {
            return Ok("The user did not allow this call.".to_owned());
        }
        let arguments = serde_json::from_str(function["arguments"].as_str().unwrap_or_default())?;
        let result = mcp::tool_result(&self.clients[*client].call_tool(tool, arguments).await?);
        let structured = result.structured.map(|structured| structured.to_string()).filter(|json| *json != result.text);
        Ok([result.text].into_iter().chain(structured).collect::<Vec<_>>().join("\n"))
    }
}

/// No answer within a second is a no.
fn is_approved(tool: &str) -> Result<bool> {
    use nix::poll::{PollFd, PollFlags, poll};
    use std::os::fd::AsFd;

    print!("Allow {tool}? [y/N] ");
    std::io::stdout().flush()?;
    let (input, mut answer) = (std::io::stdin(), String::new());
    if poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], 1000_u16)? > 0 {
        input.read_line(&mut answer)?;
    }
    Ok(answer.trim() == "y")
}

async fn converse(toolbox: &mut Toolbox, options: &Options) -> Result<()> {
    let mut messages = vec![json!({ "role": "user", "content": variable("PROOF_PROMPT")? })];
    for _ in 0..options.max_turns {
        let answer = model::complete(&messages, &toolbox.definitions).await?;
        if answer.calls.is_empty() {
            println!("{}", answer.text);
            return Ok(());
        }
        messages.push(json!({ "role": "assistant", "content": null, "tool_calls": answer.calls }));
        for call in &answer.calls {
            let result = toolbox.call(&call["function"], options.ask).await?;
            messages.push(json!({ "role": "tool", "tool_call_id": call["id"], "content": result }));
        }
    }
    bail!("stopped after {} turns", options.max_turns)
}
