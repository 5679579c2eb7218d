//! Whether a request is one that a stub or an expectation means.

use std::sync::OnceLock;

use anyhow::Result;
use axum::http::request::Parts;
use globset::{Glob, GlobMatcher};
use percent_encoding::percent_decode_str;

use crate::contract::{Route, parse_path_glob};
use crate::verdict::judge::Tolerance;

pub struct RouteMatcher {
    host: LazyGlob,
    method: Option<String>,
    path: Option<LazyGlob>,
}

/// A suite can have thousands of stubs, of which a scenario asks for few.
struct LazyGlob(Glob, OnceLock<GlobMatcher>);

impl LazyGlob {
    fn new(glob: Glob) -> Self {
        Self(glob, OnceLock::new())
    }

    fn is_match(&self, text: &str) -> bool {
        self.1.get_or_init(|| self.0.compile_matcher()).is_match(text)
    }
}

impl RouteMatcher {
    pub fn new(route: &Route) -> Result<Self> {
        let host = LazyGlob::new(Tolerance::host_glob(&route.host)?);
        let path = route.path.as_deref().map(parse_path_glob).transpose()?.map(LazyGlob::new);
        Ok(Self { host, method: route.method.clone(), path })
    }

    pub fn fits_host(&self, host: &str) -> bool {
        self.host.is_match(host)
    }

    /// The path fits as it was sent, or decoded.
    pub fn fits(&self, host: &str, head: &Parts) -> bool {
        let path = head.uri.path();
        let fits_path =
            |glob: &LazyGlob| glob.is_match(path) || glob.is_match(&percent_decode_str(path).decode_utf8_lossy());
        self.fits_host(host)
            && self.method.as_ref().is_none_or(|method| method == head.method.as_str())
            && self.path.as_ref().is_none_or(fits_path)
    }
}
