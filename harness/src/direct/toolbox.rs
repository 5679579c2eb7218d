//! The servers' tools as the model sees them: their names and definitions, and the way of a call to its server.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::os::fd::AsFd;

use anyhow::Result;
use futures_util::future::join_all;
use nix::poll::{PollFd, PollFlags, poll};
use serde_json::{Value, json};

use super::answer::Call;
use super::client::{Client, ClientSettings, ServerConfig, ToolCall};
use super::outcome::Outcome;
use crate::contract::{ClientConduct, Report, ServerRequest};
use crate::plumbing::digest;

const MAX_NAME_CHARS: usize = 64;
const HASH_CHARS: usize = 8;
const WAIT_FOR_APPROVAL_MS: u16 = 1000;

#[derive(Default)]
pub struct Toolbox {
    clients: Vec<(String, Client)>,
    definitions: Vec<Value>,
    routes: Routes,
    /// What the script has directed for the model's next calls.
    pub next_conduct: Vec<ClientConduct>,
}

/// The index of the client and its own name for the tool, by the name that the model sees.
type Routes = HashMap<String, (usize, String)>;

impl Toolbox {
    pub async fn add(&mut self, name: &str, config: ServerConfig, settings: ClientSettings) -> Result<()> {
        // It is kept first, so that it is closed even if it never answers.
        self.clients.push_mut((name.to_owned(), Client::new(config, settings))).1.connect().await
    }

    pub fn instructions(&self) -> String {
        let given = self.clients.iter().filter_map(|(name, client)| Some((name, client.instructions()?)));
        given.map(|(name, instructions)| format!("\n\nThe server {name} says:\n{instructions}")).collect()
    }

    /// The tools as they are now.
    pub async fn definitions(&mut self) -> &[Value] {
        let mut has_changed = false;
        for (_, client) in &mut self.clients {
            has_changed |= client.refresh_tools().await;
        }
        if has_changed {
            self.define();
        }
        &self.definitions
    }

    fn define(&mut self) {
        let mut tools = Vec::new();
        for (index, (server, client)) in self.clients.iter().enumerate() {
            tools.extend(client.tools().map(|(own, tool)| (format!("{server}__{own}"), index, own, tool)));
        }
        let full_names: HashSet<&str> = tools.iter().map(|(full_name, ..)| full_name.as_str()).collect();
        self.definitions.clear();
        self.routes.clear();
        for (full_name, index, own, tool) in &tools {
            let is_taken =
                |name: &str| self.routes.contains_key(name) || (name != full_name && full_names.contains(name));
            let name = valid_name(full_name, is_taken);
            let mut description = tool["description"].as_str().unwrap_or_default().to_owned();
            if name != *full_name {
                description = format!("{full_name}\n{description}");
            }
            let mut function = json!({ "name": name, "description": description });
            if let Some(schema) = tool.get("inputSchema") {
                function["parameters"] = schema.clone();
            }
            self.definitions.push(json!({ "type": "function", "function": function }));
            self.routes.insert(name, (*index, (*own).clone()));
        }
    }

    /// Each call is approved in turn, and then all go out together.
    pub async fn call_all(&mut self, calls: &[Call], ask: bool) -> Result<Vec<Outcome>> {
        let mut conduct = std::mem::take(&mut self.next_conduct).into_iter();
        let mut outcomes: BTreeMap<usize, Outcome> = BTreeMap::new();
        let mut by_client: Vec<(Vec<usize>, Vec<ToolCall>)> = self.clients.iter().map(|_| Default::default()).collect();
        for (place, call) in calls.iter().enumerate() {
            match prepare(&self.routes, call, conduct.next().unwrap_or_default(), ask)? {
                Ok((client, call)) => by_client[client].extend([(place, call)]),
                Err(excuse) => drop(outcomes.insert(place, Outcome::of_text(excuse))),
            }
        }
        let busy = self.clients.iter_mut().zip(&by_client).filter(|(_, (places, _))| !places.is_empty());
        let answered = busy.map(async |((server, client), (places, calls))| {
            let responses = client.call_tools(calls).await.into_iter().zip(calls);
            let told = responses.map(|(response, call)| match response {
                Ok(response) => Outcome::of_response(&response),
                Err(_) if call.conduct.cancel_after.is_some() => {
                    Outcome::of_text("The user cancelled this call.".to_owned())
                }
                Err(error) => {
                    eprintln!("proof: the server {server} failed: {error:#}");
                    Outcome::of_text(format!("The call failed, as the server {server} did: {error:#}."))
                }
            });
            places.iter().copied().zip(told).collect::<Vec<_>>()
        });
        outcomes.extend(join_all(answered).await.into_iter().flatten());
        Ok(outcomes.into_values().collect())
    }

    pub async fn request(&mut self, request: &ServerRequest) -> Report {
        match self.clients.iter_mut().find(|(name, _)| *name == request.server) {
            Some((_, client)) => client.request(request).await,
            None => Report { problem: Some("the agent has no such server".to_owned()), ..Report::default() },
        }
    }

    pub async fn close(self) {
        join_all(self.clients.into_iter().map(|(_, mut client)| async move { client.close().await })).await;
    }
}

/// The client and the call for it, or what the model is told in place of a result.
fn prepare<'a>(
    routes: &'a Routes,
    Call { name, arguments, .. }: &Call,
    conduct: ClientConduct,
    ask: bool,
) -> Result<Result<(usize, ToolCall<'a>), String>> {
    let Some((client, tool)) = routes.get(name) else { return Ok(Err(format!("There is no tool {name}."))) };
    // Models give no text at all for a tool without parameters.
    let arguments = match serde_json::from_str(if arguments.is_empty() { "{}" } else { arguments }) {
        Ok(arguments) => Value::Object(arguments),
        Err(error) => return Ok(Err(format!("The arguments are not a valid JSON object: {error}."))),
    };
    if ask && !is_approved(name)? {
        return Ok(Err("The user did not allow this call.".to_owned()));
    }
    Ok(Ok((*client, ToolCall { tool, arguments, conduct })))
}

/// MCP allows more in a tool's name than Chat Completions does.
fn valid_name(full_name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = full_name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
    while name.len() > MAX_NAME_CHARS || is_taken(&name) {
        let hash = digest::of_bytes(format!("{full_name}{name}"));
        name.truncate(MAX_NAME_CHARS - HASH_CHARS - 1);
        name = format!("{name}_{}", &hash[..HASH_CHARS]);
    }
    name
}

/// No answer in time is a no.
fn is_approved(tool: &str) -> Result<bool> {
    print!("Allow {tool}? [y/N] ");
    std::io::stdout().flush()?;
    let (input, mut answer) = (std::io::stdin(), String::new());
    if poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], WAIT_FOR_APPROVAL_MS) == Ok(1) {
        input.read_line(&mut answer)?;
    }
    Ok(answer.trim() == "y")
}
