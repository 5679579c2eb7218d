//! The outside hosts that are the scripted provider too.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use axum::response::Response;

use crate::contract::OutsidePlan;
use crate::guest::record::secrets::Secrets;
use crate::guest::world::provider::Provider;
use crate::verdict::judge::Tolerance;

pub struct ModelHosts {
    provider: Arc<Provider>,
    hosts: Tolerance,
    /// By the secret's name.
    secrets_hosts: BTreeMap<String, Tolerance>,
}

impl ModelHosts {
    pub fn new(plan: &OutsidePlan, provider: Arc<Provider>) -> Result<Self> {
        let secrets_hosts =
            plan.secrets.iter().map(|(name, secret)| Ok((name.clone(), Tolerance::new(&secret.hosts)?)));
        let secrets_hosts = secrets_hosts.collect::<Result<_>>()?;
        Ok(Self { provider, hosts: Tolerance::new(&plan.provider_hosts)?, secrets_hosts })
    }

    pub fn include(&self, host: &str) -> bool {
        self.hosts.covers_host(host)
    }

    /// `body` is decoded. A secret that may go to this host is a key to it, and so is kept from the provider's search.
    pub fn ask(
        &self,
        host: &str,
        mut head: Parts,
        body: Vec<u8>,
        secrets: &Secrets,
    ) -> impl Future<Output = Response> + use<> {
        let holds_only_keys = |bytes: &[u8]| {
            let labels = secrets.labels_in(bytes);
            !labels.is_empty() && labels.iter().all(|label| self.secrets_hosts[secrets.name(*label)].covers_host(host))
        };
        for value in head.headers.values_mut().filter(|value| holds_only_keys(value.as_bytes())) {
            *value = HeaderValue::from_static("a key");
        }
        let url = head.uri.to_string();
        if holds_only_keys(url.as_bytes()) {
            head.uri = secrets.mask(&url).parse().unwrap_or(head.uri);
        }
        head.headers.remove(header::CONTENT_ENCODING);
        self.provider.clone().serve(Request::from_parts(head, body.into()))
    }
}
