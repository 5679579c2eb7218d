//! What the command line changes about a suite.

use crate::contract::Shard;

#[derive(Clone, Default)]
pub struct Choices {
    pub vars: Vec<(String, String)>,
    pub agent: Option<String>,
    pub image: Option<String>,
    pub only: Vec<String>,
    pub shard: Option<Shard>,
}

impl Choices {
    /// Whether `--only` leaves the scenario in.
    pub fn selects(&self, scenario: &String) -> bool {
        self.only.is_empty() || self.only.contains(scenario)
    }
}
