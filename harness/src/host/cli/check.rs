//! `proof check`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::options::SuiteOptions;
use super::{Exit, output, terminal};
use crate::contract::DEFAULT_MODE;
use crate::host::suite::{Choices, Mistake, Suite};
use crate::verdict::report::{counted, inline};

/// Validate a suite or a profile without running it
#[derive(Args)]
#[command(after_help = "Examples:\n  proof check suites/release.yaml\n  proof check agent.yaml")]
pub struct Check {
    #[command(flatten)]
    suite: SuiteOptions,
    /// Print the outcome as JSON, also when it is a mistake
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self) -> Result<Exit> {
        let profile = self.suite.load_profile();
        let is_profile = profile.is_some();
        let loaded = profile.unwrap_or_else(|| self.suite.load(Choices::default()));
        if self.json {
            output::deliver(&format!("{:#}\n", as_json(&loaded, is_profile)), None)?;
            return Ok(if loaded.is_ok() { Exit::Success } else { Exit::BadInput });
        }
        let suite = loaded?;
        output::warnings(&suite.warnings);
        let (what, noun, names) = match is_profile {
            true => ("a valid profile", "mode", modes(&suite)),
            false => ("valid", "scenario", scenarios(&suite)),
        };
        let (name, count) = (inline(&suite.name), counted(names.len(), noun));
        output::print(&format!("{name} is {what}, with {count}: {}\n", names.join(", ")));
        output::print(&terminal::not_applicable(&suite.not_applicable));
        Ok(Exit::Success)
    }
}

fn scenarios(suite: &Suite) -> Vec<&str> {
    suite.selected.iter().map(|case| case.outline.scenario.as_str()).collect()
}

fn modes(suite: &Suite) -> Vec<&str> {
    [DEFAULT_MODE].into_iter().chain(suite.profile_facts.modes.iter().map(String::as_str)).collect()
}

fn as_json(loaded: &Result<Suite>, is_profile: bool) -> Value {
    let of_mistake = |Mistake { message, at, help }: &Mistake| json!({ "message": message, "at": at.as_ref().map(|at| at.location()), "help": help });
    let suite = match loaded {
        Ok(suite) => suite,
        Err(error) => {
            let mistake =
                error.downcast_ref().map_or_else(|| of_mistake(&Mistake::new(format!("{error:#}"))), of_mistake);
            return json!({ "valid": false, "error": mistake });
        }
    };
    json!({
        "valid": true,
        "kind": if is_profile { "profile" } else { "suite" },
        "name": suite.name,
        "modes": modes(suite),
        "scenarios": if is_profile { Vec::new() } else { scenarios(suite) },
        "not_applicable": suite.not_applicable,
        "warnings": suite.warnings.iter().map(of_mistake).collect::<Value>(),
    })
}
