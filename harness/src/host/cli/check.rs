//! `proof check`.

use anyhow::Result;
use clap::Args;

use super::options::SuiteOptions;
use super::{Exit, output, terminal};
use crate::host::suite::Choices;
use crate::verdict::report::{counted, inline};

/// Validate a suite without running it
#[derive(Args)]
#[command(after_help = "Example:\n  proof check suites/release.yaml")]
pub struct Check {
    #[command(flatten)]
    suite: SuiteOptions,
}

impl Check {
    pub fn execute(self) -> Result<Exit> {
        let suite = self.suite.load(Choices::default())?;
        output::warnings(&suite.warnings);
        let names: Vec<&str> = suite.selected.iter().map(|case| case.outline.scenario.as_str()).collect();
        output::print(&format!(
            "{} is valid, with {}: {}\n",
            inline(&suite.name),
            counted(names.len(), "scenario"),
            names.join(", ")
        ));
        output::print(&terminal::not_applicable(&suite.not_applicable));
        Ok(Exit::Success)
    }
}
