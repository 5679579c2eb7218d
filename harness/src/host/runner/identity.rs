//! What identifies a run before it begins.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::{EngineChoice, Options};
use crate::contract::{FORMAT, RunResult, SuiteIdentity};
use crate::host::engine::walk;
use crate::host::suite::Suite;
use crate::plumbing::{digest, redact};

/// Folders that tools fill by themselves, and files that mark such a folder.
const GENERATED: [&str; 3] = [".git", "node_modules", "__pycache__"];
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn of_run(suite: &Suite, options: &Options, choice: EngineChoice) -> Result<RunResult> {
    let files = if options.is_exec { BTreeMap::new() } else { hashes(suite, options.transcript.as_deref())? };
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
        ..RunResult::default()
    })
}

fn hashes(suite: &Suite, transcript: Option<&Path>) -> Result<BTreeMap<String, String>> {
    let transcript = transcript.and_then(|folder| folder.canonicalize().ok());
    let is_authored = |folder: &Path| {
        let folder = suite.folder.join(folder);
        let is_generated = GENERATED.iter().any(|name| folder.ends_with(name))
            || MARKERS.iter().any(|name| folder.join(name).exists());
        !is_generated && Some(&folder) != transcript.as_ref()
    };
    let files = walk(&suite.folder, Path::new(""), is_authored)?.into_iter().filter(|item| item.metadata.is_file());
    let hashed = files.filter_map(|item| Some((item.name.display().to_string(), digest::of_file(&item.path).ok()?)));
    Ok(hashed.chain(suite.sources.iter().map(|source| (source.name.clone(), digest::of_bytes(&source.text)))).collect())
}
