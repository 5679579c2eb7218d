//! `proof compare`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::{Exit, output, read_evidence};
use crate::verdict::compare::{self, FailOn, compare};
use crate::verdict::report::{comparison, markdown};

/// Show what changed between two archives
#[derive(Args)]
#[command(after_help = "Example:\n  proof compare evidence/main .proof/latest --fail-on default,package")]
pub struct Compare {
    old: PathBuf,
    new: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// What counts as a regression, in place of the default
    ///
    /// A list of: failure (a new one), finding (a new one), scenario (one gone), host (a new one), carried (content
    /// newly sent to a host), tool (a new one), which together are `default`; and for any change: verdict, check,
    /// request, schema, surface, endpoint, program, file, package, image, var, time. Or `any`, or `none`.
    #[arg(long, value_name = "TOPICS")]
    fail_on: Option<FailOn>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl Compare {
    pub fn execute(self) -> Result<Exit> {
        let (old, new) = (read_evidence(&self.old, compare::open)?, read_evidence(&self.new, compare::open)?);
        ensure!(old.has_run(), "no scenario ran in {}, so there is nothing to compare with", self.old.display());
        old.ensure_comparable_with(&new)?;
        let found = compare(&old, &new, &self.fail_on.unwrap_or_default());
        let document = match self.format {
            Format::Text => comparison::text(&found),
            Format::Markdown => markdown::of_comparison(&found),
            Format::Json => serde_json::to_string_pretty(&found)? + "\n",
        };
        // Whatever --fail-on says, the absence of changes shows nothing then.
        ensure!(
            new.has_run() || found.regression,
            "no scenario ran in {}, so there is nothing to compare",
            self.new.display()
        );
        output::deliver(&document, self.output.as_deref())?;
        Ok(if found.regression { Exit::Failure } else { Exit::Success })
    }
}
