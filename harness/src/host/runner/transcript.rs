//! One scenario's files under `--transcript`. They hold content, so only their owner may read them.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::contract::{TRANSCRIPT_VERSION, TranscriptEntry};

pub struct Transcript {
    conversation: BufWriter<File>,
    requests: LateFile,
    terminal: LateFile,
}

/// A file that is made only once there is something to put in it.
struct LateFile {
    path: PathBuf,
    file: Option<BufWriter<File>>,
}

fn create(path: &Path) -> io::Result<BufWriter<File>> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path).map(BufWriter::new)
}

impl LateFile {
    /// One from an earlier run would pass for this run's.
    fn new(path: PathBuf) -> io::Result<Self> {
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(Self { path, file: None }),
        }
    }

    fn open(&mut self) -> io::Result<&mut BufWriter<File>> {
        let file = self.file.take().map_or_else(|| create(&self.path), Ok)?;
        Ok(self.file.insert(file))
    }
}

impl Transcript {
    pub fn create(folder: &Path, scenario: &str) -> io::Result<Self> {
        let path = |ending: &str| folder.join(format!("{scenario}.{ending}"));
        let mut transcript = Self {
            conversation: create(&path("jsonl"))?,
            requests: LateFile::new(path("har"))?,
            terminal: LateFile::new(path("cast"))?,
        };
        let header = TranscriptEntry::Header { transcript_version: TRANSCRIPT_VERSION, scenario: scenario.to_owned() };
        transcript.entry(&header).map(|()| transcript)
    }

    pub fn entry(&mut self, entry: &TranscriptEntry) -> io::Result<()> {
        serde_json::to_writer(&mut self.conversation, entry)?;
        writeln!(self.conversation)
    }

    pub fn har_entry(&mut self, entry: &Value) -> io::Result<()> {
        if self.requests.file.is_some() {
            return write!(self.requests.open()?, ",\n{entry}");
        }
        let creator = json!({ "name": "proof", "version": env!("CARGO_PKG_VERSION") });
        write!(self.requests.open()?, "{{\"log\":{{\"version\":\"1.2\",\"creator\":{creator},\"entries\":[\n{entry}")
    }

    pub fn cast_line(&mut self, line: &Value) -> io::Result<()> {
        writeln!(self.terminal.open()?, "{line}")
    }

    pub fn close(&mut self) -> io::Result<()> {
        if let Some(requests) = &mut self.requests.file {
            requests.write_all(b"\n]}}\n")?;
        }
        let mut files = [&mut self.requests.file, &mut self.terminal.file].into_iter().flatten();
        files.try_for_each(Write::flush).and(self.conversation.flush())
    }
}
