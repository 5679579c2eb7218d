//! The direct agent's MCP client, over stdio or Streamable HTTP.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, Request, Uri, header};
use futures_util::TryStreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio_util::io::StreamReader;

use super::Elicit;
use crate::loopback;
use crate::protocol::mcp::{self, EventData, ListedTool};

const LAST_WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
/// How long a server gets to end after its input is closed.
const CLOSE_GRACE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    pub tools: Option<Vec<String>>,
}

pub struct Client {
    link: Link,
    /// Where the server's next message comes from.
    incoming: Box<dyn AsyncBufRead + Unpin>,
    elicit: Elicit,
    last_id: u64,
    is_stateless: bool,
}

enum Link {
    Stdio(Box<Child>),
    Http { url: Uri, headers: HeaderMap, is_stream: bool },
}

impl Client {
    pub async fn open(config: &ServerConfig, elicit: Elicit) -> Result<Self> {
        let (link, incoming): (Link, Box<dyn AsyncBufRead + Unpin>) = match &config.url {
            Some(url) => {
                let headers =
                    config.headers.iter().map(|(name, value)| Ok((name.parse::<HeaderName>()?, value.parse()?)));
                (
                    Link::Http { url: url.parse()?, headers: headers.collect::<Result<_>>()?, is_stream: false },
                    Box::new(tokio::io::empty()),
                )
            }
            None => {
                let mut command = Command::new(&config.command);
                command.args(&config.args).env_clear().envs(&config.env).stdin(Stdio::piped()).stdout(Stdio::piped());
                let mut child = command.kill_on_drop(true).spawn()?;
                let output = BufReader::new(child.stdout.take().context("no output")?);
                (Link::Stdio(Box::new(child)), Box::new(output))
            }
        };
        let mut client = Self { link, incoming, elicit, last_id: 0, is_stateless: false };
        let hello =
            json!({ "protocolVersion": LAST_WITH_HANDSHAKE, "capabilities": capabilities(), "clientInfo": identity() });
        let response = client.request("initialize", hello).await?;
        // A server of the newest revision alone has no handshake.
        let agreed = response["result"]["protocolVersion"].as_str();
        client.is_stateless = agreed.is_none();
        if let Link::Http { headers, .. } = &mut client.link {
            headers.insert("mcp-protocol-version", agreed.unwrap_or(STATELESS).parse()?);
        }
        if !client.is_stateless {
            client.send(json!({ "method": "notifications/initialized" })).await?;
        }
        Ok(client)
    }

    pub async fn list_tools(&mut self) -> Result<Vec<ListedTool>> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let response = self.request("tools/list", params).await?;
            let page = response["result"]["tools"]
                .as_array()
                .with_context(|| format!("it did not list its tools: {response}"))?;
            tools.extend(page.iter().map(mcp::listed_tool));
            let Some(cursor) = response["result"]["nextCursor"].as_str() else { return Ok(tools) };
            params = json!({ "cursor": cursor });
        }
    }

    pub async fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Value> {
        let mut params = json!({ "name": name, "arguments": arguments });
        loop {
            let response = self.request("tools/call", params.clone()).await?;
            let result = &response["result"];
            if result["resultType"] != "input_required" {
                return Ok(response);
            }
            let questions = result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.keys());
            params["inputResponses"] = questions.map(|key| (key.clone(), self.users_answer())).collect();
            if let Some(state) = result.get("requestState") {
                params["requestState"] = state.clone();
            }
        }
    }

    pub async fn close(self) {
        if let Link::Stdio(mut child) = self.link
            && tokio::time::timeout(CLOSE_GRACE, child.wait()).await.is_err()
        {
            let _ = child.kill().await;
        }
    }

    fn users_answer(&self) -> Value {
        json!({ "action": self.elicit, "content": {} })
    }

    /// Gives the response, after answering whatever the server asks meanwhile.
    async fn request(&mut self, method: &str, mut params: Value) -> Result<Value> {
        self.last_id += 1;
        if self.is_stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": identity(),
                "io.modelcontextprotocol/clientCapabilities": capabilities(),
            });
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params })).await?;
        loop {
            let message = self.receive().await?;
            let id = &message["id"];
            match message["method"].as_str() {
                None if *id == self.last_id || message["error"].is_object() => return Ok(message),
                Some("elicitation/create") => self.send(json!({ "id": id, "result": self.users_answer() })).await?,
                Some("ping") => self.send(json!({ "id": id, "result": {} })).await?,
                Some(_) if !id.is_null() => {
                    self.send(json!({ "id": id, "error": { "code": -32601, "message": "not supported" } })).await?
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let (url, headers, is_stream) = match &mut self.link {
            Link::Stdio(child) => {
                return Ok(child
                    .stdin
                    .as_mut()
                    .context("no input")?
                    .write_all(format!("{message}\n").as_bytes())
                    .await?);
            }
            Link::Http { url, headers, is_stream } => (url, headers, is_stream),
        };
        let mut request = Request::post("/")
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, text/event-stream");
        let routing = [("mcp-method", &message["method"]), ("mcp-name", &message["params"]["name"])];
        for (name, value) in
            routing.into_iter().filter_map(|(name, value)| Some((name, value.as_str().filter(|_| self.is_stateless)?)))
        {
            request = request.header(name, value);
        }
        let mut request = request.body(message.to_string().into())?;
        request.headers_mut().extend(headers.clone());
        let (head, body) = loopback::send(url, request).await?.into_parts();
        ensure!(
            head.status.is_success()
                || (message["method"] == "initialize" && [400, 404].contains(&head.status.as_u16())),
            "it answered {}",
            head.status
        );
        headers.extend(
            head.headers
                .get("mcp-session-id")
                .map(|session| (HeaderName::from_static("mcp-session-id"), session.clone())),
        );
        if message.get("id").is_some() && message.get("method").is_some() {
            *is_stream = head
                .headers
                .get(header::CONTENT_TYPE)
                .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
            self.incoming =
                Box::new(StreamReader::new(Body::new(body).into_data_stream().map_err(std::io::Error::other)));
        }
        Ok(())
    }

    /// The next message. Anything that is not JSON is null, and is for the tap to report.
    async fn receive(&mut self) -> Result<Value> {
        let (mut bytes, mut event) = (Vec::new(), EventData::default());
        loop {
            bytes.clear();
            let length = match self.link {
                Link::Http { is_stream: false, .. } => self.incoming.read_to_end(&mut bytes).await?,
                _ => self.incoming.read_until(b'\n', &mut bytes).await?,
            };
            ensure!(length > 0, "the server closed the connection");
            let is_stream = matches!(self.link, Link::Http { is_stream: true, .. });
            if let Some(message) =
                if is_stream { event.line(bytes.trim_ascii_end()) } else { Some(std::mem::take(&mut bytes)) }
            {
                return Ok(serde_json::from_slice(&message).unwrap_or_default());
            }
        }
    }
}

fn identity() -> Value {
    json!({ "name": "proof-direct", "version": env!("CARGO_PKG_VERSION") })
}

fn capabilities() -> Value {
    json!({ "elicitation": { "form": {} } })
}
