//! Reads a bundle, which is untrusted input.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::*;
use crate::contract::*;

/// The folder is not evidence that this version can read, as opposed to damaged evidence.
#[derive(Debug)]
pub struct NotReadable(pub String);

impl std::fmt::Display for NotReadable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotReadable {}

pub struct Bundle {
    pub folder: PathBuf,
    pub result: RunResult,
}

impl Bundle {
    pub fn open(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<u64>,
        }

        if folder.is_file() {
            bail!(NotReadable(format!("{} is a file; name the whole folder of evidence", folder.display())));
        }
        if !folder.join(RESULT_FILE).exists() && !folder.join(MANIFEST_FILE).exists() {
            bail!(NotReadable(format!("{} is not a folder of evidence: it has no result.json", folder.display())));
        }
        manifest::plain_files(folder)?;
        let format = read_json::<Versioned>(folder, RESULT_FILE)?.format.context("result.json names no format")?;
        ensure!(format > 0, "result.json names the format 0, which never existed");
        if format > FORMAT.into() {
            let message = format!("this evidence has the newer format {format}, and this proof reads up to {FORMAT}");
            // A manifest of a known format beside it means that one of the two was changed.
            let manifest = read_json::<Versioned>(folder, MANIFEST_FILE).ok().and_then(|manifest| manifest.format);
            ensure!(manifest.is_none_or(|other| other == format), "{message}; its manifest disagrees");
            bail!(NotReadable(format!("{message}; upgrade proof")));
        }
        let result: RunResult = read_json(folder, RESULT_FILE)?;
        if let Some(scenario) = result.scenarios.iter().find(|scenario| !is_scenario_name(&scenario.name)) {
            bail!("result.json has a scenario named {:?}, which is not a valid name", scenario.name);
        }
        Ok(Self { folder: folder.to_owned(), result })
    }

    pub fn comparison(&self) -> Result<Option<Comparison>> {
        self.folder.join(COMPARISON_FILE).exists().then(|| read_json(&self.folder, COMPARISON_FILE)).transpose()
    }

    pub fn events(&self, scenario: &str) -> Result<impl Iterator<Item = Result<Event>> + use<>> {
        let name = format!("{SCENARIOS_FOLDER}/{scenario}/{EVENTS_FILE}");
        let file = File::open(self.folder.join(&name)).with_context(|| format!("cannot read {name}"))?;
        let events = read_events(BufReader::new(file)).zip(1..);
        Ok(events.map(move |(event, line)| event.with_context(|| format!("{name}:{line} is not an event"))))
    }
}

/// Reads `events.jsonl` a line at a time.
pub fn read_events(mut reader: impl BufRead) -> impl Iterator<Item = Result<Event>> {
    let mut line = Vec::new();
    std::iter::from_fn(move || {
        line.clear();
        match reader.by_ref().take(MAX_EVENT_BYTES).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(_) => Some(serde_json::from_slice(&line).map_err(Into::into)),
            Err(error) => Some(Err(error.into())),
        }
    })
}

pub fn read_file(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    let metadata = path.symlink_metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(metadata.is_file(), "{name} is a link or a special file, which evidence never holds");
    ensure!(metadata.len() <= MAX_JSON_BYTES, "{name} is over 256 MiB, the limit for such a file");
    std::fs::read(path).with_context(|| format!("cannot read {name}"))
}

pub fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    serde_json::from_slice(&read_file(folder, name)?).with_context(|| format!("{name} is damaged"))
}
