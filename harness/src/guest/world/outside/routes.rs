//! Whether a request is one that a stub or an expectation means.

use anyhow::Result;
use axum::http::request::Parts;
use globset::GlobMatcher;
use percent_encoding::percent_decode_str;

use crate::contract::{Route, path_glob};
use crate::verdict::judge::Tolerance;

pub struct RouteMatcher {
    host: Tolerance,
    method: Option<String>,
    path: Option<GlobMatcher>,
}

impl RouteMatcher {
    pub fn new(route: &Route) -> Result<Self> {
        let host = Tolerance::new(std::slice::from_ref(&route.host))?;
        Ok(Self { host, method: route.method.clone(), path: route.path.as_deref().map(path_glob).transpose()? })
    }

    /// The path fits as it was sent, or decoded.
    pub fn fits(&self, host: &str, head: &Parts) -> bool {
        let path = head.uri.path();
        let fits_path =
            |glob: &GlobMatcher| glob.is_match(path) || glob.is_match(&*percent_decode_str(path).decode_utf8_lossy());
        self.host.covers_host(host)
            && self.method.as_ref().is_none_or(|method| method == head.method.as_str())
            && self.path.as_ref().is_none_or(fits_path)
    }
}
