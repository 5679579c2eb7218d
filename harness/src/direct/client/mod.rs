//! The direct agent's MCP client. It works on plain JSON, so that a server's schemas and results stay as they came.

mod calls;
mod connection;
mod headers;
mod http;
mod inbox;
mod sign_in;
mod stdio;
mod user;

pub use user::{Elicit, User};

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::HeaderName;
use futures_util::future::join_all;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::contract::{ClientConduct, Report, ServerRequest};
use crate::protocol::mcp::Catalogue;
pub use crate::protocol::mcp::REVISIONS;
use connection::Connection;
use http::{Envelope, SessionEnded};

const MAX_PAGES: usize = 10_000;
/// How long a server gets to take a message that needs no answer, when the client is giving up on it.
const WAIT_WHEN_GIVING_UP: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    /// Set if the server is behind a sign-in.
    oauth: Option<sign_in::OauthConfig>,
    tools: Option<HashSet<String>>,
}

/// How every server is treated.
#[derive(Clone)]
pub struct ClientSettings {
    pub user: Arc<User>,
    pub revision: String,
    pub patience: Duration,
}

pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub arguments: Value,
    pub conduct: ClientConduct,
}

pub struct Client {
    config: ServerConfig,
    settings: ClientSettings,
    connection: Option<Connection>,
    /// What the server said of itself.
    introduction: Value,
    tools: IndexMap<String, Value>,
    has_new_tools: bool,
}

impl Client {
    pub fn new(config: ServerConfig, settings: ClientSettings) -> Self {
        let (introduction, tools) = Default::default();
        Self { config, settings, connection: None, introduction, tools, has_new_tools: false }
    }

    /// Starts the server or a session with it, in place of any before.
    pub async fn connect(&mut self) -> Result<()> {
        self.close().await;
        let connection = self.connection.insert(Connection::open(&self.config, &self.settings)?);
        self.introduction = connection.greet(&self.settings.revision).await?;
        self.list_tools().await?;
        for catalogue in Catalogue::BESIDE_TOOLS {
            if self.offers(catalogue) {
                // They are asked for only so that the tap sees them. Many servers lack one of the three.
                let _ = self.list(catalogue).await;
            }
        }
        Ok(())
    }

    pub fn instructions(&self) -> Option<&str> {
        self.introduction["instructions"].as_str()
    }

    pub fn tools(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.tools.iter().filter(|(name, _)| self.config.tools.as_ref().is_none_or(|filter| filter.contains(*name)))
    }

    /// Follows the server's word that its tools have changed, and says whether there is a new list.
    pub async fn refresh_tools(&mut self) -> bool {
        if self.connection.as_ref().is_some_and(Connection::take_tools_changed)
            && let Err(error) = self.list_tools().await
        {
            eprintln!("proof: a server announced new tools, and then failed: {error:#}");
        }
        std::mem::take(&mut self.has_new_tools)
    }

    /// Sends the calls together, and gives their responses. One is sent again only if the server did not take it.
    pub async fn call_tools(&mut self, calls: &[ToolCall<'_>]) -> Vec<Result<Value>> {
        if let Err(error) = self.revive().await {
            return calls.iter().map(|_| Err(anyhow!("{error:#}"))).collect();
        }
        let mut outcomes = join_all(calls.iter().map(|call| self.call_once(call))).await;
        for (call, outcome) in calls.iter().zip(&mut outcomes) {
            if outcome.as_ref().is_err_and(|error| error.is::<SessionEnded>()) {
                *outcome = async {
                    self.revive().await.context("it gave no new session")?;
                    self.call_once(call).await
                }
                .await;
            }
        }
        outcomes
    }

    pub async fn request(&mut self, request: &ServerRequest) -> Report {
        let mut envelope = Envelope { is_bare: request.is_bare, ..Envelope::default() };
        let outcome = async {
            for (name, value) in &request.headers {
                match value {
                    Some(value) => drop(envelope.headers.insert(HeaderName::try_from(name)?, value.parse()?)),
                    None => envelope.removed.push(name.parse()?),
                }
            }
            match self.request_once(request, envelope.clone()).await {
                Err(error) if error.is::<SessionEnded>() => {
                    envelope.response_head = Arc::default();
                    self.request_once(request, envelope.clone()).await
                }
                outcome => outcome,
            }
        };
        let outcome = outcome.await;
        let problem = outcome.as_ref().err().map(|error| format!("{error:#}"));
        Report { response: outcome.ok(), problem, http: envelope.response_head.get().cloned() }
    }

    async fn request_once(&mut self, request: &ServerRequest, envelope: Envelope) -> Result<Value> {
        self.revive().await?;
        let connection = self.connection()?;
        connection.request_with(&request.method, request.params.clone(), envelope, connection.deadline()).await
    }

    async fn revive(&mut self) -> Result<()> {
        if self.connection.as_ref().is_none_or(Connection::is_lost) {
            self.connect().await.context("it could not be started again")?;
        }
        Ok(())
    }

    pub async fn close(&mut self) {
        // It stays in place meanwhile, in case that this is interrupted.
        if let Some(connection) = &mut self.connection {
            connection.close().await;
        }
        self.connection = None;
    }

    async fn call_once(&self, call: &ToolCall<'_>) -> Result<Value> {
        let tool = self.tools.get(call.tool).context("it no longer has this tool")?;
        calls::call(self.connection()?, tool, &call.arguments, &call.conduct).await
    }

    fn connection(&self) -> Result<&Connection> {
        self.connection.as_ref().context("it is not running")
    }

    fn offers(&self, catalogue: Catalogue) -> bool {
        self.introduction["capabilities"][catalogue.capability()].is_object()
    }

    async fn list_tools(&mut self) -> Result<()> {
        let listed = match self.list(Catalogue::Tools).await {
            Err(_)
                if !self.offers(Catalogue::Tools)
                    && Catalogue::BESIDE_TOOLS.iter().any(|other| self.offers(*other)) =>
            {
                Vec::new()
            }
            listed => listed?,
        };
        let mirrors_arguments = self.connection()?.mirrors_arguments();
        self.tools.clear();
        for tool in listed {
            let name = tool["name"].as_str().unwrap_or_default().to_owned();
            match mirrors_arguments.then(|| headers::mirrored(&tool["inputSchema"])) {
                Some(Err(error)) => eprintln!("proof: the tool {name} is left out, as MCP demands: {error}"),
                _ => drop(self.tools.insert(name, tool)),
            }
        }
        self.has_new_tools = true;
        Ok(())
    }

    async fn list(&self, catalogue: Catalogue) -> Result<Vec<Value>> {
        let (method, key) = (catalogue.method(), catalogue.key());
        let (mut items, mut params, mut cursors) = (Vec::new(), json!({}), HashSet::new());
        loop {
            let mut response = self.connection()?.request(method, params).await?;
            match response.pointer_mut(&format!("/result/{key}")) {
                Some(Value::Array(page)) => items.append(page),
                _ => bail!("it did not list its {key}: {response}"),
            }
            let Some(cursor) = response["result"]["nextCursor"].as_str() else { return Ok(items) };
            let is_new = cursors.insert(cursor.to_owned());
            ensure!(is_new && cursors.len() < MAX_PAGES, "the pages of its {key} never end");
            params = json!({ "cursor": cursor });
        }
    }
}
