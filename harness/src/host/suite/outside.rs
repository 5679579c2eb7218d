//! The keys about the outside, secrets and files left. Doc comments here are what an editor shows.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::num::NonZeroU64;
use std::path::{Component, Path};
use std::sync::Arc;

use axum::http::{HeaderName, Method};
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::located::Located;
use super::source::Mistake;
use super::values::{self, TextExpect};
use crate::contract::layout::{self, HOME, WORK};
use crate::contract::template::Scope;
use crate::contract::{
    self, Content, FileGlobs, FileRule, Inspection, OutsideOutline, OutsidePlan, Place, RequestOutline, RequestPattern,
    Route, SecretPlan, SecretRules, Service, Span, StubBody, StubCondition, parse_path_glob, sandbox_path,
};
use crate::verdict::judge::Tolerance;

type Globs = Located<Vec<String>>;
pub type StubsByHost = IndexMap<String, Located<Vec<Located<Stub>>>>;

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

/// `~/` is home, a glob that starts with `**` is anywhere, and any other relative one is in the working folder.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedFiles {
    /// Globs for the only files that may be made, changed or deleted. Folders do not count, and `[]` allows no file.
    only: Globs,
    /// Globs that must each match something.
    present: Globs,
    /// Globs that must match nothing.
    absent: Globs,
    /// Globs for files that must be closed to group and others. A glob that matches nothing gets a note.
    private: Globs,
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
        self.require_services_of_stubs()?;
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

    fn require_services_of_stubs(&self) -> Result<(), Mistake> {
        for Stub { service, .. } in self.network.stubs.values().flat_map(|stubs| stubs.iter().map(|stub| &**stub)) {
            let Some(name) = &**service else { continue };
            let unknown =
                || service.mistake(format!("no service is named `{name}`")).suggest(name, self.services.keys());
            let has_port = self.services.get(name).ok_or_else(unknown)?.ready.port.is_some();
            service.require(has_port, &format!("the service {name} needs a `ready.port` to take requests on"))?;
        }
        Ok(())
    }

    /// Without inspection, no host is sent anything.
    fn warn_of_idle_keys(&self) {
        let help = "add `network.stubs`, or set `network.inspect: true`";
        let may_carry = &self.network.may_carry;
        if may_carry.is_written() {
            may_carry
                .mistake("`may_carry` checks nothing, as requests are seen only under inspection")
                .help(help)
                .warn();
        }
        for hosts in self.secrets.values().map(|secret| &secret.hosts).filter(|hosts| !hosts.is_empty()) {
            hosts.mistake("`hosts` checks nothing, as requests are seen only under inspection").help(help).warn();
        }
    }

    fn inspects(&self, is_implied: bool) -> Result<bool, Mistake> {
        let inspect = &self.network.inspect;
        let is_denied = inspect.is_written() && !**inspect;
        inspect.require(!(is_denied && is_implied), "`stubs` and `provider` need inspection; delete them with null")?;
        values::not_empty(self.requests, self.requests.len())?;
        self.requests
            .require(**inspect || is_implied || self.requests.is_empty(), "requests are seen only under inspection")
            .map_err(|mistake| mistake.help("add `network.stubs`, or set `network.inspect: true`"))?;
        Ok(**inspect || is_implied)
    }
}

fn with_folders(vars: &Scope) -> Scope {
    vars.with([("home", HOME.into()), ("work", WORK.into())])
}

