//! `proof report`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::{Exit, output, read_evidence};
use crate::verdict::compare::{self, FailOn, RunFacts, compare};
use crate::verdict::evidence::runs_in;
use crate::verdict::report::{html, junit, markdown};
use crate::verdict::verify;

/// Render evidence as a page, as Markdown or as JUnit XML
#[derive(Args)]
#[command(
    after_help = "Examples:\n  proof report .proof/latest --output report.html\n  proof report evidence/hermes evidence/codex"
)]
pub struct Report {
    /// Several folders, or the folder of a matrix, give a table of scenarios or findings by runs
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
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
        let folders = self.folders.iter().flat_map(|folder| runs_in(folder).unwrap_or(vec![folder.clone()]));
        let runs = folders.map(|folder| read_evidence(&folder, verify::open)).collect::<Result<Vec<_>>>()?;
        let comparison = match (&runs[..], &self.baseline) {
            ([run], Some(folder)) => {
                let baseline = read_evidence(folder, compare::open)?;
                let facts = RunFacts::of_result(&run.result);
                baseline.ensure_comparable_with(&facts)?;
                Some(compare(&baseline, &facts, &FailOn::default()))
            }
            ([run], None) => run.comparison()?,
            (_, Some(_)) => bail!("--baseline takes one folder to compare with it"),
            (_, None) => None,
        };
        let implied = match self.output.as_ref().and_then(|file| file.extension()?.to_str()) {
            Some("html" | "htm") => Format::Html,
            Some("xml") => Format::Junit,
            _ => Format::Markdown,
        };
        let document = match (self.format.unwrap_or(implied), &runs[..]) {
            (Format::Html, _) => html::render(&runs, comparison.as_ref())?,
            (Format::Markdown, [run]) => markdown::render(&run.result, comparison.as_ref(), None),
            (Format::Markdown, _) => markdown::of_matrix(&runs),
            (Format::Junit, _) => junit::render(&runs)?,
        };
        output::deliver(&document, self.output.as_deref())?;
        Ok(Exit::Success)
    }
}
