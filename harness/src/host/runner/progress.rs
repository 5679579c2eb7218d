//! A run as its user follows it, and may stop it.

use crate::contract::{Code, Finding, ScenarioResult};

/// Whoever shows a run as it goes.
pub trait Progress {
    fn say(&self, news: &str);
    fn build_log(&self, line: &str);
    fn began(&self, scenario: &str);
    fn ended(&self, scenario: &ScenarioResult);
}

pub fn interruption() -> Finding {
    Finding::new(Code::HarnessInterrupted, "the run was interrupted")
}
