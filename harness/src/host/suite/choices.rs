//! What the command line changes about a suite.

use globset::Glob;

use crate::contract::Shard;

#[derive(Clone, Default)]
pub struct Choices {
    pub vars: Vec<(String, String)>,
    pub agent: Option<String>,
    pub image: Option<String>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub shard: Option<Shard>,
}

impl Choices {
    /// Whether `--only` and `--skip` leave the scenario in.
    pub fn selects(&self, scenario: &str) -> bool {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| fits_name(pattern, scenario));
        (self.only.is_empty() || is_among(&self.only)) && !is_among(&self.skip)
    }
}

/// `pattern` is a name or a glob. One that is not valid fits nothing.
pub fn fits_name(pattern: &str, name: &str) -> bool {
    let is_glob = pattern.contains(['*', '?', '[']);
    pattern == name || is_glob && Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}
