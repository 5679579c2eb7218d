//! What identifies a run before it begins.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::hashes;
use super::options::{EngineChoice, Options};
use super::places::resolved;
use crate::contract::{FORMAT, RunResult, SuiteIdentity};
use crate::host::engine::walk;
use crate::host::suite::Suite;
use crate::plumbing::{digest, redact};
use crate::verdict::snapshot::FIRST_WORDS;

/// Folders that tools fill by themselves, and files that mark such a folder.
const GENERATED: [&str; 3] = [".git", "node_modules", "__pycache__"];
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn of_run(suite: &Suite, options: &Options, choice: EngineChoice) -> Result<RunResult> {
    let files = if options.exec.is_some() { BTreeMap::new() } else { authored_files(suite, options)? };
    Ok(RunResult {
        format: FORMAT,
        complete: suite.selected.len() == suite.scenario_names.len(),
        engine: if choice == EngineChoice::Docker { "docker" } else { "local" }.to_owned(),
        started: format!("{:.0}", jiff::Timestamp::now()),
        proof_version: env!("CARGO_PKG_VERSION").to_owned(),
        suite: SuiteIdentity {
            name: suite.name.clone(),
            agent: suite.profile.clone(),
            scenarios: suite.scenario_names.clone(),
            files,
        },
        vars: suite.vars.iter().map(|(name, value)| (name.clone(), redact::urls(value))).collect(),
        shard: options.shard,
        not_applicable: suite.not_applicable.clone(),
        ..RunResult::default()
    })
}

/// Without what proof itself writes there, which would make two runs of one suite differ.
fn authored_files(suite: &Suite, options: &Options) -> Result<BTreeMap<String, String>> {
    let outputs: Vec<PathBuf> = options.outputs().map(resolved).collect();
    let is_authored = |folder: &Path| {
        let folder = suite.folder.join(folder);
        let is_generated = GENERATED.iter().any(|name| folder.ends_with(name))
            || MARKERS.iter().any(|name| folder.join(name).exists());
        !is_generated && !outputs.contains(&folder)
    };
    let files = walk(&suite.folder, Path::new(""), is_authored)?.into_iter().filter(|item| item.metadata.is_file());
    let files = files.filter(|item| !outputs.contains(&item.path) && !is_snapshot(&item.path));
    let hashed = files.filter_map(|item| Some((item.name.display().to_string(), hashes::of_file(&item).ok()?)));
    Ok(hashed.chain(suite.sources.iter().map(|source| (source.name.clone(), digest::of_bytes(&source.text)))).collect())
}

/// By its first words, as one can belong to a scenario that another shard runs, or to another suite in the folder.
fn is_snapshot(path: &Path) -> bool {
    let mut start = [0; FIRST_WORDS.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == FIRST_WORDS.as_bytes()
}