pub fn hosts_of(stubs: &[contract::Stub]) -> Arc<[String]> {
    stubs.iter().map(|stub| &stub.route.host).collect::<IndexSet<_>>().into_iter().cloned().collect()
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

impl Stub {
    fn lower(&self, host: &str, scope: &Scope) -> Result<contract::Stub, Mistake> {
        let status = self.status.unwrap_or(200);
        self.status.require((200..600).contains(&status), "a status is from 200 to 599")?;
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
        if let Some(name) =
            self.headers.keys().chain(in_headers.keys()).find(|name| HeaderName::try_from(*name).is_err())
        {
            return Err(self.headers.mistake(format!("`{name}` cannot be the name of a header")));
        }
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
            status,
            headers: self.headers.get(),
            body,
            when: self.when.get(),
            times: self.times.map(u64::from),
            delay: self.delay.map(|span| span.0),
        })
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

impl ExpectedFiles {
    fn lower(&self, scope: &Scope) -> Result<BTreeMap<FileRule, FileGlobs>, Mistake> {
        let rules = [
            (FileRule::Only, &self.only),
            (FileRule::Present, &self.present),
            (FileRule::Absent, &self.absent),
            (FileRule::Private, &self.private),
        ];
        let mut lowered = BTreeMap::new();
        for (rule, written) in rules.into_iter().filter(|(_, globs)| globs.is_written()) {
            // `only: []` says that nothing is left.
            if rule != FileRule::Only {
                values::not_empty(written, written.len())?;
            }
            let globs = render_all(written, scope)?.into_iter().map(|glob| file_glob(&glob, written));
            lowered.insert(rule, FileGlobs { globs: globs.collect::<Result<_, _>>()?, at: written.location() });
        }
        Ok(lowered)
    }
}

pub fn file_glob<T>(glob: &str, of: &Located<T>) -> Result<String, Mistake> {
    warn_of_shell_syntax(glob, of);
    let glob = &glob.replace("{{ home }}", HOME).replace("{{ work }}", WORK);
    let path = if glob.starts_with("**") { Path::new("/").join(glob) } else { sandbox_path(glob) };
    of.require(!glob.is_empty() && is_within(&path, &["/"]), "a glob is not empty, and has no `..`")?;
    of.require(!glob.ends_with('/'), "for all that is in a folder, end the glob with `/**`")?;
    let glob = path.components().collect::<std::path::PathBuf>().display().to_string();
    // What a template comes to is known only in the sandbox.
    if !glob.contains("{{") {
        parse_path_glob(&glob).map_err(|error| of.mistake(error.to_string()))?;
    }
    Ok(glob)
}

/// Such as `$HOME/log`, `${TMPDIR}/*` or `~ada/log`, which name something else where no shell expands them.
pub fn warn_of_shell_syntax<T>(path: &str, of: &Located<T>) {
    let begins_name = |rest: &str| rest.starts_with(|first: char| first.is_ascii_alphabetic() || "_{(".contains(first));
    if path.split('$').skip(1).any(begins_name) || path.strip_prefix('~').is_some_and(begins_name) {
        let slip = of.mistake(format!("no shell expands `{path}`, so it is taken as it is written"));
        slip.help("`~/` is home, and a relative path is in the working folder").warn();
    }
}

fn route(
    host: String,
    method: &Located<Option<String>>,
    path: &Located<Option<String>>,
    scope: &Scope,
) -> Result<Route, Mistake> {
    let name = method.as_ref().map(|name| render(name, method, scope)).transpose()?.map(|name| name.to_uppercase());
    let is_method = |name: &String| name.parse::<Method>().is_ok() && !name.contains(['*', '|']);
    method.require(name.as_ref().is_none_or(is_method), "this is not one HTTP method; leave it out for any")?;
    let glob = path.as_ref().map(|glob| render(glob, path, scope)).transpose()?;
    if let Some(glob) = &glob {
        path.require(glob.starts_with('/') || glob.starts_with("**"), "a path starts with `/`")?;
        path.require(!glob.contains('?'), "a path is matched without its query")?;
        parse_path_glob(glob).map_err(|error| path.mistake(error.to_string()))?;
    }
    Ok(Route { host, method: name, path: glob })
}

fn hosts(patterns: &Globs, scope: &Scope) -> Result<Vec<String>, Mistake> {
    patterns.iter().map(|pattern| host(pattern, patterns, scope)).collect()
}

fn host<T>(pattern: &str, of: &Located<T>, scope: &Scope) -> Result<String, Mistake> {
    let host = render(pattern, of, scope)?;
    if host.contains('$') {
        of.mistake(format!("no shell expands `{host}`, so it names no host")).help("use `{{ vars.NAME }}`").warn();
    }
    let is_address = host.split('/').next().is_some_and(|start| start.parse::<IpAddr>().is_ok());
    of.require(!is_address, &format!("`{host}` is an address, and only names are answered"))?;
    of.require(host.rsplit('.').next() != Some("localhost"), "localhost is inside the sandbox; use a service")?;
    let is_glob = Tolerance::host_glob(&host).is_ok();
    of.require(is_glob, &format!("`{host}` is not a host glob; leave out any scheme, port or path"))?;
    Ok(host)
}

fn is_within(path: &Path, folders: &[&str]) -> bool {
    let is_tidy = !path.components().any(|part| part == Component::ParentDir);
    is_tidy && folders.iter().any(|folder| path.starts_with(folder))
}

fn render<T>(template: &str, of: &Located<T>, scope: &Scope) -> Result<String, Mistake> {
    scope
        .render(template)
        .map_err(|error| of.mistake(format!("{error:#}")).help("only vars, home and work are known here"))
}

fn render_all(templates: &Globs, scope: &Scope) -> Result<Vec<String>, Mistake> {
    templates.iter().map(|template| render(template, templates, scope)).collect()
}
