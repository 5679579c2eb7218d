//! `proof verify`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, output, read_evidence};
use crate::verdict::evidence::signature::read_public_key;
use crate::verdict::report::{self, counted, inline};
use crate::verdict::verify::verify;

/// Check archived evidence and judge it again, offline
#[derive(Args)]
#[command(after_help = "Example:\n  proof verify .proof/latest --key ci.pub")]
pub struct Verify {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Demand a signature by this SSH public key
    #[arg(long, value_name = "PUBLIC_KEY")]
    key: Option<PathBuf>,
}

impl Verify {
    pub fn execute(self) -> Result<Exit> {
        let key = self.key.as_deref().map(read_public_key).transpose()?;
        let verified = read_evidence(&self.folder, |folder| verify(folder, key.as_ref()))?;
        let signature = match (&verified.signer, &key) {
            (Some(signer), Some(_)) => format!("by the given key, {signer}"),
            (Some(signer), None) => format!("by {signer}, whom only --key can make trusted"),
            (None, _) => "none, so this shows consistency, and not who made the evidence".to_owned(),
        };
        let result = &verified.bundle.result;
        let lines = [
            format!("files:      {} match the manifest", verified.files),
            format!("signature:  {signature}"),
            format!(
                "recomputed: attempts, calls, tools, exits, sensors and each verdict, from {}",
                counted(verified.events as usize, "event")
            ),
            format!(
                "repeated:   {} on content, and the search for secrets and the prompt; evidence holds their outcomes only",
                counted(verified.content_checks as usize, "check")
            ),
            inline(&report::summary(result)),
            format!("intact; the verdict is {}", result.status),
        ];
        output::print(&(lines.join("\n") + "\n"));
        Ok(Exit::Success)
    }
}
