//! `proof show`.

mod changes;
mod lines;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::{Exit, output};
use crate::contract::{TRANSCRIPT_VERSION, TranscriptEntry};
use lines::Narrator;

/// Print a transcript for people: each request and call, why it was sorted as it was, and what is new in it
#[derive(Args)]
#[command(after_help = "\
Example:
  proof run battery --agent agent.yaml --only calls-nobody --transcript transcripts
  proof show transcripts")]
pub struct Show {
    /// A scenario's .jsonl file, or the folder that --transcript wrote
    #[arg(value_name = "TRANSCRIPT")]
    path: PathBuf,
    /// Print each text whole
    #[arg(long)]
    full: bool,
}

impl Show {
    pub fn execute(self) -> Result<Exit> {
        for (index, file) in self.files()?.iter().enumerate() {
            output::print(if index == 0 { "" } else { "\n" });
            self.show(file).with_context(|| format!("cannot show {}", file.display()))?;
        }
        Ok(Exit::Success)
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let Ok(folder) = self.path.read_dir() else { return Ok(vec![self.path.clone()]) };
        let paths = folder.flatten().map(|entry| entry.path());
        let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == "jsonl")).collect();
        ensure!(
            !files.is_empty(),
            "{} has no transcript\nhelp: evidence holds no content; run again with --transcript DIR",
            self.path.display()
        );
        files.sort();
        Ok(files)
    }

    fn show(&self, file: &Path) -> Result<()> {
        let mut lines = BufReader::new(File::open(file)?).lines();
        let mut narrator = Narrator::new(self.full);
        match serde_json::from_str(&lines.next().transpose()?.unwrap_or_default()) {
            Ok(TranscriptEntry::Header { transcript_version, .. }) if transcript_version > TRANSCRIPT_VERSION => {
                bail!("a later proof wrote it")
            }
            Ok(header @ TranscriptEntry::Header { .. }) => output::print(&narrator.tell(header)),
            _ => bail!("it is no transcript\nhelp: `proof run --transcript DIR` writes one for each scenario"),
        }
        for (line, number) in lines.zip(2..) {
            // An unreadable line is no error: a request at serde's limit of nesting is over that limit in its line.
            let entry = serde_json::from_str(&line?).map(|entry| narrator.tell(entry));
            output::print(&entry.unwrap_or_else(|_| format!("line {number} cannot be read\n")));
        }
        output::print(&narrator.finish());
        Ok(())
    }
}
