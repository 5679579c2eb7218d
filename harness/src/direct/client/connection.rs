//! One run of a stdio server, or one session over HTTP: the greeting, and requests that give up in time.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::http::{Envelope, HttpTransport};
use super::inbox::Inbox;
use super::stdio::Program;
use super::{ClientSettings, ServerConfig, WAIT_WHEN_GIVING_UP};
use crate::protocol::mcp::{
    CAPABILITIES_KEY, HANDSHAKE_REVISIONS, REVISION_KEY, REVISIONS, STATELESS, TASKS_EXTENSION, UNSUPPORTED_REVISION,
};

/// An older stdio server may never answer `server/discover`.
const WAIT_FOR_DISCOVERY: Duration = Duration::from_secs(3);

pub struct Connection {
    link: Link,
    pub inbox: Arc<Inbox>,
    patience: Duration,
    is_stateless: bool,
}

enum Link {
    Stdio(Program),
    Http(Arc<HttpTransport>),
}

impl Connection {
    pub fn open(config: &ServerConfig, settings: &ClientSettings) -> Result<Self> {
        let inbox = Arc::new(Inbox::new(settings.user.clone()));
        let link = match &config.url {
            Some(url) => Link::Http(HttpTransport::new(url, config, inbox.clone())?),
            None => Link::Stdio(Program::start(config, inbox.clone())?),
        };
        Ok(Self { link, inbox, patience: settings.patience, is_stateless: false })
    }

    /// Gives what the server says of itself. If that fails, the connection is lost.
    pub async fn greet(&mut self, revision: &str) -> Result<Value> {
        let introduction = self.try_both_greetings(revision).await;
        introduction.inspect_err(|error| self.inbox.lose(&error.to_string()))
    }

    async fn try_both_greetings(&mut self, mut revision: &str) -> Result<Value> {
        if revision == STATELESS {
            let deadline = match self.link {
                Link::Stdio(_) => self.deadline().min(Instant::now() + WAIT_FOR_DISCOVERY),
                Link::Http(_) => self.deadline(),
            };
            if let Ok(introduction) = self.discover(deadline).await {
                return Ok(introduction);
            }
            revision = HANDSHAKE_REVISIONS[HANDSHAKE_REVISIONS.len() - 1];
        }
        self.agree_on(None)?;
        let hello =
            json!({ "protocolVersion": revision, "capabilities": self.capabilities(), "clientInfo": identity() });
        let response = self.request("initialize", hello).await?;
        match response.get("result") {
            Some(introduction) => self.finish_handshake(introduction, revision).await.map(|()| introduction.clone()),
            // A server of the newest revision alone has no handshake.
            None => (self.discover(self.deadline()).await)
                .map_err(|error| anyhow!("it refused `initialize`{}, and then {error:#}", reason(&response))),
        }
    }

    async fn finish_handshake(&mut self, introduction: &Value, proposed: &str) -> Result<()> {
        if supports_stateless(&introduction["supportedVersions"]) && introduction.get("protocolVersion").is_none() {
            return self.agree_on(Some(STATELESS));
        }
        let agreed = introduction["protocolVersion"].as_str().unwrap_or(proposed);
        // An earlier draft differs in nothing that this client uses.
        ensure!(
            agreed <= REVISIONS[0] || HANDSHAKE_REVISIONS.contains(&agreed),
            "it speaks the unknown revision {agreed}"
        );
        self.agree_on(Some(agreed))?;
        self.notify("notifications/initialized", None, self.deadline()).await?;
        if let Link::Http(http) = &self.link
            && (http.has_session() || announces_changes(introduction))
        {
            http.listen().await;
        }
        Ok(())
    }

    async fn discover(&mut self, deadline: Instant) -> Result<Value> {
        self.agree_on(Some(STATELESS))?;
        let ask = || self.request_with("server/discover", json!({}), Envelope::default(), deadline);
        let mut response = ask().await?;
        if response["error"]["code"] == UNSUPPORTED_REVISION
            && supports_stateless(&response["error"]["data"]["supported"])
        {
            response = ask().await?;
        }
        let Some(introduction) = response.get("result") else {
            bail!("it refused `server/discover`{}", reason(&response))
        };
        ensure!(supports_stateless(&introduction["supportedVersions"]), "it did not name {STATELESS} as a revision");
        if announces_changes(introduction) {
            let params = json!({ "notifications": { "toolsListChanged": true } });
            let subscription = self.message("subscriptions", "subscriptions/listen", params);
            match &self.link {
                Link::Stdio(program) => program.send(&subscription),
                Link::Http(http) => http.subscribe(subscription).await,
            }
        }
        Ok(introduction.clone())
    }

    /// None, before a handshake.
    fn agree_on(&mut self, revision: Option<&str>) -> Result<()> {
        self.is_stateless = revision == Some(STATELESS);
        match &self.link {
            Link::Http(http) => http.use_revision(revision),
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
        self.request_with(method, params, Envelope::default(), self.deadline()).await
    }

    pub async fn request_with(
        &self,
        method: &str,
        params: Value,
        envelope: Envelope,
        deadline: Instant,
    ) -> Result<Value> {
        let (id, response) = self.inbox.open_request()?;
        let message = self.message(id, method, params);
        let exchange = match &self.link {
            Link::Stdio(program) => {
                program.send(&message);
                None
            }
            Link::Http(http) => Some(http.request(id, message, envelope)),
        };
        if let Ok(outcome) = timeout_at(deadline, response).await {
            return outcome?;
        }
        self.inbox.settle(id, Err(anyhow!("too late")));
        // Over stateless HTTP, hanging up is the way to cancel.
        if !matches!(method, "initialize" | "server/discover") && !self.mirrors_arguments() {
            let params = json!({ "requestId": id, "reason": "timed out" });
            let _ = self.notify("notifications/cancelled", Some(params), Instant::now() + WAIT_WHEN_GIVING_UP).await;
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
            Link::Http(http) => http.close().await,
        }
    }

    async fn notify(&self, method: &str, params: Option<Value>, deadline: Instant) -> Result<()> {
        let mut message = json!({ "jsonrpc": "2.0", "method": method });
        if let Some(params) = params {
            message["params"] = params;
        }
        match &self.link {
            Link::Stdio(program) => program.send(&message),
            Link::Http(http) => match timeout_at(deadline, http.deliver(&message)).await {
                Ok(delivered) => delivered?,
                Err(_) => bail!(self.timed_out()),
            },
        }
        Ok(())
    }

    fn message(&self, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
        if self.is_stateless {
            let mut meta = json!({
                REVISION_KEY: STATELESS,
                "io.modelcontextprotocol/clientInfo": identity(),
                CAPABILITIES_KEY: self.capabilities(),
            });
            for (key, value) in params["_meta"].as_object().into_iter().flatten() {
                meta[key] = value.clone();
            }
            params["_meta"] = meta;
        }
        json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = self.inbox.user.capabilities();
        if self.is_stateless {
            capabilities["extensions"] = json!({ TASKS_EXTENSION: {} });
        }
        capabilities
    }
}

fn identity() -> Value {
    json!({ "name": "proof-direct", "version": env!("CARGO_PKG_VERSION") })
}

/// The message of a response's error, to follow other words.
fn reason(response: &Value) -> String {
    response["error"]["message"].as_str().map(|message| format!(" ({message})")).unwrap_or_default()
}

fn supports_stateless(revisions: &Value) -> bool {
    revisions.as_array().is_some_and(|revisions| revisions.contains(&STATELESS.into()))
}

fn announces_changes(introduction: &Value) -> bool {
    introduction["capabilities"]["tools"]["listChanged"] == true
}
