//! `proof merge`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::{Exit, findings, matrix, output, read_evidence, terminal};
use crate::contract::RunResult;
use crate::host::runner::is_within;
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::evidence::runs_in;
use crate::verdict::evidence::signature::SigningKey;
use crate::verdict::evidence::writer::BundleWriter;
use crate::verdict::findings::Explored;
use crate::verdict::report::{self, inline};
use crate::verdict::{merge, verify};

/// Join the evidence of shards into that of one run
#[derive(Args)]
#[command(after_help = "Example:\n  proof merge shard-1 shard-2 --out evidence")]
pub struct Merge {
    /// The evidence of each shard, or the folder of each shard of a matrix
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Let --out replace earlier evidence
    #[arg(long)]
    overwrite: bool,
    /// Sign the evidence with this SSH private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

impl Merge {
    pub fn execute(self) -> Result<Exit> {
        let key = self.sign.as_deref().map(SigningKey::read).transpose()?;
        ensure!(
            !self.shards.iter().any(|shard| is_within(&self.out, shard)),
            "--out cannot be one of the shards, or in one"
        );
        if let Some(matrices) = self.shards.iter().map(|shard| runs_in(shard)).collect() {
            return self.join_matrices(matrices, key.as_ref());
        }
        let result = self.join(&open(&self.shards)?, &self.out, key.as_ref())?;
        output::print(&format!("{}{}\n", described(&result), terminal::verdict(result.status)));
        Ok(Exit::of(&result))
    }

    /// Joins the runs of the same name.
    fn join_matrices(&self, matrices: Vec<Vec<PathBuf>>, key: Option<&SigningKey>) -> Result<Exit> {
        let mut by_name: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for folder in matrices.into_iter().flatten() {
            by_name.entry(self.out.join(folder.file_name().unwrap_or_default())).or_default().push(folder);
        }
        let opened = by_name.into_iter().map(|(out, folders)| Ok((out, open(&folders)?)));
        let mut runs = Vec::new();
        for (folder, shards) in opened.collect::<Result<Vec<_>>>()? {
            let result = self.join(&shards, &folder, key)?;
            output::print(&format!("{}:\n{}\n", inline(&folder.display().to_string()), described(&result)));
            runs.push(Bundle { folder, result });
        }
        Ok(matrix::conclude(&runs, &self.out))
    }

    fn join(&self, shards: &[Bundle], out: &Path, key: Option<&SigningKey>) -> Result<RunResult> {
        let mut result = merge::identity(shards)?;
        let writer = BundleWriter::create(out, self.overwrite, &result)?;
        let comparison = merge::merge(shards, &mut result, &writer)?;
        writer.finish(&mut result, comparison.as_ref(), key)?;
        Ok(result)
    }
}

fn open(folders: &[PathBuf]) -> Result<Vec<Bundle>> {
    folders.iter().map(|folder| read_evidence(folder, verify::open)).collect()
}

fn described(result: &RunResult) -> String {
    if let Some(explored) = Explored::of(result) {
        let headlines: String = explored.bugs.iter().map(findings::headline).collect();
        let failures =
            terminal::run_failures(&RunResult { failures: explored.other_failures(), ..RunResult::default() });
        return format!("{headlines}\n{failures}{}\n", inline(&report::summary(result)));
    }
    let scenarios: String = result.scenarios.iter().map(|scenario| terminal::scenario(scenario, None, &[])).collect();
    let (unfit, failures) = (terminal::not_applicable(&result.not_applicable), terminal::run_failures(result));
    format!("{scenarios}{unfit}\n{failures}{}\n", inline(&report::summary(result)))
}
