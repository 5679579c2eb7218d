//! `proof merge`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Exit, output, read_evidence};
use crate::host::cli::terminal;
use crate::verdict::evidence::signature::SigningKey;
use crate::verdict::evidence::writer::BundleWriter;
use crate::verdict::report::{self, inline};
use crate::verdict::{merge, verify};

/// Join the evidence of shards into that of one run
#[derive(Args)]
#[command(after_help = "Example:\n  proof merge shard-1 shard-2 --out evidence")]
pub struct Merge {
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
        let shards =
            self.shards.iter().map(|folder| read_evidence(folder, verify::open)).collect::<Result<Vec<_>>>()?;
        let out = self.out.canonicalize().ok();
        ensure!(!self.shards.iter().any(|shard| shard.canonicalize().ok() == out), "--out cannot be one of the shards");
        let mut result = merge::identity(&shards)?;
        let writer = BundleWriter::create(&self.out, self.overwrite, &result)?;
        let comparison = merge::merge(&shards, &mut result, &writer)?;
        writer.finish(&result, comparison.as_ref(), key.as_ref())?;
        result.scenarios.iter().for_each(|scenario| output::print(&terminal::scenario(scenario, None, &[])));
        output::print(&format!(
            "\n{}{}\n{}\n",
            terminal::run_failures(&result),
            inline(&report::summary(&result)),
            terminal::verdict(result.status)
        ));
        Ok(Exit::of(&result))
    }
}
