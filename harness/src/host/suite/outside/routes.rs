//! Checks the hosts, methods and paths by which a suite names outside requests.

use std::net::IpAddr;

use axum::http::Method;

use super::templates::{Globs, render};
use crate::contract::template::Scope;
use crate::contract::{Route, parse_path_glob};
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;
use crate::verdict::judge::Tolerance;

pub fn route(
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

pub fn hosts(patterns: &Globs, scope: &Scope) -> Result<Vec<String>, Mistake> {
    patterns.iter().map(|pattern| host(pattern, patterns, scope)).collect()
}

pub fn host<T>(pattern: &str, of: &Located<T>, scope: &Scope) -> Result<String, Mistake> {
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
