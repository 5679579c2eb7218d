//! One run of a stdio server, or one session over HTTP: the greeting, and requests that give up in time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use axum::http::HeaderMap;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::http::Endpoint;
use super::inbox::Inbox;
use super::stdio::Program;
use super::{FAREWELL, Manners, STATELESS, ServerConfig, headers};
use crate::protocol::mcp::UNSUPPORTED_REVISION;

pub struct Connection {
    link: Link,
    pub inbox: Arc<Inbox>,
    patience: Duration,
    is_stateless: bool,
}

enum Link {
    Stdio(Program),
    Http(Arc<Endpoint>),
}

impl Connection {
    pub fn open(config: &ServerConfig, manners: &Manners) -> Result<Self> {
        let inbox = Arc::new(Inbox::new(manners.elicit));
        let link = match &config.url {
            Some(url) => Link::Http(Endpoint::new(url, &config.headers, inbox.clone())?),
            None => Link::Stdio(Program::start(config, inbox.clone())?),
        };
        Ok(Self { link, inbox, patience: manners.patience, is_stateless: false })
    }

    /// Gives what the server says of itself. If that fails, the connection is lost.
    pub async fn greet(&mut self, revision: &str) -> Result<Value> {
        let introduction = if revision == STATELESS { self.discover().await } else { self.shake_hands(revision).await };
        introduction.inspect_err(|error| self.inbox.lose(&error.to_string()))
    }

    async fn shake_hands(&mut self, revision: &str) -> Result<Value> {
        let hello =
            json!({ "protocolVersion": revision, "capabilities": self.capabilities(), "clientInfo": identity() });
        let response = self.request("initialize", hello).await?;
        let Some(introduction) = response.get("result") else {
            // A server of the newest revision alone has no handshake.
            return self.discover().await;
        };
        let Some(agreed) = introduction["protocolVersion"].as_str() else {
            self.agree_on(STATELESS)?;
            return Ok(introduction.clone());
        };
        self.agree_on(agreed)?;
        self.notify("notifications/initialized", None, self.deadline()).await?;
        if let Link::Http(endpoint) = &self.link
            && (endpoint.has_session() || announces_changes(introduction))
        {
            endpoint.listen().await;
        }
        Ok(introduction.clone())
    }

    async fn discover(&mut self) -> Result<Value> {
        self.agree_on(STATELESS)?;
        let mut response = self.request("server/discover", json!({})).await?;
        let supported = response["error"]["data"]["supported"].as_array();
        if response["error"]["code"] == UNSUPPORTED_REVISION
            && supported.is_some_and(|revisions| revisions.contains(&STATELESS.into()))
        {
            response = self.request("server/discover", json!({})).await?;
        }
        let introduction = response["result"].clone();
        if announces_changes(&introduction) {
            let params = json!({ "notifications": { "toolsListChanged": true } });
            let subscription = self.message("subscriptions", "subscriptions/listen", params);
            match &self.link {
                Link::Stdio(program) => program.send(&subscription),
                Link::Http(endpoint) => endpoint.subscribe(subscription).await,
            }
        }
        Ok(introduction)
    }

    fn agree_on(&mut self, revision: &str) -> Result<()> {
        self.is_stateless = revision == STATELESS;
        match &self.link {
            Link::Http(endpoint) => endpoint.use_revision(revision),
            Link::Stdio(_) => Ok(()),
        }
    }

    pub fn is_lost(&self) -> bool {
        self.inbox.is_lost()
    }

    pub fn take_tools_changed(&self) -> bool {
        self.inbox.take_tools_changed()
    }

    /// Whether arguments marked `x-mcp-header` must also go in headers.
    pub fn mirrors_arguments(&self) -> bool {
        self.is_stateless && matches!(self.link, Link::Http(_))
    }

    /// By when what starts now must be done.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.patience
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        self.request_with(method, params, HeaderMap::new(), self.deadline()).await
    }

    pub async fn request_with(
        &self,
        method: &str,
        params: Value,
        extra: HeaderMap,
        deadline: Instant,
    ) -> Result<Value> {
        let (id, response) = self.inbox.open_request()?;
        let message = self.message(id, method, params);
        let exchange = match &self.link {
            Link::Stdio(program) => {
                program.send(&message);
                None
            }
            Link::Http(endpoint) => Some(endpoint.request(id, message, extra)),
        };
        if let Ok(outcome) = timeout_at(deadline, response).await {
            return outcome?;
        }
        self.inbox.settle(id, Err(anyhow!("too late")));
        // Over stateless HTTP, hanging up is the way to cancel.
        if method != "initialize" && !self.mirrors_arguments() {
            let params = json!({ "requestId": id, "reason": "timed out" });
            let _ = self.notify("notifications/cancelled", Some(params), Instant::now() + FAREWELL).await;
        }
        exchange.inspect(|exchange| exchange.abort());
        Err(self.timed_out())
    }

    pub fn timed_out(&self) -> anyhow::Error {
        anyhow!("it timed out, with no answer in {} seconds", self.patience.as_secs())
    }

    pub async fn close(&mut self) {
        match &mut self.link {
            Link::Stdio(program) => program.stop().await,
            Link::Http(endpoint) => endpoint.close().await,
        }
    }

    async fn notify(&self, method: &str, params: Option<Value>, deadline: Instant) -> Result<()> {
        let mut message = json!({ "jsonrpc": "2.0", "method": method });
        if let Some(params) = params {
            message["params"] = params;
        }
        match &self.link {
            Link::Stdio(program) => program.send(&message),
            Link::Http(endpoint) => match timeout_at(deadline, endpoint.deliver(&message)).await {
                Ok(delivered) => delivered?,
                Err(_) => bail!(self.timed_out()),
            },
        }
        Ok(())
    }

    fn message(&self, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
        if self.is_stateless {
            params["_meta"] = json!({
                headers::REVISION_KEY: STATELESS,
                "io.modelcontextprotocol/clientInfo": identity(),
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
            });
        }
        json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "elicitation": { "form": {} } });
        if self.is_stateless {
            capabilities["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
        }
        capabilities
    }
}

fn identity() -> Value {
    json!({ "name": "proof-direct", "version": env!("CARGO_PKG_VERSION") })
}

fn announces_changes(introduction: &Value) -> bool {
    introduction["capabilities"]["tools"]["listChanged"] == true
}
