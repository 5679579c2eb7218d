//! The step `request`. Doc comments here are what an editor shows.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::call_expect::CallExpect;
use super::located::Located;
use super::participants::Participants;
use super::source::Mistake;
use super::values::{self, Captures};
use crate::contract::{EnvChanges, FreeForm, Part, RequestStep, ServerRequest};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The name of the server that gets the request.
    server: Located<String>,
    /// The MCP method. It can be any that gets an answer, so it cannot be a notification.
    method: Located<String>,
    /// The request's parameters. Their texts are templates.
    #[serde(default)]
    params: FreeForm,
    /// HTTP headers for this one request. `null` removes one that the session would send.
    #[serde(default)]
    headers: Located<EnvChanges>,
    /// Checks on the answer. `contains`, `lacks` and `matches` see the JSON of the result, or of the error.
    #[serde(default)]
    expect: CallExpect,
    /// Values to take from the result. Each has a JSONPath and a name for later templates.
    #[serde(default)]
    capture: Captures,
}

impl Request {
    pub fn lower(&self, participants: &Participants) -> Result<(RequestStep, Part), Mistake> {
        let Self { server: name, method, params, headers, expect, capture } = self;
        let server = participants.servers.get(&**name).ok_or_else(|| {
            name.mistake(format!("no server is named `{}`", **name)).suggest(name, participants.servers.keys())
        })?;
        let has_answer = !method.is_empty() && !method.starts_with("notifications/");
        method.require(has_answer, "a request has a method that gets an answer, such as resources/list")?;
        expect.blocked.require(!*expect.blocked, "`blocked` is only for a call")?;
        let only_http = "this is only for an HTTP server";
        expect.status.require(expect.status.is_none() || server.is_http(), only_http)?;
        values::http_status(&expect.status)?;
        for own in [headers, &expect.headers] {
            own.require(own.0.is_empty() || server.is_http(), only_http)?;
            values::header_names(own.0.keys(), own)?;
        }

        let (result, course, mut part) = expect.lower(capture, Some(server))?;
        let checks_http = expect.status.is_some() || expect.headers.is_written();
        part.takes_any_answer |= checks_http && !expect.error.is_written();
        part.request = Some(format!("{} to {}", **method, **name));
        let request = ServerRequest {
            server: name.get(),
            method: method.get(),
            params: json!(params),
            headers: headers.0.clone(),
            is_bare: checks_http || headers.is_written(),
        };
        Ok((RequestStep { request, result, course, status: *expect.status, headers: expect.headers.0.clone() }, part))
    }
}
