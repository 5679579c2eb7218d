//! The key `network.stubs`. Doc comments here are what an editor shows.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::files::is_within;
use super::routes::{host, route};
use super::templates::{render, with_folders};
use crate::contract::template::Scope;
use crate::contract::{self, Service, Span, StubBody, StubCondition, layout};
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;
use crate::host::suite::values;

pub type StubsByHost = IndexMap<String, Located<Vec<Located<Stub>>>>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stub {
    /// The HTTP method that the stub fits. By default it fits any.
    method: Located<Option<String>>,
    /// A glob for the paths that the stub fits, without the query. `*` stays within a segment, and `**` does not. By
    /// default it fits any path.
    path: Located<Option<String>>,
    /// The HTTP status of the answer. The default is 200.
    status: Located<Option<u16>>,
    /// The headers of the answer. `Content-Type` follows from the body unless it is given here.
    headers: Located<BTreeMap<String, String>>,
    /// A JSON value to send as the body. A stub has at most one of `json`, `body` and `file`.
    json: Option<Value>,
    /// A text to send as the body.
    body: Option<String>,
    /// A file in the suite's folder to send as the body, as it is.
    file: Located<Option<String>>,
    /// The service that answers in the stub's place. The request is passed to its `ready.port`.
    service: Located<Option<String>>,
    /// Texts that a request must contain for the stub to fit it.
    when: Located<StubCondition>,
    /// The number of requests that the stub answers, after which it no longer fits. By default there is no limit.
    times: Option<NonZeroU64>,
    /// The time that passes before the answer comes, on the sandbox's clock.
    delay: Option<Span>,
}

pub fn lower_stubs(by_host: &StubsByHost, vars: &Scope) -> Result<Arc<[contract::Stub]>, Mistake> {
    let (mut lowered, scope) = (Vec::new(), &with_folders(vars));
    for (pattern, stubs) in by_host {
        stubs.require(!stubs.is_empty(), "this host has no stub; `{}` is one that answers everything with 200")?;
        let host = host(pattern, stubs, scope)?;
        for stub in stubs.iter() {
            lowered.push(stub.lower(&host, scope).map_err(|mistake| stub.locate(mistake))?);
        }
    }
    Ok(lowered.into())
}

pub fn hosts_of(stubs: &[contract::Stub]) -> Arc<[String]> {
    stubs.iter().map(|stub| &stub.route.host).collect::<IndexSet<_>>().into_iter().cloned().collect()
}

pub fn require_services(by_host: &StubsByHost, services: &IndexMap<String, Service>) -> Result<(), Mistake> {
    for Stub { service, .. } in by_host.values().flat_map(|stubs| stubs.iter().map(|stub| &**stub)) {
        let Some(name) = &**service else { continue };
        let unknown = || service.mistake(format!("no service is named `{name}`")).suggest(name, services.keys());
        let has_port = services.get(name).ok_or_else(unknown)?.ready.port.is_some();
        service.require(has_port, &format!("the service {name} needs a `ready.port` to take requests on"))?;
    }
    Ok(())
}

impl Stub {
    fn lower(&self, host: &str, scope: &Scope) -> Result<contract::Stub, Mistake> {
        values::http_status(&self.status)?;
        let StubCondition { body: in_body, headers: in_headers } = &*self.when;
        values::not_empty(&self.when, in_body.len() + in_headers.len())?;
        self.when.require(!in_body.iter().any(String::is_empty), "every text contains the empty text")?;
        let has_own_answer = self.status.is_some()
            || !self.headers.is_empty()
            || self.json.is_some()
            || self.body.is_some()
            || self.file.is_some();
        self.service.require(
            self.service.is_none() || !has_own_answer,
            "the service gives the status, the headers and the body",
        )?;
        values::header_names(self.headers.keys().chain(in_headers.keys()), &self.headers)?;
        let body = match (&self.json, &self.body, &*self.file) {
            _ if let Some(service) = self.service.get() => StubBody::Service(service),
            (Some(json), None, None) => StubBody::Json(json.clone()),
            (None, text, None) => StubBody::Text(text.clone().unwrap_or_default()),
            (None, None, Some(file)) => {
                let path = Path::new(layout::SUITE).join(render(file, &self.file, scope)?);
                self.file.require(is_within(&path, &[layout::SUITE]), "this file must be in the suite's folder")?;
                StubBody::File(path.display().to_string())
            }
            _ => return Err(Mistake::new("a stub has only one of `json`, `body` and `file`")),
        };
        let route = route(host.to_owned(), &self.method, &self.path, scope)?;
        Ok(contract::Stub {
            route,
            status: self.status.unwrap_or(200),
            headers: self.headers.get(),
            body,
            when: self.when.get(),
            times: self.times.map(u64::from),
            delay: self.delay.map(|span| span.0),
        })
    }
}
