//! `proof explore`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::hunt::{HuntDisplay, HuntOptions};
use super::{Exit, findings, options, output, signals};
use crate::host::explore::catalogue::Catalogue;
use crate::host::explore::{Explorer, Found, Scope, Target};

use crate::host::suite::Choices;

/// Find bugs in an agent, with nothing written
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof explore --agent langchain                       Every mode of a built-in profile
  proof explore --agent my-agent.yaml --save bugs.yaml  Keep a suite with a scenario for each finding
  proof explore --agent hermes --set version=0.19.0 --baseline evidence/main")]
pub struct Explore {
    /// A suite to take the agent, its image and its settings from [default: ., unless --agent is given]
    suite: Option<String>,
    /// Explore this profile: a built-in one or a file, in all of its modes unless one is named
    #[arg(long, value_name = "PROFILE[:MODE]")]
    agent: Option<String>,
    /// Override one of the profile's or the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = options::assignment)]
    vars: Vec<(String, String)>,
    #[command(flatten)]
    scope: ScopeOptions,
    /// Show the catalogue, and run nothing
    #[arg(long, conflicts_with_all = ["suite", "agent", "save", "baseline", "only"])]
    list: bool,
    #[command(flatten)]
    hunt: HuntOptions,
}

#[derive(Args)]
pub struct ScopeOptions {
    /// 1 plays each entry of the catalogue; 2 then plays pairs of them until the budget ends
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    depth: u8,
    /// Picks the order of the pairs at depth 2
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also play what only some providers and servers do
    #[arg(long)]
    dialects: bool,
    /// Take only this entry, group or family of the catalogue; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Play the entries of this file in place of the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
    /// Start the agent anew for each entry
    #[arg(long)]
    unpacked: bool,
}

impl ScopeOptions {
    pub fn scope(&self) -> Scope {
        let Self { depth, seed, dialects, only, catalogue, unpacked } = self;
        Scope {
            depth: *depth,
            seed: *seed,
            dialects: *dialects,
            only: only.clone(),
            catalogues: catalogue.clone(),
            is_unpacked: *unpacked,
        }
    }
}

impl Explore {
    pub fn execute(self) -> Result<Exit> {
        if self.list {
            output::print(&findings::catalogue(&Catalogue::read(&self.scope.catalogue)?));
            return Ok(Exit::Success);
        }
        let suite = self.suite.clone().or(self.agent.is_none().then(|| ".".to_owned()));
        let choices = Choices { agent: self.agent.clone(), vars: self.vars.clone(), ..self.hunt.sandbox.choices() };
        let explorer = Explorer::new(Target { suite, choices }, self.scope.scope())?;
        output::warnings(&explorer.base.warnings);
        let suite_text = |file: &Path, found: &[Found]| explorer.suite_text(file, found);
        let options = self.hunt.for_runner("explore", suite_text)?;
        let (run, found) = signals::interruptible(async |interrupted| {
            explorer.run(&options, &HuntDisplay::default(), interrupted).await
        })?;
        output::print(&findings::exploration(&run, &found));
        Ok(self.hunt.conclude(&run, |file| suite_text(file, &found)))
    }
}
