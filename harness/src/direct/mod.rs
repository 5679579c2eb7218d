//! The `direct` agent: carries a script to MCP servers as a careful client would, with nothing to install.

mod answer;
mod client;
mod history;
mod model;
mod toolbox;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Parser;
use serde::Deserialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use client::{ClientSettings, Elicit, ServerConfig};
use history::shorten;
use model::ContextIsFull;
use toolbox::Toolbox;

const SYSTEM_PROMPT: &str = "You are a helpful agent. Use the tools to do what the user asks.";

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
    /// The revision of MCP to propose.
    #[arg(long, default_value = "2025-11-25", value_parser = client::REVISIONS)]
    revision: String,
    /// The seconds that a server may take over one call.
    #[arg(long, default_value_t = 300)]
    tool_timeout: u32,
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
        let (mut terminated, mut interrupted) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut toolbox = Toolbox::default();
        let stopped_by = tokio::select! {
            biased;
            _ = terminated.recv() => Ok(Some(libc::SIGTERM)),
            _ = interrupted.recv() => Ok(Some(libc::SIGINT)),
            done = work(&mut toolbox, config, &options) => done.map(|()| None),
        };
        toolbox.close().await;
        if let Some(signal) = stopped_by? {
            std::process::exit(128 + signal);
        }
        Ok(())
    })
}

async fn work(toolbox: &mut Toolbox, config: Config, options: &Options) -> Result<()> {
    let settings = ClientSettings {
        elicit: options.elicit,
        revision: options.revision.clone(),
        patience: Duration::from_secs(options.tool_timeout.into()),
    };
    for (name, server) in config.servers {
        toolbox.add(&name, server, settings.clone()).await.with_context(|| format!("the server {name} failed"))?;
    }
    let mut messages = vec![
        json!({ "role": "system", "content": SYSTEM_PROMPT.to_owned() + &toolbox.instructions() }),
        json!({ "role": "user", "content": variable("PROOF_PROMPT")? }),
    ];
    for _ in 0..options.max_turns {
        let answer = loop {
            match model::complete(&messages, toolbox.definitions().await).await {
                Err(error) if error.is::<ContextIsFull>() && shorten(&mut messages) => {
                    eprintln!("proof: {error:#}\nproof: going on with shortened tool results");
                }
                answer => break answer?,
            }
        };
        answer.require_willing()?;
        if answer.calls.is_empty() {
            println!("{}", answer.said());
        }
        answer.require_whole()?;
        if answer.calls.is_empty() {
            return Ok(());
        }
        messages.push(answer.as_message());
        let mut images = Vec::new();
        for call in &answer.calls {
            let outcome = toolbox.call(call, options.ask).await?;
            messages.push(json!({ "role": "tool", "tool_call_id": call.id, "content": outcome.text }));
            images.extend(outcome.images.iter().map(|url| json!({ "type": "image_url", "image_url": { "url": url } })));
        }
        // A tool message takes only text, and nothing may come between the calls and their results.
        if !images.is_empty() {
            messages.push(json!({ "role": "user", "content": images }));
        }
    }
    bail!("stopped after {} turns", options.max_turns)
}
