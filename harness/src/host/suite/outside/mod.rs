//! The keys about the outside: `network`, `secrets` and `expect.requests`. Doc comments here are what an editor shows.

mod files;
mod routes;
mod stubs;
mod templates;

pub use files::{ExpectedFiles, file_glob};
pub use stubs::{hosts_of, lower_stubs};

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::located::Located;
use super::source::Mistake;
use super::values::{self, TextExpect};
use crate::contract::template::Scope;
use crate::contract::{
    Content, Inspection, OutsideOutline, OutsidePlan, Place, RequestOutline, RequestPattern, SecretPlan, SecretRules,
    Service, layout, sandbox_path,
};
use crate::verdict::judge::Tolerance;
use files::{is_within, warn_of_shell_syntax};
use routes::{host, hosts, route};
use stubs::StubsByHost;
use templates::{Globs, render, render_all, with_folders};

const HOW_TO_INSPECT: &str = "add `network.stubs`, or set `network.inspect: true`";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// Host globs, addresses and address ranges that may be tried. Such an attempt is recorded and still does not leave
    /// the sandbox, but it is no failure.
    pub tolerate: Globs,
    /// With `true`, a program may install a seccomp filter or make a network namespace, as an agent does that sandboxes
    /// its commands. That can hide attempts from proof, so by default it fails as `network.unobserved`.
    pub nested_sandbox: bool,
    /// With `true`, every outside name answers HTTP and HTTPS from inside the sandbox, and each request is recorded.
    /// The answer is 503 unless a stub fits. `stubs` and `provider` turn this on.
    pub inspect: Located<bool>,
    /// Prepared answers for outside hosts, by host glob. The first stub that fits a request answers it, and that
    /// request is no failure.
    pub stubs: StubsByHost,
    /// Outside hosts at which the scripted model answers too, for an agent whose URL cannot be set.
    pub provider: Globs,
    /// The content that may be sent to a host that is only tolerated. Other content fails as `network.carried`. This is
    /// seen only under inspection.
    pub may_carry: Located<BTreeSet<Content>>,
}

/// A fresh random value in the agent's environment, or in a file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Secret {
    /// The places that the secret may get to. Any other place fails as `secret.leaked`, and by default none is allowed.
    pub may_reach: Located<BTreeSet<Place>>,
    /// Globs for the only outside hosts that the secret may be sent to. What a host is sent is seen only under
    /// inspection.
    pub hosts: Globs,
    /// A file to plant the secret in, in place of the agent's environment. Reading it fails as `secret.read`, unless
    /// `may_reach` has `read`.
    pub file: Located<Option<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedRequest {
    /// A glob for the host that gets the request. It must be given, and `"*"` is any host.
    host: Located<String>,
    /// The request's HTTP method. By default any method counts.
    method: Located<Option<String>>,
    /// A glob for the request's path, without the query. By default any path counts.
    path: Located<Option<String>>,
    /// The exact number of such requests, so that 0 forbids them. By default there must be at least one.
    count: Option<u64>,
    /// Checks on the body. Only a request that meets `contains` and `matches` counts, and no request to that host,
    /// method and path may have a text under `lacks`.
    body: Located<TextExpect>,
}

/// A scenario's keys that belong here.
pub struct OutsideKeys<'a> {
    pub network: &'a Network,
    pub services: &'a IndexMap<String, Service>,
    pub secrets: &'a BTreeMap<String, Located<Secret>>,
    pub requests: &'a Located<Vec<Located<ExpectedRequest>>>,
    pub files: &'a Located<ExpectedFiles>,
    pub prompt_on_disk: Option<bool>,
}

