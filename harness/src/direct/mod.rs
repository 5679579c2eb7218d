//! The `direct` agent: carries a script to MCP servers as a careful client would, with nothing to install.

mod answer;
mod client;
mod directives;
mod history;
mod model;
mod outcome;
mod toolbox;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Parser;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use client::{ClientSettings, Elicit, ServerConfig, User};
use directives::Directives;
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
    /// The URIs of the roots, as one text or a list in JSON.
    #[arg(long, default_value = "[]")]
    roots: String,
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

/// Follows the script's directives until the answer has come.
async fn ask_model(messages: &[Value], toolbox: &mut Toolbox, directives: &mut Directives) -> Result<answer::Answer> {
    let mut answer = std::pin::pin!(model::complete(model::question(messages, toolbox.definitions().await)?));
    loop {
        tokio::select! {
            answer = &mut answer => return answer,
            directive = directives.next() => directives.follow(directive?, toolbox).await?,
        }
        model::extend_wait();
    }
}

async fn work(toolbox: &mut Toolbox, config: Config, options: &Options) -> Result<()> {
    let mut directives = Directives::connect()?;
    let roots =
        serde_json::from_str(&options.roots).or_else(|_| serde_json::from_str(&options.roots).map(|uri| vec![uri]));
    let user = Arc::new(User {
        usual_elicit: options.elicit,
        roots: roots.context("`config.roots` is a list of URIs")?,
        answers_sampling: directives.briefing.answers_sampling,
        conduct: Default::default(),
    });
    let settings = ClientSettings {
        user: user.clone(),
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
            match ask_model(&messages, toolbox, &mut directives).await {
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
        user.conduct_calls(toolbox.next_conduct.clone());
        let outcomes = toolbox.call_all(&answer.calls, options.ask).await?;
        user.conduct_calls(Vec::new());
        for (call, outcome) in answer.calls.iter().zip(outcomes) {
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
