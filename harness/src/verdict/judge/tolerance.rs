//! `network.tolerate`: host globs and address ranges.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobBuilder, GlobMatcher};
use ipnet::IpNet;

#[derive(Default)]
pub struct Tolerance {
    hosts: Vec<GlobMatcher>,
    ranges: Vec<IpNet>,
}

impl Tolerance {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut tolerance = Self::default();
        for pattern in patterns {
            if let Ok(range) =
                pattern.parse().or(pattern.parse::<IpAddr>().map(|address| address.to_canonical().into()))
            {
                tolerance.ranges.push(range);
                continue;
            }
            tolerance.hosts.push(Self::host_glob(pattern)?.compile_matcher());
        }
        Ok(tolerance)
    }

    /// Enough to tell whether a glob is valid, at a small part of the cost.
    pub fn host_glob(pattern: &str) -> Result<Glob> {
        ensure!(
            !pattern.is_empty() && !pattern.contains(['/', ':', ' ']),
            "`{pattern}` is neither a host glob nor an address range; leave out any scheme, port or path"
        );
        let glob = GlobBuilder::new(pattern.trim_end_matches('.')).case_insensitive(true).build();
        glob.with_context(|| format!("`{pattern}` is not a glob"))
    }

    pub fn covers_host(&self, host: &str) -> bool {
        self.hosts.iter().any(|glob| glob.is_match(host))
    }

    pub fn covers_address(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address)) || self.covers_host(&address.to_string())
    }
}