impl OutsideKeys<'_> {
    pub fn lower(&self, vars: &Scope) -> Result<(OutsidePlan, OutsideOutline), Mistake> {
        let (network, scope) = (self.network, with_folders(vars));
        let tolerate = render_all(&network.tolerate, &scope)?;
        Tolerance::new(&tolerate).map_err(|error| network.tolerate.mistake(format!("{error:#}")))?;
        let (stubs, provider_hosts) = (lower_stubs(&network.stubs, vars)?, hosts(&network.provider, &scope)?);
        stubs::require_services(&network.stubs, self.services)?;
        let inspect = self.inspects(!stubs.is_empty() || !provider_hosts.is_empty())?;
        if !inspect {
            self.warn_of_idle_keys();
        }
        let requests: Vec<_> =
            self.requests.iter().map(|entry| lower_request(entry, &scope)).collect::<Result<_, _>>()?;
        let lower_secret = |(name, secret): (&String, _)| Ok((name.clone(), lower_secret(name, secret, &scope)?));
        let secrets: BTreeMap<String, SecretPlan> =
            self.secrets.iter().map(lower_secret).collect::<Result<_, Mistake>>()?;
        let files = self.files.lower(&scope)?;
        values::not_empty(self.files, files.len())?;

        let rules = |(name, SecretPlan { hosts, file }): (String, SecretPlan)| {
            let at = self.secrets[&name].location();
            (name, SecretRules { hosts, file, at })
        };
        let outline = OutsideOutline {
            forbid_prompt_on_disk: self.prompt_on_disk == Some(false),
            tolerate,
            nested_sandbox: network.nested_sandbox,
            secrets: self.secrets.iter().map(|(name, secret)| (name.clone(), secret.may_reach.get())).collect(),
            secret_rules: secrets.clone().into_iter().map(rules).collect(),
            inspection: inspect.then(|| Inspection {
                stubbed_hosts: hosts_of(&stubs),
                provider_hosts: provider_hosts.clone(),
                may_carry: network.may_carry.get(),
                requests: requests.iter().map(|(_, outline)| outline.clone()).collect(),
            }),
            files,
        };
        let plan = OutsidePlan {
            secrets,
            inspect,
            stubs,
            provider_hosts,
            requests: requests.into_iter().map(|(pattern, _)| pattern).collect(),
            file_globs: self
                .files
                .is_written()
                .then(|| outline.files.values().flat_map(|rule| rule.globs.clone()).collect()),
        };
        Ok((plan, outline))
    }

    /// Without inspection, no host is sent anything.
    fn warn_of_idle_keys(&self) {
        let may_carry = &self.network.may_carry;
        if may_carry.is_written() {
            may_carry
                .mistake("`may_carry` checks nothing, as requests are seen only under inspection")
                .help(HOW_TO_INSPECT)
                .warn();
        }
        for hosts in self.secrets.values().map(|secret| &secret.hosts).filter(|hosts| !hosts.is_empty()) {
            hosts
                .mistake("`hosts` checks nothing, as requests are seen only under inspection")
                .help(HOW_TO_INSPECT)
                .warn();
        }
    }

    fn inspects(&self, is_implied: bool) -> Result<bool, Mistake> {
        let inspect = &self.network.inspect;
        let is_denied = inspect.is_written() && !**inspect;
        inspect.require(!(is_denied && is_implied), "`stubs` and `provider` need inspection; delete them with null")?;
        values::not_empty(self.requests, self.requests.len())?;
        self.requests
            .require(**inspect || is_implied || self.requests.is_empty(), "requests are seen only under inspection")
            .map_err(|mistake| mistake.help(HOW_TO_INSPECT))?;
        Ok(**inspect || is_implied)
    }
}

fn lower_request(entry: &Located<ExpectedRequest>, scope: &Scope) -> Result<(RequestPattern, RequestOutline), Mistake> {
    entry.require(entry.host.is_written(), "a `host` is needed here; \"*\" is any")?;
    values::not_empty(&entry.body, entry.body.matchers().len())?;
    let route = route(host(&entry.host, &entry.host, scope)?, &entry.method, &entry.path, scope)?;
    let (host, method) = (route.host.clone(), route.method.clone());
    let outline = RequestOutline {
        host,
        method,
        count: entry.count,
        has_lacks: !entry.body.lacks.is_empty(),
        at: entry.location(),
    };
    Ok((RequestPattern { route, body: entry.body.lower()? }, outline))
}

fn lower_secret(name: &str, secret: &Located<Secret>, scope: &Scope) -> Result<SecretPlan, Mistake> {
    values::variable(name, secret)?;
    let file = secret.file.as_ref().map(|file| render(file, &secret.file, scope)).transpose()?;
    file.iter().for_each(|file| warn_of_shell_syntax(file, &secret.file));
    let file = file.map(|file| sandbox_path(&file));
    let is_writable = file.as_ref().is_none_or(|file| is_within(file, &layout::SCRATCH));
    secret.file.require(is_writable, "a file must be in home, the working folder or /tmp")?;
    let has_use_for_read = file.is_some() || !secret.may_reach.contains(&Place::Read);
    secret.may_reach.require(has_use_for_read, "`read` is for a secret that has a `file`")?;
    Ok(SecretPlan { hosts: hosts(&secret.hosts, scope)?, file: file.map(|file| file.display().to_string()) })
}
