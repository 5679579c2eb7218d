//! `proof report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Exit, output, read_evidence};
use crate::verdict::compare::{self, FailOn, RunFacts, compare};
use crate::verdict::report::{html, junit, markdown};
use crate::verdict::verify;

/// Render evidence as a page, as Markdown or as JUnit XML
#[derive(Args)]
#[command(after_help = "Example:\n  proof report .proof/latest --output report.html")]
pub struct Report {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// [default: html for an --output that ends in .html, junit for .xml, and otherwise markdown]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the comparison with this evidence, in place of the run's own
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Html,
    Markdown,
    Junit,
}

impl Report {
    pub fn execute(self) -> Result<Exit> {
        let bundle = read_evidence(&self.folder, verify::open)?;
        let comparison = match &self.baseline {
            Some(folder) => Some(compare(
                &read_evidence(folder, compare::open)?,
                &RunFacts::of_result(&bundle.result),
                &FailOn::default(),
            )),
            None => bundle.comparison()?,
        };
        let implied = match self.output.as_ref().and_then(|file| file.extension()?.to_str()) {
            Some("html" | "htm") => Format::Html,
            Some("xml") => Format::Junit,
            _ => Format::Markdown,
        };
        let document = match self.format.unwrap_or(implied) {
            Format::Html => html::render(&bundle, comparison.as_ref())?,
            Format::Markdown => markdown::render(&bundle.result, comparison.as_ref()),
            Format::Junit => junit::render(&bundle.result)?,
        };
        output::deliver(&document, self.output.as_deref())?;
        Ok(Exit::Success)
    }
}
